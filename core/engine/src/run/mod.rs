//! The agent loop. Each step is one transaction, which records what came of the last call and
//! clears the next one with the gate. The call itself is made between transactions.

mod act;
mod ask;
mod begin;
pub(crate) mod chores;
mod conclude;
mod dispatch;
mod ending;
mod refusal;
mod reply;
mod retry;
mod screen;
mod step;
mod stream;
mod trial;
mod unposted;
mod workspace;

use std::sync::Arc;

use baton_protocol::Time;
use baton_store::{Error, Rank, Result, Run, Wait};

use crate::runtime::Runtime;
use crate::telemetry::spans;
use crate::{gate, routine};
pub(crate) use act::plan as make_calls;
pub(crate) use ask::{ModelCall, Purpose};
pub(crate) use begin::{enqueue, holds_baton, is_turn, may_keep_baton};
pub(crate) use chores::is_chore;
pub(crate) use conclude::deliver;
pub(crate) use dispatch::dispatch;
pub(crate) use ending::Ending;
pub(crate) use retry::jitter;
pub(crate) use step::Step;
use stream::while_working;
pub(crate) use workspace::WorkspaceSearch;

/// A call that has passed the gate.
pub(crate) enum Call {
    Model(Box<ModelCall>),
    Tools(Vec<act::ToolUse>),
    Triage(Box<screen::Screening>),
    Workspace(Box<WorkspaceSearch>),
}

enum Outcome {
    Model(Box<ask::Answered>),
    Tools(Vec<act::Used>),
    Triage(Box<screen::Screened>),
    Workspace(Box<WorkspaceSearch>),
}

/// Why a step leads to no further call.
pub(crate) enum Halt {
    End(Ending),
    Wait(Wait, Time),
    Store(Error),
}

impl Halt {
    pub fn failed(reason: impl Into<String>) -> Self {
        Self::End(Ending::Failed(reason.into()))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

/// Takes a claimed run as far as it can go: to its end, or to a wait.
async fn drive(runtime: &Arc<Runtime>, claimed: &Run) -> Result<()> {
    let rank = if claimed.priority.is_background() { Rank::Background } else { Rank::Ordinary };
    let mut outcome = None;
    loop {
        let mut work = runtime.begin_patiently(rank, "step").await?;
        let run = work.held_run(claimed.id, claimed.fence).await?;
        let mut step = Step::of(&mut work, run).await?;
        let call = match advance(&mut step, outcome.take()).await {
            Ok(call) => step.tx.save_run(&step.run).await.map(|()| Some(call))?,
            // A chore is not worth holding up a conversation for.
            Err(Halt::Wait(wait, _)) if is_chore(&step.run.cause) => step
                .end(Ending::Skipped(format!("it would have had to wait: {}", wait.word())))
                .await
                .map(|()| None)?,
            Err(Halt::Wait(wait, deadline)) => step.park(wait, deadline).await.map(|()| None)?,
            Err(Halt::End(ending)) => {
                if matches!(ending, Ending::Failed(_)) {
                    spans::failed(&tracing::Span::current(), "failed");
                }
                step.end(ending).await.map(|()| None)?
            }
            Err(Halt::Store(error)) => return Err(error),
        };
        let scene = step.scene();
        work.commit().await?;
        let Some(call) = call else { return Ok(()) };
        outcome = Some(match call {
            // No sign of work yet, since the advice may be that nobody answers.
            Call::Triage(screening) => Outcome::Triage(Box::new(screening.make(runtime).await)),
            Call::Model(call) => {
                Outcome::Model(Box::new(while_working(runtime, &scene, call.make(runtime, &scene)).await))
            }
            Call::Tools(uses) => {
                Outcome::Tools(while_working(runtime, &scene, act::make(runtime, &scene, uses)).await)
            }
            Call::Workspace(search) => {
                Outcome::Workspace(while_working(runtime, &scene, search.make(runtime)).await)
            }
        });
    }
}

async fn advance(step: &mut Step<'_>, outcome: Option<Outcome>) -> Result<Call, Halt> {
    let crew = step.crew.clone();
    if !step.run.progress.begun {
        begin::begin(step).await?;
    }
    let mut pass = gate::pass(&crew, step)?;
    if let Some(outcome) = outcome {
        step.run.interruptions = 0;
        match outcome {
            Outcome::Model(answered) => ask::record(step, &pass, *answered).await?,
            Outcome::Tools(used) => act::record(step, &pass, used).await?,
            Outcome::Workspace(search) => crate::builtin::recall::searched(step, &pass, *search).await?,
            Outcome::Triage(screened) => {
                screen::record(step, *screened).await?;
                // It may be another bot's run now.
                pass = gate::pass(&crew, step)?;
            }
        }
    }
    gate::may_go_on(step).await?;
    if let Some(call) = screen::plan(step).await? {
        return Ok(call);
    }
    routine::brief(step, &pass).await?;
    conclude::rest(step).await?;
    crate::computer::await_return(step).await?;
    match act::plan(step, &pass).await? {
        Some(call) => Ok(call),
        None => ask::plan(step, &pass).await,
    }
}
