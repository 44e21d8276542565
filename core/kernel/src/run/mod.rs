//! The agent loop. Each step is one transaction, which records what came of the last call and
//! clears the next one with the gate. The call itself is made between transactions.

mod begin;
mod clearing;
mod conclude;
mod dispatch;
mod ending;
mod model;
mod refusal;
mod reply;
mod result;
mod retry;
mod stream;
mod tools;
mod trial;
mod unposted;

use std::sync::Arc;

use baton_store::{Extent, Opening, Rank, Reader, Result, Run, Wait, reads};

use self::stream::while_working;
use crate::runtime::{Call, CallContext, Ending, Outcome, Runtime, Step, StepExit, within};
use crate::{policy, spans};

pub use self::begin::{chat_scope, enqueue, pass_to};
pub use self::conclude::{deliver, require_text};
pub(crate) use self::dispatch::dispatch;
pub use self::model::{Aside, ModelCall, plan_view};
pub use self::tools::plan_calls;

/// Takes a claimed run as far as it can go: to its end, or to a wait.
async fn drive(runtime: &Arc<Runtime>, claimed: &Run) -> Result<()> {
    let mut outcome: Option<Box<dyn Outcome>> = None;
    loop {
        let last = outcome.take();
        let stepping = |extent| take_step(runtime, claimed, extent, last.as_deref());
        let Some((call, call_context)) = within(Extent::Thread(claimed.thread), stepping).await? else {
            return Ok(());
        };
        drop(last);

        let shows_work = call.shows_work();
        let making = call.make(runtime, &call_context);
        outcome =
            Some(if shows_work { while_working(runtime, &call_context, making).await } else { making.await });
    }
}

/// Gives the next call, unless the run has ended or waits.
async fn take_step(
    runtime: &Arc<Runtime>,
    claimed: &Run,
    extent: Extent,
    outcome: Option<&dyn Outcome>,
) -> Result<Option<(Call, CallContext)>> {
    let rank = if claimed.priority.is_background() { Rank::Background } else { Rank::Ordinary };
    let reads = &|reader: &mut Reader| expect_step(reader, claimed, outcome.is_some());
    let mut tx = runtime.begin_patiently(Opening { label: "step", rank, extent, reads }).await?;
    let run = tx.held_run(claimed.id, claimed.fence).await?;
    let mut step = Step::of(&mut tx, run).await?;
    let next = match advance(&mut step, outcome).await {
        Ok(call) => step.tx.save_run(&step.run).await.map(|()| Some((call, step.call_context())))?,
        Err(exit) => leave(&mut step, exit).await.map(|()| None)?,
    };
    tx.commit().await.map(|()| next)
}

/// What a step nearly always reads, and is known before it begins.
fn expect_step(reader: &mut Reader, run: &Run, has_outcome: bool) {
    let Run { id, trigger_id, thread, conversation, ref bot, .. } = *run;
    reader.expect(reads![run(id), trigger(trigger_id), thread(thread), conversation(conversation)]);
    reader.expect(reads![unread_inputs(id), outside_of(conversation), holds(), pause_of(bot)]);
    reader.expect(reads![shown(thread, Some(conversation))]);
    if let Some(connection) = &run.connection {
        reader.expect(reads![connection(connection), fetching_since(thread)]);
    }
    if has_outcome {
        reader.expect(reads![screen(bot)]);
    } else {
        reader.expect(reads![missed_inputs(conversation)]);
    }
}

/// Records the last call's outcome, and clears the next call.
async fn advance(step: &mut Step<'_>, outcome: Option<&dyn Outcome>) -> Result<Call, StepExit> {
    let snapshot = step.snapshot.clone();
    if step.run.progress.venue.is_none() {
        crate::venue::settle(step).await?;
    }
    if !step.run.progress.begun {
        begin::begin(step).await?;
    }
    let mut permit = policy::permit(&snapshot, step)?;
    if let Some(outcome) = outcome {
        step.run.interruptions = 0;
        outcome.record(step, &permit).await?;
        if step.run.bot != permit.bot.name {
            permit = policy::permit(&snapshot, step)?;
        }
    }
    if step.tx.runtime.draining.is_cancelled() {
        // Its next call is for another replica to make, or for the next start.
        return Err(StepExit::Wait(Wait::Retry, step.tx.now()));
    }
    for feature in snapshot.features {
        if let Some(call) = feature.before_step(step, &permit).await? {
            return Ok(call);
        }
    }
    match tools::plan_calls(step, &permit).await? {
        Some(call) => Ok(call),
        None => model::plan(step, &permit).await,
    }
}

/// Parks the run, or ends it.
async fn leave(step: &mut Step<'_>, exit: StepExit) -> Result<()> {
    match exit {
        StepExit::Wait(wait, deadline) => {
            for feature in step.snapshot.features {
                if let Some(ending) = feature.on_wait(step, wait).await? {
                    return step.end(ending).await;
                }
            }
            // Its answer is to come below whatever is said meanwhile.
            if !matches!(wait, Wait::Retry | Wait::Reservations) {
                step.retract_draft().await?;
            }
            step.park(wait, deadline).await
        }
        StepExit::End(ending) => {
            if matches!(ending, Ending::Failed(_)) {
                spans::failed(&tracing::Span::current(), "failed");
            }
            step.end(ending).await
        }
        StepExit::Store(error) => Err(error),
    }
}
