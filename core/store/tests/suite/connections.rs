//! Connections' leases, and their private state.

use baton_protocol::{Account, Capabilities, Rate, StateChange};
use baton_store::{ConnectionLease, Error, Options, Store};

use crate::*;

on_both![
    a_new_claim_fences_off_the_old_and_keeps_what_was_learnt,
    private_state_is_kept_apart_and_ordered_by_its_bytes,
    a_secret_needs_the_key_that_wrote_it,
    a_sealed_value_cannot_be_moved_to_another_connection,
    posting_slots_come_free_as_their_window_moves,
];

const TOKEN: &str = "a refresh token in clear";

async fn change(store: &Store, bot: &str, changes: impl IntoIterator<Item = StateChange>) {
    let mut tx = begin(store).await;
    for change in changes {
        tx.change_private_state(&connection(bot), change).await.expect("a change");
    }
    tx.commit().await.expect("a commit");
}

async fn claim(store: &Store) -> Option<ConnectionLease> {
    let mut tx = begin(store).await;
    tx.renew_leases().await.expect("a renewal");
    let claimed = tx.claim_connection(&connection("ada")).await.expect("a claim");
    tx.commit().await.expect("a commit");
    claimed.map(|claimed| ConnectionLease { id: claimed.id, fence: claimed.fence })
}

/// The token as a store with this key reads it, or why it cannot.
async fn token(database: &Database, key: Option<&str>) -> Result<Option<Vec<u8>>, String> {
    let options = Options { secret_key: key.map(Into::into), ..database.options.clone() };
    let store = Store::open(&options).await.expect("the store opens");
    let token = store.private_value(&connection("ada"), "token").await;
    store.close().await;
    token.map_err(|error| error.to_string())
}

async fn a_new_claim_fences_off_the_old_and_keeps_what_was_learnt(database: &Database) {
    let store = open(database).await;
    let old = claim(&store).await.unwrap();
    let mut tx = begin(&store).await;
    let mut known = tx.held_connection(&old).await.unwrap();
    (known.account, known.capabilities) = (Some(Account::new("U1", "T")), Some(Capabilities::default()));
    (known.live, known.failures, known.retry_at, known.problem) = (true, 2, START, Some("slow".into()));
    tx.save_connection(&known).await.unwrap();
    tx.commit().await.unwrap();

    (known.fence, known.live) = (claim(&store).await.unwrap().fence, false);
    let mut reader = store.read().await.unwrap();
    assert!(matches!(reader.held_connection(&old).await, Err(Error::LeaseLost)));
    assert_eq!(reader.connections().await.unwrap(), [known]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_replica_takes_a_connection_only_from_a_holder_that_is_gone() {
    let database = Database::postgres().await;
    let (first, second) = (open(&database).await, open(&database).await);
    let lease = claim(&first).await.unwrap();
    assert!(claim(&second).await.is_none());

    database.expire_leases().await;
    assert!(claim(&second).await.is_some());
    assert!(matches!(begin(&first).await.held_connection(&lease).await, Err(Error::LeaseLost)));
    assert!(claim(&first).await.is_none());

    let mut tx = begin(&second).await;
    tx.give_up_leases().await.unwrap();
    tx.commit().await.unwrap();
    assert!(claim(&first).await.is_some());
}

async fn private_state_is_kept_apart_and_ordered_by_its_bytes(database: &Database) {
    let store = open(database).await;
    let ordered = ["k/", "k/\0", "k/%", "k/B", "k/a", "k/é", "k/\u{10FFFF}"];
    let keys = ordered.iter().rev().chain(&["k", "k0", "K/a", "k/gone"]);
    change(&store, "ada", keys.map(|key| StateChange::put(*key, ""))).await;
    change(&store, "ada", [StateChange::delete("k/gone"), StateChange::put_secret("k/a", [0, 255])]).await;
    change(&store, "eve", [StateChange::put("k/eve", "")]).await;

    let expected = ordered.map(|key| (key.to_owned(), if key == "k/a" { vec![0, 255] } else { vec![] }));
    assert_eq!(store.private_values(&connection("ada"), "k/").await.unwrap(), expected);
    assert_eq!(store.private_values(&connection("ada"), "").await.unwrap().len(), 10);
    assert_eq!(store.private_value(&connection("eve"), "k/a").await.unwrap(), None);
}

#[tokio::test]
async fn a_secret_is_never_on_disk_in_clear() {
    let database = Database::sqlite();
    let store = open(&database).await;
    change(&store, "ada", [StateChange::put("cursor", "a plain cursor")]).await;
    assert!(!database.options.data.join("secret.key").exists(), "the key is made at first need");
    change(&store, "ada", [StateChange::put_secret("token", TOKEN)]).await;

    assert!(on_disk(&database, "a plain cursor") && !on_disk(&database, TOKEN));
}

async fn a_secret_needs_the_key_that_wrote_it(database: &Database) {
    let file = database.options.data.join("secret.key");
    if database.options.database.is_some() {
        // As earlier versions made it.
        std::fs::create_dir(&database.options.data).unwrap();
        std::fs::write(&file, "a key from the data folder\n").unwrap();
    }
    let store = Store::open(&Options { secret_key: None, ..database.options.clone() }).await.unwrap();
    change(&store, "ada", [StateChange::put_secret("token", TOKEN)]).await;
    store.close().await;
    assert_eq!(token(database, None).await, Ok(Some(TOKEN.into())));

    let key = std::fs::read_to_string(&file).unwrap();
    std::fs::remove_file(&file).unwrap();
    for (wrong, says) in
        [(None, "missing"), (Some("another key, long enough"), "another key"), (Some("short"), "16")]
    {
        let refusal = token(database, wrong).await.unwrap_err();
        assert!(refusal.contains(says), "{refusal}");
    }
    assert!(!file.exists(), "reading makes no new key");
    assert_eq!(token(database, Some(&key)).await, Ok(Some(TOKEN.into())));
}

async fn a_sealed_value_cannot_be_moved_to_another_connection(database: &Database) {
    let store = open(database).await;
    change(&store, "ada", [StateChange::put_secret("token", TOKEN)]).await;
    database.run("UPDATE connection_state SET connection = 'slack/eve'").await;

    assert!(matches!(store.private_value(&connection("eve"), "token").await, Err(Error::Key(_))));
}

async fn posting_slots_come_free_as_their_window_moves(database: &Database) {
    let store = open(database).await;
    let (mut tx, limit) = (begin(&store).await, Rate { count: 2, per: 10 * SECOND });
    let turns =
        [("ada", 0, None), ("ada", 4, None), ("ada", 9, Some(10)), ("eve", 9, None), ("ada", 10, None)];
    for (bot, second, free_at) in turns.into_iter().chain([("ada", 10, Some(14))]) {
        tx = later(&store, tx, START + second * SECOND).await;
        let taken = tx.take_posting_slot(&connection(bot), limit).await.unwrap();
        assert_eq!(taken.err(), free_at.map(|second| START + second * SECOND));
    }
}
