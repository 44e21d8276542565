//! `recall`: searches memory, earlier conversations and files.

use crate::computers;
use baton_kernel::context;
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, Permit, Recipient, Refusal, Step, StepExit};
use baton_ports::computer::FileHit;
use baton_ports::content::{Content, Origin};
use baton_ports::outflow::Limits;
use baton_ports::text;
use baton_store::{Body, Query, Result, Source, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use super::CAVEAT;
use super::search::{self, Found, Quote, Wanted};
use super::visibility::Visibility;
use super::workspace::WorkspaceSearch;
use crate::approvals::CallPolicy;

/// The tool that a bot needs for its workspace to be searched.
const FILES: &str = "files";
/// Of each kind.
const HITS: u32 = 6;
const OUTPUT_CANDIDATES: u32 = 200;
const OUTPUT_HITS: usize = 3;
/// The most indexing that one call does. Only a history from before the index needs more.
const BATCHES: usize = 8;
pub(super) const RECALL: Builtin = Builtin {
    goes_last: true,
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
        "Search your memory, past chats and files by keywords.",
        json!({ "type": "object", "properties": properties, "required": ["query"] }),
    )
}

async fn run(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    call: &ToolCall,
    arguments: Value,
) -> Result<Done, Refusal> {
    let Arguments { query } = parse(arguments)?;
    if permit.grant.tools.contains(FILES) && step.venue().is_for_members() {
        let (bot, mut limits) = (permit.bot.name.clone(), Limits::default());
        computers::private::hide(step, &mut limits).await?;
        let search = WorkspaceSearch { call: call.clone(), bot, query, limits, found: Vec::new() };
        return Ok(Done::Needs(Box::new(search)));
    }
    Ok(answer(step, permit, &query, Vec::new()).await?)
}

/// The workspace has been searched. The bot is shown only what it could have read without asking.
pub(super) async fn searched(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    search: WorkspaceSearch,
) -> Result<(), StepExit> {
    let (policy, now) = (CallPolicy::of(step).await?, step.now());
    let may_read = |hit: &&FileHit| {
        let read = json!({ "action": "read", "path": hit.path });
        step.snapshot
            .tools
            .get(FILES)
            .is_some_and(|files| policy.objection(&files.intent(&read, permit.bot)).is_none())
    };
    let lines = search.found.iter().filter(may_read).take(HITS as usize).map(
        |FileHit { path, line, text, modified }| {
            format!(
                "[{}:{line}, {}] {}",
                text::line(path, 200),
                super::dated(*modified, now),
                text::line(text, 500)
            )
        },
    );
    let lines = lines.collect();
    answer(step, permit, &search.query, lines).await?.conclude(step, &search.call).await.map(drop)
}

async fn answer(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    written: &str,
    workspace: Vec<String>,
) -> Result<Done> {
    let Some(query) = Query::new(written) else {
        return Ok(Done::error("Give some words to look for."));
    };
    let mut indexed = false;
    for _ in 0..BATCHES {
        indexed = indexed || search::index(step.tx).await?;
    }
    let (visibility, snapshot, now) = (Visibility::of_run(step, permit), step.snapshot.clone(), step.now());
    let wanted = Wanted { query: &query, bot: Some(&permit.bot.name), visibility: &visibility, limit: HITS };
    let Found { memories, messages, files } = search::search(step.tx, &snapshot, wanted, now.time).await?;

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
        ("your workspace", workspace, true),
    ];
    if visibility.venue.is_for_members() && visibility.thread.is_some() {
        sections.push(("your tools' earlier results here", outputs(step, written, &query).await?, true));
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
