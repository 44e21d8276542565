//! `!stop` and `!new`. A guest stops only what they asked for.

use std::fmt;

use baton_config::Role;
use baton_kernel::outbox::ReplyTo;
use baton_kernel::runtime::{Command, CommandContext, Ending, EngineTx, Step};
use baton_kernel::{baton, error};
use baton_ports::text;
use baton_store::{
    Board, Owner, Requester, Result, Run, RunState, Task, TaskEnding, TaskKind, ThreadId, TriggerId,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::approvals::{HALT, hold};
use crate::tasks::{self, Telling};

const TASKS_NAMED: usize = 5;
pub(super) const STOP: Command = Command {
    for_guests: true,
    is_talk: |rest| !is_all(rest),
    ..Command::new(
        &["stop"],
        20,
        "!stop: stop the work and the tasks of this thread (!stop answer keeps other tasks; !stop all halts the fleet)",
        |tx, given, rest| Box::pin(stop(tx, given, rest)),
    )
};
pub(super) const NEW: Command = Command {
    is_talk: |_| true,
    ..Command::new(&["new"], 50, "!new: start afresh, without the earlier messages", |tx, given, _| {
        Box::pin(start_afresh(tx, given))
    })
};

fn is_all(rest: &str) -> bool {
    rest.trim_end_matches(['.', '!']).eq_ignore_ascii_case("all")
}

/// How much of a thread's work is stopped.
enum Sweep {
    Everything,
    /// What is under way. Reminders, and whatever has not begun, only wait.
    AtWork,
    /// The same, of these requests alone.
    Answers(Vec<TriggerId>),
}

impl Sweep {
    fn takes_run(&self, run: &Run) -> bool {
        match self {
            Self::Everything => true,
            Self::AtWork => run.state == RunState::Running || run.progress.steps > 0 || run.parent.is_some(),
            Self::Answers(triggers) => triggers.contains(&run.trigger_id) && baton::is_turn(run),
        }
    }

    async fn takes_task(&self, tx: &mut EngineTx, task: &Task) -> Result<bool> {
        // What a person has taken on is not the fleet's work.
        if matches!(task.owner, Owner::Person(_)) {
            return Ok(false);
        }
        let is_reminder = task.kind == TaskKind::FollowUp;
        Ok(match self {
            Self::Everything => true,
            Self::Answers(triggers) => !is_reminder && triggers.contains(&task.trigger_id),
            Self::AtWork if matches!(task.kind, TaskKind::Job | TaskKind::Agent | TaskKind::Computer) => true,
            Self::AtWork => {
                let run = tx.open_run(task.run).await?;
                !is_reminder && (task.parent.is_some() || run.is_some_and(|run| self.takes_run(&run)))
            }
        })
    }
}

async fn stop(tx: &mut EngineTx, given: &CommandContext<'_>, rest: &str) -> error::Result<String> {
    let (mut sweep, mut refusal) = (Sweep::Everything, String::new());
    if is_all(rest) {
        match fleet(tx, given.by).await {
            Err(error::Error::Forbidden(why)) => refusal = format!(" {why}."),
            halted => return Ok(halted?.to_string()),
        }
    } else if rest.eq_ignore_ascii_case("answer") {
        let turns = tx.open_runs_in(given.thread.id).await?.into_iter().filter(baton::is_turn);
        sweep = Sweep::Answers(turns.map(|run| run.trigger_id).collect());
    }
    // The answer names the tasks, which is the telling of their endings.
    let told = sweep_thread(tx, given.thread.id, given.by, &sweep).await?;
    Ok(told.unwrap_or_else(|| "Nothing is running here.".to_owned()) + &refusal)
}

/// Tasks go on, since a promise outlives the conversation that made it.
async fn start_afresh(tx: &mut EngineTx, given: &CommandContext<'_>) -> error::Result<String> {
    let lead = tx.snapshot.room_at(&given.thread.address).map(|room| room.lead.clone());
    runs(tx, given.thread.id, given.by, baton::is_turn).await?;
    tx.restart_thread(given.thread.id, given.message, lead.as_ref()).await?;
    Ok("Starting afresh.".to_owned())
}

/// Stops all that is under way, tells each thread what it lost, and lets nothing new start.
pub async fn fleet(tx: &mut EngineTx, by: &Requester) -> error::Result<Halted> {
    hold::halt(tx, by).await?;
    let mut threads = 0;
    for trigger in tx.triggers_at_work().await? {
        let Some(told) = sweep_thread(tx, trigger.thread, by, &Sweep::AtWork).await? else { continue };
        let thread = tx.thread(trigger.thread).await?;
        let notice = format!("{} halted the fleet. {told}", by.name);
        ReplyTo::trigger(tx, &trigger, thread).await?.notice(tx, &notice).await?;
        threads += 1;
    }
    Ok(Halted { threads })
}

async fn sweep_thread(
    tx: &mut EngineTx,
    thread: ThreadId,
    by: &Requester,
    sweep: &Sweep,
) -> Result<Option<String>> {
    let why = format!("stopped by {}", by.name);
    let mut tasks = Vec::new();
    // Newest first, so that nothing is started by the ending of what it waited for.
    for open in tx.all_tasks(Board { thread: Some(thread), ..Board::open() }).await? {
        let theirs =
            by.role > Role::Guest || tx.trigger(open.trigger_id).await?.requester.person == by.person;
        if theirs && sweep.takes_task(tx, &open).await? {
            tasks.push(format!("task {} ({})", open.id, text::line(&open.goal, 60)));
            tasks::end(tx, open, TaskEnding::Stopped, &why, Telling::Done).await?;
        }
    }
    if by.role > Role::Guest {
        tasks::tell_gathered(tx, thread).await?;
    }
    let mut stopped = runs(tx, thread, by, |run| sweep.takes_run(run)).await?;
    let more = tasks.len().saturating_sub(TASKS_NAMED);
    stopped.extend(tasks.into_iter().rev().take(TASKS_NAMED));
    stopped.extend((more > 0).then(|| format!("and {more} more tasks")));
    Ok((!stopped.is_empty()).then(|| format!("Stopped {}.", stopped.join(", "))))
}

/// Gives the bots that were stopped.
async fn runs(
    tx: &mut EngineTx,
    thread: ThreadId,
    by: &Requester,
    chosen: impl Fn(&Run) -> bool,
) -> Result<Vec<String>> {
    let mut stopped = Vec::new();
    for listed in tx.open_runs_in(thread).await? {
        // Ending one run may have ended or moved another.
        let Some(run) = tx.open_run(Some(listed.id)).await?.filter(&chosen) else { continue };
        let mut step = Step::of(tx, run).await?;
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Halted {
    /// The threads in which work was stopped.
    pub threads: u32,
}

impl fmt::Display for Halted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (threads, plural) = (self.threads, if self.threads == 1 { "" } else { "s" });
        write!(f, "The fleet is halted, and work was stopped in {threads} thread{plural}. ")?;
        write!(f, "Reminders, new messages and events wait until the hold `{}` is released.", HALT)
    }
}
