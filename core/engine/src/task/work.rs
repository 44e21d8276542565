//! Putting a task's owner to work, and taking it off again.

use baton_protocol::{Address, File, Name};
use baton_store::{
    Cause, MessageId, NewMessage, NewRun, Owner, Priority, Result, Run, Source, Task, TaskKind, Trigger,
    Urgency,
};

use super::describe;
use crate::grant::{self, Job, Standing};
use crate::run::{Ending, Step};
use crate::runtime::Work;
use crate::{outbox, people};

/// Queues a run for the task, in a fresh context, unless a person owns it or it must still wait.
pub(crate) async fn start(work: &mut Work, task: &mut Task) -> Result<()> {
    let (Owner::Bot(bot) | Owner::Helper(bot)) = task.owner.clone() else { return Ok(()) };
    let earlier = work.prerequisites(task.id).await?;
    if task.kind == TaskKind::FollowUp || earlier.iter().any(|earlier| earlier.ending.is_none()) {
        return Ok(());
    }
    // A panelist's second round goes on from its first.
    let scope = format!("task/{}/{}", task.brief.continues.unwrap_or(task.id), task.earlier_owners.len());
    let run = queue(work, task, &bot, Cause::Task { task: task.id }, &scope).await?;
    let giver = match &task.brief.assigned_by {
        Some(bot) => bot.to_string(),
        None => work.trigger(task.trigger_id).await?.requester.name,
    };
    let brief =
        format!("It is {}. Your task from {giver}, due at {}:\n{}", work.now(), task.deadline, task.goal);
    work.add_input(run.id, None, Some(&brief)).await?;
    for earlier in earlier {
        work.add_input(run.id, None, Some(&format!("Yours waited for another. {}", describe(&earlier))))
            .await?;
    }
    give_files(work, task, &run).await
}

pub(super) async fn queue(
    work: &mut Work,
    task: &mut Task,
    bot: &Name,
    cause: Cause,
    scope: &str,
) -> Result<Run> {
    let crew = work.crew.clone();
    let (trigger, thread) = (work.trigger(task.trigger_id).await?, work.thread(task.thread).await?);
    let connection = outbox::voice(work, &thread.address, bot, trigger.connection.as_ref()).await?;
    let one_reply = outbox::capabilities(work, connection.as_ref()).await?.one_reply;
    let granted = crew.fleet.bots.get(bot).map(|bot| {
        let job = Job::of(&cause, Some(task), bot);
        let standing = Standing { role: trigger.requester.role, job, holds_baton: false, one_reply };
        let whole = grant::grant(&crew, bot, &standing);
        match (&task.brief.tools, &cause) {
            (Some(tools), Cause::Task { .. }) => grant::narrow(whole, tools),
            _ => whole,
        }
    });
    let conversation = work.open_conversation(&thread, bot, scope).await?;
    let new = NewRun {
        trigger: trigger.id,
        thread: thread.id,
        conversation,
        bot,
        parent: task.creator,
        cause,
        granted: granted.unwrap_or_default(),
        lane: format!("conversation/{conversation}"),
        priority: priority(&trigger, task.urgency),
        connection,
    };
    let run = work.add_run(new).await?;
    task.run = Some(run.id);
    work.save_task(task).await?;
    Ok(run)
}

pub(super) async fn give_files(work: &mut Work, task: &Task, run: &Run) -> Result<()> {
    match task.brief.files {
        Some(files) if work.has_message(files).await? => {
            work.add_input(run.id, Some(files), Some("These files come with the task.")).await
        }
        _ => Ok(()),
    }
}

/// Tasks go behind every person's turn, and ahead of routines.
pub(crate) fn priority(trigger: &Trigger, urgency: Urgency) -> Priority {
    match (people::priority(trigger), urgency) {
        (Priority::Background, _) => Priority::Background,
        (_, Urgency::High) => Priority::UrgentTask,
        (_, Urgency::Normal) => Priority::Task,
        (_, Urgency::Low) => Priority::LowTask,
    }
}

/// Stops the run that is at work on a task, if one is, and leaves the task as it is.
pub(crate) async fn withdraw(work: &mut Work, task: &Task, why: &str) -> Result<()> {
    match work.open_run(task.run).await? {
        Some(run) => Box::pin(Step::of(work, run).await?.end(Ending::Withdrawn(why.to_owned()))).await,
        None => Ok(()),
    }
}

/// Keeps a task's files out of sight of its thread, in one that belongs to no platform.
pub(crate) async fn attach(step: &mut Step<'_>, files: &[File]) -> Result<Option<MessageId>> {
    if files.is_empty() {
        return Ok(None);
    }
    let aside = step.tx.open_thread(&Address::channel("task", "", step.thread.id.to_string())).await?;
    let message =
        step.tx.add_message(&aside, NewMessage::new(Source::Bot, step.run.bot.as_str(), "")).await?.id;
    for file in files {
        step.tx.add_file(message, file, None).await?;
    }
    Ok(Some(message))
}
