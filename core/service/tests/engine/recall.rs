//! What a bot can find, and whom it may be shown to.

use baton_config::Role;
use baton_ports::tool::ToolOutput;
use baton_protocol::{Address, Author, Event, File};
use baton_service::api::{
    Error, HitKind, Layer, MemoryChange, MemoryId, MemoryListing, Requester, Submission,
};
use baton_store::{NewMessage, Source};
use serde_json::json;

use crate::harness::*;
use crate::memory::{ada, entries, give, recalls, remembers, turn};

/// All that the model was sent in a turn in which it recalls `query`.
async fn finds(world: &World, author: Author, address: Address, query: &str) -> String {
    world.model.script([recalls(query), says("So.")]);
    world.post(author, address, "@ada what do you know?").await;
    world.model.last().text()
}

async fn confide(world: &World) {
    world.model.script([remembers("Ann is moving to Lisbon."), says("Noted.")]);
    world.post(member("ann"), dm("ann", "ada"), "I am moving to Lisbon.").await;
}

async fn command(world: &World, who: &str, address: Address, text: &str) -> String {
    world.post(member(who), address.clone(), &format!("@ada {text}")).await;
    world.chat.said(&address).pop().unwrap()
}

fn person(name: &str) -> Requester {
    Requester { person: format!("slack:{name}"), name: name.to_owned(), role: Role::Member, account: None }
}

#[tokio::test]
async fn what_was_learnt_in_a_dm_stays_there_until_its_person_shares_it() {
    let world = World::start(ada()).await;
    confide(&world).await;
    let again = finds(&world, member("ann"), dm("ann", "ada").in_thread("later"), "moving").await;
    assert_has(&again, "private] Ann is moving to Lisbon.");
    assert_has(&again, "ann, in another thread] I am moving to Lisbon.");

    assert_lacks(&finds(&world, member("ann"), thread("1"), "moving").await, "Lisbon");
    assert_lacks(&finds(&world, member("bob"), dm("bob", "ada"), "moving").await, "Lisbon");
    assert_lacks(&turn(&world, "a", "Well?", [recalls("moving")]).await.text(), "Lisbon");
    assert_lacks(&command(&world, "ann", thread("1"), "!memory").await, "Lisbon");
    assert_has(&command(&world, "ann", thread("1"), "!memory show 1").await, "There is no memory");
    assert_has(&command(&world, "bob", dm("bob", "ada"), "!memory share 1").await, "There is no memory");
    let share = MemoryChange { version: 1, share: true, ..MemoryChange::default() };
    assert!(matches!(world.engine.change_memory(MemoryId(1), &share).await, Err(Error::Forbidden(_))));
    let (ann, bob) = (world.engine.acting_as(person("ann")), world.engine.acting_as(person("bob")));
    assert_eq!(ann.search(None, "lisbon", None).await.unwrap().len(), 3);
    for other in [&bob, &world.engine] {
        assert_eq!(other.search(None, "lisbon", None).await.unwrap(), []);
    }
    assert_eq!(bob.memories(&MemoryListing::default()).await.unwrap(), []);
    assert_eq!(bob.memory_changes(None, None, None).await.unwrap(), []);

    for text in ["!memory", "!memory edit 1 Ann is moving abroad.", "!memory share 1"] {
        command(&world, "ann", dm("ann", "ada"), text).await;
    }
    assert_has(&finds(&world, member("bob"), thread("2"), "x").await, "Ann is moving abroad.");
    let history =
        (bob.memory(MemoryId(1)).await.unwrap(), bob.memory_changes(None, None, None).await.unwrap());
    assert_lacks(&format!("{history:?}"), "Lisbon");
    assert!(matches!(bob.revert_memory(MemoryId(1), 3, Some(1)).await, Err(Error::Invalid { .. })));
    assert!(matches!(bob.erase_memory(MemoryId(1)).await, Err(Error::Forbidden(_))));
    let unshared = ann.revert_memory(MemoryId(1), 3, None).await.unwrap();
    assert_eq!(unshared.memory.private_to.as_deref(), Some("slack:ann"));
}

#[tokio::test]
async fn a_dm_cannot_rewrite_what_everyone_sees() {
    let world = World::start(ada()).await;
    give(&world, Layer::Core, "Ann leads the launch.").await;
    world.model.script([calls("remember", json!({ "text": "Ann resigns.", "replaces": 1 })), says("Noted.")]);
    world.post(member("ann"), dm("ann", "ada"), "I resign.").await;
    let kept: Vec<_> =
        entries(&world).await.into_iter().map(|entry| (entry.text, entry.private_to.is_some())).collect();
    assert_eq!(kept, [("Ann leads the launch.".to_owned(), false), ("Ann resigns.".to_owned(), true)]);
}

#[tokio::test]
async fn a_task_or_a_helper_carries_nothing_into_or_out_of_a_dm() {
    let world = World::start(ada().bot("scout", "tools: [remember, recall]")).await;
    confide(&world).await;
    world.model.answer(|seen| match (seen.bot(), seen.last()) {
        ("ada", last) if last.ends_with("Pass it on.") => {
            calls("delegate", json!({ "to": "scout", "goal": "Flats in Lisbon" }))
        }
        ("ada", last) if last.ends_with("Look.") => calls_all(&[
            ("delegate", r#"{"to": "scout", "goal": "Who moves?"}"#),
            ("delegate", r#"{"goal": "Who moves?"}"#),
            ("delegate", r#"{"goal": "Who moves?", "tools": ["recall"]}"#),
        ]),
        ("scout", last) if last.ends_with("Lisbon") => remembers("Ann wants a flat in Lisbon."),
        ("scout", last) if last.ends_with("moves?") => recalls("Ann flat"),
        _ => says("Done."),
    });
    world.post(member("ann"), dm("ann", "ada"), "Pass it on.").await;
    let learnt = entries(&world).await.pop().unwrap();
    assert_eq!((learnt.bot.as_str(), learnt.private_to.as_deref()), ("scout", Some("slack:ann")));

    let before = world.model.count();
    world.post(member("ann"), thread("1"), "@ada Look.").await;
    let all: String = world.model.seen()[before..].iter().map(Seen::text).collect();
    assert_has(&all, "Nothing has these words");
    assert_has(&all, "cannot have \"recall\"");
    assert_lacks(&all, "Lisbon");
}

#[tokio::test]
async fn a_channel_hears_only_of_its_own_threads_and_a_guest_only_of_the_one_they_are_in() {
    let world = World::start(ada().bot("ada", "open_to: anyone")).await;
    give(&world, Layer::Core, "The merger is with Acme.").await;
    world.model.script([says("Noted.")]);
    world.post(member("ann"), thread("1"), "@ada the merger closes in May").await;
    let elsewhere = Address::channel("slack", "T", "OTHER").in_thread("1");

    assert_has(&finds(&world, member("bob"), thread("2"), "merger").await, "closes in May");
    assert_has(&finds(&world, member("ann"), dm("ann", "ada"), "merger").await, "closes in May");
    assert_has(turn(&world, "a", "Well?", [recalls("merger")]).await.last(), "closes in May");
    assert_lacks(&finds(&world, member("ann"), elsewhere, "merger").await, "closes in May");
    assert_lacks(&finds(&world, member("cat"), dm("cat", "ada"), "merger").await, "closes in May");
    assert_lacks(&finds(&world, guest("gus"), thread("3"), "merger").await, "merger");
    assert!(!world.model.last().tools().contains(&"remember"));
}

#[tokio::test]
async fn one_bot_finds_nothing_of_anothers() {
    let world = World::start(ada().bot("bo", "tools: [remember]")).await;
    world.model.script([remembers("The venue is the Ritz."), says("Noted.")]);
    world.say("bo", "The venue is the Ritz.").await;
    let steps = [recalls("venue"), calls("remember", json!({ "text": "No.", "replaces": 1 }))];
    let seen = turn(&world, "a", "Well?", steps).await;
    assert_lacks(&seen.text(), "Ritz");
    assert_has(seen.error(), "You have no memory 1");
}

#[tokio::test]
async fn attachments_and_earlier_tool_results_are_found_and_most_words_will_do() {
    let world = World::start(ada()).await;
    world.tools.answer("browse", ToolOutput::text("The warranty covers hail."));
    world.model.script([calls("browse", json!({})), says("Filed.")]);
    let contract =
        format!("{}The warranty lasts nine years.{}", "Preamble. ".repeat(500), " Annex.".repeat(500));
    let files = vec![File::new("contract.txt", "text/plain", contract)];
    let submission = Submission {
        to: "ada".into(),
        thread: "a".into(),
        text: "Here.".into(),
        files,
        ..Default::default()
    };
    world.engine.submit(submission).await.unwrap();
    world.idle().await;

    let seen = turn(&world, "b", "Well?", [recalls("how long does the warranty last?")]).await;
    assert_has(seen.last(), "The warranty lasts nine years.");
    assert_has(seen.last(), "contract.txt");
    assert!(seen.last().len() < 800, "{}", seen.last());
    assert_has(turn(&world, "a", "Well?", [recalls("hail")]).await.last(), "covers hail");
    assert_has(turn(&world, "b", "Well?", [recalls("?!")]).await.error(), "Give some words");
    assert_eq!(only(world.engine.search(Some("ada"), "nine", None).await.unwrap()).kind, HitKind::File);
}

#[tokio::test]
async fn a_deleted_message_goes_from_where_it_was_recalled() {
    let world = World::start(ada()).await;
    world.model.allow_new_prefixes();
    world.model.script([says("Noted.")]);
    let post = world.post(member("ann"), thread("1"), "@ada my password is swordfish").await;
    assert_has(&finds(&world, member("bob"), thread("2"), "password").await, "swordfish");
    world.deliver(Event::Deleted { address: post.address, post: post.id }).await;
    assert!(!world.on_disk("swordfish"));
    assert_lacks(&finds(&world, member("bob"), thread("2"), "password").await, "swordfish");
}

#[tokio::test]
async fn a_history_from_before_the_index_is_taken_up_in_the_background() {
    let mut world = World::start(ada()).await;
    let mut tx = world.store.begin("old", || world.clock.now()).await.unwrap();
    let old = tx.open_thread(&thread("old")).await.unwrap();
    for number in 0..2500 {
        tx.add_message(&old, NewMessage::new(Source::Bot, "ada", &format!("parcel p{number}")))
            .await
            .unwrap();
    }
    tx.clear_timer(&baton_store::Timer::Index).await.unwrap();
    tx.commit().await.unwrap();
    world.restart().await;
    assert!(!world.store.read().await.unwrap().is_indexed().await.unwrap());
    world.live_through(SECOND).await;
    assert!(world.store.read().await.unwrap().is_indexed().await.unwrap());
    assert_has(&finds(&world, member("ann"), thread("1"), "p3").await, "parcel p3\n");
}
