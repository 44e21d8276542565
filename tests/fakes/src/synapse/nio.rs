use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use baton_protocol::File;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::user::text;
use super::{Proxy, User};
use crate::stage::PATIENCE;

const DRIVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../python/nio_driver.py");

/// A person on matrix-nio: a client that is not ours, with encryption of its own.
pub struct Nio {
    pub proxy: Proxy,
    commands: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
    _process: Child,
    _keys: tempfile::TempDir,
}

/// Someone else's message, as matrix-nio read it.
#[derive(Debug, Deserialize)]
pub struct NioMessage {
    pub id: String,
    pub room: String,
    pub sender: String,
    pub text: String,
    pub thread: Option<String>,
    pub encrypted: bool,
    pub file: Option<Vec<u8>>,
}

impl Nio {
    /// Signs in as a new device of `user`.
    pub async fn start(user: &User) -> Self {
        let python = std::env::var("BATON_TEST_PYTHON").expect("BATON_TEST_PYTHON is not set; run tests/run");
        let keys = tempfile::tempdir().expect("there is a temporary folder");
        let mut process = Command::new(python)
            .arg(DRIVER)
            .arg(keys.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .expect("BATON_TEST_PYTHON can be run");
        let mut nio = Self {
            proxy: Proxy::start().await,
            commands: process.stdin.take().expect("stdin is piped"),
            answers: BufReader::new(process.stdout.take().expect("stdout is piped")).lines(),
            _process: process,
            _keys: keys,
        };
        nio.switch_device(user).await;
        nio
    }

    /// Goes on as a new device, which shares no session with anyone.
    pub async fn switch_device(&mut self, user: &User) {
        self.ask("log_in", json!({ "url": self.proxy.url, "user": user.id, "password": user.password }))
            .await;
    }

    /// Opens an encrypted DM, and gives its id without waiting for the other side to join.
    pub async fn open_direct(&mut self, with: &str) -> String {
        text(&self.ask("open_direct", json!({ "user": with })).await)
    }

    /// Gives the event's id.
    pub async fn say(&mut self, room: &str, words: &str) -> String {
        self.send(room, json!({ "msgtype": "m.text", "body": words })).await
    }

    pub async fn send(&mut self, room: &str, content: Value) -> String {
        text(&self.ask("send", json!({ "room": room, "content": content })).await)
    }

    /// A recording goes as a voice note.
    pub async fn send_encrypted_file(&mut self, room: &str, file: &File) -> String {
        let arguments = json!({ "room": room, "name": file.name, "media_type": file.media_type, "encoded": BASE64_STANDARD.encode(&file.bytes) });
        text(&self.ask("send_encrypted_file", arguments).await)
    }

    /// Waits for the next message, accepting invitations meanwhile. Panics if it cannot be decrypted.
    pub async fn next(&mut self) -> NioMessage {
        serde_json::from_value(self.ask("next_message", json!({})).await)
            .expect("the driver describes a message")
    }

    async fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let line = format!("{}\n", json!([command, arguments]));
        self.commands.write_all(line.as_bytes()).await.expect("the driver is running");
        let answer = tokio::time::timeout(PATIENCE, self.answers.next_line()).await;
        let answer = answer.expect("matrix-nio answers in time").ok().flatten();
        serde_json::from_str(&answer.expect("the driver failed; see its stderr"))
            .expect("the driver writes JSON")
    }
}
