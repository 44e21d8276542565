//! Every run ends here, once, together with what its ending causes.

use std::time::Duration;

use baton_protocol::Name;
use baton_store::{Cause, Result, RunState, Wait};

use super::{refusal, trial};
use crate::ledger;
use crate::runtime::{Ending, Step};

/// A run that keeps dying at the same step may be what is killing the process.
const MAX_INTERRUPTIONS: u32 = 12;

impl Step<'_> {
    pub async fn end(&mut self, ending: Ending) -> Result<()> {
        ledger::abandon(self.tx, self.run.id).await?;
        // It may have been woken for money that it now leaves to the next.
        if self.run.progress.wanted.is_some() {
            ledger::offer_freed_money(self.tx);
        }
        self.retract_draft().await?;
        trial::undo(self).await?;
        refusal::leave_out(self).await?;
        let (state, reason) = match &ending {
            Ending::Done | Ending::Result(_) => (RunState::Done, None),
            Ending::Failed(reason) => {
                (RunState::Failed, Some(self.snapshot.scrub(reason.trim_end_matches('.'))))
            }
            Ending::Stopped(reason) | Ending::Withdrawn(reason) => (RunState::Stopped, Some(reason.clone())),
            Ending::Superseded(holder) => (RunState::Stopped, Some(format!("{holder} now has the baton"))),
            Ending::Skipped(reason) => (RunState::Skipped, Some(reason.clone())),
        };
        if state == RunState::Failed {
            tracing::warn!(run = %self.run.id, bot = %self.run.bot, reason, "a run failed");
        }
        self.tx.end_run(&self.run, state, reason.as_deref()).await?;
        for feature in self.snapshot.features {
            feature.release(self).await?;
        }
        let reason = reason.unwrap_or_default();
        for feature in self.snapshot.features {
            if feature.report_ending(self, &ending, &reason).await? {
                return Ok(());
            }
        }
        self.tell_thread(ending, &reason).await
    }

    async fn tell_thread(&mut self, ending: Ending, reason: &str) -> Result<()> {
        let bot = self.run.bot.clone();
        match ending {
            Ending::Superseded(_) => self.notice(&format!("{bot} stopped: {reason}.")).await,
            Ending::Failed(_) => {
                let back = self.return_baton().await?.map(|lead| format!(" The baton is back with {lead}."));
                let notice = format!("{bot} could not finish: {reason}.{}", back.unwrap_or_default());
                self.reply_to().await?.as_news().notice(self.tx, &notice).await
            }
            _ => Ok(()),
        }
    }

    /// A bot that was handed the baton and failed gives it back to the lead.
    async fn return_baton(&mut self) -> Result<Option<Name>> {
        let handed = matches!(self.run.cause, Cause::Handoff { .. });
        let lead = self.snapshot.room_at(&self.thread.address).map(|room| room.lead.clone());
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
        ledger::abandon(self.tx, self.run.id).await?;
        self.park(Wait::Retry, self.tx.now() + pause).await
    }
}
