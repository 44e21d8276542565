use baton_protocol::Time;
use serde_json::Value;

use crate::sql::{args, record, row_id};
use crate::{EventId, Reader, Result, Tx};

row_id!(PayloadId);

record! {
    /// An event's content. It is data, never an instruction.
    pub Payload {
        id: PayloadId,
        event: EventId,
        /// Such as `webhook/github`.
        source: String,
        headers: Value,
        body: Value,
        received_at: Time,
    }
}

impl Reader {
    pub async fn payload(&mut self, id: PayloadId) -> Result<Payload> {
        self.one("SELECT * FROM payloads WHERE id = $1", args![id]).await
    }

    /// Newest first.
    pub async fn latest_payloads(&mut self, source: &str, limit: u32) -> Result<Vec<Payload>> {
        self.all("SELECT * FROM payloads WHERE source = $1 ORDER BY id DESC LIMIT $2", args![source, limit])
            .await
    }

    /// One page of a source's payloads that came with or after the event `since`, oldest first.
    pub async fn payloads_since(
        &mut self,
        source: &str,
        since: EventId,
        after: PayloadId,
        limit: u32,
    ) -> Result<Vec<Payload>> {
        let sql = "SELECT * FROM payloads WHERE source = $1 AND event >= $2 AND id > $3 ORDER BY id LIMIT $4";
        self.all(sql, args![source, since, after, limit]).await
    }
}

impl Tx {
    pub async fn add_payload(
        &mut self,
        event: EventId,
        source: &str,
        headers: Value,
        body: Value,
    ) -> Result<Payload> {
        let received_at = self.now();
        let id = self
            .one(
                "INSERT INTO payloads (event, source, headers, body, received_at) VALUES ($1, $2, $3, $4, $5)
                 RETURNING id AS value",
                args![event, source, headers, body, received_at],
            )
            .await?;
        Ok(Payload { id, event, source: source.to_owned(), headers, body, received_at })
    }
}
