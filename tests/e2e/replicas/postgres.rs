//! A PostgreSQL server of a test's own, which it may restart, and a wire to it that can fall silent.

use std::fs::File;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;
use std::process::Stdio;

use sqlx::{AssertSqlSafe, Connection as _, PgConnection};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::signal;
use crate::harness::eventually;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

pub struct Postgres {
    server: Option<Child>,
    port: u16,
    password: String,
    folder: TempDir,
}

impl Postgres {
    pub async fn new() -> Self {
        // Not under the target folder, which its user may be unable to reach.
        let folder = tempfile::Builder::new().prefix("baton-postgres.").tempdir_in("/tmp").unwrap();
        let password = format!("{:032x}", rand::random::<u128>());
        std::fs::write(folder.path().join("password"), &password).unwrap();
        if folder.path().metadata().unwrap().uid() == 0 {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut postgres = Self { server: None, port: unassigned_port(), password, folder };
        let options = "--pgdata=data --username=baton --pwfile=password --auth=password --encoding=UTF8 --locale=C --no-sync";
        let made = postgres.program("initdb").args(options.split(' ')).output().await.unwrap();
        assert!(made.status.success(), "{made:?}");
        postgres.start().await;
        postgres
    }

    pub fn url(&self) -> String {
        self.url_at(self.port)
    }

    pub async fn start(&mut self) {
        let log = File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        let mut server = self.program("postgres");
        // Its crashes here lose nothing that was written, so it need not wait for the disk.
        server.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-F", "-p", &self.port.to_string()]);
        self.server = Some(server.stderr(log).spawn().unwrap());
        eventually("PostgreSQL is up", async || PgConnection::connect(&self.url()).await.ok()).await;
    }

    /// Stops it with no checkpoint and no farewell, so that the next start has to recover.
    pub async fn crash(&mut self) {
        let mut server = self.server.take().expect("PostgreSQL is running");
        signal(&server, "QUIT").await;
        server.wait().await.unwrap();
    }

    fn url_at(&self, port: u16) -> String {
        format!("postgres://baton:{}@127.0.0.1:{port}/postgres", self.password)
    }

    fn program(&self, name: &str) -> Command {
        let programs = std::env::var("BATON_TEST_POSTGRES_BIN");
        let programs = programs.expect("BATON_TEST_POSTGRES_BIN is not set; run tests/run");
        let owner = self.folder.path().metadata().unwrap();
        let mut command = Command::new(Path::new(&programs).join(name));
        command.current_dir(self.folder.path()).uid(owner.uid()).gid(owner.gid()).stdin(Stdio::null());
        command
    }
}

impl Drop for Postgres {
    /// A kill would leave its children and its shared memory behind.
    fn drop(&mut self) {
        let stop = ["stop", "--pgdata=data", "--mode=immediate", "--silent"];
        if self.server.is_some() {
            self.program("pg_ctl").as_std_mut().args(stop).status().ok();
        }
    }
}

/// Below the range that the system hands out, so that nothing takes it while the server is down.
fn unassigned_port() -> u16 {
    let ports = std::iter::repeat_with(|| rand::random_range(20_000..32_000));
    ports.take(100).find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// The first value of a query, or `None` while the database is away.
pub async fn count(url: &str, sql: &str) -> Option<i64> {
    let mut connection = PgConnection::connect(url).await.ok()?;
    let count = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut connection).await;
    connection.close().await.ok()?;
    Some(count.unwrap())
}

pub struct Wire {
    pub url: String,
    silent: watch::Sender<bool>,
    _task: JoinSet<()>,
}

impl Wire {
    pub async fn to(postgres: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, port) = (postgres.url_at(listener.local_addr().unwrap().port()), postgres.port);
        let (silent, heard) = watch::channel(false);
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                connections.spawn(carry(listener.accept().await.unwrap().0, port, heard.clone()));
            }
        });
        Self { url, silent, _task: task }
    }

    /// A connection that meets the silence never carries another byte, and is never closed.
    pub fn silence(&self, silent: bool) {
        self.silent.send_replace(silent);
    }
}

async fn carry(mut client: TcpStream, port: u16, mut silent: watch::Receiver<bool>) {
    let Ok(mut server) = TcpStream::connect(("127.0.0.1", port)).await else { return };
    client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
    tokio::select! {
        biased;
        _ = silent.wait_for(|silent| *silent) => {}
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
    }
    std::future::pending().await
}
