//! The process dies at the worst moment, and another goes on from the store.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use baton_protocol::Event;
use baton_service::api::RunState;
use baton_store::Crash;
use serde_json::json;

use crate::harness::*;

fn ada() -> Files {
    Files::of(&["ada"]).account("ada").grant("ada", &["search", "label", "deploy"])
}

#[tokio::test]
async fn a_model_call_that_was_cut_off_is_made_again_at_once_and_charged_an_estimate() {
    let mut world = World::start(ada()).await;
    world.model.script([says("Lost.").held(&Hold::default()), says("Once.")]);
    world.post(member("ann"), thread("1"), "@ada hi").await;
    world.restart().await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: Once."]);
    assert_eq!(world.model.seen()[0].request, world.model.seen()[1].request);
    assert!(world.engine.spend().await.unwrap().estimated > 0.0);
}

#[tokio::test]
async fn of_the_calls_that_were_cut_off_only_the_effectful_one_is_not_repeated() {
    let mut world = World::start(ada()).await;
    let names = ["deploy", "label", "search"];
    names.iter().for_each(|name| drop(world.tools.hold(name)));
    world.model.script([calls_all(&names.map(|name| (name, "{}"))), says("Checked.")]);
    world.say("ada", "Go").await;
    names.iter().for_each(|name| world.tools.hold(name).release());
    world.restart().await;

    assert_eq!(names.map(|name| world.tools.calls(name).len()), [1, 2, 2]);
    assert_has(world.model.last().results()[0].unwrap_err(), "may or may not have taken effect");
    assert_eq!(world.replies("ada").await, ["ada: Checked."]);
}

#[tokio::test]
async fn an_answer_that_was_stored_is_sent_once_without_asking_the_model_again() {
    for (label, crash) in [("sending", Crash::Before), ("sending", Crash::After), ("sent", Crash::Before)] {
        let mut world = World::start(ada()).await;
        world.model.script([says("Once.")]);
        world.crash_when(move |commit| (commit == label).then_some(crash));
        world.post(member("ann"), thread("1"), "@ada hi").await;
        assert!(world.store.is_closed());
        world.restart().await;

        assert_eq!(world.chat.said(&thread("1")), ["ada: Once."]);
    }
}

#[tokio::test]
async fn a_run_that_kills_every_process_is_given_up_with_a_notice() {
    let mut world = World::start(ada()).await;
    world.model.answer(|_| says("Never.").held(&Hold::default()));
    world.say("ada", "Hi").await;
    for _ in 0..13 {
        world.restart().await;
    }

    assert_has(&only(world.replies("ada").await), "it crashed 12 times");
}

#[tokio::test]
async fn a_crash_before_any_commit_ends_in_exactly_one_reply() {
    at_every_commit(Crash::Before).await;
}

#[tokio::test]
async fn a_crash_after_any_commit_ends_in_exactly_one_reply() {
    at_every_commit(Crash::After).await;
}

/// One world for each commit of a turn with a thread to read, a tool call and a handoff.
async fn at_every_commit(crash: Crash) {
    let mut spared = 0;
    while turn_with_a_crash(spared, crash).await {
        spared += 1;
    }
    assert!(spared >= 12, "the turn had only {spared} commits");
}

/// False if the turn had too few commits to crash.
async fn turn_with_a_crash(spared: u32, crash: Crash) -> bool {
    let files = Files::team("").account("lead").account("scout").grant("lead", &["deploy"]);
    let mut world = World::start(files).await;
    world.chat.state().history = Some(Vec::new());
    world.model.answer(|seen| match (seen.bot(), seen.results().len()) {
        ("lead", 0) => calls("deploy", json!({})),
        ("lead", _) => hands_off("scout", "Check it"),
        _ => says("It is up."),
    });
    let (mut commits, crashed) = (0.., Arc::new(AtomicBool::new(false)));
    let crashing = crashed.clone();
    world.crash_when(move |_| {
        (commits.next() == Some(spared)).then_some(crash).inspect(|_| crashing.store(true, Ordering::SeqCst))
    });

    let mut post = world.write(member("ann"), thread("1"), "@lead ship it");
    post.continues = true;
    let acknowledged = world.chat.deliver(Event::Posted(post.clone())).await.is_ok();
    world.idle().await;
    let crashed = crashed.load(Ordering::SeqCst);
    if crashed {
        world.restart().await;
    }
    if !acknowledged {
        world.deliver(Event::Posted(post)).await;
    }

    let when = format!("{crash:?} commit {spared}");
    assert_eq!(world.chat.said(&thread("1")), ["lead: → scout: Check it", "scout: It is up."], "{when}");
    assert_eq!(world.states().await, [RunState::Done; 2], "{when}");
    let told = world.model.seen().iter().any(|seen| seen.text().contains("may or may not have taken effect"));
    let deployed = world.tools.calls("deploy").len();
    assert!(deployed == 1 || (deployed == 0 && told), "{when}: deployed {deployed} times");
    let trigger = format!("trigger/{}", world.runs().await[0].trigger_id);
    let balance = world.store.read().await.unwrap().balance(&trigger).await.unwrap();
    assert_eq!((balance.spent.nanos() > 0, balance.reserved.nanos()), (true, 0), "{when}");
    crashed
}

#[tokio::test]
async fn a_timer_that_fails_holds_up_no_other() {
    let world = World::start(ada()).await;
    let mut tx = world.store.begin("test", || world.clock.now()).await.unwrap();
    tx.set_timer(&baton_store::Timer::Retry(baton_store::SendId(404)), world.clock.now()).await.unwrap();
    tx.commit().await.unwrap();

    world.model.script([fails(baton_ports::model::ModelErrorKind::Transient, "down"), says("Back.")]);
    world.say("ada", "Hi").await;
    world.advance(SECOND).await;
    assert_eq!(world.replies("ada").await, ["ada: Back."]);
}
