//! A task ends once, and its ending is told where the work was asked for.

use baton_ports::model::ModelErrorKind::Permanent;
use baton_ports::model::Stop;
use baton_service::api::TaskState::{Done, Failed, Stopped, TimedOut, Waiting, Working};
use baton_service::api::{RunState, RunStep};
use serde_json::json;

use crate::harness::*;

fn pair() -> Files {
    Files::of(&["ada", "bo", "cy"])
        .bot("ada", "tools: [delegate, search]")
        .bot("bo", "tools: [delegate, browse]")
}

fn to_bo() -> Step {
    delegates(json!({ "to": "bo", "goal": "Count the stars" }))
}

#[tokio::test]
async fn the_caller_gets_a_receipt_stays_free_and_is_woken_at_the_original_address() {
    let (world, hold) = (World::start(pair().account("ada")).await, Hold::default());
    world.model.cast([
        ("ada", vec![to_bo(), says("Asked."), says("Hello."), says("There are nine.")]),
        ("bo", vec![says("Nine.").held(&hold)]),
    ]);
    world.post(member("ann"), thread("1"), "@ada count").await;
    assert_has(world.model.last_by("ada").last(), "Task 1 is with bo, due at 2027-01-04T10:00:00");
    world.post(member("ann"), thread("2"), "@ada hi").await;
    assert_eq!(world.task_states().await, [Working]);
    hold.release();
    world.idle().await;
    world.live_through(2 * HOUR).await;

    assert_has(world.model.last_by("ada").last(), "is done.\n<data from=\"task 1\">\nNine.");
    assert_eq!(world.chat.said(&thread("1")), ["ada: Asked.", "ada: There are nine."]);
    assert_eq!(world.chat.said(&thread("2")), ["ada: Hello."]);
}

#[tokio::test]
async fn code_tells_the_ending_if_the_bot_says_nothing_or_cannot_run() {
    for (woken, why) in [(says(""), "Nine."), (fails(Permanent, "no key"), "ada could not take it up")] {
        let world = World::start(pair()).await;
        world.model.cast([("ada", vec![to_bo(), says("Asked."), woken]), ("bo", vec![says("Nine.")])]);
        world.say("ada", "Go").await;
        world.live_through(2 * HOUR).await;

        let told = only(world.replies("ada").await.split_off(1));
        assert_has(&told, "baton: Task 1 (bo: Count the stars) is done.\nNine.");
        assert_has(&told, why);
    }
}

#[tokio::test]
async fn code_tells_the_ending_if_the_bot_stays_busy() {
    let (world, busy) = (World::start(pair()).await, Hold::default());
    world.model.cast([("ada", vec![to_bo(), says("Asked.").held(&busy)]), ("bo", vec![says("Nine.")])]);
    world.say("ada", "Go").await;
    world.live_through(2 * MINUTE).await;
    assert_has(&only(world.replies("ada").await), "Nine.\n(ada could not take it up: it was busy.)");

    busy.release();
    world.idle().await;
    assert_eq!(world.replies("ada").await.len(), 2);
}

#[tokio::test]
async fn code_tells_the_ending_if_the_bot_has_left_the_fleet() {
    let (world, hold) = (World::start(pair().account("cy").account("ada")).await, Hold::default());
    world.model.cast([("ada", vec![to_bo()]), ("bo", vec![says("Nine.").held(&hold)])]);
    world.say("ada", "Go").await;
    world.reload(Files::of(&["bo"])).await;
    hold.release();
    world.idle().await;
    world.reload(pair()).await;

    assert_has(&only(world.replies("ada").await), "is done.\nNine.");
}

#[tokio::test]
async fn a_hung_task_times_out_at_its_deadline_and_its_call_is_dropped() {
    let world = World::start(pair()).await;
    let asks = delegates(json!({ "to": "bo", "goal": "Count", "deadline": "10m" }));
    world.model.cast([("ada", vec![asks]), ("bo", vec![says("Late.").held(&Hold::default())])]);
    world.say("ada", "Go").await;
    world.advance(10 * MINUTE - SECOND).await;
    assert_eq!(world.task_states().await, [Working]);
    world.advance(SECOND).await;

    assert_eq!(world.task_states().await, [TimedOut]);
    assert_has(&only(world.replies("ada").await), "timed out");
    world.until("the call is dropped", async || world.cancelled() == 1).await;
}

#[tokio::test]
async fn work_that_was_cut_off_declined_or_empty_is_a_failure_with_its_reason() {
    let stopping = |stop| says("So far").with(|reply| reply.stop = stop);
    for (step, reason) in [
        (stopping(Stop::Length), "max_output"),
        (stopping(Stop::Refused), "declined"),
        (says(""), "empty"),
        (fails(Permanent, "no such model"), "no such model"),
    ] {
        let world = World::start(pair()).await;
        world.model.cast([("ada", vec![to_bo()]), ("bo", vec![step])]);
        world.say("ada", "Go").await;

        assert_eq!(world.task_states().await, [Failed]);
        assert_has(world.model.last_by("ada").last(), reason);
    }
}

#[tokio::test]
async fn a_chain_shares_one_budget_and_an_empty_one_is_an_ending() {
    let world = World::start(pair()).await;
    let hold = Hold::default();
    let spends = calls("browse", json!({})).costing(0.495).held(&hold);
    world.model.cast([("ada", vec![to_bo()]), ("bo", vec![spends])]);
    world.say("ada", "Go").await;
    hold.release();
    world.idle().await;

    assert_eq!(world.task_states().await, [Failed]);
    assert_has(&only(world.replies("ada").await), "failed.\nIt could not finish: the budget is used up");
}

#[tokio::test]
async fn a_named_bot_gets_text_and_files_in_a_fresh_context_even_while_it_is_busy() {
    let world = World::start(pair()).await;
    let files = json!([{ "name": "sky.txt", "text": "Vega, Deneb" }]);
    let asks = delegates(json!({ "to": "@Bo", "goal": "Count the stars", "files": files }));
    world.model.cast([("ada", vec![asks]), ("bo", vec![says("Hm.").held(&Hold::default()), says("Two.")])]);
    world.say("bo", "A long chat").await;
    world.say("ada", "A private word").await;

    let asked = world.model.last_by("bo");
    assert_has(&asked.text(), "Your task from ada");
    assert_has(&asked.text(), "Vega, Deneb");
    assert_lacks(&asked.text(), "A long chat");
    assert_lacks(&asked.text(), "A private word");
    assert_eq!(asked.tools(), ["board", "browse", "delegate", "send"]);
    assert_eq!(world.task_states().await, [Done]);
}

#[tokio::test]
async fn bad_input_comes_back_with_what_would_work_and_makes_no_task() {
    let world = World::start(pair().bot("cy", "accepts_from: [bo]")).await;
    for (mut arguments, error) in [
        (json!({ "to": "zed" }), "no bot named \"zed\". Leave out `to` for a helper, or choose from: [bo]"),
        (json!({ "to": "cy" }), "cy does not take tasks from you"),
        (json!({ "to": "ada" }), "That is you"),
        (json!({ "deadline": "2020-01-01T00:00:00Z" }), "has passed. Give a duration such as 10m"),
        (json!({ "deadline": "soon" }), "is not a deadline"),
        (json!({ "deadline": "9999999999d" }), "deadline"),
        (json!({ "tools": ["deploy"] }), "cannot have \"deploy\". Choose from: [delegate, search]"),
        (json!({ "to": "bo", "tools": ["search"] }), "Choose from: [browse, delegate]"),
        (json!({ "to": "bo", "verifier": "bo" }), "cannot verify its own work"),
        (json!({ "verifier": "zed" }), "Leave out `verifier`"),
        (json!({ "after": [7] }), "There is no task 7"),
        (json!({ "files": ["lost.txt"] }), "no file named"),
    ] {
        arguments["goal"] = "Count".into();
        world.model.script([delegates(arguments), says("No.")]);
        world.say("ada", "Go").await;
        assert_has(world.model.last().error(), error);
    }
    assert_eq!(world.tasks().await, []);
}

#[tokio::test]
async fn too_deep_a_chain_and_a_circle_are_refused() {
    for (depth, onward, error) in [
        (1, json!({ "goal": "More" }), "1 tasks deep, the limit. Do this part yourself"),
        (3, json!({ "goal": "More", "to": "ada" }), "would make a circle"),
        (3, json!({ "goal": "More", "after": [1] }), "would wait in a circle"),
        (3, json!({ "goal": "More", "deadline": "2h" }), "Your own task is due at"),
    ] {
        let world = World::start(pair().fleet(&format!("limits: {{ depth: {depth} }}"))).await;
        world.model.cast([("ada", vec![to_bo()]), ("bo", vec![delegates(onward), says("Nine.")])]);
        world.say("ada", "Go").await;

        assert_has(world.model.last_by("bo").error(), error);
        assert_eq!(world.task_states().await, [Done]);
    }
}

#[tokio::test]
async fn a_full_queue_is_told_at_once() {
    let world = World::start(pair().fleet("limits: { tasks: 1 }")).await;
    world.model.cast([("ada", vec![to_bo(), to_bo()]), ("bo", vec![says("Nine.").held(&Hold::default())])]);
    world.say("ada", "Go").await;

    assert_has(world.model.last_by("ada").error(), "0 are left");
}

#[tokio::test]
async fn a_task_in_a_chain_waits_without_a_worker_and_only_the_last_ending_reaches_the_thread() {
    let (world, hold) = (World::start(pair()).await, Hold::default());
    world.model.cast([
        ("ada", vec![to_bo(), says("Asked."), says("Ten in all.")]),
        ("bo", vec![delegates(json!({ "to": "cy", "goal": "The north" })), says("Waiting."), says("Ten.")]),
        ("cy", vec![says("Four.").held(&hold)]),
    ]);
    world.say("ada", "Go").await;
    assert_eq!(world.task_states().await, [Waiting, Working]);
    assert_eq!(world.states().await, [RunState::Done, RunState::Waiting, RunState::Running]);
    hold.release();
    world.idle().await;

    assert_has(world.model.last_by("bo").last(), "Four.");
    assert_eq!(world.replies("ada").await, ["ada: Asked.", "ada: Ten in all."]);
    let tasks = world.tasks().await;
    assert_eq!(tasks[1].chain, ["admin", "ada", "bo", "cy"]);
    assert_eq!((tasks[0].result.as_deref(), tasks[0].cost, tasks[1].cost), (Some("Ten."), 0.0008, 0.0002));
}

#[tokio::test]
async fn a_task_starts_after_its_prerequisite_and_is_shown_its_result() {
    let (world, hold) = (World::start(pair()).await, Hold::default());
    world.model.cast([
        ("ada", vec![to_bo(), delegates(json!({ "to": "cy", "goal": "Name them", "after": [1] }))]),
        ("bo", vec![says("Nine.").held(&hold)]),
        ("cy", vec![says("Named.")]),
    ]);
    world.say("ada", "Go").await;
    assert_eq!(world.tasks().await[1].waiting.as_deref(), Some("waiting for task 1"));
    hold.release();
    world.idle().await;

    assert_has(world.model.last_by("cy").last(), "Nine.");
    assert_eq!(world.task_states().await, [Done, Done]);
}

#[tokio::test]
async fn a_promise_outlives_new_but_not_stop() {
    let world = World::start(pair()).await;
    world.model.cast([("ada", vec![to_bo()]), ("bo", vec![says("Nine.").held(&Hold::default())])]);
    world.say("ada", "Go").await;
    world.say("ada", "!new").await;
    assert_eq!(world.task_states().await, [Working]);

    assert_eq!(world.ask("ada", "!stop").await, "baton: Stopped task 1 (Count the stars).");
    assert_eq!(world.task_states().await, [Stopped]);
}

#[tokio::test]
async fn a_run_shows_why_it_woke_what_it_was_sent_what_it_called_and_what_it_cost() {
    let world = World::start(pair()).await;
    world.model.cast([("ada", vec![to_bo()]), ("bo", vec![calls("browse", json!({})), says("Nine.")])]);
    world.say("ada", "Go").await;

    let runs = world.engine.runs(None, None, None).await.unwrap();
    let why: Vec<&str> = runs.iter().map(|run| run.why.as_str()).collect();
    assert_eq!(why, ["task 1 ended", "to work on task 1", "admin addressed it"]);
    assert_eq!(only(world.engine.runs(Some("bo"), None, None).await.unwrap()), runs[1]);
    assert_eq!(only(world.engine.runs(None, Some(runs[0].id), Some(1)).await.unwrap()), runs[1]);
    assert_eq!(only(world.engine.run(runs[2].id).await.unwrap().children), runs[1]);

    let detail = world.engine.run(runs[1].id).await.unwrap();
    assert_eq!(detail.instructions, Some(world.model.last_by("bo").request.system));
    assert_eq!((detail.run.steps, detail.run.cost), (2, 0.0004));
    use RunStep::{Charge, Outside, Replied, Result, Told};
    assert!(
        matches!(&detail.timeline[..], [Told { text }, Charge { .. }, Replied { calls, .. }, Result { .. }, Outside { .. }, Charge { .. }, Replied { .. }]
            if text.contains("Count the stars") && calls[0].name == "browse"),
        "{detail:#?}"
    );
    assert!(world.engine.run(baton_store::RunId(99)).await.is_err());
}

#[tokio::test]
async fn a_task_that_names_no_deadline_gets_the_fleets() {
    let world = World::start(pair().fleet("limits: { task_deadline: 7m }")).await;
    world.model.cast([("ada", vec![to_bo()]), ("bo", vec![says("Late.").held(&Hold::default())])]);
    world.say("ada", "Go").await;
    world.advance(7 * MINUTE - SECOND).await;
    assert_eq!(world.task_states().await, [Working]);
    world.advance(SECOND).await;
    assert_eq!(world.task_states().await, [TimedOut]);
}

#[tokio::test]
async fn of_endings_that_come_together_those_that_the_bot_does_not_name_are_posted() {
    let world = World::start(Files::of(&["ada"]).grant("ada", &["delegate"])).await;
    let parts = [("delegate", r#"{"goal": "Buy milk"}"#), ("delegate", r#"{"goal": "Buy eggs"}"#)];
    world.model.answer(move |seen| match seen.last() {
        _ if seen.is_helper() => says("Bought."),
        last if last.contains("Go shopping") => calls_all(&parts),
        last if last.contains("each of these") => says("The milk is here (task 1)."),
        _ => says("On it."),
    });
    world.say("ada", "Go shopping").await;
    world.advance(std::time::Duration::from_secs(5)).await;
    let replies = world.replies("ada").await;
    assert_eq!(replies.len(), 3, "{replies:?}");
    assert_has(&replies[2], "Buy eggs) is done. Bought.");
    assert!(!replies[2].contains("milk"));
}
