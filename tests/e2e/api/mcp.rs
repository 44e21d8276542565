//! `/mcp`, and a coding agent's hook.

use std::process::{Output, Stdio};

use baton_fakes::model::{Latch, calls, says};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt as _;
use tokio::process::Command;

use super::{issue, post, python, running_team, status, team};
use crate::harness::{Baton, TOKEN};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

async fn through_official_client(baton: &Baton, token: &str, mode: &str, calls: Value) -> Value {
    let mut driver = python();
    driver.arg(format!("{ROOT}/tests/python/mcp_driver.py")).env("BATON_TOKEN", token);
    let output = driver.args([&baton.url("/mcp"), mode, &calls.to_string()]).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// With no handshake before it, as when another replica had that.
fn call(baton: &Baton, name: &str, arguments: Value) -> RequestBuilder {
    let params = json!({ "name": name, "arguments": arguments });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    baton.anonymous(Method::POST, "/mcp").header("accept", "application/json, text/event-stream").json(&body)
}

#[tokio::test]
#[ignore = "needs Python with mcp; run tests/run"]
async fn the_official_client_works_the_board_messages_a_bot_searches_memory_and_sees_holds() {
    let baton = running_team().await;
    baton.model.script([says("At noon.")]);
    baton.ask("lead", "t1", "!hold merges: the release is being cut").await;
    let fact = json!({ "bot": "lead", "text": "Releases are on Tuesdays" });
    assert_eq!(status(post(&baton, "/v1/memory", fact)).await, 201);
    let agent = issue(&baton, "admin", &["board:write", "chat", "memory:read", "holds:read"]).await;
    let steps = json!([
        ["add_task", { "goal": "Fix the login page" }],
        ["update_task", { "id": 1, "priority": "high" }],
        ["close_task", { "id": 1, "state": "failed", "note": "No time" }],
        ["list_tasks", { "state": "failed" }],
        ["send_message", { "to": "lead", "text": "When is high tide?" }],
        ["read_thread", { "to": "lead" }],
        ["update_task", { "id": 1, "due": "2h" }],
        ["list_holds", {}],
        ["search_memory", { "query": "Tuesdays" }],
    ]);
    let seen = through_official_client(&baton, &agent.secret, "auto", steps).await;
    assert_eq!(seen["version"], "2026-07-28");
    assert_eq!(seen["tools"]["close_task"]["required"], json!(["id"]));
    let results = &seen["results"];
    let task = &results[3]["tasks"][0];
    assert_eq!((&task["priority"], &task["result"]), (&json!("high"), &json!("Closed by admin. No time")));
    assert_eq!(
        (&results[4]["outcome"], &results[4]["replies"][0]["text"]),
        (&json!("done"), &json!("At noon."))
    );
    assert_eq!(results[5]["messages"].as_array().unwrap().len(), 2);
    assert!(results[6].as_str().unwrap().starts_with("`due` is wrong"), "{seen}");
    assert!(results[7]["holds"][0].to_string().contains("the release is being cut"), "{seen}");
    assert_eq!(results[8]["hits"][0]["text"], "Releases are on Tuesdays");

    // A client of the older protocol, whose token only reads.
    let reader = issue(&baton, "admin", &["board:read"]).await;
    let steps = json!([["get_task", { "id": 1 }], ["add_task", { "goal": "More" }]]);
    let seen = through_official_client(&baton, &reader.secret, "legacy", steps).await;
    let offered = seen["tools"].as_object().unwrap();
    assert!(
        offered.len() == 2 && offered.contains_key("get_task") && offered.contains_key("list_tasks"),
        "{seen}"
    );
    assert_eq!(seen["results"][0]["state"], "failed");
    assert_eq!(seen["results"][1], "this needs the scope `board:write`");
}

#[tokio::test]
async fn a_call_needs_no_session_and_a_slow_answer_can_be_waited_for_again() {
    let (baton, latch) = (running_team().await, Latch::new());
    baton.model.script([says("At last.").held(&latch)]);
    let ask = async |wait| {
        let message = json!({ "to": "lead", "id": "m1", "text": "Think", "wait": wait });
        let answer = call(&baton, "send_message", message).bearer_auth(TOKEN).send().await.unwrap();
        assert!(!answer.headers().contains_key("mcp-session-id"));
        answer.json::<Value>().await.unwrap()["result"]["structuredContent"].take()
    };
    assert_eq!(ask(0).await["outcome"], "waiting");
    latch.release();
    assert_eq!(ask(600).await["replies"][0]["text"], "At last.");
    assert_eq!(baton.model.requests().len(), 1);

    let list = || call(&baton, "list_tasks", json!({}));
    assert_eq!(status(list()).await, 401);
    assert_eq!(status(list().bearer_auth(TOKEN).header("origin", "http://127.0.0.1:1")).await, 403);
    assert_eq!(status(baton.request(Method::GET, "/mcp")).await, 405);
}

async fn hook(baton: &Baton, token: &str, task: &str, state: &str, event: Value) -> Output {
    let mut hook = Command::new(format!("{ROOT}/deploy/hooks/report-to-baton"));
    hook.arg(state).env_clear().env("PATH", std::env::var("PATH").unwrap());
    hook.envs([("BATON_URL", baton.url("").as_str()), ("BATON_TOKEN", token), ("BATON_TASK", task)]);
    let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).await.ok();
    hook.wait_with_output().await.unwrap()
}

#[tokio::test]
#[ignore = "needs curl and jq; run tests/run"]
async fn a_coding_agents_hook_tells_the_waiting_bot_that_it_finished_or_failed() {
    let mut baton = team().await;
    baton.bot("lead", "tools: [follow_up]");
    baton.start().await;
    let token = issue(&baton, "admin", &["board:write"]).await.secret;
    for (task, state, note) in
        [("1", "done", "Opened \"#7\"; $(true) is text."), ("2", "failed", "API Error: overloaded")]
    {
        let wait = calls("follow_up", json!({ "note": "The agent's result", "deadline": "2h" }));
        baton.model.script([wait, says("An agent is on it."), says("It has ended.")]);
        baton.ask("lead", task, "Have the login page fixed").await;
        let reported = hook(&baton, &token, task, state, json!({ "last_assistant_message": note })).await;
        assert!(reported.status.success() && reported.stdout.is_empty(), "{reported:?}");

        assert_eq!(baton.replies("lead", task, 2).await[1].text, "It has ended.");
        assert!(baton.model.requests().last().unwrap().last_user_text().contains(note));
        assert_eq!(baton.get(&format!("/v1/tasks/{task}")).await["state"], state);
    }
    let late = hook(&baton, &token, "1", "failed", json!({})).await;
    assert!(
        late.status.code() == Some(1) && String::from_utf8_lossy(&late.stderr).contains("has ended"),
        "{late:?}"
    );
    assert!(hook(&baton, &token, "", "done", json!({})).await.status.success());
}

#[tokio::test]
async fn a_session_started_by_hand_collects_each_message_of_its_task_once() {
    let baton = running_team().await;
    let used = async |name: &str, arguments: Value| {
        let answer = call(&baton, name, arguments).bearer_auth(TOKEN).send().await.unwrap();
        answer.json::<Value>().await.unwrap()["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    };
    let task = baton.request(Method::POST, "/v1/tasks").json(&json!({ "goal": "Fix the build" }));
    task.send().await.unwrap().error_for_status().unwrap();
    let message = baton.request(Method::POST, "/v1/tasks/1/message").json(&json!({ "text": "Merge it" }));
    message.send().await.unwrap().error_for_status().unwrap();
    assert!(used("collect_messages", json!({ "id": 1 })).await.contains("Merge it"));
    assert!(used("collect_messages", json!({ "id": 1 })).await.contains("[]"));
}
