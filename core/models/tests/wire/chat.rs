//! The ways in which servers bend Chat Completions.

use baton_fakes::model::{Format, Step, says, sends};
use baton_ports::model::{ModelErrorKind, Stop};
use serde_json::{Value, json};

use crate::conversation::{Conversation, call, stream};

/// Ends with `stop` even after calls, and gives neither usage nor `[DONE]`.
fn deltas(deltas: impl IntoIterator<Item = Value>) -> Step {
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    stream(chunks.chain([json!({"choices": [{"finish_reason": "stop"}]})]))
}

fn fragments(fragments: impl IntoIterator<Item = Value>) -> Step {
    deltas(fragments.into_iter().map(|fragment| json!({"tool_calls": [fragment]})))
}

#[tokio::test]
async fn either_a_finish_reason_or_done_ends_an_answer() {
    let mut talk = Conversation::start(Format::Chat).await;
    let done = ": busy\r\n\r\ndata: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\r\n\r\ndata: [DONE]";
    for step in [deltas([json!({"content": "Hi"})]), sends("text/plain", done)] {
        let reply = talk.step(step).await;
        assert_eq!((&*reply.text, reply.usage), ("Hi", None));
    }
}

#[tokio::test]
async fn interleaved_fragments_are_joined_by_index() {
    let step = fragments([
        json!({"index": 0, "id": "a", "function": {"name": "search", "arguments": "{\"q\""}}),
        json!({"index": 1, "id": "b", "function": {"name": "browse"}}),
        json!({"index": 0, "id": "a", "function": {"name": "search", "arguments": ":1}"}}),
        json!({"index": 1, "id": "", "function": {"name": null, "arguments": "{}"}}),
        json!({"index": 0, "id": "a", "function": {"name": "search", "arguments": ""}}),
    ]);
    let reply = Conversation::start(Format::Chat).await.step(step).await;
    assert_eq!(reply.calls, [call("a", "search", r#"{"q":1}"#), call("b", "browse", "{}")]);
}

#[tokio::test]
async fn calls_stay_apart_when_ids_and_indexes_are_missing_or_repeated() {
    let mut talk = Conversation::start(Format::Chat).await;
    for (index, ids) in [(None, [None, None]), (Some(0), [Some("a"), Some("b")]), (Some(0), [Some("a"); 2])] {
        let whole = |n: usize| json!({"index": index, "id": ids[n], "function": {"name": "search", "arguments": {"q": n}}});
        let calls = talk.step(fragments([whole(0), whole(1)])).await.calls;
        assert_eq!(
            calls.iter().map(|call| &call.arguments).collect::<Vec<_>>(),
            [r#"{"q":0}"#, r#"{"q":1}"#]
        );
        assert!(calls[0].id != calls[1].id && calls.iter().all(|call| !call.id.is_empty()), "{calls:?}");
    }
    assert_eq!(talk.next_request().await.tool_results().len(), 6);
}

#[tokio::test]
async fn a_flood_of_calls_is_refused() {
    let flood = fragments((0..1025).map(|index| json!({"index": index, "function": {"name": "search"}})));
    assert_eq!(Conversation::start(Format::Chat).await.failure(flood).await.kind, ModelErrorKind::Malformed);
}

#[tokio::test]
async fn a_thought_in_tags_is_neither_streamed_nor_answered() {
    let mut talk = Conversation::start(Format::Chat).await;
    assert_eq!(talk.step(says("<think>Is it noon?</think>\n\nNoon.")).await.text, "Noon.");
}

#[tokio::test]
async fn reasoning_goes_back_in_the_field_that_it_came_in() {
    let mut talk = Conversation::start(Format::Chat).await;
    talk.step(deltas([json!({"reasoning": "a "}), json!({"reasoning": "b", "content": "Hi"})])).await;
    let sent = talk.next_request().await;
    assert_eq!(sent.body["messages"][2], json!({"role": "assistant", "content": "Hi", "reasoning": "a b"}));
}

#[tokio::test]
async fn openrouters_reasoning_details_go_back_whole_and_in_order() {
    let text = |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "AAAA"});
    let details = [
        text("a ", None),
        text("b", None),
        text("", Some("s1")),
        text("c", Some("s2")),
        sealed.clone(),
        sealed.clone(),
    ];
    let details = details.map(|detail| json!({"reasoning": detail["text"], "reasoning_details": [detail]}));
    let mut talk = Conversation::start(Format::Chat).await;
    talk.step(deltas(details.into_iter().chain([json!({"content": "Hi"})]))).await;

    let whole = json!([text("a b", Some("s1")), text("c", Some("s2")), sealed, sealed]);
    let sent = talk.next_request().await;
    assert_eq!(
        sent.body["messages"][2],
        json!({"role": "assistant", "content": "Hi", "reasoning_details": whole})
    );
}

#[tokio::test]
async fn a_late_failure_is_not_taken_for_a_finish() {
    let mut talk = Conversation::start(Format::Chat).await;
    for error in [json!({"code": 502, "message": "Upstream left"}), json!(null)] {
        let failed = json!({"error": error, "choices": [{"delta": {}, "finish_reason": "error"}]});
        let error = talk.failure(stream([json!({"choices": [{"delta": {"content": "Hi"}}]}), failed])).await;
        assert_eq!((error.kind, error.maybe_billed), (ModelErrorKind::Transient, true));
    }
}

#[tokio::test]
async fn a_refusal_keeps_its_words() {
    let reply = Conversation::start(Format::Chat).await.step(deltas([json!({"refusal": "I cannot."})])).await;
    assert_eq!((&*reply.text, reply.stop), ("I cannot.", Stop::Refused));
}
