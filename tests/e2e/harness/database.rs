//! The two stores that the binary can run on.

use reqwest::Url;
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};

use super::Baton;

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
        let mut connection = PgConnection::connect(&server).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")))
            .execute(&mut connection)
            .await
            .unwrap();
        let mut url = Url::parse(&server).unwrap();
        url.set_path(&name);
        Some(url.into())
    }
}

impl Baton {
    /// Whether these bytes are anywhere in SQLite's files: in a row, a free page or the log.
    pub fn database_holds(&self, wanted: impl AsRef<[u8]>) -> bool {
        let wanted = wanted.as_ref();
        let main = std::fs::read(self.data_folder().join("baton.db")).expect("the store is SQLite");
        let log = std::fs::read(self.data_folder().join("baton.db-wal")).unwrap_or_default();
        [main, log].iter().any(|file| file.windows(wanted.len()).any(|window| window == wanted))
    }
}
