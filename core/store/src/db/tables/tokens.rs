//! API tokens, sign-in links and console sessions, each kept as a digest.

use baton_protocol::{Name, Time};

use crate::sql::{args, json_column, record, row_id, word_column};
use crate::{Reader, Requester, Result, Topic, Tx};

row_id!(TokenId);

word_column! {
    TokenKind {
        Api = "api",
        /// Traded once for a session.
        Link = "link",
        Session = "session",
    }
}

word_column! {
    /// A part of the API that a token reaches.
    Scope {
        Chat = "chat",
        BoardRead = "board:read",
        BoardWrite = "board:write",
        MemoryRead = "memory:read",
        MemoryWrite = "memory:write",
        HoldsRead = "holds:read",
        Approve = "approve",
        FleetRead = "fleet:read",
        FleetWrite = "fleet:write",
        Metrics = "metrics",
        All = "all",
    }
}
json_column!(Vec<Scope>);

impl Scope {
    pub const EVERY: [Self; 11] = [
        Self::Chat,
        Self::BoardRead,
        Self::BoardWrite,
        Self::MemoryRead,
        Self::MemoryWrite,
        Self::HoldsRead,
        Self::Approve,
        Self::FleetRead,
        Self::FleetWrite,
        Self::Metrics,
        Self::All,
    ];

    /// Whoever may change a thing may read it.
    pub fn covers(self, wanted: Self) -> bool {
        self == wanted
            || matches!(
                (self, wanted),
                (Self::All, _)
                    | (Self::BoardWrite, Self::BoardRead)
                    | (Self::MemoryWrite, Self::MemoryRead)
                    | (Self::Approve, Self::HoldsRead)
                    | (Self::FleetWrite, Self::FleetRead)
            )
    }
}

record! {
    pub Token {
        id: TokenId,
        kind: TokenKind,
        digest: String,
        name: String,
        /// Whom it acts as, with the most that their role can be.
        holder: Requester,
        scopes: Vec<Scope>,
        /// It lasts only as long as this bot does.
        bot: Option<Name>,
        created_at: Time,
        expires_at: Option<Time>,
        used_at: Option<Time>,
    }
}

impl Reader {
    pub async fn token(&mut self, digest: &str) -> Result<Option<Token>> {
        self.first("SELECT * FROM tokens WHERE digest = $1", args![digest]).await
    }

    /// Newest first, of one person or of all.
    pub async fn tokens(&mut self, person: Option<&str>) -> Result<Vec<Token>> {
        self.all("SELECT * FROM tokens WHERE person = COALESCE($1, person) ORDER BY id DESC", args![person])
            .await
    }

    pub async fn tokens_of_bot(&mut self, bot: &Name) -> Result<Vec<Token>> {
        self.all("SELECT * FROM tokens WHERE bot = $1 ORDER BY id", args![bot]).await
    }
}

impl Tx {
    /// Stores `token` under a new id.
    pub async fn add_token(&mut self, token: &Token) -> Result<Token> {
        let Token { kind, digest, name, holder, scopes, bot, created_at, expires_at, .. } = token;
        self.touch(Topic::Tokens);
        self.one(
            "INSERT INTO tokens (kind, digest, name, person, holder, scopes, bot, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING *",
            args![kind, digest, name, holder.person, holder, scopes, bot, created_at, expires_at],
        )
        .await
    }

    /// `None` if it was gone already.
    pub async fn revoke_token(&mut self, id: TokenId) -> Result<Option<Token>> {
        self.touch(Topic::Tokens);
        self.first("DELETE FROM tokens WHERE id = $1 RETURNING *", args![id]).await
    }

    pub async fn revoke_tokens_of_bot(&mut self, bot: &Name) -> Result<Vec<Token>> {
        self.touch(Topic::Tokens);
        self.all("DELETE FROM tokens WHERE bot = $1 RETURNING *", args![bot]).await
    }

    pub async fn note_token_use(&mut self, id: TokenId) -> Result<()> {
        let now = self.now();
        self.execute("UPDATE tokens SET used_at = $2 WHERE id = $1", args![id, now]).await
    }

    /// An API token stays, so that its owner can see why it has stopped working.
    pub async fn drop_expired_sign_ins(&mut self) -> Result<()> {
        let now = self.now();
        self.execute("DELETE FROM tokens WHERE kind <> 'api' AND expires_at <= $1", args![now]).await
    }
}
