use baton_protocol::Name;
use baton_service::CUT_SIGN;
use baton_service::api::{MessageView, RunId, Speaker};

/// An answer on its way to a reader who cannot take text back, and must not be shown it twice.
pub struct Streamed {
    run: RunId,
    bot: Name,
    text: String,
    /// How much of `text` was passed on.
    shown: usize,
}

impl Streamed {
    pub fn new(by: &Speaker) -> Self {
        Self { run: by.run, bot: by.bot.clone(), text: String::new(), shown: 0 }
    }

    pub fn is_by(&self, speaker: &Speaker) -> bool {
        self.run == speaker.run
    }

    /// Gives what to show. Trailing space is held back, since the message will have none.
    pub fn push(&mut self, piece: &str) -> &str {
        self.text.push_str(piece);
        let from = std::mem::replace(&mut self.shown, self.text.trim_end().len());
        self.text.get(from..self.shown).unwrap_or_default()
    }

    /// What is left to show of `message`. `None` if it is not this answer, or pieces were missed.
    pub fn rest<'a>(&self, message: &'a MessageView) -> Option<&'a str> {
        if self.bot != message.from.as_str() {
            return None;
        }
        // An answer over the bot's length limit is stored cut at an earlier point.
        if message
            .text
            .strip_suffix(CUT_SIGN)
            .is_some_and(|kept| self.text.starts_with(kept.trim_end_matches('…')))
        {
            return Some(CUT_SIGN);
        }
        let cut = || self.text.starts_with(message.text.trim_end_matches('…').trim_end()).then_some("");
        message.text.strip_prefix(self.text.trim_end()).or_else(cut)
    }
}
