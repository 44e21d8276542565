//! What the engine knows of computers: how to reach a remote one, how a run waits for it, and what
//! calls leave behind there. What a request means is between its two ends.

mod away;
mod join;
mod link;
mod relay;
mod trace;

use async_trait::async_trait;
use baton_config::Computer;
use baton_protocol::{Name, Time};
pub use baton_store::TouchKind;
use baton_store::{Reader, RunId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Engine;
use crate::runtime::Runtime;
pub(crate) use away::{await_return, stop_waiting, wake_caller};
pub use join::Admission;
pub(crate) use join::digest;
pub(crate) use link::Link;
pub use link::{Answer, MAX_MESSAGE_BYTES, Order, SILENCE};
pub use trace::{Touch, Trace};
pub(crate) use trace::{fetched, record};

/// Where a remote computer dials in.
pub const JOIN_PATH: &str = "/v1/computers/join";
/// In which it says what it offers.
pub const ABOUT_HEADER: &str = "baton-computer";

/// What the engine itself asks of computers, local or remote. An error says why, in a sentence.
#[async_trait]
pub trait Computers: Send + Sync {
    /// The lines that hold the most of `words`, best first.
    async fn find(&self, computer: &str, words: Vec<String>, limit: usize) -> Result<Vec<FileHit>, String>;

    /// Succeeds too if it is gone already.
    async fn remove(&self, computer: &str, touch: &Touch) -> Result<(), String>;

    /// Ends whatever the local computers keep running.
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
    #[error(transparent)]
    Store(#[from] baton_store::Error),
}

impl Engine {
    /// Makes a request of a remote computer, on whichever replica holds its link. Dropping the future
    /// cancels it there. The caller sets the time limit.
    pub async fn call_computer(&self, computer: &str, request: Value) -> Result<Value, Unreached> {
        let link = self.runtime.local().links.get(computer).cloned();
        match link {
            Some(link) if link.is_awake().await => link.call(request).await.ok_or(Unreached::Lost),
            Some(_) => Err(Unreached::Away),
            None => relay::call(&self.runtime, computer, &request).await,
        }
    }

    /// The version of a file that the run's conversation last read or wrote.
    pub async fn seen_version(
        &self,
        run: RunId,
        computer: &str,
        path: &str,
    ) -> baton_store::Result<Option<String>> {
        self.runtime.store.read().await?.seen_version(run, computer, path).await
    }

    /// The lines in a bot's workspace that hold the most of the query's words. It passes no gate, so
    /// it leaves out a person's own machine, and a bot that cannot read files anyway.
    pub async fn search_files(&self, bot: &Name, query: &str, limit: usize) -> Vec<FileHit> {
        search_files(&self.runtime, bot, query, limit).await
    }
}

pub(crate) async fn search_files(runtime: &Runtime, bot: &Name, query: &str, limit: usize) -> Vec<FileHit> {
    let crew = runtime.crew();
    let reads = |bot: &baton_config::Bot| bot.tools.iter().any(|tool| tool == "files" || tool == "shell");
    let computer = crew.fleet.computer_of(bot.as_str()).filter(|computer| !computer.is_personal());
    let (Some(computers), Some(Computer { name, .. }), true) =
        (&crew.computers, computer, crew.fleet.bots.get(bot).is_some_and(reads))
    else {
        return Vec::new();
    };
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let hits = computers.find(name, words.map(str::to_owned).collect(), limit).await;
    let hits = hits.inspect_err(|error| tracing::debug!(%bot, error, "the files were not searched"));
    hits.into_iter().flatten().map(|hit| FileHit { text: crew.scrub(&hit.text), ..hit }).collect()
}

/// Whether a remote computer is connected, here or to another replica.
pub(crate) async fn is_present(
    runtime: &Runtime,
    reader: &mut Reader,
    computer: &str,
) -> baton_store::Result<bool> {
    let here = runtime.local().links.get(computer).is_some_and(|link| link.is_open());
    Ok(here
        || reader.computer_link(computer).await?.is_some_and(|link| runtime.store.is_held_elsewhere(&link)))
}
