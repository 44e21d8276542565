//! The `send` tool, and what it means for the final text.

use baton_protocol::{Address, Choice, Event};
use serde_json::{Value, json};

use crate::harness::*;

fn ada() -> Files {
    Files::of(&["ada"]).account("ada")
}

/// Ann asks in thread 1, and the model sends and then says `last`.
async fn sends(world: &World, arguments: Value, last: &str) {
    world.model.script([calls("send", arguments), says(last)]);
    world.post(member("ann"), thread("1"), "@ada go").await;
}

#[tokio::test]
async fn the_final_text_follows_a_send_unless_it_repeats_it() {
    for (last, posts) in [("Here is more.", 2), ("**It is done**", 1), ("", 1)] {
        let world = World::start(ada()).await;
        sends(&world, json!({ "text": "It is done." }), last).await;

        assert_eq!(world.chat.said(&thread("1")), ["ada: It is done.", "ada: Here is more."][..posts]);
    }
}

#[tokio::test]
async fn no_word_stands_for_silence() {
    let world = World::start(ada()).await;
    world.model.script([says("[SILENT]")]);
    world.say("ada", "Hi").await;

    assert_eq!(world.replies("ada").await, ["ada: [SILENT]"]);
}

#[tokio::test]
async fn a_send_beyond_a_limit_is_an_error_that_says_what_would_work() {
    let world = World::start(ada().bot("ada", "max_reply: 100")).await;
    for (arguments, hint) in [
        (json!({ "text": "語".repeat(101) }), "the limit is 100 characters"),
        (json!({ "text": "Pick", "choices": vec!["a"; 10] }), "at most 9 choices"),
        (json!({ "text": "Yes", "reaction": "thumbsup" }), "one emoji"),
        (json!({ "text": "See", "files": ["missing.txt"] }), "no file named \"missing.txt\""),
        (json!({ "text": "Psst", "to": "nobody" }), "Leave out `to`"),
        (json!({ "text": "", "to": null }), "give `text`"),
    ] {
        sends(&world, arguments, "Sorry.").await;
        assert_has(world.model.last().error(), hint);
    }

    assert_eq!(world.chat.said(&thread("1")), ["ada: Sorry."; 6]);
}

#[tokio::test]
async fn a_choice_counts_once_as_a_message_and_never_as_a_command() {
    let world = World::start(ada()).await;
    sends(&world, json!({ "text": "Which?", "choices": ["Red", "!new"] }), "").await;
    let offer = only(world.chat.posts());
    assert_eq!(offer.delivery.part.choices, ["Red", "!new"]);

    world.model.script([says("So be it.")]);
    let channel = Address::channel("slack", "T", "C");
    for (post, index) in [(&offer.id, 1), (&offer.id, 1), (&offer.id, 2), (&"other".into(), 0)] {
        world.deliver(Event::Chosen(Choice::new(channel.clone(), post.clone(), index, member("ann")))).await;
    }

    assert_has(world.model.last().last(), "I choose: !new");
    assert_eq!(world.chat.said(&thread("1")), ["ada: Which?", "ada: So be it."]);
    assert_eq!(world.chat.posts()[1].delivery.in_reply_to, Some(offer.id), "a post that exists");
}

#[tokio::test]
async fn choices_are_numbered_text_in_the_api() {
    let world = World::start(ada()).await;
    world.model.script([calls("send", json!({ "text": "Which?", "choices": ["Red", "Blue"] })), says("")]);
    world.say("ada", "Go").await;

    assert_eq!(world.replies("ada").await, ["ada: Which?\n1. Red\n2. Blue"]);
}

#[tokio::test]
async fn a_new_file_loses_its_path_and_can_be_sent_again_by_name() {
    let world = World::start(ada()).await;
    sends(&world, json!({ "text": "New", "files": [{ "name": "../../plan.md", "text": "one" }] }), "").await;
    sends(&world, json!({ "text": "Again", "files": ["plan.md"] }), "").await;

    let files = world.chat.posts().into_iter().flat_map(|post| post.delivery.part.files);
    let files: Vec<_> = files.map(|file| (file.name, file.bytes)).collect();
    assert_eq!(files, vec![("plan.md".to_owned(), "one".into()); 2]);
}

#[tokio::test]
async fn a_reaction_is_posted_as_text_where_there_are_none() {
    for reactions in [true, false] {
        let world = World::on_platform(ada(), |allows| allows.reactions = reactions).await;
        sends(&world, json!({ "reaction": "👍" }), "").await;

        assert_eq!(world.chat.state().reactions, [("p1".into(), "👍".to_owned())][..reactions.into()]);
        assert_eq!(world.chat.said(&thread("1")), ["ada: 👍"][reactions.into()..]);
    }
}

#[tokio::test]
async fn a_send_to_a_person_opens_their_dm_and_is_known_there() {
    let world = World::start(
        ada().fleet("people: { bob: { slack: U2 } }").fleet("rules: [{ allow: tool == 'send' }]"),
    )
    .await;
    sends(&world, json!({ "text": "Lunch?", "to": "@Bob" }), "Lunch?").await;
    assert_eq!(world.chat.said(&dm("U2", "ada")), ["ada: Lunch?"]);
    assert_eq!(world.chat.said(&thread("1")), ["ada: Lunch?"]);

    world.model.script([says("Good.")]);
    world.post(member("U2"), dm("U2", "ada"), "Yes").await;
    assert_has(&world.model.last().text(), "Lunch?");
}

#[tokio::test]
async fn a_send_to_a_room_reaches_its_channel_but_never_leaves_a_thread_of_that_room() {
    let world =
        World::start(Files::team("").account("lead").fleet("rules: [{ allow: tool == 'send' }]")).await;
    for address in [dm("ann", "lead"), thread("1")] {
        world.model.script([calls("send", json!({ "text": "News", "to": "#team" })), says("Told.")]);
        world.post(member("ann"), address, "@lead tell them").await;
    }

    assert_eq!(world.chat.said(&Address::channel("slack", "T", "C")), ["lead: News"]);
    assert_eq!(world.chat.said(&dm("ann", "lead")), ["lead: Told."]);
    assert_eq!(world.chat.said(&thread("1")), ["lead: News", "lead: Told."]);
}

#[tokio::test]
async fn a_bot_cannot_send_to_a_room_that_it_is_not_in() {
    let world = World::start(Files::team("").account("lead").bot("ada", "")).await;
    world.model.script([calls("send", json!({ "text": "News", "to": "team" })), says("I cannot.")]);
    world.say("ada", "Tell them").await;

    assert_has(world.model.last().error(), "You cannot reach \"team\"");
    assert_eq!(world.chat.state().attempts, 0);
}

#[tokio::test]
async fn a_send_that_its_thread_refuses_is_tried_nowhere_else() {
    let world = World::start(ada()).await;
    world.chat.state().fates.push_back(Fate::Refused);
    sends(&world, json!({ "text": "For this thread." }), "").await;
    world.live_through(HOUR).await;
    assert_eq!(world.chat.state().attempts, 1);
    assert!(world.chat.posts().is_empty());
    assert_eq!(world.engine.status().await.unwrap().undelivered.len(), 1);
}
