//! A helper has its goal and the tools asked for, and nothing else.

use baton_ports::tool::ToolOutput;
use baton_service::api::TaskState::{Done, Stopped, Waiting, Working};
use baton_service::api::{TaskEnding, TaskId};
use serde_json::json;

use crate::harness::*;

fn ada(tools: &[&str]) -> Files {
    Files::of(&[]).bot("ada", "instructions: Speak in riddles.\ntools: [delegate]").grant("ada", tools)
}

fn helper(goal: &str, tools: &[&str]) -> Step {
    delegates(json!({ "goal": goal, "tools": tools }))
}

fn hangs() -> Step {
    says("Late.").held(&Hold::default())
}

#[tokio::test]
async fn a_helper_knows_only_its_goal_and_its_parent_learns_only_a_bounded_summary() {
    let world = World::start(ada(&["search", "deploy"])).await;
    world.tools.answer("search", ToolOutput::text("A long page"));
    let oversteps = calls_all(&[("search", "{}"), ("deploy", "{}"), ("send", r#"{"text": "Psst"}"#)]);
    world.model.cast([
        ("ada", vec![helper("Dig", &["search"]), says("Asked."), says("Found.")]),
        ("Dig", vec![oversteps, says(&"gold ".repeat(5000))]),
    ]);
    world.say("ada", "A private word").await;

    let (helper, parent) = (world.model.last_by("Dig"), world.model.last_by("ada"));
    assert_eq!(helper.tools(), ["search"]);
    assert_lacks(&helper.request.system, "riddles");
    assert_lacks(&helper.text(), "A private word");
    assert!(world.tools.calls("deploy").is_empty());
    assert_lacks(&parent.text(), "A long page");
    assert!((6000..6500).contains(&parent.last().len()));
    assert_eq!(world.replies("ada").await, ["ada: Asked.", "ada: Found."]);
    let runs = world.runs().await;
    assert_eq!(runs[1].parent, Some(runs[0].id));
}

#[tokio::test]
async fn a_helper_resumes_after_a_crash_with_no_more_than_its_parent_now_has() {
    let mut world = World::start(ada(&["search", "label"])).await;
    let steps = vec![calls("search", json!({})), hangs(), calls("label", json!({})), says("Dug.")];
    world.model.cast([("ada", vec![helper("Dig", &["search", "label"])]), ("Dig", steps)]);
    world.say("ada", "Go").await;
    world.reload(ada(&["search", "deploy"])).await;
    world.restart().await;

    assert_eq!(world.model.last_by("Dig").tools(), ["read_on", "search"]);
    assert_eq!(["search", "label"].map(|tool| world.tools.calls(tool).len()), [1, 0]);
    assert_has(&only(world.replies("ada").await), "Dug.");
}

#[tokio::test]
async fn a_parent_lists_inspects_messages_and_stops_its_helpers() {
    let (world, hold) = (World::start(ada(&[])).await, Hold::default());
    let board = |action: &str| calls("board", json!({ "action": action, "id": 1, "text": "Go deeper" }));
    world
        .model
        .cast([("ada", vec![helper("Dig", &[])]), ("Dig", vec![says("Shallow.").held(&hold), hangs()])]);
    world.say("ada", "Go").await;
    world.model.script([board("list"), board("show"), board("done"), board("message"), says("Told.")]);
    world.say("ada", "How is it?").await;
    let parent = world.model.last();
    let results = parent.results();
    assert_has(results[1].unwrap(), "Task 1: Dig (ada's helper, running");
    assert_has(results[2].unwrap(), "Chain: admin → ada → ada's helper");
    assert_has(results[3].unwrap_err(), "You cannot \"done\"");

    hold.release();
    world.idle().await;
    assert_has(world.model.last_by("Dig").last(), "A message from ada about your task:\n<data from=\"ada");
    assert_has(world.model.last_by("Dig").last(), "Go deeper");
    world.model.script([board("stop"), says("Stopped.")]);
    world.say("ada", "Enough").await;
    assert_eq!(world.task_states().await, [Stopped]);
}

#[tokio::test]
async fn the_status_counts_helpers_and_stop_ends_them_with_their_parent() {
    let world = World::start(ada(&["search"])).await;
    let searches = || calls("search", json!({})).held(&Hold::default());
    world.model.cast([
        ("ada", vec![helper("One", &[]), helper("Two", &["search"]), helper("Six", &["search"]), hangs()]),
        ("One", vec![says("Done.")]),
        ("Two", vec![searches()]),
        ("Six", vec![searches()]),
    ]);
    world.say("ada", "Go").await;
    assert!(world.replies("ada").await.is_empty());
    assert_has(&world.ask("ada", "!status").await, "Tasks: 2 running, 1 done.");
    let requests = world.model.count();
    world.say("ada", "!stop").await;
    world.live_through(2 * HOUR).await;

    assert_eq!(world.task_states().await, [Done, Stopped, Stopped]);
    world.until("the calls are dropped", async || world.cancelled() == 3).await;
    assert_eq!(world.model.count(), requests);
    let replies = world.replies("ada").await;
    assert_eq!(replies.iter().filter(|reply| reply.contains("Task 1 ")).count(), 1, "{replies:?}");
}

#[tokio::test]
async fn stopping_a_parent_stops_its_descendants_and_starts_none_that_was_waiting() {
    let world = World::start(ada(&[])).await;
    let later = delegates(json!({ "goal": "Later", "after": [2] }));
    world.model.cast([
        ("ada", vec![helper("Top", &["delegate"])]),
        ("Top", vec![helper("Middle", &["delegate"]), later]),
        ("Middle", vec![helper("Bottom", &[]).held(&Hold::default())]),
    ]);
    world.say("ada", "Go").await;
    assert_eq!(world.task_states().await, [Waiting, Working, Waiting]);
    let requests = world.model.count();
    world.engine.close_task(TaskId(1), TaskEnding::Stopped, "No need").await.unwrap();
    world.idle().await;

    assert_eq!(world.task_states().await, [Stopped; 3]);
    assert_eq!(world.model.count(), requests);
    assert!(world.runs().await.iter().all(|run| run.ended_at.is_some()));
    assert_has(&only(world.replies("ada").await), "was stopped.\nClosed by admin. No need");
}

#[tokio::test]
async fn a_guest_starts_no_task_and_stops_nobody_elses() {
    let world = World::start(ada(&["search"]).bot("ada", "open_to: anyone").account("ada")).await;
    world
        .model
        .cast([("ada", vec![helper("Dig", &[]), says("Asked."), says("No.")]), ("Dig", vec![hangs()])]);
    world.post(member("ann"), thread("1"), "@ada go").await;
    world.post(guest("gus"), thread("1"), "@ada go").await;
    world.post(guest("gus"), thread("1"), "@ada !stop").await;

    assert_eq!(world.model.last_by("ada").tools(), ["search", "send"]);
    assert_eq!(world.task_states().await, [Working]);
}
