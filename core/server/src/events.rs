//! `GET /v1/events`, and the events that it shares with a streamed `POST /v1/messages`.

use axum::response::Response;
use baton_service::api::{Activity, Outcome, Receipt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::error::RecvError;

use crate::route::{Caller, Refusal, Route, Scope};
use crate::sse::{self, Sink};

pub(crate) fn routes() -> Vec<Route> {
    vec![Route::get("/v1/events", Scope::FleetRead, "Follow all that happens", follow).streams::<Event>()]
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The first of an exchange: the message is stored.
    Receipt(Receipt),
    /// The last of an exchange.
    End { outcome: Outcome },
    /// The client read too slowly. The messages that it missed can be listed.
    Lagged { missed: u64 },
    /// The last of a stream that was cut short.
    Error { message: String },
    #[serde(untagged)]
    Activity(Activity),
}

impl Event {
    pub(crate) fn error(refusal: Refusal) -> Self {
        Self::Error { message: refusal.message() }
    }
}

async fn follow(caller: Caller) -> Response {
    // Before the headers go out, so that a client that has them misses nothing.
    let mut feed = caller.engine.feed();
    let write = |sink: Sink| async move {
        loop {
            match feed.next().await {
                Ok(activity) => sink.json(&activity).await,
                Err(RecvError::Lagged(missed)) => sink.json(&Event::Lagged { missed }).await,
                Err(RecvError::Closed) => return Err(Refusal::stopping()),
            }
        }
    };
    sse::respond(&caller, write, Event::error)
}
