//! What a person sees of a screen, and what they can do on it.

use std::fmt;

use async_trait::async_trait;
use baton_config::Bot;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The size of every screen, in CSS pixels, which are also a screenshot's pixels.
pub const SCREEN: (u32, u32) = (1280, 800);
/// The names of the tools that act on a screen.
pub const TOOL: &str = "browser";
pub const DESKTOP: &str = "desktop";

/// The browser's side of the live screen. The engine has already checked whose turn it is. An error is
/// a sentence for the person.
#[async_trait]
pub trait Screens: Send + Sync {
    /// Only the person who is `driving` gets the notes, and a page if none is open.
    async fn look(&self, bot: &Bot, driving: bool) -> Result<Sight, String>;

    /// Gives the sites that it signed in to.
    async fn input(&self, bot: &Bot, input: Input) -> Result<Vec<String>, String>;

    async fn record(&self, bot: &Bot) -> Result<(), String>;

    /// Ends the recording, and gives it as a `SKILL.md`. It can be asked for again.
    async fn recorded(&self, bot: &Bot, name: &str, description: &str) -> Result<String, String>;

    /// Whether the steps of a `SKILL.md` can be replayed.
    fn check_steps(&self, skill: &str) -> Result<(), String>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sight {
    pub url: String,
    /// 1280 by 800, in base64. Absent while no page is open.
    pub jpeg: Option<String>,
    /// Those of the drop-down list just clicked, which Chromium draws outside the image.
    pub options: Vec<String>,
    /// What happened beside the page: dialogs, new tabs, downloads.
    pub notes: Vec<String>,
    /// How many have been recorded, while a recording runs.
    pub steps: Option<usize>,
}

/// One thing that a person does. `x` and `y` are pixels of the image.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Input {
    Down {
        x: f64,
        y: f64,
    },
    Move {
        x: f64,
        y: f64,
        held: bool,
    },
    Up {
        x: f64,
        y: f64,
    },
    Wheel {
        x: f64,
        y: f64,
        down: f64,
    },
    /// Such as `a`, `Enter` or `Shift+Tab`.
    Key {
        key: String,
    },
    Paste {
        text: String,
    },
    /// One of the sight's `options`.
    Choose {
        option: String,
    },
    Open {
        url: String,
    },
    Back,
    /// Says yes to the next question that the page asks.
    Accept,
}

/// Any key may be part of a password.
impl fmt::Debug for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Input(..)")
    }
}
