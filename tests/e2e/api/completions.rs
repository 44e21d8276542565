use base64::prelude::{BASE64_STANDARD, Engine as _};
use baton_fakes::model::{Turn, calls, says};
use baton_fakes::samples::png;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Events, fails_for_good, post, refusal, running_team};
use crate::harness::{Baton, TOKEN};

const COMPLETIONS: &str = "/v1/chat/completions";

fn user(content: impl Into<Value>) -> Value {
    json!({ "role": "user", "content": content.into() })
}

async fn complete(baton: &Baton, request: Value) -> Value {
    let response = post(baton, COMPLETIONS, request).send().await.unwrap();
    assert_eq!(response.status(), 200);
    response.json().await.unwrap()
}

#[tokio::test]
async fn earlier_messages_seed_a_fresh_thread_unless_user_names_one() {
    let baton = running_team().await;
    baton.model.respond(|_| says("Fine."));
    let messages =
        json!([user("I am Ada"), { "role": "assistant", "content": "Hello Ada" }, user("Who am I?")]);
    complete(&baton, json!({ "model": "lead", "messages": messages })).await;
    let seeded = baton.model.next_request().await;
    assert!(["I am Ada", "Hello Ada", "Who am I?"].iter().all(|text| seeded.contains(text)));

    complete(&baton, json!({ "model": "lead", "user": "t1", "messages": messages })).await;
    assert!(!baton.model.next_request().await.contains("Ada"));
    complete(&baton, json!({ "model": "lead", "user": "t1", "messages": [user("Sure?")] })).await;
    assert!(baton.model.next_request().await.contains("Who am I?"));
}

#[tokio::test]
async fn an_image_in_a_data_url_reaches_the_model() {
    let baton = running_team().await;
    baton.model.script([says("A dot.")]);
    let url = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png(1).bytes));
    let parts =
        json!([{ "type": "text", "text": "What?" }, { "type": "image_url", "image_url": { "url": url } }]);
    complete(&baton, json!({ "model": "lead", "messages": [user(parts)] })).await;
    let Some(Turn::User { images, .. }) = baton.model.next_request().await.turns.pop() else { panic!() };
    assert_eq!(images, [("image/png".to_owned(), png(1).bytes.to_vec())]);
}

#[tokio::test]
async fn a_handoff_reads_the_same_streamed_and_whole() {
    let baton = running_team().await;
    let handoff = || calls("handoff", json!({ "to": "scout", "note": "Find it" })).usage(10, 1);
    baton.model.script([
        handoff(),
        says("Found it.").usage(20, 2),
        handoff(),
        says("Found it.\n").usage(20, 2),
    ]);
    let expected = "→ scout: Find it\n\nscout: Found it.";
    let mut request = json!({ "model": "team", "messages": [user("Where?")] });

    let whole = complete(&baton, request.clone()).await;
    assert_eq!(whole["choices"][0]["message"]["content"], expected);
    assert_eq!(whole["usage"]["total_tokens"], 33);

    request["stream"] = json!(true);
    request["stream_options"] = json!({ "include_usage": true });
    let chunks = Events::open(post(&baton, COMPLETIONS, request)).await.rest().await;
    let text: String =
        chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect();
    assert_eq!(text, expected);
    let [.., finish, usage, done] = chunks.as_slice() else { panic!("{chunks:?}") };
    assert_eq!(finish["choices"][0]["finish_reason"], "stop");
    assert_eq!((&usage["usage"], done), (&whole["usage"], &json!("[DONE]")));
}

#[tokio::test]
async fn a_wrong_completion_is_refused_by_openais_name_for_the_field() {
    let baton = running_team().await;
    let linked = json!([{ "type": "image_url", "image_url": { "url": baton.site.url("/a.png") } }]);
    let cases = [
        (json!({ "model": "nobody" }), 404, "model"),
        (json!({ "messages": [] }), 400, "messages"),
        (json!({ "messages": [{ "content": "Hi" }] }), 400, "messages[0].role"),
        (json!({ "messages": [{ "role": "assistant", "content": "Hi" }] }), 400, "messages[0].role"),
        (json!({ "messages": [{ "role": "tool", "content": "4" }, user("Hi")] }), 400, "messages[0].role"),
        (json!({ "messages": [user(" ")] }), 400, "messages[0].content"),
        (json!({ "messages": [user(json!([7]))] }), 400, "messages[0].content[0].type"),
        (json!({ "messages": [user(linked)] }), 400, "messages[0].content[0].image_url.url"),
        (json!({ "user": "u".repeat(201) }), 400, "user"),
        (json!({ "stream": "yes" }), 400, "stream"),
        (json!({ "n": 2 }), 400, "n"),
    ];
    for (change, status, field) in cases {
        let mut request = json!({ "model": "lead", "messages": [user("Hi")] });
        request.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        assert_eq!(refusal(post(&baton, COMPLETIONS, request)).await, (status, field.to_owned()));
    }
    assert!(baton.model.requests().is_empty());
}

#[tokio::test]
#[ignore = "needs Python with openai; run tests/run"]
async fn the_official_python_client_chats_and_does_not_retry_a_failed_run() {
    let python = std::env::var("BATON_TEST_PYTHON").expect("BATON_TEST_PYTHON is not set; run tests/run");
    let baton = running_team().await;
    baton.model.script([
        says("Whole.").usage(7, 1),
        says("In several pieces.").usage(7, 3),
        fails_for_good(),
    ]);
    let mut driver = Command::new(python);
    driver.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python/openai_driver.py"));
    driver.args([&baton.url("/v1"), "lead"]).env_clear().env("OPENAI_API_KEY", TOKEN);
    let output = driver.kill_on_drop(true).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(seen["models"], json!(["team", "lead", "scout"]));
    assert_eq!((&seen["whole"], &seen["streamed"]), (&json!("Whole."), &json!("In several pieces.")));
    assert!(seen["pieces"].as_array().unwrap().len() > 2, "{seen}");
    assert_eq!((&seen["tokens"], &seen["refused"]), (&json!([8, 10]), &json!("model")));
    assert!(seen["failed"].as_str().unwrap().contains("no such parameter"), "{seen}");
    assert_eq!(baton.model.requests().len(), 3);
}
