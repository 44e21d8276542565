//! Triggers, the queue of runs, and the fences on them.

use baton_store::{Error, EventKind, RunId, RunState, Wait};

use crate::*;

on_both![
    an_event_is_stored_once_and_its_triggers_are_counted,
    the_baton_passes_only_from_its_holder,
    the_queue_puts_members_before_guests_before_background_work,
    a_lane_has_one_run_at_a_time_and_finishes_a_chain_first,
    a_parked_or_ended_run_fences_off_its_worker,
    a_run_keeps_its_progress_and_reads_each_input_once,
    a_run_whose_holder_died_is_an_orphan,
];

fn ids(runs: Vec<Run>) -> Vec<RunId> {
    runs.into_iter().map(|run| run.id).collect()
}

async fn an_event_is_stored_once_and_its_triggers_are_counted(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    let event = tx.record_event("ann", EventKind::Received, "skipped").await.unwrap();
    let first = trigger(&mut tx, "ann").await;
    tx.count_handoff(first.id).await.unwrap();
    assert_eq!((first.event, tx.event("ann").await.unwrap().unwrap().outcome.as_str()), (event, "woke ada"));
    assert_eq!(tx.trigger(first.id).await.unwrap(), Trigger { handoffs: 1, ..first });

    let mut tx = later(&store, tx, START + SECOND).await;
    trigger(&mut tx, "ann").await;
    trigger(&mut tx, "bob").await;
    assert_eq!(tx.triggers_since("ann", START - SECOND).await.unwrap(), 2);
    assert_eq!(tx.triggers_since("ann", START).await.unwrap(), 1);
}

async fn the_baton_passes_only_from_its_holder(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let (id, [lead, scout]) = (thread(&mut tx, "1").await.id, ["lead".into(), "scout".into()]);
    assert!(!tx.pass_baton(id, &lead, &scout).await.unwrap());
    tx.give_baton(id, &lead).await.unwrap();
    assert!(tx.pass_baton(id, &lead, &scout).await.unwrap());
    assert!(!tx.pass_baton(id, &lead, &lead).await.unwrap());
    assert_eq!(tx.thread(id).await.unwrap().owner, Some(scout));
}

async fn the_queue_puts_members_before_guests_before_background_work(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let (trigger, mut added) = (trigger(&mut tx, "ann").await, Vec::new());
    for priority in [Priority::Background, Priority::Guest, Priority::Member, Priority::Member] {
        added.push(run_for(&mut tx, &trigger, &added.len().to_string(), priority).await.id);
    }

    assert_eq!(queued(&mut tx, 9).await, [2, 3, 1, 0].map(|index| added[index]));
    assert_eq!(queued(&mut tx, 1).await, [added[2]]);
    assert_eq!(ids(tx.runs_of(trigger.id).await.unwrap()), added);
}

async fn a_lane_has_one_run_at_a_time_and_finishes_a_chain_first(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let chain = trigger(&mut tx, "ann").await;
    let first = run_for(&mut tx, &chain, "lane", Priority::Member).await;
    let (stopped, last) = (run(&mut tx, "lane").await, run(&mut tx, "lane").await);
    let handed = run_for(&mut tx, &chain, "lane", Priority::Member).await;
    assert_eq!(tx.count_open_runs(RunState::Behind).await.unwrap(), 3);
    assert_eq!(queued(&mut tx, 9).await, [first.id]);

    for (ending, next) in [(&stopped, &first), (&first, &handed), (&handed, &last)] {
        tx.end_run(ending, RunState::Done, None).await.unwrap();
        assert_eq!(queued(&mut tx, 9).await, [next.id]);
    }
    assert_eq!(ids(tx.open_runs_in(last.thread).await.unwrap()), [last.id]);
}

async fn a_parked_or_ended_run_fences_off_its_worker(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let id = run(&mut tx, "lane").await.id;
    let first = claim(&mut tx).await;
    assert_eq!(queued(&mut tx, 9).await, []);
    assert_eq!(tx.held_run(id, first.fence).await.unwrap(), first);

    tx.park_run(id, Wait::Provider, START + SECOND).await.unwrap();
    assert_eq!(ids(tx.runs_waiting_for(Wait::Provider).await.unwrap()), [id]);
    assert_eq!(tx.next_timer().await.unwrap(), Some(START + SECOND));
    tx.wake_run(id).await.unwrap();
    assert_eq!(tx.next_timer().await.unwrap(), None);
    let second = claim(&mut tx).await;
    assert!(matches!(tx.held_run(id, first.fence).await, Err(Error::LeaseLost)));

    tx.end_run(&second, RunState::Stopped, Some("by ann")).await.unwrap();
    assert!(matches!(tx.held_run(id, second.fence).await, Err(Error::LeaseLost)));
    assert!(matches!(tx.end_run(&second, RunState::Done, None).await, Err(Error::LeaseLost)));
    tx.wake_run(id).await.unwrap();
    let ended = tx.run(id).await.unwrap().unwrap();
    assert_eq!((ended.state, ended.reason.as_deref()), (RunState::Stopped, Some("by ann")));
}

async fn a_run_keeps_its_progress_and_reads_each_input_once(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let mut run = run(&mut tx, "lane").await;
    (run.progress.steps, run.interruptions, run.connection) = (3, 2, Some(connection("ada")));
    run.granted.tools.insert("search".into());
    tx.save_run(&run).await.unwrap();
    assert_eq!(tx.run(run.id).await.unwrap().as_ref(), Some(&run));

    tx.add_input(&run, None, Some("first".into())).await.unwrap();
    tx.mark_inputs_read(run.id).await.unwrap();
    tx.add_input(&run, None, Some("second".into())).await.unwrap();
    let inputs = tx.inputs(run.id).await.unwrap();
    assert_eq!(
        inputs.iter().flat_map(|input| input.note.as_ref().map(|note| note.render())).collect::<Vec<_>>(),
        ["first", "second"]
    );
    assert_eq!(tx.unread_inputs(run.id).await.unwrap(), inputs[1..]);
}

async fn a_run_whose_holder_died_is_an_orphan(database: &Database) {
    let first = open(database).await;
    let mut tx = begin(&first).await;
    let id = run(&mut tx, "lane").await.id;
    claim(&mut tx).await;
    assert_eq!(tx.orphaned_runs().await.unwrap(), []);
    tx.commit().await.unwrap();
    first.close().await;

    let second = open(database).await;
    if second.is_shared() {
        assert_eq!(begin(&second).await.orphaned_runs().await.unwrap(), [], "its lease has not run out");
        database.expire_leases().await;
    }
    let mut tx = begin(&second).await;
    tx.renew_leases().await.unwrap();
    assert_eq!(ids(tx.orphaned_runs().await.unwrap()), [id]);
}

async fn queued(tx: &mut Tx, limit: usize) -> Vec<baton_store::RunId> {
    ids(tx.queued_runs(Priority::Background, limit).await.unwrap())
}

async fn claim(tx: &mut Tx) -> Run {
    let first = tx.queued_runs(Priority::Background, 1).await.unwrap().remove(0);
    tx.claim_run(first).await.unwrap()
}
