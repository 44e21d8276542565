//! A real machine in a temporary folder. `tests/e2e` drives the tools and the socket.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail their test by panicking")]

mod allowed;
mod files;
mod sandbox;
mod shell;

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use baton_computer::{Caps, Command, FileAction, Machine, Owned, Ran, Request, Response, Secrets, Settings};
use baton_fakes::stage::PATIENCE;
use tempfile::TempDir;

/// Begins a command all of whose processes keep a lock, which [`Rig::until_no_process_is_left`] asks for.
const HOLD: &str = "exec 9>held; flock 9; touch started;";
const CAPS: Caps = Caps { network: true, time: PATIENCE, memory: 1 << 30, output: 1 << 20, file: 1 << 30 };

struct Rig {
    machine: Machine,
    folder: TempDir,
}

impl Rig {
    fn unconfined() -> Self {
        Self::with(|settings| settings.sandbox = false)
    }

    fn sandboxed() -> Self {
        Self::with(|_| {})
    }

    fn with(change: impl FnOnce(&mut Settings)) -> Self {
        let folder = TempDir::new().unwrap();
        let mut settings = Settings::new(folder.path().join("computer"));
        fs::create_dir_all(settings.folder.join("workspace")).unwrap();
        change(&mut settings);
        // Only the real binary can be a sandbox's relay, so the network is tested end to end.
        settings.allowed.network &= !settings.sandbox;
        Self { machine: Machine::new(settings), folder }
    }

    fn path(&self, within: &str) -> PathBuf {
        self.folder.path().join("computer/workspace").join(within)
    }

    fn put(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    async fn file(&self, path: &str, action: FileAction) -> Result<Response, String> {
        self.machine.serve(Request::File { path: path.to_owned(), action }).await
    }

    async fn run(&self, script: &str) -> Ran {
        self.serve(command(script)).await.unwrap()
    }

    async fn serve(&self, command: Command) -> Result<Ran, String> {
        match self.machine.serve(Request::Run(command)).await? {
            Response::Ran(ran) => Ok(ran),
            other => panic!("{other:?}"),
        }
    }

    async fn until_no_process_is_left(&self) {
        let held = File::open(self.path("held")).unwrap();
        until("no process holds the lock", || held.try_lock().is_ok()).await;
    }
}

fn command(script: &str) -> Command {
    Command {
        script: script.to_owned(),
        secrets: Secrets::default(),
        caps: CAPS,
        owned: Vec::new(),
        slot: None,
    }
}

fn write(text: &str) -> FileAction {
    FileAction::Write { text: text.to_owned(), seen: None, owned: Vec::new() }
}

fn read() -> FileAction {
    FileAction::Read { from_line: 1, max_bytes: 4000 }
}

fn owned(folder: &str, by: Option<&str>) -> Vec<Owned> {
    vec![Owned { folder: folder.to_owned(), by: by.map(str::to_owned) }]
}

async fn until(what: &str, is_so: impl Fn() -> bool) {
    let waiting = async {
        while !is_so() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, waiting).await.is_ok(), "gave up waiting until {what}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, words: &str) {
    let refusal = result.unwrap_err();
    assert!(refusal.contains(words), "{words:?} is not in {refusal:?}");
}
