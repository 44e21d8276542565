//! The gateway: sessions that number their events, and replay them to a socket that resumes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Query, State};
use axum::http::Uri;
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::Shared;
use super::world::{self, GUILD, World};
use crate::stage::Bot;

const GUILDS: u64 = 1;
const GUILD_MESSAGES: u64 = 1 << 9;
const DIRECT_MESSAGES: u64 = 1 << 12;
const MESSAGE_CONTENT: u64 = 1 << 15;
const RESUME_WINDOW: Duration = Duration::from_secs(180);
pub const DAILY_IDENTIFIES: u32 = 1000;

pub struct Session {
    id: String,
    bot: Bot,
    intents: u64,
    /// Every event so far. The first has the sequence number 1.
    log: Vec<String>,
    socket: UnboundedSender<Out>,
    lost_at: Option<Instant>,
    pub deaf: bool,
}

#[derive(Clone)]
pub enum Out {
    Frame(String),
    Close(u16),
    /// Ends the connection with no closing frame.
    Cut,
}

impl Session {
    fn log(&mut self, name: &str, data: &Value) -> Out {
        let frame = json!({ "op": 0, "s": self.log.len() + 1, "t": name, "d": data }).to_string();
        self.log.push(frame.clone());
        Out::Frame(frame)
    }

    fn dispatch(&mut self, name: &str, data: &Value) {
        let frame = self.log(name, data);
        let _ = self.socket.send(frame);
    }
}

impl World {
    /// Tells each bot that can see the channel and has asked for such events.
    pub fn announce(&mut self, name: &str, channel: u64, data: &Value) {
        let intent = match name {
            "THREAD_CREATE" => GUILDS,
            _ if self.is_direct(channel) => DIRECT_MESSAGES,
            _ => GUILD_MESSAGES,
        };
        for bot in Bot::BOTH {
            if !self.sees(bot, channel) {
                continue;
            }
            let lost = std::mem::take(&mut self.account(bot).lose_next_event);
            for session in self.sessions_of(bot).filter(|session| session.intents & intent != 0) {
                let mut data = data.clone();
                if intent == GUILD_MESSAGES
                    && session.intents & MESSAGE_CONTENT == 0
                    && data["content"]
                        .as_str()
                        .is_some_and(|text| !text.contains(&format!("<@{}>", world::user(bot))))
                {
                    (data["content"], data["attachments"]) = (json!(""), json!([]));
                }
                let frame = session.log(name, &data);
                if !lost {
                    let _ = session.socket.send(frame);
                }
            }
        }
    }

    pub fn tell(&mut self, bot: Bot, name: &str, data: &Value) {
        self.sessions_of(bot).for_each(|session| session.dispatch(name, data));
    }

    pub fn push(&mut self, bot: Bot, out: &Out) {
        self.sessions_of(bot).for_each(|session| drop(session.socket.send(out.clone())));
    }

    fn sessions_of(&mut self, bot: Bot) -> impl Iterator<Item = &mut Session> {
        self.sessions.retain(|session| session.lost_at.is_none_or(|at| at.elapsed() < RESUME_WINDOW));
        self.sessions.iter_mut().filter(move |session| session.bot == bot)
    }

    fn identify(&mut self, data: &Value, socket: &UnboundedSender<Out>) -> Result<(), u16> {
        let bot = self.sign_in(data["token"].as_str().unwrap_or_default()).ok_or(4004_u16)?;
        let intents = data["intents"].as_u64().ok_or(4013_u16)?;
        if !data["properties"].is_object() {
            return Err(4002);
        }
        let account = self.account(bot);
        account.identifies += 1;
        account.revoked = account.identifies > DAILY_IDENTIFIES;
        if intents & MESSAGE_CONTENT != 0 && !account.content_intent {
            return Err(4014);
        }
        let id = format!("{:x}", self.next_id());
        let ready = json!({
            "v": 10, "user": world::user_json(world::user(bot)), "session_id": id,
            "guilds": [{ "id": GUILD.to_string(), "unavailable": true }],
            "resume_gateway_url": format!("ws://{}/resume", self.address),
            "application": { "id": world::user(bot).to_string(), "flags": 0 },
        });
        let mut session =
            Session { id, bot, intents, log: Vec::new(), socket: socket.clone(), lost_at: None, deaf: false };
        session.dispatch("READY", &ready);
        session.dispatch("GUILD_CREATE", &json!({ "id": GUILD.to_string(), "roles": world::roles_json() }));
        self.sessions.push(session);
        Ok(())
    }

    fn resume(
        &mut self,
        data: &Value,
        socket: &UnboundedSender<Out>,
        at_resume_url: bool,
    ) -> Result<(), u16> {
        let bot = self.sign_in(data["token"].as_str().unwrap_or_default()).ok_or(4004_u16)?;
        let allowed = self.resumable && at_resume_url;
        let Some(session) = self.sessions_of(bot).find(|session| allowed && data["session_id"] == session.id)
        else {
            let _ = socket.send(Out::Frame(json!({ "op": 9, "d": false }).to_string()));
            return Ok(());
        };
        let missed = data["seq"].as_u64().and_then(|seq| session.log.get(seq as usize..)).ok_or(4007_u16)?;
        missed.iter().for_each(|frame| drop(socket.send(Out::Frame(frame.clone()))));
        let _ = std::mem::replace(&mut session.socket, socket.clone()).send(Out::Cut);
        (session.lost_at, session.deaf) = (None, false);
        session.dispatch("RESUMED", &Value::Null);
        Ok(())
    }

    /// An error is the code to close with.
    fn hear(&mut self, text: &str, socket: &UnboundedSender<Out>, at_resume_url: bool) -> Result<(), u16> {
        let frame: Value = serde_json::from_str(text).map_err(|_| 4002_u16)?;
        let session = self.sessions.iter().find(|session| session.socket.same_channel(socket));
        match (frame["op"].as_u64(), session) {
            (Some(1), Some(Session { deaf: true, .. })) => Ok(()),
            (Some(1), _) => socket.send(Out::Frame(json!({ "op": 11 }).to_string())).map_err(|_| 4000),
            (Some(2 | 6), Some(_)) => Err(4005),
            (Some(2), None) => self.identify(&frame["d"], socket),
            (Some(6), None) => self.resume(&frame["d"], socket, at_resume_url),
            (_, None) => Err(4003),
            _ => Err(4001),
        }
    }
}

pub async fn upgrade(
    State(world): State<Shared>,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    request: WebSocketUpgrade,
) -> Response {
    let current = query.get("v").is_some_and(|version| version == "10");
    request.on_upgrade(move |socket| serve(world, socket, current, uri.path() == "/resume"))
}

async fn serve(world: Shared, mut socket: WebSocket, current: bool, at_resume_url: bool) {
    let (sender, mut outgoing) = unbounded_channel();
    let interval = world.lock().heartbeat;
    let hello = json!({ "op": 10, "d": { "heartbeat_interval": interval.as_millis() as u64 } });
    let _ = sender.send(if current { Out::Frame(hello.to_string()) } else { Out::Close(4012) });

    let mut closed_for_good = false;
    loop {
        tokio::select! {
            Some(out) = outgoing.recv() => {
                let message = match out {
                    Out::Frame(text) => Message::text(text),
                    Out::Close(code) => Message::Close(Some(CloseFrame { code, reason: "".into() })),
                    Out::Cut => break,
                };
                if socket.send(message).await.is_err() {
                    break;
                }
            }
            incoming = socket.recv() => match incoming {
                Some(Ok(Message::Text(text))) => {
                    if let Err(code) = world.lock().hear(&text, &sender, at_resume_url) {
                        let _ = sender.send(Out::Close(code));
                    }
                }
                Some(Ok(Message::Close(frame))) => closed_for_good = frame.is_some_and(|frame| frame.code <= 1001),
                Some(Ok(_)) => {}
                _ => break,
            },
        }
    }
    world.lock().sessions.retain_mut(|session| {
        let ours = session.socket.same_channel(&sender);
        if ours {
            session.lost_at = Some(Instant::now());
        }
        !(ours && closed_for_good)
    });
}
