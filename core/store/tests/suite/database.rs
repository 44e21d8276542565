//! An empty database of a test's own. The engine's tests use this file too.

use baton_protocol::Secret;
use baton_store::Options;
use tempfile::TempDir;

#[path = "sql.rs"]
mod sql;
pub use self::sql::on_postgres;

pub struct Database {
    pub options: Options,
    /// The server's URL, and the name of the database to drop there.
    postgres: Option<(String, String)>,
    _folder: TempDir,
}

impl Database {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        Self { options: Options::sqlite(folder.path().join("data")), postgres: None, _folder: folder }
    }

    pub async fn postgres() -> Self {
        let server = std::env::var("BATON_TEST_POSTGRES").expect("BATON_TEST_POSTGRES; run tests/run");
        let name = format!("baton_test_{:016x}", rand::random::<u64>());
        on_postgres(&server, &format!("CREATE DATABASE {name}")).await.expect("a new database");
        let mut url = url::Url::parse(&server).expect("a URL in BATON_TEST_POSTGRES");
        url.set_path(&name);
        let mut database = Self::sqlite();
        database.options.database = Some(Secret::new(url));
        database.options.secret_key = Some("the key that every replica is given".into());
        database.postgres = Some((server, name));
        database
    }

    /// Runs statements behind the store's back.
    pub async fn run(&self, sql: &str) {
        match &self.options.database {
            Some(url) => drop(on_postgres(url.expose(), sql).await.expect("the statements run")),
            None => self.file().execute_batch(sql).expect("the statements run"),
        }
    }

    /// Which of `tables` are not empty.
    pub async fn with_rows(&self, tables: &str) -> Vec<String> {
        let any = |table| format!("SELECT '{table}' WHERE EXISTS (SELECT 1 FROM {table})");
        let sql = tables.split_whitespace().map(any).collect::<Vec<_>>().join(" UNION ALL ");
        let Some(url) = &self.options.database else {
            let file = self.file();
            let mut query = file.prepare(&sql).expect("the tables exist");
            return query.query_map([], |row| row.get(0)).and_then(Iterator::collect).expect("their names");
        };
        on_postgres(url.expose(), &sql).await.expect("the tables exist")
    }

    fn file(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.options.data.join("baton.db")).expect("the SQLite file")
    }

    /// As if every process had been silent for longer than a lease lasts.
    pub async fn expire_leases(&self) {
        self.run("UPDATE holders SET expires_at = 0").await;
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let Some((server, name)) = self.postgres.take() else { return };
        // Not waited for: PostgreSQL holds the drop until every half-made connection has signed in,
        // and those are driven by the very runtime that waiting here would block.
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            runtime.block_on(on_postgres(&server, &format!("DROP DATABASE {name} WITH (FORCE)"))).ok()
        });
    }
}
