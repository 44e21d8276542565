//! What holds in all three formats.

use std::sync::Arc;

use baton_fakes::model::{self as fake, Format, Latch, Tokens, calls, calls_raw, refuses, says};
use baton_ports::model::{Stop, Turn, Usage};
use baton_ports::tool::Image;
use serde_json::json;

use crate::conversation::{Conversation, call, result, thoughts, user};

#[tokio::test]
async fn a_question_is_sent_whole_and_its_answer_streams() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let reply = talk.step(says("High tide is at noon today.")).await;
        assert_eq!((reply.text.as_str(), reply.stop), ("High tide is at noon today.", Stop::Finished));
        assert_eq!((reply.calls, reply.opaque.is_some()), (vec![], format == Format::Responses));
        assert!(talk.streamed.len() > 1);

        let sent = talk.server.next_request().await;
        assert_eq!((sent.format, sent.system.as_str(), sent.max_output), (format, "Be brief.", Some(500)));
        assert_eq!((sent.user_texts(), sent.offers("search")), (vec!["Hello"], true));
    }
}

#[tokio::test]
async fn the_reply_is_the_same_streamed_dripped_or_as_one_document() {
    let step = || says("語🙂 語🙂 語🙂").thinking("考").and_calls("search", json!({"q": "🙂"})).usage(9, 4);
    for format in Format::ALL {
        let mut replies = Vec::new();
        for step in [step(), step().drip(), step().unstreamed(), step().unstreamed().drip()] {
            let mut talk = Conversation::start(format).await;
            let reply = talk.step(step).await;
            assert_eq!(thoughts(&talk.next_request().await), ["考"]);
            replies.push((reply.text, reply.calls, reply.stop, reply.usage));
        }
        assert_eq!(replies[0].0, "語🙂 語🙂 語🙂");
        assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
    }
}

#[tokio::test]
async fn text_arrives_before_the_end_and_dropping_the_call_hangs_up() {
    for format in Format::ALL {
        let talk = Conversation::start(format).await;
        talk.server.script([says("So").held_midway(&Latch::new())]);
        let model = baton_models::connect(&talk.config).unwrap();
        let (sender, mut pieces) = tokio::sync::mpsc::unbounded_channel();
        let mut on_text = |text: &str| sender.send(text.to_owned()).unwrap();
        tokio::select! {
            outcome = model.call(&talk.request, &mut on_text) => panic!("ended with {outcome:?}"),
            piece = pieces.recv() => assert_eq!(piece.unwrap(), "So"),
        }
        talk.server.next_request().await.hung_up().await;
    }
}

#[tokio::test]
async fn dropping_a_call_that_has_no_answer_yet_hangs_up() {
    let talk = Conversation::start(Format::Chat).await;
    talk.server.script([fake::hangs()]);
    let model = baton_models::connect(&talk.config).unwrap();
    let mut on_text = |_: &str| {};
    let sent = tokio::select! {
        outcome = model.call(&talk.request, &mut on_text) => panic!("ended with {outcome:?}"),
        sent = talk.server.next_request() => sent,
    };
    sent.hung_up().await;
}

#[tokio::test]
async fn parallel_calls_are_each_paired_with_their_result() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let reply = talk.step(calls("search", json!({"q": "tides"})).and_calls("browse", json!({}))).await;
        let asked: Vec<_> = reply.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(asked, [("search", r#"{"q":"tides"}"#), ("browse", "{}")]);

        let sent = talk.next_request().await;
        let results: Vec<_> =
            sent.new_results().iter().map(|result| (&*result.tool, &*result.text)).collect();
        assert_eq!(results, [("search", r#"found {"q":"tides"}"#), ("browse", "found {}")]);
    }
}

#[tokio::test]
async fn reasoning_comes_back_and_each_request_extends_the_last() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        talk.step(says("Looking.").thinking("first").and_calls("search", json!({"z": 1, "a": 2}))).await;
        talk.failure(fake::overloaded()).await;
        talk.request.turns.push(user("And the moon?"));
        talk.step(calls("search", json!({}))).await;
        talk.step(
            (0..12).fold(says("").thinking("second"), |step, n| step.and_calls("search", json!({"n": n}))),
        )
        .await;
        talk.step(says("Noon.").thinking("third")).await;

        assert_eq!(thoughts(&talk.next_request().await), ["first", "second", "third"]);
        for pair in talk.server.requests().windows(2) {
            assert!(pair[1].extends(&pair[0]) && !pair[0].extends(&pair[1]));
        }
    }
}

#[tokio::test]
async fn a_history_from_one_format_is_valid_in_the_others() {
    for (first, second) in Format::ALL.into_iter().flat_map(|first| Format::ALL.map(|second| (first, second)))
    {
        let mut earlier = Conversation::start(first).await;
        earlier.step(says("Looking.").thinking("mine").and_calls("search", json!({}))).await;
        let mut later = Conversation::start(second).await;
        later.request = earlier.request.clone();
        let sent = later.next_request().await;
        assert!(sent.contains("Looking."));
        assert_eq!(thoughts(&sent).len(), usize::from(first == second));
    }
}

#[tokio::test]
async fn opaque_items_never_bring_back_text_that_was_taken_out() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        talk.step(says("It is hunter2.").thinking("hm").and_calls("search", json!({"q": "hunter2"}))).await;
        let Turn::Assistant { text, calls, .. } = &mut talk.request.turns[1] else { panic!("not the reply") };
        (*text, calls[0].arguments) = ("It is masked.".into(), "{}".into());
        talk.request.turns[2] = result(&calls[0].id.clone(), "nothing");
        assert!(!talk.next_request().await.body.to_string().contains("hunter2"));
    }
}

#[tokio::test]
async fn broken_arguments_reach_the_engine_and_leave_later_requests_valid() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        for broken in [r#"{"url": "http"#, "[1]", "null"] {
            assert_eq!(talk.step(calls_raw("search", broken)).await.calls[0].arguments, broken);
            assert_eq!(
                talk.step(calls_raw("search", broken).thinking("hm")).await.calls[0].arguments,
                broken
            );
        }
        assert_eq!(talk.step(calls_raw("search", "")).await.calls[0].arguments, "{}");
        assert_eq!(talk.step(calls_raw("search", "").cut_off()).await.calls[0].arguments, "");
        assert_eq!(talk.next_request().await.tool_results().len(), 8);
    }
}

#[tokio::test]
async fn odd_and_repeated_call_ids_and_names_leave_requests_valid() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let long = "x".repeat(200);
        for (id, name) in
            [("fn.a:0", "fn.a"), ("fn.a:0", ""), ("fn_a_0_1", "語"), (&long, &long), (&long, "b")]
        {
            let calls = vec![call(id, name, "{}")];
            talk.request
                .turns
                .extend([Turn::Assistant { text: String::new(), calls, opaque: None }, result(id, "ok")]);
        }
        let first = talk.next_request().await;
        assert_eq!(first.tool_results().len(), 5);
        assert!(talk.next_request().await.extends(&first));
    }
}

#[tokio::test]
async fn empty_text_anywhere_leaves_requests_valid() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        (talk.request.system, talk.request.tools, talk.request.max_output) = (" ".into(), vec![].into(), 1);
        talk.request.turns = vec![user(""), user(" \n")];
        talk.step(says("")).await;
        talk.step(says("").thinking("only this").cut_off()).await;
        let reply = talk.step(says("\n\n").thinking("hm").and_calls("search", json!({}))).await;
        *talk.request.turns.last_mut().unwrap() = result(&reply.calls[0].id, "");

        let sent = talk.next_request().await;
        assert_eq!(sent.user_texts(), ["(empty)", "(empty)", "Go on", "Go on"]);
        assert_eq!((&*sent.new_results()[0].text, thoughts(&sent)), ("(no output)", vec!["hm"]));
    }
}

#[tokio::test]
async fn a_tools_image_arrives_without_parting_calls_from_their_results() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let bytes = b"\x89PNG\0\xff";
        let images = vec![Image { media_type: "image/png".into(), bytes: bytes.as_slice().into() }];
        let calls = vec![call("a", "search", "{}"), call("b", "search", "{}")];
        talk.request.turns.extend([
            Turn::Assistant { text: String::new(), calls, opaque: None },
            Turn::ToolResult { call_id: "a".into(), text: "A page".into(), is_error: false, images },
            result("b", "Text alone"),
        ]);
        let first = talk.next_request().await;
        assert_eq!(first.images(), [&("image/png".to_owned(), bytes.to_vec())], "{format:?}");
        assert_eq!(first.tool_results().len(), 2);
        assert!(talk.next_request().await.extends(&first));
    }
}

#[tokio::test]
async fn images_arrive_intact_with_or_without_text() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let bytes = b"\x89PNG\0\xff";
        let image = Image { media_type: "image/png".into(), bytes: bytes.as_slice().into() };
        let texts = ["What is this?", ""];
        talk.request.turns =
            texts.map(|text| Turn::User { text: text.into(), images: vec![image.clone()] }).into();
        let seen = |text: &str| fake::Turn::User {
            text: text.into(),
            images: vec![("image/png".into(), bytes.into())],
        };
        assert_eq!(talk.next_request().await.turns, texts.map(seen));
    }
}

#[tokio::test]
async fn a_schema_with_alternatives_at_its_root_is_offered_as_one_object() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        Arc::make_mut(&mut talk.request.tools)[0].parameters =
            json!({"anyOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]});
        let tool = talk.next_request().await.body["tools"][0].take();
        let places = [&tool["function"]["parameters"], &tool["parameters"], &tool["input_schema"]];
        assert!(places.contains(&&json!({"type": "object", "properties": {"a": {}, "b": {}}})), "{tool}");
    }
}

#[tokio::test]
async fn token_counts_do_not_overlap() {
    for format in Format::ALL {
        let step = says("Yes.").tokens(Tokens { input: 7, cached: 1000, cache_write: 200, output: 40 });
        let usage = Conversation::start(format).await.step(step).await.usage;
        assert_eq!(usage, Some(Usage { input: 7, cached: 1000, cache_write: 200, output: 40, cost: None }));
    }
}

#[tokio::test]
async fn a_cut_or_refused_answer_says_so() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        assert_eq!(talk.step(says("It was a dark").cut_off()).await.stop, Stop::Length);
        assert_eq!(talk.step(refuses()).await.stop, Stop::Refused);
        assert_eq!(talk.step(refuses().unstreamed()).await.stop, Stop::Refused);
    }
}
