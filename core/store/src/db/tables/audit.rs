//! The audit trail: who allowed, held, changed or used what. Rows are only added.

use baton_protocol::Time;

use crate::sql::{args, record, row_id};
use crate::{Reader, Result, Topic, Tx};

row_id!(AuditId);

record! {
    pub Audited {
        id: AuditId,
        kind: String,
        actor: String,
        subject: String,
        detail: String,
        created_at: Time,
    }
}

impl Reader {
    /// Newest first. `kind` is a whole kind, or the part before its dot.
    pub async fn audited(&mut self, kind: Option<&str>, before: AuditId, limit: u32) -> Result<Vec<Audited>> {
        let sql = "SELECT * FROM audit
                   WHERE id < $1 AND ($2 = '' OR kind = $2 OR substr(kind, 1, length($2) + 1) = $2 || '.')
                   ORDER BY id DESC LIMIT $3";
        self.all(sql, args![before, kind.unwrap_or_default(), limit]).await
    }
}

impl Tx {
    /// `kind` reads `thing.happened`, as in `hold.released`. `by` is a person or a bot. None of them
    /// may hold a secret.
    pub async fn audit(&mut self, kind: &str, by: &str, subject: &str, detail: &str) -> Result<()> {
        let now = self.now();
        self.touch(Topic::Audit);
        let sql = "INSERT INTO audit (kind, actor, subject, detail, created_at) VALUES ($1, $2, $3, $4, $5)";
        self.execute(sql, args![kind, by, subject, detail, now]).await
    }
}
