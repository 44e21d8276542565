//! Follow-ups: tasks that wait for a time or a webhook, and those that code makes of a bare promise.

use std::time::Duration;

use baton_config::Filter;
use baton_kernel::gate::addresses;
use baton_kernel::runtime::{EngineTx, Step};
use baton_language::promise;
use baton_ports::text;
use baton_store::Voucher;
use baton_store::{Cause, EventId, Owner, Payload, PayloadId, Result, Task, TaskEnding, TaskKind};

use super::RESULT_BYTES;
use super::ending::{Telling, end};

/// When a promise that names no time comes due.
const UNTIMED_PROMISE: Duration = Duration::from_secs(15 * 60);
const LATEST_PROMISE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const PAGE: u32 = 100;

/// Ends the follow-ups that were waiting for this payload.
pub(super) async fn on_payload(tx: &mut EngineTx, payload: &Payload) -> Result<()> {
    for mut task in tx.tasks_awaiting(&payload.source).await? {
        offer(tx, &mut task, payload).await?;
    }
    Ok(())
}

/// The webhook may have come while the model was still deciding to wait for it.
pub(super) async fn look_back(tx: &mut EngineTx, task: &mut Task, since: EventId) -> Result<()> {
    let Some(source) = task.webhook.clone() else { return Ok(()) };
    // Otherwise a bot that waits again would be woken by the same event, round and round.
    let taken: Vec<PayloadId> =
        tx.tasks_of(task.trigger_id).await?.iter().filter_map(|task| task.brief.matched).collect();
    let mut after = PayloadId::default();
    loop {
        let page = tx.payloads_since(&source, since, after, PAGE).await?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.id;
        for payload in page.iter().filter(|payload| !taken.contains(&payload.id)) {
            if offer(tx, task, payload).await? {
                return Ok(());
            }
        }
    }
}

async fn offer(tx: &mut EngineTx, task: &mut Task, payload: &Payload) -> Result<bool> {
    let matched = match &task.brief.when {
        Some(when) => Filter::parse(when).and_then(|filter| filter.matches(&payload.body, &payload.headers)),
        None => Ok(true),
    };
    match matched {
        Ok(false) => Ok(false),
        Ok(true) => {
            task.brief.matched = Some(payload.id);
            let result =
                format!("{} sent:\n{}", payload.source, text::json_within(&payload.body, RESULT_BYTES - 200));
            addresses::vouch_in(tx, task.thread, &result, Voucher::Linked).await?;
            end(tx, task.clone(), TaskEnding::Done, &result, Telling::Waiter).await.map(|()| true)
        }
        Err(error) => {
            task.brief.filter_errors += 1;
            task.brief.filter_error = Some(text::line(&error, 200));
            tx.save_task(task).await.map(|_| false)
        }
    }
}

/// If `reply` promises to come back and nothing would make the bot do so, makes the follow-up.
pub(super) async fn keep_promise(step: &mut Step<'_>, reply: &str) -> Result<()> {
    let own_reply = matches!(step.run.cause, Cause::TaskEnded { .. })
        && step.state.get::<Task>().is_some_and(|task| task.kind == TaskKind::FollowUp);
    if step.run.progress.promised || step.capabilities.one_reply || own_reply {
        return Ok(());
    }
    let Some(promise) = promise::find(reply) else { return Ok(()) };
    if step.tx.tasks_of(step.trigger.id).await?.iter().any(|task| task.ending.is_none()) {
        return Ok(());
    }
    let goal = format!("You promised: “{}”", promise.sentence);
    let mut task = super::draft_task(step, TaskKind::FollowUp, &goal, Owner::Bot(step.run.bot.clone()));
    task.deadline = step.tx.now() + promise.after.unwrap_or(UNTIMED_PROMISE).min(LATEST_PROMISE);
    if super::may_give_out(step, &task, 1).await?.is_ok() {
        super::give_out(step, &task).await?;
    }
    Ok(())
}
