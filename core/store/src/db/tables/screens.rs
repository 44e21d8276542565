//! Who has each bot's screen.

use baton_protocol::{Name, Time};
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record};
use crate::{Reader, Result, RunId, Topic, Tx};

record! {
    pub Screen {
        bot: Name,
        /// The job on it, until that run ends.
        run: Option<RunId>,
        /// The person who has taken it over. The job waits for them.
        driver: Option<String>,
        hand_over: Option<HandOver>,
        recording: bool,
        /// When the driver or the hand-over lapses.
        expires_at: Time,
    }
}

/// The job has asked for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandOver {
    /// The call that waits, and the number of the reply that made it.
    pub call: (String, u32),
    pub reason: String,
    /// Of the token in the link.
    pub digest: String,
    /// Of the secret that the first browser to open the link made up. No other can use the link.
    #[serde(default)]
    pub claim: Option<String>,
    pub done: bool,
}
json_column!(HandOver);

impl Reader {
    pub async fn screen(&mut self, bot: &Name) -> Result<Screen> {
        let stored = self.first("SELECT * FROM screens WHERE bot = $1", args![bot]).await?;
        Ok(stored.unwrap_or_else(|| Screen {
            bot: bot.clone(),
            run: None,
            driver: None,
            hand_over: None,
            recording: false,
            expires_at: Time::default(),
        }))
    }

    pub async fn handed_over_screens(&mut self) -> Result<Vec<Screen>> {
        self.all("SELECT * FROM screens WHERE hand_over IS NOT NULL", args![]).await
    }
}

impl Tx {
    pub async fn save_screen(&mut self, screen: &Screen) -> Result<()> {
        let Screen { bot, run, driver, hand_over, recording, expires_at } = screen;
        self.touch(Topic::Screens);
        if run.is_none() && driver.is_none() {
            return self.execute("DELETE FROM screens WHERE bot = $1", args![bot]).await;
        }
        self.execute(
            "INSERT INTO screens (bot, run, driver, hand_over, recording, expires_at) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (bot) DO UPDATE SET run = $2, driver = $3, hand_over = $4, recording = $5, expires_at = $6",
            args![bot, run, driver, hand_over, recording, expires_at],
        )
        .await
    }
}
