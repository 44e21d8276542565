//! A stored run's whole chain, in the shape that `baton test` needs to play it again: what came in,
//! what the models and outside tools answered, and what was posted.

use std::collections::BTreeMap;

use baton_config::Role;
use baton_features::answers::{lookup, passages};
use baton_kernel::error::{Error, Result};
use baton_kernel::runtime::FleetSnapshot;
use baton_store::{Body, Cause, Decided, Page, Reader, Run, RunId, RunState, Source, ToolCall, Trigger};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::Engine;

const EARLIER_MESSAGES: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recording {
    /// RFC 3339.
    pub time: String,
    /// What set it off, and then the webhooks that its follow-ups waited for.
    pub events: Vec<RecordedEvent>,
    /// Each bot's core facts, as they are now.
    pub memory: BTreeMap<String, Vec<String>>,
    /// In the order in which they began.
    pub conversations: Vec<RecordedConversation>,
    /// Of the outside tools, in order.
    pub results: Vec<RecordedResult>,
    /// The answer to each approval that a person decided, in order.
    pub approvals: Vec<bool>,
    /// What the bots posted.
    pub said: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RecordedEvent {
    Message {
        /// A bot or a room.
        to: String,
        role: Role,
        text: String,
        /// By name. Only text is kept.
        files: BTreeMap<String, String>,
        /// The messages before it, and whether each was a bot's.
        earlier: Vec<(bool, String)>,
    },
    Webhook {
        name: String,
        headers: Value,
        body: Value,
        /// A follow-up waited for it.
        later: bool,
    },
    Routine {
        name: String,
    },
    Task {
        owner: String,
        goal: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordedConversation {
    pub bot: String,
    pub replies: Vec<RecordedReply>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordedReply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Why no reply came.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordedResult {
    pub tool: String,
    pub text: String,
    pub is_error: bool,
    pub pages: Vec<RecordedPage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordedPage {
    pub url: String,
    #[serde(default)]
    pub title: String,
    pub text: String,
}

impl Engine {
    pub async fn recording(&self, id: RunId) -> Result<Recording> {
        self.require_admin()?;
        let (snapshot, mut reader) = (self.runtime.snapshot(), self.runtime.store.read().await?);
        let missing = || Error::NotFound { field: "id", problem: format!("There is no run {id}") };
        let mut run = reader.run(id).await?.ok_or_else(missing)?;
        // A summary or a warm-up has nothing of its own to play, so the turn before it stands in.
        if run.cause.is_maintenance() {
            let entries = reader.entries(run.conversation, Default::default()).await?;
            let before = entries.iter().rfind(|entry| entry.run < id).ok_or_else(missing)?;
            run = reader.run(before.run).await?.ok_or_else(missing)?;
        }
        let trigger = reader.trigger(run.trigger_id).await?;
        let runs = reader.runs_of(trigger.id).await?;
        let mut recording = Recording {
            time: trigger.created_at.to_string(),
            events: events(&mut reader, &snapshot, &trigger, runs.first().unwrap_or(&run)).await?,
            memory: BTreeMap::new(),
            conversations: Vec::new(),
            results: Vec::new(),
            approvals: reader.decisions_for(trigger.id).await?,
            said: reader.said_for(trigger.id).await?,
        };
        let mut conversations: BTreeMap<_, RecordedConversation> = BTreeMap::new();
        for run in &runs {
            let readable = run.progress.venue.clone().unwrap_or_else(baton_store::Venue::team).readable;
            let mut facts = reader.core_facts(&run.bot, baton_store::Readable::Only(&readable)).await?;
            facts.retain(|fact| fact.is_in_every_prompt() && fact.created_at < trigger.created_at);
            if !facts.is_empty() {
                recording
                    .memory
                    .insert(run.bot.to_string(), facts.into_iter().map(|fact| fact.text).collect());
            }
            let new = || RecordedConversation { bot: run.bot.to_string(), replies: Vec::new() };
            let replies = replies(&mut reader, &snapshot, run, &mut recording.results).await?;
            conversations.entry(run.conversation).or_insert_with(new).replies.extend(replies);
            if let Cause::TaskEnded { task } = run.cause
                && let Some(payload) = reader.task(task).await?.and_then(|task| task.brief.matched)
            {
                recording.events.extend(webhook(&mut reader, payload, true).await?);
            }
        }
        recording.conversations = conversations.into_values().collect();
        Ok(recording)
    }
}

async fn events(
    reader: &mut Reader,
    snapshot: &FleetSnapshot,
    trigger: &Trigger,
    first: &Run,
) -> Result<Vec<RecordedEvent>> {
    let (bot, role) = (first.bot.to_string(), trigger.requester.role);
    if let (Cause::Routine { firing }, Some(name)) = (&first.cause, &trigger.routine) {
        if let Some(made) = reader.routine(name).await?.made {
            // One that was made in a chat is in no file, so its prompt is played as a task.
            return Ok(vec![RecordedEvent::Task { owner: bot, goal: made.prompt }]);
        }
        let mut events = Vec::new();
        for decision in
            reader.decisions_of(*firing).await?.iter().filter(|event| event.outcome == Decided::Fired)
        {
            events.extend(webhook(reader, decision.payload, false).await?);
        }
        events.extend(events.is_empty().then(|| RecordedEvent::Routine { name: name.clone() }));
        return Ok(events);
    }
    if let Cause::Task { task } = first.cause
        && let Some(task) = reader.task(task).await?
    {
        return Ok(vec![RecordedEvent::Task { owner: bot, goal: task.goal }]);
    }
    let (mut texts, mut files) = (Vec::new(), BTreeMap::new());
    for input in reader.inputs(first.id).await?.into_iter().filter(|input| input.note.is_none()) {
        let Some(message) = input.message else { continue };
        texts.push(reader.message(message).await?.text);
        for info in reader.files_of(message).await? {
            let text = reader.readout(info.id).await?.and_then(|read| read.text);
            files.insert(info.name, snapshot.scrub(&text.unwrap_or_default()));
        }
    }
    let thread = reader.thread(trigger.thread).await?;
    let mut earlier = reader.thread_log(thread.id, Default::default(), u32::MAX).await?;
    earlier.retain(|old| {
        Some(old.id) < trigger.message
            && !old.text.trim().is_empty()
            && matches!(old.source, Source::Person | Source::Bot)
    });
    earlier.drain(..earlier.len().saturating_sub(EARLIER_MESSAGES));

    let mut text = Some(texts.join("\n"))
        .filter(|text| !text.trim().is_empty())
        .unwrap_or_else(|| "(no text)".to_owned());
    let room = snapshot.room_at(&thread.address).filter(|room| room.bots.contains(&first.bot));
    // In a new thread it is the lead who holds the baton.
    let is_named = text.contains(&format!("@{bot}")) || text.starts_with(&format!("{bot}:"));
    if room.is_some_and(|room| room.lead != first.bot) && !is_named {
        text = format!("{bot}: {text}");
    }
    let earlier = earlier.into_iter().map(|old| (old.source == Source::Bot, old.text)).collect();
    Ok(vec![RecordedEvent::Message {
        to: room.map_or(bot, |room| room.name.to_string()),
        role,
        text,
        files,
        earlier,
    }])
}

async fn webhook(
    reader: &mut Reader,
    id: baton_store::PayloadId,
    later: bool,
) -> Result<Option<RecordedEvent>> {
    let payload = reader.payload(id).await?;
    let name = payload.source.strip_prefix("webhook/").map(str::to_owned);
    Ok(name.map(|name| RecordedEvent::Webhook { name, headers: payload.headers, body: payload.body, later }))
}

async fn replies(
    reader: &mut Reader,
    snapshot: &FleetSnapshot,
    run: &Run,
    results: &mut Vec<RecordedResult>,
) -> Result<Vec<RecordedReply>> {
    let opened = reader.pages_of(run.id).await?;
    let recorded = |page: Page| RecordedPage { url: page.url, title: page.title, text: page.text };
    let mut pages: Vec<_> = opened.iter().cloned().map(recorded).collect();
    let mut replies: Vec<RecordedReply> = Vec::new();
    let mut last_reply = Default::default();
    for entry in reader.entries_of(run).await? {
        match entry.body {
            // With a message, it is one of the thread's earlier posts.
            Body::Assistant { text, mut calls, .. } if entry.message.is_none() => {
                let is_answer = |call: &ToolCall| call.name == "answer";
                // Code's calls are played as the model's, in place of the answer that led to them.
                if calls.iter().any(lookup::is_own) {
                    replies.pop_if(|reply| reply.calls.iter().all(is_answer));
                }
                for call in calls.iter_mut().filter(|call| is_answer(call)) {
                    let quoting =
                        passages::as_quotes(&call.arguments, &run.progress.checks.passages, &opened);
                    call.arguments = quoting.unwrap_or(std::mem::take(&mut call.arguments));
                }
                replies.push(RecordedReply { text, calls, failure: None });
                last_reply = entry.id;
            }
            Body::ToolResult { call_id, content, is_error, .. } => {
                let call =
                    replies.last().and_then(|reply| reply.calls.iter().find(|call| call.id == call_id));
                // What is no tool's output is the gate's answer, which the replay gets from the gate.
                if let Some((call, text)) = call
                    .filter(|call| !snapshot.builtins.contains_key(call.name.as_str()))
                    .zip(content.tool_output())
                {
                    let pages = if call.name == "browse" && !is_error {
                        std::mem::take(&mut pages)
                    } else {
                        Vec::new()
                    };
                    results.push(RecordedResult {
                        tool: call.name.clone(),
                        text: text.to_owned(),
                        is_error,
                        pages,
                    });
                }
            }
            _ => {}
        }
    }
    // Neither an empty reply nor a failure leaves an entry.
    if reader.requests_of(run.id).await?.last().is_some_and(|request| request.last_entry >= last_reply) {
        let failure = run.reason.clone().unwrap_or_else(|| "the stored run had not ended".to_owned());
        replies.push(RecordedReply {
            failure: Some(failure).filter(|_| run.state != RunState::Done),
            ..Default::default()
        });
    }
    Ok(replies)
}
