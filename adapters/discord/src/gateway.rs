//! One gateway socket: signing in, heartbeats, and events in the order that they came.

use std::time::Duration;

use baton_http::{Message, Socket, open_socket};
use baton_protocol::{AdapterError, Host, Secret};
use futures::{SinkExt, StreamExt};
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serenity::constants::{GATEWAY_VERSION, Opcode, close_codes};
use serenity::model::gateway::GatewayIntents;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

use crate::rest::BAD_TOKEN;

const INTENTS: GatewayIntents =
    GatewayIntents::GUILDS.union(GatewayIntents::GUILD_MESSAGES).union(GatewayIntents::DIRECT_MESSAGES);
const TIMEOUT: Duration = Duration::from_secs(20);
/// A large server arrives as one event.
const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// What it takes to have missed events replayed, for a few minutes after a socket is lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Session {
    pub id: String,
    pub url: String,
    /// The last event that has been dealt with.
    pub seq: u64,
    /// There are posts that this session will not bring, and they have not been read yet.
    pub behind: bool,
}

pub(crate) enum Start {
    Resume(Session),
    Identify { with_content: bool },
}

pub(crate) struct Dispatch {
    pub seq: u64,
    pub name: String,
    pub data: Value,
}

/// Why a socket is of no more use.
pub(crate) enum End {
    /// The session may be resumed.
    Dropped(String),
    SessionOver,
    NeedsOperator(String),
}

#[derive(Deserialize)]
struct Frame {
    op: Opcode,
    #[serde(default)]
    d: Value,
    s: Option<u64>,
    t: Option<String>,
}

/// Dropping it sends no closing frame, which would end the session too.
pub(crate) struct Gateway<'a> {
    socket: Socket,
    host: &'a dyn Host,
    interval: Duration,
    seq: Option<u64>,
}

impl<'a> Gateway<'a> {
    /// Connects and waits for Discord's Hello.
    pub async fn open(mut url: Url, host: &'a dyn Host) -> Result<Self, AdapterError> {
        url.set_query(Some(&format!("v={GATEWAY_VERSION}&encoding=json")));
        let greeted = async {
            let socket =
                open_socket(&url, HeaderMap::new(), MAX_MESSAGE_BYTES).await.map_err(|e| e.to_string())?;
            let mut gateway = Self { socket, host, interval: Duration::ZERO, seq: None };
            let hello = gateway.receive().await.ok().filter(|frame| frame.op == Opcode::Hello);
            let interval = hello.and_then(|hello| hello.d.get("heartbeat_interval")?.as_u64());
            gateway.interval = Duration::from_millis(interval.ok_or("it sent no Hello")?.clamp(100, 300_000));
            Ok(gateway)
        };
        let opened = timeout(TIMEOUT, greeted).await.unwrap_or_else(|_| Err("timed out".to_owned()));
        opened
            .map_err(|reason| AdapterError::Transient(format!("could not reach Discord's gateway: {reason}")))
    }

    /// Signs in, and then passes events on until the socket ends.
    pub async fn run(mut self, token: &Secret, start: Start, events: mpsc::Sender<Dispatch>) -> End {
        let token = token.expose();
        let signed_in = match start {
            Start::Resume(Session { id, seq, .. }) => {
                self.seq = Some(seq);
                self.send(Opcode::Resume, json!({ "token": token, "session_id": id, "seq": seq })).await
            }
            Start::Identify { with_content } => {
                let mut intents = INTENTS;
                intents.set(GatewayIntents::MESSAGE_CONTENT, with_content);
                let properties = json!({ "os": std::env::consts::OS, "browser": "baton", "device": "baton" });
                let identify = json!({ "token": token, "intents": intents.bits(), "properties": properties });
                self.send(Opcode::Identify, identify).await
            }
        };
        match signed_in {
            Ok(()) => self.pump(&events).await.unwrap_or_else(|end| end),
            Err(end) => end,
        }
    }

    async fn pump(&mut self, events: &mpsc::Sender<Dispatch>) -> Result<End, End> {
        let mut next_beat = Instant::now() + self.interval / 2;
        let mut answered = true;
        loop {
            // Frames first: after a stall, the heartbeat's answer may be waiting among them.
            let frame = tokio::select! {
                biased;
                frame = self.receive(), if !answered || Instant::now() < next_beat => frame?,
                () = sleep_until(next_beat) => {
                    if !answered {
                        return Ok(End::Dropped("it stopped answering heartbeats".to_owned()));
                    }
                    self.send(Opcode::Heartbeat, json!(self.seq)).await?;
                    (answered, next_beat) = (false, Instant::now() + self.interval);
                    continue;
                }
            };
            match (frame.op, frame.s, frame.t) {
                (Opcode::Dispatch, Some(seq), Some(name)) => {
                    self.seq = Some(seq);
                    let passed = events.send(Dispatch { seq, name, data: frame.d }).await;
                    passed.map_err(|_| End::Dropped("nobody is listening".to_owned()))?;
                }
                (Opcode::Heartbeat, ..) => self.send(Opcode::Heartbeat, json!(self.seq)).await?,
                (Opcode::HeartbeatAck, ..) => answered = true,
                (Opcode::InvalidSession, ..) if frame.d != true => return Ok(End::SessionOver),
                (Opcode::Reconnect | Opcode::InvalidSession, ..) => {
                    return Ok(End::Dropped("it asked for a new connection".to_owned()));
                }
                _ => self.host.skipped("unknown gateway frame"),
            }
        }
    }

    async fn send(&mut self, op: Opcode, data: Value) -> Result<(), End> {
        let frame = Message::text(json!({ "op": op, "d": data }).to_string());
        let sent = timeout(TIMEOUT, self.socket.send(frame)).await.map_err(dropped)?;
        sent.map_err(dropped)
    }

    async fn receive(&mut self) -> Result<Frame, End> {
        loop {
            match self.socket.next().await.transpose().map_err(dropped)? {
                Some(Message::Close(Some(frame))) => return Err(closed(frame.code.into())),
                Some(Message::Close(None)) | None => return Err(dropped("the socket closed")),
                Some(Message::Ping(_) | Message::Pong(_)) => {}
                Some(message) => match serde_json::from_slice(&message.into_data()) {
                    Ok(frame) => return Ok(frame),
                    Err(_) => {
                        tracing::warn!("skipped a malformed frame from Discord's gateway");
                        self.host.skipped("malformed gateway frame");
                    }
                },
            }
        }
    }
}

fn dropped(reason: impl ToString) -> End {
    End::Dropped(reason.to_string())
}

fn closed(code: u16) -> End {
    use close_codes::*;
    match code {
        AUTHENTICATION_FAILED => End::NeedsOperator(BAD_TOKEN.to_owned()),
        // The next session asks only for what is allowed by then.
        DISALLOWED_GATEWAY_INTENTS => End::SessionOver,
        SHARDING_REQUIRED => End::NeedsOperator(
            "the bot is in more than the 2,500 servers that one connection serves".to_owned(),
        ),
        INVALID_SHARD..=INVALID_GATEWAY_INTENTS => End::NeedsOperator(format!(
            "Discord no longer accepts how Baton signs in (code {code}); upgrade Baton"
        )),
        NOT_AUTHENTICATED | INVALID_SEQUENCE | SESSION_TIMEOUT => End::SessionOver,
        _ => dropped(format!("it closed with code {code}")),
    }
}
