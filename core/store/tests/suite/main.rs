//! One suite for both databases.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail their test by panicking")]

/// Stamps out tests that take a [`Database`], once for each kind.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                super::$test(&crate::Database::sqlite()).await;
            })+
        }

        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL; run tests/run"]
            async fn $test() {
                super::$test(&crate::Database::postgres().await).await;
            })+
        }
    };
}

mod archive;
mod connections;
mod database;
mod extents;
mod ledger;
mod messages;
mod opening;
mod outbox;
mod replicas;
mod retention;
mod runs;
mod search;
mod transactions;

use std::time::Duration;

use baton_config::Role;
use baton_protocol::{Address, Time};
use baton_store::{
    Cause, ConnectionId, EventKind, Grant, NewRun, NewTrigger, Priority, Requester, Run, Store, Thread,
    Trigger, Tx,
};
use database::Database;

const START: Time = Time::from_millis(1_800_000_000_000);
const SECOND: Duration = Duration::from_secs(1);

async fn open(database: &Database) -> Store {
    Store::open(&database.options).await.expect("the store opens")
}

async fn begin(store: &Store) -> Tx {
    begin_at(store, START).await
}

async fn begin_at(store: &Store, now: Time) -> Tx {
    store.begin("test", || now).await.expect("a transaction")
}

/// Commits, and goes on in a transaction at another time.
async fn later(store: &Store, tx: Tx, now: Time) -> Tx {
    tx.commit().await.expect("a commit");
    begin_at(store, now).await
}

fn address(thread: &str) -> Address {
    Address::channel("slack", "T", "C").in_thread(thread)
}

fn connection(bot: &str) -> ConnectionId {
    ConnectionId { platform: "slack".into(), bot: bot.into() }
}

async fn thread(tx: &mut Tx, name: &str) -> Thread {
    tx.open_thread(&address(name)).await.expect("a thread")
}

async fn trigger(tx: &mut Tx, person: &str) -> Trigger {
    let (event, thread) = (
        tx.record_event(person, EventKind::Received, "woke ada").await.expect("an event"),
        thread(tx, "1").await.id,
    );
    let requester =
        &Requester { person: person.into(), name: person.into(), role: Role::Member, account: None };
    let new = NewTrigger { event, thread, message: None, requester, connection: None, routine: None };
    tx.add_trigger(new).await.expect("a trigger")
}

/// A run of `ada` in thread 1.
async fn run_for(tx: &mut Tx, trigger: &Trigger, lane: &str, priority: Priority) -> Run {
    let (thread, bot) = (thread(tx, "1").await, &"ada".into());
    let new = NewRun {
        trigger: trigger.id,
        thread: thread.id,
        conversation: tx.open_conversation(&thread, bot, "chat").await.expect("a conversation"),
        bot,
        parent: None,
        cause: Cause::Addressed,
        granted: Grant::default(),
        lane: lane.to_owned(),
        priority,
        connection: None,
    };
    tx.add_run(new).await.expect("a run")
}

async fn run(tx: &mut Tx, lane: &str) -> Run {
    let trigger = trigger(tx, "ann").await;
    run_for(tx, &trigger, lane, Priority::Member).await
}

/// Whether any file in the data folder holds `text`. On PostgreSQL the folder holds only the key.
fn on_disk(database: &Database, text: &str) -> bool {
    let files = std::fs::read_dir(&database.options.data).expect("the data folder").flatten();
    files
        .flat_map(|file| std::fs::read(file.path()))
        .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}
