//! A copy of what the store holds, kept up by reading only what is new or was still open.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use baton_protocol::{Address, PostId};
use baton_store::{
    Approval, ApprovalId, Board, Cause, Hold, Message, MessageId, Reader, Result, Run, RunId, Source, Task,
    TaskId, ThreadId, Trigger, TriggerId,
};

use crate::tally::{Group, Tally};

#[derive(Default)]
pub struct Books {
    pub runs: BTreeMap<RunId, Run>,
    pub tasks: BTreeMap<TaskId, Task>,
    pub approvals: BTreeMap<ApprovalId, Approval>,
    pub holds: Vec<Hold>,
    pub(super) triggers: BTreeMap<TriggerId, Trigger>,
    /// As each was first seen, in the order of their ids.
    pub(super) messages: Vec<Message>,
    pub(super) addresses: BTreeMap<ThreadId, Address>,
    /// The posts that have been found stored.
    pub(super) stored: BTreeSet<PostId>,
}

/// What has happened since the books were last brought up to date.
#[derive(Default)]
pub(super) struct News {
    pub begun_runs: Vec<Run>,
    pub ended_runs: Vec<Run>,
    pub ended_tasks: Vec<Task>,
    pub ended_approvals: Vec<Approval>,
    pub messages: Vec<Message>,
    asked: usize,
}

impl Books {
    pub(super) async fn catch_up(&mut self, reader: &mut Reader) -> Result<News> {
        let mut news = News::default();
        let last = reader.runs(None, RunId(i64::MAX), 1).await?.pop().map(|run| run.id.0);
        for id in unsettled(self.runs.values().map(|run| (run.id.0, run.ended_at.is_none())), last) {
            let Some(run) = reader.run(RunId(id)).await? else { continue };
            news.ended_runs.extend(run.ended_at.map(|_| run.clone()));
            if self.runs.insert(run.id, run.clone()).is_none() {
                self.triggers.insert(run.trigger_id, reader.trigger(run.trigger_id).await?);
                self.locate(reader, run.thread).await?;
                news.begun_runs.push(run);
            }
        }
        let last = reader.tasks(Board::default(), TaskId(i64::MAX), 1).await?.pop().map(|task| task.id.0);
        for id in unsettled(
            self.tasks.values().map(|it| (it.id.0, it.ended_at.is_none() || it.brief.is_untold)),
            last,
        ) {
            let Some(task) = reader.task(TaskId(id)).await? else { continue };
            // An ending that waits for others is news once it stops waiting. Until then it must have a timer.
            news.ended_tasks.extend(task.ended_at.filter(|_| !task.brief.is_untold).map(|_| task.clone()));
            self.tasks.insert(task.id, task);
        }
        let last = reader.latest_approvals(1).await?.pop().map(|approval| approval.id.0);
        for id in unsettled(self.approvals.values().map(|it| (it.id.0, it.ended_at.is_none())), last) {
            let Some(approval) = reader.approval(ApprovalId(id)).await? else { continue };
            news.ended_approvals.extend(approval.ended_at.map(|_| approval.clone()));
            news.asked += usize::from(self.approvals.insert(approval.id, approval).is_none());
        }
        let (known, last) = (self.messages.last().map(|it| (it.id.0, false)), reader.last_message().await?);
        for id in unsettled(known.into_iter(), Some(last.0)).into_iter().map(MessageId) {
            if !reader.has_message(id).await? {
                continue;
            }
            let message = reader.message(id).await?;
            self.locate(reader, message.thread).await?;
            self.messages.push(message.clone());
            news.messages.push(message);
        }
        self.holds = reader.holds().await?;
        Ok(news)
    }

    async fn locate(&mut self, reader: &mut Reader, thread: ThreadId) -> Result<()> {
        if let Entry::Vacant(unknown) = self.addresses.entry(thread) {
            unknown.insert(reader.thread(thread).await?.address);
        }
        Ok(())
    }

    pub(super) fn message(&self, id: MessageId) -> &Message {
        &self.messages[self.messages.partition_point(|message| message.id < id)]
    }

    pub(super) fn open_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.values().filter(|run| run.ended_at.is_none())
    }

    /// All that the fleet has said, but for what waits at the stand-in for a DM: that is logged
    /// again in the DM itself.
    pub(super) fn said(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().filter(|message| {
            matches!(message.source, Source::Bot | Source::Notice | Source::Report)
                && !self.addresses[&message.thread].channel.starts_with("to ")
        })
    }
}

/// The ids of the `known` rows that were open, and then those up to `last`. PostgreSQL leaves gaps among them.
fn unsettled(known: impl Iterator<Item = (i64, bool)>, last: Option<i64>) -> Vec<i64> {
    let known = Vec::from_iter(known);
    let new = known.last().map_or(0, |(id, _)| *id) + 1..=last.unwrap_or_default();
    known.into_iter().filter_map(|(id, is_open)| is_open.then_some(id)).chain(new).collect()
}

impl News {
    pub fn count(&self, books: &Books, tally: &mut Tally) {
        let begun = self.begun_runs.iter().map(|run| match run.cause {
            Cause::Handoff { .. } => "handoff",
            Cause::Task { .. } => "task run",
            Cause::Verify { .. } => "verifier",
            Cause::TaskEnded { .. } => "wake for a task",
            Cause::Routine { .. } => "routine run",
            Cause::Compact | Cause::Warm => "compaction",
            Cause::Addressed | Cause::ToOwner | Cause::AlsoNamed => "turn",
        });
        let held = books.holds.first().map(|_| "hold");
        for what in begun.chain(held).chain(std::iter::repeat_n("approval asked", self.asked)) {
            tally.count(Group::Reached, what);
        }
        let endings = (self.ended_runs.iter().map(|run| ("run", run.state.word())))
            .chain(self.ended_tasks.iter().filter_map(|task| Some(("task", task.ending?.word()))))
            .chain(self.ended_approvals.iter().map(|approval| ("approval", approval.state.word())))
            .chain(books.open_runs().filter_map(|run| Some(("wait for", run.waiting_for?.word()))));
        endings.for_each(|(kind, word)| tally.count(Group::Reached, &format!("{kind} {word}")));
    }
}
