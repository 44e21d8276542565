//! The board.

use baton_features::tasks::{Actor, TaskChange, TaskView, Telling};
use baton_kernel::api_chat::MAIN_THREAD;
use baton_kernel::error::{Error, Result};
use baton_store::{EventKind, NewTrigger, Reader, TaskEnding, TaskId};

use super::messages::check_id;
use crate::engine::Engine;

#[derive(Clone, Debug, Default)]
pub struct TaskListing {
    /// A bot or a room, and one of its threads.
    pub thread: Option<(String, String)>,
    pub open_only: bool,
    /// For paging: only tasks older than this one.
    pub before: Option<TaskId>,
    /// [`MAX_PAGE`](super::MAX_PAGE), unless given.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct NewTask {
    pub goal: String,
    /// The bot or room, and the thread, where its ending is told. By default the main thread of
    /// its owner, or else of the first room or bot.
    pub to: Option<String>,
    pub thread: Option<String>,
    /// With no owner, it is the caller's.
    pub change: TaskChange,
}

impl Engine {
    /// Newest first.
    pub async fn tasks(&self, listing: TaskListing) -> Result<Vec<TaskView>> {
        let limit = super::page_size(listing.limit)?;
        let mut reader = self.runtime.store.read().await?;
        let thread = match &listing.thread {
            Some((to, thread)) => match reader.thread_at(&self.channel(to).in_thread(thread)).await? {
                Some(thread) => Some(thread.id),
                None => return Ok(Vec::new()),
            },
            None => None,
        };
        let (open_only, before) = (listing.open_only, listing.before.unwrap_or(TaskId(i64::MAX)));
        let tasks = match self.member() {
            Some(person) => reader.tasks_for(person, thread, open_only, before, limit).await?,
            None => reader.tasks(thread, open_only, before, limit).await?,
        };
        let mut views = Vec::new();
        for task in tasks {
            views.push(TaskView::read(&mut reader, task, self.now().zone).await?);
        }
        Ok(views)
    }

    pub async fn task(&self, id: TaskId) -> Result<TaskView> {
        let mut reader = self.runtime.store.read().await?;
        let task = self.seen_task(&mut reader, id).await?;
        Ok(TaskView::read(&mut reader, task, self.now().zone).await?)
    }

    pub async fn add_task(&self, new: NewTask) -> Result<TaskView> {
        let NewTask { goal, to, thread, change } = new;
        let fleet = self.fleet();
        let own_chat = change.owner.clone().filter(|owner| fleet.bots.contains_key(owner.as_str()));
        let first = fleet.rooms.keys().chain(fleet.bots.keys()).next().map(ToString::to_string);
        let (to, thread) =
            (to.or(own_chat).or(first).unwrap_or_default(), thread.unwrap_or_else(|| MAIN_THREAD.to_owned()));
        self.first_speaker(&to)?;
        check_id("thread", &thread)?;

        let mut tx = self.runtime.begin("task").await?;
        self.check_prerequisites(&mut tx, &change).await?;
        let thread = tx.open_thread(&self.channel(&to).in_thread(thread)).await?.id;
        let event = tx
            .record_event(&format!("task/{:032x}", rand::random::<u128>()), EventKind::Own, "added a task")
            .await?;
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
                Err(Error::NotFound { problem, .. }) => return Err(Error::invalid("after", problem)),
                seen => seen?,
            };
        }
        Ok(())
    }
}
