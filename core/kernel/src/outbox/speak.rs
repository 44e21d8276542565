//! What a run says in its own thread.

use baton_store::Result;

use super::cut::with_ellipsis;
use super::reply::{ReplyTo, Speech};
use crate::runtime::Step;

impl Step<'_> {
    pub async fn reply_to(&mut self) -> Result<ReplyTo> {
        ReplyTo::trigger(self.tx, &self.trigger, self.thread.clone()).await
    }

    /// Posts in the run's own thread, as its bot.
    pub async fn say(&mut self, speech: Speech) -> Result<()> {
        let reply_to = self.reply_to().await?;
        let speech = Speech { draft: self.run.progress.draft.take(), ..speech };
        self.run.progress.said = true;
        reply_to.say(self.tx, &self.run, speech).await
    }

    /// The run's last word, cut visibly if it is longer than `limit` or than the platform allows.
    pub fn within(&self, text: &str, limit: usize) -> Speech {
        match self.capabilities.max_reply {
            None => Speech::within(text, limit),
            // A platform that limits its one post takes no text file either. Its DMs may be longer.
            Some(_) if self.thread.address.is_direct() => Speech::markdown(with_ellipsis(text, limit)),
            Some(allowed) => Speech::markdown(with_ellipsis(text, limit.min(allowed))),
        }
    }

    /// Posts in the run's own thread, as the fleet.
    pub async fn notice(&mut self, text: &str) -> Result<()> {
        self.reply_to().await?.notice(self.tx, text).await
    }

    /// Takes down the answer so far, which will not be delivered after all.
    pub async fn retract_draft(&mut self) -> Result<()> {
        match self.run.progress.draft.take() {
            Some(draft) => super::retract(self.tx, draft).await,
            None => Ok(()),
        }
    }
}
