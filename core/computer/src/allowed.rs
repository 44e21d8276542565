//! What a machine's owner lets the fleet do there. A request can only ask for less.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{Caps, Command, FileAction, Request};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Allowed {
    pub abilities: BTreeSet<Ability>,
    /// The words that a command may begin with. With none, any script may run.
    pub commands: Vec<Vec<String>>,
    pub network: bool,
    pub time: Duration,
    pub memory: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Ability {
    /// Reading, listing and searching files.
    Read,
    /// That, and changing them.
    Files,
    Shell,
    Browser,
    /// Running coding agents, with the folders and hosts that the fleet names for them.
    Agents,
    Desktop,
}

impl Allowed {
    /// For a computer whose owner is the fleet's operator.
    pub fn everything() -> Self {
        let abilities = Ability::ALL.into();
        Self { abilities, commands: Vec::new(), network: true, time: Duration::MAX, memory: u64::MAX }
    }

    /// Reads one entry of `commands`.
    pub fn command(text: &str) -> Result<Vec<String>, &'static str> {
        plain_words(text).ok_or("expected a program and its first arguments, such as \"git status\"")
    }

    pub(crate) fn check(&self, request: &Request) -> Result<(), String> {
        let has = |ability| self.abilities.contains(&ability);
        let needed = match request {
            Request::File {
                action: FileAction::Write { .. } | FileAction::Edit { .. } | FileAction::Delete { .. },
                ..
            } => Ability::Files,
            Request::File { .. } => Ability::Read,
            Request::Run(_) | Request::Start(_) => Ability::Shell,
            Request::Agent(_) => Ability::Agents,
            Request::Desktop(call) if call.caps.is_some() => Ability::Desktop,
            // They reach only what has been started.
            Request::Tend(_) | Request::Desktop(_) | Request::Written { .. } => return Ok(()),
            Request::Limited(request, _) => return self.check(request),
            Request::Unpack { .. } | Request::TakeDownloads => Ability::Files,
            Request::Browse(_) | Request::Forget { .. } => Ability::Browser,
        };
        if has(needed) || (needed == Ability::Read && has(Ability::Files)) {
            Ok(())
        } else {
            Err(format!("This computer's owner does not allow `{needed}` on it, only: {self}."))
        }
    }

    pub(crate) fn narrow(&self, caps: Caps) -> Caps {
        let (time, memory) = (caps.time.min(self.time), caps.memory.min(self.memory));
        Caps { network: caps.network && self.network, time, memory, ..caps }
    }

    /// Under a list of commands, the words to run. No shell ever reads them.
    pub(crate) fn listed(&self, command: &Command) -> Result<Option<Vec<String>>, String> {
        if self.commands.is_empty() {
            return Ok(None);
        }
        // A variable such as GIT_SSH_COMMAND would run what the list does not name.
        if !command.secrets.0.is_empty() {
            return Err("This computer runs only listed commands, and takes no secrets.".to_owned());
        }
        let is_listed = |words: &Vec<String>| self.commands.iter().any(|start| words.starts_with(start));
        plain_words(&command.script).filter(is_listed).map(Some).ok_or_else(|| {
            let starts: Vec<String> = self.commands.iter().map(|start| start.join(" ")).collect();
            format!(
                "This computer's owner allows only single commands, without pipes, redirection or variables, \
                 that begin with one of: {}.",
                starts.join("; ")
            )
        })
    }
}

/// `None` for anything that is meant for a shell to interpret.
fn plain_words(script: &str) -> Option<Vec<String>> {
    let mut quote = None;
    for c in script.trim().chars() {
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '\n') | (None | Some('"'), '$' | '`') => {
                return None;
            }
            _ => {}
        }
    }
    shlex::split(script).filter(|words| !words.is_empty())
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<&str> = self.abilities.iter().map(|ability| ability.word()).collect();
        f.write_str(&words.join(", "))
    }
}

impl Ability {
    const ALL: [Self; 6] = [Self::Read, Self::Files, Self::Shell, Self::Browser, Self::Agents, Self::Desktop];

    fn word(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Files => "files",
            Self::Shell => "shell",
            Self::Browser => "browser",
            Self::Agents => "agents",
            Self::Desktop => "desktop",
        }
    }
}

impl fmt::Display for Ability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl FromStr for Ability {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let ability = Self::ALL.into_iter().find(|ability| ability.word() == word.trim());
        ability.ok_or("expected read, files, shell, browser, agents or desktop")
    }
}
