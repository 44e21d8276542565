//! The summaries that the console shows.

use baton_protocol::{Address, Money, Name, Time};

use crate::keys::workspace_key;
use crate::sql::{args, containing, record};
use crate::{MessageId, Reader, Result, ThreadId};

record! {
    pub RecentThread {
        id: ThreadId,
        address: Address,
        /// The start of the first thing that a person wrote in it.
        opening: Option<String>,
        last: MessageId,
        last_at: Time,
    }
}

record! {
    /// In a quarter of an hour, since every zone's day begins with one.
    pub SpentAt {
        start: Time,
        bot: Name,
        amount: Money,
    }
}

record! {
    pub FunnelCounts {
        events: u64,
        wakes: u64,
        spoke: u64,
        messages: u64,
    }
}

impl Reader {
    /// The threads of a channel that have messages, the latest written in first. With `text`, those in which it stands.
    pub async fn recent_threads(
        &mut self,
        channel: &Address,
        text: Option<&str>,
        before: MessageId,
        limit: u32,
    ) -> Result<Vec<RecentThread>> {
        self.all(
            "SELECT t.id, t.address, m.id AS last, m.sent_at AS last_at,
                    (SELECT substr(text, 1, 200) FROM messages
                     WHERE thread = t.id AND source = 'person' AND erased = 0 ORDER BY id LIMIT 1) AS opening
             FROM threads t JOIN messages m ON m.id = (SELECT MAX(id) FROM messages WHERE thread = t.id)
             WHERE t.platform = $1 AND t.channel = $2 AND substr(t.address, 1, length($3)) = $3 AND m.id < $5
               AND (CAST($6 AS TEXT) IS NULL OR EXISTS (SELECT 1 FROM messages WHERE thread = t.id
                      AND source <> 'notice' AND LOWER(text) LIKE LOWER($6) ESCAPE '!'))
             ORDER BY m.id DESC LIMIT $4",
            args![
                channel.platform,
                channel.channel,
                workspace_key(channel),
                limit,
                before,
                text.map(containing)
            ],
        )
        .await
    }

    /// Of everyone, or of one person.
    pub async fn spending_over_time(&mut self, since: Time, person: Option<&str>) -> Result<Vec<SpentAt>> {
        self.all(
            "SELECT created_at / 900000 * 900000 AS start, bot, CAST(SUM(amount) AS BIGINT) AS amount
             FROM ledger
             WHERE created_at >= $1 AND state <> 'reserved' AND amount > 0
               AND (CAST($2 AS TEXT) IS NULL OR person = $2)
             GROUP BY 1, 2 ORDER BY 1, 2",
            args![since, person],
        )
        .await
    }

    /// An event is what came from outside, or a schedule's tick. The fleet's own posts and
    /// bookkeeping are left out, and so is the firing that an event caused, which would count it twice.
    pub async fn funnel(&mut self, since: Time) -> Result<FunnelCounts> {
        self.one(
            "SELECT (SELECT COUNT(*) FROM events WHERE received_at >= $1 AND kind <> 'own')
                  + (SELECT COUNT(*) FROM firings f
                     WHERE created_at >= $1 AND NOT EXISTS (SELECT 1 FROM decisions WHERE firing = f.id)) AS events,
                    COUNT(*) AS wakes, COUNT(NULLIF(sent, 0)) AS spoke,
                    CAST(COALESCE(SUM(sent), 0) AS BIGINT) AS messages
             FROM (SELECT (SELECT COUNT(*) FROM messages
                           WHERE trigger_id = t.id AND source IN ('bot', 'report')) AS sent
                   FROM triggers t
                   WHERE created_at >= $1 AND (routine IS NOT NULL OR message IS NOT NULL)
                     AND EXISTS (SELECT 1 FROM runs WHERE trigger_id = t.id)) wakes",
            args![since],
        )
        .await
    }
}
