//! What the engine asks of computers, and the messages on the socket of a remote one.

use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::{File, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::job::{self, Assignment, Report, Unserved};
use crate::outflow::Limits;

/// The folder of a workspace that holds copies of what people have sent.
pub const ATTACHMENTS: &str = "attachments";
/// Where a remote computer dials in.
pub const JOIN_PATH: &str = "/v1/computers/join";
/// In which it says what it offers.
pub const ABOUT_HEADER: &str = "baton-computer";
/// What that says of a machine that cannot confine a program.
pub const UNCONFINED: &str = "; no bubblewrap";
/// A computer that takes longer than this to answer a ping is taken for gone.
pub const SILENCE: Duration = Duration::from_secs(20);
/// Holds the longest output even when JSON escapes every byte of it.
pub const MAX_MESSAGE_BYTES: usize = 64 * 1024 * 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// The computer is away and nothing was done. The run waits, and then makes the call again.
    pub away: bool,
    pub touched: Vec<Touch>,
    pub removed: Vec<Touch>,
    /// The files, and whole new folders, that may now hold what the model knows.
    pub written: Vec<String>,
    /// Even if the call failed, it wrote nothing else.
    pub is_complete: bool,
    /// The sites that its limits kept a command from.
    pub unreached: Vec<String>,
    /// A file's path, and the version of it that the model now knows.
    pub seen: Option<(String, String)>,
    /// For `send` and `handoff` to attach.
    pub fetched: Option<File>,
    /// The command goes on as the job of this key.
    pub job: Option<String>,
}

/// Something on a computer that outlasts the bot that made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    pub kind: TouchKind,
    pub name: String,
}

impl Touch {
    pub fn file(path: impl Into<String>) -> Self {
        Self { kind: TouchKind::File, name: path.into() }
    }

    pub fn login(host: impl Into<String>) -> Self {
        Self { kind: TouchKind::Login, name: host.into() }
    }
}

/// What the engine itself asks of computers, local or remote. An error says why, in a sentence.
#[async_trait]
pub trait Computers: Send + Sync {
    /// The lines that hold the most of `words`, best first.
    async fn find(
        &self,
        computer: &str,
        words: Vec<String>,
        most: usize,
        limits: &Limits,
    ) -> Result<Vec<FileHit>, String>;

    /// Writes a file into the workspace, over any that is there.
    async fn put(&self, computer: &str, path: &str, bytes: &[u8], limits: &Limits) -> Result<(), String>;

    /// What the call with this [`Limits::writes_key`] wrote, as in [`Trace::written`].
    async fn written(&self, computer: &str, key: &str) -> Result<Vec<String>, String>;

    /// Succeeds too if it is gone already.
    async fn remove(&self, computer: &str, touch: &Touch) -> Result<(), String>;

    /// Does nothing if a job was ever started in the slot of these `limits`.
    async fn start_agent(
        &self,
        agent: &str,
        bot: &str,
        work: Assignment,
        limits: &Limits,
    ) -> Result<(), Unserved>;

    /// Carries out the orders. Unless one of them ends a job, it then waits a while for news.
    async fn tend(&self, computer: &str, orders: Vec<job::Order>) -> Result<Vec<Report>, Unserved>;

    /// Ends whatever the local computers keep running, except their jobs.
    async fn close(&self);
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileHit {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    pub text: String,
    pub modified: Time,
}

/// Why a remote computer gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Unreached {
    /// The request never left, so it can be made again.
    #[error("it is away")]
    Away,
    /// It may or may not have taken effect.
    #[error("its connection was lost")]
    Lost,
    #[error("{0}")]
    Store(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TouchKind {
    File,
    /// A site that the browser is signed in to.
    Login,
}

impl TouchKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Login => "login",
        }
    }
}

/// From the fleet to the computer. It has no `Debug`, since a request may hold a secret.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Call {
        id: u64,
        request: Value,
    },
    Cancel {
        id: u64,
    },
    Ping {
        id: u64,
    },
    /// It is not to dial again.
    Dismiss {
        reason: String,
    },
}

/// To a call or a ping.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub id: u64,
    pub body: Value,
}
