//! A trial's own store: an SQLite file, or a database on a PostgreSQL server.

use std::fs;
use std::sync::LazyLock;

use baton_store::{Options, SQLITE_FILE, Store};
use tempfile::TempDir;

use crate::fleet::SECRET;
use crate::process::runtime;

#[path = "../../../core/store/tests/suite/sql.rs"]
mod sql;

/// Copying it is much quicker than migrating.
static EMPTY_STORE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = folder();
    runtime().block_on(async {
        Store::open(&Options::sqlite(folder.path())).await.expect("a store").close().await
    });
    fs::read(folder.path().join(SQLITE_FILE)).expect("the store's file")
});

pub struct Storage {
    pub options: Options,
    /// The server's URL, and the name of the database there.
    postgres: Option<(String, String)>,
    _folder: TempDir,
}

impl Storage {
    pub fn new(server: Option<&str>) -> Self {
        let (folder, name) = (folder(), format!("trial_{:016x}", rand::random::<u64>()));
        let mut options = Options::sqlite(folder.path());
        if let Some(server) = server {
            ask(server, &format!("CREATE DATABASE {name}"));
            let mut url = url::Url::parse(server).expect("the server's URL");
            url.set_path(&name);
            (options.database, options.secret_key) = (Some(url.as_str().into()), Some(name.as_str().into()));
        } else {
            fs::write(folder.path().join(SQLITE_FILE), &*EMPTY_STORE).expect("room for the store");
        }
        Self { options, postgres: server.map(|server| (server.to_owned(), name)), _folder: folder }
    }

    /// Spares the trial the wait for a dead replica's lease to run out.
    pub fn expire(&self, holder: &str) {
        self.ask(&format!("UPDATE holders SET expires_at = 0 WHERE id = '{holder}'"));
    }

    /// Ends every connection, in whatever it is doing.
    pub fn cut(&self) {
        self.ask("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()");
    }

    pub fn holds_secret(&self) -> bool {
        let files = fs::read_dir(&self.options.data).into_iter().flatten().flatten();
        let files = files
            .flat_map(|file| fs::read(file.path()))
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        files
            .chain(self.ask("SELECT schema_to_xml('public', false, false, '')"))
            .any(|text| text.contains(SECRET))
    }

    fn ask(&self, sql: &str) -> Vec<String> {
        self.options.database.as_ref().map(|url| ask(url.expose(), sql)).unwrap_or_default()
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some((server, name)) = &self.postgres {
            ask(server, &format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}

fn ask(url: &str, sql: &str) -> Vec<String> {
    runtime().block_on(sql::on_postgres(url, sql)).expect("PostgreSQL answers")
}

/// In memory where that can be had, since no trial cuts the power.
fn folder() -> TempDir {
    TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).expect("a temporary folder")
}
