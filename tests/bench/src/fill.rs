//! Grows a store quickly, by copying in SQL all the rows that real turns left in it.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::Connection;

use crate::talk::PREFIX;

/// The tables in which a turn leaves rows, each with the columns of other tables that hold its ids.
const TABLES: [(&str, &[&str]); 10] = [
    ("events", &["event"]),
    ("threads", &["thread"]),
    ("messages", &["message"]),
    ("triggers", &["trigger_id"]),
    ("conversations", &["conversation"]),
    ("runs", &["run", "parent"]),
    ("inputs", &[]),
    ("entries", &["last_entry"]),
    ("ledger", &["charge"]),
    ("requests", &[]),
];

/// One of 65,536 words, each about as likely as the inverse of its rank, as in a real language.
const WORD: &str = "'w' || (abs(random()) % (2 << (abs(random()) % 16)))";

/// Copies until there are at least `messages`, and gives how many there are.
pub fn grow(path: &Path, messages: usize) -> Result<usize> {
    let store = Connection::open(path)?;
    let number = |sql: &str| store.query_row(sql, [], |row| row.get::<_, i64>(0));
    let real = number("SELECT count(*) FROM messages")?;
    ensure!(real > 0, "the store has no message to copy");
    let copies = messages.div_ceil(usize::try_from(real)?) - 1;
    store.execute_batch(&format!(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF;
         PRAGMA cache_size = -500000; BEGIN;
         CREATE TEMP TABLE copies AS WITH RECURSIVE copies (copy) AS
             (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy < {copies}) SELECT copy FROM copies;"
    ))?;

    let mut last_ids = Vec::new();
    for (table, _) in TABLES {
        last_ids.push(number(&format!("SELECT coalesce(max(id), 0) FROM {table}"))?);
    }
    let shift_of = |column: &str| TABLES.iter().position(|(_, held_in)| held_in.contains(&column));
    for ((table, _), last_id) in TABLES.iter().zip(&last_ids) {
        let mut columns = store.prepare("SELECT name FROM pragma_table_info(?1)")?;
        let columns = columns.query_map([table], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
        let copied = columns.iter().map(|column| match (*table, column.as_str(), shift_of(column)) {
            (_, "id", _) => format!("id + copy * {last_id}"),
            (_, _, Some(other)) => format!("{column} + copy * {}", last_ids[other]),
            ("events", "key", _) | ("threads", "address", _) => {
                format!("replace({column}, '{PREFIX}', '{PREFIX}' || copy || '-')")
            }
            ("messages", "post", _) => "iif(post IS NULL, NULL, lower(hex(randomblob(8))))".to_owned(),
            ("messages", "text", _) => [WORD; 16].join(" || ' ' || "),
            _ => format!("\"{column}\""),
        });
        store.execute_batch(&format!(
            "CREATE TEMP TABLE originals AS SELECT * FROM {table};
             INSERT INTO {table} SELECT {} FROM copies CROSS JOIN originals;
             DROP TABLE originals;",
            copied.collect::<Vec<_>>().join(", ")
        ))?;
    }
    store.execute_batch(
        "INSERT OR IGNORE INTO balances (account, spent, reserved)
             SELECT 'trigger/' || trigger_id, amount, 0 FROM ledger;
         INSERT INTO recall_messages (rowid, words)
             SELECT id, text FROM messages WHERE id > (SELECT message FROM recall_progress);
         UPDATE recall_progress SET message = (SELECT max(id) FROM messages);
         COMMIT; PRAGMA journal_mode = WAL;",
    )?;
    let stored = number("SELECT count(*) FROM messages")?;
    store.close().map_err(|(_, error)| error)?;
    // Or the kernel would write it out during the measure.
    File::open(path)?.sync_all()?;
    Ok(usize::try_from(stored)?)
}
