//! Delivery: in order per thread, and once.

use baton_ports::model::ModelErrorKind::{Permanent, Transient};
use baton_protocol::AdapterError;
use serde_json::json;

use crate::harness::*;

fn ada() -> Files {
    Files::of(&["ada"]).account("ada")
}

/// Ann asks in thread 1, and the attempts to send the answer meet `fates`.
async fn answered(text: &str, fates: &[Fate]) -> World {
    let world = World::start(ada()).await;
    world.chat.state().fates.extend(fates);
    world.model.script([says(text)]);
    world.post(member("ann"), thread("1"), "@ada hi").await;
    world
}

fn long() -> String {
    "word ".repeat(100) + "end."
}

/// The model has streamed a long text and is held, and a draft of it is up.
async fn drafting(step: Step) -> (World, Hold) {
    let world = World::on_platform(ada(), |allows| allows.edit_every = Some(SECOND)).await;
    let hold = Hold::default();
    world.model.script([step.after_streaming(&long()).held(&hold)]);
    world.post(member("ann"), thread("1"), "@ada hi").await;
    world.advance(SECOND).await;
    world.until("a draft is up", async || !world.chat.posts().is_empty()).await;
    assert_eq!(world.chat.said(&thread("1")), [format!("ada: {} …", long())]);
    (world, hold)
}

#[tokio::test]
async fn a_rate_limited_reply_holds_up_its_own_thread_only() {
    let world = answered("One.", &[Fate::Busy(Some(30 * SECOND))]).await;
    world.model.script([says("Two."), says("Elsewhere.")]);
    world.post(member("ann"), thread("1"), "@ada again").await;
    world.post(member("ann"), thread("2"), "@ada hi").await;
    world.advance(29 * SECOND).await;
    assert_eq!(only(world.chat.posts()).delivery.part.text, "Elsewhere.");

    world.advance(SECOND).await;
    assert_eq!(world.chat.said(&thread("1")), ["ada: One.", "ada: Two."]);
}

#[tokio::test]
async fn a_send_of_unknown_outcome_is_looked_for_before_it_is_repeated() {
    for (fate, attempts) in [(Fate::ResponseLost, 1), (Fate::RequestLost, 2)] {
        let mut world = answered("Once.", &[fate]).await;
        world.restart().await;
        world.advance(SECOND).await;

        assert_eq!(world.chat.said(&thread("1")), ["ada: Once."]);
        assert_eq!(world.chat.state().attempts, attempts);
        assert_eq!(world.engine.status().await.unwrap().unsent, 0);
    }
}

#[tokio::test]
async fn a_message_of_several_parts_goes_on_from_the_part_that_failed() {
    let world = answered("a | b | c", &[Fate::Arrives, Fate::ResponseLost, Fate::Busy(None)]).await;
    world.live_through(MINUTE).await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: a", "ada: b", "ada: c"]);
}

#[tokio::test]
async fn a_refused_reply_shows_in_the_status_and_goes_to_no_wider_audience() {
    let world = answered("One.", &[Fate::Refused]).await;
    world.advance(HOUR).await;
    assert_eq!(world.chat.state().attempts, 1);
    assert_eq!(world.engine.status().await.unwrap().undelivered, ["slack/ada: not in the channel"]);

    world.model.script([says("Two.")]);
    world.post(member("ann"), thread("1"), "@ada again").await;
    assert_eq!(world.chat.said(&thread("1")), ["ada: Two."]);
}

#[tokio::test]
async fn a_bot_whose_account_is_not_in_the_channel_speaks_through_the_one_that_is() {
    let world = World::start(Files::team("").account("lead").account("scout")).await;
    world.chat.state().fates.push_back(Fate::Refused);
    world.model.script([says("Here.")]);
    world.post(member("ann"), thread("1"), "@scout look").await;

    assert_eq!(world.chat.said(&thread("1")), ["lead as scout: Here."]);
}

#[tokio::test]
async fn a_refused_file_is_named_and_the_text_still_arrives() {
    let world = World::start(ada()).await;
    world.chat.state().fates.extend([Fate::Arrives, Fate::Refused]);
    world
        .model
        .script([calls("send", json!({ "text": "See", "files": [{ "name": "a", "text": "b" }] })), says("")]);
    world.post(member("ann"), thread("1"), "@ada hi").await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: See", "ada: Could not attach a: not in the channel"]);
}

#[tokio::test]
async fn a_reply_is_given_up_after_a_day_which_frees_its_thread() {
    let world = answered("One.", &[Fate::Busy(Some(48 * HOUR))]).await;
    world.advance(HOUR).await;
    world.model.script([says("Two.")]);
    world.post(member("ann"), thread("1"), "@ada again").await;
    world.advance(23 * HOUR).await;
    assert_eq!(world.engine.status().await.unwrap().undelivered, ["slack/ada: given up after a day: busy"]);

    world.advance(48 * HOUR).await;
    assert_eq!(world.chat.said(&thread("1")), ["ada: Two."]);
}

#[tokio::test]
async fn a_reply_that_is_given_up_while_its_draft_comes_down_is_not_posted() {
    let (world, model) = drafting(says("One.")).await;
    let deletion = Hold::default();
    world.chat.state().mishaps = [AdapterError::Refused("too old".into())].into();
    world.chat.state().slow_deletion = Some(deletion.clone());
    model.release();
    world.until("the draft is coming down", async || world.held() == 1).await;
    world.clock.advance(24 * HOUR);
    let undelivered = async || world.engine.status().await.unwrap().undelivered;
    world.until("it is given up", async || !undelivered().await.is_empty()).await;
    deletion.release();

    world.model.script([says("Two.")]);
    world.post(member("ann"), thread("1"), "@ada again").await;
    assert_eq!(world.chat.said(&thread("1")), ["ada: Two."]);
}

#[tokio::test]
async fn no_attempt_is_begun_that_could_outlast_the_day() {
    let almost_a_day = 24 * HOUR - MINUTE;
    let world = answered("One.", &[Fate::Busy(Some(almost_a_day))]).await;
    world.advance(almost_a_day).await;
    assert!(world.chat.posts().is_empty());
    assert_eq!(world.engine.status().await.unwrap().undelivered, ["slack/ada: given up after a day: busy"]);
}

#[tokio::test]
async fn a_draft_becomes_the_answer_in_place() {
    let (world, hold) = drafting(says("First. | Second.")).await;
    hold.release();
    world.idle().await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: First.", "ada: Second."]);
    assert_eq!(world.chat.posts()[0].id, "s1");
}

#[tokio::test]
async fn a_draft_that_cannot_be_edited_is_taken_down_even_if_that_fails_at_first() {
    let (world, hold) = drafting(says("Whole.")).await;
    let timed_out = AdapterError::Transient("timed out".into());
    world.chat.state().mishaps =
        [AdapterError::Refused("too old".into()), timed_out.clone(), timed_out].into();
    hold.release();
    world.idle().await;
    assert_eq!(world.chat.said(&thread("1")), [format!("ada: {} …", long()), "ada: Whole.".into()]);

    world.advance(MINUTE).await;
    assert_eq!(world.chat.said(&thread("1")), ["ada: Whole."]);
}

#[tokio::test]
async fn a_draft_that_will_not_be_delivered_is_taken_down() {
    let (world, _hold) = drafting(says("Never.")).await;
    world.post(member("ann"), thread("1"), "!stop").await;
    assert_eq!(world.chat.said(&thread("1")), ["ada: Stopped ada."]);

    let (world, hold) = drafting(fails(Permanent, "cut off")).await;
    hold.release();
    world.idle().await;
    assert_eq!(world.chat.said(&thread("1")), ["ada: ada could not finish: cut off."]);
}

#[tokio::test]
async fn a_draft_is_taken_over_after_a_retry_and_a_restart() {
    let (mut world, hold) = drafting(fails(Transient, "the stream broke")).await;
    hold.release();
    world.idle().await;
    world.restart().await;
    world.model.script([says("Whole.")]);
    world.advance(SECOND).await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: Whole."]);
}

#[tokio::test]
async fn a_draft_on_an_account_that_goes_down_holds_nothing_up_and_is_taken_down_later() {
    let files = || Files::of(&["ada", "eve"]).account("ada").account("eve");
    let mut world = World::on_platform(files(), |allows| allows.edit_every = Some(SECOND)).await;
    let (first, second) = (Hold::default(), Hold::default());
    world.model.script([says("Lost.").after_streaming(&long()).held(&first)]);
    world.model.script([says("Whole.").after_streaming(&long()).held(&second)]);
    // It arrives through ada's account, which can therefore stand in.
    world.post(member("ann"), thread("1"), "@eve hi").await;
    world.advance(SECOND).await;
    world.until("a draft is up", async || !world.chat.posts().is_empty()).await;
    world.chat.state().down.insert("eve".into(), AdapterError::Transient("no route".into()));
    world.restart().await;
    world.advance(SECOND).await;
    world.until("a second draft waits", async || world.engine.status().await.unwrap().unsent == 1).await;

    second.release();
    for _ in 0..4 {
        world.advance(MINUTE).await;
    }
    assert_eq!(world.chat.said(&thread("1")), [format!("eve: {} …", long()), "ada as eve: Whole.".into()]);

    world.chat.state().down.clear();
    world.advance(2 * MINUTE).await;
    assert_eq!(world.chat.said(&thread("1")), ["ada as eve: Whole."]);
    assert_eq!(world.engine.status().await.unwrap().unsent, 0);
}
