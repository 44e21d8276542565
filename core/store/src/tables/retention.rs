//! Dropping what is older than the operator's retention time. Nothing else ever drops a record.

use baton_protocol::Time;

use crate::sql::args;
use crate::{Result, TriggerId, Tx};

/// In the order that their foreign keys demand. `$1` is the trigger.
const OF_TRIGGER: &[&str] = &[
    "DELETE FROM prerequisites WHERE task IN (SELECT id FROM tasks WHERE trigger_id = $1)
        OR prerequisite IN (SELECT id FROM tasks WHERE trigger_id = $1)",
    "DELETE FROM task_runs WHERE task IN (SELECT id FROM tasks WHERE trigger_id = $1)",
    "DELETE FROM tasks WHERE trigger_id = $1",
    "UPDATE conversations SET erased = 1 WHERE id IN (SELECT conversation FROM runs WHERE trigger_id = $1)",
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
    "DELETE FROM balances WHERE account = 'trigger/' || CAST($1 AS TEXT)",
    "DELETE FROM triggers WHERE id = $1",
];

/// What nothing that is left refers to. `$1` is the cut-off.
const UNREFERENCED: &[&str] = &[
    "DELETE FROM sent_posts WHERE send IN (SELECT id FROM outbox WHERE ended_at < $1)",
    "DELETE FROM outbox WHERE ended_at < $1",
    "DELETE FROM files WHERE message IN (SELECT id FROM messages WHERE sent_at < $1)
        AND message NOT IN (
          SELECT m.id FROM tasks t
          JOIN threads a ON a.id = t.thread OR (a.platform = 'task' AND a.channel = CAST(t.thread AS TEXT))
          JOIN messages m ON m.thread = a.id WHERE t.ended_at IS NULL)",
    "DELETE FROM messages WHERE sent_at < $1
        AND NOT EXISTS (SELECT 1 FROM entries WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM inputs WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM fetches WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM files WHERE message = messages.id)
        AND NOT EXISTS (SELECT 1 FROM outbox WHERE thread = messages.thread AND ended_at IS NULL)
        AND id NOT IN (SELECT message FROM triggers WHERE message IS NOT NULL)",
    "DELETE FROM firings WHERE created_at < $1 AND state <> 'running'",
    "DELETE FROM decisions WHERE created_at < $1 AND outcome <> 'waiting'
        AND NOT EXISTS (SELECT 1 FROM firings WHERE id = decisions.firing)",
    "DELETE FROM seen_files WHERE seen_at < $1",
    "DELETE FROM payloads WHERE received_at < $1 AND NOT EXISTS (SELECT 1 FROM decisions WHERE payload = payloads.id)",
    "DELETE FROM events WHERE received_at < $1
        AND id NOT IN (SELECT event FROM triggers) AND id NOT IN (SELECT event FROM payloads)",
    "DELETE FROM holds WHERE released_at < $1",
    "DELETE FROM audit WHERE created_at < $1",
    "DELETE FROM revisions WHERE memory IN (SELECT id FROM memories WHERE expires_at < $1)",
    "DELETE FROM memories WHERE expires_at < $1",
    "DELETE FROM memory_shown WHERE NOT EXISTS (SELECT 1 FROM messages WHERE thread = memory_shown.thread)
        AND NOT EXISTS (SELECT 1 FROM entries WHERE conversation = memory_shown.conversation) AND $1 > 0",
    "DELETE FROM message_shown WHERE NOT EXISTS (SELECT 1 FROM messages WHERE id = message_shown.message) AND $1 > 0",
    "DELETE FROM marks WHERE expires_at < $1",
];

impl Tx {
    /// Drops up to `limit` triggers whose work all ended before `before`, with their runs and
    /// tasks. False while more remain. The ledger stays: it holds no content, and budgets need it.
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
            for sql in OF_TRIGGER {
                self.execute(sql, args![trigger]).await?;
            }
        }
        if old.len() == limit {
            return Ok(false);
        }
        for sql in UNREFERENCED {
            self.execute(sql, args![before]).await?;
        }
        Ok(true)
    }
}
