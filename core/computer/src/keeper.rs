//! The process that runs a local computer's commands, so that its jobs and desktops outlive the fleet's process.
//!
//! It is started at first need, and ends when it has nothing left to keep. Each request has a connection of its
//! own, whose end cancels it.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;

use crate::desktop::Desktops;
use crate::jobs::Jobs;
use crate::privacy::Turns;
use crate::{Request, Response, Settings};

pub(crate) const ARGUMENT: &str = "keep_jobs";
const SOCKET: &str = "keeper.socket";

/// What outlasts a request.
#[derive(Default)]
pub(crate) struct Kept {
    /// Makes comparing a file's version and replacing it one step.
    pub writing: Arc<Mutex<()>>,
    pub reader: baton_files::Reader,
    pub turns: Turns,
    pub jobs: Jobs,
    pub desktops: Desktops,
}

pub(crate) fn is_running(settings: &Settings) -> bool {
    settings.folder.join(SOCKET).exists()
}

pub(crate) type Serve = fn(Settings, Arc<Kept>, Request) -> BoxFuture<'static, Result<Response, String>>;

#[cfg(unix)]
pub(crate) use self::unix::{ask, serve};

#[cfg(not(unix))]
pub(crate) async fn ask(_: &Path, _: &Settings, _: Request) -> io::Result<Result<Response, String>> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(unix))]
pub(crate) async fn serve(_: &Path, _: Serve) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, File};
    use std::os::fd::AsRawFd as _;
    use std::path::PathBuf;
    use std::process::Stdio;
    use std::time::Duration;

    use tokio::net::{UnixListener, UnixStream};
    use tokio::task::JoinSet;
    use tokio::time::{sleep, timeout};

    use super::{ARGUMENT, Arc, Kept, Path, Request, Response, SOCKET, Serve, Settings, io};
    use crate::lines::Lines;

    const LINGER: Duration = Duration::from_secs(1);
    const RETRY: Duration = Duration::from_millis(5);
    const START_TIME: Duration = Duration::from_secs(30);

    /// A socket's path must be short. The folder's handle, which must stay open, has a short one on Linux.
    fn socket(folder: &Path) -> io::Result<(File, PathBuf)> {
        let handle = File::open(folder)?;
        let short = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
        Ok((handle, if short.exists() { &short } else { folder }.join(SOCKET)))
    }

    pub(crate) async fn ask(
        program: &Path,
        settings: &Settings,
        request: Request,
    ) -> io::Result<Result<Response, String>> {
        let (_handle, socket) = socket(&settings.folder)?;
        let greeted = async {
            let mut started = None::<tokio::process::Child>;
            loop {
                if let Ok((input, output)) = UnixStream::connect(&socket).await.map(UnixStream::into_split) {
                    let mut lines = Lines::new(input, output);
                    // One that is just leaving does not greet.
                    if lines.next::<bool>().await.is_some() {
                        return Ok::<_, io::Error>(lines);
                    }
                }
                if started.as_mut().is_none_or(|keeper| keeper.try_wait().is_ok_and(|ended| ended.is_some()))
                {
                    started = Some(start(program, &settings.folder)?);
                }
                sleep(RETRY).await;
            }
        };
        let mut lines = timeout(START_TIME, greeted).await??;
        lines.send(&(settings, request)).await?;
        lines.next().await.ok_or(io::ErrorKind::ConnectionAborted.into())
    }

    fn start(program: &Path, folder: &Path) -> io::Result<tokio::process::Child> {
        // Unlike the program's path, this still names the running version after an upgrade.
        let running = Some(Path::new("/proc/self/exe")).filter(|path| path.exists() && !program.exists());
        let is_needed = |name: &str| {
            ["PATH", "HOME", "TMPDIR"].contains(&name)
                || name.contains("PROXY")
                || name.starts_with("SSL_CERT")
        };
        let variables =
            std::env::vars_os().filter(|(name, _)| is_needed(&name.to_string_lossy().to_uppercase()));
        let mut keeper = tokio::process::Command::new(running.unwrap_or(program));
        keeper.arg(ARGUMENT).arg(folder).env_clear().envs(variables);
        keeper.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    }

    pub(crate) async fn serve(folder: &Path, serve: Serve) -> io::Result<()> {
        // Out of reach of the signals that a terminal sends to the fleet.
        nix::unistd::setsid().ok();
        let lock_path = folder.join("keeper.lock");
        let lock = File::create(&lock_path)?;
        lock.try_lock()?;
        let (_handle, socket) = socket(folder)?;
        fs::remove_file(&socket).ok();
        let (listener, kept, mut calls) =
            (UnixListener::bind(&socket)?, Arc::<Kept>::default(), JoinSet::new());
        // Once the data folder is gone, nobody will come for the jobs.
        while lock_path.exists() {
            while calls.try_join_next().is_some() {}
            let was_idle = calls.is_empty();
            match timeout(LINGER, listener.accept()).await {
                Ok(Ok((caller, _))) => drop(calls.spawn(answer(caller, kept.clone(), serve))),
                Ok(Err(_)) => sleep(LINGER).await,
                Err(_) if was_idle && kept.jobs.is_empty() && kept.desktops.is_empty() => break,
                Err(_) => {}
            }
        }
        fs::remove_file(&socket).ok();
        calls.shutdown().await;
        kept.jobs.end_all().await;
        Ok(())
    }

    async fn answer(caller: UnixStream, kept: Arc<Kept>, serve: Serve) -> io::Result<()> {
        let (input, output) = caller.into_split();
        let mut lines = Lines::new(input, output);
        lines.send(&true).await?;
        let served = match lines.next::<serde_json::Value>().await.map(serde_json::from_value) {
            None => return Ok(()),
            Some(Err(_)) => {
                Err("An older Baton still keeps this computer's jobs. Stop them first.".to_owned())
            }
            Some(Ok((settings, request))) => tokio::select! {
                served = serve(settings, kept, request) => served,
                _ = lines.next::<bool>() => return Ok(()),
            },
        };
        lines.send(&served).await
    }
}
