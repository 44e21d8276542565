//! Compaction, cache warming, and the ways back to what a prompt has no room for.

use baton_ports::model::{ModelErrorKind, Usage};
use baton_ports::tool::ToolOutput;
use baton_store::NewPrefix;
use serde_json::json;

use crate::harness::*;

/// About 1,000 tokens.
fn long(word: &str) -> String {
    format!("{word} {}", "and so on ".repeat(300))
}

/// Reports no usage, so that the engine goes by its own count.
fn notes(text: &str) -> Step {
    says(text).with(|reply| reply.usage = None)
}

/// Six turns: past `compact_above`, but not so far that it cannot wait.
async fn talked_at_length(bot: &str) -> World {
    let world =
        World::start(Files::of(&["ada"]).bot("ada", bot).fleet("limits: { compact_above: 5500 }")).await;
    world.model.allow_new_prefixes();
    for word in ["apples", "pears", "plums", "figs", "dates", "limes"] {
        world.model.script([notes("Noted.")]);
        world.say("ada", &long(word)).await;
    }
    world
}

async fn new_prefixes(world: &World) -> Vec<NewPrefix> {
    let mut found = Vec::new();
    for run in world.runs().await {
        let requests = world.store.read().await.unwrap().requests_of(run.id).await.unwrap();
        found.extend(requests.iter().filter_map(|request| request.new_prefix));
    }
    found
}

#[tokio::test]
async fn a_long_conversation_is_summed_up_once_quiet_while_its_cache_is_warm() {
    let world = talked_at_length("").await;
    let before = world.model.last().request;
    world.advance(3 * MINUTE).await;
    assert_eq!(world.model.count(), 6);

    world.model.script([says("They like fruit.")]);
    world.advance(MINUTE).await;
    let asked = world.model.last().request;
    assert!(asked.turns.starts_with(&before.turns));
    assert_eq!((asked.system, asked.tools), (before.system, before.tools));

    world.model.script([says("Yes."), says("No.")]);
    world.say("ada", "Still there?").await;
    let after = world.model.last();
    assert_has(&after.text(), "They like fruit.");
    assert_has(&after.text(), "limes");
    assert_lacks(&after.text(), "apples");
    world.say("ada", "Sure?").await;
    assert!(world.model.last().request.turns.starts_with(&after.request.turns));
    assert_eq!(new_prefixes(&world).await, [NewPrefix::First, NewPrefix::Compaction]);
    assert_eq!(world.replies("ada").await[5..], ["ada: Noted.", "ada: Yes.", "ada: No."]);
}

#[tokio::test]
async fn a_conversation_that_never_goes_quiet_is_summed_up_between_two_turns() {
    let world = talked_at_length("").await;
    world.model.answer(|seen| if seen.last().contains("summary") { says("Fruit.") } else { notes("Noted.") });
    for word in ["kiwis", "melons", "grapes"] {
        world.say("ada", &long(word)).await;
    }
    assert_has(&world.model.last().text(), "your own summary");
    assert_eq!(world.replies("ada").await, ["ada: Noted."; 9]);
}

#[tokio::test]
async fn a_summary_that_fails_changes_nothing_and_tells_nobody() {
    let world = talked_at_length("").await;
    world.model.script([fails(ModelErrorKind::Transient, "down"), notes("Yes.")]);
    world.advance(4 * MINUTE).await;
    world.say("ada", "Still there?").await;
    assert_has(&world.model.last().text(), "apples");
    assert_lacks(&world.model.last().text(), "summary");
    assert_eq!(world.replies("ada").await.len(), 7);
    assert_eq!(new_prefixes(&world).await, [NewPrefix::First]);
}

#[tokio::test]
async fn what_was_summed_up_can_still_be_recalled() {
    let world = talked_at_length("tools: [recall]").await;
    world.model.script([says("Fruit.")]);
    world.advance(4 * MINUTE).await;
    let recalls =
        calls_all(&[("recall", r#"{"query": "APPLES"}"#), ("recall", r#"{"query": "100%_ bananas"}"#)]);
    world.model.script([recalls, says("Apples.")]);
    world.say("ada", "What came first?").await;
    let seen = world.model.last();
    assert_has(seen.results()[0].unwrap(), "apples and so on");
    assert_has(seen.results()[1].unwrap(), "Nothing");
}

#[tokio::test]
async fn a_turn_that_writes_more_than_its_context_holds_goes_on_without_its_old_arguments() {
    let world =
        World::start(Files::of(&["ada"]).grant("ada", &["label"]).model("default", "context: 32000")).await;
    let write = |number: usize| {
        calls("label", json!({ "name": format!("file{number}"), "text": "word ".repeat(2400) }))
    };
    world.model.script((0..12).map(write).chain([says("All written.")]));
    world.model.allow_new_prefixes();
    assert_eq!(world.ask("ada", "Write twelve files.").await, "ada: All written.");
    let text = world.model.last().text();
    assert_has(&text, "Write twelve files.");
    assert_has(&text, "which no longer fit");
    assert_has(&text, "file0");
}

#[tokio::test]
async fn a_long_output_can_be_read_to_its_end_page_by_page() {
    let world = World::start(Files::of(&["ada"]).grant("ada", &["label"])).await;
    let output: String = (0..6000).map(|line| format!("語 {line}\n")).collect();
    world.tools.answer("label", ToolOutput::text(&output));
    world.model.script([calls("label", json!({}))]);
    world.model.answer(|seen| match seen.last().rsplit_once("read_on with id ") {
        Some((_, way)) => {
            let (id, offset) = way.trim_end_matches('.').split_once(" and offset ").unwrap();
            calls(
                "read_on",
                json!({ "id": id.parse::<u64>().unwrap(), "offset": offset.parse::<u64>().unwrap() }),
            )
        }
        None => says("Read."),
    });
    world.say("ada", "Label it.").await;

    let seen = world.model.last();
    let page = |result: &Result<&str, &str>| {
        result.unwrap().split_once(">\n").unwrap().1.split_once("\n</data>").unwrap().0.to_owned()
    };
    assert_eq!(seen.results().len(), 3);
    assert_eq!(seen.results().iter().map(page).collect::<String>(), output);
}

#[tokio::test]
async fn typing_warms_a_cold_cache_once_and_only_if_the_operator_wants_it() {
    for wanted in [false, true] {
        let world =
            World::start(Files::of(&["ada"]).fleet(&format!("budget: {{ warm_cache: {wanted} }}"))).await;
        let usage = Usage { input: 3000, output: 10, ..Usage::default() };
        world.model.answer(move |_| says("Hello.").with(|reply| reply.usage = Some(usage)));
        world.say("ada", "Hi").await;
        let first = world.model.last().request;
        for pause in [MINUTE, 10 * MINUTE, SECOND] {
            world.advance(pause).await;
            world.engine.typing("ada", "t").await.unwrap();
            world.idle().await;
        }
        assert_eq!(world.model.count(), 1 + usize::from(wanted));
        let last = world.model.last().request;
        assert_eq!((last.turns, last.max_output), (first.turns, if wanted { 16 } else { 1000 }));
        assert_eq!(world.replies("ada").await, ["ada: Hello."]);
    }
}

#[tokio::test]
async fn a_conversation_whose_last_turn_was_stopped_in_a_call_is_summed_up_too() {
    let world = talked_at_length("tools: [search]").await;
    let _never_released = world.tools.hold("search");
    world.model.script([calls("search", json!({})).with(|reply| reply.usage = None)]);
    world.say("ada", "Look it up").await;
    world.say("ada", "!stop").await;
    world.until("the call is dropped", async || world.cancelled() == 1).await;

    world.model.script([says("They like fruit.")]);
    world.advance(5 * MINUTE).await;
    assert_eq!(world.model.count(), 8);
    assert_has(&world.model.last().text(), "No result: the turn ended first.");
}

#[tokio::test]
async fn a_lead_with_long_instructions_that_hands_off_is_summed_up_before_it_forgets() {
    let instructions = format!("instructions: {}", "Be thorough. ".repeat(1460));
    let world =
        World::start(Files::team("").bot("lead", &instructions).model("default", "context: 32000")).await;
    world.model.allow_new_prefixes();
    world.model.answer(|seen| {
        let input = (seen.request.system.len() + seen.text().len()) as u64 / 4;
        let step = match seen.bot() {
            _ if seen.last().contains("your summary") && seen.text().contains("apples") => {
                says("It began with apples.")
            }
            "lead" => hands_off("scout", "Yours."),
            _ => says("Noted."),
        };
        step.with(|reply| reply.usage = Some(Usage { input, output: 10, ..Usage::default() }))
    });
    for turn in 0..40 {
        world.say("team", &format!("lead: {}", long(if turn == 0 { "apples" } else { "pears" }))).await;
        let lead = world.model.seen().into_iter().rfind(|seen| seen.bot() == "lead").unwrap();
        assert!(lead.text().contains("apples"), "it has forgotten at turn {turn}");
    }
}

#[tokio::test]
async fn a_person_does_not_wait_for_a_summary_and_what_they_say_meanwhile_is_kept() {
    let (world, hold) = (talked_at_length("").await, Hold::default());
    world.model.script([says("They like fruit.").held(&hold), notes("Here."), notes("Yes.")]);
    world.advance(4 * MINUTE).await;
    assert_eq!(world.ask("ada", "I like beans too.").await, "ada: Here.");
    hold.release();
    world.idle().await;
    world.say("ada", "Still there?").await;
    let after = world.model.last().text();
    assert!(
        after.contains("They like fruit.") && after.contains("beans") && !after.contains("apples"),
        "{after}"
    );
}

#[tokio::test]
async fn a_bot_without_recall_can_search_its_thread_once_turns_leave_its_prompt_unsummed() {
    let world = World::start(Files::of(&["ada"]).model("default", "context: 6000")).await;
    world.model.allow_new_prefixes();
    world.model.answer(|seen| match seen.last() {
        last if last.contains("your summary") => fails(ModelErrorKind::Permanent, "no"),
        last if last.contains("What came first?") => calls("recall", json!({ "query": "apples" })),
        _ => notes("Noted."),
    });
    world.submit("ada", "other", "Secret apples").await;
    for word in ["apples", "pears", "plums", "figs", "dates", "limes"] {
        world.say("ada", &long(word)).await;
        let seen = world.model.seen().into_iter().rfind(|seen| seen.last().contains(word)).unwrap();
        assert_ne!(seen.text().contains("apples"), seen.tools().contains(&"recall"), "{word}");
    }
    world.say("ada", "What came first?").await;
    let found =
        world.model.seen().into_iter().rfind(|seen| seen.last().contains("earlier messages")).unwrap();
    assert_has(found.last(), "apples and so on");
    assert_lacks(found.last(), "Secret");
}
