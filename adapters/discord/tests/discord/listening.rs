use std::time::Duration;

use baton_fakes::stage::{Bot, Fault, Say, Stage};
use baton_protocol::{AdapterError, Event, Mention};

use crate::{VIEW_CHANNEL, staged};

#[tokio::test]
async fn a_bots_role_mentions_the_bot_for_every_account() {
    let (discord, rig) = staged().await;
    let _bot = rig.start(Bot::First).await;
    let (_, post) = rig.heard(Say::text(format!("{} hello", discord.role_mention(Bot::Second)))).await;

    assert_eq!(post.text, "@second hello");
    assert_eq!(post.mentions, [Mention::new(discord.account(Bot::Second), "second")]);
}

#[tokio::test]
async fn a_restart_resumes_the_session_and_hears_what_history_cannot_show() {
    let (discord, rig) = staged().await;
    let bot = rig.start(Bot::First).await;
    let (regretted, _) = rig.mention("oops").await;
    bot.kill().await;
    discord.delete(&regretted).await;
    let first_dm = discord.say(Say::text("hello").direct_to(Bot::First)).await;

    let bot = rig.start(Bot::First).await;
    bot.host.wait_for_post(&first_dm.id).await;
    let deletion = |event: &Event| matches!(event, Event::Deleted { post, .. } if *post == regretted.id);
    assert!(bot.host.events().iter().any(deletion));
    assert_eq!(discord.identifies(Bot::First), 1);
}

#[tokio::test]
async fn a_crash_loop_is_slowed_down_across_restarts() {
    let (discord, rig) = staged().await;
    discord.refuse_resumes();
    for _ in 0..20 {
        rig.start(Bot::First).await.kill().await;
    }
    let adapter = rig.connector(Bot::First).connect(rig.host(Bot::First).successor()).await.unwrap();
    assert_eq!(adapter.listen().await, Ok(()), "the stored session is refused first");
    let Err(AdapterError::RateLimited(wait)) = adapter.listen().await else { panic!("no back-off") };
    assert_eq!(discord.identifies(Bot::First), 20);

    rig.host(Bot::First).advance_clock(wait);
    rig.start(Bot::First).await;
    assert_eq!(discord.identifies(Bot::First), 21);
}

#[tokio::test]
async fn a_hole_in_the_sequence_is_filled_from_history_in_order() {
    let (discord, rig) = staged().await;
    let bot = rig.start(Bot::First).await;
    discord.lose_next_event(Bot::First);
    discord.say(Say::text("lost")).await;
    rig.heard(Say::text("next")).await;

    assert_eq!(bot.host.posts().into_iter().map(|post| post.text).collect::<Vec<_>>(), ["lost", "next"]);
}

#[tokio::test]
async fn a_thread_that_was_archived_during_downtime_is_caught_up() {
    let (discord, rig) = staged().await;
    discord.refuse_resumes();
    let bot = rig.start(Bot::First).await;
    let (opening, opening_post) = rig.mention("opening").await;
    bot.kill().await;
    let missed = discord.say(Say::text("missed").in_thread(&opening)).await;
    discord.archive(&opening);

    let bot = rig.start(Bot::First).await;
    assert_eq!(bot.host.wait_for_post(&missed.id).await.address, opening_post.address);
}

#[tokio::test]
async fn a_hidden_channel_is_not_asked_for() {
    let (discord, rig) = staged().await;
    discord.refuse_resumes();
    discord.deny(VIEW_CHANNEL);
    rig.start(Bot::First).await.kill().await;
    discord.say(Say::text("private")).await;

    assert_eq!(rig.start(Bot::First).await.host.posts(), []);
    assert!(discord.calls().iter().all(|call| call.status == 200), "{:?}", discord.calls());
}

#[tokio::test]
async fn a_socket_that_stops_answering_heartbeats_is_replaced() {
    let (discord, rig) = staged().await;
    discord.set_heartbeat(Duration::from_millis(500));
    let bot = rig.start(Bot::First).await;
    let readies = bot.host.readies();
    discord.stop_answering_heartbeats();

    bot.ready_after(readies).await;
    rig.mention("still there?").await;
    assert_eq!(discord.identifies(Bot::First), 1);
}

#[tokio::test]
async fn starting_a_thread_is_neither_an_edit_nor_a_post_and_nothing_unknown() {
    let (discord, rig) = staged().await;
    let bot = rig.start(Bot::First).await;
    let (opening, _) = rig.mention("opening").await;
    rig.heard(Say::text("inside").in_thread(&opening)).await;
    assert_eq!((bot.host.events().len(), bot.host.skipped_kinds().len()), (2, 0));

    discord.inject(Bot::First, Fault::MalformedEvent).await;
    rig.mention("after").await;
    assert_eq!(bot.host.skipped_kinds(), ["malformed gateway frame", "malformed MESSAGE_CREATE"]);
}

#[tokio::test]
async fn a_strangers_dm_from_a_long_outage_is_context_for_their_next() {
    let (discord, rig) = staged().await;
    discord.refuse_resumes();
    rig.start(Bot::First).await.kill().await;
    let unseen = discord.say(Say::text("can you check the logs?").direct_to(Bot::First)).await;

    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.heard(Say::text("hello?").direct_to(Bot::First)).await;
    assert!(post.continues);
    let context = bot.adapter().read_thread(&post.address, &post.id, 10).await.unwrap();
    assert_eq!(context.into_iter().map(|post| post.id).collect::<Vec<_>>(), [unseen.id]);
    assert!(!rig.heard(Say::text("thanks").direct_to(Bot::First)).await.1.continues);
}
