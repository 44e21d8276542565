//! The board.

use std::collections::BTreeMap;

use baton_features::tasks::{Actor, TaskChange, TaskView, Telling};
use baton_kernel::api_chat::MAIN_THREAD;
use baton_kernel::error::{Error, Result};
use baton_store::{Board, EventKind, NewTrigger, Reader, TaskEnding, TaskId, TaskState};
use schemars::JsonSchema;
use serde::Deserialize;

use super::messages::check_id;
use crate::engine::Engine;

/// Which tasks to list. All is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskFilter {
    /// A bot or a room.
    pub to: Option<String>,
    pub thread: Option<String>,
    pub owner: Option<String>,
    pub state: Option<TaskState>,
    /// Only those that have not ended, or only those that have.
    pub open: Option<bool>,
    /// Only those that have ended, and in the order of their endings.
    pub endings: bool,
    /// Text in the goal or the result.
    pub q: Option<String>,
    /// A page's `next`.
    pub before: Option<i64>,
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct NewTask {
    /// The same id again adds no second task.
    pub id: Option<String>,
    pub goal: String,
    /// The bot or room, and the thread, where its ending is told. By default the main thread of
    /// its owner, or else of the first room or bot.
    pub to: Option<String>,
    pub thread: Option<String>,
    /// With no owner, it is the caller's.
    pub change: TaskChange,
}

impl Engine {
    /// Newest first. Only the last page is short.
    pub async fn tasks(&self, filter: &TaskFilter) -> Result<Vec<TaskView>> {
        let limit = super::page_size(filter.limit)?;
        let (mut reader, channel) =
            (self.runtime.store.read().await?, filter.to.as_ref().map(|to| self.channel(to)));
        let mut board = Board { channel: channel.as_ref(), ..self.board(filter) };
        if let Some((channel, name)) = channel.clone().zip(filter.thread.as_ref()) {
            let Some(thread) = reader.thread_at(&channel.in_thread(name)).await? else {
                return Ok(Vec::new());
            };
            board.thread = Some(thread.id);
        }
        let (mut views, mut before) = (Vec::new(), Some(TaskId(filter.before.unwrap_or(i64::MAX))));
        while let Some(newest) = before.filter(|_| views.len() < limit as usize) {
            let mut page = if filter.endings {
                reader.endings(board, newest, limit).await?
            } else {
                reader.tasks(board, newest, limit).await?
            };
            before = page.last().map(|task| task.id).filter(|_| page.len() == limit as usize);
            page.retain(|task| {
                filter.owner.as_ref().is_none_or(|name| task.owner.to_string().eq_ignore_ascii_case(name))
            });
            for task in page {
                let view = TaskView::read(&mut reader, task, self.now().zone).await?;
                views
                    .extend((filter.thread.is_none() || view.thread.thread == filter.thread).then_some(view));
            }
        }
        views.truncate(limit as usize);
        Ok(views)
    }

    /// How many tasks with that `text` are in each state that has any.
    pub async fn count_tasks(&self, text: Option<String>) -> Result<BTreeMap<&'static str, u64>> {
        let filter = TaskFilter { q: text, ..TaskFilter::default() };
        let counts = self.runtime.store.read().await?.count_tasks(self.board(&filter)).await?;
        Ok(counts.into_iter().map(|it| (it.state.word(), it.count)).collect())
    }

    fn board<'a>(&'a self, filter: &'a TaskFilter) -> Board<'a> {
        let (state, is_open, text) = (filter.state, filter.open, filter.q.as_deref());
        Board { person: self.member(), state, is_open, text, ..Board::default() }
    }

    pub async fn task(&self, id: TaskId) -> Result<TaskView> {
        let mut reader = self.runtime.store.read().await?;
        let task = self.seen_task(&mut reader, id).await?;
        Ok(TaskView::read(&mut reader, task, self.now().zone).await?)
    }

    pub async fn add_task(&self, new: NewTask) -> Result<TaskView> {
        let NewTask { id, goal, to, thread, change } = new;
        let id = id.unwrap_or_else(|| format!("{:032x}", rand::random::<u128>()));
        check_id("id", &id)?;
        let fleet = self.fleet();
        let own_chat = change.owner.clone().filter(|owner| fleet.bots.contains_key(owner.as_str()));
        let first = fleet.rooms.keys().chain(fleet.bots.keys()).next().map(ToString::to_string);
        let (to, thread) =
            (to.or(own_chat).or(first).unwrap_or_default(), thread.unwrap_or_else(|| MAIN_THREAD.to_owned()));
        self.first_speaker(&to)?;
        check_id("thread", &thread)?;

        let mut tx = self.runtime.begin("task").await?;
        let key = format!("task/{}/{id}", self.caller.person);
        if let Some(added) = tx.task_from(&key).await? {
            drop(tx);
            return self.task(added).await;
        }
        self.check_prerequisites(&mut tx, &change).await?;
        let thread = tx.open_thread(&self.channel(&to).in_thread(thread)).await?.id;
        let event = tx.record_event(&key, EventKind::Own, "added a task").await?;
        let new = NewTrigger {
            event,
            thread,
            message: None,
            requester: self.caller(),
            connection: None,
            routine: None,
        };
        let (trigger, actor) = (tx.add_trigger(new).await?, self.actor());
        let task = actor.draft(&tx, &trigger, &goal);
        let id = actor.add(&mut tx, task, &change).await?.id;
        tx.commit().await?;
        self.task(id).await
    }

    pub async fn change_task(&self, id: TaskId, change: &TaskChange) -> Result<TaskView> {
        let (mut tx, actor) = (self.runtime.begin("task").await?, self.actor());
        self.seen_task(&mut tx, id).await?;
        let task = actor.open_task(&mut tx, id).await?;
        self.check_prerequisites(&mut tx, change).await?;
        let task = actor.change(&mut tx, task, change).await?;
        // Read now, since a member who has given it away sees it no longer.
        let view = TaskView::read(&mut tx, task, self.now().zone).await?;
        tx.commit().await?;
        Ok(view)
    }

    /// Whoever waits on the task is told, with `note`.
    pub async fn close_task(&self, id: TaskId, ending: TaskEnding, note: &str) -> Result<TaskView> {
        let (mut tx, actor) = (self.runtime.begin("task").await?, self.actor());
        self.seen_task(&mut tx, id).await?;
        let task = actor.open_task(&mut tx, id).await?;
        actor.close(&mut tx, task, ending, note, Telling::Waiter).await?;
        tx.commit().await?;
        self.task(id).await
    }

    /// Gives the task that got it, which is a new one if it goes on with a coding agent's ended session.
    pub async fn message_task(&self, id: TaskId, text: &str) -> Result<TaskView> {
        let (mut tx, actor) = (self.runtime.begin("task").await?, self.actor());
        self.seen_task(&mut tx, id).await?;
        let id = actor.message(&mut tx, id, text).await?.id;
        tx.commit().await?;
        self.task(id).await
    }

    /// Takes the messages that wait for a task that a person owns.
    pub async fn collect_task_messages(&self, id: TaskId) -> Result<Vec<String>> {
        let (mut tx, actor) = (self.runtime.begin("task").await?, self.actor());
        self.seen_task(&mut tx, id).await?;
        let messages = actor.collect(&mut tx, id).await?;
        tx.commit().await?;
        Ok(messages)
    }

    fn actor(&self) -> Actor<'_> {
        Actor::person(self.caller())
    }

    /// A task is told the results of those that it waited for.
    async fn check_prerequisites(&self, reader: &mut Reader, change: &TaskChange) -> Result<()> {
        for id in change.after.iter().filter(|_| self.member().is_some()) {
            match self.seen_task(reader, *id).await {
                Err(Error::NotFound { problem, .. }) => {
                    return Err(Error::invalid("after", format!("is wrong. {problem}")));
                }
                seen => seen?,
            };
        }
        Ok(())
    }
}
