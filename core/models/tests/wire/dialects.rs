//! Servers of Chat Completions with demands of their own.

use baton_config::Vendor;
use baton_fakes::model::{Dialect, Format, calls, says};
use baton_ports::model::{ToolChoice, Turn};
use baton_ports::tool::Image;
use serde_json::json;

use crate::conversation::{Conversation, call, result, thoughts, user};

const VENDORS: [(Dialect, Vendor); 3] = [
    (Dialect::Mistral, Vendor::Mistral),
    (Dialect::Gemini, Vendor::Gemini),
    (Dialect::DeepSeek, Vendor::DeepSeek),
];

async fn talking_to(dialect: Dialect, vendor: Vendor) -> Conversation {
    let mut talk = Conversation::start(Format::Chat).await;
    talk.server.imitate(dialect);
    talk.config.vendor = vendor;
    talk
}

fn by_code(id: &str) -> [Turn; 2] {
    [
        Turn::Assistant { text: String::new(), calls: vec![call(id, "search", "{}")], opaque: None },
        result(id, "Noon"),
    ]
}

/// A note before the question, a result with an image, a person who cuts in, and calls that code made.
fn untidy() -> Vec<Turn> {
    let images = vec![Image { media_type: "image/png".into(), bytes: b"\x89PNG".as_slice().into() }];
    let mut turns = vec![user("A note"), user("Hello")];
    turns.extend(by_code("lookup_1"));
    turns[3] =
        Turn::ToolResult { call_id: "lookup_1".into(), text: "A page".into(), is_error: false, images };
    turns.push(user("And the moon?"));
    turns.extend(by_code("lookup_2"));
    turns
}

#[tokio::test]
async fn a_vendor_is_sent_what_it_takes_at_once_and_each_request_extends_the_last() {
    for (dialect, vendor) in VENDORS {
        let mut talk = talking_to(dialect, vendor).await;
        (talk.request.turns, talk.request.choice) = (untidy(), ToolChoice::Required);
        talk.step(calls("search", json!({})).and_calls("search", json!({"q": 1})).thinking("hm")).await;
        talk.request.turns.push(user("Hurry"));
        assert!(talk.step(says("Noon.")).await.usage.is_some());
        let sent = talk.next_request().await;
        assert!(["A note", "Hello", "And the moon?", "Hurry"].iter().all(|text| sent.contains(text)));
        assert_eq!((sent.images().len(), sent.tool_results().len()), (1, 4));
        assert!(talk.server.requests().windows(2).all(|pair| pair[1].extends(&pair[0])), "{dialect:?}");
    }
}

#[tokio::test]
async fn the_same_demands_are_learnt_once_from_a_server_that_is_not_known() {
    for dialect in [Dialect::Mistral, Dialect::Gemini, Dialect::DeepSeek, Dialect::Gemma] {
        let mut talk = talking_to(dialect, Vendor::Other).await;
        talk.config.tools = dialect != Dialect::Gemma;
        (talk.request.turns, talk.request.choice) = (untidy(), ToolChoice::Required);
        talk.request.turns.push(Turn::Assistant {
            text: "Unchecked.".into(),
            calls: Vec::new(),
            opaque: None,
        });
        talk.request.turns.extend(by_code("lookup_3"));
        talk.server.respond(|_| says("Fine."));
        let model = baton_models::connect(&talk.config).unwrap();
        for is_refused in [true, false] {
            assert_eq!(model.call(&talk.request, &mut |_| {}).await.unwrap().text, "Fine.");
            assert_eq!(!talk.server.take_rejections().is_empty(), is_refused, "{dialect:?}");
        }
        let sent = talk.server.next_request().await;
        assert!(["Be brief.", "A note", "A page", "Noon"].iter().all(|text| sent.contains(text)));
    }
}

#[tokio::test]
async fn geminis_signature_goes_back_on_its_call_and_a_stand_in_on_any_other() {
    for step in [calls("search", json!({})), calls("search", json!({})).unstreamed()] {
        let mut talk = talking_to(Dialect::Gemini, Vendor::Gemini).await;
        talk.step(step.and_calls("search", json!({"q": 1}))).await;
        talk.request.turns.extend(by_code("lookup_1"));
        let messages = talk.next_request().await.body["messages"].take();
        let signature = |message: usize, call: usize| {
            messages[message]["tool_calls"][call]["extra_content"]["google"]["thought_signature"].as_str()
        };
        let stand_in = Some("skip_thought_signature_validator");
        assert!(signature(2, 0).is_some() && signature(2, 0) != stand_in);
        assert_eq!([signature(2, 1), signature(5, 0)], [None, stand_in]);
    }
}

#[tokio::test]
async fn deepseek_gets_its_reasoning_back_and_a_blank_once_that_is_dropped() {
    let mut talk = talking_to(Dialect::DeepSeek, Vendor::DeepSeek).await;
    talk.step(calls("search", json!({})).thinking("one")).await;
    talk.step(says("Noon.").thinking("two")).await;
    let Turn::Assistant { opaque, .. } = &mut talk.request.turns[1] else { panic!("not the reply") };
    *opaque = None;
    assert_eq!(thoughts(&talk.next_request().await), [" ", "two"]);
}
