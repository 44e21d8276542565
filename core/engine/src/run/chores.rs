//! Runs that keep a conversation cheap and say nothing: compacting it, and warming its cache. Each
//! sends the conversation's own prefix, so it is paid for mostly at the cached price.

use std::time::Duration;

use baton_config::ModelConfig;
use baton_protocol::Address;
use baton_store::{Alarm, Cause, ConversationId, EntryId, NewRun, NewTrigger, Prefix, Priority, Result, Run};

use super::begin::chat_scope;
use super::{Ending, Halt, Step};
use crate::model::{Reply, Stop, Turn};
use crate::prompt::{self, View};
use crate::route;
use crate::runtime::Work;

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

pub(crate) fn is_chore(cause: &Cause) -> bool {
    matches!(cause, Cause::Compact | Cause::Warm)
}

/// How long a conversation of this size may stay quiet before it is compacted.
pub(super) fn compact_after(step: &Step<'_>, model: &ModelConfig, tokens: u64) -> Option<Duration> {
    let room = prompt::room(&step.crew.fleet, model);
    let threshold = step.crew.fleet.limits.compact_above.min(room * 7 / 10);
    // One that never goes quiet is compacted between two turns, before it has to be cut.
    let urgent = (threshold * 3 / 2).min(room * 85 / 100);
    (tokens > threshold).then_some(if tokens > urgent { Duration::ZERO } else { QUIET })
}

pub(super) async fn after_turn(step: &mut Step<'_>) -> Result<()> {
    let (alarm, now) = (Alarm::Compact(step.run.conversation), step.tx.now());
    match step.run.progress.compact_after {
        None => Ok(()),
        Some(Duration::ZERO) => {
            step.tx.clear_timer(&alarm).await?;
            queue(step.tx, &step.run, Cause::Compact).await
        }
        Some(quiet) => step.tx.set_timer(&alarm, now + quiet).await,
    }
}

pub(crate) async fn on_quiet(work: &mut Work, conversation: ConversationId) -> Result<()> {
    match idle_since(work, conversation).await? {
        Some(last) => queue(work, &last, Cause::Compact).await,
        None => Ok(()),
    }
}

/// The admin has started typing to `bot`, or to whoever holds the baton.
pub(crate) async fn on_typing(work: &mut Work, address: &Address, bot: &baton_protocol::Name) -> Result<()> {
    let crew = work.crew.clone();
    let Some(thread) = work.thread_at(address).await?.filter(|_| crew.fleet.budget.warm_cache) else {
        return Ok(());
    };
    let bot = crew.room_at(address).map_or(bot, |room| route::holder(room, thread.owner.as_ref()));
    let Some(conversation) = work.conversation_at(thread.id, bot, &chat_scope(&thread)).await? else {
        return Ok(());
    };
    let Some(last) = idle_since(work, conversation).await? else { return Ok(()) };
    let long = work
        .conversation(conversation)
        .await?
        .prefix
        .measured
        .is_some_and(|measured| measured.tokens >= WORTH_WARMING);
    let cold = last.ended_at.is_some_and(|ended| work.now().since(ended) >= CACHE_LIFE);
    if long && cold && work.mark(&format!("warmed/{conversation}"), CACHE_LIFE).await? {
        queue(work, &last, Cause::Warm).await?;
    }
    Ok(())
}

/// The conversation's last run, unless another is under way.
async fn idle_since(work: &mut Work, conversation: ConversationId) -> Result<Option<Run>> {
    let Some(entry) = work.last_entry(conversation).await? else { return Ok(None) };
    let Some(last) = work.run(entry.run).await? else { return Ok(None) };
    Ok(Some(work.open_runs_in(last.thread).await?)
        .filter(|open| open.iter().all(|run| run.lane != last.lane))
        .map(|_| last))
}

/// With the last run's grant, since other tools would make another prefix.
async fn queue(work: &mut Work, last: &Run, cause: Cause) -> Result<()> {
    let before = work.trigger(last.trigger_id).await?;
    let key = format!("{cause:?} after run {} at {}", last.id, work.now().millis());
    let event = work.record_event(&key, "chore").await?;
    let (requester, connection) = (&before.requester, before.connection.as_ref());
    let trigger = work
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
        lane: last.lane.clone(),
        // It holds the conversation's turn, so it must not queue behind background work.
        priority: Priority::Member,
        connection: None,
    };
    work.add_run(new).await.map(drop)
}

/// Turns the conversation's view into the chore's request, and gives the entry from which turns are kept.
pub(super) fn adapt(step: &Step<'_>, view: &mut View, model: &ModelConfig) -> Result<EntryId, Halt> {
    if step.run.cause == Cause::Warm {
        let earlier = view
            .earlier_turns
            .ok_or_else(|| Halt::End(Ending::Skipped("its prefix has changed".to_owned())))?;
        view.request.turns.truncate(earlier);
        view.request.max_output = WARM_OUTPUT;
    } else if compact_after(step, model, view.size.likely).is_none() {
        return Err(Halt::End(Ending::Skipped("it is short enough".to_owned())));
    } else {
        view.request.turns.push(Turn::User { text: prompt::note(SUM_UP), images: Vec::new() });
        view.size = view.size + prompt::Size::of_bytes(SUM_UP.len());
    }
    Ok(view.last_exchange)
}

pub(super) async fn record(step: &mut Step<'_>, reply: &Reply, keep_from: EntryId) -> Result<(), Halt> {
    if step.run.cause == Cause::Compact {
        if reply.text.trim().is_empty() || !reply.calls.is_empty() || reply.stop != Stop::Finished {
            return Err(Halt::failed("the model gave no whole summary"));
        }
        let mut conversation = step.tx.conversation(step.run.conversation).await?;
        conversation.prefix = Prefix {
            first: keep_from,
            summary: Some(step.crew.scrub(reply.text.trim())),
            compacted: true,
            measured: None,
            ..conversation.prefix
        };
        step.tx.save_conversation(&conversation).await?;
    }
    Err(Halt::End(Ending::Done))
}
