//! Holds: stored rules that a person places and releases.

use baton_protocol::{Name, Time};
use serde::{Deserialize, Serialize};

use crate::sql::{args, json_column, record, row_id};
use crate::{Reader, Result, Topic, Tx};

row_id!(HoldId);

/// Whose calls it is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldScope {
    Fleet,
    Room(Name),
    Bot(Name),
}

/// Which of their calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldTarget {
    /// Only its reason says, so a person judges each call with outside effects.
    Words,
    Rule(String),
    Tool(String),
    /// Model calls too.
    Everything,
}
json_column!(HoldScope, HoldTarget);

record! {
    pub Hold {
        id: HoldId,
        /// Unique among the holds in force.
        name: String,
        scope: HoldScope,
        target: HoldTarget,
        reason: String,
        placed_by: String,
        placed_at: Time,
    }
}

impl Reader {
    /// Those in force, oldest first.
    pub async fn holds(&mut self) -> Result<Vec<Hold>> {
        self.all("SELECT * FROM holds WHERE released_at IS NULL ORDER BY id", args![]).await
    }
}

impl Tx {
    /// Without a name it is called after its id, so that a late `!release` cannot hit a later hold.
    pub async fn add_hold(
        &mut self,
        name: Option<&str>,
        (scope, target): (&HoldScope, &HoldTarget),
        reason: &str,
        by: &str,
    ) -> Result<Hold> {
        let now = self.now();
        self.touch(Topic::Holds);
        let sql = "INSERT INTO holds (name, scope, target, reason, placed_by, placed_at)
                   VALUES ('', $1, $2, $3, $4, $5) RETURNING id AS value";
        let id: HoldId = self.one(sql, args![scope, target, reason, by, now]).await?;
        let name = name.map_or_else(|| id.to_string(), str::to_owned);
        self.one("UPDATE holds SET name = $2 WHERE id = $1 RETURNING *", args![id, name]).await
    }

    pub async fn release_hold(&mut self, id: HoldId, by: &str) -> Result<()> {
        let now = self.now();
        self.touch(Topic::Holds);
        self.execute("UPDATE holds SET released_by = $2, released_at = $3 WHERE id = $1", args![id, by, now])
            .await
    }
}
