//! OpenAI's Chat Completions API, in which `model` is a bot or a room.

mod content;
mod request;

use std::time::SystemTime;

use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Response};
use baton_service::api::{Activity, Exchange, Submission};
use serde_json::{Value, json};

use self::content::Content;
use self::request::Request;
use crate::route::{Body, Caller, Json, Path, Refusal, Result, Route, Scope};
use crate::sse::Sink;
use crate::{Member, Roster, sse};

/// The engine's names for the fields, and OpenAI's.
const FIELDS: [(&str, &str); 3] = [("to", "model"), ("thread", "user"), ("text", "messages")];

/// The answers' shapes are OpenAI's to define.
pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/chat/completions", Scope::Chat, "Talk to a bot or a room, as to OpenAI", complete)
            .answers::<Value>(StatusCode::OK)
            .streams::<Value>(),
        Route::get("/v1/models", Scope::Chat, "List the bots and rooms, as OpenAI's models", models),
        Route::get("/v1/models/{model}", Scope::Chat, "Show a bot or a room, as OpenAI's model", model),
    ]
}

async fn complete(caller: Caller, Body(request): Body<Request>) -> Result<Response> {
    let talk_only = !caller.credential.allows(Scope::All);
    let exchange = caller.engine.exchange(Submission { talk_only, ..request.submission()? }).await;
    let exchange = exchange.map_err(|error| Refusal::from(error).renamed(&FIELDS))?;
    let completion = Completion {
        exchange,
        content: Content::new(caller.engine.fleet().rooms.contains_key(request.model.as_str())),
        model: request.model.clone(),
        created: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
    };
    if request.streams() {
        let write = |sink| completion.stream(sink, request.wants_usage());
        return Ok(sse::respond(&caller, write, |refusal| refusal.body()));
    }
    let whole = tokio::select! {
        whole = completion.whole() => whole,
        refusal = caller.gone() => Err(refusal),
    };
    Ok(match whole {
        Ok(whole) => Json(whole).into_response(),
        // The message is stored and will be answered, so a retry would be paid for twice.
        Err(refusal) => ([("x-should-retry", "false")], refusal).into_response(),
    })
}

async fn models(caller: Caller) -> Json<Value> {
    let models: Vec<Value> = Roster::of(&caller.engine.fleet()).members().map(as_model).collect();
    Json(json!({ "object": "list", "data": models }))
}

async fn model(caller: Caller, Path(name): Path<String>) -> Result<Json<Value>> {
    let roster = Roster::of(&caller.engine.fleet());
    let found = roster.members().find(|member| member.name == name.as_str());
    let missing = || Refusal::missing("model", "`model` names no bot or room");
    found.map(as_model).map(Json).ok_or_else(missing)
}

fn as_model(member: &Member) -> Value {
    json!({ "id": member.name, "object": "model", "created": 0, "owned_by": "baton" })
}

/// A failed run completes like any other, with its notice as the text: on an error status the
/// official clients would ask again, and pay again.
struct Completion {
    exchange: Exchange,
    content: Content,
    model: String,
    created: u64,
}

impl Completion {
    async fn whole(mut self) -> Result<Value> {
        let mut text = String::new();
        while let Some(activity) = self.exchange.next().await? {
            if matches!(activity, Activity::Message { .. }) {
                text += &self.content.add(&activity);
            }
        }
        text += &self.content.end(self.exchange.outcome());
        let message = json!({ "role": "assistant", "content": text, "refusal": null });
        let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": "stop" });
        let mut whole = self.envelope("chat.completion", json!([choice]));
        whole["usage"] = self.usage().await?;
        Ok(self.with_outcome(whole))
    }

    async fn stream(mut self, sink: Sink, with_usage: bool) -> Result<()> {
        sink.json(&self.chunk(json!({ "role": "assistant", "content": "" }), None)).await;
        while let Some(activity) = self.exchange.next().await? {
            let text = self.content.add(&activity);
            self.send(&sink, text).await;
        }
        let text = self.content.end(self.exchange.outcome());
        self.send(&sink, text).await;
        sink.json(&self.with_outcome(self.chunk(json!({}), Some("stop")))).await;
        if with_usage {
            let mut last = self.envelope("chat.completion.chunk", json!([]));
            last["usage"] = self.usage().await?;
            sink.json(&last).await;
        }
        sink.line("[DONE]").await;
        Ok(())
    }

    async fn send(&self, sink: &Sink, text: String) {
        if !text.is_empty() {
            sink.json(&self.chunk(json!({ "content": text }), None)).await;
        }
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        let choice = json!({ "index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason });
        self.envelope("chat.completion.chunk", json!([choice]))
    }

    fn envelope(&self, object: &str, choices: Value) -> Value {
        let id = format!("chatcmpl-{}", self.exchange.receipt.id);
        json!({ "id": id, "object": object, "created": self.created, "model": self.model, "choices": choices })
    }

    fn with_outcome(&self, mut envelope: Value) -> Value {
        envelope["baton"] =
            json!({ "thread": self.exchange.receipt.thread, "outcome": self.exchange.outcome() });
        envelope
    }

    async fn usage(&self) -> Result<Value> {
        let tokens = self.exchange.tokens().await?;
        Ok(json!({
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input.saturating_add(tokens.output),
            "prompt_tokens_details": { "cached_tokens": tokens.cached },
        }))
    }
}
