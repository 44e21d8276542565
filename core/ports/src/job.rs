//! Jobs, as the engine and a computer speak of them.
//!
//! The engine says how each job should stand, in an [`Order`], and the computer says how it does, in a
//! [`Report`]. Both are whole states, so either can be lost or sent twice.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The right to go on as a job. A computer starts at most one job for each key, ever.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub key: String,
    /// Until an order says otherwise.
    pub time: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
    pub key: String,
    /// It is to be ended, if it still runs, and forgotten.
    pub is_over: bool,
    pub time_left: Duration,
    /// The revision of the last report that arrived.
    pub seen: u64,
    pub steering: Steering,
}

/// What has been said to a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Steering {
    /// The messages that it has yet to take, and how many came before them.
    pub messages: Vec<String>,
    pub taken: usize,
    /// To its open requests, by their ids.
    pub answers: BTreeMap<u64, bool>,
    /// The sites that it has been allowed since its start.
    pub sites: Vec<String>,
    pub is_suspended: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub key: String,
    /// Grows with each change.
    pub revision: u64,
    /// The end of it, from the start of a line.
    pub output: String,
    pub messages_taken: usize,
    /// As in [`Trace::written`](crate::computer::Trace::written). It only grows.
    pub written: Vec<String>,
    pub outcome: Option<Outcome>,
    /// This and the rest are a coding agent's.
    pub session: Option<String>,
    /// Where in the workspace it works.
    pub folder: Option<String>,
    pub plan: Vec<String>,
    pub usage: Option<String>,
    pub requests: Vec<Permission>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub is_success: bool,
    /// A sentence on how a process ended, or an agent's last words.
    pub text: String,
}

/// A coding agent's request, as the calls that a bot would have to make for the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    pub id: u64,
    pub deeds: Vec<Deed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deed {
    pub tool: String,
    pub arguments: Value,
    /// It touches only a file in the agent's own worktree.
    pub is_in_worktree: bool,
}

/// The work that a coding agent is started on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    pub prompt: String,
    /// In the workspace.
    pub dir: String,
    /// The name of its worktree, if `dir` is in a repository.
    pub worktree: String,
    /// The one to go on with.
    pub session: Option<String>,
}

/// Why a request to a computer came to nothing.
#[derive(Debug, PartialEq, Eq)]
pub enum Unserved {
    /// It can be made again once the computer is back.
    Away,
    Refused(String),
}

/// The last `max` bytes of `text`, from the start of a line if one begins in them.
pub fn tail(text: &str, max: usize) -> &str {
    if text.len() <= max {
        return text;
    }
    let end = text.split_at(text.ceil_char_boundary(text.len() - max)).1;
    end.split_once('\n').map(|(_, lines)| lines).filter(|lines| !lines.trim().is_empty()).unwrap_or(end)
}
