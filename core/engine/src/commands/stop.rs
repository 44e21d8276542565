//! `!stop`. A guest stops only what they asked for.

use baton_config::Role;
use baton_store::{Owner, Requester, Result, Run, TaskEnding, TaskId, ThreadId};

use crate::api::{self, Halted};
use crate::gate::hold;
use crate::outbox::ReplyTo;
use crate::run::{Ending, Step};
use crate::runtime::Work;
use crate::task::{self, Telling};
use crate::text;

const TASKS_NAMED: usize = 5;

/// The answer names the tasks, which is the telling of their endings.
pub(super) async fn thread(work: &mut Work, thread: ThreadId, by: &Requester) -> Result<String> {
    Ok(everything_in(work, thread, by).await?.unwrap_or_else(|| "Nothing is running here.".to_owned()))
}

/// Stops every run and task, tells each thread what it lost, and lets nothing new start.
pub(crate) async fn fleet(work: &mut Work, by: &Requester) -> api::Result<Halted> {
    hold::halt(work, by).await?;
    let mut threads = 0;
    for trigger in work.triggers_at_work().await? {
        let Some(told) = everything_in(work, trigger.thread, by).await? else { continue };
        let thread = work.thread(trigger.thread).await?;
        let notice = format!("{} halted the fleet. {told}", by.name);
        ReplyTo::trigger(work, &trigger, thread).await?.notice(work, &notice).await?;
        threads += 1;
    }
    Ok(Halted { threads })
}

async fn everything_in(work: &mut Work, thread: ThreadId, by: &Requester) -> Result<Option<String>> {
    let why = format!("stopped by {}", by.name);
    let mut tasks = Vec::new();
    // Newest first, so that nothing is started by the ending of what it waited for.
    for open in work.tasks(Some(thread), true, TaskId(i64::MAX), u32::MAX).await? {
        let theirs =
            by.role > Role::Guest || work.trigger(open.trigger_id).await?.requester.person == by.person;
        // What a person has taken on is not the fleet's work.
        if theirs && !matches!(open.owner, Owner::Person(_)) {
            tasks.push(format!("task {} ({})", open.id, text::line(&open.goal, 60)));
            task::end(work, open, TaskEnding::Stopped, &why, Telling::Done).await?;
        }
    }
    let mut stopped = runs(work, thread, by, |_| true).await?;
    let more = tasks.len().saturating_sub(TASKS_NAMED);
    stopped.extend(tasks.into_iter().rev().take(TASKS_NAMED));
    stopped.extend((more > 0).then(|| format!("and {more} more tasks")));
    Ok((!stopped.is_empty()).then(|| format!("Stopped {}.", stopped.join(", "))))
}

/// Gives the bots that were stopped.
pub(super) async fn runs(
    work: &mut Work,
    thread: ThreadId,
    by: &Requester,
    chosen: fn(&Run) -> bool,
) -> Result<Vec<String>> {
    let mut stopped = Vec::new();
    for listed in work.open_runs_in(thread).await? {
        // Ending one run may have ended or moved another.
        let Some(run) = work.open_run(Some(listed.id)).await?.filter(chosen) else { continue };
        let mut step = Step::of(work, run).await?;
        if by.role == Role::Guest && step.trigger.requester.person != by.person {
            continue;
        }
        step.end(Ending::Stopped(format!("stopped by {}", by.name))).await?;
        let bot = step.run.bot.to_string();
        if !stopped.contains(&bot) {
            stopped.push(bot);
        }
    }
    Ok(stopped)
}
