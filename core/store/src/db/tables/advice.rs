//! What triage advised, whether or not it was followed, and what people said that it should have.

use baton_protocol::Time;

use crate::sql::{args, record};
use crate::{MessageId, PayloadId, Reader, Result, RunId, Tx};

record! {
    pub AdviceRecord {
        id: i64,
        run: RunId,
        /// `wake`, `route` or `topic`.
        question: String,
        verdict: String,
        followed: bool,
        /// The room or the routine whose examples were used.
        subject: Option<String>,
        message: Option<MessageId>,
        payload: Option<PayloadId>,
        created_at: Time,
    }
}

record! {
    pub Correction {
        advice: i64,
        subject: String,
        choice: String,
        text: String,
        /// It goes when this is edited or erased.
        message: Option<MessageId>,
    }
}

impl Reader {
    /// Newest first, from the one with the id `last`.
    pub async fn advice(&mut self, last: i64, limit: u32) -> Result<Vec<AdviceRecord>> {
        self.all("SELECT * FROM advice WHERE id <= $1 ORDER BY id DESC LIMIT $2", args![last, limit]).await
    }

    /// The newest 200.
    pub async fn corrections(&mut self, subject: &str) -> Result<Vec<Correction>> {
        self.all(
            "SELECT * FROM corrections WHERE subject = $1 ORDER BY advice DESC LIMIT 200",
            args![subject],
        )
        .await
    }

    pub async fn correction(&mut self, advice: i64) -> Result<Option<Correction>> {
        self.first("SELECT * FROM corrections WHERE advice = $1", args![advice]).await
    }
}

impl Tx {
    /// Its `id` is given by the store.
    pub async fn add_advice(&mut self, advice: &AdviceRecord) -> Result<()> {
        let AdviceRecord { id: _, run, question, verdict, followed, subject, message, payload, created_at } =
            advice;
        let sql =
            "INSERT INTO advice (run, question, verdict, followed, subject, message, payload, created_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        self.execute(sql, args![run, question, verdict, followed, subject, message, payload, created_at])
            .await
    }

    pub async fn save_correction(&mut self, correction: &Correction) -> Result<()> {
        let Correction { advice, subject, choice, text, message } = correction;
        let sql =
            "INSERT INTO corrections (advice, subject, choice, text, message) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (advice) DO UPDATE SET choice = $3";
        self.execute(sql, args![advice, subject, choice, text, message]).await
    }

    pub async fn delete_correction(&mut self, advice: i64) -> Result<()> {
        self.execute("DELETE FROM corrections WHERE advice = $1", args![advice]).await
    }
}
