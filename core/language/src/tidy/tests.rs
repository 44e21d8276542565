use proptest::prelude::*;

use super::*;

const TOOLS: &[&str] = &["search", "send"];
const CALL: &str = r#"{"name": "search", "arguments": {"q": "x"}}"#;

/// What is shown of `reply`, which must be the same wherever the stream cuts it.
fn streamed(reply: &str) -> String {
    let characters: Vec<char> = reply.chars().collect();
    let in_pieces = |size: usize| {
        let mut live = Live::new(&["ada"], TOOLS);
        characters
            .chunks(size)
            .map(|piece| live.push(&String::from_iter(piece)).to_owned())
            .collect::<String>()
    };
    for size in [2, 3, 7, 1000] {
        assert_eq!(in_pieces(size), in_pieces(1), "{reply:?} in pieces of {size}");
    }
    in_pieces(1).trim().to_owned()
}

#[test]
fn thoughts_and_copied_labels_are_left_out_of_the_text_and_the_stream() {
    for reply in [
        "\n<think>a < b, 語</thin </think>\n\nAt noon.",
        "<thinking>Hm</thinking><think></think>At noon.",
        "[THINK]Hm[/THINK]At noon.",
        "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>At noon.",
        "assistant (2027-01-04T09:00:00Z): At noon.",
        "<think>Hm</think>\nAda (2027-01-04T09:00:00Z): At noon.",
        "At noon.\n<think>Was that right?</think>",
        "At noon. <think>Was that",
        &format!("<think><tool_call>{CALL}</tool_call></think>At noon."),
    ] {
        assert_eq!(tidy(reply, TOOLS), Tidied { text: "At noon.".into(), ..Tidied::default() }, "{reply}");
        assert_eq!(streamed(reply), "At noon.", "{reply}");
    }
}

#[test]
fn what_only_the_whole_reply_gives_away_is_left_out_of_the_text() {
    for reply in [
        "Hmm.\n</think>\nAt noon.",
        "hmm</think>At noon.",
        "So noon </think>\nAt noon.",
        "Ann Lee (2027-01-04T09:00:00Z): At noon.",
    ] {
        assert_eq!(tidy(reply, TOOLS).text, "At noon.", "{reply}");
    }
}

#[test]
fn a_call_is_read_in_every_notation_and_never_shown() {
    for written in [
        &format!("<tool_call>\n{CALL}\n</tool_call>"),
        &format!("<tool_call>{CALL}"),
        &format!("<tools>{CALL}</tools>"),
        &format!("[TOOL_CALLS] [{CALL}]"),
        &format!("```json\n{CALL}\n```"),
        &format!("```xml\n<tool_call>{CALL}</tool_call>\n```"),
        &format!("[{CALL}]"),
        CALL,
        r#"<|python_tag|>{"name": "search", "parameters": {"q": "x"}}"#,
        r#"{"type": "function", "function": {"name": "search", "arguments": "{\"q\":\"x\"}"}}"#,
        r#"<tool_call>{"name": "search", "q": "x"}</tool_call>"#,
        r#"[TOOL_CALLS]search[ARGS]{"q": "x"}"#,
        r#"<function=search>{"q": "x"}</function>"#,
        "<tool_call>\n<function=search>\n<parameter=q>\nx\n</parameter>\n</function>\n</tool_call>",
        r#"<function_calls><invoke name="search"><parameter name="q">x</parameter></invoke></function_calls>"#,
    ] {
        for text in ["", "Let me check."] {
            let reply = format!("{text}\n{written}");
            let calls = vec![Written { name: "search".into(), arguments: r#"{"q":"x"}"#.into() }];
            assert_eq!(tidy(&reply, TOOLS), Tidied { text: text.into(), calls, broken: false }, "{reply}");
            assert_eq!(streamed(&reply), text, "{reply}");
        }
    }
}

#[test]
fn several_calls_are_read_and_an_argument_may_hold_a_tag() {
    let send = r#"{"name": "send", "arguments": {"text": "`</tool_call>"}}"#;
    let tidied = tidy(&format!("<tool_call>{send}</tool_call>\n<tool_call>{CALL}</tool_call>"), TOOLS);
    let names: Vec<&str> = tidied.calls.iter().map(|call| call.name.as_str()).collect();
    assert_eq!((names, tidied.text.as_str()), (vec!["send", "search"], ""));
}

#[test]
fn a_call_that_cannot_be_read_is_broken_and_never_shown() {
    for reply in [
        r#"<tool_call>{"name": "search", "arguments": {"q": </tool_call>"#,
        r#"{"name": "search", "arguments": {"q": "#,
        "{'name': 'search', 'arguments': {'q': 'x'}}",
        "<tool_call>search\n<arg_key>q</arg_key><arg_value>x</arg_value></tool_call>",
        "<function=search><parameter=q>cut o",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>search",
        "<tool_call>",
        r#"[search(q="x")]"#,
    ] {
        assert_eq!(tidy(reply, TOOLS), Tidied { broken: true, ..Tidied::default() }, "{reply}");
        assert_eq!(streamed(reply), "", "{reply}");
    }
}

#[test]
fn an_answer_about_such_syntax_stays_as_it_is() {
    for reply in [
        &format!("Qwen writes <tool_call>{CALL}</tool_call> to call a tool."),
        &format!("Write `<tool_call>{CALL}</tool_call>`"),
        &format!("A call looks like this:\n```json\n{CALL}\n```"),
        &format!("I'll show you an example:\n```\n<tool_call>{CALL}</tool_call>\n```"),
        &format!("```json\n{CALL}\n```\nThat is the format."),
        &format!("The page says:\n> <tool_call>{CALL}</tool_call>"),
        r#"One example is <tool_call>{"name": "weather", "arguments": {}}</tool_call>"#,
        "<tool_call> is the tag that Qwen uses.",
        "Mistral starts its calls with [TOOL_CALLS]",
        "Use <think>tags</think> here",
        "A thought ends at </think> and the answer follows.",
        "Like so:\n```\n<think>\nHm\n</think>\n```",
        r#"{"name": "Ann", "arguments": ["for", "against"]}"#,
        r#"{"name": "search", "stars": 12}"#,
        "The launch (2027-01-04): at noon.",
    ] {
        assert_eq!(tidy(reply, TOOLS), Tidied { text: reply.to_owned(), ..Tidied::default() });
        assert!(reply.starts_with(&streamed(reply)), "{reply}");
    }
    let code = "See [1], a < b and `<think>`:\n```json\n{\"a\": 1}\n```\nThat is all.";
    assert_eq!(streamed(code), code);
}

#[test]
fn narration_and_acknowledgements_are_told_from_answers() {
    for text in ["Let me check.", "Sure! I’ll look that up for you.", "Searching…", "One moment."] {
        assert!(is_narration(text), "{text}");
    }
    for text in ["Noted.", "OK, done!", "I've saved that. Anything else?", "👍", ""] {
        assert!(is_acknowledgement(text), "{text}");
    }
    for text in [
        "It is 4. I'll remember that.",
        "Paris.",
        "Done deals are final.",
        "Nothing is open.",
        "Reading is a town.",
        "I'm not sure.",
        "Let me see: 4.",
        "42",
    ] {
        assert!(!is_narration(text) && !is_acknowledgement(text), "{text}");
    }
}

proptest! {
    #[test]
    fn no_mix_of_tags_panics_or_grows(pieces in prop::collection::vec(prop::sample::select(vec![
        "<think>", "</think>", "◁think▷", "<tool_call>", "</tool_call>", "<function=", "</function>", "[TOOL_CALLS]",
        "```", "`", "\n", " ", "語", "{", "[", ">", "search", "(", CALL,
    ]), 0..12)) {
        let (reply, mut live) = (pieces.concat(), Live::new(&[], TOOLS));
        let shown: usize = pieces.iter().map(|piece| live.push(piece).len()).sum();
        prop_assert!(tidy(&reply, TOOLS).text.len().max(shown) <= reply.len());
    }
}
