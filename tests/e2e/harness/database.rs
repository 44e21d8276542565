//! The two stores that the binary can run on.

use std::fs;

use reqwest::Url;
use rusqlite::{Connection, OpenFlags};

use super::Baton;

#[path = "../../../core/store/tests/suite/sql.rs"]
mod sql;
pub use self::sql::on_postgres;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Database {
    Sqlite,
    /// A new database on the server that `BATON_TEST_POSTGRES` names.
    Postgres,
}

impl Database {
    /// Gives the value for `--database`, if one is needed.
    pub(super) async fn create(self) -> Option<String> {
        if self == Self::Sqlite {
            return None;
        }
        let server =
            std::env::var("BATON_TEST_POSTGRES").expect("BATON_TEST_POSTGRES is not set; run tests/run");
        let name = format!("e2e_{:016x}", rand::random::<u64>());
        on_postgres(&server, &format!("CREATE DATABASE {name}")).await.unwrap();
        let mut url = Url::parse(&server).unwrap();
        url.set_path(&name);
        Some(url.into())
    }
}

/// For the few promises that are about the store itself. These read SQLite only.
impl Baton {
    /// Whether these bytes are anywhere in the database's files: in a row, a free page or the log.
    pub fn database_holds(&self, wanted: impl AsRef<[u8]>) -> bool {
        let main = fs::read(self.data_folder().join("baton.db")).expect("the store is SQLite");
        let log = fs::read(self.data_folder().join("baton.db-wal")).unwrap_or_default();
        holds(&main, wanted.as_ref()) || holds(&log, wanted.as_ref())
    }

    /// Whether these bytes are in any row of any table.
    pub async fn rows_hold(&self, wanted: impl AsRef<[u8]>) -> bool {
        let copy = self.path("rows.db");
        fs::remove_file(&copy).ok();
        self.select(&format!("VACUUM INTO '{}'", copy.display())).await;
        holds(&fs::read(copy).unwrap(), wanted.as_ref())
    }

    /// The first column of each row, which must be text. The server may be running or dead.
    pub async fn select(&self, sql: &str) -> Vec<String> {
        let file = self.data_folder().join("baton.db");
        let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let mut query = connection.prepare(sql).unwrap();
        query.query_map([], |row| row.get(0)).and_then(Iterator::collect).unwrap()
    }
}

fn holds(bytes: &[u8], wanted: &[u8]) -> bool {
    bytes.windows(wanted.len()).any(|window| window == wanted)
}
