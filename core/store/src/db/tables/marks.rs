use std::time::Duration;

use baton_protocol::Time;

use crate::sql::args;
use crate::{Reader, Result, Tx};

impl Reader {
    /// For a mark that was made to last for ever.
    pub async fn is_marked_for_good(&mut self, key: &str) -> Result<bool> {
        Ok(self.first::<String>("SELECT key AS value FROM marks WHERE key = $1", args![key]).await?.is_some())
    }

    /// Those that are set, and begin with `start`.
    pub async fn marks_from(&mut self, start: &str, now: Time) -> Result<Vec<String>> {
        let sql = "SELECT key AS value FROM marks WHERE substr(key, 1, length($1)) = $1 AND expires_at > $2";
        self.all(sql, args![start, now]).await
    }
}

impl Tx {
    /// Sets a mark for `lasting`, and says whether it was not set before: the way to do a thing once.
    pub async fn mark(&mut self, key: &str, lasting: Duration) -> Result<bool> {
        let now = self.now();
        let set: Option<String> = self
            .first(
                "INSERT INTO marks (key, expires_at) VALUES ($1, $2)
                 ON CONFLICT (key) DO UPDATE SET expires_at = excluded.expires_at WHERE marks.expires_at <= $3
                 RETURNING key AS value",
                args![key, now + lasting, now],
            )
            .await?;
        Ok(set.is_some())
    }

    /// Sets a mark for `lasting` from now, whether or not it is set.
    pub async fn renew_mark(&mut self, key: &str, lasting: Duration) -> Result<()> {
        let expires_at = self.now() + lasting;
        let sql = "INSERT INTO marks (key, expires_at) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET expires_at = $2";
        self.execute_last(sql, args![key, expires_at]).await
    }

    pub async fn is_marked(&mut self, key: &str) -> Result<bool> {
        let now = self.now();
        let sql = "SELECT key AS value FROM marks WHERE key = $1 AND expires_at > $2";
        Ok(self.first::<String>(sql, args![key, now]).await?.is_some())
    }

    pub async fn unmark(&mut self, key: &str) -> Result<()> {
        self.execute("DELETE FROM marks WHERE key = $1", args![key]).await
    }
}
