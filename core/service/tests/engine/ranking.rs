//! The order of a search's hits, by words and by meaning. Each test runs on both databases.

use baton_fakes::conversations::Conversation;
use baton_protocol::{Address, Event, Time};
use baton_service::api::Layer;
use baton_store::{MessageId, NewMessage, OtherChannels, Reach, Source};
use serde_json::json;

use crate::harness::*;
use crate::memory::{ada, entries, give, recalls, remembers, turn};

async fn fill(world: &World, address: &Address, messages: impl IntoIterator<Item = (Time, String, String)>) {
    let mut tx = world.store.begin("fill", || world.clock.now()).await.unwrap();
    let thread = tx.open_thread(address).await.unwrap();
    for (time, speaker, text) in messages {
        let message = NewMessage { sent_at: Some(time), ..NewMessage::new(Source::Person, &speaker, &text) };
        tx.add_message(&thread, message).await.unwrap();
    }
    tx.commit().await.unwrap();
}

fn by_bob(text: &str) -> (Time, String, String) {
    (Time::default(), "bob".to_owned(), text.to_owned())
}

async fn texts(world: &World, question: &str) -> Vec<String> {
    world.engine.search(None, question, None).await.unwrap().into_iter().map(|hit| hit.text).collect()
}

#[tokio::test]
async fn both_databases_give_the_same_figure_for_a_long_conversation() {
    let (world, conversation) = (World::start(ada()).await, Conversation::read("tuning-friends"));
    fill(&world, &thread("1"), conversation.messages.clone()).await;
    let mut hits = Vec::new();
    for (question, _) in &conversation.questions {
        hits.push(texts(&world, question).await);
    }
    assert_eq!(format!("{:.2}", conversation.recalled(&hits)), "62.92");
}

#[tokio::test]
async fn an_answer_is_found_by_its_questions_words_and_comes_with_its_neighbours() {
    let world = World::start(ada()).await;
    fill(&world, &thread("1"), ["Which venue did we book?", "The Ritz.", "Thanks."].map(by_bob)).await;
    fill(&world, &thread("2"), ["Lunch?"].map(by_bob)).await;
    let hits = world.engine.search(None, "What is the venue?", None).await.unwrap();
    assert_eq!(
        Vec::from_iter(hits.iter().map(|hit| hit.text.as_str())),
        ["Which venue did we book?", "The Ritz.", "Thanks."]
    );
    let around = [&hits[1].before, &hits[1].after].map(|it| it.as_ref().unwrap().text.as_str());
    assert_eq!(around, ["Which venue did we book?", "Thanks."]);
}

#[tokio::test]
async fn neither_hidden_messages_nor_common_words_crowd_an_old_one_out() {
    let world = World::start(ada()).await;
    fill(&world, &thread("old"), [by_bob("The budget for the offsite is agreed.")]).await;
    fill(&world, &dm("bob", "ada"), (0..1100).map(|_| by_bob("agreed"))).await;
    fill(&world, &thread("new"), (0..2200).map(|number| by_bob(["budget", "offsite"][number / 1100]))).await;
    assert_eq!(texts(&world, "agreed").await, ["The budget for the offsite is agreed."]);
    assert!(texts(&world, "offsite budget").await.iter().any(|text| text.contains("agreed")));
}

#[tokio::test]
async fn meaning_finds_only_what_may_be_seen_and_goes_with_an_erasure() {
    let world = World::start(ada().fleet("encoder: embedded")).await;
    world.model.allow_new_prefixes();
    world.model.script([says("Sweet."), says("Noted.")]);
    let post = world.post(member("ann"), thread("1"), "@ada I have a kitten").await;
    world.post(member("bob"), dm("bob", "ada"), "My kitten is ill").await;
    let fact = give(&world, Layer::Log, "The automobile is blue.").await;
    assert_eq!(texts(&world, "Katze").await.len(), 2, "the post, and the reply that was encoded with it");
    assert_has(turn(&world, "a", "Well?", [recalls("Wagen")]).await.last(), "is blue");

    world.deliver(Event::Deleted { address: post.address, post: post.id }).await;
    let (mut reader, name) =
        (world.store.read().await.unwrap(), "ibm-granite/granite-embedding-107m-multilingual+");
    let everywhere = Reach { others: OtherChannels::All, ..Reach::default() };
    let vectors = reader.message_vectors(name, None, everywhere, 100).await.unwrap();
    drop(reader);
    assert!(vectors.iter().all(|it| MessageId(it.id) != MessageId(1) && it.vector[0] == 0), "{vectors:?}");
    world.engine.erase_memory(fact).await.unwrap();
    assert_eq!(texts(&world, "Katze").await, [""; 0]);
    assert!(texts(&world, "Wagen").await.iter().all(|text| !text.contains("blue")));
}

#[tokio::test]
async fn a_new_fact_is_shown_beside_the_one_that_it_contradicts_and_replaces_it_as_a_revision() {
    for (old, new, settings) in [
        ("We release on Tuesdays.", "We release on Thursdays.", ""),
        ("Ann's kitten sleeps indoors.", "Die Katze schläft draußen.", "encoder: embedded"),
    ] {
        let world = World::start(ada().fleet(settings)).await;
        give(&world, Layer::Log, old).await;
        give(&world, Layer::Log, "The office is in Oslo.").await;
        texts(&world, "anything").await;
        let replaces = calls("remember", json!({ "text": new, "replaces": 1 }));
        let seen = turn(&world, "a", "News", [remembers(new), replaces]).await;

        assert_has(seen.results()[0].unwrap(), old);
        assert_lacks(seen.results()[0].unwrap(), "Oslo");
        let left: Vec<_> = entries(&world).await.into_iter().map(|it| (it.text, it.version)).collect();
        assert_eq!(left, [(new.to_owned(), 2), ("The office is in Oslo.".to_owned(), 1)]);
    }
}
