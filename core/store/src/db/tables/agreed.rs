//! The few values that all replicas must agree on.

use crate::sql::args;
use crate::{Reader, Result, Tx};

impl Reader {
    pub(crate) async fn agreed(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        self.first("SELECT value FROM agreed WHERE name = $1", args![name]).await
    }
}

impl Tx {
    pub(crate) async fn agree(&mut self, name: &str, value: Option<&[u8]>) -> Result<()> {
        self.execute("DELETE FROM agreed WHERE name = $1", args![name]).await?;
        let Some(value) = value else { return Ok(()) };
        self.execute("INSERT INTO agreed (name, value) VALUES ($1, $2)", args![name, value]).await
    }
}
