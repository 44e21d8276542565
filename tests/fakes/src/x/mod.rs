//! X's API v2, as strict as its documentation: paging, limits, scopes, rotating tokens and a bill.
//!
//! Limits on reads are X's, but their 15 minutes last 30 polls, as they do with the default `poll`.
//! Limits on writes keep real time: an account gets 100 posts. It may not post the same words twice.
//!
//! X's documentation leaves four things open, which this assumes as the adapter does: inherited handles lie before a
//! post's `display_text_range`, a direct reply to the bot summons it, the same words twice are duplicate content
//! whomever they answer, and uploading an image is not billed.

// A fake that cannot do as a test asks panics.
#![allow(clippy::unwrap_used, clippy::panic)]

mod compliance;
mod oauth;
mod reads;
mod server;
mod stage;
mod view;
mod world;
mod writes;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use baton_protocol::{Money, PostId, UserId};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use url::Url;

use self::world::World;
pub use self::world::{Draft, Published, Refusal};

const CLIENT_ID: &str = "fake-client";
const CLIENT_SECRET: &str = "fake-client-secret";
/// The app's own token, which only compliance jobs take.
pub const BEARER_TOKEN: &str = "fake-bearer-token";

/// Starts with the bots `@first_bot` and `@second_bot`, and the person `@ada`.
pub struct FakeX {
    world: Arc<Mutex<World>>,
    bots: [UserId; 2],
    person: UserId,
    server: JoinHandle<()>,
}

impl FakeX {
    /// For bots that poll every second.
    pub async fn start() -> Self {
        Self::polled_every(Duration::from_secs(1)).await
    }

    /// A bot's post takes one `poll` to show in its timeline.
    pub async fn polled_every(poll: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut world = World::new(format!("http://{}", listener.local_addr().unwrap()), poll);
        let [first, second, person] = ["first_bot", "second_bot", "ada"].map(|handle| world.sign_up(handle));
        let world = Arc::new(Mutex::new(world));
        let router = server::router(world.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { world, bots: [first, second], person, server }
    }

    /// One more account, for a person or a bot.
    pub fn sign_up(&self, handle: &str) -> UserId {
        self.world().sign_up(handle)
    }

    /// The account's entry under `connections:`, with the tokens that it was first given.
    pub fn connection_of(&self, account: &UserId) -> Value {
        let world = self.world();
        let (access_token, refresh_token) = oauth::pair(account, 0);
        json!({
            "platform": "x",
            "url": world.url,
            "access_token": access_token,
            "refresh_token": refresh_token,
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
            "poll": format!("{}ms", world.poll.as_millis()),
            "dms": true,
        })
    }

    /// Posts as one of X's own clients would.
    pub fn post(&self, author: &UserId, draft: Draft) -> PostId {
        self.world().publish(author, draft).into()
    }

    /// Every post that came through the API and is not deleted, oldest first.
    pub fn published(&self) -> Vec<Published> {
        self.world().published()
    }

    /// What X has charged for the account's calls. It does not own the app.
    pub fn bill(&self, account: &UserId) -> Money {
        self.world().user(account).bill
    }

    /// How often the account has been given a new pair of tokens.
    pub fn rotations(&self, account: &UserId) -> u32 {
        self.world().user(account).generation
    }

    /// As happens two hours after it was issued.
    pub fn expire_access_token(&self, account: &UserId) {
        self.world().user(account).expired = true;
    }

    /// The account's owner follows a sign-in link and agrees. Gives where their browser is sent.
    pub fn authorize(&self, account: &UserId, link: &Url) -> Url {
        oauth::authorize(&mut self.world(), account, link)
    }

    pub fn withdraw_scope(&self, account: &UserId, scope: &str) {
        self.world().user(account).scopes.retain(|granted| granted != scope);
    }

    pub fn make_premium(&self, account: &UserId) {
        self.world().user(account).premium = true;
    }

    /// Refuses every call but those for tokens, or with `None` stops doing so.
    pub fn refuse(&self, refusal: Option<Refusal>) {
        self.world().refusal = refusal;
    }

    /// Takes and gives `post.fields` and its kin in place of `tweet.fields`.
    pub fn use_post_spelling(&self) {
        self.world().noun = "post";
    }

    /// How long the posts made from now on take to show in their author's timeline.
    pub fn set_lag(&self, lag: Duration) {
        self.world().lag = lag;
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }
}

impl Drop for FakeX {
    fn drop(&mut self) {
        self.server.abort();
    }
}
