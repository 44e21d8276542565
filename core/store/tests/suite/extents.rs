//! Transactions that run side by side on PostgreSQL, and each lock that keeps them apart.

use baton_protocol::Money;
use baton_store::{
    Ceiling, Error, Extent, MessageId, NewCharge, NewMessage, Opening, Source, Tags, Timer, reads,
};

use crate::database::on_postgres;
use crate::*;

/// Two replicas, with the threads 1 and 2 and a queued run in the first.
struct Pair {
    stores: [Store; 2],
    threads: [Thread; 2],
    run: Run,
    database: Database,
}

impl Pair {
    async fn new() -> Self {
        let database = Database::postgres().await;
        let stores = [open(&database).await, open(&database).await];
        let mut tx = begin(&stores[0]).await;
        let (threads, run) =
            ([thread(&mut tx, "1").await, thread(&mut tx, "2").await], run(&mut tx, "lane").await);
        tx.commit().await.unwrap();
        Self { stores, threads, run, database }
    }

    /// Each in its own replica and thread.
    async fn both(&self) -> [Tx; 2] {
        let of = async |at: usize| within(&self.stores[at], Extent::Thread(self.threads[at].id)).await;
        [of(0).await, of(1).await]
    }

    /// Shows that `waiter` is kept waiting by the database until `holder` commits.
    async fn waits_for<T>(&self, holder: Tx, waiter: impl Future<Output = T>) -> T {
        let url = self.database.options.database.as_ref().unwrap().expose();
        let sql = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        let mut waiter = std::pin::pin!(waiter);
        tokio::select! {
            _ = &mut waiter => panic!("it did not wait"),
            () = async { while on_postgres(url, sql).await.unwrap().is_empty() {} } => {}
        }
        holder.commit().await.unwrap();
        waiter.await
    }
}

async fn within(store: &Store, extent: Extent) -> Tx {
    store.begin_with(Opening::within(extent, "test"), || START).await.unwrap()
}

async fn say(tx: &mut Tx, thread: &Thread) -> Result<MessageId, Error> {
    Ok(tx.add_message(thread, NewMessage::new(Source::Person, "ann", "Hello")).await?.id)
}

async fn reserve(tx: &mut Tx, most: i64, cap: i64) {
    let (bot, account, most) = ("ada".into(), "fleet".to_owned(), Money::from_nanos(most));
    let tags =
        &Tags { bot, room: None, routine: None, person: None, trigger: None, run: None, connection: None };
    let ceilings = &[Ceiling { account: account.clone(), amount: Money::from_nanos(cap) - most }];
    tx.reserve(NewCharge { item: "model:m", most, estimate: most, accounts: vec![account], ceilings, tags })
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_thread_has_one_writer_whether_it_goes_by_its_id_or_its_address() {
    let pair = Pair::new().await;
    let first = within(&pair.stores[0], Extent::Thread(pair.threads[0].id)).await;
    within(&pair.stores[0], Extent::ThreadAt(address("2"))).await.commit().await.unwrap();

    pair.waits_for(first, within(&pair.stores[1], Extent::ThreadAt(address("1")))).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_new_thread_is_made_once() {
    let pair = Pair::new().await;
    let mut first = within(&pair.stores[0], Extent::ThreadAt(address("new"))).await;
    let made = thread(&mut first, "new").await;

    let mut second = pair.waits_for(first, within(&pair.stores[1], Extent::ThreadAt(address("new")))).await;

    assert_eq!(thread(&mut second, "new").await, made);
    say(&mut second, &made).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn the_whole_and_a_thread_wait_for_each_other() {
    let pair = Pair::new().await;
    let one = || within(&pair.stores[0], Extent::Thread(pair.threads[0].id));

    let whole = pair.waits_for(one().await, begin(&pair.stores[1])).await;
    pair.waits_for(whole, one()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_write_beyond_its_thread_ends_the_transaction() {
    let pair = Pair::new().await;
    for beyond in 0..4 {
        let mut tx = within(&pair.stores[0], Extent::Thread(pair.threads[1].id)).await;
        say(&mut tx, &pair.threads[1]).await.unwrap();
        let written = match beyond {
            0 => say(&mut tx, &pair.threads[0]).await.map(drop),
            1 => tx.add_input(&pair.run, None, None).await,
            2 => tx.open_thread(&address("new")).await.map(drop),
            _ => tx.pause_bot(&"ada".into(), "ann").await.map(drop),
        };
        assert!(matches!(written, Err(Error::NeedsWhole)), "{beyond}");
        assert!(matches!(tx.commit().await, Err(Error::NeedsWhole)), "{beyond}");
    }
    assert!(!pair.stores[0].read().await.unwrap().has_message(MessageId(1)).await.unwrap());
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn of_two_who_each_saw_room_under_a_cap_only_those_that_fit_commit() {
    let pair = Pair::new().await;
    for (cap, fits) in [(100, false), (180, true)] {
        let [mut first, mut second] = pair.both().await;
        reserve(&mut first, 60, cap).await;
        reserve(&mut second, 60, cap).await;
        first.commit().await.unwrap();
        let committed = second.commit().await;
        assert!(
            if fits { committed.is_ok() } else { matches!(committed, Err(Error::NeedsWhole)) },
            "{committed:?}"
        );
    }
    assert_eq!(pair.stores[0].read().await.unwrap().balance("fleet").await.unwrap().reserved.nanos(), 180);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_run_that_one_replica_is_claiming_is_passed_over_by_another() {
    let pair = Pair::new().await;
    let mut first = within(&pair.stores[0], Extent::NoThread).await;
    assert_eq!(first.queued_runs(Priority::Background, 9).await.unwrap(), std::slice::from_ref(&pair.run));

    let mut second = within(&pair.stores[1], Extent::NoThread).await;
    assert_eq!(second.queued_runs(Priority::Background, 9).await.unwrap(), []);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn an_event_that_comes_under_two_addresses_is_stored_by_one() {
    let pair = Pair::new().await;
    let [mut first, mut second] = pair.both().await;
    first.record_event("post", EventKind::Received, "woke ada").await.unwrap();

    let again = pair.waits_for(first, second.record_event("post", EventKind::Received, "woke ada")).await;

    assert!(matches!(again, Err(Error::NeedsWhole)));
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn two_threads_do_not_take_one_posting_slot() {
    let pair = Pair::new().await;
    let ([mut first, mut second], account) = (pair.both().await, connection("ada"));
    let limit = baton_protocol::Rate { count: 1, per: SECOND };
    assert_eq!(first.take_posting_slot(&account, limit).await.unwrap(), Ok(()));

    let taken = pair.waits_for(first, second.take_posting_slot(&account, limit)).await;

    assert_eq!(taken.unwrap(), Err(START + SECOND));
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_channels_log_skips_no_message_that_commits_late() {
    let pair = Pair::new().await;
    let [mut first, mut second] = pair.both().await;
    let said =
        [say(&mut first, &pair.threads[0]).await.unwrap(), say(&mut second, &pair.threads[1]).await.unwrap()];
    second.commit().await.unwrap();

    let (mut reader, channel) = (pair.stores[1].read().await.unwrap(), Address::channel("slack", "T", "C"));
    let log = pair.waits_for(first, reader.channel_log(&channel, MessageId(0), 9)).await.unwrap();

    assert_eq!(Vec::from_iter(log.iter().map(|message| message.id)), said);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn in_a_deadlock_one_is_told_to_start_over() {
    let pair = Pair::new().await;
    let [mut first, mut second] = pair.both().await;
    first.mark("a", SECOND).await.unwrap();
    second.mark("b", SECOND).await.unwrap();

    let marked = tokio::join!(first.mark("b", SECOND), second.mark("a", SECOND));

    assert!(
        matches!(marked, (Ok(true), Err(Error::NeedsWhole)) | (Err(Error::NeedsWhole), Ok(true))),
        "{marked:?}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn what_was_read_ahead_shows_the_writes_since() {
    let pair = Pair::new().await;
    let ([mut tx, _], id) = (pair.both().await, pair.threads[0].id);
    tx.expect(reads![thread(id), next_timer(), is_marked_for_good("seen")]);
    assert_eq!(tx.thread(id).await.unwrap().owner, None);

    tx.give_baton(id, &"ada".into()).await.unwrap();
    tx.set_timer(&Timer::Index, START).await.unwrap();
    tx.renew_mark("seen", SECOND).await.unwrap();

    assert_eq!(tx.thread(id).await.unwrap().owner, Some("ada".into()));
    assert_eq!(tx.next_timer().await.unwrap(), Some(START));
    assert!(tx.is_marked_for_good("seen").await.unwrap());
}
