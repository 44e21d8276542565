//! All that the fleet can ask of a computer, and the answers. Paths are relative to the workspace.

pub(crate) mod desktop;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use baton_config::{Computer, format_duration, format_size};
use baton_ports::computer::FileHit;
use baton_ports::job::{Assignment, Order, Report, Slot};
use baton_ports::outflow::Limits;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    File {
        path: String,
        action: FileAction,
    },
    Run(Command),
    /// Starts a command as a job at once.
    Start(Command),
    Agent(Box<AgentLaunch>),
    Tend(Vec<Order>),
    Desktop(Box<DesktopCall>),
    /// What the call with this [`Limits::writes_key`] wrote.
    Written {
        key: String,
    },
    /// Puts attachments or a skill's files in place, each by its path and in base64.
    Unpack {
        files: BTreeMap<String, String>,
    },
    Browse(Box<Browse>),
    /// Moves what the browser has downloaded into the workspace. The computer asks this of itself.
    TakeDownloads,
    /// Signs the browser out of a site.
    Forget {
        host: String,
        #[serde(default)]
        cookie_key: Option<CookieKey>,
    },
    /// A wrapper and not a field, so that a computer that is too old to keep to the limits refuses the request.
    Limited(Box<Request>, Limits),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileAction {
    /// As many lines as fit in `max_bytes`, counted from 1.
    Read {
        from_line: usize,
        max_bytes: usize,
    },
    /// The whole file, whatever it holds.
    Fetch,
    List {
        glob: Option<String>,
    },
    Search {
        query: Query,
        limit: usize,
    },
    /// `seen` is the version that the caller knows. A file at any other is left as it is.
    Write {
        text: String,
        seen: Option<String>,
        owned: Vec<Owned>,
    },
    /// Replaces the one place that holds `old`.
    Edit {
        old: String,
        new: String,
        seen: Option<String>,
        owned: Vec<Owned>,
    },
    Delete {
        owned: Vec<Owned>,
    },
}

impl FileAction {
    pub(crate) fn verb(&self) -> &'static str {
        match self {
            Self::Read { .. } => "read",
            Self::Fetch => "attach",
            Self::List { .. } => "list",
            Self::Search { .. } => "search",
            Self::Write { .. } => "write",
            Self::Edit { .. } => "edit",
            Self::Delete { .. } => "delete",
        }
    }
}

/// Letter case does not count.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Query {
    Regex(String),
    /// Lines with more of them come first.
    Words(Vec<String>),
}

/// A folder that only one bot may write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Owned {
    pub folder: String,
    /// `None` if it is the caller's own.
    pub by: Option<String>,
}

impl Owned {
    /// The owned folders of a computer, as they are to `bot`.
    pub(crate) fn on(fleet: &baton_config::Fleet, computer: &str, bot: &str) -> Vec<Self> {
        let owned = fleet.owned_on(computer);
        owned
            .map(|(folder, owner)| Self {
                folder: folder.to_owned(),
                by: (owner.as_str() != bot).then(|| owner.to_string()),
            })
            .collect()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Command {
    pub script: String,
    pub secrets: Secrets,
    pub caps: Caps,
    pub owned: Vec<Owned>,
    /// With one, it goes on as a job when its time is up.
    #[serde(default)]
    pub slot: Option<Slot>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AgentLaunch {
    pub command: String,
    pub args: Vec<String>,
    pub env: Secrets,
    /// These and the next two are as in [`Agent`](baton_config::Agent).
    pub paths: Vec<String>,
    pub hosts: Vec<String>,
    pub mode: Option<String>,
    pub session_options: Option<serde_json::Value>,
    pub work: Assignment,
    pub caps: Caps,
    pub owned: Vec<Owned>,
    pub slot: Slot,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DesktopCall {
    /// Each bot has its own.
    pub screen: String,
    pub action: desktop::Action,
    /// `None` for a person's action, which starts no desktop.
    pub caps: Option<Caps>,
    pub owned: Vec<Owned>,
}

/// Variables for a command's environment.
#[derive(Default, Serialize, Deserialize)]
pub struct Secrets(pub BTreeMap<String, String>);

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Browse {
    pub request: baton_browser::Request,
    pub secret: Option<Released>,
    #[serde(default)]
    pub cookie_key: Option<CookieKey>,
}

/// Seals the browser's cookies. The computer keeps it in memory alone.
#[derive(Serialize, Deserialize)]
pub struct CookieKey(pub String);

impl fmt::Debug for CookieKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CookieKey(..)")
    }
}

impl Request {
    pub(crate) fn within(self, limits: &Limits) -> Self {
        let is_limited = limits.sites.is_some()
            || !limits.hidden.is_empty()
            || !limits.private_jobs.is_empty()
            || !limits.cut_off.is_empty()
            || limits.writes_for.is_some()
            || matches!(self, Self::Desktop(_));
        if is_limited { Self::Limited(Box::new(self), limits.clone()) } else { self }
    }

    /// Whether it needs what a keeper has. While one runs, it also has the turns in the workspace.
    pub(crate) fn is_for_keeper(&self, is_running: bool) -> bool {
        match self {
            // A coding agent could be started before a private command has ended.
            Self::Limited(request, limits) => {
                request.is_for_keeper(is_running)
                    || (limits.writes_for.is_some() && matches!(**request, Self::Run(_)))
            }
            Self::Run(Command { slot: Some(_), .. })
            | Self::Start(_)
            | Self::Agent(_)
            | Self::Tend(_)
            | Self::Desktop(_) => true,
            Self::Run(_) | Self::File { .. } | Self::Unpack { .. } | Self::TakeDownloads => is_running,
            Self::Written { .. } | Self::Browse(_) | Self::Forget { .. } => false,
        }
    }

    /// Before it answers. A job reports its own files.
    pub(crate) fn may_write(&self) -> bool {
        matches!(
            self,
            Self::Run(_)
                | Self::Desktop(_)
                | Self::TakeDownloads
                | Self::File { action: FileAction::Write { .. } | FileAction::Edit { .. }, .. }
        )
    }

    /// What is asked, and within what limits.
    pub(crate) fn split(self) -> (Self, Limits) {
        match self {
            Self::Limited(request, limits) => (*request, limits),
            request => (request, Limits::default()),
        }
    }
}

/// A secret's value, for a field from one origin.
#[derive(Serialize, Deserialize)]
pub struct Released {
    pub name: String,
    pub origin: String,
    pub value: String,
}

impl fmt::Debug for Released {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {}", self.name, self.origin)
    }
}

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Caps {
    pub network: bool,
    pub time: Duration,
    pub memory: u64,
    pub output: u64,
    pub file: u64,
}

impl From<&Computer> for Caps {
    fn from(computer: &Computer) -> Self {
        let &Computer { network, timeout, memory, max_output, max_file, .. } = computer;
        Self { network, time: timeout, memory, output: max_output, file: max_file }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Done,
    Text(Excerpt),
    Bytes {
        base64: String,
    },
    /// An image, scaled for a model.
    Picture {
        media_type: String,
        base64: String,
    },
    /// `more` says that there may be others, here and in `Hits`.
    Entries {
        entries: Vec<Entry>,
        more: bool,
    },
    Hits {
        hits: Vec<FileHit>,
        more: bool,
    },
    Written {
        version: String,
    },
    Paths(Vec<String>),
    Ran(Ran),
    Browsed(Box<baton_browser::Response>),
    Reports(Vec<Report>),
    /// What a desktop shows, and what else the action did. `None` if the bot has no desktop in front.
    Shown(Option<(desktop::Seen, Ran)>),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub text: String,
    /// Of the whole file. Empty for a document, which text cannot replace.
    pub version: String,
    pub last_line: usize,
    pub lines: usize,
    /// The last line was too long to give whole.
    pub cut: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// A folder's ends in a slash.
    pub path: String,
    /// `None` for anything but a plain file.
    pub bytes: Option<u64>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    /// Standard output and standard error, in the order that they were written.
    pub output: String,
    pub ending: Ending,
    /// The files that changed or went while it ran.
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    /// As in [`Trace::written`](baton_ports::computer::Trace::written), where its limits asked for that.
    #[serde(default)]
    pub written: Vec<String>,
    /// The sites that its limits kept it from.
    #[serde(default)]
    pub unreached: Vec<String>,
    /// Why the guard kept it from others.
    #[serde(default)]
    pub refusals: Vec<String>,
}

/// What the guard refused, as lines for the end of a result.
pub(crate) fn not_reached(refusals: &[String]) -> String {
    refusals.iter().map(|refusal| format!("\nNot reached: {refusal}.")).collect()
}

impl Ran {
    pub(crate) fn ended(ending: Ending) -> Self {
        let [changed, removed, written, unreached, refusals] = Default::default();
        Self { output: String::new(), ending, changed, removed, written, unreached, refusals }
    }
}

/// All but the first three say which cap stopped the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Above 128 for a signal, as in a shell.
    Exit(i32),
    /// This machine cannot keep it to its limits.
    NotRun,
    /// It is a job now.
    GoesOn,
    Time(Duration),
    Output(u64),
    Memory(u64),
    Processes(usize),
    /// Changed by a job whose files are private.
    Files(usize),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NotRun | Self::GoesOn => Ok(()),
            Self::Exit(code) => write!(f, "Exit code {code}."),
            Self::Time(time) => {
                write!(f, "Stopped after {}, the limit. Do it in smaller steps.", format_duration(time))
            }
            Self::Output(bytes) => write!(
                f,
                "Stopped for printing over {}. Send the output to a file, or filter it.",
                format_size(bytes)
            ),
            Self::Memory(bytes) => {
                write!(f, "Stopped for using over {} of memory. Do less at once.", format_size(bytes))
            }
            Self::Files(count) => {
                write!(
                    f,
                    "Stopped for changing over {count} files in private. Have it write into a new folder."
                )
            }
            Self::Processes(count) => {
                write!(f, "Stopped for starting over {count} processes. Do less at once.")
            }
        }
    }
}
