//! The mention agent: code checks the evidence, and what fails is withheld.

use baton_ports::model::ModelErrorKind::{Permanent, Transient};
use baton_ports::tool::{Page, ToolOutput};
use baton_service::api::Activity;
use serde_json::json;

use crate::harness::*;

const URL: &str = "https://example.org/tower";
const QUOTE: &str = "The tower is 330 metres tall.";
const SNIPPET: &str = "The tower is painted every week.";
const UNVERIFIED: &str =
    "ask: I could not verify an answer against the pages I opened, so I am not giving one.";

fn agent(settings: &str) -> Files {
    Files::of(&[]).bot("ask", &format!("kind: mention\n{settings}"))
}

fn checked() -> Files {
    agent("checker: judge").model("judge", "")
}

async fn start(files: Files) -> World {
    let world = World::start(files).await;
    let text = format!("It was built for a fair.\n\n{QUOTE}\n\nMany people visit.");
    let page = Page { requested: URL.into(), url: URL.into(), title: "Tower".into(), text };
    world.tools.answer("search", ToolOutput { links: vec![URL.into()], ..ToolOutput::text(SNIPPET) });
    world.tools.answer("browse", ToolOutput { pages: vec![page], ..ToolOutput::text(QUOTE) });
    world
}

fn answers(text: &str, quote: &str) -> Step {
    calls("answer", json!({ "text": text, "evidence": [{ "url": URL, "quote": quote }] }))
}

/// The model searches, browses, and then goes on with `steps`. Gives the one reply.
async fn researched(world: &World, steps: impl IntoIterator<Item = Step>) -> String {
    world.model.script([calls("search", json!({})), calls("browse", json!({}))].into_iter().chain(steps));
    world.say("ask", "How tall is the tower?").await;
    only(world.replies("ask").await)
}

#[tokio::test]
async fn a_verified_answer_is_plain_text_with_its_source_and_is_never_streamed() {
    let world = start(agent("")).await;
    let mut activity = world.engine.subscribe();
    let reply = researched(&world, [answers("It is **330** metres.", QUOTE).after_streaming("Hm.")]).await;

    assert_eq!(reply, format!("ask: It is 330 metres.\n{URL}"));
    assert_eq!(world.model.last().tools(), ["answer", "browse", "search"]);
    assert!(
        !std::iter::from_fn(|| activity.try_recv().ok()).any(|heard| matches!(heard, Activity::Text { .. }))
    );
}

#[tokio::test]
async fn a_failed_check_goes_back_to_the_model_with_its_reason() {
    let world = start(agent("")).await;
    let reply = researched(&world, [answers("Weekly.", SNIPPET), answers("Tall.", QUOTE)]).await;

    assert_has(world.model.last().error(), &format!("is not in {URL}"));
    assert_eq!(reply, format!("ask: Tall.\n{URL}"));
}

#[tokio::test]
async fn after_two_failed_checks_the_text_is_withheld() {
    let invented = answers("It is gold.", "The tower is made of solid gold.");
    let unquoted = calls("answer", json!({ "text": "It is gold.", "evidence": [] }));
    for failing in [invented, unquoted, answers("It is gold.", "The tower"), says("It is gold.")] {
        let world = start(agent("")).await;
        assert_eq!(researched(&world, [failing.clone(), failing]).await, UNVERIFIED);
    }
}

#[tokio::test]
async fn a_page_that_an_earlier_run_opened_is_not_evidence() {
    let world = start(agent("")).await;
    researched(&world, [answers("Tall.", QUOTE)]).await;
    world.tools.answer("search", ToolOutput::text("No results."));
    world.model.script([answers("Still tall.", QUOTE)]);
    world.say("ask", "Sure?").await;

    assert_eq!(
        world.replies("ask").await[1],
        "ask: I could not verify an answer: I found no page that gives one."
    );
}

#[tokio::test]
async fn the_opened_pages_and_the_failed_checks_outlive_a_restart() {
    let mut world = start(agent("")).await;
    let held = answers("Tall.", QUOTE).held(&Hold::default());
    world.model.script([calls("browse", json!({})), says("Gold."), held, answers("Gold.", SNIPPET)]);
    world.say("ask", "How tall?").await;
    world.restart().await;
    assert_eq!(world.replies("ask").await, [UNVERIFIED]);

    let held = answers("Tall.", QUOTE).held(&Hold::default());
    world.model.script([calls("browse", json!({})), held, answers("Tall.", QUOTE)]);
    world.say("ask", "How tall?").await;
    world.restart().await;
    assert_eq!(world.replies("ask").await[1], format!("ask: Tall.\n{URL}"));
}

#[tokio::test]
async fn a_stray_figure_is_queried_once_and_then_stands_only_if_it_follows_from_the_quotes() {
    let world = start(agent("")).await;
    let reply = researched(&world, vec![answers("It is 1083 feet.", QUOTE); 2]).await;

    assert_has(world.model.last().error(), "not in what you cite: 1083");
    assert_eq!(reply, format!("ask: It is 1083 feet.\n{URL}"));

    let world = start(agent("")).await;
    assert_eq!(researched(&world, vec![answers("It is 412 metres.", QUOTE); 3]).await, UNVERIFIED);
}

#[tokio::test]
async fn a_long_answer_is_sent_back_once_and_then_cut_at_a_sentence_with_its_link_whole() {
    let world = start(agent("")).await;
    let reply = researched(&world, vec![answers(&"The tower is very tall. ".repeat(40), QUOTE); 2]).await;

    assert_has(world.model.last().error(), "Too long");
    assert!(reply.ends_with(&format!("tall.\n{URL}")), "{reply}");
    assert!((500..=550).contains(&reply.trim_start_matches("ask: ").chars().count()));
}

#[tokio::test]
async fn small_talk_carries_no_source_unless_every_answer_needs_evidence() {
    let world = start(agent("")).await;
    world.model.script([says("Hello!")]);
    world.say("ask", "Hi").await;
    assert_eq!(world.replies("ask").await, ["ask: Hello!"]);

    let world = start(agent("evidence: always")).await;
    world.model.script([says("Hello!"), says("Hello!"), calls("answer", json!({ "text": "Hello!" }))]);
    world.say("ask", "Hi").await;
    assert_eq!(world.replies("ask").await, [UNVERIFIED]);
}

#[tokio::test]
async fn a_checker_sees_only_the_case_and_can_send_an_answer_back() {
    let world = start(checked()).await;
    let (wrong, right) = (answers("It is short.", QUOTE), answers("It is tall.", QUOTE));
    let reply =
        researched(&world, [wrong, says("UNSUPPORTED: it says tall"), right, says("**Supported**")]).await;

    let [.., first_check, second_try, _] = &world.model.seen()[..] else { panic!("six requests") };
    assert_eq!((first_check.model.as_str(), first_check.request.turns.len()), ("judge", 1));
    assert_has(first_check.last(), QUOTE);
    assert_has(second_try.error(), "it says tall");
    assert_eq!(reply, format!("ask: It is tall.\n{URL}"));
}

#[tokio::test]
async fn an_answer_waits_for_a_checker_that_is_down_and_is_withheld_if_it_fails() {
    let world = start(checked()).await;
    world.model.script([calls("browse", json!({})), answers("It is tall.", QUOTE)]);
    world.model.script([fails(Transient, "503"), fails(Permanent, "bad key")]);
    world.say("ask", "How tall?").await;
    world.advance(SECOND).await;

    assert_eq!(world.model.last().model, "judge");
    assert_eq!(world.replies("ask").await, ["baton: ask could not finish: bad key."]);
}

#[tokio::test]
async fn a_checker_has_its_own_chain_of_fallbacks() {
    let files = checked().model("default", "fallback: spare").model("judge", "fallback: deputy");
    let world = start(files.model("spare", "").model("deputy", "")).await;
    world.model.script([fails(Permanent, "no credit")]);
    researched(&world, [answers("It is tall.", QUOTE), says("SUPPORTED")]).await;

    assert_eq!(world.model.last().model, "judge");
}

#[tokio::test]
async fn the_platforms_limit_shapes_the_reply() {
    let world = World::on_platform(agent("").account("ask"), |allows| allows.max_reply = Some(280)).await;
    world.model.answer(|_| says(&"Good morning to you. ".repeat(19)));
    world.post(member("ann"), thread("1"), "@ask hi").await;

    assert!((250..=280).contains(&only(world.chat.posts()).delivery.part.text.chars().count()));
}
