//! Opening a store: what is refused, and who may share one.

use baton_store::{Error, Options, Store};

use crate::*;

on_both![what_was_committed_is_there_after_reopening, newer_data_is_refused_in_plain_words];

async fn refusal(options: &Options) -> String {
    Store::open(options).await.err().expect("a refusal").to_string()
}

async fn what_was_committed_is_there_after_reopening(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    let thread = thread(&mut tx, "1").await;
    tx.commit().await.unwrap();
    store.close().await;
    assert!(matches!(store.read().await, Err(Error::Closed)));

    let found = open(database).await.read().await.unwrap().thread_at(&address("1")).await.unwrap();
    assert_eq!(found, Some(thread));
}

async fn newer_data_is_refused_in_plain_words(database: &Database) {
    open(database).await.close().await;
    database.run("INSERT INTO migrations (number) VALUES (9999)").await;

    let refusal = refusal(&database.options).await;
    assert!(refusal.contains("written by a newer Baton (format 9999"), "{refusal}");
}

#[tokio::test]
async fn a_second_process_on_one_folder_is_refused_until_the_first_has_closed() {
    let database = Database::sqlite();
    let first = open(&database).await;
    let refusal = refusal(&database.options).await;
    assert!(refusal.starts_with("another Baton process is using the data folder"), "{refusal}");

    first.close().await;
    assert!(!open(&database).await.is_shared());
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_data_folder_is_private() {
    use std::os::unix::fs::PermissionsExt as _;
    let database = Database::sqlite();
    open(&database).await;

    assert_eq!(database.options.data.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn a_file_that_is_no_database_is_refused_and_left_alone() {
    let database = Database::sqlite();
    let (file, text) = (database.options.data.join("baton.db"), "These are my notes. ".repeat(100));
    std::fs::create_dir(&database.options.data).unwrap();
    std::fs::write(&file, &text).unwrap();

    assert!(refusal(&database.options).await.contains("not a database"));
    assert_eq!(std::fs::read_to_string(file).unwrap(), text);
}

#[tokio::test]
async fn a_wrong_url_is_refused_without_showing_its_password() {
    let database = Database::sqlite();
    for url in ["mysql://me:hunter22@127.0.0.1/baton", "postgres://me:hunter22@127.0.0.1:port/baton"] {
        let refusal = refusal(&Options { database: Some(url.into()), ..database.options.clone() }).await;
        assert!(refusal.contains("takes a PostgreSQL URL") && !refusal.contains("hunter22"), "{refusal}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn replicas_that_start_together_migrate_once_and_write_in_turn() {
    let database = Database::postgres().await;
    let replica = |options: Options| async move {
        let store = Store::open(&options).await.unwrap();
        let mut tx = begin(&store).await;
        let (thread, won) =
            (thread(&mut tx, "1").await, tx.claim_connection(&connection("ada")).await.unwrap());
        tx.commit().await.unwrap();
        (thread.id, won.is_some())
    };
    let replicas: tokio::task::JoinSet<_> = (0..4).map(|_| replica(database.options.clone())).collect();
    let outcomes = replicas.join_all().await;

    assert!(outcomes.iter().all(|(thread, _)| *thread == outcomes[0].0));
    assert_eq!(outcomes.iter().filter(|(_, won)| *won).count(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn connections_that_the_server_dropped_are_made_again() {
    let database = Database::postgres().await;
    let store = open(&database).await;
    store.read().await.unwrap().next_timer().await.unwrap();
    let others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    database.run(&format!("SELECT pg_terminate_backend(pid, 60000) {others}")).await;

    begin(&store).await.commit().await.unwrap();
    assert_eq!(store.read().await.unwrap().next_timer().await.unwrap(), None);
}
