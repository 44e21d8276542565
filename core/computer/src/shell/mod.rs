//! Runs one command to its end or to a cap, and leaves none of its processes behind.

mod family;
mod network;
mod process;
mod sandbox;

use std::path::Path;
use std::time::Duration;

use baton_ports::outflow::{ANY_SITE, Limits};
use tokio::io::AsyncReadExt as _;
use tokio::process::ChildStdout;

pub(crate) use self::process::{Grants, Pipes, Process, Program, can_keep_to, last_words};
use crate::workspace::Workspace;
use crate::{Command, Ending, Ran, Secrets, Settings};

/// Linux takes no longer argument than 128 kB.
const MAX_SCRIPT_BYTES: usize = 100_000;
const COUNT_EVERY: Duration = Duration::from_millis(500);

/// A command that has been started, with what it has printed.
pub(crate) struct Running {
    pub process: Process,
    pub pipe: ChildStdout,
    pub output: Vec<u8>,
}

/// `None` if this machine cannot keep it to its limits.
pub(crate) fn start(
    settings: &Settings,
    workspace: &Workspace,
    command: &Command,
    limits: &Limits,
    pipes: Pipes,
) -> Result<Option<Running>, String> {
    if command.script.len() > MAX_SCRIPT_BYTES || command.script.contains('\0') {
        return Err(format!(
            "A command has at most {MAX_SCRIPT_BYTES} bytes, and no NUL. Put a long script in a file."
        ));
    }
    if let Some(name) = command.secrets.0.keys().find(|name| steers_launch(name)) {
        return Err(format!("A secret cannot be set as ${name}. Store it under another name."));
    }
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    let words = settings
        .allowed
        .listed(command)?
        .unwrap_or_else(|| [shell, "-c", &command.script].map(str::to_owned).into());
    let program = Program { words, variables: command.secrets.0.clone(), pipes, grants: Grants::default() };
    let started = Process::start(settings, workspace, program, command.caps, &command.owned, limits)?;
    Ok(started.map(|(process, pipe)| Running { process, pipe, output: Vec::new() }))
}

pub(crate) fn not_run() -> Ran {
    Ran { unreached: vec![ANY_SITE.to_owned()], ..Ran::ended(Ending::NotRun) }
}

/// Also gives the command itself if it has run out of time and has a slot in which to go on.
pub(crate) async fn run(
    settings: &Settings,
    workspace: Workspace,
    command: &Command,
    limits: &Limits,
) -> Result<(Ran, Option<Running>), String> {
    let before = workspace.with(Workspace::snapshot).await?;
    let Some(mut running) = start(settings, &workspace, command, limits, Pipes::Output)? else {
        return Ok((not_run(), None));
    };
    let mut ran = Ran::ended(running.wait().await);
    let may_go_on = command.slot.is_some() && command.caps.time < settings.allowed.time;
    if may_go_on && matches!(ran.ending, Ending::Time(_)) {
        ran.ending = Ending::GoesOn;
    } else {
        ran.ending = running.finish(ran.ending).await?;
    }
    let mut output = running.output.clone();
    if !matches!(ran.ending, Ending::Exit(_)) {
        drop_part_of_secret(&mut output, &command.secrets);
    }
    ran.output = String::from_utf8_lossy(&output).into_owned();
    (ran.unreached, ran.refusals) = running.process.turned_away();
    (ran.changed, ran.removed) = workspace.with(move |workspace| workspace.snapshot().since(&before)).await?;
    let goes_on = ran.ending == Ending::GoesOn;
    Ok((ran, goes_on.then_some(running)))
}

/// The environment passes through bubblewrap itself, which runs outside the sandbox.
pub(crate) fn steers_launch(variable: &str) -> bool {
    let is_plain = !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    !is_plain
        || variable.starts_with("LD_")
        || ["GCONV_PATH", "GLIBC_TUNABLES", "HOME", "PATH"].contains(&variable)
}

impl Running {
    async fn wait(&mut self) -> Ending {
        let caps = self.process.caps;
        let mut pipe = (&mut self.pipe).take(caps.output.saturating_add(1));
        let overflowing = async {
            while pipe.read_buf(&mut self.output).await.is_ok_and(|read| read > 0) {}
            if pipe.limit() > 0 {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            ending = self.process.ending(COUNT_EVERY) => ending,
            () = overflowing => Ending::Output(caps.output),
            () = tokio::time::sleep(caps.time) => Ending::Time(caps.time),
        }
    }

    /// Kills what is left of it, and takes the rest of its output.
    async fn finish(&mut self, ending: Ending) -> Result<Ending, String> {
        let (most, complaint) = (self.process.caps.output, self.process.kill().await);
        self.output
            .extend(last_words(&mut self.pipe, (most + 1).saturating_sub(self.output.len() as u64)).await);
        if self.output.len() as u64 > most {
            self.output.pop();
            return Ok(Ending::Output(most));
        }
        // The command's own standard error joins its output, so this can only be bubblewrap's.
        if self.output.is_empty() && !complaint.is_empty() && ending == Ending::Exit(1) {
            return Err(sandbox::is_off(&complaint));
        }
        Ok(ending)
    }
}

/// The fleet masks whole secrets, and would miss one that the cut went through.
pub(crate) fn drop_part_of_secret(output: &mut Vec<u8>, secrets: &Secrets) {
    let parts = secrets
        .0
        .values()
        .flat_map(|secret| (1..=secret.len()).filter_map(|end| secret.as_bytes().get(..end)));
    let longest = parts.filter(|part| output.ends_with(part)).map(<[u8]>::len).max();
    output.truncate(output.len() - longest.unwrap_or(0));
}
