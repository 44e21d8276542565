//! Follow-ups: tasks that wait for a time or a webhook, and those that code makes of a bare promise.

use std::time::Duration;

use baton_config::Filter;
use baton_store::{Cause, EventId, Owner, Payload, PayloadId, Result, Task, TaskEnding, TaskKind};

use super::{RESULT_BYTES, Telling, end};
use crate::run::Step;
use crate::runtime::Work;
use crate::{promise, text};

/// When a promise that names no time comes due.
const UNTIMED_PROMISE: Duration = Duration::from_secs(15 * 60);
const LATEST_PROMISE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const PAGE: u32 = 100;

/// Ends the follow-ups that were waiting for this payload, and says how many there were.
pub(crate) async fn on_payload(work: &mut Work, payload: &Payload) -> Result<usize> {
    let mut ended = 0;
    for mut task in work.tasks_awaiting(&payload.source).await? {
        ended += usize::from(offer(work, &mut task, payload).await?);
    }
    Ok(ended)
}

/// The webhook may have come while the model was still deciding to wait for it.
pub(crate) async fn look_back(work: &mut Work, task: &mut Task, since: EventId) -> Result<()> {
    let Some(source) = task.webhook.clone() else { return Ok(()) };
    // Otherwise a bot that waits again would be woken by the same event, round and round.
    let taken: Vec<PayloadId> =
        work.tasks_of(task.trigger_id).await?.iter().filter_map(|task| task.brief.matched).collect();
    let mut after = PayloadId::default();
    loop {
        let page = work.payloads_since(&source, since, after, PAGE).await?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.id;
        for payload in page.iter().filter(|payload| !taken.contains(&payload.id)) {
            if offer(work, task, payload).await? {
                return Ok(());
            }
        }
    }
}

async fn offer(work: &mut Work, task: &mut Task, payload: &Payload) -> Result<bool> {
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
            end(work, task.clone(), TaskEnding::Done, &result, Telling::Waiter).await.map(|()| true)
        }
        Err(error) => {
            task.brief.filter_errors += 1;
            task.brief.filter_error = Some(text::line(&error, 200));
            work.save_task(task).await.map(|_| false)
        }
    }
}

impl Step<'_> {
    /// If `reply` promises to come back and nothing would make the bot do so, makes the follow-up.
    pub async fn keep_promise(&mut self, reply: &str) -> Result<()> {
        let own_reply = matches!(self.run.cause, Cause::TaskEnded { .. })
            && self.task.as_ref().is_some_and(|task| task.kind == TaskKind::FollowUp);
        if self.run.progress.promised || self.capabilities.one_reply || own_reply {
            return Ok(());
        }
        let Some(promise) = promise::find(reply) else { return Ok(()) };
        if self.tx.tasks_of(self.trigger.id).await?.iter().any(|task| task.ending.is_none()) {
            return Ok(());
        }
        let goal = format!("You promised: “{}”", promise.sentence);
        let mut task = self.draft_task(TaskKind::FollowUp, &goal, Owner::Bot(self.run.bot.clone()));
        task.deadline = self.tx.now() + promise.after.unwrap_or(UNTIMED_PROMISE).min(LATEST_PROMISE);
        if self.may_give_out(&task, 1).await?.is_ok() {
            self.give_out(&task).await?;
        }
        Ok(())
    }
}
