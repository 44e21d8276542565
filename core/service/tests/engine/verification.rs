//! No claim is posted without evidence, whatever the model does.

use baton_ports::model::ToolChoice;
use baton_ports::tool::{Page, ToolOutput};
use baton_service::api::{Earlier, Submission};
use serde_json::json;

use crate::harness::*;

const URL: &str = "https://example.org/bridge";
const FREE: &str = "Crossing the bridge has been free for every vehicle since the year 2019.";
const LENGTH: &str = "The bridge is 1,340 metres long, which makes it the longest in the region.";
const INVENTED: &str = "Yes, according to the official website it costs 5 euros.";
const QUESTION: &str = "Does the bridge cost 5 euros?";

fn agent(settings: &str) -> Files {
    Files::of(&[]).bot("ask", &format!("kind: mention\n{settings}"))
}

async fn start(files: Files) -> World {
    let world = World::start(files).await;
    let text = format!("{FREE}\n{LENGTH}");
    let page = Page { requested: URL.into(), url: URL.into(), title: "Bridge".into(), text: text.clone() };
    world.tools.answer("search", ToolOutput { links: vec![URL.into()], ..ToolOutput::text("A snippet.") });
    world.tools.answer("browse", ToolOutput { pages: vec![page], ..ToolOutput::text(text) });
    world
}

fn cites(passages: &[u32], text: &str) -> Step {
    calls("answer", json!({ "passages": passages, "text": text }))
}

fn searches() -> Step {
    calls("search", json!({ "queries": ["bridge toll"] }))
}

fn browses() -> Step {
    calls("browse", json!({ "urls": [URL] }))
}

/// Puts `said` in the thread without an answer to it.
async fn after_hearing(world: &World, said: &str, question: &str) {
    let earlier = vec![Earlier { by_bot: false, text: said.to_owned() }];
    let (to, thread, text) = ("ask".to_owned(), "t".to_owned(), question.to_owned());
    world.engine.submit(Submission { to, thread, text, earlier, ..Submission::default() }).await.unwrap();
    world.idle().await;
}

#[tokio::test]
async fn code_searches_for_a_model_that_does_not_and_it_cites_by_number() {
    let quoting =
        calls("answer", json!({ "text": INVENTED, "evidence": [{ "url": URL, "quote": INVENTED }] }));
    for unresearched in [says(INVENTED), cites(&[], INVENTED), cites(&[1], INVENTED), quoting] {
        let world = start(agent("")).await;
        world.model.script([unresearched, cites(&[1], "No, it is free, and not 5 euros.")]);
        world.say("ask", QUESTION).await;

        assert_eq!(world.tools.calls("search"), [json!({ "queries": ["bridge cost 5 euros"] })]);
        assert_has(world.model.last().last(), &format!("[1] {FREE}\n[2] {LENGTH}"));
        assert_eq!(world.replies("ask").await, [format!("ask: No, it is free, and not 5 euros.\n{URL}")]);
        assert!(world.model.seen().iter().all(|seen| seen.request.choice == ToolChoice::Required));
    }
}

#[tokio::test]
async fn a_model_that_insists_gets_no_word_of_its_claim_posted() {
    let named = cites(&[2], "The bridge is the longest that Northern Steel has built, for many euros.");
    for claim in [
        named,
        says(INVENTED),
        cites(&[1], INVENTED),
        cites(&[9], INVENTED),
        cites(&[2], "It costs 7 euros."),
    ] {
        for question in [QUESTION, "bridge toll 5 euros", "Thanks! And the toll?"] {
            let (world, claim) = (start(agent("")).await, claim.clone());
            world.model.answer(move |_| claim.clone());
            world.say("ask", question).await;

            let reply = only(world.replies("ask").await);
            assert!(reply.contains("could not verify") && !reply.contains("euros"), "{reply}");
        }
    }
}

#[tokio::test]
async fn codes_calls_pass_the_rules_and_an_empty_search_is_told() {
    let world = start(agent("").fleet("rules: [{ name: closed, deny: 'tool == \"browse\"' }]")).await;
    world.model.script([says(INVENTED)]);
    world.say("ask", QUESTION).await;
    assert_eq!(world.tools.calls("browse").len(), 0);

    let failed = "ask: I could not verify an answer, because I was unable to search or to open a page.";
    assert_eq!(world.replies("ask").await, [failed]);
    for (output, reply) in [
        (ToolOutput::error("The engine is down."), failed),
        (
            ToolOutput::text("No results."),
            "ask: I could not verify an answer: I found no page that gives one.",
        ),
    ] {
        let world = start(agent("")).await;
        world.tools.answer("search", output);
        world.model.script([says(INVENTED)]);
        world.say("ask", QUESTION).await;
        assert_eq!(world.replies("ask").await, [reply]);
    }
}

#[tokio::test]
async fn a_model_that_only_searched_is_told_once_and_then_its_results_are_opened() {
    let world = start(agent("")).await;
    world.model.script([searches(), says("It is free."), says("It is free."), says("It is free [1].")]);
    world.say("ask", QUESTION).await;

    assert_eq!(
        (world.tools.calls("search").len(), &only(world.tools.calls("browse"))["urls"]),
        (1, &json!([URL]))
    );
    assert_eq!(world.replies("ask").await, [format!("ask: It is free.\n{URL}")]);
}

#[tokio::test]
async fn citing_nothing_says_that_the_pages_do_not_answer() {
    let world = start(agent("")).await;
    world.model.script([browses(), cites(&[], "It was probably built by the army.")]);
    world.say("ask", "Who built the bridge?").await;

    assert_eq!(
        world.replies("ask").await,
        ["ask: I could not verify an answer: I found no page that gives one."]
    );
}

#[tokio::test]
async fn a_number_from_an_earlier_turn_names_nothing() {
    let world = start(agent("")).await;
    world.model.script([
        browses(),
        cites(&[1], "Free."),
        browses(),
        cites(&[2], "Long."),
        cites(&[4], "Long."),
    ]);
    world.say("ask", QUESTION).await;
    world.say("ask", "How long is it?").await;

    assert_has(world.model.last().error(), "There is no passage 2. Choose from 3 to 4.");
    assert_eq!(world.replies("ask").await[1], format!("ask: Long.\n{URL}"));
}

#[tokio::test]
async fn thanks_get_a_friendly_line_and_never_a_claim() {
    let sorted_as_chat = vec![says(INVENTED), says("CHAT")];
    for (message, steps, reply) in [
        ("Thanks!", vec![says(&format!("You're welcome! {INVENTED}"))], "You're welcome!"),
        (
            "Merci beaucoup",
            vec![cites(&[], INVENTED)],
            "Avec plaisir ! Demandez-moi ce que vous voulez vérifier.",
        ),
        ("you saved my day", sorted_as_chat, "Happy to help. Ask me anything that you want checked."),
    ] {
        let world = start(agent("")).await;
        world.model.script(steps);
        world.say("ask", message).await;

        assert_eq!(world.replies("ask").await, [format!("ask: {reply}")]);
        assert_eq!(world.tools.calls("search").len(), 0);
    }
}

#[tokio::test]
async fn the_thread_shows_what_was_said_and_not_that_it_is_true() {
    let said = "The bridge costs 5 euros now.";
    let world = start(agent("")).await;
    world.model.script([says("Someone said that the bridge costs 5 euros.")]);
    after_hearing(&world, said, "Summarise this, please").await;
    let retold = "ask: From this thread, not checked: Someone said that the bridge costs 5 euros.";
    assert_eq!(world.replies("ask").await, [retold]);

    for (question, claim) in [
        ("Is that true?", "Yes, it costs 5 euros."),
        ("Summarise this", "The bridge costs 7 euros."),
        ("Summarise this", "The bridge was named. Paris lies in France."),
    ] {
        let world = start(agent("")).await;
        world.model.answer(move |_| says(claim));
        after_hearing(&world, said, question).await;

        assert_eq!(world.tools.calls("search"), [json!({ "queries": ["bridge costs 5 euros now"] })]);
        assert_has(&only(world.replies("ask").await), "could not verify");
    }
}

#[tokio::test]
async fn what_a_question_needs_is_asked_apart_from_the_reply_and_doubt_means_evidence() {
    for (sorted, is_retold) in [("Thread.", true), ("FACT", false), ("THREAD or FACT", false), ("", false)] {
        let world = start(agent("")).await;
        world.model.script([says("We chose the bridge."), says(sorted), cites(&[], "")]);
        after_hearing(&world, "Let us take the bridge.", "What did we choose?").await;

        let sorter = world.model.seen()[1].request.clone();
        assert!(!format!("{sorter:?}").contains("We chose"));
        assert_eq!(only(world.replies("ask").await).contains("We chose"), is_retold, "{sorted}");
    }
}

#[tokio::test]
async fn after_search_leaves_it_to_the_model() {
    let world = start(agent("evidence: after_search")).await;
    world.model.script([says("Roses are red.")]);
    world.say("ask", "Write a poem").await;

    assert_eq!(world.replies("ask").await, ["ask: Roses are red."]);
}

#[tokio::test]
async fn a_research_leader_that_convenes_no_panel_is_checked_too() {
    let world = start(Files::of(&[]).bot("sage", "kind: research")).await;
    world.model.answer(|_| says(INVENTED));
    world.say("sage", QUESTION).await;

    assert_has(&only(world.replies("sage").await), "could not verify");
}

#[tokio::test]
async fn a_small_model_is_made_to_search_and_to_answer_and_code_opens_the_pages() {
    let team = Files::of(&[])
        .bot("lead", "")
        .bot("scout", "tools: [search, browse]\nexamples: [Who built it?]")
        .fleet("rooms: { team: { bots: [lead, scout], lead: lead } }");
    let world = start(team.model("default", "small: true")).await;
    world.model.script([hands_off("scout", "How long?"), searches(), cites(&[2], "It is 1,340 m long.")]);
    world.say("team", "How long is the bridge?").await;

    let [lead, search, answer] = &world.model.seen()[..] else { panic!("three requests") };
    assert_has(&lead.request.system, r#"{"to": "scout", "note": "Who built it?"}"#);
    let forced = |tool: &str| ToolChoice::Only(tool.to_owned());
    assert_eq!([&search.request.choice, &answer.request.choice], [&forced("search"), &forced("answer")]);
    assert!(!answer.text().contains("A snippet."));
    assert_eq!(world.replies("team").await[1], format!("scout: It is 1,340 m long.\n{URL}"));
}

#[tokio::test]
async fn a_model_without_tools_is_shown_the_pages_and_quoted_for_if_it_cannot_cite() {
    let nearest = format!("I could not verify an answer of my own, but the nearest passage says: “{LENGTH}”");
    for (written, reply) in [("It is 1,340 m [2].", "It is 1,340 m."), ("It is 2 km.", &nearest)] {
        let world = start(agent("").model("default", "tools: false")).await;
        world.model.answer(move |_| says(written));
        world.say("ask", "How long is the bridge?").await;

        let first = &world.model.seen()[0];
        assert_eq!(first.tools().len(), 0);
        assert_has(first.last(), &format!("[2] {LENGTH}"));
        assert_eq!(world.replies("ask").await, [format!("ask: {reply}\n{URL}")]);
    }
}

#[tokio::test]
async fn a_reply_that_waits_to_be_sorted_outlives_a_restart() {
    let mut world = start(agent("")).await;
    world.model.script([says("Any time!"), says("CHAT").held(&Hold::default()), says("CHAT")]);
    world.say("ask", "you saved my day").await;
    world.restart().await;

    assert_eq!(world.replies("ask").await, ["ask: Any time!"]);
}

#[tokio::test]
async fn a_small_model_only_greets_a_greeting_and_code_posts_its_reminder() {
    let world = start(Files::of(&[]).bot("lead", "tools: [follow_up]").model("default", "small: true")).await;
    let later = calls("follow_up", json!({ "note": "Check the oven.", "deadline": "20m" }));
    world.model.script([says("Hello!"), later, says("I will.")]);
    world.say("lead", "Good morning!").await;
    world.say("lead", "Okay").await;
    world.advance(std::time::Duration::from_secs(20 * 60)).await;

    let choices = Vec::from_iter(world.model.seen().into_iter().map(|seen| seen.request.choice));
    assert_eq!(choices, [ToolChoice::None, ToolChoice::Auto, ToolChoice::None]);
    assert_has(&world.replies("lead").await[2], "Reminder: Check the oven.");
}
