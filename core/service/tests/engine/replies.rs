//! What becomes of a reply that is untidy, too long, or written beside a call.

use baton_ports::tool::ToolOutput;
use baton_service::CUT_SIGN;
use baton_service::api::{Activity, Submission};
use serde_json::json;

use crate::harness::*;

const SEARCH: &str = r#"<tool_call>{"name": "search", "arguments": {"q": "tide"}}</tool_call>"#;

fn ada() -> Files {
    Files::of(&["ada"]).grant("ada", &["search", "deploy", "remember"])
}

fn beside(text: &str, tool: &str) -> Step {
    calls(tool, json!({ "text": "They like tea." })).with(|reply| reply.text = text.to_owned())
}

fn steps() -> String {
    (1..=70).map(|step| format!("Step {step} is to wait.")).collect::<Vec<_>>().join("\n")
}

/// The text that is streamed in answer to one message, and the messages.
async fn exchange(world: &World) -> (String, Vec<baton_service::api::MessageView>) {
    let submission =
        Submission { to: "ada".into(), thread: "t".into(), text: "Go".into(), ..Submission::default() };
    let mut exchange = world.engine.exchange(submission).await.unwrap();
    let (mut streamed, mut messages) = (String::new(), Vec::new());
    while let Some(activity) = exchange.next().await.unwrap() {
        match activity {
            Activity::Text { text, .. } => streamed += &text,
            Activity::Retract { .. } => streamed += "(retracted)",
            Activity::Message { message, .. } => messages.push(message),
            _ => {}
        }
    }
    (streamed, messages)
}

#[tokio::test]
async fn an_answer_beside_a_call_is_delivered_unless_the_final_text_stands_alone() {
    for (text, tool, last, posted) in [
        ("Brew it for 3 minutes.", "remember", "Noted.", "Brew it for 3 minutes.\n\nNoted."),
        ("4.", "remember", "I've saved that.", "4.\n\nI've saved that."),
        ("Drei Minuten ziehen lassen.", "remember", "Notiert.", "Drei Minuten ziehen lassen.\n\nNotiert."),
        ("Brew it for 3 minutes.", "search", "", "Brew it for 3 minutes."),
        ("Three minutes.", "remember", "Brew it for three minutes.", "Brew it for three minutes."),
        ("It is probably 2 minutes, from memory.", "search", "3 minutes.", "3 minutes."),
        ("Let me check.", "search", "Done.", "Done."),
        ("I'll remember that.", "remember", "Noted.", "Noted."),
    ] {
        let world = World::start(ada()).await;
        world.model.script([beside(text, tool), says(last)]);
        world.say("ada", "How long?").await;

        assert_eq!(world.replies("ada").await, [format!("ada: {posted}")]);
    }
}

#[tokio::test]
async fn a_claim_beside_a_call_that_fails_is_not_posted_and_the_model_is_told() {
    let world = World::start(ada()).await;
    world.tools.answer("deploy", ToolOutput::error("no"));
    world.model.script([beside("Version 2 is live.", "deploy"), says("Noted.")]);
    world.say("ada", "Ship").await;

    assert_has(world.model.last().error(), "[Baton] What you wrote beside this call was not delivered.");
    assert_eq!(world.replies("ada").await, ["ada: Noted."]);
}

#[tokio::test]
async fn the_mention_agents_text_beside_a_call_is_never_posted() {
    let world = World::start(Files::of(&["ada"]).bot("ada", "kind: mention")).await;
    world.model.script([beside("It costs 5 euros.", "search")]);
    world.model.answer(|_| says(""));
    world.say("ada", "Is the bridge free?").await;

    assert_lacks(&only(world.replies("ada").await), "euros");
}

#[tokio::test]
async fn a_long_reply_is_cut_visibly_and_attached_whole() {
    let world = World::start(ada().bot("ada", "max_reply: 200").account("ada")).await;
    world.model.answer(|_| says(&steps()));
    world.post(member("ann"), thread("1"), "@ada how?").await;

    let [text, file] = &world.chat.posts()[..] else { panic!("two posts") };
    let text = &text.delivery.part.text;
    assert!(text.ends_with(&format!("to wait.{CUT_SIGN}")) && text.len() <= 200, "{text}");
    assert_eq!(file.delivery.part.files[0].bytes, steps());

    let message = only(exchange(&world).await.1);
    assert_eq!((&message.text, only(message.files.clone()).size), (text, steps().len() as u64));
}

#[tokio::test]
async fn where_a_post_is_limited_a_long_reply_ends_in_an_ellipsis() {
    let world = World::on_platform(ada().account("ada"), |allows| allows.max_reply = Some(40)).await;
    world.model.script([says(&steps())]);
    world.post(member("ann"), thread("1"), "@ada how?").await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: Step 1 is to wait.\nStep 2 is to wait…"]);
}

#[tokio::test]
async fn a_call_written_as_text_is_run_and_neither_it_nor_a_thought_is_shown_or_kept() {
    let world = World::start(ada()).await;
    let first = says(SEARCH).with(|reply| reply.opaque = Some(json!(SEARCH)));
    world.model.script([
        first,
        says("<think>Hmm.</think> ada (2027-01-04T09:00:00Z): At noon."),
        says("Yes."),
    ]);
    let (streamed, messages) = exchange(&world).await;
    world.say("ada", "Sure?").await;

    assert_eq!(world.tools.calls("search"), [json!({ "q": "tide" })]);
    assert_eq!((streamed.as_str(), only(messages).text.as_str()), ("At noon.", "At noon."));
    for left_out in ["<tool_call>", "Hmm", "ada ("] {
        assert_lacks(&format!("{:?}", world.model.last().request.turns), left_out);
    }
}

#[tokio::test]
async fn a_thought_that_only_its_end_gives_away_is_taken_back() {
    let world = World::start(ada()).await;
    world.model.script([says("Hmm.\n</think>\nAt noon.")]);
    let (streamed, messages) = exchange(&world).await;

    assert_eq!((streamed.as_str(), only(messages).text.as_str()), ("Hmm.\n(retracted)", "At noon."));
}

#[tokio::test]
async fn a_written_call_passes_the_gate_and_nobody_elses_text_is_read_for_calls() {
    let world = World::start(ada().fleet("rules: [{ name: no, deny: tool == 'search' }]")).await;
    world.tools.answer("deploy", ToolOutput::text(SEARCH.replace("search", "deploy")));
    world.model.script([calls("deploy", json!({})), says(SEARCH), says("I may not.")]);
    world.say("ada", &SEARCH.replace("search", "deploy")).await;

    assert_has(world.model.last().error(), "forbids it");
    assert_eq!((world.tools.calls("search").len(), world.tools.calls("deploy").len()), (0, 1));
}

#[tokio::test]
async fn a_broken_written_call_is_asked_for_again_twice() {
    let world = World::start(ada()).await;
    world.model.answer(|_| says(r#"<tool_call>{"name": "search", "arguments": {"#));
    world.say("ada", "Go").await;

    assert_eq!(world.model.count(), 3);
    assert_has(world.model.last().last(), "could not be read");
    assert_has(&only(world.replies("ada").await), "could not finish: the model kept writing tool calls");
}

#[tokio::test]
async fn arguments_are_converted_before_a_rule_sees_them() {
    let rule = "rules: [{ name: no, deny: \"tool == 'send' && args.choices == ['7']\" }]";
    let world = World::start(ada().fleet(rule)).await;
    let sends = [
        ("send", r#"{"text": "Pick", "choices": 7}"#),
        ("send", r#"{"text": 8, "choices": "['a', 'b']"}"#),
        ("remember", r#"{"text": "Tea", "replaces": "the last"}"#),
    ];
    world.model.script([calls_all(&sends), says("")]);
    world.say("ada", "Go").await;

    let seen = world.model.last();
    assert_has(seen.results()[0].unwrap_err(), "forbids it");
    assert_has(seen.results()[2].unwrap_err(), "`replaces` must be a whole number");
    assert_eq!(world.replies("ada").await, ["ada: 8\n1. a\n2. b"]);
}

#[tokio::test]
async fn an_approver_reads_the_arguments_in_the_order_of_their_names() {
    let world = World::start(ada().fleet("rules: [{ name: ask, require: tool == 'deploy' }]")).await;
    world.model.script([calls_all(&[("deploy", r#"{"why": "x", "env": "live"}"#)])]);
    world.say("ada", "Go").await;

    assert_has(&only(world.replies("ada").await), "\"env\": \"live\",\n  \"why\"");
}
