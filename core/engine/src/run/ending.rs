//! Every run ends here, once, together with what its ending causes.

use std::time::Duration;

use baton_protocol::Name;
use baton_store::{Alarm, Cause, Result, RunState, TaskEnding, TaskId, Verdict, Wait};

use super::{Step, chores, refusal, trial};
use crate::task::{self, Telling};
use crate::{budget, gate, routine};

/// A run that keeps dying at the same step may be what is killing the process.
const MAX_INTERRUPTIONS: u32 = 12;

pub(crate) enum Ending {
    /// It has said what it had to say.
    Done,
    /// Its task is done, with this result.
    Result(String),
    Judged(Verdict),
    /// Whoever waits is told the reason, which follows "NAME could not finish:".
    Failed(String),
    /// Whoever stopped it does the telling.
    Stopped(String),
    /// Its task has ended, or gone to another owner.
    Withdrawn(String),
    /// The baton went to this bot.
    Superseded(Name),
    Skipped(String),
}

impl Step<'_> {
    pub async fn end(&mut self, ending: Ending) -> Result<()> {
        budget::abandon(self.tx, self.run.id).await?;
        self.retract_draft().await?;
        trial::undo(self).await?;
        refusal::leave_out(self).await?;
        let (state, reason) = match &ending {
            Ending::Done | Ending::Result(_) | Ending::Judged(_) => (RunState::Done, None),
            Ending::Failed(reason) => (RunState::Failed, Some(self.crew.scrub(reason.trim_end_matches('.')))),
            Ending::Stopped(reason) | Ending::Withdrawn(reason) => (RunState::Stopped, Some(reason.clone())),
            Ending::Superseded(holder) => (RunState::Stopped, Some(format!("{holder} now has the baton"))),
            Ending::Skipped(reason) => (RunState::Skipped, Some(reason.clone())),
        };
        if state == RunState::Failed {
            tracing::warn!(run = %self.run.id, bot = %self.run.bot, reason, "a run failed");
        }
        self.tx.end_run(&self.run, state, reason.as_deref()).await?;
        gate::approval::withdraw_all(self).await?;
        crate::screen::turn::release(self.tx, &self.run.bot, self.run.id).await?;
        self.stop_panel().await?;
        crate::computer::stop_waiting(self, "The run that waited has ended.").await?;
        let reason = reason.unwrap_or_default();
        chores::after_turn(self).await?;
        match self.run.cause {
            Cause::Compact | Cause::Warm => Ok(()),
            Cause::Routine { firing } => routine::ended(self, firing, ending, &reason).await,
            Cause::Task { task } | Cause::Verify { task } => self.end_task(task, ending, &reason).await,
            Cause::TaskEnded { .. } if !self.run.progress.said => self.tell_untold(&reason).await,
            _ => self.tell_thread(ending, &reason).await,
        }
    }

    async fn tell_thread(&mut self, ending: Ending, reason: &str) -> Result<()> {
        let bot = self.run.bot.clone();
        match ending {
            Ending::Superseded(_) => self.notice(&format!("{bot} stopped: {reason}.")).await,
            Ending::Failed(_) => {
                let back = self.return_baton().await?.map(|lead| format!(" The baton is back with {lead}."));
                self.notice(&format!("{bot} could not finish: {reason}.{}", back.unwrap_or_default())).await
            }
            _ => Ok(()),
        }
    }

    /// A bot that was handed the baton and failed gives it back to the lead.
    async fn return_baton(&mut self) -> Result<Option<Name>> {
        let handed = matches!(self.run.cause, Cause::Handoff { .. });
        let lead = self.crew.room_at(&self.thread.address).map(|room| room.lead.clone());
        let Some(lead) = lead.filter(|lead| handed && *lead != self.run.bot) else { return Ok(None) };
        Ok(self.tx.pass_baton(self.thread.id, &self.run.bot, &lead).await?.then_some(lead))
    }

    /// The bot was woken to tell a task's ending, and could not or did not.
    async fn tell_untold(&mut self, reason: &str) -> Result<()> {
        self.tx.clear_timer(&Alarm::Untold(self.run.id)).await?;
        let why = (!reason.is_empty()).then(|| format!("{} could not take it up: {reason}", self.run.bot));
        match self.task.clone() {
            Some(task) => task::tell_by_code(self.tx, &task, why.as_deref()).await,
            None => Ok(()),
        }
    }

    async fn end_task(&mut self, task: TaskId, ending: Ending, reason: &str) -> Result<()> {
        // Read again, since this step may have changed it.
        let Some(task) = self.tx.task(task).await?.filter(|task| task.ending.is_none()) else {
            return Ok(());
        };
        let verifying = matches!(self.run.cause, Cause::Verify { .. });
        match ending {
            Ending::Withdrawn(_) => Ok(()),
            Ending::Judged(verdict) => task::judge(self.tx, task, verdict).await,
            Ending::Stopped(_) => task::end(self.tx, task, TaskEnding::Stopped, reason, Telling::Done).await,
            _ if verifying => {
                let why = if reason.is_empty() { "it gave no verdict" } else { reason };
                task::judge(
                    self.tx,
                    task,
                    Verdict::Unverified(format!("{} did not check it, as {why}", self.run.bot)),
                )
                .await
            }
            Ending::Result(result) => task::finish(self.tx, task, &result).await,
            _ => {
                task::end(
                    self.tx,
                    task,
                    TaskEnding::Failed,
                    &format!("It could not finish: {reason}."),
                    Telling::Waiter,
                )
                .await
            }
        }
    }

    /// A panel works for its leader's run alone.
    async fn stop_panel(&mut self) -> Result<()> {
        let Some(panel) = self.run.progress.panel.clone().filter(|panel| !panel.over) else { return Ok(()) };
        for member in panel.first_round.into_iter().chain(panel.second_round) {
            if let Some(member) = self.tx.task(member).await? {
                task::end(self.tx, member, TaskEnding::Stopped, "its leader has ended", Telling::Done)
                    .await?;
            }
        }
        Ok(())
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
