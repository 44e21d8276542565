//! Runs one command to its end or to a cap, and leaves none of its processes behind.

mod family;
mod network;
mod sandbox;

use self::network::Network;
use baton_ports::outflow::{ANY_SITE, Limits};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{env, io};

use tokio::io::{AsyncRead, AsyncReadExt as _};
use tokio::process::Child;

use self::family::Family;
use crate::workspace::Workspace;
use crate::{Caps, Command, Ending, Ran, Secrets, Settings};

const LAUNCH: &str = include_str!("launch.sh");
/// Linux takes no longer argument than 128 kB.
const MAX_SCRIPT_BYTES: usize = 100_000;
const MAX_PROCESSES: usize = 512;
/// Threads count too. The kernel holds this one at once, but per user, so it is set only in a sandbox.
const MAX_TASKS: &str = "4096";
const COUNT_EVERY: Duration = Duration::from_millis(500);
/// For a pipe to close once its writers have been killed.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// `listed` is what to run in place of the script, with no shell to read it.
pub(crate) async fn run(
    settings: &Settings,
    workspace: Workspace,
    command: Command,
    listed: Option<Vec<String>>,
    limits: &Limits,
) -> Result<Ran, String> {
    if command.script.len() > MAX_SCRIPT_BYTES || command.script.contains('\0') {
        return Err(format!(
            "A command has at most {MAX_SCRIPT_BYTES} bytes, and no NUL. Put a long script in a file."
        ));
    }
    if let Some(name) = command.secrets.0.keys().find(|name| steers_launch(name)) {
        return Err(format!("A secret cannot be set as ${name}. Store it under another name."));
    }
    let caps = settings.allowed.narrow(command.caps);
    let failed = |error: io::Error| format!("The command could not be run: {error}.");
    let is_limited = limits.sites.is_some() || !workspace.hidden_now().is_empty();
    if !settings.sandbox && is_limited && !limits.may_go_unconfined {
        unconfined(&workspace, &command)?;
        return Ok(Ran { unreached: vec![ANY_SITE.to_owned()], ..Ran::ended(Ending::NotRun) });
    }
    let open = || Network::open(&settings.browser.allow_private, limits.sites.as_deref());
    let network = (settings.sandbox && caps.network).then(open).transpose().map_err(failed)?;
    let mut launch = if settings.sandbox {
        sandbox::command(settings, &workspace, &command.owned, caps, network.as_ref())?
    } else {
        unconfined(&workspace, &command)?
    };
    let tasks = if settings.sandbox { MAX_TASKS } else { "any" };
    launch.args([
        "-c",
        LAUNCH,
        "sh",
        &(caps.memory / 1024).to_string(),
        &(caps.file / 512).to_string(),
        tasks,
    ]);
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    launch.args(listed.unwrap_or_else(|| [shell, "-c", &command.script].map(str::to_owned).into()));
    launch.envs([("LANG", "C.UTF-8"), ("TERM", "dumb"), ("NO_COLOR", "1")]).envs(&command.secrets.0);
    launch.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);

    let before = workspace.with(Workspace::snapshot).await?;
    let tracks_writes = limits.tracks_writes;
    let census = workspace.with(move |workspace| tracks_writes.then(|| workspace.census())).await?;
    let (mut child, family) = Family::start(&mut launch).map_err(failed)?;
    let (mut output, ending) = watch(&mut child, family, caps).await.map_err(failed)?;
    // The command's own standard error joins its output, so this can only be bubblewrap's.
    let complaint = last_words(child.stderr.take(), 1000).await;
    if settings.sandbox && output.is_empty() && !complaint.is_empty() && ending == Ending::Exit(1) {
        return Err(sandbox::is_off(String::from_utf8_lossy(&complaint).trim()));
    }
    if !matches!(ending, Ending::Exit(_)) {
        drop_part_of_secret(&mut output, &command.secrets);
    }
    let (unreached, refusals) = network.map(Network::close).unwrap_or_default();
    let (changed, mut removed) = workspace.with(move |workspace| workspace.snapshot().since(&before)).await?;
    let written =
        workspace.with(move |workspace| census.map(|before| workspace.census().since(&before))).await?;
    let (written, gone) = written.unwrap_or_default();
    removed.extend(gone);
    let output = String::from_utf8_lossy(&output).into_owned();
    Ok(Ran { output, ending, changed, removed, written, unreached, refusals })
}

/// The environment passes through bubblewrap itself, which runs outside the sandbox.
fn steers_launch(variable: &str) -> bool {
    let is_plain = !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    !is_plain
        || variable.starts_with("LD_")
        || ["GCONV_PATH", "GLIBC_TUNABLES", "HOME", "PATH"].contains(&variable)
}

/// What only a sandbox can enforce is refused, and never quietly left out.
fn unconfined(workspace: &Workspace, command: &Command) -> Result<tokio::process::Command, String> {
    let off = |why: String| {
        format!("The shell is off for you: this computer runs commands without bubblewrap, so {why}")
    };
    if !command.caps.network {
        return Err(off("it cannot keep them off the network, as `network: false` asks.".to_owned()));
    }
    if let Some((folder, owner)) =
        command.owned.iter().find_map(|owned| Some((&owned.folder, owned.by.as_ref()?)))
    {
        return Err(off(format!(
            "it cannot keep them out of {folder}, which {owner} owns. An operator can give {owner} another computer."
        )));
    }
    let mut launch = tokio::process::Command::new("/bin/sh");
    launch.env_clear().env("HOME", workspace.path()).current_dir(workspace.path());
    launch.envs(env::var_os("PATH").map(|path| ("PATH", path)));
    Ok(launch)
}

async fn watch(child: &mut Child, family: Family, caps: Caps) -> io::Result<(Vec<u8>, Ending)> {
    let (_lifeline, pipe) = (child.stdin.take(), child.stdout.take());
    let (mut pipe, mut output) =
        (pipe.ok_or(io::ErrorKind::BrokenPipe)?.take(caps.output.saturating_add(1)), Vec::new());
    let overflowing = async {
        while pipe.read_buf(&mut output).await.is_ok_and(|read| read > 0) {}
        if pipe.limit() > 0 {
            std::future::pending::<()>().await;
        }
    };
    let outgrowing = async {
        loop {
            tokio::time::sleep(COUNT_EVERY).await;
            match family.size().await {
                (processes, _) if processes > MAX_PROCESSES => break Ending::Processes(MAX_PROCESSES),
                (_, memory) if memory > caps.memory => break Ending::Memory(caps.memory),
                _ => {}
            }
        }
    };
    let mut ending = tokio::select! {
        status = child.wait() => Ending::Exit(baton_sandbox::relay::exit_code(status?)),
        () = overflowing => Ending::Output(caps.output),
        ending = outgrowing => ending,
        () = tokio::time::sleep(caps.time) => Ending::Time(caps.time),
    };
    drop(family);
    child.wait().await?;
    output.extend(last_words(Some(pipe), u64::MAX).await);
    if output.len() as u64 > caps.output {
        output.pop();
        ending = Ending::Output(caps.output);
    }
    Ok((output, ending))
}

async fn last_words(pipe: Option<impl AsyncRead + Unpin>, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        tokio::time::timeout(LAST_OUTPUT, pipe.take(limit).read_to_end(&mut bytes)).await.ok();
    }
    bytes
}

/// The fleet masks whole secrets, and would miss one that the cut went through.
fn drop_part_of_secret(output: &mut Vec<u8>, secrets: &Secrets) {
    let parts = secrets
        .0
        .values()
        .flat_map(|secret| (1..=secret.len()).filter_map(|end| secret.as_bytes().get(..end)));
    let longest = parts.filter(|part| output.ends_with(part)).map(<[u8]>::len).max();
    output.truncate(output.len() - longest.unwrap_or(0));
}
