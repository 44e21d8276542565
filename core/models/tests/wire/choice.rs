//! Forced calls and strict schemas go to those who take them, and never cost an answer.

use std::sync::Arc;

use baton_fakes::model::{Choice, Dialect, Format, fails, says};
use baton_ports::model::{ModelErrorKind, ToolChoice};
use serde_json::{Value, json};

use crate::conversation::{Conversation, stream};

fn closed(property: Value) -> Value {
    json!({"type": "object", "properties": {"q": property}, "required": ["q"], "additionalProperties": false})
}

async fn forcing(format: Format) -> Conversation {
    let mut talk = Conversation::start(format).await;
    talk.request.choice = ToolChoice::Required;
    Arc::make_mut(&mut talk.request.tools)[0].parameters = closed(json!({"type": "string"}));
    talk
}

#[tokio::test]
async fn a_choice_is_sent_if_it_names_what_is_offered() {
    for format in Format::ALL {
        let mut talk = forcing(format).await;
        for (choice, sent) in [
            (ToolChoice::Only("search".into()), Choice::Only("search".into())),
            (ToolChoice::Only("absent".into()), Choice::Auto),
            (ToolChoice::None, Choice::None),
            (ToolChoice::Required, Choice::Required),
        ] {
            talk.request.choice = choice;
            assert_eq!(talk.next_request().await.choice, sent);
        }
        talk.request.tools = Arc::default();
        assert_eq!(talk.next_request().await.choice, Choice::Auto);
    }
}

#[tokio::test]
async fn a_claude_that_thinks_is_not_forced() {
    for (format, name, sent) in [
        (Format::Anthropic, "claude-sonnet-5-6", Choice::Auto),
        (Format::Chat, "anthropic/claude-opus-5.5", Choice::Auto),
        (Format::Anthropic, "claude-haiku-4-5", Choice::Required),
    ] {
        let mut talk = forcing(format).await;
        talk.config.name = name.into();
        assert_eq!(talk.next_request().await.choice, sent, "{name}");
    }
}

#[tokio::test]
async fn only_a_schema_that_qualifies_as_it_is_is_strict() {
    let text = json!({"type": "string"});
    let optional = json!({"type": "object", "properties": {"q": text}, "additionalProperties": false});
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        for (schema, is_strict) in [
            (closed(json!({"type": "array", "items": closed(text.clone())})), true),
            (closed(json!({"anyOf": [text, {"type": "null"}]})), true),
            (closed(json!({"type": "integer", "minimum": 1})), format != Format::Anthropic),
            (closed(json!({"type": "array", "items": optional})), false),
            (closed(json!({"type": "object"})), false),
            (closed(json!({})), false),
            (optional.clone(), false),
        ] {
            Arc::make_mut(&mut talk.request.tools)[0].parameters = schema.clone();
            assert_eq!(!talk.next_request().await.strict.is_empty(), is_strict, "{schema}");
        }
    }
}

#[tokio::test]
async fn a_server_that_refuses_them_without_a_reason_is_asked_without_from_then_on() {
    for format in Format::ALL {
        let talk = forcing(format).await;
        talk.server.imitate(Dialect::Terse);
        talk.server.respond(|_| says("Fine."));
        let model = baton_models::connect(&talk.config).unwrap();
        for _ in 0..2 {
            assert_eq!(model.call(&talk.request, &mut |_| {}).await.unwrap().text, "Fine.");
        }
        assert_eq!(talk.server.take_rejections().len(), 1);
    }
}

#[tokio::test]
async fn a_refusal_for_another_reason_is_reported_and_teaches_nothing() {
    let talk = forcing(Format::Chat).await;
    let refusal = || fails(400, json!({"error": {"message": "Not today"}}));
    talk.server.script([refusal(), refusal(), says("Fine.")]);
    let model = baton_models::connect(&talk.config).unwrap();
    assert!(model.call(&talk.request, &mut |_| {}).await.unwrap_err().message.ends_with("Not today"));
    model.call(&talk.request, &mut |_| {}).await.unwrap();
    let choices = Vec::from_iter(talk.server.requests().into_iter().map(|request| request.choice));
    assert_eq!(choices, [Choice::Required, Choice::Auto, Choice::Required]);
}

#[tokio::test]
async fn a_refusal_inside_a_stream_is_booked_and_the_next_attempt_does_without() {
    let talk = forcing(Format::Chat).await;
    let error = json!({"type": "invalid_request_error", "message": "Tool choice is required, but no tool was called"});
    talk.server.script([stream([json!({"error": error})]), says("Fine.")]);
    let model = baton_models::connect(&talk.config).unwrap();
    let error = model.call(&talk.request, &mut |_| {}).await.unwrap_err();
    assert_eq!((error.kind, error.maybe_billed), (ModelErrorKind::Malformed, true));
    model.call(&talk.request, &mut |_| {}).await.unwrap();
    assert_eq!(talk.server.requests()[1].choice, Choice::Auto);
}
