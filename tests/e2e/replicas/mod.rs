//! Several `baton serve` on one PostgreSQL, and what becomes of them when it or they fail.

mod connecting;
mod endurance;
mod failover;
mod full_disk;
mod outages;
mod postgres;
mod secrets;
mod sharing;
mod upgrades;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitStatus;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::harness::{Baton, PATIENCE, TOKEN, eventually};

const LOG_LINES_SHOWN: usize = 40;

/// One process, with an empty data folder of its own. Dropping it kills it.
struct Replica {
    process: Child,
    url: String,
    http: reqwest::Client,
    folder: TempDir,
}

impl Replica {
    /// Serves the installation's fleet on its database, and waits until it is ready.
    async fn start(baton: &Baton) -> Self {
        Self::of(baton, baton.command(&["serve"])).await
    }

    async fn of(baton: &Baton, mut serve: Command) -> Self {
        let folder = TempDir::new_in(baton.path("")).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        serve.env("BATON_DATA", folder.path().join("data")).stdout(log.try_clone().unwrap()).stderr(log);
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let mut replica = Self { process: serve.spawn().unwrap(), url: String::new(), http, folder };
        replica.url = eventually("the replica listens", async || {
            assert_eq!(replica.process.try_wait().unwrap(), None, "the replica ended while starting");
            Some(replica.log().split_once("Listening on ")?.1.split_once('\n')?.0.to_owned())
        })
        .await;
        replica.until_ready(true).await;
        replica
    }

    async fn until_ready(&self, ready: bool) {
        let wanted = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        eventually(&format!("/readyz gives {wanted}"), async || {
            (self.request(Method::GET, "/readyz").send().await.unwrap().status() == wanted).then_some(())
        })
        .await;
    }

    /// Waits until `text` is in the log.
    async fn logs(&self, text: &str) {
        eventually(&format!("the replica logs {text:?}"), async || self.log().contains(text).then_some(()))
            .await;
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).unwrap()).into_owned()
    }

    fn data_folder(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    async fn signal(&self, name: &str) {
        signal(&self.process, name).await;
    }

    async fn ended(&mut self) -> ExitStatus {
        timeout(PATIENCE, self.process.wait()).await.expect("the replica ends").unwrap()
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(TOKEN).timeout(PATIENCE)
    }

    async fn get(&self, path: &str) -> Value {
        self.request(Method::GET, path)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    fn message(&self, to: &str, thread: &str, text: &str) -> RequestBuilder {
        self.request(Method::POST, "/v1/messages").json(&json!({ "to": to, "thread": thread, "text": text }))
    }

    async fn say(&self, to: &str, thread: &str, text: &str) {
        assert_eq!(self.message(to, thread, text).send().await.unwrap().status(), StatusCode::ACCEPTED);
    }

    /// Waits for a reply in the thread, and gives all there are.
    async fn replies(&self, to: &str, thread: &str) -> Vec<String> {
        eventually(&format!("{to} has replied in thread {thread}"), async || {
            let page = self.get(&format!("/v1/messages?to={to}&thread={thread}")).await;
            let ours = page["messages"].as_array()?.iter().filter(|message| message["from"] != "admin");
            let texts: Vec<_> = ours.map(|message| message["text"].as_str().unwrap().to_owned()).collect();
            (!texts.is_empty()).then_some(texts)
        })
        .await
    }

    /// Waits until no run is open and nothing is left to send.
    async fn idle(&self) {
        eventually("the fleet is idle", async || {
            let status = self.get("/v1/status").await;
            ["running", "queued", "waiting", "unsent"].iter().all(|count| status[count] == 0).then_some(())
        })
        .await;
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        let log = self.log();
        if std::thread::panicking() {
            let lines: Vec<&str> = log.lines().collect();
            eprintln!(
                "--- {}\n{}",
                self.url,
                lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n")
            );
        } else {
            assert!(!log.contains("panicked at"), "a replica panicked:\n{log}");
        }
    }
}

async fn signal(process: &Child, name: &str) {
    let id = process.id().expect("the process is running").to_string();
    let sent = Command::new("sh").args(["-c", "kill -s \"$0\" \"$1\"", name, &id]).status().await.unwrap();
    assert!(sent.success());
}
