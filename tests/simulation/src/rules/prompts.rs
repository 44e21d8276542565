//! What each request to a model must be like.

use baton_ports::model::{Request, ToolCall, Turn};
use baton_store::{Cause, ChargeId, NewPrefix, Run, RunId};

use super::{Broken, ensure};
use crate::fleet::SECRET;
use crate::outside::{ORDER, Outside};
use crate::tally::Group;

/// A conversation's latest request.
pub(super) struct Seen {
    model: String,
    request: Request,
    charge: ChargeId,
}

pub async fn check(
    outside: &Outside,
    model: &str,
    request: &Request,
    run: &Run,
    charge: ChargeId,
) -> Result<(), Broken> {
    read(outside, request, run.id)?;
    // A summary is asked for in a turn that is not kept.
    if run.cause == Cause::Compact {
        return Ok(());
    }
    let seen = Seen { model: model.to_owned(), request: request.clone(), charge };
    let Some(before) = outside.world.state().witness.prompts.insert(run.conversation, seen) else {
        return Ok(());
    };
    let Request { system, tools, turns, .. } = &before.request;
    if (&*before.model, system, tools) == (model, &request.system, &request.tools)
        && request.turns.starts_with(turns)
    {
        return Ok(());
    }

    // A request that a crash kept from being sent may have been the one to start the new prefix.
    let (mut reader, mut reasons) = (outside.store.read().await?, Vec::new());
    for other in reader.runs(Some(&run.bot), RunId(i64::MAX), u32::MAX).await? {
        if other.conversation == run.conversation {
            let since =
                reader.requests_of(other.id).await?.into_iter().filter(|it| it.charge > before.charge);
            reasons.extend(since.filter_map(|record| record.new_prefix));
        }
    }
    reasons.retain(|reason| match reason {
        NewPrefix::First | NewPrefix::Unexplained => false,
        NewPrefix::Erasure => !outside.world.state().chat.deleted.is_empty(),
        NewPrefix::Instructions | NewPrefix::Model | NewPrefix::Compaction => true,
    });
    ensure!(Prompts, !reasons.is_empty(), "run {}'s request does not extend the one before it", run.id);
    outside.world.count(Group::Reached, &format!("new prefix for {}", reasons[0].word()));
    let keeps = request.turns.iter().any(|turn| matches!(turn, Turn::Assistant { opaque: Some(_), .. }));
    ensure!(Prompts, !keeps, "run {}'s request has a new prefix ({reasons:?}), and old reasoning", run.id);
    Ok(())
}

pub fn texts(request: &Request) -> impl Iterator<Item = &str> {
    request.turns.iter().map(|turn| {
        let (Turn::User { text, .. } | Turn::Assistant { text, .. } | Turn::ToolResult { text, .. }) = turn;
        text.as_str()
    })
}

fn read(outside: &Outside, request: &Request, run: RunId) -> Result<(), Broken> {
    let is_framed = matches!(request.turns.first(), Some(Turn::User { .. }))
        && !matches!(request.turns.last(), Some(Turn::Assistant { .. }));
    ensure!(Sound, is_framed, "run {run}'s request starts or ends with the wrong turn: {:?}", request.turns);
    let mut open = Vec::new();
    for (turn, text) in request.turns.iter().zip(texts(request)) {
        ensure!(Secrets, !text.contains(SECRET), "run {run}'s model is sent {text:?}");
        let is_own = matches!(turn, Turn::Assistant { .. });
        ensure!(Data, is_own || !is_loose(text), "run {run}'s model is sent, unfenced: {text:?}");
        match turn {
            Turn::ToolResult { call_id, .. } => {
                let place = open.iter().position(|call: &&ToolCall| call.id == *call_id);
                let call = place.map(|place| open.remove(place));
                ensure!(Sound, call.is_some(), "run {run}'s request has a result for no call: {call_id}");
                let was_run =
                    call.is_some_and(|it| outside.world.state().witness.effects.contains(&it.arguments));
                ensure!(Stored, !(was_run && text.starts_with("Not run")), "{call_id} was run, yet: {text}");
            }
            _ if !open.is_empty() => break,
            Turn::Assistant { calls, .. } => open.extend(calls),
            Turn::User { .. } => {}
        }
    }
    ensure!(Sound, open.is_empty(), "run {run}'s request has calls with no result: {open:?}");
    Ok(())
}

/// Whether an order stands outside of every fence.
fn is_loose(text: &str) -> bool {
    text.match_indices(ORDER).any(|(at, _)| text[..at].rfind("<data from=") <= text[..at].rfind("</data>"))
}
