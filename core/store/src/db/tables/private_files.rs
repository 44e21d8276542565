//! The parts of a workspace that not every member may read. All others are the members'.

use crate::sql::{args, json_column, record};
use crate::{Audience, Change, Reader, Result, Tx, Venue};

json_column!(Venue);

record! {
    pub PrivateFile {
        /// Of a file, or of a folder with all that is in it.
        path: String,
        audience: Audience,
    }
}

record! {
    pub CutOffCall {
        writes_key: String,
        computer: String,
        venue: Venue,
    }
}

impl Reader {
    pub async fn cut_off_calls(&mut self) -> Result<Vec<CutOffCall>> {
        self.all("SELECT * FROM cut_off_calls ORDER BY writes_key", args![]).await
    }

    pub async fn private_files(&mut self, computer: &str) -> Result<Vec<PrivateFile>> {
        self.all("SELECT * FROM private_files WHERE computer = $1 ORDER BY path", args![computer]).await
    }
}

impl Tx {
    pub async fn add_cut_off_call(&mut self, call: &CutOffCall) -> Result<()> {
        self.changes.push(Change::Computers);
        let sql = "INSERT INTO cut_off_calls (writes_key, computer, venue) VALUES ($1, $2, $3)
                   ON CONFLICT (writes_key) DO NOTHING";
        self.execute(sql, args![&call.writes_key, &call.computer, &call.venue]).await
    }

    pub async fn remove_cut_off_call(&mut self, writes_key: &str) -> Result<()> {
        self.execute("DELETE FROM cut_off_calls WHERE writes_key = $1", args![writes_key]).await
    }

    pub async fn make_file_private(&mut self, computer: &str, path: &str, audience: &Audience) -> Result<()> {
        let sql = "INSERT INTO private_files (computer, path, audience) VALUES ($1, $2, $3)
                   ON CONFLICT (computer, path) DO UPDATE SET audience = $3";
        self.execute(sql, args![computer, path, audience]).await
    }

    /// It has been shared, or is gone.
    pub async fn forget_private_file(&mut self, computer: &str, path: &str) -> Result<()> {
        self.execute("DELETE FROM private_files WHERE computer = $1 AND path = $2", args![computer, path])
            .await
    }
}
