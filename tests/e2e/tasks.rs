//! The board and the runs, by command and by route, and that no ending is lost.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use baton_fakes::model::{Latch, Request, Step, Turn, calls, fails, hangs, says};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Baton, eventually};

/// The output of a command with `--json`. No argument holds a space.
pub async fn json_of(baton: &Baton, command: &str) -> Value {
    let arguments: Vec<&str> = command.split(' ').chain(["--json"]).collect();
    serde_json::from_str(&baton.run(&arguments).await.success()).unwrap()
}

/// One field of each item.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn assert_shows(text: &str, parts: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(words.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[tokio::test]
async fn the_board_is_the_same_with_the_fleet_down_and_up() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "");
    baton.model.respond(|_| hangs());
    for (is_up, id) in [(false, 1), (true, 3)] {
        if is_up {
            baton.start().await;
        }
        let added = json_of(&baton, "tasks add Fix the roof --due 2h --priority low").await;
        assert_eq!((&added["id"], &added["state"]), (&json!(id), &json!("open")));
        assert_eq!(json_of(&baton, &format!("tasks priority {id} high")).await["priority"], "high");
        assert_ne!(json_of(&baton, &format!("tasks due {id} 3d")).await["deadline"], added["deadline"]);
        assert_eq!(json_of(&baton, &format!("tasks assign {id} lead")).await["owner"], "lead");
        json_of(&baton, &format!("tasks tell {id} Mind the gutter")).await;
        let board = baton.run(&["tasks"]).await.success();
        assert_shows(&board, &["lead high", "Fix the roof", "→ lead", "/v1/messages?to=lead&thread=main"]);
        assert_eq!(json_of(&baton, &format!("tasks stop {id}")).await["state"], "stopped");

        json_of(&baton, "tasks add Buy tiles").await;
        assert_eq!(each(&json_of(&baton, "tasks --open").await, "id"), json!([id + 1]));
        json_of(&baton, &format!("tasks done {} Got them", id + 1)).await;
        assert_shows(&baton.run(&["tasks", "show", &(id + 1).to_string()]).await.success(), &["Got them"]);
        assert_eq!(each(&json_of(&baton, "tasks --state stopped --limit 1").await, "id"), json!([id]));
        let refused = baton.run(&["tasks", "done", &id.to_string()]).await;
        assert!(refused.code == Some(1) && refused.stderr.contains("has ended"), "{refused:#?}");
    }

    let page = baton.get("/v1/tasks?owner=lead&limit=1").await;
    assert_eq!((each(&page["tasks"], "id"), &page["next"]), (json!([3]), &json!(3)));
    assert_eq!(each(&baton.get("/v1/tasks?owner=lead&before=3").await["tasks"], "id"), json!([1]));
    for (method, path, body, status, field) in [
        (Method::GET, "/v1/tasks?state=busy", "", 400, "state"),
        (Method::GET, "/v1/tasks?limit=0", "", 400, "limit"),
        (Method::GET, "/v1/tasks/one", "", 400, "id"),
        (Method::GET, "/v1/runs/99", "", 404, "id"),
        (Method::GET, "/v1/spend?period=year", "", 400, "period"),
        (Method::POST, "/v1/tasks", r#"{"goal": "Paint", "owner": "nobody"}"#, 400, "owner"),
        (Method::PATCH, "/v1/tasks/1", r#"{"due": "2h"}"#, 400, "due"),
        (Method::POST, "/v1/tasks/99/close", "", 404, "id"),
        (Method::POST, "/v1/typing", r#"{"to": "nobody"}"#, 404, "to"),
    ] {
        let answer = baton.request(method, path).body(body).send().await.unwrap();
        assert_eq!(answer.status(), status, "{path}");
        assert_eq!(answer.json::<Value>().await.unwrap()["error"]["param"], field, "{path}");
    }
    let typing = baton.request(Method::POST, "/v1/typing").json(&json!({ "to": "lead" }));
    assert_eq!(typing.send().await.unwrap().status(), 202);
}

#[tokio::test]
async fn a_webhook_wakes_a_follow_up_after_a_crash_and_the_runs_tell_the_story() {
    let mut baton = Baton::new().await;
    baton.fleet("    price: { input: 10, output: 10 }\nwebhooks:\n  ci: { verify: bearer, secret: ci-secret-31f7a9c2 }");
    baton.bot("lead", "tools: [follow_up]");
    let wait =
        json!({ "note": "Report build 7", "deadline": "1h", "webhook": "ci", "when": "event.build == 7" });
    let steps = [calls("follow_up", wait), says("Watching."), says("Build 7 is green.")];
    baton.model.script(steps.map(|step| step.usage(900, 100)));
    baton.start().await;
    assert_eq!(baton.ask("lead", "t1", "Watch build 7").await.text, "Watching.");
    baton.restart().await;

    baton.run(&["notify", "ci", r#"{"build": 6}"#]).await.success();
    assert_eq!(baton.get("/v1/tasks/1").await["state"], "waiting");
    baton.run(&["notify", "ci", r#"{"build": 7, "colour": "green"}"#]).await.success();
    assert_eq!(baton.replies("lead", "t1", 2).await[1].text, "Build 7 is green.");
    assert!(baton.model.requests()[2].last_user_text().contains("green"));
    assert_eq!(baton.get("/v1/tasks/1").await["state"], "done");

    baton.idle().await;
    for is_up in [true, false] {
        if !is_up {
            baton.stop().await;
        }
        assert_shows(&baton.run(&["runs"]).await.success(), &["task 1 ended", "addressed it"]);
        assert_eq!(each(&json_of(&baton, "runs --bot lead --before 2").await, "id"), json!([1]));
        let story = baton.run(&["runs", "1"]).await.success();
        let steps =
            ["You are lead.", "Watch build 7", "Paid $0.01", "Called follow_up", "Result of follow_up"];
        assert_shows(&story, &steps);
        assert_shows(&story, &["Cost: $0.02", "Replied: Watching."]);
        let spend = json_of(&baton, "spend --month").await;
        assert_eq!((&spend["period"], &spend["by_bot"]), (&json!("month"), &json!({ "lead": 0.03 })));
    }
}

/// What the model has been told since it last spoke.
pub fn news(request: &Request) -> String {
    let turns = request.turns.iter().rev().take_while(|turn| matches!(turn, Turn::User { .. }));
    turns.map(Turn::text).collect()
}

/// The numbers of the tasks whose endings `news` tells, which a reply has to name.
pub fn task_numbers(news: &str) -> String {
    let numbers = news.split("Task ").skip(1).filter_map(|rest| rest.split_once(" (")?.0.parse::<u32>().ok());
    numbers.map(|number| format!(" #{number}")).collect()
}

/// Waits until the task exists and is as `wanted`.
pub async fn until_task(baton: &Baton, id: u32, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("task {id} shows {what:?}"), async || {
        let tasks = baton.get("/v1/tasks").await["tasks"].take();
        tasks.as_array()?.iter().find(|task| task["id"] == id)?;
        Some(baton.get(&format!("/v1/tasks/{id}")).await).filter(&wanted)
    })
    .await
}

#[tokio::test]
async fn a_hundred_parts_finish_with_default_limits_and_wake_their_owner_once() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "tools: [delegate]");
    baton.bot("worker", "tools: [delegate]");
    baton.model.script([calls("delegate", json!({ "to": "worker", "goal": "Split it" }))]);
    let given_out = Latch::new();
    let mut count = 0;
    baton.model.respond(move |request| {
        let is_worker = request.offers("delegate") && request.system.contains("You are worker");
        count += if is_worker { request.new_results().len() } else { 0 };
        let ended = request.user_texts().concat().matches("Part done.").count();
        match (is_worker, count) {
            // As many as one reply may make.
            (true, given @ ..100) => {
                let part = |number| json!({ "goal": format!("Part {number}") });
                let more = given + 1..(given + 16).min(100);
                more.fold(calls("delegate", part(given)), |step, number| {
                    step.and_calls("delegate", part(number))
                })
            }
            (true, _) => {
                given_out.release();
                says(format!("{ended} parts are in."))
            }
            _ if request.system.contains("You are lead") => {
                says(request.last_user_text().replace("Split", ""))
            }
            _ => says("Part done.").held(&given_out),
        }
    });
    baton.start().await;
    baton.say("lead", "t", "Go").await;
    let whole = until_task(&baton, 1, "its ending", |task| !task["result"].is_null()).await;
    assert_eq!((&whole["state"], &whole["result"]), (&json!("done"), &json!("100 parts are in.")));
    let woken = baton.model.requests().into_iter().filter(|request| request.contains("Part done."));
    assert_eq!(woken.count(), 1);
}

const THREADS: usize = 100;
const JOBS_EACH: usize = 10;
const KILLS: usize = 8;
/// The jobs take at least 1,200 model calls in all.
const CALLS_BETWEEN_KILLS: usize = 110;

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_jobs_with_failures_hangs_and_kills_end_once_each_at_the_right_address() {
    let mut baton = Baton::new().await;
    baton.bot("lead", "tools: [delegate]");
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    baton.model.respond(move |request| {
        counter.fetch_add(1, Ordering::SeqCst);
        play(request)
    });
    baton.start().await;
    for thread in 0..THREADS {
        baton.say("lead", &format!("t{thread}"), &format!("Begin [{thread}]")).await;
    }

    for _ in 0..KILLS {
        let due = calls.load(Ordering::SeqCst) + CALLS_BETWEEN_KILLS / 2;
        let due = due.next_multiple_of(CALLS_BETWEEN_KILLS);
        eventually("the work has gone on", async || (calls.load(Ordering::SeqCst) >= due).then_some(()))
            .await;
        baton.kill().await;
        // Read from the store, as the kill left it.
        let runs = json_of(&baton, "runs --limit 1000").await;
        let states = each(&runs, "state");
        assert!(states.as_array().unwrap().iter().any(|state| state == "running" || state == "queued"));
        baton.start().await;
    }
    let mut left = baton.open_work().await;
    while left > 0 {
        left =
            eventually("the work moves", async || Some(baton.open_work().await).filter(|now| *now != left))
                .await;
    }

    let tasks = baton.get("/v1/tasks").await["tasks"].take();
    assert_eq!(baton.get("/v1/tasks?limit=1").await["next"], THREADS * JOBS_EACH);
    let mut endings = BTreeMap::<String, BTreeMap<String, String>>::new();
    for task in tasks.as_array().unwrap() {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let thread = endings.entry(text(&task["thread"]["thread"])).or_default();
        thread.insert(text(&task["goal"]), text(&task["state"]));
    }
    for thread in 0..THREADS {
        let fate = |job| ["timed_out", "failed"].get(job).unwrap_or(&"done").to_string();
        let expected: BTreeMap<_, _> =
            (0..JOBS_EACH).map(|job| (format!("[{thread}.{job}]"), fate(job))).collect();
        assert_eq!(endings[&format!("t{thread}")], expected);
        let replies = baton.replies("lead", &format!("t{thread}"), 0).await;
        let mut reported: Vec<_> = replies.iter().flat_map(|reply| labels(&reply.text)).collect();
        reported.sort_unstable();
        let jobs: Vec<_> = (0..JOBS_EACH).map(|job| format!("{thread}.{job}")).collect();
        assert_eq!(reported, jobs, "{replies:#?}");
    }
}

/// Of each thread's jobs, the first hangs and the second fails.
fn play(request: &Request) -> Step {
    if !request.new_results().is_empty() {
        return says("Started.");
    }
    let news = news(request);
    let labels = labels(&news);
    let label = labels.first().copied().unwrap_or_default();
    match (request.offers("delegate"), label.split_once('.')) {
        (true, None) => {
            let job = |job, deadline| json!({ "goal": format!("[{label}.{job}]"), "deadline": deadline });
            let first = calls("delegate", job(0, "3s"));
            (1..JOBS_EACH).fold(first, |step, number| step.and_calls("delegate", job(number, "1h")))
        }
        (true, Some(_)) => says(format!("[{}] ended.{}", labels.join("] ["), task_numbers(&news))),
        (false, Some((_, "0"))) => hangs(),
        (false, Some((_, "1"))) => fails(400, json!({ "error": { "message": "no such luck" } })),
        (false, _) => says("Finished."),
    }
}

/// Each `[THREAD]` or `[THREAD.JOB]` in a text, last first.
fn labels(text: &str) -> Vec<&str> {
    let bracketed = text.rsplit('[').filter_map(|rest| Some(rest.split_once(']')?.0));
    bracketed.filter(|label| label.parse::<f32>().is_ok()).collect()
}
