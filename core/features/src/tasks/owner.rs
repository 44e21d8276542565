//! Putting a task's owner to work, and taking it off again.

use baton_kernel::gate::addresses;
use baton_kernel::policy::grant;
use baton_kernel::runtime::{Ending, EngineTx, GrantFacts, OutputKind, Recipient, RunKind, Step, lease};
use baton_kernel::{outbox, people};
use baton_ports::content::Content;
use baton_protocol::{Address, File, Name};
use baton_store::ThreadId;
use baton_store::Voucher;
use baton_store::{
    Cause, MessageId, NewMessage, NewRun, Owner, Priority, Result, Run, Source, Task, TaskKind, Trigger,
    Urgency,
};

use super::ending::describe;
use super::lending;

/// Queues a run for the task, in a fresh context, unless a person owns it or it must still wait.
pub(crate) async fn start(tx: &mut EngineTx, task: &mut Task) -> Result<()> {
    let bot = match (&task.owner, &task.waiter) {
        // An agent's run calls no model. It takes the agent's requests to the gate, in its bot's name.
        (Owner::Bot(bot) | Owner::Helper(bot), _) | (Owner::Agent(_), Some(bot)) => bot.clone(),
        _ => return Ok(()),
    };
    let earlier = tx.prerequisites(task.id).await?;
    if task.kind == TaskKind::FollowUp || earlier.iter().any(|earlier| earlier.ending.is_none()) {
        return Ok(());
    }
    // A panelist's second round goes on from its first.
    let scope = format!("task/{}/{}", task.brief.continues.unwrap_or(task.id), task.earlier_owners.len());
    let run = queue(tx, task, &bot, Cause::Task { task: task.id }, &scope).await?;
    let giver = match &task.brief.assigned_by {
        Some(bot) => bot.to_string(),
        None => tx.trigger(task.trigger_id).await?.requester.name,
    };
    if task.creator.is_none() {
        // A person wrote the goal.
        addresses::vouch_in(tx, task.thread, &task.goal, Voucher::Given).await?;
    }
    let now = super::now_for(tx, task).await?;
    let brief =
        format!("It is {}. Your task from {giver}, due at {}:", now.in_full(), now.with(task.deadline));
    tx.add_input(&run, None, Some(Content::from(brief).and(super::goal(task)))).await?;
    for earlier in earlier {
        tx.add_input(&run, None, Some(describe("Yours waited for another. ", &earlier))).await?;
    }
    give_files(tx, task, &run).await
}

pub(super) async fn queue(
    tx: &mut EngineTx,
    task: &mut Task,
    bot: &Name,
    cause: Cause,
    scope: &str,
) -> Result<Run> {
    let snapshot = tx.snapshot.clone();
    let (trigger, thread) = (tx.trigger(task.trigger_id).await?, tx.thread(task.thread).await?);
    let connection = outbox::voice(tx, &thread.address, bot, trigger.connection.as_ref()).await?;
    let one_reply = lease::capabilities(tx, connection.as_ref()).await?.one_reply;
    let granted = snapshot.fleet.bots.get(bot).map(|bot| {
        let (recipient, output) = kind_of_run(&cause, Some(task));
        let mut kind = RunKind::new(recipient, bot);
        kind.output = output.unwrap_or(kind.output);
        let whole = grant::grant(&GrantFacts {
            snapshot: &snapshot,
            bot,
            role: trigger.requester.role,
            kind,
            holds_baton: false,
            one_reply,
        });
        match (&task.brief.tools, &cause) {
            (Some(tools), Cause::Task { .. }) => lending::narrow(&snapshot, whole, tools),
            _ => whole,
        }
    });
    let conversation = tx.open_conversation(&thread, bot, scope).await?;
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
    let run = tx.add_run(new).await?;
    task.run = Some(run.id);
    tx.save_task(task).await?;
    Ok(run)
}

pub(super) async fn give_files(tx: &mut EngineTx, task: &Task, run: &Run) -> Result<()> {
    match task.brief.files {
        Some(files) if tx.has_message(files).await? => {
            tx.add_input(run, Some(files), Some("These files come with the task.".into())).await
        }
        _ => Ok(()),
    }
}

/// Tasks go behind every person's turn, and ahead of routines.
pub(super) fn priority(trigger: &Trigger, urgency: Urgency) -> Priority {
    match (people::priority(trigger), urgency) {
        (Priority::Background, _) => Priority::Background,
        (_, Urgency::High) => Priority::UrgentTask,
        (_, Urgency::Normal) => Priority::Task,
        (_, Urgency::Low) => Priority::LowTask,
    }
}

/// Stops the run that is at work on a task, if one is, and leaves the task as it is.
pub(super) async fn withdraw(tx: &mut EngineTx, task: &Task, why: &str) -> Result<()> {
    match tx.open_run(task.run).await? {
        Some(run) => Box::pin(Step::of(tx, run).await?.end(Ending::Withdrawn(why.to_owned()))).await,
        None => Ok(()),
    }
}

/// Keeps a task's files out of sight of its thread, in one that belongs to no platform.
pub(crate) async fn attach(step: &mut Step<'_>, files: &[File]) -> Result<Option<MessageId>> {
    if files.is_empty() {
        return Ok(None);
    }
    let aside = step.tx.open_thread(&aside_of(step.thread.id)).await?;
    let message =
        step.tx.add_message(&aside, NewMessage::new(Source::Bot, step.run.bot.as_str(), "")).await?.id;
    for file in files {
        step.tx.add_file(message, file, None).await?;
    }
    Ok(Some(message))
}

pub(super) fn aside_of(thread: ThreadId) -> Address {
    Address::channel("task", "", thread.to_string())
}

/// Whom a run on `task` works for, and how it ends if not in its bot's own way.
pub(super) fn kind_of_run(cause: &Cause, task: Option<&Task>) -> (Recipient, Option<OutputKind>) {
    match (cause, task.map(|task| task.kind)) {
        (Cause::Verify { .. }, _) => (Recipient::Waiter, Some(OutputKind::Verdict)),
        (Cause::Task { .. }, Some(TaskKind::Helper | TaskKind::Panelist)) => {
            (Recipient::Parent, Some(OutputKind::Text))
        }
        (Cause::Task { .. }, Some(TaskKind::Research)) => (Recipient::Parent, Some(OutputKind::Report)),
        (Cause::Task { .. }, _) => (Recipient::Waiter, None),
        _ => (Recipient::Person, None),
    }
}
