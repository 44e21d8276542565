//! What the fake remembers, and the events that each change sets off.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ops::Bound;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use super::Mode;
use super::files::StoredFile;
use super::server::Form;
use crate::stage::{Bot, Fault};

pub const TEAM: &str = "T0TEAM001";
pub const CHANNEL: &str = "C0SHARED1";
pub const PERSON: &str = "U0PERSON1";

const SCOPES: &str = "app_mentions:read chat:write channels:history groups:history im:history mpim:history \
    channels:read groups:read im:read mpim:read im:write reactions:write files:read files:write users:read \
    assistant:write";

pub struct Workspace {
    pub url: String,
    pub mode: Mode,
    pub apps: [App; 2],
    pub person: Value,
    /// The shared channel's record, and those in it besides the person and the bots.
    pub channel: Value,
    pub bystanders: Vec<Value>,
    /// By `ts`, which here is unique across channels and sorts as text.
    pub messages: BTreeMap<String, Message>,
    pub files: HashMap<String, StoredFile>,
    pub calls: Vec<(String, Form)>,
    pub slowed: Vec<(String, Form)>,
    pub delays: HashMap<String, Duration>,
    pub refusals: HashMap<String, &'static str>,
    pub muted: bool,
    pub clock_ahead: Duration,
    outgoing: mpsc::UnboundedSender<(Bot, Value)>,
    last_micros: u128,
}

#[derive(Default)]
pub struct App {
    pub name: String,
    pub user: String,
    pub bot_id: String,
    pub bot_token: String,
    pub app_token: String,
    pub signing_secret: String,
    pub scopes: Vec<&'static str>,
    pub revoked: bool,
    /// Its DM with the person, once opened.
    pub direct: Option<String>,
    pub request_url: Option<String>,
    pub cut_next_request: bool,
    pub tickets: HashSet<String>,
    pub sockets: VecDeque<mpsc::UnboundedSender<String>>,
    pub awaited: HashMap<String, oneshot::Sender<()>>,
    pub acks: watch::Sender<usize>,
    pub faults: VecDeque<Fault>,
    /// The view that it last published for the person.
    pub home: watch::Sender<Value>,
    pub recent_calls: HashMap<String, VecDeque<Instant>>,
}

impl App {
    fn new(name: &str, number: u8) -> Self {
        Self {
            name: name.to_owned(),
            user: format!("U0BOT000{number}"),
            bot_id: format!("B0BOT000{number}"),
            bot_token: format!("xoxb-fake-{name}"),
            app_token: format!("xapp-fake-{name}"),
            signing_secret: format!("signing-fake-{name}"),
            scopes: SCOPES.split_whitespace().collect(),
            ..Self::default()
        }
    }

    /// Each frame goes to just one of the app's sockets, in turn.
    pub fn send_frame(&mut self, frame: String) -> bool {
        self.sockets.retain(|socket| !socket.is_closed());
        self.sockets.rotate_left(self.sockets.len().min(1));
        self.sockets.front().is_some_and(|socket| socket.send(frame).is_ok())
    }
}

#[derive(Clone, Default)]
pub struct Message {
    pub ts: String,
    pub channel: String,
    pub user: String,
    pub thread: Option<String>,
    pub subtype: Option<&'static str>,
    pub text: String,
    pub blocks: Value,
    pub cards: Value,
    /// Of a message that was streamed: its steps' titles and states by id, and whether it still is.
    pub steps: BTreeMap<String, (String, String)>,
    pub is_streaming: bool,
    pub is_voice: bool,
    pub metadata: Value,
    pub files: Vec<String>,
    pub edited: Option<String>,
    pub reactions: HashSet<(Bot, String)>,
    pub pinged: bool,
}

impl Message {
    pub fn new(channel: &str, user: &str, thread: Option<String>, text: &str) -> Self {
        Self { channel: channel.into(), user: user.into(), thread, text: text.into(), ..Self::default() }
    }

    pub fn buttons(&self) -> Vec<&Value> {
        let blocks = self.blocks.as_array().into_iter().flatten();
        blocks.filter_map(|block| block["elements"].as_array()).flatten().collect()
    }
}

impl Workspace {
    pub fn new(url: String, mode: Mode, outgoing: mpsc::UnboundedSender<(Bot, Value)>) -> Self {
        Self {
            url,
            mode,
            apps: [App::new("first", 1), App::new("second", 2)],
            person: json!({
                "id": PERSON, "team_id": TEAM, "name": "person", "is_bot": false, "is_restricted": false,
                "profile": {"display_name": "", "real_name": "Person"},
            }),
            channel: json!({
                "id": CHANNEL, "is_channel": true, "is_private": false, "is_mpim": false, "is_shared": false,
                "is_ext_shared": false,
            }),
            bystanders: Vec::new(),
            messages: BTreeMap::new(),
            files: HashMap::new(),
            calls: Vec::new(),
            slowed: Vec::new(),
            delays: HashMap::new(),
            refusals: HashMap::new(),
            muted: false,
            clock_ahead: Duration::ZERO,
            outgoing,
            last_micros: 0,
        }
    }

    pub fn app(&self, bot: Bot) -> &App {
        &self.apps[bot as usize]
    }

    pub fn app_mut(&mut self, bot: Bot) -> &mut App {
        &mut self.apps[bot as usize]
    }

    pub fn bot_of(&self, user: &str) -> Option<Bot> {
        Bot::BOTH.into_iter().find(|bot| self.app(*bot).user == user)
    }

    pub fn is_in(&self, bot: Bot, channel: &str) -> bool {
        channel == CHANNEL || self.app(bot).direct.as_deref() == Some(channel)
    }

    pub fn open_direct(&mut self, bot: Bot) -> String {
        self.app_mut(bot).direct.insert(format!("D0DIRECT{}", bot as usize)).clone()
    }

    /// Since 1970.
    pub fn now(&self) -> Duration {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap() + self.clock_ahead
    }

    pub fn next_ts(&mut self) -> String {
        self.last_micros = self.now().as_micros().max(self.last_micros + 1);
        format!("{}.{:06}", self.last_micros / 1_000_000, self.last_micros % 1_000_000)
    }

    pub fn replies(&self, root: &str) -> impl Iterator<Item = &Message> {
        let later = self.messages.range::<str, _>((Bound::Excluded(root), Bound::Unbounded));
        later.map(|(_, message)| message).filter(move |message| message.thread.as_deref() == Some(root))
    }

    pub fn publish(&mut self, mut message: Message) -> String {
        let ts = self.next_ts();
        message.ts.clone_from(&ts);
        self.announce_mentions(&message);
        self.announce(&message.channel, self.show(&message, false));
        self.messages.insert(ts.clone(), message);
        ts
    }

    pub fn change(&mut self, ts: &str, change: impl FnOnce(&mut Message)) {
        let mut message = self.messages[ts].clone();
        change(&mut message);
        message.edited = Some(self.next_ts());
        self.announce_mentions(&message);
        self.replace(message);
    }

    pub fn remove(&mut self, ts: &str) {
        let old = self.messages[ts].clone();
        if self.replies(ts).next().is_some() {
            let tombstone = Message::new(&old.channel, "USLACKBOT", None, "This message was deleted.");
            return self.replace(Message { ts: old.ts, subtype: Some("tombstone"), ..tombstone });
        }
        self.messages.remove(ts);
        let event = json!({"subtype": "message_deleted", "hidden": true, "ts": self.next_ts(), "deleted_ts": ts,
            "previous_message": self.show(&old, false)});
        self.announce(&old.channel, event);
    }

    fn replace(&mut self, message: Message) {
        let event = json!({"subtype": "message_changed", "hidden": true, "ts": self.next_ts(),
            "message": self.show(&message, false), "previous_message": self.show(&self.messages[&message.ts], false)});
        self.announce(&message.channel, event);
        self.messages.insert(message.ts.clone(), message);
    }

    /// The message as JSON. The payload of its metadata shows only when asked for.
    pub fn show(&self, message: &Message, all_metadata: bool) -> Value {
        let replies: Vec<_> = self.replies(&message.ts).collect();
        let mut repliers: Vec<_> = replies.iter().map(|reply| &reply.user).collect();
        repliers.sort();
        repliers.dedup();
        let mut files: Vec<_> = message.files.iter().map(|id| self.show_file(id)).collect();
        files.iter_mut().filter(|_| message.is_voice).for_each(|file| file["subtype"] = "slack_audio".into());
        let mut metadata = message.metadata.clone();
        if let Some(metadata) = metadata.as_object_mut().filter(|_| !all_metadata) {
            metadata.remove("event_payload");
        }
        let mut shown = json!({
            "type": "message",
            "subtype": message.subtype,
            "ts": message.ts,
            "thread_ts": message.thread.as_ref().or(replies.first().map(|_| &message.ts)),
            "user": message.user,
            "bot_id": self.bot_of(&message.user).map(|bot| &self.app(bot).bot_id),
            "text": message.text,
            "blocks": message.blocks,
            "attachments": message.cards,
            "metadata": metadata,
            "files": files,
            "edited": message.edited.as_ref().map(|ts| json!({"user": message.user, "ts": ts})),
            "latest_reply": replies.last().map(|reply| &reply.ts),
            "reply_users": repliers,
        });
        shown.as_object_mut().unwrap().retain(|_, value| !value.is_null() && *value != json!([]));
        shown
    }

    /// Every app in the channel hears of it, its own author included.
    fn announce(&self, channel: &str, mut event: Value) {
        event["type"] = "message".into();
        event["channel"] = channel.into();
        event["channel_type"] = if channel == CHANNEL { "channel" } else { "im" }.into();
        for bot in Bot::BOTH.into_iter().filter(|bot| self.is_in(*bot, channel)) {
            self.emit(bot, event.clone());
        }
    }

    fn announce_mentions(&self, message: &Message) {
        for bot in Bot::BOTH {
            if message.channel == CHANNEL && message.text.contains(&format!("<@{}>", self.app(bot).user)) {
                let mut event = self.show(message, false);
                event["type"] = "app_mention".into();
                event["channel"] = CHANNEL.into();
                self.emit(bot, event);
            }
        }
    }

    pub fn emit(&self, bot: Bot, event: Value) {
        let id = format!("Ev{:X}", rand::random::<u64>());
        self.deliver(bot, json!({"type": "event_callback", "team_id": TEAM, "event_id": id, "event": event}));
    }

    pub fn deliver(&self, bot: Bot, payload: Value) {
        if !self.muted {
            // The receiver is gone only once the test is over.
            let _ = self.outgoing.send((bot, payload));
        }
    }
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
