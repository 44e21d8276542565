//! Builds a request from a conversation's history, and records whether it extends the last one.

use std::collections::BTreeSet;
use std::sync::Arc;

use baton_config::ModelConfig;
use baton_ports::model::{Request, ToolChoice, Turn};
use baton_ports::text;
use baton_ports::tool::Image;
use baton_store::{
    Body, ChargeId, Conversation, Entry, EntryId, Grant, NewPrefix, Prefix, RequestRecord, Result,
};
use sha2::Digest as _;
use sha2::Sha256;

use super::fit::{self, Size};
use super::transcript::image_type;
use super::{note, system};
use crate::runtime::{Permit, Step, StepExit, Toolset};

static NO_TOOLS: Grant = Grant { tools: BTreeSet::new(), whole_board: false };

pub struct View {
    pub request: Request,
    pub size: Size,
    /// How many of its turns the last request had, if it extends that one.
    pub earlier_turns: Option<usize>,
    /// Where the part begins that a compaction keeps word for word.
    pub last_exchange: EntryId,
    tools: Arc<Toolset>,
    prefix: Prefix,
    new_prefix: Option<NewPrefix>,
}

pub(crate) async fn view(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    conversation: &Conversation,
    model: &ModelConfig,
) -> Result<View, StepExit> {
    let snapshot = step.snapshot.clone();
    let mut instructions = system::instructions(step, permit, model);
    if model.tools && !conversation.prefix.listed.first.is_empty() {
        instructions.extend(["\n\n", &conversation.prefix.listed.first]);
    }
    let tools = Toolset::of(&snapshot, if model.tools { &permit.grant } else { &NO_TOOLS }, model.small);
    let head_text = [instructions.as_str(), "\n", &tools.text].concat();
    let head = hex::encode(Sha256::digest(&head_text));

    let before = &conversation.prefix;
    let mut entries = step.tx.entries(conversation.id, before.first).await?;
    let last = entries.last().map_or(before.last, |entry| entry.id);
    let model_key = format!("{:?}/{}", model.api, model.name);
    let mut prefix = Prefix { head: head.clone(), model: model_key, last, ..before.clone() };
    let mut new_prefix = change(conversation, &prefix);
    prefix.compacted = false;
    leave_out_declined(&mut entries, &prefix);
    if conversation.erased {
        // It may repeat what was erased.
        prefix.summary = None;
    }
    let own = entries.iter().position(|entry| entry.run == step.run.id).filter(|own| *own > 0);
    if let Some(own) = own.filter(|_| step.run.progress.new_topic) {
        entries.drain(..own);
        (prefix.first, prefix.measured) = (entries.first().map_or(last, |entry| entry.id), None);
        new_prefix.get_or_insert(NewPrefix::Compaction);
    }
    if new_prefix.is_some_and(|why| why != NewPrefix::First) {
        prefix.memory = restated(step, permit).await?;
    }
    let head_size = opening(&head_text, &prefix);
    let retry = &mut step.run.progress.retry;
    if retry.without_images && entries.iter().any(|entry| shows_images(entry, &prefix)) {
        prefix.images_after = last;
        new_prefix.get_or_insert(NewPrefix::Compaction);
    }
    if new_prefix.is_some() {
        // Providers bind reasoning items to all that came before them.
        prefix.opaque_after = last;
    }

    let mut room = fit::room(&snapshot.fleet, model);
    let mut size = measure(&entries, &prefix, head_size, before.head == head);
    let overflowed = std::mem::take(&mut retry.shrink);
    if overflowed {
        room = room.min(head_size.likely + size.likely.saturating_sub(head_size.likely) * 2 / 3);
    }
    if size.likely > room {
        prefix.memory = restated(step, permit).await?;
        let head_size = opening(&head_text, &prefix);
        let fits = fit::shrink(&mut prefix, &mut entries, step.run.id, room.saturating_sub(head_size.likely));
        if !fits && !overflowed {
            return Err(StepExit::failed(format!(
                "its instructions and this turn do not fit in {room} tokens"
            )));
        }
        size = measure(&entries, &prefix, head_size, false);
        new_prefix.get_or_insert(NewPrefix::Compaction);
    }

    let (turns, earlier) = turns(step, &entries, &prefix, before.last).await?;
    let mut digest = Sha256::new();
    for (index, turn) in turns.iter().enumerate() {
        feed(&mut digest, turn);
        if index + 1 == earlier
            && new_prefix.is_none()
            && hex::encode(digest.clone().finalize()) != before.digest
        {
            tracing::error!(conversation = %conversation.id, "a request does not extend the one before it");
            new_prefix = Some(NewPrefix::Unexplained);
        }
    }
    prefix.digest = hex::encode(digest.finalize());
    let cache_key = format!("baton-{}-{}", permit.bot.name, conversation.id);
    let request = Request {
        system: instructions,
        tools: tools.specs.clone(),
        choice: ToolChoice::Auto,
        turns,
        max_output: model.max_output,
        cache_key,
    };
    let (earlier_turns, last_exchange) =
        (new_prefix.is_none().then_some(earlier), last_exchange(&entries, &prefix, size));
    Ok(View { request, size, earlier_turns, last_exchange, tools, prefix, new_prefix })
}

impl View {
    /// Makes this the request that the conversation's next one has to extend.
    pub async fn record(
        self,
        step: &mut Step<'_>,
        conversation: Conversation,
        charge: ChargeId,
    ) -> Result<Request> {
        let Self { request, tools, prefix, new_prefix, .. } = self;
        let (head, first_entry, last_entry) = (prefix.head.clone(), prefix.first, prefix.last);
        if conversation.prefix.head != head {
            step.tx.add_head(&head, &request.system, &tools.json).await?;
        }
        let (run, created_at) = (step.run.id, step.tx.now());
        step.tx
            .add_request(&RequestRecord {
                run,
                charge,
                head,
                first_entry,
                last_entry,
                new_prefix,
                created_at,
            })
            .await?;
        step.tx.save_conversation(&Conversation { prefix, erased: false, ..conversation }).await?;
        Ok(request)
    }
}

/// One note stands in for each turn that a model declined.
fn leave_out_declined(entries: &mut Vec<Entry>, prefix: &Prefix) {
    entries.dedup_by(|later, earlier| later.run == earlier.run && prefix.declined.contains(&later.run));
    for entry in entries.iter_mut().filter(|entry| prefix.declined.contains(&entry.run)) {
        entry.body = Body::User { text: note("A turn is left out here."), images: Vec::new() };
    }
}

/// All that comes before the first entry.
fn opening(head: &str, prefix: &Prefix) -> Size {
    Size::of_bytes(
        head.len() + [&prefix.memory, &prefix.summary].into_iter().flatten().map(String::len).sum::<usize>(),
    )
}

/// The last run's first entry, so that "make that shorter" still works; past the end if that run is large.
fn last_exchange(entries: &[Entry], prefix: &Prefix, whole: Size) -> EntryId {
    let last_run = entries.chunk_by(|a, b| a.run == b.run).next_back().unwrap_or_default();
    let small = last_run.iter().map(|entry| Size::of(entry, prefix).likely).sum::<u64>() <= whole.likely / 5;
    last_run.first().filter(|_| small).map_or(EntryId(prefix.last.0 + 1), |entry| entry.id)
}

fn change(conversation: &Conversation, now: &Prefix) -> Option<NewPrefix> {
    let before = &conversation.prefix;
    [
        (before.head.is_empty(), NewPrefix::First),
        (conversation.erased, NewPrefix::Erasure),
        (before.compacted, NewPrefix::Compaction),
        (before.model != now.model, NewPrefix::Model),
        (before.head != now.head, NewPrefix::Instructions),
    ]
    .into_iter()
    .find_map(|(changed, why)| changed.then_some(why))
}

/// Starts from the provider's own count where there is one, which keeps reservations close.
fn measure(entries: &[Entry], prefix: &Prefix, head: Size, same_head: bool) -> Size {
    let after =
        |id| entries.iter().filter(|entry| entry.id > id).map(|entry| Size::of(entry, prefix)).sum::<Size>();
    let counted = head + after(EntryId::default());
    let Some(measured) = prefix.measured else { return counted };
    let head = if same_head { Size::default() } else { head };
    let known = Size { likely: measured.tokens, most: measured.tokens } + head + after(measured.through);
    // Ollama cuts a long prompt silently and counts what is left, so a low count is not trusted to fit.
    Size {
        likely: known.likely.max(counted.likely * 3 / 4).min(counted.most),
        most: known.most.min(counted.most),
    }
}

fn shows_images(entry: &Entry, prefix: &Prefix) -> bool {
    let count = match &entry.body {
        Body::User { images, .. } => images.len(),
        Body::ToolResult { images, .. } => images.len(),
        Body::Assistant { .. } => 0,
    };
    entry.id > prefix.images_after && count > 0
}

/// Also gives how many of the turns come from entries up to `earlier`.
async fn turns(
    step: &mut Step<'_>,
    entries: &[Entry],
    prefix: &Prefix,
    earlier: EntryId,
) -> Result<(Vec<Turn>, usize)> {
    let said = |text: &str| Turn::User { text: note(text), images: Vec::new() };
    let mut turns = Vec::from_iter(prefix.memory.as_deref().map(said));
    if prefix.first > EntryId::default() {
        let summary =
            prefix.summary.as_ref().map(|summary| format!("\n{}", text::fence("your own summary", summary)));
        turns.push(said(&format!(
            "Earlier messages no longer fit, and are left out.{}",
            summary.unwrap_or_default()
        )));
    }
    let (mut open, mut earlier_turns) = (Vec::new(), 0);
    for entry in entries {
        let clipped =
            |text: &str| text::clip(text, fit::clip_at(entry, prefix).unwrap_or(usize::MAX)).into_owned();
        match &entry.body {
            Body::ToolResult { call_id, .. } => open.retain(|id| id != call_id),
            _ => turns.extend(open.drain(..).map(no_result)),
        }
        turns.push(match &entry.body {
            Body::User { text, images } if shows_images(entry, prefix) => {
                let mut shown = Vec::new();
                for image in images {
                    let bytes = step.tx.file(*image).await?.map(|file| file.bytes).unwrap_or_default();
                    shown.extend(as_image(bytes));
                }
                Turn::User { text: clipped(text), images: shown }
            }
            Body::User { text, images } if images.is_empty() => {
                Turn::User { text: clipped(text), images: Vec::new() }
            }
            Body::User { text, .. } => Turn::User {
                text: format!("{}\n{}", clipped(text), note("You cannot see the image.")),
                images: Vec::new(),
            },
            Body::Assistant { text, calls, opaque } => {
                open = calls.iter().map(|call| call.id.clone()).collect();
                let opaque = opaque.clone().filter(|_| entry.id > prefix.opaque_after);
                Turn::Assistant { text: text.clone(), calls: calls.clone(), opaque }
            }
            Body::ToolResult { call_id, text, is_error, images } => {
                let (mut text, mut shown) = (clipped(text), Vec::new());
                if shows_images(entry, prefix) {
                    for image in images {
                        shown.extend(step.tx.picture(*image).await?.and_then(|bytes| as_image(bytes.into())));
                    }
                } else if !images.is_empty() {
                    text = format!("{text}\n{}", note("You cannot see the image."));
                }
                Turn::ToolResult { call_id: call_id.clone(), text, is_error: *is_error, images: shown }
            }
        });
        if entry.id <= earlier {
            earlier_turns = turns.len();
        }
    }
    // A compaction comes with no entry of its own after them.
    turns.extend(open.into_iter().map(no_result));
    Ok((turns, earlier_turns))
}

/// A run that was stopped leaves calls without results, which every provider refuses.
fn no_result(call_id: String) -> Turn {
    let text = "No result: the turn ended first.".to_owned();
    Turn::ToolResult { call_id, text, is_error: true, images: Vec::new() }
}

fn as_image(bytes: bytes::Bytes) -> Option<Image> {
    image_type(&bytes).map(|media_type| Image { media_type: media_type.to_owned(), bytes })
}

fn feed(digest: &mut Sha256, turn: &Turn) {
    let (text, rest) = match turn {
        Turn::User { text, images } => (text, format!("user {}", images.len())),
        Turn::Assistant { text, calls, opaque } => {
            // Stored digests were made with sorted keys.
            let mut rest = serde_json::json!([calls, opaque]);
            rest.sort_all_objects();
            (text, format!("assistant {rest}"))
        }
        Turn::ToolResult { call_id, text, .. } => (text, format!("result {call_id}")),
    };
    digest.update(text);
    digest.update(rest);
}

async fn restated(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<String>> {
    let mut parts = Vec::new();
    for feature in step.snapshot.features {
        parts.extend(feature.restate_context(step, permit).await?);
    }
    Ok((!parts.is_empty()).then(|| parts.join("\n")))
}
