//! Every run ends here, once, together with what its ending causes.

use std::time::Duration;

use baton_protocol::Name;
use baton_store::{Cause, Result, RunState, Wait};

use super::Step;
use crate::budget;

/// A run that keeps dying at the same step may be what is killing the process.
const MAX_INTERRUPTIONS: u32 = 12;

pub(crate) enum Ending {
    /// It has said what it had to say.
    Done,
    /// The thread is told the reason, which follows "NAME could not finish:".
    Failed(String),
    /// Whoever stopped it does the telling.
    Stopped(String),
    /// The baton went to this bot.
    Superseded(Name),
    Skipped(String),
}

impl Step<'_> {
    pub async fn end(&mut self, ending: Ending) -> Result<()> {
        budget::abandon(self.tx, self.run.id).await?;
        self.retract_draft().await?;
        let bot = self.run.bot.clone();
        let (state, reason) = match ending {
            Ending::Done => (RunState::Done, None),
            Ending::Stopped(reason) => (RunState::Stopped, Some(reason)),
            Ending::Skipped(reason) => (RunState::Skipped, Some(reason)),
            Ending::Superseded(holder) => {
                self.notice(&format!("{bot} stopped: {holder} now has the baton.")).await?;
                (RunState::Stopped, Some(format!("the baton went to {holder}")))
            }
            Ending::Failed(reason) => {
                let reason = self.crew.scrub(reason.trim_end_matches('.'));
                tracing::warn!(run = %self.run.id, %bot, %reason, "a run failed");
                let back = self.return_baton().await?.map(|lead| format!(" The baton is back with {lead}."));
                self.notice(&format!("{bot} could not finish: {reason}.{}", back.unwrap_or_default()))
                    .await?;
                (RunState::Failed, Some(reason))
            }
        };
        self.tx.end_run(&self.run, state, reason.as_deref()).await
    }

    /// A bot that was handed the baton and failed gives it back to the lead.
    async fn return_baton(&mut self) -> Result<Option<Name>> {
        let handed = matches!(self.run.cause, Cause::Handoff { .. });
        let lead = self.crew.room_at(&self.thread.address).map(|room| room.lead.clone());
        let Some(lead) = lead.filter(|lead| handed && *lead != self.run.bot) else { return Ok(None) };
        Ok(self.tx.pass_baton(self.thread.id, &self.run.bot, &lead).await?.then_some(lead))
    }

    /// The run's worker died. It goes on from its last step after `pause`.
    pub async fn interrupted(&mut self, pause: Duration) -> Result<()> {
        self.run.interruptions += 1;
        if self.run.interruptions > MAX_INTERRUPTIONS {
            let reason =
                format!("it crashed {MAX_INTERRUPTIONS} times at the same step; the log may say why");
            return self.end(Ending::Failed(reason)).await;
        }
        budget::abandon(self.tx, self.run.id).await?;
        self.park(Wait::Retry, self.tx.now() + pause).await
    }
}
