//! A model that fails: retries, fallbacks and outages.

use baton_ports::model::ModelErrorKind::{Malformed, Permanent, RateLimited, Transient};
use baton_service::api::RunState;
use serde_json::json;

use crate::harness::*;

fn alone() -> Files {
    Files::of(&["ada"]).grant("ada", &["search"])
}

fn with_spare() -> Files {
    alone().model("default", "fallback: spare").model("spare", "")
}

fn models(world: &World) -> Vec<String> {
    world.model.seen().into_iter().map(|seen| seen.model).collect()
}

#[tokio::test]
async fn a_broken_stream_is_retried_and_never_taken_for_an_answer() {
    let world = World::start(alone()).await;
    world.model.script([fails(Transient, "the stream broke").after_streaming("It is"), says("It is blue.")]);
    world.say("ada", "Colour?").await;
    assert_eq!(world.states().await, [RunState::Waiting]);
    world.advance(SECOND).await;

    assert_eq!(world.replies("ada").await, ["ada: It is blue."]);
    assert_eq!(world.model.seen()[0].request, world.model.seen()[1].request);
}

#[tokio::test]
async fn retry_after_is_waited_out_even_across_a_restart() {
    for wait in [2 * SECOND, 90 * SECOND] {
        let mut world = World::start(alone()).await;
        world.model.script([fails(RateLimited(Some(wait)), "slow down"), says("Now.")]);
        world.say("ada", "Hi").await;
        world.restart().await;
        world.advance(wait - SECOND / 1000).await;
        assert_eq!(world.model.count(), 1);

        world.advance(SECOND / 1000).await;
        assert_eq!(world.replies("ada").await.last().unwrap(), "ada: Now.");
    }
}

#[tokio::test]
async fn a_permanent_error_is_one_notice_and_no_retry() {
    let world = World::start(alone()).await;
    world.model.script([fails(Permanent, "no credit is left")]);
    world.say("ada", "Hi").await;
    world.advance(HOUR).await;

    assert_eq!(world.replies("ada").await, ["baton: ada could not finish: no credit is left."]);
}

#[tokio::test]
async fn a_provider_that_talks_nonsense_gets_three_tries_and_is_not_waited_for() {
    let world = World::start(alone()).await;
    world.model.answer(|_| fails(Malformed, "that is not JSON"));
    world.say("ada", "Hi").await;
    world.live_through(HOUR).await;

    assert_eq!(world.model.count(), 3);
    assert_eq!(world.replies("ada").await, ["baton: ada could not finish: that is not JSON."]);
}

#[tokio::test]
async fn a_fallback_serves_the_rest_of_the_run_and_the_next_run_tries_the_first_model() {
    let world = World::start(with_spare()).await;
    world.model.script([
        fails(Permanent, "no credit"),
        calls("search", json!({})),
        says("One."),
        says("Two."),
    ]);
    world.say("ada", "One").await;
    world.say("ada", "Two").await;

    assert_eq!(models(&world), ["default", "spare", "spare", "default"]);
    assert_eq!(world.replies("ada").await, ["ada: One.", "ada: Two."]);
}

#[tokio::test]
async fn a_fallback_takes_over_from_a_model_that_is_down_without_a_notice() {
    let world = World::start(with_spare()).await;
    world.model.answer(|seen| if seen.model == "spare" { says("Spare.") } else { fails(Transient, "503") });
    world.say("ada", "Hi").await;
    world.live_through(10 * SECOND).await;

    assert_eq!(models(&world), ["default", "default", "default", "spare"]);
    assert_eq!(world.replies("ada").await, ["ada: Spare."]);
}

#[tokio::test]
async fn retry_after_still_holds_when_the_fallback_fails_too() {
    let world = World::start(with_spare()).await;
    world.model.answer(|seen| match seen.model.as_str() {
        "spare" => fails(Permanent, "bad key"),
        _ => fails(RateLimited(Some(MINUTE)), "slow down"),
    });
    world.say("ada", "Hi").await;
    world.live_through(59 * SECOND).await;

    assert_eq!(models(&world), ["default", "spare"]);
}

#[tokio::test]
async fn an_outage_gets_one_notice_holds_no_worker_and_ends_unaided() {
    let world = World::start(alone().fleet("limits: { parallel_runs: 1 }")).await;
    world
        .model
        .answer(|seen| if seen.last().ends_with("Other") { says("Fine.") } else { fails(Transient, "503") });
    world.say("ada", "Hi").await;
    world.live_through(5 * MINUTE).await;
    world.submit("ada", "other", "Other").await;
    world.idle().await;
    assert_eq!(world.replies_in("ada", "other").await, ["ada: Fine."]);

    world.model.answer(|_| says("Back."));
    world.live_through(30 * SECOND).await;
    let waiting = "baton: ada is waiting for its model (503), and keeps trying for 15m.";
    assert_eq!(world.replies("ada").await, [waiting, "ada: Back."]);
}

#[tokio::test]
async fn a_person_waits_fifteen_minutes_and_is_then_told() {
    let world = World::start(alone()).await;
    world.model.answer(|_| fails(Transient, "503"));
    world.say("ada", "Hi").await;
    world.live_through(15 * MINUTE).await;
    assert_eq!(world.states().await, [RunState::Waiting]);
    world.live_through(3 * SECOND).await;

    let replies = world.replies("ada").await;
    assert_eq!(replies[1..], ["baton: ada could not finish: its model was not available within 15m (503)."]);
    assert!(world.model.count() < 50, "{} calls", world.model.count());
}

#[tokio::test]
async fn stop_ends_a_run_that_waits_for_its_provider() {
    let world = World::start(alone()).await;
    world.model.script([fails(RateLimited(Some(MINUTE)), "slow down")]);
    world.say("ada", "Hi").await;
    world.say("ada", "!stop").await;
    world.advance(HOUR).await;

    assert_eq!(world.states().await, [RunState::Stopped]);
}
