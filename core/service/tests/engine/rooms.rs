//! Rooms: who answers, and how the baton moves.

use baton_ports::model::ModelErrorKind::Permanent;
use baton_ports::tool::ToolOutput;
use baton_protocol::{AdapterError, Author};
use baton_service::api::RunState;
use serde_json::json;

use crate::harness::*;

/// Every bot says "Here."
async fn answering(files: Files) -> World {
    let world = World::start(files).await;
    world.model.answer(|_| says("Here."));
    world
}

fn with_accounts() -> Files {
    Files::team("").account("lead").account("scout").account("writer")
}

async fn owner(world: &World) -> String {
    world.page("team", "t").await.owner.to_string()
}

#[tokio::test]
async fn the_lead_answers_until_a_mention_moves_the_baton() {
    let world = answering(Files::team("")).await;
    for text in ["Hello", "@scout look", "And more", "writer: write", "Shorter"] {
        world.say("team", text).await;
    }

    assert_eq!(world.model.bots(), ["lead", "scout", "scout", "writer", "writer"]);
    assert_eq!(owner(&world).await, "writer");
    world.say("team", "!new").await;
    assert_eq!(owner(&world).await, "lead");
}

#[tokio::test]
async fn a_post_that_every_account_receives_wakes_one_bot_once() {
    let world = answering(with_accounts()).await;
    world.post(member("ann"), thread("1"), "@scout look").await;

    assert_eq!(world.model.bots(), ["scout"]);
    assert_eq!(world.chat.said(&thread("1")), ["scout: Here."]);
}

#[tokio::test]
async fn a_message_for_people_wakes_nobody_but_is_context_later() {
    let world = answering(with_accounts()).await;
    world.post(member("ann"), thread("1"), "@scout look").await;
    world.post(member("bob"), thread("1"), "@ann it is on Friday").await;
    assert_eq!(world.model.count(), 1);

    world.post(member("ann"), thread("1"), "When?").await;
    assert_has(&world.model.last().text(), "<data from=\"bob, 2027-01-04T09:00:00Z\">\n@ann it is on Friday");
}

#[tokio::test]
async fn only_a_listening_room_answers_a_post_that_names_no_bot() {
    for (listen, woken) in [("mentions", 0), ("all", 1)] {
        let world = answering(Files::team(&format!("listen: {listen}")).account("lead")).await;
        world.post(member("ann"), thread("1"), "See https://example.com/scout/issues").await;

        assert_eq!(world.model.bots(), ["lead"][..woken]);
    }
}

#[tokio::test]
async fn of_several_bots_the_first_owns_and_the_others_answer_once_in_order() {
    let world = answering(Files::team("")).await;
    world.say("team", "@writer @scout @lead your views?").await;

    assert_eq!(world.replies("team").await, ["writer: Here.", "scout: Here.", "lead: Here."]);
    let may_hand_off =
        world.model.seen().iter().map(|seen| seen.tools().contains(&"handoff")).collect::<Vec<_>>();
    assert_eq!(may_hand_off, [true, false, false]);
    assert_has(&world.model.last().text(), "the bot scout");
    assert_eq!(owner(&world).await, "writer");
}

#[tokio::test]
async fn what_a_bot_posts_wakes_no_other() {
    let world = World::start(with_accounts()).await;
    world.model.script([says("@scout please look")]);
    world.post(member("ann"), thread("1"), "@lead go").await;
    // The echo of our own post, as a platform that does not mark bots would give it.
    world.post(Author::person("lead", "lead"), thread("1"), "@scout please look").await;
    world.post(Author::bot("other", "other"), thread("1"), "@scout please look").await;

    assert_eq!(world.states().await, [RunState::Done]);
}

#[tokio::test]
async fn a_handoff_passes_the_thread_note_and_files_but_no_private_step() {
    let world = World::start(Files::team("").grant("lead", &["search"])).await;
    world.tools.answer("search", ToolOutput::text("a private finding"));
    let files = json!([{ "name": "plan.md", "text": "step one" }]);
    world.model.script([
        calls_all(&[("search", "{}"), ("send", r#"{"text": "On it."}"#)]),
        calls("handoff", json!({ "to": "@Writer", "note": "Draft it", "files": files }))
            .with(|reply| reply.text = "a private thought".into()),
        says("The draft."),
    ]);
    world.say("team", "Write the launch post").await;

    assert_eq!(
        world.replies("team").await,
        ["lead: On it.", "lead: → writer: Draft it", "writer: The draft."]
    );
    assert_eq!(owner(&world).await, "writer");
    let given = world.model.last().text();
    for part in ["Write the launch post", "On it.", "step one", "Its note:\n<data from=\"lead, who had read"]
    {
        assert_has(&given, part);
    }
    assert_lacks(&given, "private");
}

#[tokio::test]
async fn a_handoff_waits_for_the_other_calls_of_its_reply() {
    let world = World::start(Files::team("").grant("lead", &["deploy"])).await;
    let hold = world.tools.hold("deploy");
    let both = [("handoff", r#"{"to": "scout", "note": "Check"}"#), ("deploy", "{}")];
    world.model.script([calls_all(&both), says("Checked.")]);
    world.say("team", "Ship").await;
    assert_eq!(owner(&world).await, "lead");
    hold.release();
    world.idle().await;

    assert_eq!(world.model.bots(), ["lead", "scout"]);
}

#[tokio::test]
async fn a_handoff_to_a_stranger_or_oneself_is_an_error_that_names_the_choices() {
    let world = World::start(Files::team("").bot("outsider", "")).await;
    world.model.script([hands_off("outsider", "Go"), hands_off("lead", "Go"), says("Mine.")]);
    world.say("team", "Go").await;

    for seen in &world.model.seen()[1..] {
        assert_has(seen.error(), "Choose one of: scout, writer.");
    }
    assert_eq!(world.replies("team").await, ["lead: Mine."]);
}

#[tokio::test]
async fn the_baton_returns_to_the_lead_when_the_receiver_fails() {
    let world = World::start(Files::team("")).await;
    world.model.script([hands_off("scout", "Look"), fails(Permanent, "bad key")]);
    world.say("team", "Go").await;

    let told = "baton: scout could not finish: bad key. The baton is back with lead.";
    assert_eq!(world.replies("team").await, ["lead: → scout: Look", told]);
    assert_eq!(owner(&world).await, "lead");
}

#[tokio::test]
async fn a_circle_ends_after_six_handoffs_with_one_notice() {
    let world = World::start(Files::team("")).await;
    world.model.answer(|seen| hands_off(if seen.bot() == "lead" { "scout" } else { "lead" }, "Yours"));
    for round in 1..=2 {
        world.say("team", "Go").await;

        let replies = world.replies("team").await;
        assert_eq!(replies.iter().filter(|reply| reply.contains('→')).count(), 6 * round);
        assert_eq!(replies.len(), 7 * round);
        assert_has(replies.last().unwrap(), "handed on 6 times");
    }
}

#[tokio::test]
async fn naming_another_bot_takes_the_baton_from_ones_own_running_turn() {
    let world = World::start(Files::team("")).await;
    world.model.script([hands_off("writer", "Too late").held(&Hold::default()), says("Mine.")]);
    world.say("team", "Go").await;
    world.say("team", "@scout you do it").await;

    assert_eq!(
        world.replies("team").await,
        ["baton: lead stopped: scout now has the baton.", "scout: Mine."]
    );
    world.until("the call is dropped", async || world.cancelled() == 1).await;
}

#[tokio::test]
async fn a_queued_message_goes_to_whoever_holds_the_baton_when_its_turn_comes() {
    let world = World::start(with_accounts()).await;
    let hold = Hold::default();
    world.model.script([hands_off("scout", "Look").held(&hold), says("For Ann."), says("For Bob.")]);
    world.post(member("ann"), thread("1"), "@lead go").await;
    world.post(member("bob"), thread("1"), "And the price?").await;
    hold.release();
    world.idle().await;

    assert_eq!(world.chat.said(&thread("1")), ["lead: → scout: Look", "scout: For Ann.", "scout: For Bob."]);
    assert_has(world.model.last().last(), "bob (2027-01-04T09:00:00Z, Monday): And the price?");
}

#[tokio::test]
async fn a_redirect_reaches_the_bot_that_was_handed_the_baton() {
    let world = World::start(Files::team("")).await;
    let hold = Hold::default();
    world.model.script([hands_off("scout", "Look"), says("In French.").held(&hold), says("In German.")]);
    world.say("team", "Go").await;
    world.say("team", "In German, please").await;
    hold.release();
    world.idle().await;

    assert_eq!(world.replies("team").await, ["lead: → scout: Look", "scout: In German."]);
}

#[tokio::test]
async fn a_room_works_through_the_leads_account_alone() {
    let world = World::start(Files::team("").account("lead")).await;
    world.model.script([hands_off("writer", "Draft"), says("Done.")]);
    world.post(member("ann"), thread("1"), "scout: look").await;

    assert_eq!(world.chat.said(&thread("1")), ["lead as scout: → writer: Draft", "lead as writer: Done."]);
}

#[tokio::test]
async fn the_lead_speaks_for_a_bot_whose_account_is_down() {
    let mut world = answering(with_accounts()).await;
    world.chat.state().down.insert("scout".into(), AdapterError::Transient("no route".into()));
    world.restart().await;
    world.post(member("ann"), thread("1"), "@scout look").await;
    for _ in 0..10 {
        world.advance(MINUTE).await;
    }
    world.post(member("ann"), thread("2"), "@scout look").await;

    assert_eq!(world.chat.said(&thread("2")), ["lead as scout: Here."]);
    assert_eq!(world.chat.said(&thread("1")), ["lead as scout: Here."], "queued before it counted as down");
}

#[tokio::test]
async fn a_room_can_name_its_lead_and_its_limit_on_handoffs() {
    let world = World::start(Files::team("lead: writer, max_handoffs: 2")).await;
    world.model.answer(|seen| hands_off(if seen.bot() == "writer" { "scout" } else { "writer" }, "Yours"));
    world.say("team", "Go").await;
    assert_eq!(world.model.bots(), ["writer", "scout", "writer"]);
    assert_has(&world.last_reply("team").await, "handed on 2 times");
}

#[tokio::test]
async fn a_bot_is_given_its_own_instructions_and_only_the_descriptions_of_the_others() {
    let files = Files::team("").bot("lead", "instructions: Plan the voyage.");
    let world =
        answering(files.bot("scout", "instructions: Climb the mast.\ndescription: Sights land.")).await;
    world.say("team", "Hello").await;
    let system = world.model.last().request.system;
    assert_has(&system, "Plan the voyage.");
    assert_has(&system, "scout: Sights land.");
    assert_lacks(&system, "Climb the mast.");
}

#[tokio::test]
async fn a_bots_reply_to_anothers_post_wakes_nobody() {
    let world = answering(with_accounts()).await;
    world.post(member("ann"), thread("1"), "@scout look").await;
    // Adapters give a reply as a mention of whoever is answered, with no name in its text.
    let mut reply = world.write(Author::bot("other", "other"), thread("1"), "@scout");
    (reply.text, reply.continues) = ("I disagree".to_owned(), true);
    world.deliver(baton_protocol::Event::Posted(reply)).await;
    assert_eq!(world.model.bots(), ["scout"]);
}
