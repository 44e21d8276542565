//! Dropping what is older than the operator's retention time. Every table is either named here, or
//! listed in this module's test with what bounds it.

use std::time::Duration;

use baton_protocol::Time;

use crate::sql::args;
use crate::{Result, TriggerId, Tx};

/// Long enough to compare a month with the same one a year before.
const AT_LEAST: Duration = Duration::from_secs(400 * 24 * 60 * 60);
/// Rows that one statement drops for each trigger that it could have dropped.
const ROWS_PER_TRIGGER: usize = 10;

/// In the order that their foreign keys demand. `$1` is the trigger.
const OF_TRIGGER: &[&str] = &[
    "DELETE FROM prerequisites WHERE task IN (SELECT id FROM tasks WHERE trigger_id = $1)
        OR prerequisite IN (SELECT id FROM tasks WHERE trigger_id = $1)",
    "DELETE FROM task_runs WHERE task IN (SELECT id FROM tasks WHERE trigger_id = $1)",
    "DELETE FROM jobs WHERE task IN (SELECT id FROM tasks WHERE trigger_id = $1)",
    "DELETE FROM tasks WHERE trigger_id = $1",
    "DELETE FROM entries WHERE conversation IN (SELECT conversation FROM runs WHERE trigger_id = $1)
        AND run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM inputs WHERE run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM secret_asks WHERE run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM approvals WHERE run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM advice WHERE run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM outputs WHERE run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM pictures WHERE run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM pages WHERE run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM requests WHERE run IN (SELECT id FROM runs WHERE trigger_id = $1)",
    "DELETE FROM runs WHERE trigger_id = $1",
    "DELETE FROM allowances WHERE trigger_id = $1",
    "DELETE FROM balances WHERE account = 'trigger/' || CAST($1 AS TEXT)",
    "DELETE FROM triggers WHERE id = $1",
];

/// What nothing that is left refers to, each as `DELETE FROM table WHERE`. `$1` is the cut-off.
const UNREFERENCED: &[&str] = &[
    "DELETE FROM sent_posts WHERE send IN (SELECT id FROM outbox WHERE ended_at < $1)",
    // A draft is needed until its answer has replaced it.
    "DELETE FROM outbox WHERE ended_at < $1 AND (kind <> 'draft'
        OR NOT EXISTS (SELECT 1 FROM runs WHERE thread = outbox.thread AND ended_at IS NULL)
          AND NOT EXISTS (SELECT 1 FROM outbox o WHERE o.thread = outbox.thread AND o.ended_at IS NULL))",
    "DELETE FROM fetches WHERE asked_at < $1",
    "DELETE FROM files WHERE message IN (SELECT id FROM messages WHERE sent_at < $1)
        AND message NOT IN (
          SELECT m.id FROM tasks t
          JOIN threads a ON a.id = t.thread OR (a.platform = 'task' AND a.channel = CAST(t.thread AS TEXT))
          JOIN messages m ON m.thread = a.id WHERE t.ended_at IS NULL)",
    "DELETE FROM news WHERE created_at < $1",
    "DELETE FROM messages WHERE sent_at < $1
        AND NOT EXISTS (SELECT 1 FROM news WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM entries WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM inputs WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM fetches WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM files WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM outbox WHERE thread = messages.thread AND ended_at IS NULL)
        AND NOT EXISTS (SELECT 1 FROM triggers WHERE message = messages.id)",
    "DELETE FROM firings WHERE created_at < $1 AND state <> 'running'",
    "DELETE FROM decisions WHERE created_at < $1 AND outcome <> 'waiting'
        AND NOT EXISTS (SELECT 1 FROM firings WHERE id = decisions.firing)",
    "DELETE FROM seen_files WHERE seen_at < $1",
    "DELETE FROM payloads WHERE received_at < $1 AND NOT EXISTS (SELECT 1 FROM decisions WHERE payload = payloads.id)",
    "DELETE FROM events WHERE received_at < $1
        AND NOT EXISTS (SELECT 1 FROM triggers WHERE event = events.id)
        AND NOT EXISTS (SELECT 1 FROM payloads WHERE event = events.id)",
    // Guests' turns go by the lane of the members' conversation, even if that one is empty.
    "DELETE FROM conversations WHERE NOT EXISTS (SELECT 1 FROM runs WHERE conversation = conversations.id)
        AND NOT EXISTS (SELECT 1 FROM runs WHERE thread = conversations.thread
                          AND lane = 'conversation/' || CAST(conversations.id AS TEXT))
        AND NOT EXISTS (SELECT 1 FROM entries WHERE conversation = conversations.id)
        AND NOT EXISTS (SELECT 1 FROM outputs WHERE conversation = conversations.id)",
    "DELETE FROM heads WHERE digest IN (
        SELECT digest FROM heads h WHERE NOT EXISTS (SELECT 1 FROM requests WHERE head = h.digest)
          AND NOT EXISTS (SELECT 1 FROM conversations WHERE head = h.digest))",
    // A routine reports to where it was made.
    "DELETE FROM threads WHERE created_at < $1
        AND NOT EXISTS (SELECT 1 FROM messages WHERE thread = threads.id)
        AND NOT EXISTS (SELECT 1 FROM conversations WHERE thread = threads.id)
        AND NOT EXISTS (SELECT 1 FROM triggers WHERE thread = threads.id)
        AND NOT EXISTS (SELECT 1 FROM runs WHERE thread = threads.id)
        AND NOT EXISTS (SELECT 1 FROM tasks WHERE thread = threads.id)
        AND NOT EXISTS (SELECT 1 FROM approvals WHERE thread = threads.id)
        AND NOT EXISTS (SELECT 1 FROM outbox WHERE thread = threads.id)
        AND NOT EXISTS (SELECT 1 FROM sent_posts WHERE thread = threads.id)
        AND NOT EXISTS (SELECT 1 FROM routines WHERE thread = threads.id)",
    "DELETE FROM holds WHERE released_at < $1",
    "DELETE FROM audit WHERE created_at < $1",
    "DELETE FROM revisions WHERE memory IN (SELECT id FROM memories WHERE expires_at < $1)",
    "DELETE FROM memories WHERE expires_at < $1",
    "DELETE FROM memory_shown WHERE NOT EXISTS (SELECT 1 FROM messages WHERE thread = memory_shown.thread)
        AND NOT EXISTS (SELECT 1 FROM entries WHERE conversation = memory_shown.conversation) AND $1 > 0",
    "DELETE FROM message_shown WHERE NOT EXISTS (SELECT 1 FROM messages WHERE id = message_shown.message) AND $1 > 0",
    "DELETE FROM edits WHERE received_at < $1",
    "DELETE FROM marks WHERE expires_at < $1",
];

/// Like those, for what is of use for longer. `$2` is the cut-off's month.
const LASTING: &[&str] = &[
    "DELETE FROM ledger WHERE created_at < $1 AND state <> 'reserved'",
    "DELETE FROM balances WHERE account NOT LIKE 'trigger/%' AND substr(account, 1, 7) < $2",
    "DELETE FROM watched WHERE seen_at < $1",
    "DELETE FROM addresses WHERE seen_at < $1",
    "DELETE FROM touched WHERE touched_at < $1",
    "DELETE FROM revisions WHERE EXISTS (SELECT 1 FROM revisions later
        WHERE later.memory = revisions.memory AND later.version > revisions.version AND later.created_at < $1)",
];

impl Tx {
    /// Drops up to `limit` triggers whose work all ended before `before`, with their runs and tasks,
    /// and then a batch of whatever else is that old. False while more remains.
    pub async fn prune(&mut self, before: Time, limit: usize) -> Result<bool> {
        let old: Vec<TriggerId> = self
            .all(
                "SELECT id AS value FROM triggers t WHERE created_at < $1
                   AND NOT EXISTS (SELECT 1 FROM runs WHERE trigger_id = t.id AND (ended_at IS NULL OR ended_at >= $1))
                   AND NOT EXISTS (SELECT 1 FROM tasks WHERE trigger_id = t.id AND (ended_at IS NULL OR ended_at >= $1))
                 ORDER BY id LIMIT $2",
                args![before, limit],
            )
            .await?;
        for trigger in &old {
            let sql = "SELECT DISTINCT conversation AS value FROM runs WHERE trigger_id = $1";
            for conversation in self.all(sql, args![trigger]).await? {
                self.forget_summary(conversation).await?;
            }
            for sql in OF_TRIGGER {
                self.execute(sql, args![trigger]).await?;
            }
        }
        if old.len() == limit {
            return Ok(false);
        }
        let long_before = before.min(self.now() - AT_LEAST);
        for (statements, cut_off) in [(UNREFERENCED, before), (LASTING, long_before)] {
            for sql in statements {
                // Later statements rely on this one having finished.
                if !self.delete_some(sql, cut_off, limit * ROWS_PER_TRIGGER).await? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Runs `delete` on at most `limit` rows, as every other writer waits meanwhile. False if more may remain.
    async fn delete_some(&mut self, delete: &str, cut_off: Time, limit: usize) -> Result<bool> {
        let month: String = cut_off.to_string().chars().take("2027-01".len()).collect();
        let delete = delete.replace("$1", &cut_off.millis().to_string()).replace("$2", &format!("'{month}'"));
        let rows = delete.trim_start_matches("DELETE FROM ");
        let table = rows.split(' ').next().unwrap_or_default();
        let some = if self.is_postgres() {
            format!("ctid = ANY (ARRAY (SELECT ctid FROM {rows} LIMIT {limit}))")
        } else {
            format!("rowid IN (SELECT rowid FROM {rows} LIMIT {limit})")
        };
        let deleted = self
            .bare_link()
            .await?
            .command(&format!("DELETE FROM {table} WHERE {some} RETURNING ''"))
            .await?;
        Ok(deleted.len() < limit)
    }
}

#[cfg(test)]
mod tests;
