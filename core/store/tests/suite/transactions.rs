//! All or nothing, whatever becomes of the caller.

use std::sync::{Arc, Mutex};
use std::task::Poll;

use baton_store::{Change, Crash, Error, NewMessage, Rank, RunId, Source, Store, Timer};

use crate::*;

on_both![
    a_dropped_transaction_leaves_nothing_and_tells_nobody,
    a_reader_sees_only_what_is_committed,
    a_caller_who_is_cancelled_anywhere_leaves_all_or_nothing,
    after_a_failed_statement_nothing_of_the_transaction_commits,
    writers_in_a_queue_fare_as_if_each_were_alone,
    what_a_dropped_transaction_has_read_is_committed,
    a_writer_who_gives_up_waiting_holds_up_no_commit,
    a_person_goes_ahead_of_the_background_writers_who_wait,
    an_injected_crash_falls_before_or_after_its_commit,
    a_timer_fires_once_and_in_order,
    a_mark_is_set_once_until_it_expires,
];

/// The texts of the messages that the observer is told of.
fn news(store: &Store) -> Arc<Mutex<Vec<String>>> {
    let news = Arc::<Mutex<Vec<String>>>::default();
    let told = news.clone();
    store.observe(move |changes| {
        for change in changes {
            if let Change::Message(_, message) = change {
                told.lock().expect("the news").push(message.text);
            }
        }
    });
    news
}

/// Writes a thread, and a message in it, both under `name`.
async fn write(tx: &mut Tx, name: &str) {
    let thread = thread(tx, name).await;
    tx.add_message(&thread, NewMessage::new(Source::Person, "ann", name)).await.expect("a message");
}

async fn is_written(store: &Store, name: &str) -> bool {
    store.read().await.expect("a reader").thread_at(&address(name)).await.expect("a lookup").is_some()
}

async fn a_dropped_transaction_leaves_nothing_and_tells_nobody(database: &Database) {
    let store = open(database).await;
    let news = news(&store);
    write(&mut begin(&store).await, "dropped").await;
    let mut tx = begin(&store).await;
    write(&mut tx, "kept").await;
    tx.commit().await.unwrap();

    assert!(!is_written(&store, "dropped").await);
    assert_eq!(*news.lock().unwrap(), ["kept"]);
}

async fn a_reader_sees_only_what_is_committed(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    write(&mut tx, "1").await;
    assert!(!is_written(&store, "1").await);
    tx.commit().await.unwrap();
    assert!(is_written(&store, "1").await);
}

async fn a_caller_who_is_cancelled_anywhere_leaves_all_or_nothing(database: &Database) {
    let store = open(database).await;
    let news = news(&store);
    for cancel_at in 1.. {
        let name = cancel_at.to_string();
        let mut writing = Box::pin(async {
            let mut tx = begin(&store).await;
            write(&mut tx, &name).await;
            tx.commit().await.unwrap();
        });
        let mut polls = 0;
        let finished = std::future::poll_fn(|context| {
            polls += 1;
            match writing.as_mut().poll(context) {
                Poll::Pending if polls < cancel_at => Poll::Pending,
                polled => Poll::Ready(polled.is_ready()),
            }
        })
        .await;
        drop(writing);
        begin(&store).await.commit().await.unwrap();

        let written = is_written(&store, &name).await;
        assert_eq!(written, news.lock().unwrap().contains(&name), "cancelled at poll {cancel_at}");
        assert!(written || !finished);
        if finished {
            break;
        }
    }
}

async fn after_a_failed_statement_nothing_of_the_transaction_commits(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    write(&mut tx, "before").await;
    let missing = Run { id: RunId(404), ..run(&mut tx, "lane").await };
    assert!(matches!(tx.add_picture(&missing, b"").await, Err(Error::Database(_))));
    assert!(tx.open_thread(&address("after")).await.is_err());
    assert!(tx.commit().await.is_err());

    begin(&store).await.commit().await.unwrap();
    assert!(!is_written(&store, "before").await && !is_written(&store, "after").await);
}

async fn writers_in_a_queue_fare_as_if_each_were_alone(database: &Database) {
    let store = &open(database).await;
    let news = &news(store);
    let names = ["kept 1", "dropped", "kept 2", "failed", "kept 3", "dropped last"];
    let writers = names.map(|name| async move {
        let mut tx = begin(store).await;
        write(&mut tx, name).await;
        // The others queue up meanwhile.
        tokio::task::yield_now().await;
        if name == "failed" {
            let missing = Run { id: RunId(404), ..run(&mut tx, "lane").await };
            tx.add_picture(&missing, b"").await.unwrap_err();
        }
        if !name.starts_with("dropped") && tx.commit().await.is_ok() {
            assert!(is_written(store, name).await && news.lock().unwrap().contains(&name.to_owned()));
        }
    });
    futures::future::join_all(writers).await;

    assert_eq!(*news.lock().unwrap(), ["kept 1", "kept 2", "kept 3"]);
    for name in names {
        assert_eq!(is_written(store, name).await, name.starts_with("kept"), "{name}");
    }
}

async fn what_a_dropped_transaction_has_read_is_committed(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    write(&mut tx, "first").await;
    let looking = async {
        assert!(begin(&store).await.thread_at(&address("first")).await.unwrap().is_some());
        assert!(is_written(&store, "first").await);
    };
    futures::join!(looking, tx.commit()).1.unwrap();
}

async fn a_writer_who_gives_up_waiting_holds_up_no_commit(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    write(&mut tx, "first").await;
    let (mut second, mut committing) = (Box::pin(begin(&store)), Box::pin(tx.commit()));
    assert!(futures::poll!(&mut second).is_pending() && futures::poll!(&mut committing).is_pending());
    drop(second);
    committing.await.unwrap();
    assert!(is_written(&store, "first").await);
}

async fn a_person_goes_ahead_of_the_background_writers_who_wait(database: &Database) {
    let store = &open(database).await;
    let news = news(store);
    let first = begin(store).await;
    let writers = ["background 1", "background 2", "background 3", "person"].map(|name| async move {
        let rank = if name == "person" { Rank::Ordinary } else { Rank::Background };
        let mut tx = store.begin_as(rank, "test", || START).await.unwrap();
        write(&mut tx, name).await;
        tx.commit().await.unwrap();
    });
    futures::join!(futures::future::join_all(writers), async { drop(first) });
    assert_eq!(*news.lock().unwrap(), ["person", "background 1", "background 2", "background 3"]);
}

#[tokio::test]
async fn a_commit_that_waits_for_a_shared_sync_is_not_answered_if_that_fails() {
    let database = &Database::sqlite();
    let store = open(database).await;
    let news = news(&store);
    store.crash_when(|label| (label == "doomed").then_some(Crash::Before));
    let mut tx = begin(&store).await;
    write(&mut tx, "first").await;
    let second = async {
        let tx = store.begin("doomed", || START).await.unwrap();
        assert!(!is_written(&store, "first").await);
        tx.commit().await
    };
    let outcomes = futures::join!(second, tx.commit());
    assert!(matches!(outcomes, (Err(Error::Closed), Err(Error::Closed))) && news.lock().unwrap().is_empty());
    store.close().await;
    assert!(!is_written(&open(database).await, "first").await);
}

async fn an_injected_crash_falls_before_or_after_its_commit(database: &Database) {
    for (crash, name) in [(Crash::Before, "lost"), (Crash::After, "kept")] {
        let store = open(database).await;
        let news = news(&store);
        store.crash_when(move |label| (label == "doomed").then_some(crash));
        begin(&store).await.commit().await.unwrap();
        let mut tx = store.begin("doomed", || START).await.unwrap();
        write(&mut tx, name).await;

        assert!(matches!(tx.commit().await, Err(Error::Closed)));
        assert!(matches!(store.begin("test", || START).await, Err(Error::Closed)));
        assert!(news.lock().unwrap().is_empty());
        store.close().await;
    }
    let store = open(database).await;
    assert!(!is_written(&store, "lost").await && is_written(&store, "kept").await);
}

async fn a_timer_fires_once_and_in_order(database: &Database) {
    let store = open(database).await;
    let alarm = |number| Timer::Run(RunId(number));
    let mut tx = begin(&store).await;
    for (number, seconds) in [(1, 1), (2, 2), (3, 1), (4, 9), (1, 3)] {
        tx.set_timer(&alarm(number), START + seconds * SECOND).await.unwrap();
    }
    tx.clear_timer(&alarm(3)).await.unwrap();
    assert_eq!(tx.take_due_timer().await.unwrap(), None);

    let mut tx = later(&store, tx, START + 3 * SECOND).await;
    for expected in [Some(alarm(2)), Some(alarm(1)), None] {
        assert_eq!(tx.take_due_timer().await.unwrap(), expected);
    }
    assert_eq!(tx.next_timer().await.unwrap(), Some(START + 9 * SECOND));
}

async fn a_mark_is_set_once_until_it_expires(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    assert!(tx.mark("brief", SECOND).await.unwrap() && tx.mark("lasting", Duration::MAX).await.unwrap());
    assert!(!tx.mark("brief", Duration::MAX).await.unwrap());

    let mut tx = later(&store, tx, START + SECOND).await;
    assert!(!tx.is_marked("brief").await.unwrap() && tx.is_marked("lasting").await.unwrap());
    assert!(tx.mark("brief", SECOND).await.unwrap());
    tx.unmark("lasting").await.unwrap();
    assert!(!tx.is_marked("lasting").await.unwrap());
}
