//! Work is passed only by a verifier that could check it, and did.

use baton_ports::model::ModelErrorKind::Permanent;
use baton_service::api::{TaskState, Verdict};
use serde_json::json;

use crate::harness::*;

fn fleet(judge_has: &[&str]) -> Files {
    Files::of(&["ada", "judge"]).grant("ada", &["delegate", "search"]).grant("judge", judge_has)
}

fn verdict(passed: bool) -> Step {
    calls("verdict", json!({ "passed": passed, "reason": "I looked" }))
}

async fn checked(judge_has: &[&str], check: Step) -> World {
    let world = World::start(fleet(judge_has)).await;
    world.model.cast([
        ("ada", vec![delegates(json!({ "goal": "Dig", "tools": ["search"], "verifier": "judge" }))]),
        ("Dig", vec![calls("search", json!({})), says("Gold.")]),
        ("judge", vec![check]),
    ]);
    world.say("ada", "Go").await;
    world
}

async fn assert_unverified(world: &World, why: &str) {
    let task = only(world.tasks().await);
    assert_eq!((task.state, task.result.as_deref()), (TaskState::Done, Some("Gold.")));
    assert!(matches!(task.verification, Some(Verdict::Unverified(_))), "{task:?}");
    let told = only(world.replies("ada").await);
    assert_has(&told, "Unverified: ");
    assert_has(&told, why);
}

#[tokio::test]
async fn a_verifier_sees_the_goal_and_the_result_and_passes_or_rejects_it() {
    for (passed, told) in
        [(true, "is done. Checked and passed by judge."), (false, "failed. Rejected by judge")]
    {
        let world = checked(&["search"], verdict(passed)).await;

        assert_has(
            world.model.last_by("judge").last(),
            "Dig\nThe result:\n<data from=\"ada's helper\">\nGold.",
        );
        assert_has(&only(world.replies("ada").await), told);
    }
}

#[tokio::test]
async fn a_verifier_without_the_tools_is_not_asked() {
    let world = checked(&[], verdict(true)).await;

    assert_unverified(&world, "the work used search, which judge does not have").await;
    assert!(world.model.seen_by("judge").is_empty());
}

#[tokio::test]
async fn a_verifier_that_loses_a_tool_cannot_pass_the_work() {
    let hold = Hold::default();
    let world = checked(&["search"], verdict(true).held(&hold)).await;
    world.reload(fleet(&[])).await;
    hold.release();
    world.idle().await;

    assert_unverified(&world, "judge does not have").await;
}

#[tokio::test]
async fn a_verifier_that_chats_fails_or_hangs_leaves_the_result_unverified() {
    for check in [says("Passed!"), fails(Permanent, "no key"), verdict(true).held(&Hold::default())] {
        let world = checked(&["search"], check).await;
        world.live_through(HOUR).await;

        assert_unverified(&world, "judge did not check it").await;
    }
}

#[tokio::test]
async fn a_call_that_a_crash_cut_off_counts_as_used() {
    let mut world = World::start(fleet(&["search"]).grant("ada", &["deploy"])).await;
    let _never_released = world.tools.hold("deploy");
    world.model.cast([
        ("ada", vec![delegates(json!({ "goal": "Dig", "tools": ["deploy"], "verifier": "judge" }))]),
        ("Dig", vec![calls("deploy", json!({})), says("Gold.")]),
    ]);
    world.say("ada", "Go").await;
    world.restart().await;

    assert_unverified(&world, "the work used deploy, which judge does not have").await;
}
