//! Slack on loopback: the Web API, Socket Mode and the Events API.
//!
//! Limits and retries are Slack's, with a minute shortened to [`MINUTE`]. The three seconds allowed
//! for an acknowledgement are real.
//!
//! It cannot show whether Slack accepts the manifest, or how formatting looks in Slack's clients.

// A stage that cannot do as it is asked fails the test.
#![allow(clippy::unwrap_used, clippy::panic)]

mod chat;
mod delivery;
mod files;
mod reading;
mod server;
mod streaming;
mod workspace;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::stage::Shape;
use async_trait::async_trait;
use baton_protocol::{Platform, UserId};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use workspace::{CHANNEL, Message, PERSON, TEAM, Workspace, escape, unescape};

use crate::stage::{Bot, BotPost, Fault, Features, Place, Said, Say, Stage, To};

pub const MINUTE: Duration = Duration::from_secs(1);

type Shared = Arc<Mutex<Workspace>>;

/// One workspace with two apps.
pub struct FakeSlack {
    workspace: Shared,
    _tasks: JoinSet<()>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Socket,
    /// Events go to the URL given to [`Stage::deliver_to`].
    Http,
}

impl FakeSlack {
    pub async fn start(mode: Mode) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (outgoing, envelopes) = mpsc::unbounded_channel();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let workspace = Arc::new(Mutex::new(Workspace::new(url, mode, outgoing)));
        let router = server::router(workspace.clone());
        let mut tasks = JoinSet::new();
        tasks.spawn(async { axum::serve(listener, router).await.unwrap() });
        tasks.spawn(delivery::run(workspace.clone(), envelopes));
        Self { workspace, _tasks: tasks }
    }

    /// Changes fields of the person's record, such as `is_restricted` or `team_id`.
    pub fn describe_person(&self, fields: &Value) {
        self.lock().person.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }

    /// Changes fields of the channel's record, such as `is_private`.
    pub fn describe_channel(&self, fields: &Value) {
        self.lock().channel.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }

    /// Adds someone to the channel who never writes.
    pub fn add_bystander(&self, id: &str, is_guest: bool) {
        let mut workspace = self.lock();
        let mut user = workspace.person.clone();
        (user["id"], user["is_restricted"]) = (id.into(), is_guest.into());
        workspace.bystanders.push(user);
    }

    pub fn withhold_scope(&self, bot: Bot, scope: &str) {
        self.lock().app_mut(bot).scopes.retain(|granted| *granted != scope);
    }

    /// Holds back every answer to `method` this long.
    pub fn slow_down(&self, method: &str, delay: Duration) {
        self.lock().delays.insert(method.to_owned(), delay);
    }

    /// The arguments of each call to `method` that has been held back, or still is.
    pub fn slowed(&self, method: &str) -> Vec<Value> {
        let workspace = self.lock();
        workspace.slowed.iter().filter(|(called, _)| called == method).map(|(_, form)| json!(form)).collect()
    }

    pub fn advance_clock(&self, by: Duration) {
        self.lock().clock_ahead += by;
    }

    /// While muted, events are lost for good, as they are after Slack's last retry.
    pub fn mute(&self, muted: bool) {
        self.lock().muted = muted;
    }

    /// Sends the frame that announces the end of a socket.
    pub fn disconnect(&self, bot: Bot, reason: &str) {
        self.lock().app_mut(bot).send_frame(json!({"type": "disconnect", "reason": reason}).to_string());
    }

    /// Adds Slack's note that the bot has just been invited to the channel.
    pub fn note_join(&self, bot: Bot) {
        let mut workspace = self.lock();
        let mut note = Message::new(CHANNEL, &workspace.app(bot).user, None, "has joined the channel");
        note.subtype = Some("channel_join");
        workspace.publish(note);
    }

    /// Waits until this many of the account's events were acknowledged within the deadline.
    pub async fn acknowledged(&self, bot: Bot, count: usize) {
        let mut acks = self.lock().app(bot).acks.subscribe();
        let enough = tokio::time::timeout(crate::stage::PATIENCE, acks.wait_for(|acks| *acks >= count));
        enough.await.expect("too few events were acknowledged in time").unwrap();
    }

    /// The title and the state of each step that a post shows, and whether it is still being streamed.
    pub fn stream(&self, post: &BotPost) -> (Vec<(String, String)>, bool) {
        let message = &self.lock().messages[post.id.as_str()];
        (message.steps.values().cloned().collect(), message.is_streaming)
    }

    /// The person presses Stop in a thread, which also stops its streams.
    pub fn press_stop(&self, bot: Bot, post: &Said) {
        let (mut workspace, thread) = (self.lock(), post.place.thread.as_ref().unwrap().as_str());
        let streams =
            workspace.messages.values_mut().filter(|message| message.thread.as_deref() == Some(thread));
        streams.for_each(|message| message.is_streaming = false);
        let ts = workspace.next_ts();
        workspace.emit(
            bot,
            json!({"type": "agent_session_stopped", "channel": post.place.channel, "user": PERSON,
            "thread_ts": thread, "streaming_message_ts": [], "event_ts": ts}),
        );
    }

    /// The person opens the app's Home, or presses the button with this label there. Gives the view that follows.
    pub async fn visit_home(&self, bot: Bot, button: Option<&str>) -> Value {
        let mut published = {
            let mut workspace = self.lock();
            let (published, channel, ts) =
                (workspace.app(bot).home.subscribe(), workspace.open_direct(bot), workspace.next_ts());
            let view = published.borrow().clone();
            let mut buttons = view["blocks"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|block| block["elements"].as_array())
                .flatten();
            match button.map(|label| {
                buttons.find(|button| button["text"]["text"] == label).expect("such a button").clone()
            }) {
                Some(mut action) => {
                    action["action_ts"] = ts.into();
                    workspace.deliver(bot, json!({"type": "block_actions", "user": {"id": PERSON}, "container": {"type": "view"}, "view": view, "actions": [action]}));
                }
                None => workspace.emit(
                    bot,
                    json!({"type": "app_home_opened", "user": PERSON, "channel": channel, "tab": "home"}),
                ),
            }
            published
        };
        tokio::time::timeout(crate::stage::PATIENCE, published.changed())
            .await
            .expect("a view is published")
            .unwrap();
        published.borrow().clone()
    }

    /// The next call to `method` fails with this error.
    pub fn refuse_next(&self, method: &str, error: &'static str) {
        self.lock().refusals.insert(method.to_owned(), error);
    }

    pub fn acks(&self, bot: Bot) -> usize {
        *self.lock().app(bot).acks.borrow()
    }

    /// The arguments of each call to `method` that was not refused at the door.
    pub fn calls(&self, method: &str) -> Vec<Value> {
        let workspace = self.lock();
        workspace.calls.iter().filter(|(called, _)| called == method).map(|(_, form)| json!(form)).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Workspace> {
        self.workspace.lock().unwrap()
    }
}

fn card((shape, words): &(Shape, String)) -> Value {
    let typed = json!({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [{"type": "text", "text": words}]}]});
    match shape {
        Shape::Forward => {
            json!({"is_share": true, "is_msg_unfurl": true, "author_name": "Somebody", "text": escape(words),
            "message_blocks": [{"team": TEAM, "message": {"blocks": [typed]}}]})
        }
        Shape::Table => json!({"fallback": "[no preview available]", "blocks": [{"type": "table",
            "rows": [[{"type": "raw_text", "text": "State"}], [typed]]}]}),
        _ => {
            json!({"pretext": "Firing", "fields": [{"title": "State", "value": escape(words), "short": true}]})
        }
    }
}

impl Drop for FakeSlack {
    fn drop(&mut self) {
        if let Ok(mut workspace) = self.workspace.lock() {
            workspace.apps.iter_mut().for_each(|app| app.sockets.clear());
        }
    }
}

#[async_trait]
impl Stage for FakeSlack {
    fn platform(&self) -> Platform {
        "slack".into()
    }

    fn features(&self) -> Features {
        Features { shows: &[Shape::Forward, Shape::Embed, Shape::Table], ..Features::ALL }
    }

    fn account(&self, bot: Bot) -> UserId {
        self.lock().app(bot).user.as_str().into()
    }

    fn person(&self) -> UserId {
        PERSON.into()
    }

    fn channel(&self) -> String {
        CHANNEL.into()
    }

    fn connection(&self, bot: Bot) -> Value {
        let workspace = self.lock();
        let app = workspace.app(bot);
        let (key, secret) = match workspace.mode {
            Mode::Socket => ("app_token", &app.app_token),
            Mode::Http => ("signing_secret", &app.signing_secret),
        };
        let url = format!("{}/api", workspace.url);
        json!({"platform": "slack", "url": url, "bot_token": app.bot_token, key: secret})
    }

    fn deliver_to(&self, bot: Bot, url: &str) {
        assert_eq!(url::Url::parse(url).unwrap().host_str(), Some("127.0.0.1"), "events stay on loopback");
        self.lock().app_mut(bot).request_url = Some(url.to_owned());
    }

    async fn say(&self, say: Say) -> Said {
        let mut workspace = self.lock();
        let (channel, thread) = match &say.to {
            To::Channel => (CHANNEL.to_owned(), None),
            To::Thread(post) => {
                (post.place.channel.clone(), Some(post.place.thread.as_ref().unwrap_or(&post.id).to_string()))
            }
            To::Direct(bot) => (workspace.open_direct(*bot), None),
        };
        let mentions: String =
            say.mentions.iter().map(|bot| format!("<@{}> ", workspace.app(*bot).user)).collect();
        let mut message = Message::new(&channel, PERSON, thread.clone(), &(mentions + &escape(&say.text)));
        if let Some(file) = say.file {
            message.subtype = Some("file_share");
            message.files.push(workspace.add_file(file));
        }
        (message.is_voice, message.cards) = (say.is_voice, say.shows.iter().map(card).collect());
        let ts = workspace.publish(message);
        let thread = thread.or_else(|| (channel == CHANNEL).then(|| ts.clone()));
        Said { id: ts.into(), place: Place { channel, thread: thread.map(Into::into) } }
    }

    async fn edit(&self, post: &Said, text: &str) {
        self.lock().change(post.id.as_str(), |message| {
            let mentions = message.text.split_inclusive(' ').take_while(|word| word.starts_with("<@"));
            message.text = mentions.collect::<String>() + &escape(text);
        });
    }

    async fn delete(&self, post: &Said) {
        self.lock().remove(post.id.as_str());
    }

    async fn choose(&self, post: &BotPost, index: usize) {
        let workspace = self.lock();
        let message = &workspace.messages[post.id.as_str()];
        let click = json!({
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": PERSON, "team_id": TEAM},
            "channel": {"id": message.channel},
            "container": {"type": "message", "message_ts": message.ts, "channel_id": message.channel},
            "trigger_id": "1.2.3",
            "actions": [message.buttons()[index]],
        });
        workspace.deliver(post.bot, click);
    }

    async fn posts(&self) -> Vec<BotPost> {
        let workspace = self.lock();
        let posts = workspace.messages.values().filter(|message| message.subtype != Some("channel_join"));
        let posts = posts.filter_map(|message| {
            Some(BotPost {
                id: message.ts.as_str().into(),
                bot: workspace.bot_of(&message.user)?,
                place: Place {
                    channel: message.channel.clone(),
                    thread: message.thread.clone().map(Into::into),
                },
                text: match message.blocks[0]["text"].as_str() {
                    Some(markdown) => markdown.replace('\u{200b}', ""),
                    None => unescape(message.blocks[0]["text"]["text"].as_str().unwrap_or(&message.text)),
                },
                files: message.files.iter().map(|id| workspace.files[id].file.clone()).collect(),
                choices: message.buttons().len(),
                pinged: message.pinged,
            })
        });
        posts.collect()
    }

    async fn inject(&self, bot: Bot, fault: Fault) {
        let mut workspace = self.lock();
        match fault {
            Fault::LoseNextResponse | Fault::RateLimitNextSend(_) => {
                workspace.app_mut(bot).faults.push_back(fault)
            }
            Fault::DropConnections => {
                let app = workspace.app_mut(bot);
                app.sockets.clear();
                app.cut_next_request = true;
            }
            Fault::UnknownEvent => workspace.emit(bot, json!({"type": "hologram_shared", "depth": 3})),
            Fault::MalformedEvent => {
                workspace.app_mut(bot).send_frame(r#"{"type": "events_api", "payl"#.into());
                workspace.emit(bot, json!({"type": "message", "channel": CHANNEL, "ts": 17, "text": []}));
            }
            Fault::RevokeToken => {
                let app = workspace.app_mut(bot);
                app.revoked = true;
                app.sockets.clear();
            }
        }
    }
}
