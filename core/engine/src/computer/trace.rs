//! What a call did on its bot's computer. It is stored in the same transaction as the call's result.

use baton_protocol::File;
use baton_store::{FileId, Result, ToolCall, TouchKind};

use super::away;
use crate::run::Step;
use crate::{task, text};

/// Of one call. A build may write thousands of files.
const MAX_TOUCHES: usize = 200;
/// PostgreSQL indexes no longer text.
const NAME_BYTES: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// The computer is away and nothing was done. The run waits, and then makes the call again.
    pub away: bool,
    pub touched: Vec<Touch>,
    pub removed: Vec<Touch>,
    /// A file's path, and the version of it that the model now knows.
    pub seen: Option<(String, String)>,
    /// For `send` and `handoff` to attach.
    pub fetched: Option<File>,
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

/// True if the call now waits for its computer, and so has no result yet.
pub(crate) async fn record(step: &mut Step<'_>, call: &ToolCall, trace: &Trace) -> Result<bool> {
    let (crew, bot) = (step.crew.clone(), step.run.bot.clone());
    let Some(computer) = crew.fleet.computer_of(bot.as_str()) else { return Ok(false) };
    if trace.away {
        return away::begin_waiting(step, call, computer).await.map(|()| true);
    }
    for Touch { kind, name } in trace.touched.iter().take(MAX_TOUCHES) {
        // A command can put a secret in a file's name.
        let name = crew.scrub(name);
        step.tx.add_touched(&bot, &computer.name, *kind, &text::clip(&name, NAME_BYTES)).await?;
    }
    for Touch { kind, name } in trace.removed.iter().take(MAX_TOUCHES) {
        step.tx.remove_touched(&computer.name, *kind, name).await?;
    }
    if let Some((path, version)) = &trace.seen {
        step.tx.set_seen_version(step.run.conversation, &computer.name, path, version).await?;
    }
    if let Some(mut file) = trace.fetched.clone() {
        if let Ok(text) = str::from_utf8(&file.bytes) {
            file.bytes = crew.scrub(text).into();
        }
        let message = task::attach(step, &[file]).await?;
        step.run.progress.fetched.extend(message);
    }
    Ok(false)
}

/// The latest file that the run has fetched under this name, or from this path.
pub(crate) async fn fetched(step: &mut Step<'_>, name: &str) -> Result<Option<FileId>> {
    let name = name.rsplit('/').next().unwrap_or_default();
    for message in step.run.progress.fetched.clone().into_iter().rev() {
        if let Some(file) = step.tx.files_of(message).await?.into_iter().find(|file| file.name == name) {
            return Ok(Some(file.id));
        }
    }
    Ok(None)
}
