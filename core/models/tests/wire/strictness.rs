//! The scripted provider refuses what the real ones do. Otherwise the other tests prove little.

use std::sync::Arc;

use baton_fakes::model::{Format, calls, says};
use baton_ports::model::{ModelErrorKind, Request, Turn};
use serde_json::{Value, json};

use crate::conversation::{Conversation, result, user};

/// Why three rounds of thinking and calling are refused once `edit` has been at them.
async fn rejection(format: Format, edit: impl FnOnce(&mut Request)) -> String {
    let mut talk = Conversation::start(format).await;
    for thought in ["one", "two", "three"] {
        talk.step(calls("search", json!({})).thinking(thought)).await;
    }
    edit(&mut talk.request);
    let outcome = talk.attempt(says("Fine.")).await;
    assert!(outcome.err().is_none_or(|error| error.kind == ModelErrorKind::Rejected));
    talk.server.take_rejections().concat()
}

fn opaque(request: &mut Request, round: usize) -> &mut Option<Value> {
    match &mut request.turns[2 * round + 1] {
        Turn::Assistant { opaque, .. } => opaque,
        _ => unreachable!("every other turn is the assistant's"),
    }
}

#[tokio::test]
async fn calls_and_results_must_pair_up() {
    let words = ["must be followed by tool messages", "No tool output found", "ids were found without"];
    for (format, words) in Format::ALL.into_iter().zip(words) {
        assert!(rejection(format, |request| request.turns[6] = user("Well?")).await.contains(words));
        assert!(rejection(format, |request| request.turns.insert(6, user("Well?"))).await.contains(words));
        assert_ne!(rejection(format, |request| request.turns.push(result("stray", "x"))).await, "");
    }
}

#[tokio::test]
async fn tool_names_must_be_plain_and_unique() {
    for format in Format::ALL {
        assert!(
            rejection(format, |request| Arc::make_mut(&mut request.tools)[0].name = "a.b".into())
                .await
                .contains("pattern")
        );
        assert!(
            rejection(format, |request| Arc::make_mut(&mut request.tools).extend_from_within(..))
                .await
                .contains("unique")
        );
    }
}

#[tokio::test]
async fn anthropic_binds_thinking_to_all_before_it() {
    let refused: [fn(&mut Request); 4] = [
        |request| request.system.push('!'),
        |request| Arc::make_mut(&mut request.tools)[0].description.push('!'),
        |request| request.turns[0] = user("Edited"),
        |request| *opaque(request, 1) = None,
    ];
    for edit in refused {
        assert!(rejection(Format::Anthropic, edit).await.contains("bound to a different conversation"));
    }
    for first_or_last in [0, 2] {
        assert_eq!(rejection(Format::Anthropic, |request| *opaque(request, first_or_last) = None).await, "");
    }
}

#[tokio::test]
async fn responses_wants_reasoning_untouched_and_beside_its_item() {
    let edit = |change: fn(&mut Vec<Value>)| {
        rejection(Format::Responses, move |request| {
            change(opaque(request, 1).as_mut().unwrap()["responses"].as_array_mut().unwrap());
        })
    };
    assert!(edit(|items| drop(items.remove(0))).await.contains("without its required 'reasoning' item"));
    assert!(edit(|items| items[1]["id"] = json!(null)).await.contains("without its required following item"));
    assert!(edit(|items| items[0]["summary"] = json!([])).await.contains("could not be verified"));
}
