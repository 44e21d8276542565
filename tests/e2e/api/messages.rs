use baton_fakes::model::{Latch, says};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Events, fails_for_good, post, refusal, running_team};

const MESSAGES: &str = "/v1/messages";

#[tokio::test]
async fn a_message_sent_twice_is_stored_and_answered_once() {
    let baton = running_team().await;
    baton.model.script([says("Hello.")]);
    for duplicate in [false, true] {
        let message = json!({ "to": "team", "id": "m1", "text": "Hi" });
        let response = post(&baton, MESSAGES, message).send().await.unwrap();
        assert_eq!(response.status(), 202);
        let receipt: Value = response.json().await.unwrap();
        assert_eq!((&receipt["thread"], &receipt["duplicate"]), (&json!("main"), &json!(duplicate)));
    }
    baton.idle().await;

    let first = baton.get("/v1/messages?to=team&limit=1").await;
    assert_eq!((&first["messages"][0]["id"], &first["owner"]), (&json!("m1"), &json!("lead")));
    let rest = baton.get(&format!("/v1/messages?to=team&after={}", first["next"].as_str().unwrap())).await;
    let texts: Vec<_> = rest["messages"].as_array().unwrap().iter().map(|message| &message["text"]).collect();
    assert_eq!(texts, ["Hello."]);
    assert_eq!(baton.get("/v1/spend").await["model_calls"], 1);
}

#[tokio::test]
async fn text_streams_to_the_sender_and_to_listeners_before_the_model_has_finished() {
    let (baton, latch) = (running_team().await, Latch::new());
    baton.model.script([says("Hello there.").held_midway(&latch), fails_for_good()]);
    let mut listener = Events::open(baton.request(Method::GET, "/v1/events")).await;
    let mut sender = Events::open(post(&baton, MESSAGES, json!({ "to": "lead", "text": "Hi" }))).await;
    assert_eq!(sender.next().await.unwrap()["type"], "receipt");
    assert_eq!(sender.next().await.unwrap()["type"], "text");
    assert_eq!(listener.until(|event| event["type"] == "text").await["bot"], "lead");

    latch.release();
    assert_eq!(listener.until(|event| event["from"] == "lead").await["text"], "Hello there.");
    assert_eq!(sender.until(|event| event["type"] == "message").await["text"], "Hello there.");
    assert_eq!(sender.rest().await, [json!({ "type": "end", "outcome": "done" })]);

    let failing = Events::open(post(&baton, MESSAGES, json!({ "to": "lead", "text": "Again" }))).await;
    assert_eq!(failing.rest().await.last(), Some(&json!({ "type": "end", "outcome": "failed" })));
}

#[tokio::test]
async fn a_file_comes_back_whole_and_never_as_active_content() {
    let baton = running_team().await;
    baton.model.script([says("Got it.")]);
    let file = json!({ "name": "a\"b.html", "media_type": "text/html", "data": "PGI+aGk8L2I+" });
    post(&baton, MESSAGES, json!({ "to": "lead", "files": [file] })).send().await.unwrap();
    baton.idle().await;

    let id = baton.get("/v1/messages?to=lead").await["messages"][0]["files"][0]["id"].take();
    let response = baton.request(Method::GET, &format!("/v1/files/{id}")).send().await.unwrap();
    let headers = response.headers();
    assert_eq!(headers["content-type"], "application/octet-stream");
    assert_eq!(headers["content-disposition"], "attachment; filename*=UTF-8''a%22b%2Ehtml");
    assert_eq!(headers["x-content-type-options"], "nosniff");
    assert_eq!(response.text().await.unwrap(), "<b>hi</b>");
}

#[tokio::test]
async fn a_wrong_request_is_refused_by_its_field_and_stores_nothing() {
    let baton = running_team().await;
    let file = json!({ "name": "a", "data": "" });
    let bodies = [
        (json!({ "text": "Hi" }), 400, "to"),
        (json!({ "to": "nobody", "text": "Hi" }), 404, "to"),
        (json!({ "to": "lead" }), 400, "text"),
        (json!({ "to": "lead", "text": 7 }), 400, "text"),
        (json!({ "to": "lead", "text": "x".repeat(300_000) }), 400, "text"),
        (json!({ "to": "lead", "text": "Hi", "thraed": "t" }), 400, "thraed"),
        (json!({ "to": "lead", "text": "Hi", "thread": "" }), 400, "thread"),
        (json!({ "to": "lead", "files": [{ "name": "a" }] }), 400, "files[0].data"),
        (json!({ "to": "lead", "files": [file, { "name": "a", "data": "%" }] }), 400, "files[1].data"),
        (json!({ "to": "lead", "files": vec![file; 11] }), 400, "files"),
        (json!(["lead"]), 400, "body"),
    ];
    for (body, status, field) in bodies {
        assert_eq!(refusal(post(&baton, MESSAGES, body)).await, (status, field.to_owned()));
    }
    let paths = [
        ("/v1/messages", 400, "to"),
        ("/v1/messages?to=lead&to=scout", 400, "to"),
        ("/v1/messages?to=lead&thread=%00", 400, "thread"),
        ("/v1/messages?to=lead&limit=-1", 400, "limit"),
        ("/v1/messages?to=lead&limit=1001", 400, "limit"),
        ("/v1/messages?to=lead&after=nothing", 400, "after"),
        ("/v1/files/x", 400, "id"),
        ("/v1/files/9", 404, "id"),
        ("/v1/chat/completions", 405, ""),
        ("/v2", 404, ""),
    ];
    for (path, status, field) in paths {
        assert_eq!(refusal(baton.request(Method::GET, path)).await, (status, field.to_owned()), "{path}");
    }
    for (body, status) in [(b"{\"to\":".to_vec(), 400), (vec![b' '; (32 << 20) + 1], 413)] {
        assert_eq!(refusal(baton.request(Method::POST, MESSAGES).body(body)).await, (status, "body".into()));
    }
    assert_eq!(baton.get("/v1/messages?to=lead").await["messages"], json!([]));
}
