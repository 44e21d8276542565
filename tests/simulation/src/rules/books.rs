//! A copy of what the store holds, kept up by reading only what is new or was still open.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::Chain;
use std::ops::RangeFrom;
use std::vec::IntoIter;

use baton_protocol::{Address, PostId};
use baton_store::{
    Approval, ApprovalId, Cause, Hold, Message, MessageId, Reader, Result, Run, RunId, Source, Task, TaskId,
    ThreadId, Trigger, TriggerId,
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
        for id in unsettled(self.runs.values().map(|run| run.ended_at.is_none())) {
            let Some(run) = reader.run(RunId(id)).await? else { break };
            news.ended_runs.extend(run.ended_at.map(|_| run.clone()));
            if self.runs.insert(run.id, run.clone()).is_none() {
                self.triggers.insert(run.trigger_id, reader.trigger(run.trigger_id).await?);
                self.locate(reader, run.thread).await?;
                news.begun_runs.push(run);
            }
        }
        for id in unsettled(self.tasks.values().map(|task| task.ended_at.is_none() || task.brief.is_untold)) {
            let Some(task) = reader.task(TaskId(id)).await? else { break };
            // An ending that waits for others is news once it stops waiting. Until then it must have a timer.
            news.ended_tasks.extend(task.ended_at.filter(|_| !task.brief.is_untold).map(|_| task.clone()));
            self.tasks.insert(task.id, task);
        }
        for id in unsettled(self.approvals.values().map(|approval| approval.ended_at.is_none())) {
            let Some(approval) = reader.approval(ApprovalId(id)).await? else { break };
            news.ended_approvals.extend(approval.ended_at.map(|_| approval.clone()));
            news.asked += usize::from(self.approvals.insert(approval.id, approval).is_none());
        }
        for id in (self.messages.len() as i64 + 1..).map(MessageId) {
            if !reader.has_message(id).await? {
                break;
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
        &self.messages[id.0 as usize - 1]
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

/// The ids of the rows that were open, and then of those to come. Ids count up from 1, with no gaps.
fn unsettled<Open: ExactSizeIterator<Item = bool>>(open: Open) -> Chain<IntoIter<i64>, RangeFrom<i64>> {
    let next = open.len() as i64 + 1;
    let open: Vec<i64> = (1..).zip(open).filter_map(|(id, open)| open.then_some(id)).collect();
    open.into_iter().chain(next..)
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
