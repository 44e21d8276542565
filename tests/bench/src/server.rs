//! Starting and stopping what is measured: Baton, a peer or the floor.

use std::fs::{self, File};
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::Bench;
use crate::http::Client;
use crate::talk::Session;
use crate::usage::Memory;

const PATIENCE: Duration = Duration::from_secs(240);
const GRACE: Duration = Duration::from_secs(15);

/// A server that is set up and not running.
pub struct Program {
    pub command: Command,
    pub port: u16,
    /// Answers 200 once it takes turns.
    pub ready: &'static str,
    /// What a request names as its `model`.
    pub bot: &'static str,
    pub session: Session,
    home: TempDir,
    log: PathBuf,
}

impl Program {
    /// With a new home, and nothing of this environment but its `PATH`. `name` is that of its log.
    pub fn new(bench: &Bench, name: &str, executable: impl Into<PathBuf>) -> Result<Self> {
        // The network is ours alone, and these lie below the ports that the kernel hands out.
        // OpenClaw takes some above its own.
        static PORT: AtomicU16 = AtomicU16::new(10_000);
        let (home, log) = (TempDir::new()?, bench.options.out.join(format!("logs/{name}.log")));
        let output = File::create(&log)?;
        let mut command = Command::new(executable.into());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", home.path()).env("TMPDIR", home.path()).env("LANG", "C.UTF-8");
        command.current_dir(&home).process_group(0);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let port = PORT.fetch_add(200, Relaxed);
        Ok(Self { command, port, ready: "/readyz", bot: "lead", session: Session::UserField, home, log })
    }

    pub fn path(&self, in_home: &str) -> PathBuf {
        self.home.path().join(in_home)
    }

    pub fn write(&self, in_home: &str, content: &impl ToString) -> Result<()> {
        let path = self.path(in_home);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, content.to_string())?)
    }

    /// Returns once it is ready.
    pub fn start(mut self) -> Result<Server> {
        let began = Instant::now();
        let child = self.command.spawn().with_context(|| format!("{:?}", self.command.get_program()))?;
        let mut process = Process(child);
        while Client::connect(self.port).and_then(|mut client| client.get(self.ready)).is_err() {
            if let Some(status) = process.0.try_wait()? {
                bail!("a server ended while starting ({status}); see {}", self.log.display());
            }
            ensure!(began.elapsed() < PATIENCE, "a server did not get ready; see {}", self.log.display());
            // Fine enough for a quick start, without slowing a long one.
            sleep((began.elapsed() / 100).max(Duration::from_micros(500)));
        }
        Ok(Server { ready_ms: began.elapsed().as_secs_f64() * 1e3, process, program: self })
    }
}

pub struct Server {
    // First, so that it is gone before its home.
    process: Process,
    pub program: Program,
    pub ready_ms: f64,
}

impl Server {
    pub fn id(&self) -> u32 {
        self.process.0.id()
    }

    pub fn client(&self) -> Result<Client> {
        Client::connect(self.program.port)
    }

    /// Its memory after it has been left alone for a while.
    pub fn memory_after(&self, quiet: Duration) -> Result<Memory> {
        sleep(quiet);
        let memory = Memory::of_tree(self.id());
        ensure!(memory.rss_mib > 0.0, "a server has ended; see {}", self.program.log.display());
        Ok(memory)
    }

    /// Asks it to end, as a service manager would.
    pub fn stop(mut self) -> Result<Program> {
        self.process.signal(Signal::SIGTERM);
        let began = Instant::now();
        while self.process.0.try_wait()?.is_none() && began.elapsed() < GRACE {
            sleep(Duration::from_millis(10));
        }
        Ok(self.program)
    }
}

/// The leader of a process group, which is killed when this is dropped.
struct Process(Child);

impl Process {
    fn signal(&self, signal: Signal) {
        killpg(Pid::from_raw(self.0.id().cast_signed()), signal).ok();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        self.0.wait().ok();
    }
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !holds()? {
        ensure!(began.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        sleep(Duration::from_millis(100));
    }
    Ok(())
}
