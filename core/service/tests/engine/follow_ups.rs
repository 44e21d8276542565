//! Tasks that wait for a time or a webhook, and those that code makes of a bare promise.

use baton_service::api::TaskState::{Done, TimedOut, Waiting};
use baton_service::api::{Accepted, MAX_WEBHOOK_BYTES, Rejected};
use baton_store::Crash;
use http::HeaderMap;
use serde_json::json;

use crate::harness::*;

const TOKEN: &str = "a-long-bearer-token";
const GREEN: &str = r#"{"build": 7, "state": "green"}"#;

fn ada() -> Files {
    let webhooks = format!("webhooks: {{ ci: {{ verify: bearer, secret: {TOKEN} }} }}");
    Files::of(&[]).bot("ada", "tools: [follow_up, delegate]").fleet(&webhooks)
}

fn awaits_build() -> Step {
    calls(
        "follow_up",
        json!({ "note": "Ship it", "deadline": "30m", "webhook": "ci", "when": "event.build == 7" }),
    )
}

fn headers(token: &str, key: &str) -> HeaderMap {
    let headers = [("authorization", format!("Bearer {token}")), ("idempotency-key", key.to_owned())];
    headers.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

async fn hook(world: &World, key: &str, body: &str) -> Result<Accepted, Rejected> {
    let accepted = world.engine.webhook("ci", &headers(TOKEN, key), body.as_bytes()).await;
    world.idle().await;
    accepted
}

#[tokio::test]
async fn reaching_its_time_is_done_and_wakes_the_bot_even_after_a_restart() {
    let mut world = World::start(ada()).await;
    world.model.script([calls("follow_up", json!({ "note": "Tea", "deadline": "5m" })), says("Will do.")]);
    world.say("ada", "Remind me").await;
    world.restart().await;
    world.advance(5 * MINUTE - SECOND).await;
    world.model.script([says("Tea is ready.")]);
    assert_eq!(world.task_states().await, [Waiting]);
    world.advance(SECOND).await;

    assert_eq!(world.task_states().await, [Done]);
    assert_has(world.model.last().last(), "Your note was: Tea");
    assert_eq!(world.replies("ada").await, ["ada: Will do.", "ada: Tea is ready."]);
}

#[tokio::test]
async fn only_a_matching_webhook_wakes_the_bot_and_only_once() {
    let world = World::start(ada()).await;
    world.model.script([awaits_build(), says("Watching."), says("Green.")]);
    world.say("ada", "Watch").await;
    hook(&world, "a", r#"{"build": 6}"#).await.unwrap();
    assert_eq!(world.model.count(), 2);
    assert!(!hook(&world, "b", GREEN).await.unwrap().duplicate);
    assert!(hook(&world, "b", GREEN).await.unwrap().duplicate);
    hook(&world, "c", GREEN).await.unwrap();
    world.live_through(HOUR).await;

    assert_has(world.model.last().last(), "<data from=\"task 1\">\nwebhook/ci sent:\n{\"build\":7");
    assert_eq!(world.replies("ada").await, ["ada: Watching.", "ada: Green."]);
}

#[tokio::test]
async fn a_webhook_stored_since_the_trigger_counts_once_and_an_earlier_one_never() {
    let (world, hold) = (World::start(ada()).await, Hold::default());
    hook(&world, "old", r#"{"build": 7, "state": "stale"}"#).await.unwrap();
    world.model.script([awaits_build().held(&hold), says("Watching."), awaits_build(), says("Green.")]);
    world.say("ada", "Watch").await;
    hook(&world, "new", GREEN).await.unwrap();
    hold.release();
    world.idle().await;

    assert_eq!(world.task_states().await, [Done, Waiting]);
    assert_has(world.tasks().await[0].result.as_deref().unwrap(), "green");
}

#[tokio::test]
async fn a_webhook_that_never_comes_times_out_and_says_why_its_filter_failed() {
    let world = World::start(ada()).await;
    world.model.cast([("ada", vec![awaits_build()])]);
    world.say("ada", "Watch").await;
    hook(&world, "a", "not JSON").await.unwrap();
    assert_has(only(world.tasks().await).waiting.as_deref().unwrap(), "1 filter errors");
    world.advance(30 * MINUTE).await;

    assert_eq!(world.task_states().await, [TimedOut]);
    assert_has(&only(world.replies("ada").await), "could not be worked out for 1 of them");
}

#[tokio::test]
async fn a_delivery_that_is_sent_again_after_a_crash_wakes_the_bot_once() {
    for crash in [Crash::Before, Crash::After] {
        let mut world = World::start(ada()).await;
        world.model.script([awaits_build(), says("Watching."), says("Green.")]);
        world.say("ada", "Watch").await;
        world.crash_when(move |commit| (commit == "webhook").then_some(crash));
        assert!(hook(&world, "a", GREEN).await.is_err());
        world.restart().await;

        assert_eq!(hook(&world, "a", GREEN).await.unwrap().duplicate, matches!(crash, Crash::After));
        assert_eq!(world.replies("ada").await, ["ada: Watching.", "ada: Green."]);
    }
}

#[tokio::test]
async fn a_refused_delivery_wakes_nobody() {
    let world = World::start(ada().fleet("limits: { webhook_rate: 1/1m }")).await;
    world.model.script([awaits_build(), says("Watching.")]);
    world.say("ada", "Watch").await;
    let (engine, body, huge) = (&world.engine, GREEN.as_bytes(), vec![b' '; MAX_WEBHOOK_BYTES + 1]);

    assert!(matches!(engine.webhook("cd", &headers(TOKEN, "a"), body).await, Err(Rejected::Unknown)));
    assert!(matches!(engine.webhook("ci", &headers("wrong", "a"), body).await, Err(Rejected::Signature(_))));
    assert!(matches!(engine.webhook("ci", &HeaderMap::new(), body).await, Err(Rejected::Signature(_))));
    assert!(matches!(engine.webhook("ci", &headers(TOKEN, "a"), &huge).await, Err(Rejected::TooLarge)));
    hook(&world, "a", "{}").await.unwrap();
    assert!(matches!(hook(&world, "b", GREEN).await, Err(Rejected::Flood { .. })));
    assert_eq!(world.task_states().await, [Waiting]);
}

#[tokio::test]
async fn bad_input_comes_back_with_what_would_work() {
    let world = World::start(ada()).await;
    for (arguments, error) in [
        (json!({ "note": "Ship", "webhook": "cd" }), "choose from: [ci]"),
        (json!({ "note": "Ship", "when": "true" }), "needs a `webhook`"),
        (json!({ "note": "Ship", "webhook": "ci", "when": "event.(" }), "not valid CEL"),
        (json!({ "note": "Ship", "deadline": "2020-01-01T00:00:00Z" }), "has passed"),
    ] {
        world.model.script([calls("follow_up", arguments), says("No.")]);
        world.say("ada", "Go").await;
        assert_has(world.model.last().error(), error);
    }
    assert_eq!(world.tasks().await, []);
}

#[tokio::test]
async fn a_follow_up_within_a_task_wakes_that_task_and_not_the_thread() {
    let world = World::start(ada()).await;
    world.model.cast([
        ("ada", vec![delegates(json!({ "goal": "Watch", "tools": ["follow_up"] }))]),
        ("Watch", vec![awaits_build(), says("Waiting."), says("Shipped.")]),
    ]);
    world.say("ada", "Go").await;
    hook(&world, "a", GREEN).await.unwrap();

    assert_has(&only(world.replies("ada").await), "Task 1 (ada's helper: Watch) is done.\nShipped.");
}

#[tokio::test]
async fn a_bare_promise_becomes_a_follow_up_whose_own_reply_does_not() {
    for (promise, wait) in [("I'll get back to you in 10 minutes.", 10), ("I'll let you know.", 15)] {
        let world = World::start(Files::of(&["ada"])).await;
        world.model.script([says(promise), says(promise)]);
        world.say("ada", "Well?").await;
        world.advance(wait * MINUTE - SECOND).await;
        assert_eq!(world.model.count(), 1);
        world.advance(SECOND).await;

        assert_has(world.model.last().last(), &format!("You promised: “{promise}”"));
        assert_eq!(world.task_states().await, [Done]);
    }
}

#[tokio::test]
async fn no_follow_up_is_added_to_a_task_or_where_a_post_gets_one_reply() {
    let world = World::on_platform(ada().account("ada"), |allows| allows.one_reply = true).await;
    world.model.script([says("I'll let you know."), awaits_build(), says("I'll let you know.")]);
    world.post(member("ann"), thread("1"), "@ada well?").await;
    world.say("ada", "Well?").await;

    assert_eq!(only(world.tasks().await).goal, "Ship it");
}

#[tokio::test]
async fn a_promise_in_another_language_is_kept_at_the_time_that_it_names() {
    for (reply, minutes) in [
        ("好的，我回头再跟你说。", 15),
        ("Ich melde mich in zwei Stunden.", 120),
        ("30分後にご報告します。", 30),
    ] {
        let world = World::start(Files::of(&["ada"])).await;
        world.model.script([says(reply)]);
        world.say("ada", "How does it stand?").await;
        assert_eq!(only(world.tasks().await).deadline, (world.clock.now() + minutes * MINUTE).to_string());
    }
}
