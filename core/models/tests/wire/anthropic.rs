//! What is particular to Anthropic Messages.

use baton_fakes::model::{Format, calls, says};
use baton_ports::model::Turn;
use serde_json::json;

use crate::conversation::{Conversation, thoughts};

#[tokio::test]
async fn cache_marks_cover_the_system_text_the_tail_and_a_tail_out_of_reach() {
    let mark = json!({"type": "ephemeral"});
    for (width, previous_tail) in [(2, json!(null)), (10, mark.clone())] {
        let mut talk = Conversation::start(Format::Anthropic).await;
        talk.step((0..width).fold(says(""), |step, _| step.and_calls("search", json!({})))).await;
        let body = talk.next_request().await.body;
        assert_eq!((&body["system"][0]["cache_control"], &body["cache_control"]), (&mark, &mark));
        assert_eq!(body["messages"][0]["content"][0]["cache_control"], previous_tail);
    }
}

#[tokio::test]
async fn thinking_with_no_text_still_goes_back() {
    let mut talk = Conversation::start(Format::Anthropic).await;
    talk.step(calls("search", json!({})).thinking("")).await;
    assert_eq!(thoughts(&talk.next_request().await), [""]);
}

#[tokio::test]
async fn a_failed_tool_is_flagged() {
    let mut talk = Conversation::start(Format::Anthropic).await;
    let call_id = talk.step(calls("search", json!({}))).await.calls.remove(0).id;
    talk.request.turns[2] =
        Turn::ToolResult { call_id, text: "Timed out".into(), is_error: true, images: Vec::new() };
    assert_eq!(talk.next_request().await.body["messages"][2]["content"][0]["is_error"], true);
}
