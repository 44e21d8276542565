//! Runs that keep a conversation cheap and say nothing: compacting it, and warming its cache. Each
//! sends the conversation's own prefix, so it is paid for mostly at the cached price.

mod feature;

use std::time::Duration;

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_kernel::baton;
use baton_kernel::context::{self, Size, View};
use baton_kernel::run::{Aside, chat_scope};
use baton_kernel::runtime::{Ending, EngineTx, Step, StepExit};
use baton_ports::content::Content;
use baton_ports::model::{ModelError, Reply, Stop};
use baton_protocol::Address;
use baton_store::{
    Cause, ConversationId, EntryId, EventKind, NewRun, NewTrigger, Prefix, Priority, Result, Run, Timer,
};

pub use self::feature::CompactionFeature;

/// Inside the shortest-lived cache, which lasts five minutes.
const QUIET: Duration = Duration::from_secs(4 * 60);
const CACHE_LIFE: Duration = Duration::from_secs(5 * 60);
/// A shorter prompt is quick anyway, and some providers do not cache it.
const WORTH_WARMING: u64 = 2000;
/// The least that every provider accepts.
const WARM_OUTPUT: u32 = 16;
const SUM_UP: &str = "This conversation is about to be replaced by your summary of it. Write that summary now, \
for yourself, and call no tool. Keep who asked for what, decisions, facts with their sources, names and \
figures, open promises, and how people want things done. Nobody else will see it.";

/// How long a conversation of this size may stay quiet before it is compacted.
fn compact_after(step: &Step<'_>, model: &ModelConfig, tokens: u64) -> Option<Duration> {
    let room = context::room(&step.snapshot.fleet, model);
    let threshold = step.snapshot.fleet.limits.compact_above.min(room * 7 / 10);
    // One that never goes quiet is compacted between two turns, before it has to be cut.
    let urgent = (threshold * 3 / 2).min(room * 85 / 100);
    (tokens > threshold).then_some(if tokens > urgent { Duration::ZERO } else { QUIET })
}

async fn after_turn(step: &mut Step<'_>) -> Result<()> {
    let (timer, now) = (Timer::Compact(step.run.conversation), step.tx.now());
    match step.run.progress.compact_after {
        None => Ok(()),
        Some(Duration::ZERO) => {
            step.tx.clear_timer(&timer).await?;
            let is_at_it =
                |run: &Run| run.cause == Cause::Compact && run.conversation == step.run.conversation;
            if step.tx.open_runs_in(step.run.thread).await?.iter().any(is_at_it) {
                return Ok(());
            }
            queue(step.tx, &step.run, Cause::Compact).await
        }
        Some(quiet) => step.tx.set_timer(&timer, now + quiet).await,
    }
}

async fn on_quiet(tx: &mut EngineTx, conversation: ConversationId) -> Result<()> {
    match idle_since(tx, conversation).await? {
        Some(last) => queue(tx, &last, Cause::Compact).await,
        None => Ok(()),
    }
}

/// The admin has started typing to `bot`, or to whoever holds the baton.
pub async fn on_typing(tx: &mut EngineTx, address: &Address, bot: &baton_protocol::Name) -> Result<()> {
    let snapshot = tx.snapshot.clone();
    let Some(thread) = tx.thread_at(address).await?.filter(|_| snapshot.fleet.budget.warm_cache) else {
        return Ok(());
    };
    let bot = snapshot.room_at(address).map_or(bot, |room| baton::holder(room, thread.owner.as_ref()));
    let Some(conversation) = tx.conversation_at(thread.id, bot, &chat_scope(&thread)).await? else {
        return Ok(());
    };
    let Some(last) = idle_since(tx, conversation).await? else { return Ok(()) };
    let long = tx
        .conversation(conversation)
        .await?
        .prefix
        .measured
        .is_some_and(|measured| measured.tokens >= WORTH_WARMING);
    let cold = last.ended_at.is_some_and(|ended| tx.now().since(ended) >= CACHE_LIFE);
    if long && cold && tx.mark(&format!("warmed/{conversation}"), CACHE_LIFE).await? {
        queue(tx, &last, Cause::Warm).await?;
    }
    Ok(())
}

/// The conversation's last run, unless another is under way.
async fn idle_since(tx: &mut EngineTx, conversation: ConversationId) -> Result<Option<Run>> {
    let Some(entry) = tx.last_entry(conversation).await? else { return Ok(None) };
    let Some(last) = tx.run(entry.run).await? else { return Ok(None) };
    let is_busy = |run: &Run| run.lane == last.lane || run.conversation == conversation;
    Ok((!tx.open_runs_in(last.thread).await?.iter().any(is_busy)).then_some(last))
}

/// A prompt that is taken in the middle of a turn could be cut between a call and its result.
async fn is_within_turn(step: &mut Step<'_>) -> Result<bool> {
    let last = step.tx.last_entry(step.run.conversation).await?;
    Ok(step.tx.open_run(last.map(|entry| entry.run)).await?.is_some())
}

/// With the last run's grant, since other tools would make another prefix.
async fn queue(tx: &mut EngineTx, last: &Run, cause: Cause) -> Result<()> {
    let before = tx.trigger(last.trigger_id).await?;
    let key = format!("{cause:?} after run {} at {}", last.id, tx.now().millis());
    let event = tx.record_event(&key, EventKind::Own, "chore").await?;
    let (requester, connection) = (&before.requester, before.connection.as_ref());
    let trigger = tx
        .add_trigger(NewTrigger {
            event,
            thread: last.thread,
            message: None,
            requester,
            connection,
            routine: None,
        })
        .await?;
    let new = NewRun {
        trigger: trigger.id,
        thread: last.thread,
        conversation: last.conversation,
        bot: &last.bot,
        parent: None,
        cause,
        granted: last.granted.clone(),
        // Its own, so that no person waits for it. What is said meanwhile stays beside the summary.
        lane: format!("upkeep/{}", last.conversation),
        // It is of most use before the next turn, so it must not queue behind background work.
        priority: Priority::Member,
        connection: None,
    };
    let mut run = tx.add_run(new).await?;
    run.progress.venue.clone_from(&last.progress.venue);
    run.progress.added_tools.clone_from(&last.progress.added_tools);
    tx.save_run(&run).await
}

/// Turns the conversation's view into this run's request.
fn adapt(step: &Step<'_>, view: &mut View, model: &ModelConfig) -> Result<Box<dyn Aside>, StepExit> {
    if step.run.cause == Cause::Warm {
        if !view.prompt.rewind() {
            return Err(StepExit::End(Ending::Skipped("its prefix has changed".to_owned())));
        }
        view.prompt.request.max_output = WARM_OUTPUT;
    } else if compact_after(step, model, view.size.likely).is_none() {
        return Err(StepExit::End(Ending::Skipped("it is short enough".to_owned())));
    } else {
        view.prompt.closing = Some(Content::note(SUM_UP));
        view.size = view.size + Size::of_bytes(SUM_UP.len());
    }
    Ok(Box::new(Maintenance { keep_from: view.last_exchange, erasures: view.erasures }))
}

struct Maintenance {
    /// The entries from this one on stay beside a summary.
    keep_from: EntryId,
    erasures: u32,
}

#[async_trait]
impl Aside for Maintenance {
    fn on_failure(&self, _: &mut Step<'_>, error: &ModelError) -> Result<bool, StepExit> {
        Err(StepExit::failed(&error.message))
    }

    async fn on_reply(&self, step: &mut Step<'_>, reply: &Reply) -> Result<(), StepExit> {
        if step.run.cause == Cause::Compact {
            if reply.text.trim().is_empty() || !reply.calls.is_empty() || reply.stop != Stop::Finished {
                return Err(StepExit::failed("the model gave no whole summary"));
            }
            let mut conversation = step.tx.conversation(step.run.conversation).await?;
            if conversation.prefix.erasures != self.erasures {
                return Err(StepExit::End(Ending::Skipped("something was erased meanwhile".to_owned())));
            }
            conversation.prefix = Prefix {
                first: self.keep_from.max(conversation.prefix.first),
                summary: Some(step.snapshot.scrub(reply.text.trim())),
                compacted: true,
                measured: None,
                ..conversation.prefix
            };
            step.tx.save_conversation(&conversation).await?;
        }
        Err(StepExit::End(Ending::Done))
    }
}
