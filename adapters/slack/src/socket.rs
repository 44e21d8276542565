//! Socket Mode: events over a WebSocket that we open.

use std::time::Duration;

use baton_http::{FrameError, Message, open_socket};
use baton_protocol::{AdapterError, Secret};
use futures::{SinkExt, StreamExt};
use http::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use crate::adapter::Slack;
use crate::api::{Api, CALL_TIMEOUT};
use crate::payload::{self, Skip};

/// After this much silence we ping, and after as much again the socket counts as dead.
const QUIET: Duration = Duration::from_secs(15);
const MAX_FRAME: usize = 4 << 20;
/// Frames that are already waiting share one commit, so that a burst is acknowledged in time.
const MAX_BATCH: usize = 100;

pub struct Socket(baton_http::Socket);

/// Asks for a socket's address, which opens nothing yet.
pub async fn request_url(api: &Api, app_token: &Secret) -> Result<String, AdapterError> {
    #[derive(Deserialize)]
    struct Opened {
        url: String,
    }
    match api.call_as::<Opened>(("app_token", app_token), "apps.connections.open", &[]).await {
        Ok((opened, _)) => Ok(opened.url),
        Err(failure) if failure.is("missing_scope") => Err(AdapterError::NeedsOperator(
            "`app_token` lacks the scope connections:write; make an app-level token that has it".into(),
        )),
        Err(failure) => Err(failure.into()),
    }
}

impl Socket {
    pub async fn open(api: &Api, app_token: &Secret) -> Result<Self, AdapterError> {
        let is_fit =
            |url: &Url| url.scheme() == "wss" || (url.scheme() == "ws" && api.url.scheme() == "http");
        let url = Url::parse(&request_url(api, app_token).await?).ok().filter(is_fit);
        let url = url.ok_or_else(|| broken("its address is not a wss:// URL"))?;
        let opened = timeout(CALL_TIMEOUT, open_socket(&url, HeaderMap::new(), MAX_FRAME)).await;
        Ok(Self(opened.map_err(broken)?.map_err(broken)?))
    }

    /// Stores and acknowledges events until the socket ends. `Ok` if Slack asked for a new one.
    pub async fn receive(&mut self, slack: &Slack) -> Result<(), AdapterError> {
        let mut socket = (&mut self.0).ready_chunks(MAX_BATCH);
        let mut pinged = false;
        loop {
            let frames = match timeout(QUIET, socket.next()).await {
                Ok(frames) => frames.ok_or_else(|| broken("Slack closed it"))?,
                Err(_) if pinged => return Err(broken("it went silent")),
                Err(_) => {
                    pinged = true;
                    socket.send(Message::Ping(Default::default())).await.map_err(broken)?;
                    continue;
                }
            };
            pinged = false;

            let mut batch = Batch::default();
            frames.into_iter().for_each(|frame| batch.add(frame, slack));
            // Once acknowledged, an event is never delivered again, so it must be stored first.
            slack.spool.accept(batch.readings).await?;
            for id in batch.envelopes {
                socket.send(Message::text(json!({ "envelope_id": id }).to_string())).await.map_err(broken)?;
            }
            if let Some(ending) = batch.ending {
                return ending;
            }
        }
    }
}

#[derive(Default)]
struct Batch {
    readings: Vec<Result<payload::Signal, Skip>>,
    envelopes: Vec<String>,
    ending: Option<Result<(), AdapterError>>,
}

impl Batch {
    fn add(&mut self, frame: Result<Message, FrameError>, slack: &Slack) {
        let frame: Value = match frame {
            Ok(Message::Text(text)) => serde_json::from_str(&text).unwrap_or_default(),
            Ok(Message::Binary(_)) => Value::Null,
            Ok(_) => return,
            Err(error) => return self.end(Err(broken(error))),
        };
        self.envelopes.extend(frame["envelope_id"].as_str().map(str::to_owned));
        match frame["type"].as_str() {
            Some("events_api" | "interactive") => {
                self.readings.push(payload::read(&frame["payload"], &slack.me))
            }
            Some("hello") => {
                if let Some(sockets @ 2..) = frame["num_connections"].as_u64() {
                    tracing::warn!(
                        sockets,
                        "this Slack app has other sockets open, which take a share of its events"
                    );
                }
            }
            Some("disconnect") => self.end(match frame["reason"].as_str() {
                Some("warning" | "refresh_requested") => Ok(()),
                Some("link_disabled") => Err(AdapterError::NeedsOperator(
                    "Socket Mode was switched off; switch it on in the app's settings".into(),
                )),
                reason => Err(broken(reason.unwrap_or("Slack closed it"))),
            }),
            Some(other) => self.readings.push(Err(payload::unknown(other))),
            None => self.readings.push(Err(Skip::Malformed)),
        }
    }

    fn end(&mut self, ending: Result<(), AdapterError>) {
        self.ending.get_or_insert(ending);
    }
}

fn broken(why: impl std::fmt::Display) -> AdapterError {
    AdapterError::Transient(format!("no socket to Slack: {why}"))
}
