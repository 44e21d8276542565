//! A PostgreSQL server of a test's own, which it may restart, and a wire to it that can fall silent.

use std::fs::File;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::harness::on_postgres;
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
        eventually("PostgreSQL is up", async || count(&self.url(), "SELECT 1").await).await;
    }

    /// Stops it with no checkpoint and no farewell, so that the next start has to recover.
    pub async fn crash(&mut self) {
        let mut server = self.server.take().expect("PostgreSQL is running");
        signal(&server, "QUIT").await;
        server.wait().await.unwrap();
    }

    /// Restarts it with TLS, and a certificate for `localhost`. Gives the file of the authority that signed it.
    pub async fn encrypt(&mut self) -> PathBuf {
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let server = "-subj /CN=localhost -keyout data/server.key -out data/server.crt -CA root.crt -CAkey root.key \
                      -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
        for whose in ["-subj /CN=root -keyout root.key -out root.crt", server] {
            let made =
                self.as_owner("openssl").args(new.split(' ').chain(whose.split(' '))).output().await.unwrap();
            assert!(made.status.success(), "{made:?}");
        }
        on_postgres(&self.url(), "ALTER SYSTEM SET ssl = on").await.unwrap();
        self.crash().await;
        self.start().await;
        self.folder.path().join("root.crt")
    }

    /// A PgBouncer in front of it, as it comes but for `pool_mode`, and its URL.
    pub async fn bouncer(&self, pool_mode: &str) -> (Child, String) {
        let port = unassigned_port();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_file = users\npool_mode = {pool_mode}\n",
            self.port
        );
        std::fs::write(self.folder.path().join("pgbouncer.ini"), settings).unwrap();
        std::fs::write(self.folder.path().join("users"), format!("\"baton\" \"{}\"\n", self.password))
            .unwrap();
        let bouncer =
            self.as_owner("/usr/sbin/pgbouncer").args(["-q", "pgbouncer.ini"]).kill_on_drop(true).spawn();
        eventually("PgBouncer is up", async || count(&self.url_at(port), "SELECT 1").await).await;
        (bouncer.unwrap(), self.url_at(port))
    }

    fn url_at(&self, port: u16) -> String {
        format!("postgres://baton:{}@127.0.0.1:{port}/postgres", self.password)
    }

    fn program(&self, name: &str) -> Command {
        let programs = std::env::var("BATON_TEST_POSTGRES_BIN");
        let programs = programs.expect("BATON_TEST_POSTGRES_BIN is not set; run tests/run");
        self.as_owner(Path::new(&programs).join(name))
    }

    fn as_owner(&self, program: impl AsRef<Path>) -> Command {
        let owner = self.folder.path().metadata().unwrap();
        let mut command = Command::new(program.as_ref());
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
    Some(on_postgres(url, sql).await.ok()?[0].parse().unwrap())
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
