use std::path::PathBuf;
use std::time::Duration;

use baton_protocol::{Name, Secret};

use super::{Bot, Fleet};

/// The computer of every bot that names no other. Each fleet has it.
pub const SHARED_COMPUTER: &str = "shared";

#[derive(Clone, Debug, PartialEq)]
pub struct Computer {
    pub name: String,
    /// `None` for one on the fleet's own machine.
    pub remote: Option<Remote>,
    /// Here: its shell runs under bubblewrap. Remote: the machine itself is a sandbox, such as a pod.
    pub sandbox: bool,
    /// An absolute path, in place of a folder under the data folder.
    pub workspace: Option<PathBuf>,
    /// Folders of programs that its sandbox may read.
    pub programs: Vec<PathBuf>,
    pub network: bool,
    /// Its files are all the members', wherever they were written.
    pub shared_files: bool,
    /// The longest that a call waits for its command.
    pub timeout: Duration,
    /// The command then goes on as a job, and is not stopped.
    pub makes_jobs: bool,
    /// In bytes, as are the next two.
    pub memory: u64,
    pub max_output: u64,
    pub max_file: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    /// In place of one made by `baton computer token`.
    pub token: Option<Secret>,
    /// How long a call waits while the computer is away.
    pub wait: Duration,
}

impl Computer {
    /// On the fleet's own machine, with every default.
    pub fn local(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            remote: None,
            sandbox: true,
            workspace: None,
            programs: Vec::new(),
            network: false,
            shared_files: false,
            timeout: Duration::from_secs(120),
            makes_jobs: true,
            memory: 2 << 30,
            max_output: 1 << 20,
            max_file: 2 << 30,
        }
    }

    /// Whether it is a person's own machine.
    pub fn is_personal(&self) -> bool {
        self.remote.is_some() && !self.sandbox
    }
}

impl Fleet {
    pub fn computer_of(&self, bot: &str) -> Option<&Computer> {
        self.computers.get(&self.bots.get(bot)?.computer)
    }

    /// The folders of a computer that only one bot may write, each with that bot.
    pub fn owned_on<'a>(&'a self, computer: &'a str) -> impl Iterator<Item = (&'a str, &'a Name)> {
        let folders = |bot: &'a Bot| bot.owns.iter().map(move |folder| (folder.as_str(), &bot.name));
        self.bots.values().filter(move |bot| bot.computer == computer).flat_map(folders)
    }
}
