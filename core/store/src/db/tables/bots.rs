//! Changes to bots that lie over the fleet's files, and which bots are paused.

use baton_config::Stored;
use baton_protocol::{Name, Time};

use crate::sql::{args, record, row_id, word_column};
use crate::{Reader, Result, Run, Task, Topic, Tx};

pub(crate) const LATEST_BOT_REVISIONS: &str =
    "SELECT * FROM bot_revisions WHERE id IN (SELECT MAX(id) FROM bot_revisions GROUP BY bot) ORDER BY id";

row_id!(BotRevisionId);

word_column! {
    /// Which definition of a bot counts.
    InForce {
        File = "file",
        Store = "store",
        /// None, even if it still has a file.
        Deleted = "deleted",
    }
}

word_column! {
    BotAction {
        Created = "created",
        Edited = "edited",
        Duplicated = "duplicated",
        Deleted = "deleted",
        /// Given back to its file.
        Reset = "reset",
        /// An earlier revision was put in force by its number.
        Restored = "restored",
        Undone = "undone",
    }
}

record! {
    pub BotRevision {
        id: BotRevisionId,
        bot: Name,
        action: BotAction,
        in_force: InForce,
        /// When the store's definition is in force. It holds no credential.
        yaml: Option<String>,
        /// The digest of the file that it was laid over.
        base: Option<String>,
        /// For an undo: the revision that it goes back to, or 0 for the time before any.
        restores: Option<BotRevisionId>,
        actor: String,
        proposed_by: Option<Name>,
        created_at: Time,
    }
}

record! {
    pub Pause {
        bot: Name,
        actor: String,
        since: Time,
    }
}

impl BotRevision {
    /// What the validator is to lay over the files, given each bot's latest revision.
    pub fn stored<'a>(latest: impl IntoIterator<Item = &'a Self>) -> Stored {
        let laid = latest.into_iter().filter(|revision| revision.in_force != InForce::File);
        laid.map(|revision| (revision.bot.clone(), revision.yaml.clone())).collect()
    }
}

impl Reader {
    /// One for each bot that has any, oldest first.
    pub async fn latest_bot_revisions(&mut self) -> Result<Vec<BotRevision>> {
        self.all(LATEST_BOT_REVISIONS, args![]).await
    }

    /// Grows with every change to any bot.
    pub async fn last_bot_revision(&mut self) -> Result<BotRevisionId> {
        self.one("SELECT COALESCE(MAX(id), 0) AS value FROM bot_revisions", args![]).await
    }

    /// Newest first.
    pub async fn bot_revisions(
        &mut self,
        bot: &Name,
        before: BotRevisionId,
        limit: u32,
    ) -> Result<Vec<BotRevision>> {
        let sql = "SELECT * FROM bot_revisions WHERE bot = $1 AND id < $2 ORDER BY id DESC LIMIT $3";
        self.all(sql, args![bot, before, limit]).await
    }

    pub async fn bot_revision(&mut self, bot: &Name, id: BotRevisionId) -> Result<Option<BotRevision>> {
        self.first("SELECT * FROM bot_revisions WHERE bot = $1 AND id = $2", args![bot, id]).await
    }

    pub async fn pauses(&mut self) -> Result<Vec<Pause>> {
        self.all("SELECT * FROM paused_bots ORDER BY bot", args![]).await
    }

    pub async fn pause_of(&mut self, bot: &Name) -> Result<Option<Pause>> {
        self.first("SELECT * FROM paused_bots WHERE bot = $1", args![bot]).await
    }

    pub async fn open_runs_of_bot(&mut self, bot: &Name) -> Result<Vec<Run>> {
        self.all("SELECT * FROM runs WHERE ended_at IS NULL AND bot = $1 ORDER BY id", args![bot]).await
    }

    /// Its own and its helpers', oldest first.
    pub async fn open_tasks_of_bot(&mut self, bot: &Name) -> Result<Vec<Task>> {
        let (own, helpers) = (crate::Owner::Bot(bot.clone()), crate::Owner::Helper(bot.clone()));
        let sql = "SELECT * FROM tasks WHERE ended_at IS NULL AND owner IN ($1, $2) ORDER BY id";
        self.all(sql, args![own, helpers]).await
    }

    /// The connections, as `PLATFORM/BOT`, for which a login or a cursor is stored.
    pub async fn platform_logins_of(&mut self, bot: &Name) -> Result<Vec<crate::ConnectionId>> {
        let sql = "SELECT DISTINCT connection AS value FROM connection_state ORDER BY 1";
        let mut all: Vec<crate::ConnectionId> = self.all(sql, args![]).await?;
        all.retain(|connection| connection.bot == *bot);
        Ok(all)
    }
}

impl Tx {
    /// Stores `revision` under a new id, as of now.
    pub async fn add_bot_revision(&mut self, revision: &BotRevision) -> Result<BotRevisionId> {
        let BotRevision { bot, action, in_force, yaml, base, restores, actor, proposed_by, .. } = revision;
        let now = self.now();
        self.touch(Topic::Bots);
        self.one(
            "INSERT INTO bot_revisions (bot, action, in_force, yaml, base, restores, actor, proposed_by, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING id AS value",
            args![bot, action, in_force, yaml, base, restores, actor, proposed_by, now],
        )
        .await
    }

    /// False if it was paused already.
    pub async fn pause_bot(&mut self, bot: &Name, by: &str) -> Result<bool> {
        let now = self.now();
        self.touch(Topic::Bots);
        let sql =
            "INSERT INTO paused_bots (bot, actor, since) VALUES ($1, $2, $3) ON CONFLICT (bot) DO NOTHING
                   RETURNING bot AS value";
        Ok(self.first::<Name>(sql, args![bot, by, now]).await?.is_some())
    }

    /// False if it was not paused.
    pub async fn unpause_bot(&mut self, bot: &Name) -> Result<bool> {
        self.touch(Topic::Bots);
        let sql = "DELETE FROM paused_bots WHERE bot = $1 RETURNING bot AS value";
        Ok(self.first::<Name>(sql, args![bot]).await?.is_some())
    }

    /// Drops a connection's login, keys and cursor. Whoever still holds it can write no more.
    pub async fn forget_platform_login(&mut self, connection: &crate::ConnectionId) -> Result<()> {
        self.execute("UPDATE connections SET fence = fence + 1, live = 0 WHERE id = $1", args![connection])
            .await?;
        self.execute("DELETE FROM connection_state WHERE connection = $1", args![connection]).await
    }
}
