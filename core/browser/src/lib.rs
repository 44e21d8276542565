//! One computer's browser: real Chromium, a screen for each bot, and logins that they share.
//!
//! Everything goes through [`Browser::handle`], whose messages can cross a socket. Whose turn it is on a
//! screen is for the engine to say.

mod cdp;
mod chromium;
mod cookies;
mod element;
mod input;
mod messages;
mod proxy;
mod screen;
mod secrets;
mod skill;
mod tab;
mod teach;
pub mod tool;
mod tree;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use baton_ports::screen::{Input, SCREEN, Sight};
use tokio::time::Instant;

use chromium::Chromium;
pub use messages::{Action, Failure, Page, Request, Response, Text, Upload};
use screen::Screen;
pub use secrets::BoundSecret;
use secrets::Scrubber;
pub use teach::{Check, Deed, Demonstration, NamedInput, Step, Target};

type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Holds the logins. Keep it out of the bots' reach, and give it to one `Browser` at a time.
    pub profile: PathBuf,
    /// Without one, Chromium is looked for on `PATH`.
    pub executable: Option<PathBuf>,
    /// When false, a Chromium that cannot start its own sandbox, as in most pods, runs without it.
    pub needs_sandbox: bool,
    pub allow_private: Vec<String>,
    /// When false, pages reach only what `allow_private` lists, and no other name is looked up.
    pub internet: bool,
    /// Where finished downloads go, on the profile's file system. Without it they are refused.
    pub downloads: Option<PathBuf>,
    /// A page that keeps one action waiting for longer is closed.
    pub action_time: Duration,
    /// Chromium is closed after so long without a request.
    pub idle: Duration,
}

impl Settings {
    pub fn new(profile: impl Into<PathBuf>) -> Self {
        Self {
            profile: profile.into(),
            executable: None,
            needs_sandbox: true,
            allow_private: Vec::new(),
            internet: true,
            downloads: None,
            action_time: Duration::from_secs(45),
            idle: Duration::from_secs(15 * 60),
        }
    }

    /// Where downloads lie until they are whole.
    fn incoming(&self) -> PathBuf {
        self.profile.join("incoming")
    }
}

/// Chromium ends when the last clone is dropped.
#[derive(Clone)]
pub struct Browser(Arc<Inner>);

struct Inner {
    shared: Arc<Shared>,
    screens: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Screen>>>>,
    chromium: tokio::sync::Mutex<Option<Arc<Chromium>>>,
    last_used: Mutex<Instant>,
}

/// What outlives any one Chromium process.
struct Shared {
    settings: Settings,
    scrubber: Scrubber,
    gateway: Arc<baton_http::Gateway>,
    cookie_cipher: Mutex<Option<chacha20poly1305::XChaCha20Poly1305>>,
}

impl Browser {
    /// Does no I/O: Chromium starts with the first request that needs it.
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Inner {
            shared: Arc::new(Shared {
                gateway: proxy::gateway(&settings),
                settings,
                scrubber: Scrubber::default(),
                cookie_cipher: Mutex::default(),
            }),
            screens: Mutex::default(),
            chromium: tokio::sync::Mutex::default(),
            last_used: Mutex::new(Instant::now()),
        }))
    }

    /// To type a secret it fails with [`Failure::Wants`], and is then asked again with the `secret`.
    pub async fn handle(&self, request: Request, secret: Option<&BoundSecret>) -> Response {
        self.try_handle(request, secret).await.unwrap_or_else(Response::Failed)
    }

    /// Until it has a key, no login is saved or restored.
    pub fn seal_cookies_with(&self, key: &str) {
        *lock(&self.0.shared.cookie_cipher) = Some(cookies::cipher(key));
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
        self.0
            .shared
            .gateway
            .turned()
            .iter()
            .filter_map(|(origin, _)| Some(origin.host()?.to_string()))
            .collect()
    }

    async fn try_handle(&self, request: Request, secret: Option<&BoundSecret>) -> Result<Response> {
        let Request { screen, action, max_text, site } = request;
        if action == Action::Watch {
            return self.watch(&screen).await;
        }
        let fresh = || Arc::new(Screen::new(self.0.shared.clone()).into());
        let screen = lock(&self.0.screens).entry(screen).or_insert_with(fresh).clone();
        let mut screen = screen.lock().await;
        let chromium = self.chromium().await?;
        // A person's screen sends these several times a second.
        let is_frequent =
            matches!(action, Action::View | Action::Input(Input::Move { .. } | Input::Wheel { .. }));
        screen.max_text = max_text;
        let mut response = screen.handle(&chromium.cdp, action, site.as_deref(), secret).await;
        if !is_frequent {
            let changed = chromium.save_cookies().await;
            if let Ok(Response::Page(Page { logins, .. }) | Response::Done { logins }) = &mut response {
                *logins = changed;
            }
        }
        *lock(&self.0.last_used) = Instant::now();
        response
    }

    /// Signs every screen out of a site, given as one of [`Page::logins`].
    pub async fn forget(&self, site: &str) -> Result<()> {
        let chromium = self.chromium().await?;
        *lock(&self.0.last_used) = Instant::now();
        chromium.forget(site).await
    }

    /// Looking on neither starts Chromium nor keeps it running.
    async fn watch(&self, screen: &str) -> Result<Response> {
        let screen = lock(&self.0.screens).get(screen).cloned();
        let Some(screen) = screen else { return Ok(Response::Sight(Sight::default())) };
        let sight = screen.lock().await.glance().await;
        Ok(Response::Sight(sight.unwrap_or_default()))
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
