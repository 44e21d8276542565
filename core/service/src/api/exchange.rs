//! One message and all that answers it, for a caller who waits.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use baton_kernel::activity::{Activity, FileView, MessageView, OWN_ID, Place};
use baton_kernel::backoff::pause_after;
use baton_kernel::error::{Error, Result};
use baton_kernel::outbox::CUT_SIGN;
use baton_kernel::runtime::Runtime;
use baton_store::{MessageId, Run, RunState, Source, Thread, Tokens, Wait, reads};
use futures::future::OptionFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::following::Following;
use super::messages::{MAX_PAGE, Receipt, Stored, Submission};
use crate::engine::Engine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    /// A notice has said why.
    Failed,
    Stopped,
    /// The work goes on later, and its answer will be in the thread.
    Waiting,
}

pub struct Exchange {
    pub receipt: Receipt,
    runtime: Arc<Runtime>,
    /// A command has no trigger to follow: all of its answer is in the store.
    following: Option<Following>,
    thread: Thread,
    /// How far the thread's log has been read.
    read: MessageId,
    /// The ids of the messages that have been passed on.
    given: HashSet<String>,
    ready: VecDeque<Activity>,
    outcome: Option<Outcome>,
    /// The store may hold news.
    stale: bool,
    _counted: TaskTrackerToken,
}

impl Engine {
    /// Stores a message, and follows what comes of it. Dropping the exchange stops nothing.
    pub async fn exchange(&self, submission: Submission) -> Result<Exchange> {
        // Before the commit, so that nothing is missed.
        let follow = |trigger: Option<_>| trigger.map(|trigger| Following::start(&self.runtime, trigger));
        let (Stored { receipt, thread, message: read }, following) =
            self.store_submission(submission, follow).await?;
        // A new message's news all arrives as activity, in order. Anything else is only in the store.
        let stale = receipt.duplicate || receipt.trigger.is_none();
        let runtime = self.runtime.clone();
        Ok(Exchange {
            receipt,
            runtime,
            following,
            thread,
            read,
            given: HashSet::new(),
            ready: VecDeque::new(),
            outcome: None,
            stale,
            _counted: self.runtime.callers.token(),
        })
    }
}

impl Exchange {
    /// Streamed text, tool calls and messages, until the trigger's runs have ended or wait.
    /// Every message is given exactly once, even if some of its streamed text was missed.
    pub async fn next(&mut self) -> Result<Option<Activity>> {
        loop {
            self.attach_whole_reply().await;
            if let Some(activity) = self.ready.pop_front() {
                return Ok(Some(activity));
            }
            if self.outcome.is_some() {
                return Ok(None);
            }
            if std::mem::take(&mut self.stale) {
                // The message is stored and will be answered, so its caller waits out an outage.
                match self.look().await {
                    Err(Error::Store(error @ baton_store::Error::Unreachable(_))) => {
                        pause_after("an exchange", &error).await;
                        self.stale = true;
                    }
                    looked => looked?,
                }
                continue;
            }
            match OptionFuture::from(self.following.as_mut().map(Following::next)).await.flatten() {
                Some(activity) => self.receive(activity),
                None => self.stale = true,
            }
        }
    }

    /// Known once [`Self::next`] has given `None`.
    pub fn outcome(&self) -> Outcome {
        self.outcome.unwrap_or(Outcome::Waiting)
    }

    /// Of all the trigger's model calls so far.
    pub async fn tokens(&self) -> Result<Tokens> {
        let Some(trigger) = self.receipt.trigger else { return Ok(Tokens::default()) };
        Ok(self.runtime.store.read().await?.tokens_of(trigger).await?)
    }

    /// If the next message was cut, names the file that has all of it. Failing that, a listing does.
    async fn attach_whole_reply(&mut self) {
        let Some(Activity::Message { message, .. }) = self.ready.front_mut() else { return };
        if !message.text.ends_with(CUT_SIGN) {
            return;
        }
        let Some(Ok(row)) = message.id.strip_prefix(OWN_ID).map(str::parse) else { return };
        let Ok(mut reader) = self.runtime.store.read().await else { return };
        message.files =
            reader.files_of(MessageId(row)).await.into_iter().flatten().map(FileView::of).collect();
    }

    fn receive(&mut self, activity: Activity) {
        match activity {
            Activity::Message { place, message } if place == Place::of(&self.thread.address) => {
                self.give(message)
            }
            Activity::Message { .. } => {}
            Activity::Run { .. } | Activity::Lagged { .. } => self.stale = true,
            streamed => self.ready.push_back(streamed),
        }
    }

    fn give(&mut self, message: MessageView) {
        if self.given.insert(message.id.clone()) {
            self.ready.push_back(Activity::Message { place: Place::of(&self.thread.address), message });
        }
    }

    /// Asks the store how the runs stand, and for any message that was not heard.
    async fn look(&mut self) -> Result<()> {
        let runtime = self.runtime.clone();
        let mut reader = runtime.store.read().await?;
        let outcome = match self.receipt.trigger {
            Some(trigger) => {
                reader.expect(reads![thread_log(self.thread.id, self.read, MAX_PAGE)]);
                let runs = reader.runs_of(trigger).await?;
                let is_over = runs.iter().all(|run| run.ended_at.is_some());
                outcome(&runs, &if is_over { Vec::new() } else { reader.open_runs_in(self.thread.id).await? })
            }
            None => Some(Outcome::Done),
        };
        let log = reader.thread_log(self.thread.id, self.read, MAX_PAGE).await?;
        drop(reader);
        let more = log.len() == MAX_PAGE as usize && self.receipt.trigger.is_some();
        // Text that was streamed before these messages were stored must come before them.
        while let Some(activity) = self.following.as_mut().and_then(Following::waiting) {
            self.receive(activity);
        }
        let mut follows = true;
        for message in log {
            follows &= matches!(message.source, Source::Notice | Source::Report);
            self.read = message.id;
            let answers = match self.receipt.trigger {
                Some(trigger) => message.trigger_id == Some(trigger),
                // A command's answer is stored right after it.
                None => follows,
            };
            if answers {
                self.give(MessageView::of(message));
            }
        }
        self.outcome = outcome.filter(|_| !more);
        self.stale |= more;
        Ok(())
    }
}

/// `None` while any of the trigger's runs is at work, or soon will be.
fn outcome(runs: &[Run], in_thread: &[Run]) -> Option<Outcome> {
    let waits_long = |run: &Run| run.waiting_for.is_some_and(|wait| !wait.is_brief());
    let stuck = |run: &Run| {
        let held_up = |ahead: &Run| {
            ahead.lane == run.lane && waits_long(ahead) && ahead.waiting_for != Some(Wait::Tasks)
        };
        waits_long(run) || in_thread.iter().any(held_up)
    };
    let open: Vec<&Run> = runs.iter().filter(|run| run.ended_at.is_none()).collect();
    if !open.is_empty() {
        return open.into_iter().all(stuck).then_some(Outcome::Waiting);
    }
    Some(match runs.iter().rfind(|run| run.parent.is_none()).map(|run| run.state) {
        Some(RunState::Failed) => Outcome::Failed,
        Some(RunState::Stopped) => Outcome::Stopped,
        _ => Outcome::Done,
    })
}
