//! A Dovecot and an Exim of one test's own, on loopback.

use std::fs;
use std::os::unix::fs::MetadataExt as _;
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep};

use crate::stage::PATIENCE;

/// Neither server will deliver mail as root.
const NOBODY: u32 = 65534;

pub struct Servers {
    pub imap: u16,
    pub imaps: u16,
    pub smtp: u16,
    pub smtps: u16,
    processes: Vec<Child>,
    folder: TempDir,
}

impl Servers {
    pub async fn start(passwords: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("mail.").tempdir_in("/tmp").expect("a folder");
        let is_root = folder.path().metadata().expect("its owner").uid() == 0;
        if is_root {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).expect("a new owner");
        }
        let command = |program: &str| {
            let mut command = Command::new(program);
            command.current_dir(&folder).stdin(Stdio::null()).stderr(Stdio::null());
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let output = |command: &mut Command| {
            String::from_utf8_lossy(&command.output().expect("it runs").stdout).trim().to_owned()
        };
        let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
                           -subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
        output(command("openssl").args(certificate.split_whitespace()));
        let ports = free_ports();
        let mut words = vec![("FOLDER", folder.path().display().to_string())];
        words.extend(
            [("USER", "-un"), ("GROUP", "-gn")].map(|(word, flag)| (word, output(command("id").arg(flag)))),
        );
        words.extend(
            ["IMAP", "IMAPS", "SMTP", "SMTPS", "LMTP"].into_iter().zip(ports.map(|port| port.to_string())),
        );
        for (name, text) in [
            ("dovecot.conf", include_str!("dovecot.conf")),
            ("exim.conf", include_str!("exim.conf")),
            ("passwords", passwords),
        ] {
            let filled = words
                .iter()
                .fold(text.to_owned(), |text, (word, value)| text.replace(&format!("@{word}@"), value));
            fs::write(folder.path().join(name), filled).expect("a file");
        }
        let (dovecot, exim) = (folder.path().join("dovecot.conf"), folder.path().join("exim.conf"));
        let processes = vec![
            command("/usr/sbin/dovecot").arg("-Fc").arg(dovecot).spawn().expect("Dovecot is installed"),
            command("/usr/sbin/exim4").arg("-C").arg(exim).arg("-bdf").spawn().expect("Exim is installed"),
        ];
        let [imap, imaps, smtp, smtps, lmtp] = ports;
        let servers = Self { imap, imaps, smtp, smtps, processes, folder };
        for port in [imap, smtp, lmtp] {
            until("a mail server greets", || async move {
                BufReader::new(TcpStream::connect(("127.0.0.1", port)).await.ok()?)
                    .lines()
                    .next_line()
                    .await
                    .ok()?
            })
            .await;
        }
        servers
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The files of a mailbox's mails, oldest first.
    pub fn files(&self, address: &str) -> Vec<PathBuf> {
        let listed = ["new", "cur"].map(|folder| fs::read_dir(self.path("mail").join(address).join(folder)));
        let files = listed.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
        // Each is named SECONDS.MMICROSECONDSP…
        let time = |path: &PathBuf| -> Vec<u64> {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .split(['.', 'M', 'P'])
                .flat_map(str::parse)
                .take(3)
                .collect()
        };
        let mut files: Vec<PathBuf> = files.collect();
        files.sort_by_key(time);
        files.dedup_by_key(|path| time(path));
        files
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        for process in &mut self.processes {
            Command::new("kill").arg(process.id().to_string()).status().ok();
            process.wait().ok();
        }
    }
}

/// Below the range that the system gives out, so that no other test's socket takes one meanwhile.
fn free_ports() -> [u16; 5] {
    loop {
        let first = rand::random_range(2000..6000) * 5;
        let ports = [0, 1, 2, 3, 4].map(|offset| first + offset);
        if ports.iter().all(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()) {
            return ports;
        }
    }
}

/// A real server has no way to wake us.
pub(super) async fn until<T, Found: Future<Output = Option<T>>>(what: &str, probe: impl Fn() -> Found) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_millis(10)).await;
    }
}
