//! The engine with all that surrounds it, and the ways to wait for it.

use baton_ports::encoder::Encoder;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use baton_config::{Connection, EncoderConfig, Fleet, ModelConfig};
use baton_kernel::runtime::Features;
use baton_ports::files::{FileReader, Sound, Transcriber};
use baton_ports::model::{Model, ModelError};
use baton_ports::tool::Tool;
use baton_protocol::{
    Address, Attachment, Author, Capabilities, Connector, Event, File, Mention, Post, Time,
};
use baton_service::api::{Listing, Page, Receipt, Submission};
use baton_service::{Clock, Engine, Setup, Wiring};
use baton_store::{Crash, Error, Rank, Run, RunId, RunState, Store};

use super::chat::Chat;
use super::database::Database;
use super::files::{Files, TOKEN_PREFIX};
use super::model::Models;
use super::pulse::{Pulse, lock};
use super::tools::Tools;

/// With this variable set, every world is on PostgreSQL.
pub const ON_POSTGRES: &str = "BATON_TEST_ENGINE_ON_POSTGRES";
/// Real time. Only a failing test takes this long, however loaded the machine.
const DEADLINE: Duration = Duration::from_secs(90);
/// Monday 2027-01-04, 09:00 UTC.
const START: Time = Time::from_millis(1_799_053_200_000);
/// The people whom `@name` mentions in the chat.
const PEOPLE: [&str; 3] = ["ann", "bob", "gus"];

type CrashPlan = Box<dyn FnMut(&'static str) -> Option<Crash> + Send>;

pub struct World {
    pub engine: Engine,
    pub store: Store,
    pub clock: Clock,
    pub model: Models,
    pub tools: Tools,
    pub chat: Chat,
    features: Features,
    pulse: Pulse,
    crash_plan: Arc<Mutex<Option<CrashPlan>>>,
    posts: AtomicU32,
    pub database: Database,
}

impl World {
    pub async fn start(files: Files) -> Self {
        Self::on_platform(files, |_| {}).await
    }

    /// Starts with a chat that allows more, or less, than the default.
    pub async fn on_platform(files: Files, allow: impl FnOnce(&mut Capabilities)) -> Self {
        Self::new(files, baton_features::ALL, allow).await
    }

    pub async fn with_features(files: Files, features: Features) -> Self {
        Self::new(files, features, |_| {}).await
    }

    async fn new(files: Files, features: Features, allow: impl FnOnce(&mut Capabilities)) -> Self {
        let database = match std::env::var_os(ON_POSTGRES) {
            Some(_) => Database::postgres().await,
            None => Database::sqlite(),
        };
        let (pulse, clock) = (Pulse::default(), Clock::manual(START));
        let parts = Parts {
            model: Models::new(&pulse),
            tools: Tools::new(&pulse),
            chat: Chat::new(&pulse),
            features,
        };
        parts.chat.state().capabilities.tells_readers = true;
        allow(&mut parts.chat.state().capabilities);
        let (engine, store) = parts.engine(&database, files.load().expect("a valid fleet"), &clock).await;
        let Parts { model, tools, chat, .. } = parts;
        let (crash_plan, posts) = Default::default();
        let world =
            Self { engine, store, clock, model, tools, chat, features, pulse, crash_plan, posts, database };
        world.boot().await;
        world
    }

    /// Kills the process, unless it has crashed already, and starts another on the same store.
    pub async fn restart(&mut self) {
        self.store.close().await;
        self.engine.shutdown().await;
        if self.store.is_shared() {
            self.database.expire_leases().await;
        }
        let parts = Parts {
            model: self.model.clone(),
            tools: self.tools.clone(),
            chat: self.chat.clone(),
            features: self.features,
        };
        let fleet = Fleet::clone(&self.engine.fleet());
        (self.engine, self.store) = parts.engine(&self.database, fleet, &self.clock).await;
        self.boot().await;
    }

    async fn boot(&self) {
        let (pulse, plan) = (self.pulse.clone(), self.crash_plan.clone());
        self.store.crash_when(move |label| {
            pulse.send_modify(|_| {});
            let mut plan = lock(&plan);
            let crash = plan.as_mut()?(label)?;
            *plan = None;
            Some(crash)
        });
        self.engine.start().await.expect("the engine starts");
        self.idle().await;
    }

    /// `plan` is asked about each commit, by its label, until it has caused one crash.
    pub fn crash_when(&self, plan: impl FnMut(&'static str) -> Option<Crash> + Send + 'static) {
        *lock(&self.crash_plan) = Some(Box::new(plan));
    }

    pub async fn reload(&self, files: Files) {
        self.engine.reload(Ok(files.load().expect("a valid fleet")));
        self.idle().await;
    }

    pub async fn advance(&self, by: Duration) {
        self.clock.advance(by);
        self.idle().await;
    }

    /// Moves the clock on by `span`, stopping at each timer on the way.
    pub async fn live_through(&self, span: Duration) {
        let end = self.clock.now() + span;
        while self.clock.now() < end {
            let next = self.store.read().await.expect("a reader").next_timer().await.expect("the timers");
            self.advance(next.unwrap_or(end).min(end).since(self.clock.now())).await;
        }
    }

    /// Writes to a bot or room through the API, in the thread `t`.
    pub async fn say(&self, to: &str, text: &str) -> Receipt {
        let receipt = self.submit(to, "t", text).await;
        self.idle().await;
        receipt
    }

    /// Does not wait for what follows.
    pub async fn submit(&self, to: &str, thread: &str, text: &str) -> Receipt {
        let (to, thread, text) = (to.to_owned(), thread.to_owned(), text.to_owned());
        self.engine
            .submit(Submission { to, thread, text, ..Submission::default() })
            .await
            .expect("it is stored")
    }

    pub async fn page(&self, to: &str, thread: &str) -> Page {
        let listing = Listing { to: to.to_owned(), thread: Some(thread.to_owned()), ..Listing::default() };
        self.engine.messages(listing).await.expect("a page")
    }

    /// What the fleet has said in the API's thread `t`, as `FROM: TEXT`.
    pub async fn replies(&self, to: &str) -> Vec<String> {
        self.replies_in(to, "t").await
    }

    pub async fn replies_in(&self, to: &str, thread: &str) -> Vec<String> {
        let operator = baton_kernel::people::operator(&self.engine.fleet()).name;
        let ours =
            self.page(to, thread).await.messages.into_iter().filter(|message| message.from != operator);
        ours.map(|message| format!("{}: {}", message.from, message.text)).collect()
    }

    /// Posts in the chat.
    pub async fn post(&self, author: Author, address: Address, text: &str) -> Post {
        let post = self.write(author, address, text);
        self.deliver(Event::Posted(post.clone())).await;
        post
    }

    /// A post that is yet to be delivered. `@name` mentions whoever has an account of that name.
    pub fn write(&self, author: Author, address: Address, text: &str) -> Post {
        let id = format!("p{}", self.posts.fetch_add(1, Ordering::SeqCst) + 1);
        let mut post = Post::new(id, address, author, text, self.clock.now());
        let fleet = self.engine.fleet();
        let has_account = |name: &&str| {
            PEOPLE.contains(name) || fleet.bots.get(*name).is_some_and(|bot| !bot.connections.is_empty())
        };
        let names = text.split_whitespace().filter_map(|word| word.strip_prefix('@')).filter(has_account);
        post.mentions = names.map(|name| Mention::new(name, name)).collect();
        post
    }

    /// Posts in the chat, with files. A recording among them is a voice note.
    pub async fn post_files(
        &self,
        author: Author,
        address: Address,
        text: &str,
        files: impl IntoIterator<Item = File>,
    ) -> Post {
        let mut post = self.write(author, address, text);
        for file in files {
            let mut attachment = Attachment::new(&file.name, &file.media_type, &file.name);
            attachment.is_voice = file.media_type.starts_with("audio/");
            post.attachments.push(attachment);
            self.chat.state().files.insert(file.name.clone(), file);
        }
        self.deliver(Event::Posted(post.clone())).await;
        post
    }

    pub async fn deliver(&self, event: Event) {
        self.chat.deliver(event).await.expect("the event is stored");
        self.idle().await;
    }

    /// Whether any file in the data folder holds `text`. On PostgreSQL none does.
    pub fn on_disk(&self, text: &str) -> bool {
        let files = std::fs::read_dir(&self.database.options.data).into_iter().flatten().flatten();
        files
            .flat_map(|file| std::fs::read(file.path()))
            .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    /// Every run so far, oldest first.
    pub async fn runs(&self) -> Vec<Run> {
        let mut reader = self.store.read().await.expect("a reader");
        let mut runs = reader.runs(None, RunId(i64::MAX), u32::MAX).await.expect("the runs");
        runs.reverse();
        runs
    }

    pub async fn states(&self) -> Vec<RunState> {
        self.runs().await.iter().map(|run| run.state).collect()
    }

    /// Model and tool calls that wait for a hold.
    pub fn held(&self) -> u64 {
        self.pulse.borrow().held
    }

    /// Held calls that the engine has dropped.
    pub fn cancelled(&self) -> u64 {
        self.pulse.borrow().cancelled
    }

    /// Waits until nothing more can happen without the test: all that is left is held, waits for
    /// the clock, or needs a connection that is down. A crashed engine is idle too.
    pub async fn idle(&self) {
        self.watch("the engine is idle", async || match self.is_idle().await {
            Err(Error::Closed) => true,
            idle => idle.expect("the store can be read"),
        })
        .await;
    }

    /// Looks again after every commit, and every call to a scripted part.
    pub async fn until(&self, what: &str, mut is_so: impl AsyncFnMut() -> bool) {
        self.watch(what, async || {
            // The pulse comes just before a commit, so a reader must wait for the writer to finish.
            drop(self.store.begin_as(Rank::First, "look", || self.clock.now()).await);
            is_so().await
        })
        .await;
    }

    async fn watch(&self, what: &str, mut is_so: impl AsyncFnMut() -> bool) {
        let mut pulse = self.pulse.subscribe();
        let waiting = async {
            loop {
                let so = is_so().await;
                let faults = self.pulse.borrow().faults.join("\n");
                assert!(faults.is_empty(), "{faults}");
                if so {
                    return;
                }
                pulse.changed().await.ok();
            }
        };
        let in_time = tokio::time::timeout(DEADLINE, waiting).await.is_ok();
        assert!(in_time, "gave up waiting until {what}: {:#?}", self.runs().await);
    }

    async fn is_idle(&self) -> baton_store::Result<bool> {
        // A transaction, so that no commit falls between two of these reads.
        let mut tx = self.store.begin_as(Rank::First, "look", || self.clock.now()).await?;
        let (fleet, now) = (self.engine.fleet(), self.clock.now());
        let running = tx.count_open_runs(RunState::Running).await?;
        let has_room = running < fleet.limits.parallel_runs as u64;
        if !self.pulse.borrow().has_adopted_fleet()
            || running > self.held()
            || (has_room && tx.count_open_runs(RunState::Queued).await? > 0)
            || tx.next_timer().await?.is_some_and(|due| due <= now)
        {
            return Ok(false);
        }
        let connections = tx.connections().await?;
        for bot in fleet.bots.values().filter(|bot| !bot.connections.is_empty()) {
            let Some(known) = connections.iter().find(|known| known.id.bot == bot.name) else {
                return Ok(false);
            };
            let settled = if self.chat.state().hosts.contains_key(bot.name.as_str()) {
                known.live
                    && tx.ready_sends(&known.id, 1).await?.is_empty()
                    && tx.unfetched(&known.id, 1).await?.is_empty()
                    && tx.unchecked_channels(&known.id, 1).await?.is_empty()
            } else {
                known.problem.is_some() && known.retry_at > now
            };
            if !settled {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[derive(Clone)]
struct Parts {
    model: Models,
    tools: Tools,
    chat: Chat,
    features: Features,
}

impl Parts {
    async fn engine(&self, database: &Database, fleet: Fleet, clock: &Clock) -> (Engine, Store) {
        let store = Store::open(&database.options).await.expect("the store opens");
        let setup =
            Setup { store: store.clone(), fleet, wiring: Arc::new(self.clone()), clock: clock.clone() };
        (Engine::with_features(setup, self.features), store)
    }
}

/// It hears its model's name in every recording, unless that is `deaf`.
struct Listener(String);

#[async_trait::async_trait]
impl Transcriber for Listener {
    async fn transcribe(&self, _: &Sound) -> Result<String, String> {
        if self.0 == "deaf" { Err("the server is down".to_owned()) } else { Ok(self.0.clone()) }
    }
}

/// It knows the words for a cat and those for a car, and takes any other text to be unlike both.
struct Thesaurus;

#[async_trait::async_trait]
impl Encoder for Thesaurus {
    async fn encode(&self, text: &str) -> Result<Vec<f32>, String> {
        let is_about =
            |words: [&str; 2]| if words.iter().any(|word| text.contains(word)) { 0.25 } else { 0.0 };
        Ok([[is_about(["kitten", "Katze"]); 16], [is_about(["automobile", "Wagen"]); 16]].concat())
    }
}

impl Wiring for Parts {
    fn encoder(&self, _: &EncoderConfig) -> Option<Arc<dyn Encoder>> {
        Some(Arc::new(Thesaurus))
    }

    fn model(&self, config: &ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
        Ok(self.model.named(&config.name))
    }

    fn tools(&self, _fleet: &Fleet, _engine: &baton_ports::host::WeakHost) -> Vec<Arc<dyn Tool>> {
        self.tools.all()
    }

    fn reader(&self) -> Option<Arc<dyn FileReader>> {
        Some(Arc::new(baton_files::Reader::default()))
    }

    fn transcriber(&self, model: &ModelConfig) -> Option<Arc<dyn Transcriber>> {
        Some(Arc::new(Listener(model.name.clone())))
    }

    fn connector(&self, connection: &Connection) -> Result<Arc<dyn Connector>, String> {
        let Connection::Slack(slack) = connection else { return Err("the chat stands for Slack".to_owned()) };
        Ok(self.chat.connector(slack.bot_token.expose().trim_start_matches(TOKEN_PREFIX)))
    }
}
