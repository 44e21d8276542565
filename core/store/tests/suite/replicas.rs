//! Several processes on one PostgreSQL.

use baton_protocol::StateChange;
use baton_store::{Error, Heard, Listener, Options};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};

use crate::*;

const PATIENCE: Duration = Duration::from_secs(90);

async fn hear(listener: &mut Listener) -> Heard {
    tokio::time::timeout(PATIENCE, listener.next()).await.expect("news")
}

fn line(text: &str) -> Heard {
    Heard::Line(text.to_owned())
}

async fn store_secret(store: &Store) -> baton_store::Result<()> {
    let mut tx = begin(store).await;
    tx.change_private_state(&connection("ada"), StateChange::put_secret("token", "t")).await?;
    tx.commit().await
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn news_of_any_length_arrives_in_order_and_only_with_its_commit() {
    let database = Database::postgres().await;
    let (speaker, other) = (open(&database).await, open(&database).await);
    let mut listener = other.listen().await.unwrap().unwrap();
    // Its pieces are alike, and end within a character.
    let long = "語'\\".repeat(20_000);

    begin(&speaker).await.queue_news("rolled back");
    let mut own = begin(&other).await;
    own.queue_news("its own");
    own.commit().await.unwrap();
    speaker.queue_news("first");
    let mut tx = begin(&speaker).await;
    tx.queue_news(&long);
    tx.queue_news("last");
    tx.commit().await.unwrap();

    for expected in ["first", &long, "last"] {
        assert_eq!(hear(&mut listener).await, line(expected));
    }
    speaker.queue_news("with no commit");
    tokio::select! {
        heard = hear(&mut listener) => assert_eq!(heard, line("with no commit")),
        () = speaker.keep_telling() => panic!("it never ends"),
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_listener_that_was_cut_off_says_so() {
    let database = Database::postgres().await;
    let mut listener = open(&database).await.listen().await.unwrap().unwrap();
    let others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    database.run(&format!("SELECT pg_terminate_backend(pid, 60000) {others}")).await;

    assert_eq!(hear(&mut listener).await, Heard::Gap);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_replica_that_stalls_between_statements_loses_its_turn_and_its_writes() {
    let database = Database::postgres().await;
    let (paused, other) = (open(&database).await, open(&database).await);
    let mut stalled = begin(&paused).await;
    thread(&mut stalled, "1").await;

    let mut tx = tokio::time::timeout(PATIENCE, begin(&other)).await.expect("a turn");
    assert!(stalled.commit().await.is_err());
    assert_eq!(tx.thread_at(&address("1")).await.unwrap(), None);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_replica_that_stalls_in_the_middle_of_an_answer_loses_its_turn() {
    let database = Database::postgres().await;
    let other = open(&database).await;
    // A wire that stops reading the server's answer, as a paused process does.
    let mut url = url::Url::parse(database.options.database.as_ref().unwrap().expose()).unwrap();
    let server = TcpStream::connect((url.host_str().unwrap(), url.port().unwrap())).await.unwrap();
    let wire = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_port(Some(wire.local_addr().unwrap().port())).unwrap();
    let paused = tokio::spawn(async move {
        let sql = "SELECT pg_advisory_xact_lock(422826110830);
                   SELECT repeat('x', 1000000) FROM generate_series(1, 1000)";
        crate::database::on_postgres(url.as_str(), sql).await
    });
    let ((mut asked, mut answer), (answered, mut ask)) =
        (wire.accept().await.unwrap().0.into_split(), server.into_split());
    tokio::spawn(async move { tokio::io::copy(&mut asked, &mut ask).await });
    let mut first_part = answered.take(100_000);
    tokio::io::copy(&mut first_part, &mut answer).await.unwrap();

    tokio::time::timeout(PATIENCE, begin(&other)).await.expect("a turn").commit().await.unwrap();
    answer.shutdown().await.unwrap();
    assert!(paused.await.unwrap().is_err());
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_call_goes_no_further_once_the_lease_has_lapsed_even_if_it_is_renewed() {
    let database = Database::postgres().await;
    let store = open(&database).await;
    let before = store.term().unwrap();
    assert!(matches!(before.run(std::future::pending::<()>()).await, Err(Error::LeaseLost)));
    assert!(store.check().await.is_err());

    let mut tx = begin(&store).await;
    tx.renew_leases().await.unwrap();
    tx.commit().await.unwrap();
    assert!(matches!(before.run(async { panic!("it was sent") }).await, Err(Error::LeaseLost)));
    assert_eq!(store.term().unwrap().run(async { "sent" }).await.unwrap(), "sent");
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn an_older_replica_works_beside_a_harmless_migration_and_writes_nothing_after_any_other() {
    let database = Database::postgres().await;
    let store = open(&database).await;
    thread(&mut begin(&store).await, "1").await;
    database
        .run("INSERT INTO migrations VALUES (9998); INSERT INTO harmless_migrations VALUES (9998); CREATE TABLE new ()")
        .await;
    begin(&store).await.commit().await.unwrap();
    open(&database).await.close().await;

    database.run("INSERT INTO migrations VALUES (9999)").await;
    assert!(matches!(store.begin("test", || START).await, Err(Error::Newer { found: 9999, .. })));
    assert!(matches!(store.outdated().await, Error::Newer { found: 9999, .. }));
    store.leave("farewell").await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn only_a_server_migrates_the_tables_under_replicas_that_are_at_work() {
    let database = Database::postgres().await;
    let first = include_str!("../../migrations/0001_spine.sql");
    database.run(&first.replace("ROW_ID", "BIGSERIAL PRIMARY KEY").replace("BYTES", "BYTEA")).await;
    database
        .run("CREATE TABLE migrations (number BIGINT PRIMARY KEY); INSERT INTO migrations VALUES (1)")
        .await;
    database.run(&format!("INSERT INTO holders VALUES ('older', {})", i64::MAX)).await;

    assert!(matches!(Store::open(&database.options).await, Err(Error::Older { found: 1, .. })));
    Store::open_to_serve(&database.options).await.unwrap();
    open(&database).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn replicas_need_a_key_only_once_something_is_encrypted_and_then_the_same_one() {
    let database = Database::postgres().await;
    let with = |key: Option<&str>| Options { secret_key: key.map(Into::into), ..database.options.clone() };
    let (keyless, wrong) = (with(None), with(Some("another key, long enough")));
    let refusal = store_secret(&Store::open_to_serve(&keyless).await.unwrap()).await.unwrap_err();
    assert!(refusal.to_string().contains("Set BATON_SECRET_KEY, alike on every replica"), "{refusal}");
    assert!(!database.options.data.join("secret.key").exists());

    let (right, early) = (open(&database).await, Store::open_to_serve(&wrong).await.unwrap());
    store_secret(&right).await.unwrap();
    assert!(matches!(store_secret(&early).await, Err(Error::Key(_))));
    assert_eq!(right.private_value(&connection("ada"), "token").await.unwrap(), Some(b"t".to_vec()));
    // The second round is on data from before there were proofs.
    for _ in 0..2 {
        for (options, says) in [(&keyless, "a key that is missing"), (&wrong, "another key")] {
            let refusal = Store::open_to_serve(options).await.err().unwrap().to_string();
            assert!(refusal.contains(says) && refusal.contains("BATON_SECRET_KEY"), "{refusal}");
        }
        Store::open_to_serve(&database.options).await.unwrap();
        database.run("DELETE FROM agreed").await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn the_roster_that_came_last_leads_however_often_an_older_replica_restarts() {
    let database = Database::postgres().await;
    let serve = async || Store::open_to_serve(&database.options).await.unwrap();
    let stores = [serve().await, serve().await, serve().await, open(&database).await];
    let turns = [
        (0, Some("old"), "old"),
        (1, Some("new"), "new"),
        (2, Some("old"), "new"),
        (0, None, "new"),
        (1, None, "old"),
        (3, Some("a command's"), "old"),
    ];
    for (second, (replica, roster, leading)) in (0..).zip(turns) {
        let mut tx = begin(&stores[replica]).await;
        tx.serve_roster(roster, START + second * SECOND).await.unwrap();
        assert_eq!(tx.newest_roster().await.unwrap().as_deref(), Some(leading), "turn {second}");
        tx.commit().await.unwrap();
    }
}
