//! Snapshots, and loading them into another store.

use baton_store::archive::{Class, Datum, FORMAT, Kind, Loader, Snapshot, Table};
use baton_store::{Error, EventKind, Result, RunId};

use super::*;

on_both!(
    every_table_is_classed_and_no_export_has_a_sealed_column,
    a_snapshot_sees_one_moment_and_holds_up_no_writer,
    every_column_of_every_table_arrives_and_no_id_is_given_twice,
    a_store_that_has_content_or_is_in_use_is_refused,
    a_load_that_fails_leaves_nothing,
    an_older_archive_is_loaded_as_it_was_and_then_migrated,
    what_queries_once_read_out_of_text_is_migrated_to_columns,
);

/// Each table's rows and last id.
type Content = Vec<(String, Vec<Vec<Datum>>, i64)>;

async fn snapshot(database: &Database) -> Snapshot {
    Snapshot::open(&database.options).await.unwrap().expect("a store")
}

async fn content(mut snapshot: Snapshot) -> Content {
    let mut content = Vec::new();
    for table in snapshot.tables().await.unwrap().into_iter().filter(|table| table.is_archived(true)) {
        let mut rows = Vec::new();
        let take = |row| {
            rows.push(row);
            Ok::<_, Error>(())
        };
        snapshot.each_row(&table, true, take).await.unwrap();
        content.push((table.name.clone(), rows, snapshot.last_id(&table).await.unwrap()));
    }
    snapshot.close().await;
    content
}

async fn load(database: &Database, format: i64, of: impl Fn(&Table) -> (Vec<Vec<Datum>>, i64)) -> Result<()> {
    let mut loader = Loader::begin(&database.options, format).await?;
    for table in loader.tables().await?.iter().filter(|table| table.is_archived(true)) {
        let (rows, last_id) = of(table);
        loader.fill::<Error>(table, rows.into_iter().map(Ok), last_id).await?;
    }
    loader.commit().await
}

/// Three rows that refer to the same three in any other table, with text that a locale would reorder.
fn samples(table: &Table) -> (Vec<Vec<Datum>>, i64) {
    let row = |(id, text): (i64, &str)| {
        let data = table.columns.iter().map(|column| match column.kind {
            Kind::Int => Datum::Int(id),
            Kind::Text => Datum::Text(text.to_owned()),
            Kind::Bytes => Datum::Bytes(vec![0, 255, id as u8]),
        });
        data.collect()
    };
    ([(1, "B'\"\\\n"), (2, "a"), (3, "語")].map(row).into(), 0)
}

async fn close(store: Store) {
    let mut tx = begin(&store).await;
    tx.give_up_leases().await.unwrap();
    tx.commit().await.unwrap();
    store.close().await;
}

async fn every_table_is_classed_and_no_export_has_a_sealed_column(database: &Database) {
    let _store = open(database).await;
    let tables = snapshot(database).await.tables().await.unwrap();
    assert!(tables.len() > 30);
    for table in tables {
        assert!(table.class.is_some(), "add {} to core/store/src/archive/classes.rs", table.name);
        let is_sealed = table.columns.iter().any(|column| column.name == "sealed");
        assert!(!is_sealed || table.class != Some(Class::Exported), "{} would be exported", table.name);
    }
}

async fn a_snapshot_sees_one_moment_and_holds_up_no_writer(database: &Database) {
    assert!(Snapshot::open(&database.options).await.unwrap().is_none());
    let store = open(database).await;
    let mut tx = begin(&store).await;
    run(&mut tx, "before").await;
    tx.commit().await.unwrap();
    let (earlier, taken) = (content(snapshot(database).await).await, snapshot(database).await);

    let mut tx = begin(&store).await;
    run(&mut tx, "after").await;
    tx.commit().await.unwrap();
    let rows = |content: Content| content.into_iter().map(|(_, rows, _)| rows).collect::<Vec<_>>();
    assert_eq!(rows(content(taken).await), rows(earlier.clone()));
    assert_ne!(rows(content(snapshot(database).await).await), rows(earlier));
}

async fn every_column_of_every_table_arrives_and_no_id_is_given_twice(database: &Database) {
    let source = Database::sqlite();
    load(&source, FORMAT, samples).await.unwrap();
    source
        .run("INSERT INTO events VALUES (40, 'pruned', 0, '', 'own'); DELETE FROM events WHERE id = 40")
        .await;
    let original = content(snapshot(&source).await).await;
    assert!(original.iter().all(|(_, rows, _)| rows.len() == 3));

    let of =
        |table: &Table| original.iter().find(|it| it.0 == table.name).map(|it| (it.1.clone(), it.2)).unwrap();
    load(database, FORMAT, of).await.unwrap();
    assert_eq!(content(snapshot(database).await).await, original);

    let mut tx = begin(&open(database).await).await;
    assert_eq!(tx.record_event("new", EventKind::Received, "").await.unwrap().0, 41);
    assert_eq!(thread(&mut tx, "new").await.id.0, 4);
}

async fn a_store_that_has_content_or_is_in_use_is_refused(database: &Database) {
    let store = open(database).await;
    let refusal = load(database, FORMAT, samples).await.unwrap_err().to_string();
    assert!(refusal.contains("is using the data folder") || refusal.contains("is running"), "{refusal}");

    let mut tx = begin(&store).await;
    tx.record_event("one", EventKind::Received, "").await.unwrap();
    tx.commit().await.unwrap();
    close(store).await;
    let before = content(snapshot(database).await).await;
    assert!(
        load(database, FORMAT, samples).await.unwrap_err().to_string().contains("not empty (it has events)")
    );
    assert!(matches!(load(database, FORMAT + 1, samples).await, Err(Error::Newer { .. })));
    assert_eq!(content(snapshot(database).await).await, before);
}

async fn a_load_that_fails_leaves_nothing(database: &Database) {
    let without_threads =
        |table: &Table| if table.name == "threads" { (Vec::new(), 0) } else { samples(table) };
    assert!(matches!(load(database, FORMAT, without_threads).await, Err(Error::Database(_))));
    assert!(Snapshot::open(&database.options).await.unwrap().is_none());
    load(database, FORMAT, samples).await.unwrap();
}

async fn an_older_archive_is_loaded_as_it_was_and_then_migrated(database: &Database) {
    // Its tables are there already, and newer than the archive's.
    close(open(database).await).await;
    load(database, 1, samples).await.unwrap();
    let snapshot = snapshot(database).await;
    assert_eq!(snapshot.format, FORMAT);
    let content = content(snapshot).await;
    let rows = |name: &str| content.iter().find(|it| it.0 == name).unwrap().1.len();
    assert_eq!((rows("runs"), rows("tasks"), rows("bot_revisions")), (3, 0, 0));
}

async fn what_queries_once_read_out_of_text_is_migrated_to_columns(database: &Database) {
    let (head, note) = ("ab".repeat(32), "Task 2 is \"done\".\n<data from=\"task 2\">\n語 \\ 4\n</data>");
    let prefix = format!(r#"{{"head":"{head}","model":"m"}}"#);
    let released = [
        ("inputs", "note", [note, "[]", ""]),
        ("events", "outcome", ["chore", "skipped: it addresses no bot", "woke ada"]),
        (
            "outbox",
            "action",
            [r#"{"kind":"say"}"#, r#"{"first":null,"kind":"draft"}"#, r#"{"kind":"react"}"#],
        ),
        ("conversations", "prefix", [prefix.as_str(), r#"{"head":"","model":""}"#, "{}"]),
        ("routines", "made", [r#"{"thread":3,"connection":null}"#, r#"{"prompt":"\"thread\":1,"}"#, "{}"]),
    ];
    let of = |table: &Table| {
        let (mut rows, last_id) = samples(table);
        for (_, name, values) in released.iter().filter(|(known, ..)| *known == table.name) {
            let at = table.columns.iter().position(|column| column.name == *name).unwrap();
            rows.iter_mut().zip(values).for_each(|(row, value)| row[at] = Datum::Text((*value).to_owned()));
        }
        (rows, last_id)
    };
    load(database, 11, of).await.unwrap();

    let content = content(snapshot(database).await).await;
    let added = |table: &str| -> Vec<Datum> {
        let (_, rows, _) = content.iter().find(|it| it.0 == table).unwrap();
        rows.iter().map(|row| row.last().unwrap().clone()).collect()
    };
    let texts = |texts: [&str; 3]| texts.map(|text| Datum::Text(text.to_owned()));
    assert_eq!(added("events"), texts(["own", "unaddressed", "received"]));
    assert_eq!(added("outbox"), texts(["say", "draft", "other"]));
    let (_, conversations, _) = content.iter().find(|it| it.0 == "conversations").unwrap();
    let heads: Vec<Datum> = conversations.iter().map(|row| row[row.len() - 3].clone()).collect();
    assert_eq!(heads, texts([&head, "", ""]));
    assert_eq!(added("routines"), [Datum::Int(3), Datum::Null, Datum::Null]);
    let mut reader = open(database).await.read().await.unwrap();
    for (run, text, fences) in [(1, note, 1), (2, "[]", 0), (3, "", 0)] {
        let read = reader.inputs(RunId(run)).await.unwrap().remove(0).note.unwrap();
        assert_eq!((read.render().as_str(), read.fenced().count()), (text, fences));
    }
}
