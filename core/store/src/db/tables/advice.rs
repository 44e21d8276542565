//! What triage advised, whether or not it was followed.

use baton_protocol::Time;

use crate::sql::{args, record};
use crate::{Reader, Result, RunId, Tx};

record! {
    pub AdviceRecord {
        run: RunId,
        /// `wake`, `route` or `topic`.
        question: String,
        verdict: String,
        followed: bool,
        created_at: Time,
    }
}

impl Reader {
    /// Newest first.
    pub async fn advice(&mut self, limit: u32) -> Result<Vec<AdviceRecord>> {
        self.all("SELECT * FROM advice ORDER BY id DESC LIMIT $1", args![limit]).await
    }
}

impl Tx {
    pub async fn add_advice(
        &mut self,
        run: RunId,
        question: &str,
        verdict: &str,
        followed: bool,
    ) -> Result<()> {
        let now = self.now();
        let sql =
            "INSERT INTO advice (run, question, verdict, followed, created_at) VALUES ($1, $2, $3, $4, $5)";
        self.execute(sql, args![run, question, verdict, followed, now]).await
    }
}
