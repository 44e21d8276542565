use super::{LASTING, OF_TRIGGER, UNREFERENCED};
use crate::sql::args;
use crate::{Options, Store};

/// The tables that retention leaves alone, under what bounds them.
const BOUNDED: &[(&str, &str)] = &[
    ("Baton's own version", "migrations harmless_migrations agreed recall_progress"),
    ("the live processes and their calls", "holders computer_calls screens"),
    ("the names in the fleet", "connections routines computer_links mcp_servers mcp_logins paused_bots"),
    ("the open work, or a rate's window", "timers posting_slots cut_off_calls"),
    ("a limit for each person or bot", "tokens skill_drafts"),
    (
        "what an admin has set up by hand",
        "computer_tokens secrets secret_grants skills skill_grants bot_revisions corrections",
    ),
    ("the channels that bots work in, and the files in workspaces", "channels private_files"),
    ("the files that they go with", "readings"),
    (
        "the texts that they index",
        "recall_memories recall_messages recall_files message_vectors memory_vectors",
    ),
    ("each adapter, which drops what it no longer needs", "connection_state"),
];

fn is_pruned(table: &str) -> bool {
    let deletes = format!("DELETE FROM {table} WHERE ");
    [OF_TRIGGER, UNREFERENCED, LASTING].concat().iter().any(|sql| sql.starts_with(&deletes))
}

async fn in_schema(sql: &'static str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Options::sqlite(folder.path())).await.unwrap();
    store.read().await.unwrap().all(sql, args![]).await.unwrap()
}

#[tokio::test]
async fn every_table_is_either_pruned_or_bounded() {
    let sql = "SELECT name AS value FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'";
    let tables = in_schema(sql).await;
    let is_bounded =
        |table: &str| BOUNDED.iter().flat_map(|(_, tables)| tables.split(' ')).any(|it| it == table);

    let undecided: Vec<_> = tables.iter().filter(|table| is_pruned(table) == is_bounded(table)).collect();
    assert!(tables.len() > 40 && undecided.is_empty(), "prune these, or say what bounds them: {undecided:?}");
}

#[tokio::test]
async fn whatever_refers_to_a_pruned_table_is_indexed() {
    let unindexed = in_schema(
        r#"SELECT k."table" || ' ' || t.name || '.' || k."from" AS value
           FROM pragma_table_list t, pragma_foreign_key_list(t.name) k
           WHERE NOT EXISTS (SELECT 1 FROM pragma_table_info(t.name) c WHERE c.name = k."from" AND c.pk = 1)
             AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) i, pragma_index_info(i.name) c
                             WHERE c.seqno = 0 AND c.name = k."from" AND (NOT i.partial OR
                               (SELECT sql FROM sqlite_master WHERE name = i.name) LIKE '%WHERE ' || c.name || ' IS NOT NULL'))"#,
    );
    let mut unindexed = unindexed.await;
    unindexed.retain(|key| key.split(' ').next().is_some_and(is_pruned));
    assert_eq!(unindexed, [""; 0]);
}
