//! What is particular to Responses.

use baton_fakes::model::{Format, says, sends};
use baton_ports::model::Stop;
use serde_json::{Value, json};

use crate::conversation::{Conversation, call, stream};

fn message(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

fn completed(output: Value) -> Value {
    json!({"type": "response.completed", "response": {"status": "completed", "output": output}})
}

#[tokio::test]
async fn nothing_is_stored_and_a_messages_phase_goes_back() {
    let mut talk = Conversation::start(Format::Responses).await;
    talk.step(says("Looking.").and_calls("search", json!({}))).await;
    let body = talk.next_request().await.body;
    assert_eq!((&body["store"], &body["prompt_cache_key"]), (&json!(false), &json!("c1")));
    assert_eq!(
        (&body["input"][0]["role"], &body["input"][2]["phase"]),
        (&json!("developer"), &json!("commentary"))
    );
}

#[tokio::test]
async fn work_done_on_the_server_is_not_a_call_to_make() {
    let output = json!([
        {"type": "web_search_call", "id": "ws_1"},
        {"type": "custom_tool_call", "call_id": "x", "name": "x_keyword_search"},
        {"type": "function_call", "id": "fc_1", "call_id": "mine", "name": "search", "arguments": "{}"},
    ]);
    let reply = Conversation::start(Format::Responses).await.step(stream([completed(output)])).await;
    assert_eq!(reply.calls, [call("mine", "search", "{}")]);
}

#[tokio::test]
async fn two_messages_in_one_reply_stay_apart() {
    let delta = |index: u8, text: &str| json!({"type": "response.output_text.delta", "output_index": index, "delta": text});
    let step =
        stream([delta(0, "One."), delta(1, "Two."), completed(json!([message("One."), message("Two.")]))]);
    assert_eq!(Conversation::start(Format::Responses).await.step(step).await.text, "One.\n\nTwo.");
}

#[tokio::test]
async fn reasoning_that_only_the_providers_store_could_resolve_is_not_sent_back() {
    let mut said = message("Hi");
    said["id"] = json!("msg_rs_1");
    let mut talk = Conversation::start(Format::Responses).await;
    talk.step(stream([completed(json!([{"type": "reasoning", "id": "rs_1", "summary": []}, said]))])).await;
    assert_eq!(talk.next_request().await.body["input"][2], json!({"role": "assistant", "content": "Hi"}));
}

#[tokio::test]
async fn a_refusal_keeps_its_words() {
    let refusal =
        json!({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "I cannot."}]}]});
    let reply = Conversation::start(Format::Responses)
        .await
        .step(sends("application/json", refusal.to_string()))
        .await;
    assert_eq!((&*reply.text, reply.stop), ("I cannot.", Stop::Refused));
}
