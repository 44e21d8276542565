use baton_service::api::FiringState;
use serde_json::json;

use super::*;
use crate::automation::{DAY, ada_with};

async fn set_paused(world: &World, bot: &str, paused: bool) {
    assert_eq!(world.engine.pause_bot(bot, paused).await.unwrap().paused.is_some(), paused);
    world.idle().await;
}

#[tokio::test]
async fn a_paused_bot_says_so_once_and_answers_all_it_was_sent_when_it_is_resumed() {
    let files = Files::of(&["ada"]).account("ada");
    let mut world = managed(files.clone()).await;
    set_paused(&world, "ada", true).await;
    world.post(member("ann"), thread("1"), "@ada first").await;
    world.post(member("ann"), thread("1"), "@ada second").await;
    world.restart().await;
    world.give(&files).await.unwrap();
    world.live_through(3 * DAY).await;
    assert_has(&only(world.chat.said(&thread("1"))), "ada is paused");
    assert_eq!(only(world.engine.status().await.unwrap().troubles).what, "ada is paused, by admin.");

    world.model.script([says("Both done.")]);
    set_paused(&world, "ada", false).await;
    let seen = only(world.model.seen()).text();
    assert!(seen.contains("first") && seen.contains("second"), "{seen}");
    assert_has(&world.chat.said(&thread("1"))[1], "Both done.");
    assert_eq!(world.bot_audit().await, ["bot.paused admin ada", "bot.resumed admin ada"]);
}

#[tokio::test]
async fn a_run_under_way_makes_no_further_call_until_its_bot_is_resumed() {
    let (world, hold) = (managed(Files::of(&["ada"])).await, Hold::default());
    world.model.script([calls("send", json!({ "text": "Halfway." })).held(&hold), says("")]);
    world.say("ada", "Go").await;
    set_paused(&world, "ada", true).await;
    hold.release();
    world.until("the run waits", async || world.engine.status().await.unwrap().waiting == 1).await;
    assert_lacks(&world.replies("ada").await.concat(), "Halfway.");
    set_paused(&world, "ada", false).await;
    assert_eq!(world.last_reply("ada").await, "ada: Halfway.");
}

#[tokio::test]
async fn events_and_due_times_wait_out_a_pause() {
    let routines = [
        "name: hook, webhook: ci, template: 'Got {{ event.n }}'",
        "name: tick, cron: '0 * * * *', template: Tick",
        "name: once, at: '2027-01-04 10:30', template: Once",
    ];
    let world = managed(ada_with(&routines)).await;
    set_paused(&world, "ada", true).await;
    for n in 1..=2 {
        world.event(json!({ "n": n })).await;
    }
    world.live_through(3 * HOUR).await;
    assert_eq!(world.reports().await, [""; 0]);

    set_paused(&world, "ada", false).await;
    let mut reports = world.reports().await;
    reports.sort();
    assert_eq!(reports, ["ada: Got 1\nGot 2", "ada: Once", "ada: Tick"]);
    world.live_through(HOUR).await;
    assert_eq!(
        world.endings("tick").await,
        [FiringState::Skipped, FiringState::Reported, FiringState::Reported]
    );
}

#[tokio::test]
async fn a_promise_that_ends_while_its_bot_is_paused_is_told_by_code() {
    let world = managed(Files::of(&["ada"]).bot("ada", "tools: [follow_up]")).await;
    world.model.script([
        calls("follow_up", json!({ "note": "Check the build", "deadline": "1h" })),
        says("Will do."),
    ]);
    world.say("ada", "Watch it").await;
    set_paused(&world, "ada", true).await;
    world.live_through(HOUR).await;
    let told = world.last_reply("ada").await;
    assert!(told.contains("Check the build") && told.contains("it is paused"), "{told}");
}

#[tokio::test]
async fn a_message_for_a_paused_bot_is_answered_when_the_bots_file_is_removed() {
    let world = managed(Files::of(&["ada", "bo"])).await;
    set_paused(&world, "bo", true).await;
    world.say("bo", "Hello").await;
    world.give(&Files::of(&["ada"])).await.unwrap();
    let told = only(world.engine.inbox(None, None).await.unwrap().items).message.text;
    assert_has(&told, "bo could not finish: it is no longer in the fleet");
}
