//! When a post in a thread needs no mention.

use crate::harness::*;

/// Ann has asked ada in thread 1, and has her answer.
async fn talking(settings: &str) -> World {
    let world =
        World::start(Files::of(&["ada", "bo"]).account("ada").account("bo").bot("ada", settings)).await;
    world.model.answer(|_| says("Yes."));
    world.post(member("ann"), thread("1"), "@ada hello").await;
    world
}

async fn is_answered(world: &World, who: &str, text: &str) -> bool {
    let before = world.model.count();
    world.post(member(who), thread("1"), text).await;
    world.model.count() > before
}

#[tokio::test]
async fn one_member_and_one_bot_go_on_without_mentions_until_they_pause() {
    let world = talking("").await;
    for _ in 0..2 {
        world.advance(15 * MINUTE).await;
        assert!(is_answered(&world, "ann", "and then?").await);
    }
    world.advance(15 * MINUTE + SECOND).await;
    assert!(!is_answered(&world, "ann", "note to self").await);
    assert!(!is_answered(&world, "ann", "and another").await);
    assert_eq!(world.chat.said(&thread("1")), ["ada: Yes."; 3]);
}

#[tokio::test]
async fn a_third_speaker_ends_that_and_a_word_to_someone_else_is_left_alone() {
    for (who, text) in [("bob", "me too"), ("ann", "@bo what do you say?")] {
        let world = talking("").await;
        world.post(member(who), thread("1"), text).await;
        assert!(!is_answered(&world, "ann", "and then?").await, "{text}");
        assert!(!is_answered(&world, "bob", "and then?").await, "{text}");
    }
    assert!(!is_answered(&talking("").await, "ann", "@bob look at this").await);
}

#[tokio::test]
async fn a_bot_can_insist_on_mentions() {
    assert!(!is_answered(&talking("mention_only: true").await, "ann", "and then?").await);
}
