//! What a run says in its own thread.

use baton_ports::text;
use baton_protocol::Draft;
use baton_store::Priority;
use baton_store::Result;
use std::collections::BTreeSet;

use super::cut::with_ellipsis;
use super::reply::{ReplyTo, Speech};
use crate::runtime::Step;

const MAX_STEPS: usize = 20;

impl Step<'_> {
    pub async fn reply_to(&mut self) -> Result<ReplyTo> {
        let here = ReplyTo::trigger(self.tx, &self.trigger, self.thread.clone()).await?;
        Ok(if crate::baton::is_turn(&self.run) { here } else { here.as_news() })
    }

    /// Posts in the run's own thread, as its bot.
    pub async fn say(&mut self, speech: Speech) -> Result<()> {
        let reply_to = self.reply_to().await?;
        let speech = Speech { draft: self.run.progress.draft.take(), ..speech };
        self.run.progress.said = true;
        self.run.progress.draft_steps.clear();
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

    /// Shows the answer so far.
    pub(crate) async fn draft(&mut self, text: &str) -> Result<()> {
        let stream = self.streams().then(|| {
            let mut draft = Draft::default();
            draft.steps.clone_from(&self.run.progress.draft_steps);
            draft.recipient = self.trigger.requester.account.as_ref().map(|(_, author)| author.id.clone());
            draft
        });
        self.run.progress.draft = self.reply_to().await?.draft(self.tx, &self.run, text, stream).await?;
        self.run.progress.draft_is_wordless = text.is_empty();
        Ok(())
    }

    /// Where the platform can, shows a person who is waiting that these tools are being used.
    pub(crate) async fn show_steps(&mut self, tools: &[&str]) -> Result<()> {
        let is_awaited = crate::baton::is_turn(&self.run) && self.run.priority <= Priority::Guest;
        if !self.streams() || !is_awaited || self.run.progress.draft_steps.len() >= MAX_STEPS {
            return Ok(());
        }
        let tools = BTreeSet::from_iter(tools.iter().map(|tool| text::line(tool, 60)));
        let step = self.snapshot.scrub(&format!("Using {}", Vec::from_iter(tools).join(", ")));
        self.run.progress.draft_steps.push(step);
        self.draft("").await
    }

    fn streams(&self) -> bool {
        self.capabilities.streams && self.thread.address.thread.is_some()
    }

    /// The same as [`Self::retract_draft`], but steps alone may stand.
    pub(crate) async fn retract_words(&mut self) -> Result<()> {
        if self.run.progress.draft_is_wordless { Ok(()) } else { self.retract_draft().await }
    }

    /// Takes down the answer so far, which will not be delivered after all.
    pub async fn retract_draft(&mut self) -> Result<()> {
        match self.run.progress.draft.take() {
            Some(draft) => super::retract(self.tx, draft).await,
            None => Ok(()),
        }
    }
}
