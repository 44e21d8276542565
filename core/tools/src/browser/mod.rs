//! One computer's browser: real Chromium, a screen for each bot, and logins that they share.
//!
//! Everything goes through [`Browser::handle`], whose messages can cross a socket. Knows nothing of runs.

mod cdp;
mod chromium;
mod cookies;
mod element;
mod input;
mod lease;
mod messages;
mod person;
mod proxy;
mod screen;
mod secrets;
mod tab;
mod teach;
pub mod tool;
mod tree;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::time::Instant;

use chromium::Chromium;
use lease::Leases;
pub use messages::{Action, Failure, Holder, Image, Input, Page, Request, Response, Text, View};
pub use person::{VIEWER_POLICY, viewer};
use proxy::Turned;
use screen::Screen;
pub use secrets::BoundSecret;
use secrets::Scrubber;
pub use teach::{Check, Deed, Demonstration, NamedInput, Step, Target};

/// The size of every screen, in CSS pixels, which are also a screenshot's pixels.
pub const SCREEN: (u32, u32) = (1280, 800);

type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Holds the logins. Keep it out of the bots' reach, and give it to one `Browser` at a time.
    pub profile: PathBuf,
    /// Without one, Chromium is looked for on `PATH`.
    pub executable: Option<PathBuf>,
    pub allow_private: Vec<String>,
    /// When false, pages reach only what `allow_private` lists, and no other name is looked up.
    pub internet: bool,
    /// Where downloads go. Without it they are refused.
    pub downloads: Option<PathBuf>,
    /// The most bytes of tree in one answer.
    pub max_text: usize,
    /// A page that keeps one action waiting for longer is closed.
    pub action_time: Duration,
    /// A job that is silent for so long loses its screen.
    pub job_idle: Duration,
    /// Chromium is closed after so long without a request.
    pub idle: Duration,
}

impl Settings {
    pub fn new(profile: impl Into<PathBuf>) -> Self {
        Self {
            profile: profile.into(),
            executable: None,
            allow_private: Vec::new(),
            internet: true,
            downloads: None,
            max_text: 8000,
            action_time: Duration::from_secs(45),
            job_idle: Duration::from_secs(5 * 60),
            idle: Duration::from_secs(15 * 60),
        }
    }
}

/// Chromium ends when the last clone is dropped.
#[derive(Clone)]
pub struct Browser(Arc<Inner>);

struct Inner {
    shared: Arc<Shared>,
    leases: Mutex<Leases>,
    screens: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Screen>>>>,
    chromium: tokio::sync::Mutex<Option<Arc<Chromium>>>,
    last_used: Mutex<Instant>,
}

/// What outlives any one Chromium process.
struct Shared {
    settings: Settings,
    scrubber: Scrubber,
    turned: Turned,
}

impl Browser {
    /// Does no I/O: Chromium starts with the first request that needs it.
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Inner {
            leases: Mutex::new(Leases::new(settings.job_idle)),
            shared: Arc::new(Shared { settings, scrubber: Scrubber::default(), turned: Turned::default() }),
            screens: Mutex::default(),
            chromium: tokio::sync::Mutex::default(),
            last_used: Mutex::new(Instant::now()),
        }))
    }

    pub async fn handle(&self, request: Request) -> Response {
        self.try_handle(request).await.unwrap_or_else(Response::Failed)
    }

    /// Runs a demonstration's steps, and stops at the first that fails or whose checks do not hold.
    pub async fn replay(
        &self,
        screen: &str,
        job: &str,
        demonstration: Demonstration,
        inputs: BTreeMap<String, Text>,
    ) -> Response {
        let action = Action::Replay { demonstration, inputs };
        self.handle(Request { screen: screen.into(), job: job.into(), action }).await
    }

    /// Frees every screen that `job` holds, but for one that it has handed to a person.
    pub fn release(&self, job: &str) {
        lock(&self.0.leases).release(job);
    }

    /// Ends Chromium and waits for it. The next request starts another.
    pub async fn close(&self) {
        let mut running = self.0.chromium.lock().await;
        if let Some(chromium) = running.take() {
            chromium.close().await;
        }
    }

    /// Chromium's process id, while it runs.
    pub async fn process(&self) -> Option<u32> {
        self.0.chromium.lock().await.as_ref().filter(|chromium| chromium.is_alive())?.id
    }

    /// The hosts that Chromium lately asked for and did not reach.
    pub fn unreached(&self) -> Vec<String> {
        self.0.shared.turned.hosts()
    }

    async fn try_handle(&self, Request { screen, job, action }: Request) -> Result<Response> {
        if matches!(action, Action::Release) {
            self.release(&job);
            return Ok(Response::Done);
        }
        lock(&self.0.leases).claim(&screen, &job, &action, Instant::now())?;
        let fresh = || Arc::new(Screen::new(self.0.shared.clone()).into());
        let screen = lock(&self.0.screens).entry(screen).or_insert_with(fresh).clone();
        let mut screen = screen.lock().await;
        let chromium = self.chromium().await?;
        let response = screen.handle(&chromium.cdp, action).await;
        chromium.save_cookies().await;
        *lock(&self.0.last_used) = Instant::now();
        response
    }

    async fn chromium(&self) -> Result<Arc<Chromium>> {
        let mut running = self.0.chromium.lock().await;
        if let Some(chromium) = running.as_ref().filter(|chromium| chromium.is_alive()) {
            return Ok(chromium.clone());
        }
        if let Some(dead) = running.take() {
            dead.close().await;
        }
        let chromium = Arc::new(Chromium::start(&self.0.shared).await?);
        tokio::spawn(close_when_idle(Arc::downgrade(&self.0), Arc::downgrade(&chromium)));
        Ok(running.insert(chromium).clone())
    }
}

async fn close_when_idle(browser: Weak<Inner>, chromium: Weak<Chromium>) {
    while let Some(idle) = browser.upgrade().map(|browser| browser.shared.settings.idle) {
        tokio::time::sleep(idle / 4).await;
        let Some(browser) = browser.upgrade() else { return };
        let mut running = browser.chromium.lock().await;
        // Each request in flight holds a count, besides the browser's own.
        match chromium.strong_count() {
            0 => return,
            1 if lock(&browser.last_used).elapsed() >= idle => {
                if let Some(chromium) = running.take() {
                    chromium.close().await;
                }
            }
            _ => {}
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
