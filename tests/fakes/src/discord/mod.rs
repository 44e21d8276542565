//! Discord's HTTP API and gateway on loopback: one server with one text channel, two bots and a
//! person. It enforces lengths, permissions, intents, paging, nonces and rate limits.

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
