//! `recall`: searches memory, earlier conversations and files.

use crate::computers;
use baton_kernel::context;
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, Permit, Recipient, Refusal, Step, StepExit};
use baton_ports::computer::FileHit;
use baton_ports::content::{Content, Origin};
use baton_ports::outflow::Limits;
use baton_ports::text;
use baton_store::{Body, Query, Result, Source, ToolCall, Wait};
use serde::Deserialize;
use serde_json::{Value, json};

use super::CAVEAT;
use super::lookup::{LookedUp, Lookup};
use super::search::{self, Found, Passage, Quote, Wanted, index};
use super::visibility::Visibility;
use crate::approvals::CallPolicy;

/// The tool that a bot needs for its workspace to be searched.
const FILES: &str = "files";
/// Of each kind.
const HITS: u32 = 10;
const NEIGHBOUR_CHARS: usize = 200;
const OUTPUT_CANDIDATES: u32 = 200;
const OUTPUT_HITS: usize = 3;
/// The most indexing that one call does. Only a history from before the index needs more.
const BATCHES: usize = 8;
pub(super) const RECALL: Builtin = Builtin {
    goes_last: true,
    brings_back_history: true,
    ..Builtin::new(
        "recall",
        |_| spec(),
        |it| it.kind.recipient != Recipient::Parent && it.lists("recall"),
        |step, permit, call, arguments| Box::pin(run(step, permit, call, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    query: String,
}

fn spec() -> (&'static str, Value) {
    let properties = json!({ "query": { "type": "string" } });
    (
        "Search your memory, past chats and files.",
        json!({ "type": "object", "properties": properties, "required": ["query"] }),
    )
}

async fn run(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    call: &ToolCall,
    arguments: Value,
) -> Result<Done, Refusal> {
    let (Arguments { query }, mut workspace) = (parse(arguments.clone())?, None);
    if is_listed(permit) && permit.grant.tools.contains(FILES) && step.venue().is_for_members() {
        if let Some(later) = computers::turn::take(step, call).await? {
            return Err(Refusal::Exit(StepExit::Wait(Wait::Workspace, later)));
        }
        let mut limits = Limits::default();
        computers::private::hide(step, &mut limits).await?;
        workspace = Some((permit.bot.name.clone(), limits));
    }
    let lookup = Lookup {
        call: call.clone(),
        arguments,
        text: query,
        workspace,
        then: |step, permit, arguments, found| Box::pin(answer(step, permit, arguments, found)),
    };
    lookup.begin(step, permit).await
}

/// Any other bot has the tool only for what has left its prompt, and finds nothing outside the thread.
fn is_listed(permit: &Permit<'_>) -> bool {
    permit.bot.tools.iter().any(|tool| tool == RECALL.name)
}

/// The bot is shown only what it could have read without asking.
async fn workspace_lines(step: &mut Step<'_>, permit: &Permit<'_>, found: &[FileHit]) -> Result<Vec<String>> {
    if found.is_empty() {
        return Ok(Vec::new());
    }
    let (policy, now) = (CallPolicy::of(step).await?, step.now());
    let may_read = |hit: &&FileHit| {
        let read = json!({ "action": "read", "path": hit.path });
        step.snapshot
            .tools
            .get(FILES)
            .is_some_and(|files| policy.objection(&files.intent(&read, permit.bot)).is_none())
    };
    let lines =
        found.iter().filter(may_read).take(HITS as usize).map(|FileHit { path, line, text, modified }| {
            format!(
                "[{}:{line}, {}] {}",
                text::line(path, 200),
                super::dated(*modified, now),
                text::line(text, 500)
            )
        });
    Ok(lines.collect())
}

async fn answer(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    arguments: Value,
    looked_up: LookedUp,
) -> Result<Done, Refusal> {
    let Arguments { query: question } = parse(arguments)?;
    let query = Query::new(&question).ok_or_else(|| "Give some words to look for.".to_owned())?;
    let mut indexed = false;
    for _ in 0..BATCHES {
        indexed = indexed || index::words(step.tx).await?;
    }
    let (mut visibility, snapshot, now) =
        (Visibility::of_run(step, permit), step.snapshot.clone(), step.now());
    if !is_listed(permit) {
        visibility.keep_to_thread();
    }
    let (meaning, bot) = (looked_up.meaning.as_ref(), Some(&permit.bot.name));
    let wanted = Wanted {
        question: &question,
        query: &query,
        meaning,
        bot,
        visibility: &visibility,
        limit: HITS,
        now,
    };
    let Found { memories, messages, files } = search::search(step.tx, &snapshot, &wanted).await?;
    let memories: Vec<_> = memories.into_iter().map(|(_, memory)| memory).collect();
    let (messages, files) =
        (in_passages(messages), Vec::from_iter(files.into_iter().map(|(_, quote)| quote)));

    let has_direct = messages.iter().chain(&files).any(|quote| quote.message.audience.is_some());
    if has_direct || memories.iter().any(|memory| memory.audience.is_private()) {
        baton_kernel::venue::make_private(step).await?;
    }
    let mut parts = Content::default();
    if !memories.is_empty() {
        let (thread, conversation) = (step.thread.id, Some(step.run.conversation));
        let mut shown = step.tx.shown(thread, conversation).await?;
        for memory in &memories {
            shown.add(memory);
            super::vouch(step.tx, thread, memory).await?;
        }
        step.tx.save_shown(thread, conversation, &shown).await?;
        parts.push(CAVEAT);
        parts.extend(memories.iter().map(|memory| super::for_model(memory, now)));
    }
    let has_outside = messages.iter().any(|quote| quote.message.outside.is_some());
    let mut sections = vec![
        ("earlier messages", quotes(step, messages).await?, has_outside),
        ("attachments", quotes(step, files).await?, true),
        ("your workspace", workspace_lines(step, permit, &looked_up.files).await?, true),
    ];
    if step.venue().is_for_members() && visibility.thread.is_some() {
        sections.push(("your tools' earlier results here", outputs(step, &question, &query).await?, true));
    }
    sections.retain(|(_, lines, _)| !lines.is_empty());
    for (name, lines, is_outside) in sections {
        parts.push(Content::quoted(Origin::Recalled(name.to_owned()), lines.join("\n"), is_outside));
    }
    if parts.is_empty() {
        parts.push("Nothing has these words. Try others.");
    }
    parts.extend((!indexed).then_some("Some conversations are still being indexed."));
    Ok(Done::ok(parts.clip(context::room_for_results(&snapshot, permit.bot))))
}

/// Each message once: the best with its neighbours first, in the order in which they were said.
fn in_passages(found: Vec<(f32, Passage)>) -> Vec<Quote> {
    let hits: Vec<_> = found.iter().map(|(_, passage)| passage.found.message.id).collect();
    let mut shown: Vec<Quote> = Vec::new();
    for mut quote in found.into_iter().flat_map(|(_, it)| [it.before, Some(it.found), it.after]).flatten() {
        if !hits.contains(&quote.message.id) {
            quote.excerpt = text::line(&quote.excerpt, NEIGHBOUR_CHARS);
        }
        if shown.iter().all(|earlier| earlier.message.id != quote.message.id) {
            shown.push(quote);
        }
    }
    shown
}

async fn quotes(step: &mut Step<'_>, quotes: Vec<Quote>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for Quote { message, file, excerpt } in quotes {
        step.tx.note_quoted(message.id, step.thread.id).await?;
        let kind = if message.source == Source::Person { "" } else { "the bot " };
        let place = if message.thread == step.thread.id { "here" } else { "in another thread" };
        let file = file.map(|(_, name)| format!(", {name}")).unwrap_or_default();
        let when = super::dated(message.sent_at, step.now());
        lines.push(format!(
            "{} {when}, {kind}{}, {place}{file}] {excerpt}",
            message.id.label(),
            message.author
        ));
    }
    Ok(lines)
}

/// What outside tools gave in this thread. It is not indexed: there is much of it, and it soon goes stale.
async fn outputs(step: &mut Step<'_>, written: &str, query: &Query) -> Result<Vec<String>> {
    let longest =
        written.split(|c: char| !c.is_alphanumeric()).max_by_key(|word| word.len()).unwrap_or_default();
    let entries = step.tx.entries_with(step.thread.id, &step.run.bot, longest, OUTPUT_CANDIDATES).await?;
    let lines = entries.iter().filter(|entry| entry.run != step.run.id).filter_map(|entry| {
        let Body::ToolResult { content, is_error: false, .. } = &entry.body else { return None };
        let text = content.tool_output()?;
        (query.find_in(text).len() == query.count()).then(|| {
            format!("[{}] {}", super::dated(entry.created_at, step.now()), search::excerpt(text, query))
        })
    });
    Ok(lines.take(OUTPUT_HITS).collect())
}
