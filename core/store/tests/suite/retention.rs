//! Pruning, a batch at a time.

use baton_config::Schedule;
use baton_store::{Made, NewMessage, RoutineState, Source};

use crate::*;

on_both![old_rows_go_in_batches_and_leave_what_is_still_needed, a_watched_state_lasts_while_it_is_seen];

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

async fn old_rows_go_in_batches_and_leave_what_is_still_needed(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    for number in 10..35 {
        let thread = thread(&mut tx, &number.to_string()).await;
        tx.add_message(&thread, NewMessage::new(Source::Person, "ann", "old")).await.unwrap();
    }
    let open_run = run(&mut tx, "lane").await;
    let creator = tx.trigger(open_run.trigger_id).await.unwrap().requester;
    let (schedule, reports_to) = (Schedule::every(DAY).unwrap(), thread(&mut tx, "routine").await.id);
    let made = Made {
        outside: None,
        schedule,
        prompt: "Report".into(),
        tools: Vec::new(),
        creator,
        thread: reports_to,
        connection: None,
    };
    let routine = RoutineState { made: Some(made), ..tx.routine("ada/daily").await.unwrap() };
    tx.save_routine(&routine).await.unwrap();
    let mut tx = later(&store, tx, START + 2 * DAY).await;
    thread(&mut tx, "recent").await;

    let mut rounds = 1;
    while !tx.prune(START + DAY, 1).await.unwrap() {
        rounds += 1;
    }

    assert_eq!(rounds, 5, "25 messages and then their threads, at 10 rows a statement");
    for (name, kept) in [("10", false), ("34", false), ("1", true), ("routine", true), ("recent", true)] {
        assert_eq!(tx.thread_at(&address(name)).await.unwrap().is_some(), kept, "{name}");
    }
    tx.commit().await.unwrap();
    assert_eq!(database.with_rows("messages runs conversations").await, ["runs", "conversations"]);
}

async fn a_watched_state_lasts_while_it_is_seen(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    for (day, is_new) in [(0, true), (399, false), (798, false), (1199, true)] {
        tx = later(&store, tx, START + day * DAY).await;
        assert!(tx.prune(tx.now() - DAY, 10).await.unwrap());
        assert_eq!(tx.watch("ada/builds", "main", "green").await.unwrap(), is_new, "day {day}");
    }
}
