//! The agent loop. Each step is one transaction, which records what came of the last call and
//! clears the next one with the gate. The call itself is made between transactions.

mod act;
mod ask;
mod begin;
mod conclude;
mod dispatch;
mod ending;
mod lookup;
mod retry;
mod step;
mod stream;

use std::sync::Arc;

use baton_protocol::Time;
use baton_store::{Error, Result, Run, Wait};

use crate::gate;
use crate::runtime::Runtime;
pub(crate) use ask::{ModelCall, Purpose};
pub(crate) use begin::{enqueue, holds_baton, is_turn, may_keep_baton};
pub(crate) use conclude::deliver;
pub(crate) use dispatch::dispatch;
pub(crate) use ending::Ending;
pub(crate) use retry::jitter;
pub(crate) use step::Step;

/// A call that has passed the gate.
pub(crate) enum Call {
    Model(Box<ModelCall>),
    Tools(Vec<act::ToolUse>),
    Lookup(lookup::Lookup),
}

enum Outcome {
    Model(Box<ask::Answered>),
    Tools(Vec<act::Used>),
    Lookup(lookup::Found),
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
    let mut outcome = None;
    loop {
        let mut work = runtime.begin("step").await?;
        let run = work.held_run(claimed.id, claimed.fence).await?;
        let mut step = Step::of(&mut work, run).await?;
        let call = match advance(&mut step, outcome.take()).await {
            Ok(call) => step.tx.save_run(&step.run).await.map(|()| Some(call))?,
            Err(Halt::Wait(wait, deadline)) => step.park(wait, deadline).await.map(|()| None)?,
            Err(Halt::End(ending)) => step.end(ending).await.map(|()| None)?,
            Err(Halt::Store(error)) => return Err(error),
        };
        let scene = step.scene();
        work.commit().await?;
        let Some(call) = call else { return Ok(()) };
        let calling = async {
            match call {
                Call::Model(call) => Outcome::Model(Box::new(call.make(runtime, &scene).await)),
                Call::Tools(uses) => Outcome::Tools(act::make(runtime, &scene, uses).await),
                Call::Lookup(lookup) => Outcome::Lookup(lookup.make(runtime, &scene).await),
            }
        };
        outcome = Some(stream::while_working(runtime, &scene, calling).await);
    }
}

async fn advance(step: &mut Step<'_>, outcome: Option<Outcome>) -> Result<Call, Halt> {
    let crew = step.crew.clone();
    if !step.run.progress.begun {
        begin::begin(step).await?;
    }
    let pass = gate::pass(&crew, step)?;
    if let Some(outcome) = outcome {
        step.run.interruptions = 0;
        match outcome {
            Outcome::Model(answered) => ask::record(step, &pass, *answered).await?,
            Outcome::Tools(used) => act::record(step, used).await?,
            Outcome::Lookup(found) => lookup::record(step, &pass, found).await?,
        }
    }
    conclude::rest(step).await?;
    match act::plan(step, &pass).await? {
        Some(call) => Ok(call),
        None => ask::plan(step, &pass).await,
    }
}
