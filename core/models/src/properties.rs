//! The stream decoders, on generated streams.

use baton_ports::model::Reply;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::format::Format;
use crate::sse::Events;
use crate::{anthropic::Anthropic, chat::Chat, ollama::Ollama, responses::Responses};

const KEYS: &str = "arguments content cost function id index input input_tokens name output output_tokens \
                    partial_json prompt_tokens completion_tokens reasoning reasoning_details refusal signature \
                    stop_reason text thinking tool_calls type type type";
const WORDS: &str = "text text_delta input_json_delta thinking thinking_delta tool_use message function_call \
                     reasoning reasoning.text max_tokens length stop <think> </think> {} { } 語";

fn word(words: &'static str) -> impl Strategy<Value = String> {
    select(words.split(' ').map(String::from).collect::<Vec<_>>())
}

/// The formats' own keys and words, in any shape.
fn anything() -> BoxedStrategy<Value> {
    let number = select(vec![json!(0), json!(1), json!(-1), json!(1e300), json!(u64::MAX), Value::Null]);
    let value = prop_oneof![word(WORDS).prop_map(Value::from), number].prop_recursive(3, 16, 5, |inner| {
        let object = btree_map(word(KEYS), inner.clone(), 0..6).prop_map(Value::from_iter);
        prop_oneof![3 => object, 1 => vec(inner, 0..3).prop_map(Value::from)]
    });
    value.boxed()
}

/// It has the envelope of all three formats, so that each decoder gets to what is inside.
fn event() -> impl Strategy<Value = Value> {
    let kind = word(
        "message_start content_block_start content_block_start content_block_delta message_delta \
         response.output_text.delta response.output_item.done response.completed",
    );
    (kind, anything(), anything(), 0..2).prop_map(|(kind, part, usage, index)| {
        json!({
            "type": kind, "index": index, "usage": usage, "choices": [{ "delta": part }],
            "content_block": part, "delta": part, "item": part, "response": { "output": [part], "usage": usage },
        })
    })
}

/// The reply, and what was streamed of it. `None` if an event was refused.
fn decode(format: &dyn Format, events: impl IntoIterator<Item = Value>) -> Option<(Reply, String)> {
    let (mut decoder, mut streamed) = (format.decoder(), String::new());
    for event in events {
        decoder.event(event, &mut |text| streamed.push_str(text)).ok()?;
    }
    let reply = decoder.finish(&mut |text| streamed.push_str(text));
    Some((reply, streamed))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(128) })]

    #[test]
    fn no_event_panics_a_decoder_and_chat_streams_what_it_keeps(events in vec(event(), 0..8)) {
        decode(&Anthropic, events.clone());
        decode(&Responses, events.clone());
        decode(&Ollama, events.iter().map(|event| json!({ "done": false, "message": event["delta"] })));
        if let Some((reply, streamed)) = decode(&Chat, events) {
            prop_assert_eq!(reply.text, streamed);
        }
    }

    #[test]
    fn where_the_bytes_are_cut_makes_no_difference(
        stream in "(data:|data: |\r|\n|\r\n|\n\n|\u{feff}|:|event: a|語| |x){0,40}",
        size in 1..9usize,
    ) {
        let read = |size: usize| {
            let mut decoder = Events::default();
            let events: Vec<_> = stream.as_bytes().chunks(size).flat_map(|chunk| decoder.feed(chunk)).collect();
            (events, decoder.finish())
        };
        prop_assert_eq!(read(size), read(usize::MAX));
    }

    #[test]
    fn where_text_and_arguments_are_cut_makes_no_difference(
        text in "(<think>|</think>|<|</|think|>| |\n|語|\\{|\\}){0,12}",
        size in 1..9usize,
    ) {
        let arguments = json!({ "text": text, "more": {} }).to_string();
        let read = |size: usize| {
            let pieces = |text: &str| Vec::from_iter(text.chars()).chunks(size).map(String::from_iter).collect::<Vec<_>>();
            let said = pieces(&text).into_iter().map(|piece| json!({ "content": piece }));
            // As a server does that repeats the name with every piece.
            let called = pieces(&arguments).into_iter().map(|piece| {
                json!({ "tool_calls": [{ "index": 0, "function": { "name": "send", "arguments": piece } }] })
            });
            decode(&Chat, said.chain(called).map(|delta| json!({ "choices": [{ "delta": delta }] }))).unwrap()
        };
        let whole = read(usize::MAX);
        prop_assert_eq!(&whole.0.calls[0].arguments, &arguments);
        prop_assert_eq!(read(size), whole);
    }
}
