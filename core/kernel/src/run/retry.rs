//! What follows a failed model call. The only place that retries one.

use std::time::Duration;

use baton_ports::model::{ModelError, ModelErrorKind, Request, Turn};
use baton_ports::text;
use baton_store::{Priority, Wait};

use super::conclude::NO_ROOM;
use super::trial;
use crate::backoff::jitter;
use crate::people;
use crate::runtime::{Step, StepExit};

/// The pauses before the second and the third attempt on one model.
const QUICK_RETRIES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// A provider that asks for a longer pause counts as down, so that a fallback gets its turn.
const LONGEST_QUICK_RETRY: Duration = Duration::from_secs(20);
/// Each one halves the prompt.
const MAX_OVERFLOWS: u32 = 4;
const PERSON_PATIENCE: Duration = Duration::from_secs(15 * 60);
const BACKGROUND_PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// `Ok` means that the next attempt can be made at once.
pub(super) async fn after(
    step: &mut Step<'_>,
    first: &str,
    request: &Request,
    error: ModelError,
) -> Result<(), StepExit> {
    tracing::debug!(kind = ?error.kind, %error, "a model call failed");
    let (now, models) = (step.tx.now(), step.snapshot.chain(first).count());
    let retry = &mut step.run.progress.retry;
    match error.kind {
        // It is the longer reply that this model does not allow.
        ModelErrorKind::Overflow | ModelErrorKind::Rejected if retry.more_room => {
            return Err(StepExit::failed(NO_ROOM));
        }
        ModelErrorKind::Overflow if retry.overflows < MAX_OVERFLOWS => {
            retry.overflows += 1;
            retry.shrink = true;
            return Ok(());
        }
        // One image that the model cannot take would otherwise fail every later turn as well.
        ModelErrorKind::Permanent if has_images(request) && !retry.without_images => {
            retry.without_images = true;
            return Ok(());
        }
        ModelErrorKind::Rejected if has_images(request) && !retry.without_images => {
            retry.without_images = true;
            return Ok(trial::begin(step).await?);
        }
        ModelErrorKind::Rejected if retry.overflows < MAX_OVERFLOWS && trial::may_be_too_long(request) => {
            retry.overflows += 1;
            retry.shrink = true;
            return Ok(trial::begin(step).await?);
        }
        ModelErrorKind::Overflow | ModelErrorKind::Permanent | ModelErrorKind::Rejected => {}
        ModelErrorKind::Transient | ModelErrorKind::RateLimited(_) | ModelErrorKind::Malformed => {
            let asked = match error.kind {
                ModelErrorKind::RateLimited(Some(wait)) => wait,
                _ => Duration::ZERO,
            };
            let pause = QUICK_RETRIES.get(retry.failures as usize).map(|pause| jitter(*pause).max(asked));
            if let Some(pause) =
                pause.filter(|pause| retry.down_since.is_none() && *pause <= LONGEST_QUICK_RETRY)
            {
                retry.failures += 1;
                return Err(StepExit::Wait(Wait::Retry, now + pause));
            }
            if error.kind != ModelErrorKind::Malformed {
                (retry.outage, retry.not_before) = (Some(error.message.clone()), now + asked);
            }
        }
    }
    trial::undo(step).await?;
    let retry = &mut step.run.progress.retry;
    retry.failures = 0;
    let fallback = retry.fallbacks.entry(first.to_owned()).or_default();
    if *fallback + 1 < models {
        *fallback += 1;
        return Ok(());
    }
    *fallback = 0;
    let asked = retry.not_before.since(now);
    match retry.outage.take() {
        // An ending is told on time by code, rather than late by the model.
        Some(cause) if step.assignment.is_relay => Err(StepExit::failed(cause)),
        Some(cause) => wait_for_provider(step, &cause, asked).await,
        None => {
            step.run.progress.is_turned_down = error.kind == ModelErrorKind::Permanent;
            Err(StepExit::failed(error.message))
        }
    }
}

async fn wait_for_provider(step: &mut Step<'_>, cause: &str, asked: Duration) -> Result<(), StepExit> {
    let now = step.tx.now();
    let (patience, longest_pause, told) = match people::priority(&step.trigger) {
        // However many routines wake during one outage, their thread hears of it once.
        Priority::Background => (BACKGROUND_PATIENCE, 300, format!("told-outage/thread/{}", step.thread.id)),
        _ => (PERSON_PATIENCE, 30, format!("told-outage/trigger/{}", step.trigger.id)),
    };
    let since = *step.run.progress.retry.down_since.get_or_insert(now);
    let deadline = since + patience;
    let (bot, cause, patience_text) =
        (step.run.bot.clone(), cause.trim_end_matches('.'), text::span(patience));
    if now >= deadline || now + asked > deadline {
        return Err(StepExit::failed(format!(
            "its model was not available within {patience_text} ({cause})"
        )));
    }
    if step.tx.mark(&told, patience).await? {
        tracing::warn!(%cause, "a model is down; waiting for it");
        step.notice(&format!(
            "{bot} is waiting for its model ({cause}), and keeps trying for {patience_text}."
        ))
        .await?;
    }
    // The pause grows with the outage.
    let pause = now.since(since).clamp(Duration::from_secs(5), Duration::from_secs(longest_pause));
    Err(StepExit::Wait(Wait::Provider, (now + jitter(pause).max(asked)).min(deadline)))
}

fn has_images(request: &Request) -> bool {
    request.turns.iter().any(|turn| matches!(turn, Turn::User { images, .. } | Turn::ToolResult { images, .. } if !images.is_empty()))
}
