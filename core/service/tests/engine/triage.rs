//! Triage advises and code decides. The back end here is a small model, which the tests script.

use baton_ports::model::ModelErrorKind;
use baton_service::api::Decided;
use baton_store::RunState;
use http::HeaderMap;

use crate::harness::*;

const SECRET: &str = "a-webhook-secret-for-tests";

fn with_triage(files: Files, modes: &str) -> Files {
    files.model("small", "context: 8000").fleet(&format!("triage: {{ model: small, {modes} }}"))
}

fn picks(choice: &str) -> Step {
    says(&format!(r#"{{"choice": {choice}, "confidence": 0.9}}"#))
}

async fn room(modes: &str) -> World {
    World::start(with_triage(Files::team("listen: all").account("lead"), modes)).await
}

#[tokio::test]
async fn it_starts_in_shadow_mode_where_its_advice_is_only_recorded() {
    let world = room("").await;
    world.model.script([picks("\"scout\""), says("On it.")]);
    world.say("team", "Find the source.").await;
    assert_eq!(world.replies("team").await, ["lead: On it."]);
    let advice = only(world.engine.advice(None).await.unwrap());
    assert_eq!(
        (advice.question.as_str(), advice.verdict.as_str(), advice.followed),
        ("route", "scout (0.90)", false)
    );

    world.say("team", "!status").await;
    assert_has(
        &world.replies("team").await[1],
        "not yet on for: wake (shadow), route (shadow), topic (shadow)",
    );
}

#[tokio::test]
async fn switched_on_it_picks_the_bot_for_a_new_thread_but_not_against_a_mention() {
    let world = room("route: on").await;
    world.model.script([picks("\"scout\""), says("Found."), says("More."), says("Drafted.")]);
    for text in ["Find the source.", "And another?", "@writer write it up"] {
        world.say("team", text).await;
    }
    assert_eq!(world.replies("team").await, ["scout: Found.", "scout: More.", "writer: Drafted."]);
}

#[tokio::test]
async fn chatter_that_is_for_no_bot_wakes_none_and_leaves_the_thread_unowned() {
    let world = room("route: on").await;
    world.model.script([picks("null")]);
    world.post(member("ann"), thread("lunch"), "Pizza, anyone?").await;
    assert_eq!((world.model.count(), world.states().await), (1, vec![RunState::Skipped]));
    assert_eq!(
        world.store.read().await.unwrap().thread_at(&thread("lunch")).await.unwrap().unwrap().owner,
        None
    );
}

#[tokio::test]
async fn on_doubt_a_failure_or_a_time_out_the_lead_answers() {
    let (world, hold) = (room("route: on").await, Hold::default());
    let doubts = [
        says("Hard to say."),
        picks("\"root\""),
        fails(ModelErrorKind::Transient, "down"),
        picks("\"scout\"").held(&hold),
    ];
    for (number, doubt) in doubts.into_iter().enumerate() {
        world.model.script([doubt, says("Here.")]);
        world.submit("team", &number.to_string(), "Hm.").await;
        world.idle().await;
        world.advance(5 * SECOND).await;
        world
            .until("it is answered", async || !world.replies_in("team", &number.to_string()).await.is_empty())
            .await;
        assert_eq!(world.replies_in("team", &number.to_string()).await, ["lead: Here."]);
    }
}

#[tokio::test]
async fn it_cannot_give_a_guest_a_bot_that_is_closed_to_guests() {
    let files = Files::team("listen: all").account("lead").bot("lead", "open_to: anyone");
    let world = World::start(with_triage(files, "route: on")).await;
    world.model.script([picks("\"scout\""), says("Hello.")]);
    world.post(guest("gus"), thread("g"), "Get me scout.").await;
    assert_eq!(world.model.last().bot(), "lead");
}

#[tokio::test]
async fn a_new_topic_after_a_pause_starts_without_the_old_turns() {
    let world = World::start(with_triage(Files::of(&["ada"]), "topic: on")).await;
    world.model.allow_new_prefixes();
    world.model.script([
        says("Boil it."),
        picks("\"same\""),
        says("Until it is soft."),
        picks("null"),
        says("In April."),
    ]);
    world.say("ada", "How do I cook rice?").await;
    world.advance(HOUR).await;
    world.say("ada", "For how long?").await;
    assert_has(&world.model.last().text(), "rice");
    world.advance(HOUR).await;
    world.say("ada", "When are taxes due?").await;
    assert_lacks(&world.model.last().text(), "rice");
    assert_eq!(world.replies("ada").await.len(), 3);
}

fn watcher(modes: &str) -> Files {
    let routine = "routines: [{ name: bugs, webhook: desk, prompt: Tell the team., \
                   triage: { wake: [The site is down, Checkout fails], skip: [Thanks!] } }]";
    let files = Files::of(&["ada"])
        .bot("ada", routine)
        .fleet(&format!("webhooks: {{ desk: {{ verify: bearer, secret: {SECRET} }} }}"));
    with_triage(files, modes)
}

#[tokio::test]
async fn an_event_that_is_not_worth_a_wake_is_recorded_and_costs_no_bot() {
    for (modes, outcome, bots) in [("wake: on", Decided::Triaged, 0), ("", Decided::Fired, 1)] {
        let world = World::start(watcher(modes)).await;
        world.model.script([picks("null"), says("")]);
        let headers = HeaderMap::from_iter([(
            http::header::AUTHORIZATION,
            format!("Bearer {SECRET}").parse().unwrap(),
        )]);
        world
            .engine
            .webhook("desk", &headers, br#"{"ticket": {"id": 7, "subject": "Nice work"}}"#)
            .await
            .unwrap();
        world.idle().await;

        assert_has(world.model.seen()[0].last(), "\nNice work\n");
        assert_eq!(world.model.bots().iter().filter(|bot| *bot == "ada").count(), bots);
        let event = only(world.engine.routine_events("bugs", None, None).await.unwrap());
        assert_eq!(event.outcome, outcome);
        assert_has(&event.why, "nobody (0.90)");
        assert!(world.engine.spend().await.unwrap().by_item["triage:small"] > 0.0);
    }
}

#[tokio::test]
async fn each_example_is_scored_without_itself_and_the_mistakes_are_shown() {
    let world = World::start(watcher("")).await;
    world.model.answer(|_| picks("\"wake\""));
    let score = only(world.engine.score_triage().await.unwrap());
    assert_eq!((score.examples, score.right), (3, 2));
    let mistake = only(score.mistakes);
    assert_eq!([mistake.text, mistake.expected, mistake.got], ["Thanks!", "nobody", "wake"]);
    assert_lacks(&world.model.seen()[0].request.system, "The site is down");
    assert_has(&world.model.seen()[0].request.system, "Checkout fails");
}

#[tokio::test]
async fn it_is_shown_each_bots_examples_and_what_the_room_ignores() {
    let files = Files::team("ignore: [Lunch is here]").bot("scout", "examples: [Who said this first]");
    let world = World::start(with_triage(files, "route: on")).await;
    world.model.script([picks("\"scout\""), says("Found.")]);
    world.say("team", "Find the source.").await;
    let asked = world.model.seen().remove(0);
    assert_eq!(asked.model, "small");
    assert_has(&asked.request.system, "Who said this first");
    assert_has(&asked.request.system, "Lunch is here");
}

#[tokio::test]
async fn a_longer_time_out_lets_slow_advice_count() {
    let (world, hold) = (room("route: on, timeout: 1m").await, Hold::default());
    world.model.script([picks("\"scout\"").held(&hold), says("Found.")]);
    world.say("team", "Find the source.").await;
    world.advance(59 * SECOND).await;
    hold.release();
    world.until("it is answered", async || !world.replies("team").await.is_empty()).await;
    assert_eq!(world.replies("team").await, ["scout: Found."]);
}

#[tokio::test]
async fn a_correction_is_an_example_until_it_is_taken_back_or_its_message_is_deleted() {
    let world = room("route: on").await;
    world.model.answer(|seen| if seen.tools().is_empty() { picks("\"scout\"") } else { says("On it.") });
    let post = world.post(member("ann"), thread("1"), "Polish my toast").await;
    let given = only(world.engine.advice(None).await.unwrap());
    assert_eq!(
        (given.text.as_str(), given.choices.join(" ")),
        ("Polish my toast", "lead scout writer nobody".to_owned())
    );
    assert!(world.engine.correct_advice(given.id, Some("zed")).await.is_err());

    let is_an_example = async |number: &str| {
        world.post(member("bob"), thread(number), "Another").await;
        format!("{:?}", world.model.seen().into_iter().rfind(|seen| seen.tools().is_empty()).unwrap().request)
            .contains("toast")
    };
    for (choice, number) in [(Some("writer"), "2"), (None, "3"), (Some("nobody"), "4")] {
        world.engine.correct_advice(given.id, choice).await.unwrap();
        assert_eq!(is_an_example(number).await, choice.is_some());
    }
    world.deliver(baton_protocol::Event::Deleted { address: post.address, post: post.id }).await;
    assert!(!is_an_example("5").await && !world.on_disk("toast"));
}
