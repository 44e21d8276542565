//! Approvals that outlast their call.

use baton_protocol::{Name, Time};
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record, row_id};
use crate::{Reader, Result, Topic, TriggerId, Tx};

row_id!(AllowanceId);

/// One ground for asking a person, which an allowance lifts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The tool's own caution, about this computer, host or recipient, if any.
    Caution(String),
    /// A `require` rule, by its name.
    Rule(String),
    /// Sending data there after reading outside text.
    Site(String),
    /// Reading the members' data for this channel, where others read too.
    Channel(String),
}

json_column!(Subject);

record! {
    pub Allowance {
        id: AllowanceId,
        bot: Name,
        tool: String,
        subject: Subject,
        /// The request that it is good for. `None`: every one, until it is revoked.
        trigger_id: Option<TriggerId>,
        given_by: String,
        created_at: Time,
    }
}

impl Reader {
    /// What a bot may do with a tool while it works on a trigger.
    pub async fn allowed(&mut self, bot: &Name, tool: &str, trigger: TriggerId) -> Result<Vec<Subject>> {
        let sql = "SELECT subject AS value FROM allowances
                   WHERE (trigger_id IS NULL OR trigger_id = $3) AND bot = $1 AND tool = $2";
        self.all(sql, args![bot, tool, trigger]).await
    }

    /// Those that last until they are revoked, oldest first.
    pub async fn allowances(&mut self) -> Result<Vec<Allowance>> {
        self.all("SELECT * FROM allowances WHERE trigger_id IS NULL ORDER BY id", args![]).await
    }
}

impl Tx {
    pub async fn add_allowance(
        &mut self,
        bot: &Name,
        tool: &str,
        subject: &Subject,
        trigger: Option<TriggerId>,
        by: &str,
    ) -> Result<()> {
        let now = self.now();
        self.touch(Topic::Approvals);
        self.execute(
            "INSERT INTO allowances (bot, tool, subject, trigger_id, given_by, created_at)
             SELECT $1, $2, $3, $4, $5, $6 WHERE NOT EXISTS
               (SELECT 1 FROM allowances WHERE trigger_id IS NULL AND bot = $1 AND tool = $2 AND subject = $3)",
            args![bot, tool, subject, trigger, by, now],
        )
        .await
    }

    pub async fn revoke_allowance(&mut self, id: AllowanceId) -> Result<Option<Allowance>> {
        self.touch(Topic::Approvals);
        self.first("DELETE FROM allowances WHERE id = $1 AND trigger_id IS NULL RETURNING *", args![id]).await
    }

    /// So that a later bot of the same name starts with none.
    pub async fn revoke_allowances_of(&mut self, bot: &Name) -> Result<()> {
        self.touch(Topic::Approvals);
        self.execute("DELETE FROM allowances WHERE bot = $1", args![bot]).await
    }
}
