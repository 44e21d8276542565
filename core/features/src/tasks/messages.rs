//! A message to a task reaches whoever works on it: a bot, a process, a coding agent or a person's own session.

use baton_kernel::error::{Error, Result};
use baton_kernel::gate::addresses;
use baton_kernel::runtime::EngineTx;
use baton_ports::content::Content;
use baton_ports::text;
use baton_store::{Job, JobState, Owner, Task, TaskId, TaskKind, Voucher, Wait};

use super::agents;
use super::board::{Actor, MESSAGE_BYTES};

/// Of one task.
const MAX_WAITING: usize = 50;

impl Actor<'_> {
    /// Gives the task that got it, which is a new one if it goes on with a coding agent's ended session.
    pub async fn message(&self, tx: &mut EngineTx, id: TaskId, message: &str) -> Result<Task> {
        let mut task = self.task(tx, id).await?;
        if message.trim().is_empty() {
            return Err(Error::invalid("text", "is empty"));
        }
        let message = tx.snapshot.scrub(&text::clip(message, MESSAGE_BYTES));
        if task.kind == TaskKind::Agent {
            if self.bot.is_some_and(|bot| !agents::is_granted(&tx.snapshot.fleet, bot.as_str(), &task.owner))
            {
                return Err(Error::Forbidden(format!(
                    "Only a bot that is granted {} may steer it",
                    task.owner
                )));
            }
            if task.ending.is_some() {
                let Some(open) = agents::open_in_session(tx, &task).await? else {
                    return agents::go_on(tx, &task, &message, self.outside.clone()).await;
                };
                task = open;
            }
        }
        let task = self.open_task(tx, task.id).await?;
        if self.bot.is_none() {
            addresses::vouch_in(tx, task.thread, &message, Voucher::Given).await?;
        }
        match (&task.owner, task.kind) {
            (Owner::Person(_), _) => leave(tx, &task, format!("{}: {message}", self.name())).await?,
            (_, TaskKind::Job | TaskKind::Agent) if task.result.is_none() => {
                leave(tx, &task, message).await?
            }
            _ => self.tell_run(tx, &task, message).await?,
        }
        Ok(task)
    }

    /// The run reads it before its next model call.
    async fn tell_run(&self, tx: &mut EngineTx, task: &Task, message: String) -> Result<()> {
        let run = tx.open_run(task.run).await?;
        let run = run.ok_or_else(|| Error::invalid("id", "names a task that no bot is working on"))?;
        let name = self.name();
        let note = Content::from(format!("A message from {name} about your task:"));
        tx.add_input(
            &run,
            None,
            Some(note.and(Content::written_by(&name, self.outside.as_deref(), message))),
        )
        .await?;
        if run.waiting_for == Some(Wait::Tasks) {
            tx.wake_run(run.id).await?;
        }
        Ok(())
    }

    /// Takes the messages that wait for a person's own session, oldest first.
    pub async fn collect(&self, tx: &mut EngineTx, id: TaskId) -> Result<Vec<String>> {
        let task = self.task(tx, id).await?;
        if !matches!(task.owner, Owner::Person(_)) {
            return Err(Error::invalid("id", "names a task that no person owns"));
        }
        let Some(mut job) = tx.job(id).await? else { return Ok(Vec::new()) };
        let messages = std::mem::take(&mut job.state.steering.messages);
        tx.save_job(&job).await?;
        Ok(messages)
    }
}

async fn leave(tx: &mut EngineTx, task: &Task, message: String) -> Result<()> {
    let empty = Job { task: task.id, computer: String::new(), is_kept: false, state: JobState::default() };
    let mut job = tx.job(task.id).await?.unwrap_or(empty);
    if job.state.is_deaf {
        return Err(Error::invalid(
            "id",
            "names a command that was started in the foreground, and so has no input",
        ));
    }
    if job.state.steering.messages.len() >= MAX_WAITING {
        return Err(Error::Conflict(format!(
            "Task {} has yet to take {MAX_WAITING} earlier messages",
            task.id
        )));
    }
    job.state.steering.messages.push(message);
    Ok(tx.save_job(&job).await?)
}
