//! The parts of a workspace that not every member may read. All others are the members'.

use crate::sql::{args, record};
use crate::{Audience, Reader, Result, Tx};

record! {
    pub PrivateFile {
        /// Of a file, or of a folder with all that is in it.
        path: String,
        audience: Audience,
    }
}

impl Reader {
    pub async fn private_files(&mut self, computer: &str) -> Result<Vec<PrivateFile>> {
        self.all("SELECT * FROM private_files WHERE computer = $1 ORDER BY path", args![computer]).await
    }
}

impl Tx {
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
