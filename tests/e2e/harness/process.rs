//! Starting, killing and running the binary.

use std::fs::{self, File};
use std::io::Write as _;
use std::process::{ExitStatus, Stdio};

use tokio::io::AsyncWriteExt as _;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::{Baton, PATIENCE, eventually};

/// Where in the data folder the server says what it listens on.
const ADDRESS_FILE: &str = "address";

pub(super) struct Server {
    process: Child,
    url: String,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }
}

impl Baton {
    /// Runs `baton serve` and waits until it is ready. Its port is a new one each time.
    pub async fn start(&mut self) {
        assert!(self.server.is_none(), "the server is running already");
        let address = self.data_folder().join(ADDRESS_FILE);
        // A killed server leaves its address behind, and the port may be someone else's by now.
        fs::remove_file(&address).ok();
        let mut log = File::options().create(true).append(true).open(self.path("serve.log")).unwrap();
        writeln!(log, "--- baton serve").unwrap();
        let mut process =
            self.command(&["serve"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();

        let url = eventually("the server is ready", async || {
            assert_eq!(process.try_wait().unwrap(), None, "the server ended while starting");
            let written = fs::read_to_string(&address).ok()?;
            let url = format!("http://{}", written.trim().trim_start_matches("http://"));
            let answer = self.http.get(format!("{url}/readyz")).timeout(PATIENCE).send().await.ok()?;
            answer.status().is_success().then_some(url)
        })
        .await;
        self.server = Some(Server { process, url });
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        let mut server = self.server.take().expect("the server is running");
        assert_eq!(server.process.try_wait().unwrap(), None, "the server had ended by itself");
        server.process.kill().await.unwrap();
    }

    /// `kill -9`, and a new start.
    pub async fn restart(&mut self) {
        self.kill().await;
        self.start().await;
    }

    /// Sends SIGTERM and waits for the server to end.
    pub async fn stop(&mut self) -> ExitStatus {
        let id = self.process_id().to_string();
        let sent = Command::new("sh").args(["-c", "kill -TERM \"$0\"", &id]).status().await.unwrap();
        assert!(sent.success());
        let mut server = self.server.take().expect("the server is running");
        timeout(PATIENCE, server.process.wait()).await.expect("the server ends when asked").unwrap()
    }

    pub fn process_id(&self) -> u32 {
        self.server.as_ref().and_then(|server| server.process.id()).expect("the server is running")
    }

    /// `path` begins with a slash.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.as_ref().expect("the server is running").url)
    }

    /// Runs another `baton` command to its end.
    pub async fn run(&self, arguments: &[&str]) -> Finished {
        self.run_with_input(arguments, "").await
    }

    pub async fn run_with_input(&self, arguments: &[&str], input: &str) -> Finished {
        let mut process = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = process.stdin.take().unwrap();
        // A command may end without reading its input.
        let feed = async move { stdin.write_all(input.as_bytes()).await.ok() };
        let ended = timeout(PATIENCE, async { tokio::join!(feed, process.wait_with_output()).1 }).await;
        let output = ended.unwrap_or_else(|_| panic!("`baton {}` did not end", arguments.join(" "))).unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// The binary in this installation's environment, with its output piped. Killed when dropped.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_baton"));
        command.args(arguments).env_clear().envs(&self.variables).current_dir(self.folder.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }
}
