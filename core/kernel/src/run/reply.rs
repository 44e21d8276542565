//! What follows the model's reply in a conversation: its calls, another attempt, or the run's end.

use std::collections::HashSet;

use baton_language::tidy;
use baton_ports::model::{Reply, Request, Stop};
use baton_store::{Body, ToolCall};
use serde::de::IgnoredAny;

use super::conclude::{self, DECLINED};
use super::stream::Stream;
use super::unposted;
use crate::runtime::{OutputKind, Permit, Step, StepExit};

/// In one run. A model that gets it wrong this often will not get it right.
const MAX_BROKEN_CALLS: u32 = 3;

pub struct Received<'a> {
    pub request: &'a Request,
    pub reply: Reply,
    pub stream: &'a Stream,
    /// The request was already the second attempt, with more room to write.
    pub had_more_room: bool,
}

pub(super) async fn take(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    received: Received<'_>,
) -> Result<(), StepExit> {
    let Received { request, mut reply, stream, had_more_room } = received;
    step.run.progress.steps += 1;
    let has_broken_call = tidy_up(step, request, &mut reply);
    if !had_more_room && ran_out_of_room(&reply, has_broken_call) {
        step.run.progress.retry.more_room = true;
        return Ok(step.retract_draft().await?);
    }
    let Reply { text, calls, opaque, stop, .. } = reply;
    if stop == Stop::Refused && (permit.kind.output != OutputKind::Text || has_broken_call) {
        return Err(StepExit::failed(DECLINED));
    }
    if has_broken_call {
        return ask_again(step, request).await;
    }
    if !text.is_empty() || !calls.is_empty() {
        let body = Body::Assistant { text: text.clone(), calls: calls.clone(), opaque };
        step.tx.add_entry(&step.run, None, &body).await?;
    }
    if !calls.is_empty() {
        // Any other run's text is unchecked.
        if permit.kind.output == OutputKind::Text && !step.checks_text(permit) {
            unposted::keep(&step.snapshot, &mut step.run.progress, &text, &calls);
        }
        step.run.progress.calls = calls;
        return Ok(step.retract_words().await?);
    }
    if step.checks_text(permit) && !text.is_empty() {
        step.run.progress.checks.held = Some(text);
        return Ok(());
    }
    let text = if stop == Stop::Finished { unposted::answer(&mut step.run.progress, text) } else { text };
    for feature in step.snapshot.features {
        if feature.finish(step, permit, &text, stop).await? {
            return Ok(());
        }
    }
    conclude::with_text(step, permit, &text, stop, stream).await
}

/// Leaves in `reply` only what may be kept and acted on. True if it wrote a call that cannot be made.
fn tidy_up(step: &Step<'_>, request: &Request, reply: &mut Reply) -> bool {
    let tools: Vec<&str> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
    let tidied = tidy::tidy(&reply.text, &tools);
    let mut has_broken_call = false;
    // Beside calls that the server has read, any in the text are copies.
    if reply.calls.is_empty() {
        has_broken_call = tidied.broken || (tools.is_empty() && !tidied.calls.is_empty());
        if tidied.text != reply.text.trim() {
            // It may hold the reply as it was written.
            reply.opaque = None;
        }
        let (run, steps) = (step.run.id.0 % 10_000, step.run.progress.steps % 100);
        for (index, tidy::Written { name, arguments }) in tidied.calls.into_iter().enumerate() {
            // Nine letters and digits, which is all that the strictest server takes.
            reply.calls.push(ToolCall { id: format!("t{run:04}{steps:02}{index:02}"), name, arguments });
        }
    }
    if reply.stop == Stop::Refused && !reply.calls.is_empty() {
        *reply = Reply { stop: Stop::Refused, ..Reply::default() };
    } else {
        reply.text = step.snapshot.scrub(&tidied.text);
    }
    let mut ids = HashSet::new();
    for call in &mut reply.calls {
        call.arguments = step.snapshot.scrub(&call.arguments);
        // An approval belongs to one id, so two calls must not share it.
        while !ids.insert(call.id.clone()) {
            call.id += &format!("_{}", ids.len());
        }
    }
    has_broken_call
}

/// Whether it was cut off before it had written an answer or one whole call.
fn ran_out_of_room(reply: &Reply, has_broken_call: bool) -> bool {
    let is_whole = |call: &ToolCall| serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
    let has_answer = !reply.text.is_empty() && reply.calls.is_empty() && !has_broken_call;
    reply.stop == Stop::Length && !has_answer && !reply.calls.iter().any(is_whole)
}

/// The reply stays out of the history, where the model would copy it.
async fn ask_again(step: &mut Step<'_>, request: &Request) -> Result<(), StepExit> {
    step.run.progress.broken_calls += 1;
    if step.run.progress.broken_calls >= MAX_BROKEN_CALLS {
        return Err(StepExit::failed("the model kept writing tool calls that could not be made"));
    }
    step.retract_draft().await?;
    let note = if request.tools.is_empty() {
        "Your reply was not delivered: it held a tool call, and you have no tools. Answer in plain words."
    } else {
        "Your reply held a tool call that could not be read, so nothing was run or delivered. Make the call \
         again with valid JSON, or answer in plain words."
    };
    Ok(step.add_note(note).await?)
}
