//! A model that follows a script, and is as strict about requests as the strictest provider.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use baton_ports::model::{Model, ModelError, ModelErrorKind, OnText, Reply, Request, ToolCall, Turn, Usage};
use baton_protocol::Money;
use bytes::Bytes;
use serde_json::{Value, json};

use super::pulse::{Hold, Pulse, lock};

/// What the model does with one request.
#[derive(Clone)]
pub struct Step {
    streamed: String,
    result: Result<Reply, ModelError>,
    hold: Option<Hold>,
}

pub fn says(text: &str) -> Step {
    let usage = Some(Usage { input: 100, output: 10, ..Usage::default() });
    let reply = Reply { text: text.to_owned(), usage, ..Reply::default() };
    Step { streamed: text.to_owned(), result: Ok(reply), hold: None }
}

pub fn calls(tool: &str, arguments: Value) -> Step {
    calls_all(&[(tool, &arguments.to_string())])
}

/// Several calls in one reply, with their arguments as written.
pub fn calls_all(calls: &[(&str, &str)]) -> Step {
    let call = |(name, arguments): &(&str, &str)| ToolCall {
        id: String::new(),
        name: name.to_string(),
        arguments: arguments.to_string(),
    };
    says("").with(|reply| reply.calls = calls.iter().map(call).collect())
}

pub fn hands_off(to: &str, note: &str) -> Step {
    calls("handoff", json!({ "to": to, "note": note }))
}

pub fn fails(kind: ModelErrorKind, message: &str) -> Step {
    Step { result: Err(ModelError::new(kind, message)), ..says("") }
}

impl Step {
    /// Streams its text, and then waits.
    pub fn held(self, hold: &Hold) -> Self {
        Self { hold: Some(hold.clone()), ..self }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Reply)) -> Self {
        if let Ok(reply) = &mut self.result {
            change(reply);
        }
        self
    }

    pub fn costing(self, dollars: f64) -> Self {
        self.with(|reply| reply.usage.get_or_insert_default().cost = Some(Money::from_dollars(dollars)))
    }

    /// Streams `text` first. A failure is then one that may be billed.
    pub fn after_streaming(self, text: &str) -> Self {
        let result = self.result.map_err(|error| ModelError { maybe_billed: true, ..error });
        Self { streamed: text.to_owned(), result, ..self }
    }
}

/// A request, and the model that it went to.
#[derive(Clone, Debug)]
pub struct Seen {
    pub model: String,
    pub request: Request,
}

impl Seen {
    pub fn bot(&self) -> &str {
        let introduction = self.request.system.strip_prefix("You are ");
        introduction.and_then(|rest| rest.split(',').next()).unwrap_or_default()
    }

    pub fn tools(&self) -> Vec<&str> {
        self.request.tools.iter().map(|tool| tool.name.as_str()).collect()
    }

    /// Of every turn.
    pub fn text(&self) -> String {
        self.request.turns.iter().map(text_of).collect::<Vec<_>>().join("\n")
    }

    /// The text of the last turn.
    pub fn last(&self) -> &str {
        self.request.turns.last().map(text_of).unwrap_or_default()
    }

    /// The text of the turns since the model last spoke.
    pub fn news(&self) -> String {
        let turns = self.request.turns.iter().rev().take_while(|turn| matches!(turn, Turn::User { .. }));
        turns.map(text_of).collect()
    }

    /// The bytes of each image that a person sent.
    pub fn images(&self) -> Vec<Bytes> {
        let images = self.request.turns.iter().flat_map(|turn| match turn {
            Turn::User { images, .. } => images.as_slice(),
            _ => &[],
        });
        images.map(|image| image.bytes.clone()).collect()
    }

    /// Each tool result, as `Err` if it is marked as an error.
    pub fn results(&self) -> Vec<Result<&str, &str>> {
        let results = self.request.turns.iter().filter_map(|turn| match turn {
            Turn::ToolResult { text, is_error, .. } => {
                Some(if *is_error { Err(&**text) } else { Ok(&**text) })
            }
            _ => None,
        });
        results.collect()
    }

    /// The last turn, which must be a failed call's result.
    #[track_caller]
    pub fn error(&self) -> &str {
        let last = self.request.turns.last();
        assert!(matches!(last, Some(Turn::ToolResult { is_error: true, .. })), "{last:?} is no error");
        self.last()
    }
}

fn text_of(turn: &Turn) -> &str {
    let (Turn::User { text, .. } | Turn::Assistant { text, .. } | Turn::ToolResult { text, .. }) = turn;
    text
}

type Rule = Box<dyn FnMut(&Seen) -> Step + Send>;

/// Stands for every model of the fleet. A request that nothing is scripted for fails the test.
#[derive(Clone)]
pub struct Models {
    state: Arc<Mutex<State>>,
    pulse: Pulse,
}

#[derive(Default)]
struct State {
    script: VecDeque<Step>,
    rule: Option<Rule>,
    seen: Vec<Seen>,
    may_rewrite: bool,
}

impl Models {
    pub(super) fn new(pulse: &Pulse) -> Self {
        Self { state: Arc::default(), pulse: pulse.clone() }
    }

    /// Adds steps, of which each request takes the next.
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        lock(&self.state).script.extend(steps);
    }

    /// Answers whatever comes after the script has run out.
    pub fn answer(&self, rule: impl FnMut(&Seen) -> Step + Send + 'static) {
        lock(&self.state).rule = Some(Box::new(rule));
    }

    /// For tests of erasure and fitting, where a request need not extend the one before it.
    pub fn allow_new_prefixes(&self) {
        lock(&self.state).may_rewrite = true;
    }

    pub fn seen(&self) -> Vec<Seen> {
        lock(&self.state).seen.clone()
    }

    pub fn count(&self) -> usize {
        lock(&self.state).seen.len()
    }

    pub fn last(&self) -> Seen {
        self.seen().pop().expect("a request was made")
    }

    /// The bot behind each request.
    pub fn bots(&self) -> Vec<String> {
        self.seen().iter().map(|seen| seen.bot().to_owned()).collect()
    }

    pub(super) fn named(&self, name: &str) -> Arc<dyn Model> {
        Arc::new(Named { name: name.to_owned(), models: self.clone() })
    }

    fn step_for(&self, seen: Seen) -> Step {
        let mut state = lock(&self.state);
        let key = &seen.request.cache_key;
        let before = state.seen.iter().rfind(|before| before.request.cache_key == *key);
        let mut fault = check(&seen.request).err();
        if !state.may_rewrite && before.is_some_and(|before| rewrites(before, &seen)) {
            fault = Some("it does not extend the one before it");
        }
        let step = state.script.pop_front().or_else(|| Some(state.rule.as_mut()?(&seen)));
        let fault = fault.or(step.is_none().then_some("nothing is scripted for it"));
        let number = state.seen.len();
        self.pulse.send_modify(|vitals| {
            vitals
                .faults
                .extend(fault.map(|fault| format!("request {number}: {fault}: {:#?}", seen.request.turns)));
        });
        state.seen.push(seen);
        step.unwrap_or_else(|| fails(ModelErrorKind::Permanent, "unscripted")).with(|reply| {
            reply
                .calls
                .iter_mut()
                .zip(0..)
                .for_each(|(call, index)| call.id = format!("call-{number}-{index}"));
        })
    }
}

struct Named {
    name: String,
    models: Models,
}

#[async_trait]
impl Model for Named {
    async fn call(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, ModelError> {
        let step = self.models.step_for(Seen { model: self.name.clone(), request: request.clone() });
        step.streamed.split_inclusive(' ').for_each(on_text);
        if let Some(hold) = &step.hold {
            hold.wait(&self.models.pulse).await;
        }
        step.result
    }
}

/// What [`Request`] promises.
fn check(request: &Request) -> Result<(), &'static str> {
    if !request.tools.is_sorted_by(|a, b| a.name < b.name) {
        return Err("its tools are not sorted");
    }
    if !matches!(request.turns.first(), Some(Turn::User { .. })) {
        return Err("it does not start with a user turn");
    }
    if matches!(request.turns.last(), Some(Turn::Assistant { .. })) {
        return Err("it ends with the assistant's turn");
    }
    let mut open: Vec<&String> = Vec::new();
    for turn in &request.turns {
        match turn {
            Turn::ToolResult { call_id, .. } if open.contains(&call_id) => open.retain(|id| *id != call_id),
            Turn::ToolResult { .. } => return Err("a result has no call"),
            _ if !open.is_empty() => return Err("a call has no result"),
            Turn::Assistant { calls, .. } => open.extend(calls.iter().map(|call| &call.id)),
            Turn::User { .. } => {}
        }
    }
    if open.is_empty() { Ok(()) } else { Err("a call has no result") }
}

/// Whether a conversation's history changed although its model, instructions and tools did not.
fn rewrites(before: &Seen, now: &Seen) -> bool {
    let (old, new) = (&before.request, &now.request);
    let same_head = before.model == now.model && old.system == new.system && old.tools == new.tools;
    // A checker's requests stand alone, and name no bot.
    same_head && !now.bot().is_empty() && !new.turns.starts_with(&old.turns)
}
