//! What becomes of each table in an archive. A test fails while a table is missing here.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Exported,
    /// Exported, except for the rows whose `sealed` is set.
    PartlySecret,
    /// In a backup, but not in an export.
    Secret,
    /// It means nothing without the processes that wrote it.
    Transient,
    /// Migrations or the engine make it again.
    Derived,
}

/// A table stays listed after a migration has dropped it, for the archives that still have it.
const CLASSES: &[(Class, &[&str])] = &[
    (Class::Derived, &["migrations", "harmless_migrations"]),
    (Class::Transient, &["holders"]),
    (Class::Secret, &["agreed"]),
    (Class::Exported, &["events", "threads", "messages", "fetches", "files", "triggers", "conversations"]),
    (Class::Exported, &["runs", "inputs", "entries", "heads", "requests", "pages", "outputs", "advice"]),
    (Class::Exported, &["timers", "marks", "ledger", "balances"]),
    (Class::Exported, &["connections", "posting_slots", "outbox", "sent_posts", "news"]),
    (Class::PartlySecret, &["connection_state"]),
    (Class::Exported, &["tasks", "prerequisites", "task_runs"]),
    (Class::Exported, &["routines", "firings", "payloads", "decisions", "watched"]),
    (Class::Exported, &["approvals", "holds", "audit"]),
    (Class::Secret, &["tokens"]),
    (Class::Exported, &["touched", "seen_files", "cut_off_calls"]),
    (Class::Secret, &["computer_tokens"]),
    (Class::Transient, &["computer_links", "computer_calls"]),
    (Class::Secret, &["secrets", "secret_grants", "secret_asks", "mcp_logins"]),
    (Class::Exported, &["mcp_servers"]),
    (Class::Exported, &["skills", "skill_grants", "skill_drafts"]),
    // A screenshot may show a page that is signed in.
    (Class::Secret, &["pictures"]),
    (Class::Transient, &["screens"]),
    (Class::Exported, &["memories", "revisions", "memory_shown", "message_shown"]),
    (Class::Derived, &["recall_progress", "recall_memories", "recall_messages", "recall_files"]),
    (Class::Derived, &["message_vectors", "memory_vectors"]),
    (Class::Exported, &["bot_revisions", "paused_bots", "corrections"]),
    (Class::Exported, &["channels", "addresses", "allowances", "private_files", "readings", "edits", "jobs"]),
];

impl Class {
    /// `None` for a table that is not Baton's.
    pub(super) fn of(table: &str) -> Option<Self> {
        CLASSES.iter().find(|(_, tables)| tables.contains(&table)).map(|(class, _)| *class)
    }

    /// Whether an archive has such a table.
    pub fn is_archived(self, with_secrets: bool) -> bool {
        matches!(self, Self::Exported | Self::PartlySecret) || (self == Self::Secret && with_secrets)
    }
}
