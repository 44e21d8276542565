//! Server-sent events, each one line of JSON.

use std::convert::Infallible;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse as _, Response};
use serde::Serialize;
use tokio::sync::mpsc;

use crate::auth::Caller;
use crate::refusal::{Refusal, Result};

/// A client that falls further behind holds up its own writer, and nothing else.
const BUFFERED: usize = 64;

#[derive(Clone)]
pub struct Sink(mpsc::Sender<Event>);

impl Sink {
    pub async fn json(&self, event: &impl Serialize) {
        self.line(&serde_json::to_string(event).unwrap_or_default()).await;
    }

    pub async fn line(&self, line: &str) {
        self.0.send(Event::default().data(line)).await.ok();
    }
}

/// Streams what `write` sends until it ends, the client leaves or the caller is gone. A stream that
/// is cut short ends with the event that `failure` makes.
pub fn respond<F, E>(caller: &Caller, write: impl FnOnce(Sink) -> F, failure: fn(Refusal) -> E) -> Response
where
    F: Future<Output = Result<()>> + Send + 'static,
    E: Serialize + Send + Sync + 'static,
{
    let (sender, mut receiver) = mpsc::channel(BUFFERED);
    let (sink, caller) = (Sink(sender), caller.clone());
    let writing = write(sink.clone());
    tokio::spawn(async move {
        let written = tokio::select! {
            written = writing => written,
            refusal = caller.gone() => Err(refusal),
            () = sink.0.closed() => Ok(()),
        };
        if let Err(refusal) = written {
            sink.json(&failure(refusal)).await;
        }
    });
    let events = futures::stream::poll_fn(move |context| {
        receiver.poll_recv(context).map(|event| event.map(Ok::<_, Infallible>))
    });
    // Without this header, nginx holds a stream back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response()
}
