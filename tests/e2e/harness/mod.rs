//! One installation of Baton in a temporary folder, with a fake model, search engine and web site.
//!
//! ```ignore
//! let mut baton = Baton::new().await;
//! baton.bot("scout", "tools: [browse]");
//! baton.model.script([says("Hello.")]);
//! baton.start().await;
//! assert_eq!(baton.ask("scout", "t1", "Hi").await.text, "Hello.");
//! ```

mod api;
mod database;
mod process;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use api::Message;
use baton_fakes::model::FakeModel;
use baton_fakes::search::{Api, FakeSearch};
use baton_fakes::site::Site;
pub use baton_fakes::stage::PATIENCE;
pub use database::{Database, on_postgres};
pub use process::Finished;
use process::Server;
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

/// The admin's API token.
pub const TOKEN: &str = "e2e-admin-token-7c41d09b";

/// The stores under `stores/` are sealed with it.
pub const SECRET_KEY: &str = "the key that every replica is given";
const LOG_LINES_SHOWN: usize = 150;

/// Dropping it kills the server, and prints the server's log if the test is failing.
pub struct Baton {
    // First, so that the process is gone before what it talks to.
    server: Option<Server>,
    pub model: FakeModel,
    /// A SearXNG, and the fleet's only search engine.
    pub search: FakeSearch,
    /// `browse` may open its pages.
    pub site: Site,
    /// The whole environment of every command.
    variables: BTreeMap<String, String>,
    http: reqwest::Client,
    folder: TempDir,
}

impl Baton {
    /// On SQLite, with a `fleet.yaml` and no bots. Nothing runs until [`Self::start`].
    pub async fn new() -> Self {
        Self::on(Database::Sqlite).await
    }

    pub async fn on(database: Database) -> Self {
        let mut baton = Self {
            server: None,
            model: FakeModel::start().await,
            search: FakeSearch::start(Api::Searxng).await,
            site: Site::start().await,
            variables: BTreeMap::new(),
            http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
            folder: tempfile::Builder::new().prefix("baton-e2e.").tempdir().unwrap(),
        };
        baton.isolate();
        if let Some(url) = database.create().await {
            baton.set("BATON_DATABASE", url);
            baton.set("BATON_SECRET_KEY", SECRET_KEY);
        }
        baton.fleet("");
        baton
    }

    /// Leaves the binary no key, no Ollama and no address but our own.
    fn isolate(&mut self) {
        let text = |path: PathBuf| path.display().to_string();
        let variables = [
            ("PATH", "/usr/bin:/bin".to_owned()),
            ("HOME", text(self.path("home"))),
            ("OLLAMA_MODELS", text(self.path("home/no-ollama"))),
            // Nothing can listen on this port.
            ("OLLAMA_HOST", "127.0.0.1:0".to_owned()),
            ("HF_ENDPOINT", self.site.url("/no-hub")),
            // A client that was left on its public default gets a 404 from here.
            ("HTTPS_PROXY", self.site.url("")),
            ("BATON_FLEET", text(self.fleet_folder())),
            ("BATON_DATA", text(self.data_folder())),
            ("BATON_LISTEN", "127.0.0.1:0".to_owned()),
            ("BATON_TOKEN", TOKEN.to_owned()),
            ("BATON_DRAIN", "0".to_owned()),
            ("NO_COLOR", "1".to_owned()),
        ];
        self.variables.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        self.variables.extend(std::env::var("RUST_LOG").map(|filter| ("RUST_LOG".to_owned(), filter)));
        fs::create_dir(self.path("home")).unwrap();
    }

    /// Sets a variable for the commands and starts that follow.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    pub fn variable(&self, name: &str) -> &str {
        &self.variables[name]
    }

    pub fn unset(&mut self, name: &str) {
        self.variables.remove(name);
    }

    /// Writes `fleet.yaml`: `search`, `web` and `models`, and then `more`. If `more` begins with
    /// indented lines, such as `"    context: 8000\n"`, they add to the default model or to `models`.
    pub fn fleet(&self, more: &str) {
        self.write("fleet.yaml", &format!("{}{}{more}\n", self.web_yaml(), self.model.yaml()));
    }

    /// The `search` and `web` sections. A `fleet.yaml` without them would search Wikipedia.
    pub fn web_yaml(&self) -> String {
        let url = self.search.url();
        format!("search:\n  - api: searxng\n    url: {url}\nweb:\n  allow_private: [127.0.0.1]\n")
    }

    /// Writes `NAME.yaml`: the name, the instructions "You are NAME.", and then `more`.
    pub fn bot(&self, name: &str, more: &str) {
        self.write(
            &format!("{name}.yaml"),
            &format!("name: {name}\ninstructions: You are {name}.\n{more}\n"),
        );
    }

    /// Replaces a file of the fleet in one step, so that a reload never reads half of it.
    pub fn write(&self, file: &str, text: &str) {
        let (draft, path) = (self.path("draft"), self.fleet_folder().join(file));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, text).unwrap();
        fs::rename(draft, path).unwrap();
    }

    /// A path in the temporary folder, where every command runs.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn fleet_folder(&self) -> PathBuf {
        self.path("bots")
    }

    pub fn data_folder(&self) -> PathBuf {
        self.path("data")
    }

    /// What the server has printed, over all its starts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("serve.log")).unwrap_or_default()).into_owned()
    }
}

impl Drop for Baton {
    fn drop(&mut self) {
        let log = self.log();
        if std::thread::panicking() {
            let lines: Vec<&str> = log.lines().collect();
            let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            eprintln!("--- the server's last {} of {} lines\n{}", last.len(), lines.len(), last.join("\n"));
        } else {
            assert!(!log.contains("panicked at"), "the server panicked:\n{log}");
        }
    }
}

/// Asks `probe` until it gives something, and fails the test after [`PATIENCE`].
/// `what` completes "gave up waiting until".
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let (deadline, mut pause) = (Instant::now() + PATIENCE, Duration::from_millis(5));
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        // Another process has no way to wake us.
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}
