//! Discord's HTTP API and gateway on loopback: one server with one text channel, two bots and a
//! person. It enforces lengths, permissions, intents, paging, nonces and rate limits.
//!
//! It has no TLS, forums, voice channels or private threads.

mod gateway;
mod messages;
mod rest;
mod stage;
mod world;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::routing::get;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::stage::{Bot, Said};
use world::World;

pub struct FakeDiscord {
    world: Shared,
    server: JoinHandle<()>,
}

/// A request that a bot made.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// What follows `/api/v10`.
    pub path: String,
    /// The JSON body or the `payload_json` field. Null without either.
    pub body: Value,
    pub status: u16,
}

impl FakeDiscord {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
        let address = listener.local_addr().expect("a bound address");
        let world = Shared(Arc::new(Mutex::new(World::new(address))));
        let routes = Router::new()
            .route("/gateway", get(gateway::upgrade))
            .route("/resume", get(gateway::upgrade))
            .route("/attachments/{message}", get(rest::attachment))
            .fallback(rest::serve)
            .layer(axum::extract::DefaultBodyLimit::max(25 << 20))
            .with_state(world.clone());
        let server = tokio::spawn(async { axum::serve(listener, routes).await.expect("serving") });
        Self { world, server }
    }

    /// From now on every Resume is refused, as after a long outage.
    pub fn refuse_resumes(&self) {
        self.world.lock().resumable = false;
    }

    /// How many sessions the bot has started.
    pub fn identifies(&self, bot: Bot) -> u32 {
        self.world.lock().account(bot).identifies
    }

    pub fn switch_off_message_content(&self, bot: Bot) {
        self.world.lock().account(bot).content_intent = false;
    }

    /// Denies permission bits to everyone in the shared channel.
    pub fn deny(&self, permissions: u64) {
        self.world.lock().denied = permissions;
    }

    /// The bot's next event is lost on the way, which leaves a hole in the sequence numbers.
    pub fn lose_next_event(&self, bot: Bot) {
        self.world.lock().account(bot).lose_next_event = true;
    }

    /// Heartbeats on the sockets that are open now go unanswered.
    pub fn stop_answering_heartbeats(&self) {
        self.world.lock().sessions.iter_mut().for_each(|session| session.deaf = true);
    }

    /// Sets the heartbeat interval for sockets opened from now on.
    pub fn set_heartbeat(&self, interval: std::time::Duration) {
        self.world.lock().heartbeat = interval;
    }

    pub fn archive(&self, thread: &Said) {
        self.world.lock().archive(world::id(thread.id.as_str()));
    }

    /// What to write in a post to mention the role that Discord made for the bot.
    pub fn role_mention(&self, bot: Bot) -> String {
        format!("<@&{}>", world::role(bot))
    }

    /// The person gives one of the bot's registered slash commands in the channel. Gives the interaction's token.
    pub fn slash(&self, bot: Bot, name: &str, text: &str) -> String {
        self.use_command(bot, serde_json::json!({ "type": 1, "name": name, "options": [{ "type": 3, "name": "text", "value": text }] }))
    }

    /// The person picks "Ask" in the menu of a post in the channel.
    pub fn ask_about(&self, bot: Bot, post: &Said) -> String {
        let target = self.world.lock().message_json(world::id(post.id.as_str()));
        let resolved = serde_json::json!({ "messages": { post.id.as_str(): target } });
        self.use_command(
            bot,
            serde_json::json!({ "type": 3, "name": "Ask", "target_id": post.id, "resolved": resolved }),
        )
    }

    fn use_command(&self, bot: Bot, data: Value) -> String {
        let mut world = self.world.lock();
        let mut registered = world.account(bot).commands.as_array().into_iter().flatten();
        assert!(
            registered.any(|it| it["name"] == data["name"] && it["type"] == data["type"]),
            "no such command"
        );
        world.interact(bot, world::GENERAL, serde_json::json!({ "type": 2, "data": data }))
    }

    /// Waits until this many of the bot's calls with an interaction's token have succeeded, and gives their bodies.
    pub async fn answers_to(&self, token: &str, count: usize) -> Vec<Value> {
        let deadline = tokio::time::Instant::now() + crate::stage::PATIENCE;
        loop {
            let answers =
                self.calls().into_iter().filter(|call| call.path.contains(token) && call.status < 300);
            let answers: Vec<Value> = answers.map(|call| call.body).collect();
            if answers.len() >= count || tokio::time::Instant::now() > deadline {
                return answers;
            }
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.world.lock().calls.clone()
    }
}

impl Drop for FakeDiscord {
    fn drop(&mut self) {
        self.server.abort();
        if let Ok(mut world) = self.world.0.lock() {
            world.sessions.clear();
        }
    }
}

#[derive(Clone)]
struct Shared(Arc<Mutex<World>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().expect("the fake has not panicked")
    }
}
