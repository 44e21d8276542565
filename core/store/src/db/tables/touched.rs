//! What bots have changed and read on their computers.

pub use baton_ports::computer::TouchKind;
use baton_protocol::{Name, Time};

use crate::sql::{args, record, stored_as};
use crate::{ConversationId, Reader, Result, RunId, Tx};

stored_as!(TouchKind as String, |kind| kind.word().to_owned(), |word| {
    let kind = [Self::File, Self::Login].into_iter().find(|kind| kind.word() == word);
    kind.ok_or_else(|| format!("{word:?} is not known to this version"))
});

record! {
    pub Touched {
        bot: Name,
        computer: String,
        kind: TouchKind,
        /// A path in the workspace, or a host.
        name: String,
        touched_at: Time,
    }
}

impl Reader {
    /// What a bot touched, and every other bot's touches of the same things.
    pub async fn touched_with(&mut self, bot: &Name) -> Result<Vec<Touched>> {
        self.all(
            "SELECT o.* FROM touched t
             JOIN touched o ON o.computer = t.computer AND o.kind = t.kind AND o.name = t.name WHERE t.bot = $1",
            args![bot],
        )
        .await
    }

    /// As the run's conversation last saw the file.
    pub async fn seen_version(&mut self, run: RunId, computer: &str, path: &str) -> Result<Option<String>> {
        let sql = "SELECT version AS value FROM seen_files
                   WHERE conversation = (SELECT conversation FROM runs WHERE id = $1) AND computer = $2 AND path = $3";
        self.first(sql, args![run, computer, path]).await
    }
}

impl Tx {
    pub async fn add_touched(
        &mut self,
        bot: &Name,
        computer: &str,
        kind: TouchKind,
        name: &str,
    ) -> Result<()> {
        let now = self.now();
        self.execute(
            "INSERT INTO touched (bot, computer, kind, name, touched_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (computer, kind, name, bot) DO UPDATE SET touched_at = excluded.touched_at",
            args![bot, computer, kind, name, now],
        )
        .await
    }

    /// The thing is gone, whoever touched it.
    pub async fn remove_touched(&mut self, computer: &str, kind: TouchKind, name: &str) -> Result<()> {
        let sql = "DELETE FROM touched WHERE computer = $1 AND kind = $2 AND name = $3";
        self.execute(sql, args![computer, kind, name]).await
    }

    /// So that a later bot of the same name starts with nothing.
    pub async fn forget_touches_of(&mut self, bot: &Name) -> Result<()> {
        self.execute("DELETE FROM touched WHERE bot = $1", args![bot]).await
    }

    pub async fn set_seen_version(
        &mut self,
        conversation: ConversationId,
        computer: &str,
        path: &str,
        version: &str,
    ) -> Result<()> {
        let now = self.now();
        self.execute(
            "INSERT INTO seen_files (conversation, computer, path, version, seen_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (conversation, computer, path)
             DO UPDATE SET version = excluded.version, seen_at = excluded.seen_at",
            args![conversation, computer, path, version, now],
        )
        .await
    }
}
