//! `baton ask`, and `baton chat` on a pipe.

use std::fs;

use baton_fakes::model::{Latch, calls, hangs, says};
use serde_json::json;
use tokio::process::Command;

use crate::api::{fails_for_good, running_team, team};

#[tokio::test]
async fn ask_starts_the_fleet_and_prints_only_the_answer() {
    let baton = team().await;
    baton.model.script([
        calls("handoff", json!({ "to": "scout", "note": "Look it up" })),
        says("Let me look.").and_calls("browse", json!({ "urls": [baton.site.url("/tides")] })),
        says("At noon."),
    ]);
    let asked = baton.run(&["ask", "team", "When is high tide?"]).await;
    assert!(asked.stderr.contains("→ scout") && asked.stderr.contains("scout browse: http"), "{asked:?}");
    assert_eq!(asked.success(), "At noon.\n");
    assert!(!baton.data_folder().join("address").exists());
}

#[tokio::test]
async fn ask_shows_the_rest_of_a_cut_answer_on_standard_error() {
    let baton = team().await;
    baton.model.script([says(format!("{}That was all.", "Wait a while. ".repeat(300)))]);
    let asked = baton.run(&["ask", "lead", "How?"]).await;
    assert!(asked.stderr.contains("Wait a while. That was all."), "{asked:?}");
    assert!(asked.success().ends_with("while.\n\n[Cut here. All of it is in reply.md.]\n"));
}

#[tokio::test]
async fn each_ask_is_a_fresh_thread_on_the_running_fleet() {
    let baton = running_team().await;
    baton.model.script([says("One."), says("Two.")]);
    assert_eq!(baton.run(&["ask", "lead", "First", "question"]).await.success(), "One.\n");
    assert_eq!(baton.run_with_input(&["ask", "lead", "-"], "Second\nquestion").await.success(), "Two.\n");
    let requests = baton.model.requests();
    assert!(requests[0].contains("First question"));
    assert!(requests[1].contains("Second\nquestion") && !requests[1].contains("First"));
}

#[tokio::test]
async fn asks_side_by_side_are_all_answered_whichever_runs_the_fleet() {
    let baton = team().await;
    baton.model.respond(|_| says("Yes."));
    let asked = futures::future::join_all((0..3).map(|_| baton.run(&["ask", "lead", "Well?"]))).await;
    for asked in asked {
        assert_eq!(asked.success(), "Yes.\n");
    }
}

#[tokio::test]
async fn ask_outlasts_the_fleet_that_it_asked() {
    let (mut baton, never) = (running_team().await, Latch::new());
    baton.model.script([says("Lost").held_midway(&never), says("Found.")]);
    let asking = baton.command(&["ask", "lead", "Well?"]).spawn().unwrap();
    baton.model.next_request().await;
    baton.kill().await;
    assert_eq!(asking.wait_with_output().await.unwrap().stdout, b"Found.\n");
}

#[tokio::test]
async fn a_failure_is_told_on_standard_error_with_exit_1() {
    let mut baton = running_team().await;
    baton.model.script([fails_for_good()]);
    let failed = baton.run(&["ask", "lead", "Hi"]).await;
    let misnamed = baton.run(&["ask", "leed", "Hi"]).await;
    baton.set("BATON_TOKEN", "another");
    let refused = baton.run(&["ask", "lead", "Hi"]).await;
    for (asked, reason) in
        [(failed, "no such parameter"), (misnamed, "lead, scout"), (refused, "BATON_TOKEN")]
    {
        assert!(
            asked.code == Some(1) && asked.stdout.is_empty() && asked.stderr.contains(reason),
            "{asked:?}"
        );
    }
}

#[tokio::test]
async fn an_interrupted_ask_stops_its_run() {
    let baton = running_team().await;
    baton.model.script([hangs()]);
    let mut asking = baton.command(&["ask", "lead", "Well?"]).spawn().unwrap();
    let request = baton.model.next_request().await;
    let id = asking.id().unwrap().to_string();
    Command::new("sh").args(["-c", "kill -INT \"$0\"", &id]).status().await.unwrap();
    request.hung_up().await;
    assert_eq!(asking.wait().await.unwrap().code(), Some(130));
}

#[tokio::test]
async fn a_piped_chat_waits_for_each_answer_and_keeps_its_history() {
    let baton = team().await;
    baton.model.script([says("One."), says("Two."), says("Three.")]);
    let chat = baton.run_with_input(&[], "First\n\nscout: Second\n!stop").await;
    assert_eq!(chat.success(), "lead: One.\nscout: Two.\nbaton: Nothing is running here.\n");

    assert_eq!(baton.run_with_input(&["chat", "team"], "Third\n").await.success(), "scout: Three.\n");
    assert!(baton.model.requests()[2].contains("Second"));
}

#[tokio::test]
async fn a_models_control_characters_never_reach_the_terminal() {
    let baton = team().await;
    baton.model.script([
        calls("browse", json!({ "urls": ["\u{1b}[2J"] })),
        says("Safe\u{1b}]0;title\u{7}\r\u{9b}1m text"),
    ]);
    let asked = baton.run(&["ask", "scout", "Hi"]).await;
    assert_eq!(asked.stderr, "· scout browse: [2J\n");
    assert_eq!(asked.success(), "Safe]0;title1m text\n");
}

#[tokio::test]
async fn only_chat_and_ask_fall_back_to_the_embedded_model_and_they_say_so() {
    let mut baton = team().await;
    baton.write("fleet.yaml", &baton.web_yaml());
    baton.set("BATON_CACHE", baton.path("cache").display().to_string());
    assert_eq!(baton.run(&["serve"]).await.code, Some(1));
    assert!(fs::read_dir(baton.path("cache")).is_err());

    // The harness's hub has no models, so the download fails.
    let asked = baton.run(&["ask", "lead", "Hi"]).await;
    assert!(
        ["first try", "ANTHROPIC_API_KEY", "downloaded once"].iter().all(|said| asked.stderr.contains(said))
    );
    assert_eq!((asked.code, asked.stdout.as_str()), (Some(1), ""));
}

#[tokio::test]
async fn a_listing_asks_the_running_fleet_or_reads_the_store_and_starts_no_work() {
    let mut baton = running_team().await;
    baton.model.script([says("Hello."), hangs()]);
    baton.ask("lead", "t1", "Hi").await;
    assert!(baton.run(&["spend"]).await.success().contains("Model calls today: 1."));

    baton.say("lead", "t2", "Unfinished").await;
    baton.model.request_where(|request| request.contains("Unfinished")).await;
    baton.kill().await;
    assert!(baton.run(&["spend", "--json"]).await.success().contains("\"model_calls\""));
    assert_eq!(baton.model.requests().len(), 2);
}
