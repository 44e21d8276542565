//! `!stop`. A guest stops only what they asked for.

use baton_config::Role;
use baton_store::{Owner, Result, Run, TaskEnding, TaskId};

use super::Given;
use crate::run::{Ending, Step};
use crate::runtime::Work;
use crate::task::{self, Telling};
use crate::text;

const TASKS_NAMED: usize = 5;

/// The answer names the tasks, which is the telling of their endings.
pub(super) async fn everything(work: &mut Work, given: &Given<'_>) -> Result<String> {
    let why = format!("stopped by {}", given.by.name);
    let mut tasks = Vec::new();
    // Newest first, so that nothing is started by the ending of what it waited for.
    for open in work.tasks(Some(given.thread.id), true, TaskId(i64::MAX), u32::MAX).await? {
        let theirs = given.by.role > Role::Guest
            || work.trigger(open.trigger_id).await?.requester.person == given.by.person;
        // What a person has taken on is not the fleet's work.
        if theirs && !matches!(open.owner, Owner::Person(_)) {
            tasks.push(format!("task {} ({})", open.id, text::line(&open.goal, 60)));
            task::end(work, open, TaskEnding::Stopped, &why, Telling::Done).await?;
        }
    }
    let mut stopped = runs(work, given, |_| true).await?;
    let more = tasks.len().saturating_sub(TASKS_NAMED);
    stopped.extend(tasks.into_iter().rev().take(TASKS_NAMED));
    stopped.extend((more > 0).then(|| format!("and {more} more tasks")));
    Ok(if stopped.is_empty() {
        "Nothing is running here.".to_owned()
    } else {
        format!("Stopped {}.", stopped.join(", "))
    })
}

/// Gives the bots that were stopped.
pub(super) async fn runs(
    work: &mut Work,
    given: &Given<'_>,
    chosen: fn(&Run) -> bool,
) -> Result<Vec<String>> {
    let mut stopped = Vec::new();
    for listed in work.open_runs_in(given.thread.id).await? {
        // Ending one run may have ended or moved another.
        let Some(run) = work.run(listed.id).await?.filter(|run| run.ended_at.is_none() && chosen(run)) else {
            continue;
        };
        let mut step = Step::of(work, run).await?;
        if given.by.role == Role::Guest && step.trigger.requester.person != given.by.person {
            continue;
        }
        step.end(Ending::Stopped(format!("stopped by {}", given.by.name))).await?;
        let bot = step.run.bot.to_string();
        if !stopped.contains(&bot) {
            stopped.push(bot);
        }
    }
    Ok(stopped)
}
