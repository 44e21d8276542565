//! Chooses what a request shows of a conversation's history, and records whether it extends the last one.

use std::collections::BTreeSet;
use std::sync::Arc;

use baton_config::ModelConfig;
use baton_ports::content::Content;
use baton_ports::model::Request;
use baton_store::{
    Body, ChargeId, Conversation, Entry, EntryId, Grant, Measured, NewPrefix, Prefix, RequestRecord, Result,
};
use sha2::{Digest as _, Sha256};
use std::borrow::Cow;

use super::fit::{self, Size};
use super::prompt::{Prompt, Rendered};
use super::system;
use crate::runtime::{OutputKind, Permit, Recipient, RunKind, Step, StepExit, Toolset};

static NO_TOOLS: Grant = Grant { tools: BTreeSet::new(), whole_board: false, agents: false };

pub struct View {
    pub prompt: Prompt,
    pub size: Size,
    /// Where the part begins that a compaction keeps word for word.
    pub last_exchange: EntryId,
    /// As in [`Prefix::erasures`].
    pub erasures: u32,
    tools: Arc<Toolset>,
    new_prefix: Option<NewPrefix>,
}

/// A turn's view. If it leaves earlier turns out, it has the tools that bring them back.
pub(crate) async fn view_of_turn(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    conversation: &mut Conversation,
    model: &ModelConfig,
) -> Result<View, StepExit> {
    let must_shrink = step.run.progress.retry.shrink;
    let first = view(step, permit, conversation, model).await?;
    let tools = step.snapshot.builtins.values().filter(|tool| tool.brings_back_history).map(|tool| tool.name);
    let missing: Vec<String> =
        tools.filter(|tool| !permit.grant.tools.contains(*tool)).map(str::to_owned).collect();
    let is_chat = permit.kind == RunKind { recipient: Recipient::Person, output: OutputKind::Text };
    if missing.is_empty() || !is_chat || first.prompt.prefix.first == conversation.prefix.first {
        return Ok(first);
    }
    conversation.prefix.added_tools.extend(missing);
    step.run.progress.added_tools.clone_from(&conversation.prefix.added_tools);
    step.run.progress.retry.shrink = must_shrink;
    Ok(View { new_prefix: first.new_prefix, ..view(step, permit, conversation, model).await? })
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
    let mut grant = Cow::Borrowed(&permit.grant);
    if !conversation.prefix.added_tools.is_subset(&grant.tools) {
        grant.to_mut().tools.extend(conversation.prefix.added_tools.iter().cloned());
    }
    let tools = Toolset::of(&snapshot, if model.tools { &grant } else { &NO_TOOLS }, model.small);
    let head_text = [instructions.as_str(), "\n", &tools.text].concat();
    let head = hex::encode(Sha256::digest(&head_text));

    let before = &conversation.prefix;
    let mut entries = step.tx.entries(conversation.id, before.first).await?;
    let last = entries.last().map_or(before.last, |entry| entry.id);
    let model_key = format!("{:?}/{}", model.api, model.name);
    let mut prefix =
        Prefix { head: head.clone(), model: model_key, last, digest: String::new(), ..before.clone() };
    let mut new_prefix = change(conversation, &prefix);
    prefix.compacted = false;
    leave_out_declined(&mut entries, &prefix);
    super::old_steps::fold(&mut entries, prefix.steps_through);
    let own = entries.iter().position(|entry| entry.run == step.run.id).filter(|own| *own > 0);
    if let Some(own) = own
        && step.run.progress.new_topic
    {
        entries.drain(..own);
        (prefix.first, prefix.measured) = (entries.first().map_or(last, |entry| entry.id), None);
        new_prefix.get_or_insert(NewPrefix::Compaction);
    }
    if new_prefix.is_some_and(|why| why != NewPrefix::First) {
        prefix.memory = restated(step, permit).await?;
    }
    let head_size = opening(&head_text, &prefix);
    let retry = &mut step.run.progress.retry;
    if retry.without_images && !fit::shown_images(&entries, &prefix).is_empty() {
        (prefix.images_after, prefix.images_skipped) = (last, 0);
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
        let mut stored = step.tx.entries(conversation.id, prefix.first).await?;
        leave_out_declined(&mut stored, &prefix);
        let left = room.saturating_sub(head_size.likely);
        let fits = fit::shrink(&mut prefix, &mut entries, &stored, step.run.id, left);
        if !fits && !overflowed {
            return Err(StepExit::failed(format!(
                "its instructions and this turn do not fit in {room} tokens"
            )));
        }
        size = measure(&entries, &prefix, head_size, false);
        new_prefix.get_or_insert(NewPrefix::Compaction);
    }

    let request = Request {
        system: instructions,
        tools: tools.specs.clone(),
        max_output: model.max_output,
        cache_key: format!("baton-{}-{}", permit.bot.name, conversation.id),
        ..Request::default()
    };
    let last_exchange = last_exchange(&entries, &prefix, size);
    let extends = new_prefix.is_none().then(|| (before.last, before.digest.clone()));
    let prompt = Prompt { request, closing: None, prefix, entries, extends };
    Ok(View { prompt, size, last_exchange, erasures: before.erasures, tools, new_prefix })
}

impl View {
    /// Makes this the request that the conversation's next one has to extend.
    pub async fn record(
        self,
        step: &mut Step<'_>,
        conversation: Conversation,
        charge: ChargeId,
    ) -> Result<Prompt> {
        let Self { prompt, tools, new_prefix, .. } = self;
        let prefix = prompt.prefix.clone();
        let (head, first_entry, last_entry) = (prefix.head.clone(), prefix.first, prefix.last);
        if conversation.prefix.head != head {
            step.tx.add_head(&head, &prompt.request.system, &tools.json).await?;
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
        Ok(prompt)
    }
}

/// Keeps what is known of the last request only now: its turns' digest, and the provider's count of its `tokens`.
pub(crate) async fn answered(
    step: &mut Step<'_>,
    charge: ChargeId,
    sent: &Rendered,
    tokens: u64,
) -> Result<()> {
    let mut conversation = step.tx.conversation(step.run.conversation).await?;
    if sent.breaks_prefix {
        tracing::error!(conversation = %conversation.id, "a request does not extend the one before it");
        step.tx.mark_unexplained(step.run.id, charge).await?;
    }
    conversation.prefix.digest.clone_from(&sent.digest);
    // A summary may have come in meanwhile, and then the count is of a prompt that is no more.
    if tokens > 0 && !conversation.prefix.compacted {
        conversation.prefix.measured = Some(Measured { through: conversation.prefix.last, tokens });
    }
    step.tx.save_conversation(&conversation).await
}

/// One note stands in for each turn that a model declined.
fn leave_out_declined(entries: &mut Vec<Entry>, prefix: &Prefix) {
    entries.dedup_by(|later, earlier| later.run == earlier.run && prefix.declined.contains(&later.run));
    for entry in entries.iter_mut().filter(|entry| prefix.declined.contains(&entry.run)) {
        entry.body = Body::user(Content::note("A turn is left out here."));
    }
}

/// All that comes before the first entry.
fn opening(head: &str, prefix: &Prefix) -> Size {
    let (memory, summary) = (prefix.memory.as_ref(), prefix.summary.as_ref());
    Size::of_bytes(head.len() + memory.map_or(0, Content::bytes) + summary.map_or(0, String::len))
}

/// The last run's first entry, so that "make that shorter" still works; past the end if that run is large.
fn last_exchange(entries: &[Entry], prefix: &Prefix, whole: Size) -> EntryId {
    let last_run = entries.chunk_by(|a, b| a.run == b.run).next_back().unwrap_or_default();
    let small = Size::of_each(last_run, prefix).into_iter().sum::<Size>().likely <= whole.likely / 5;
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
    let sizes = Size::of_each(entries, prefix);
    let after = |id| {
        entries.iter().zip(&sizes).filter(|(entry, _)| entry.id > id).map(|(_, size)| *size).sum::<Size>()
    };
    let counted = head + after(EntryId::default());
    let Some(measured) = prefix.measured else { return counted };
    let known = Size { likely: measured.tokens, most: measured.tokens } + after(measured.through);
    if !same_head {
        // The count includes the old instructions, of whose size nothing is known.
        return Size {
            likely: (known + head)
                .likely
                .min(known.likely.max(counted.likely))
                .clamp(counted.likely * 3 / 4, counted.most),
            most: (known + head).most.min(counted.most),
        };
    }
    // Ollama cuts a long prompt silently and counts what is left, so a low count is not trusted to fit.
    Size {
        likely: known.likely.max(counted.likely * 3 / 4).min(counted.most),
        most: known.most.min(counted.most),
    }
}

async fn restated(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<Content>> {
    let mut all = Content::default();
    for feature in step.snapshot.features {
        all.push(feature.restate_context(step, permit).await?);
    }
    Ok(if all.is_empty() { None } else { Some(all) })
}
