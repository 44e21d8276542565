//! The steps between an event and a model, and the record that each leaves.

use baton_service::api::Decided::{Error, Filtered, Fired, Unchanged, Waiting};
use baton_service::api::FiringState::Failed;
use serde_json::json;

use crate::automation::*;
use crate::harness::*;

async fn watching(settings: &str) -> World {
    let world = World::start(ada_with(&[&format!("name: r, webhook: ci, prompt: Look, {settings}")])).await;
    world.model.answer(|_| says(""));
    world
}

#[tokio::test]
async fn a_filter_reads_body_and_headers_and_each_event_records_why() {
    let world = watching("when: 'headers[\"x-kind\"] == \"build\" && event.red'").await;
    for (kind, red) in [("build", false), ("test", true), ("build", true)] {
        world.offer(&[("x-kind", kind)], json!({ "red": red }).to_string().as_bytes()).await.unwrap();
    }
    world.idle().await;

    let events = world.engine.routine_events("r", None, None).await.unwrap();
    let record: Vec<_> =
        events.iter().map(|event| (event.outcome, event.why.as_str(), event.firing)).collect();
    let (firing, no) = (only(world.firings("r").await).id, (Filtered, "`when` is false", None));
    assert_eq!(record, [(Fired, "`when` is true", Some(firing)), no, no]);
    assert_eq!(world.model.count(), 1);
}

#[tokio::test]
async fn a_filter_that_errors_is_counted_shown_and_told_once() {
    let world = watching("when: event.red").await;
    world.event(json!({})).await;
    world.event(json!({ "red": "very" })).await;

    assert_eq!((world.decided("r").await, world.model.count()), (vec![Error, Error], 0));
    assert_has(&only(world.reports().await), "could not decide on an event");
    assert_has(&world.answer_to("!status").await, "ada/r: 2 filter errors");
}

#[tokio::test]
async fn a_batch_is_one_run_counted_from_its_first_event_and_across_a_restart() {
    let mut world = watching("batch: 10m").await;
    for _ in 0..3 {
        world.event(json!({})).await;
        world.live_through(3 * MINUTE).await;
    }
    world.restart().await;
    assert_eq!(world.decided("r").await, [Waiting; 3]);

    world.live_through(MINUTE).await;
    assert_eq!(events_in(&only(world.model.seen())), 3);
}

#[tokio::test]
async fn a_full_batch_does_not_wait() {
    let world = watching("batch: 10m").await;
    for _ in 0..101 {
        world.offer(&[], b"{}").await.unwrap();
    }
    world.idle().await;
    assert_eq!(events_in(&only(world.model.seen())), 100);

    world.live_through(10 * MINUTE).await;
    assert_eq!(events_in(&world.model.last()), 1);
}

#[tokio::test]
async fn an_unchanged_state_is_dropped_after_the_filter_and_for_each_subject() {
    let mut world =
        watching("when: 'event.state != \"busy\"', changed: { state: event.state, per: event.branch }").await;
    let states = [("a", "red"), ("a", "busy"), ("a", "red"), ("b", "red"), ("a", "green"), ("a", "red")];
    for (branch, state) in states {
        world.event(json!({ "branch": branch, "state": state })).await;
        world.restart().await;
    }
    assert_eq!(world.decided("r").await, [Fired, Filtered, Unchanged, Fired, Fired, Fired]);
    assert_eq!(world.model.count(), 4);
}

#[tokio::test]
async fn a_template_needs_no_model_and_one_odd_event_costs_no_other_its_line() {
    let world =
        World::start(ada_with(&["name: r, webhook: ci, batch: 1m, template: '{{ event.job }} failed'"]))
            .await;
    for body in [json!({ "job": "lint" }), json!({}), json!({ "job": "{{ 1 + 1 }}" })] {
        world.event(body).await;
    }
    world.live_through(MINUTE).await;

    let reports = world.reports().await;
    assert_eq!(reports[0], "ada: lint failed\n{{ 1 + 1 }} failed");
    assert_has(&reports[1], "its template could not be filled in");
    assert_eq!((world.endings("r").await, world.runs().await.len()), (vec![Failed], 0));
}

#[tokio::test]
async fn a_replay_shows_what_an_edit_would_change_and_fires_nothing() {
    let world = watching("when: event.level > 2, changed: event.host").await;
    for body in [
        json!({ "level": 1, "host": "a" }),
        json!({ "level": 3, "host": "a" }),
        json!({ "level": 4 }),
        json!({ "host": "a" }),
    ] {
        world.event(body).await;
    }
    assert_eq!(world.engine.replay("r", None, None).await.unwrap().changes, []);

    let replay = world.engine.replay("r", Some("has(event.level) && event.level != 3"), None).await.unwrap();
    let changes: Vec<_> = replay.changes.iter().map(|change| (&*change.before, &*change.now)).collect();
    assert_eq!(changes, [("error", "filtered"), ("passes", "filtered"), ("filtered", "passes")]);
    assert_eq!((replay.events, replay.passed_before, replay.passes_now, replay.errors_now), (4, 2, 2, 0));
    world.idle().await;
    assert_eq!(world.model.count(), 1);
    assert_has(&world.engine.replay("r", Some("1 +"), None).await.unwrap_err().to_string(), "is not valid");
}
