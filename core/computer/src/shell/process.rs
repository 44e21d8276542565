//! One program on a computer, confined and capped: a command, a coding agent or a desktop.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use std::{env, io};

use baton_ports::outflow::Limits;
use baton_sandbox::Access;
use baton_sandbox::holding::{self, Hold};
use tokio::io::{AsyncRead, AsyncReadExt as _};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::time::{Instant, sleep, sleep_until};

use super::family::Family;
use super::network::Network;
use super::sandbox;
use crate::workspace::Workspace;
use crate::{Caps, Ending, Owned, Settings};

const LAUNCH: &str = include_str!("launch.sh");
const MAX_PROCESSES: usize = 512;
/// Threads count too. The kernel holds this one at once, but per user, so it is set only in a sandbox.
const MAX_TASKS: &str = "4096";
/// For a pipe to close once its writers have been killed.
const LAST_OUTPUT: Duration = Duration::from_secs(2);
/// Of the end of its standard error.
const KEPT_ERRORS: usize = 1000;
const STOP_INTERVAL: Duration = Duration::from_millis(2);
const STOP_ROUNDS: usize = 25;

pub(crate) struct Program {
    pub words: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub pipes: Pipes,
    pub grants: Grants,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pipes {
    /// Its errors join its output, and its input is empty.
    Output,
    /// The same, with an input.
    Both,
    /// It speaks a protocol on its input and output, and so its errors are kept apart.
    Protocol,
}

/// What a program has besides the workspace.
#[derive(Default)]
pub(crate) struct Grants {
    /// An empty folder is put here.
    pub home: Option<PathBuf>,
    pub shown: Vec<(PathBuf, Access)>,
    /// It reaches these even if it has no network otherwise.
    pub hosts: Vec<String>,
}

/// Dropping it kills the program with all that it has started.
pub(crate) struct Process {
    family: Option<Family>,
    /// After the family, so that what is held is killed before it is let go.
    hold: Option<Hold>,
    child: Child,
    pub input: Option<ChildStdin>,
    pub caps: Caps,
    network: Option<Network>,
    /// Its standard error. When this closes, the program is killed from its own side too.
    lifeline: Box<dyn AsyncRead + Send + Sync + Unpin>,
    errors: Vec<u8>,
    counted_at: Instant,
    is_sandboxed: bool,
    /// By a signal, which is all that there is without a sandbox.
    is_stopped: bool,
}

impl Process {
    /// `None` if this machine cannot keep it to its limits.
    pub fn start(
        settings: &Settings,
        workspace: &Workspace,
        program: Program,
        asked: Caps,
        owned: &[Owned],
        limits: &Limits,
    ) -> Result<Option<(Self, ChildStdout)>, String> {
        let (caps, Program { words, variables, pipes, grants }) = (settings.allowed.narrow(asked), program);
        let failed = |error: io::Error| format!("The command could not be run: {error}.");
        let sites = if caps.network { limits.sites.as_deref() } else { Some(&[][..]) };
        let open = || Network::open(&settings.browser.allow_private, sites, &grants.hosts);
        let network = (settings.sandbox && (caps.network || !grants.hosts.is_empty()))
            .then(open)
            .transpose()
            .map_err(failed)?;
        let mut launch = if settings.sandbox {
            sandbox::command(settings, workspace, owned, caps, network.as_ref(), &grants)?
        } else {
            unconfined(workspace, asked, owned)?
        };
        if !can_keep_to(settings, workspace, limits) {
            return Ok(None);
        }
        // JavaScript engines reserve far more than they use, so for those only what is in use is counted.
        let memory =
            if pipes == Pipes::Protocol { "unlimited".to_owned() } else { (caps.memory / 1024).to_string() };
        let (tasks, errors) = (
            if settings.sandbox { MAX_TASKS } else { "any" },
            if pipes == Pipes::Protocol { "3" } else { "1" },
        );
        launch.args(["-c", LAUNCH, "sh", &memory, &(caps.file / 512).to_string(), tasks, errors]).args(words);
        launch.envs([("LANG", "C.UTF-8"), ("TERM", "dumb"), ("NO_COLOR", "1")]).envs(variables);
        let (lifeline, far_end) = lifeline().map_err(failed)?;
        launch.stdin(if pipes == Pipes::Output { Stdio::null() } else { Stdio::piped() });
        launch.stdout(Stdio::piped()).stderr(far_end).kill_on_drop(true);

        let (mut child, family) = Family::start(&mut launch).map_err(failed)?;
        let (input, output) = (child.stdin.take(), child.stdout.take().ok_or("The command has no output.")?);
        let (family, errors, counted_at) = (Some(family), Vec::new(), Instant::now());
        let (is_sandboxed, is_stopped) = (settings.sandbox, false);
        let process = Self {
            family,
            hold: None,
            child,
            input,
            caps,
            network,
            lifeline,
            errors,
            counted_at,
            is_sandboxed,
            is_stopped,
        };
        Ok(Some((process, output)))
    }

    /// Waits until it exits, or is found to have outgrown a cap. It can be cancelled and called again.
    pub async fn ending(&mut self, count_every: Duration) -> Ending {
        let mut has_errors = true;
        loop {
            tokio::select! {
                status = self.child.wait() => return Ending::Exit(status.map_or(1, baton_sandbox::relay::exit_code)),
                read = self.lifeline.read_buf(&mut self.errors), if has_errors => {
                    has_errors = read.is_ok_and(|read| read > 0);
                    self.errors.drain(..self.errors.len().saturating_sub(KEPT_ERRORS));
                }
                () = sleep_until(self.counted_at + count_every) => {
                    let Some(family) = &self.family else { return Ending::Exit(1) };
                    match family.size().await {
                        (processes, _) if processes > MAX_PROCESSES => return Ending::Processes(MAX_PROCESSES),
                        (_, memory) if memory > self.caps.memory => return Ending::Memory(self.caps.memory),
                        _ => self.counted_at = Instant::now(),
                    }
                }
            }
        }
    }

    /// Gives the end of its standard error.
    pub async fn kill(&mut self) -> String {
        self.family = None;
        self.hold = None;
        self.child.wait().await.ok();
        self.errors.extend(last_words(&mut self.lifeline, KEPT_ERRORS as u64).await);
        String::from_utf8_lossy(&self.errors).trim().to_owned()
    }

    /// Returns once all its processes have stopped. One that is stuck in the kernel stops when it comes out. After
    /// an error it must be killed.
    pub async fn stand_still(&mut self) -> Result<(), String> {
        let Some(family) = self.family.as_ref().filter(|_| self.hold.is_none() && !self.is_stopped) else {
            return Ok(());
        };
        if !self.is_sandboxed {
            self.is_stopped = true;
            for _ in 0..STOP_ROUNDS {
                if family.stop() {
                    break;
                }
                sleep(STOP_INTERVAL).await;
            }
            return Ok(());
        }
        // Nothing can be hidden from a sandbox that is still being made.
        while family.confined().is_empty() && self.child.try_wait().is_ok_and(|it| it.is_none()) {
            sleep(STOP_INTERVAL).await;
        }
        let Some(init) = family.init() else { return Ok(()) };
        let held = holding::hold(init).await;
        self.hold =
            Some(held.map_err(|why| format!("Stopped, as it had to stand still and could not: {why}."))?);
        Ok(())
    }

    pub fn go_on(&mut self) {
        self.hold = None;
        if std::mem::take(&mut self.is_stopped) {
            self.family.iter().for_each(Family::go_on);
        }
    }

    /// Takes these paths of the workspace out of its sandbox, if it has one.
    pub async fn hide(&self, workspace: &Workspace, paths: &[String]) -> Result<(), String> {
        let Some(family) = self.family.as_ref().filter(|_| self.is_sandboxed) else { return Ok(()) };
        let held_since = self.hold.as_ref().map(|hold| hold.since);
        let hidden = sandbox::hide(&family.confined(), held_since, workspace, paths).await;
        hidden.map_err(|why| {
            format!("Stopped, as a file has become private to another conversation, and {why}.")
        })
    }

    /// From now on it reaches only these, or with `None` every public site.
    pub fn limit_sites(&self, sites: Option<&[String]>) {
        self.network.iter().filter(|_| self.caps.network).for_each(|network| network.limit(sites));
    }

    /// The sites that its limits have kept it from, and what the guard said of others.
    pub fn turned_away(&self) -> (Vec<String>, Vec<String>) {
        self.network.as_ref().map(Network::turned_away).unwrap_or_default()
    }
}

pub(crate) fn can_keep_to(settings: &Settings, workspace: &Workspace, limits: &Limits) -> bool {
    settings.sandbox
        || limits.may_go_unconfined
        || (limits.sites.is_none() && workspace.hidden_now().is_empty())
}

#[cfg(unix)]
fn lifeline() -> io::Result<(Box<dyn AsyncRead + Send + Sync + Unpin>, Stdio)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((Box::new(tokio::net::UnixStream::from_std(ours)?), std::os::fd::OwnedFd::from(theirs).into()))
}

#[cfg(not(unix))]
fn lifeline() -> io::Result<(Box<dyn AsyncRead + Send + Sync + Unpin>, Stdio)> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) async fn last_words(pipe: impl AsyncRead + Unpin, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    tokio::time::timeout(LAST_OUTPUT, pipe.take(limit).read_to_end(&mut bytes)).await.ok();
    bytes
}

/// What only a sandbox can enforce is refused, and never quietly left out.
fn unconfined(workspace: &Workspace, caps: Caps, owned: &[Owned]) -> Result<tokio::process::Command, String> {
    let off = |why: String| {
        format!("The shell is off for you: this computer runs commands without bubblewrap, so {why}")
    };
    if !caps.network {
        return Err(off("it cannot keep them off the network, as `network: false` asks.".to_owned()));
    }
    if let Some((folder, owner)) = owned.iter().find_map(|owned| Some((&owned.folder, owned.by.as_ref()?))) {
        return Err(off(format!(
            "it cannot keep them out of {folder}, which {owner} owns. An operator can give {owner} another computer."
        )));
    }
    let mut launch = tokio::process::Command::new("/bin/sh");
    launch.env_clear().env("HOME", workspace.path()).current_dir(workspace.path());
    launch.envs(env::var_os("PATH").map(|path| ("PATH", path)));
    Ok(launch)
}
