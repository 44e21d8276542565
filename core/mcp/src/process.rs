//! A server's process, in a group of its own so that all it starts ends with it.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crate::confine::{self, OPT_OUT};
use crate::shared::Shared;
use baton_config::McpProgram;
use baton_ports::host::MAX_SECRET_BYTES;
use baton_protocol::Secret;
use tokio::io::AsyncReadExt as _;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinSet;
use tokio::time::timeout;

/// For each of: ending at the end of its input, and ending at SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// Enough that a secret which reaches into the part that is shown is there whole, to be scrubbed.
const KEPT_BYTES: usize = 2 * MAX_SECRET_BYTES;
const SHOWN_CHARS: usize = 400;
/// Leads the group. Its input closes when Baton ends, even by `kill -9`.
#[cfg(unix)]
const WATCHDOG: &str = "trap '' TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

pub(crate) struct Process {
    child: Child,
    /// `None` on a machine with no shell.
    watchdog: Option<Child>,
    #[cfg(unix)]
    group: Option<i32>,
    /// The end of its standard error.
    said: Arc<Mutex<Vec<u8>>>,
    listener: JoinSet<()>,
}

impl Process {
    /// `env` is the program's, with its secrets filled in.
    pub fn start(
        shared: &Shared,
        config: &McpProgram,
        env: &BTreeMap<String, Secret>,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        let (program, dir) = (&config.command, config.dir.as_deref());
        let mut command = if config.sandbox {
            confine::command(&shared.name, config, &shared.folders)?
        } else {
            bare(program)
        };
        command.args(&config.args).envs(env.iter().map(|(name, value)| (name, value.expose())));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        if let Some(dir) = dir {
            command.current_dir(dir);
        }
        let watchdog = watchdog();
        #[cfg(unix)]
        let leader = watchdog.as_ref().and_then(id);
        #[cfg(unix)]
        command.process_group(leader.unwrap_or(0));
        let place = dir.map(|dir| format!(" in {dir}")).unwrap_or_default();
        let mut child = command.spawn().map_err(|error| format!("cannot run {program}{place}: {error}"))?;

        let pipes = child.stdout.take().zip(child.stdin.take()).ok_or("it has no pipes")?;
        let (said, mut listener) = (Arc::default(), JoinSet::new());
        if let Some(stderr) = child.stderr.take() {
            listener.spawn(listen(stderr, Arc::clone(&said)));
        }
        #[cfg(unix)]
        let group = leader.or(id(&child));
        Ok((
            Self {
                child,
                watchdog,
                #[cfg(unix)]
                group,
                said,
                listener,
            },
            pipes,
        ))
    }

    pub async fn exited(&mut self) {
        self.child.wait().await.ok();
    }

    /// `why` it failed, or how it ended if it has, with its last words.
    pub async fn explain(&mut self, why: String, scrub: impl Fn(&str) -> String) -> String {
        let why = match timeout(GRACE, self.child.wait()).await {
            Ok(Ok(status)) if !status.success() => format!("it ended with {status}"),
            _ => why,
        };
        timeout(GRACE / 4, self.listener.join_next()).await.ok();
        let said = scrub(&String::from_utf8_lossy(&self.said.lock().unwrap_or_else(PoisonError::into_inner)));
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        let start = said.char_indices().rev().nth(SHOWN_CHARS).map_or(0, |(start, _)| start);
        match said.get(start..).filter(|last| !last.is_empty()) {
            Some(last) if last.starts_with("bwrap: ") => {
                format!("its sandbox could not be made ({last}). {OPT_OUT}")
            }
            Some(last) => format!("{why}, having written: {last}"),
            None => why,
        }
    }

    /// Its input has been closed, which asks it to end.
    pub async fn end(mut self) {
        timeout(GRACE, self.child.wait()).await.ok();
        #[cfg(unix)]
        if let Some(group) = self.group.map(nix::unistd::Pid::from_raw) {
            use nix::sys::signal::{Signal, killpg};
            killpg(group, Signal::SIGTERM).ok();
            timeout(GRACE, self.child.wait()).await.ok();
            killpg(group, Signal::SIGKILL).ok();
        }
        for child in [Some(self.child), self.watchdog].iter_mut().flatten() {
            child.kill().await.ok();
        }
    }
}

/// With no variable but PATH, without which most launchers cannot find their interpreter.
fn bare(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).stdin(Stdio::piped());
    command
}

#[cfg(unix)]
fn watchdog() -> Option<Child> {
    bare("/bin/sh")
        .args(["-c", WATCHDOG])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .ok()
}

#[cfg(not(unix))]
fn watchdog() -> Option<Child> {
    None
}

#[cfg(unix)]
fn id(child: &Child) -> Option<i32> {
    child.id()?.try_into().ok()
}

async fn listen(mut stderr: ChildStderr, said: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = vec![0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut said = said.lock().unwrap_or_else(PoisonError::into_inner);
        said.extend(chunk.iter().take(length));
        let surplus = said.len().saturating_sub(KEPT_BYTES);
        said.drain(..surplus);
    }
}
