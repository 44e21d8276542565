use std::time::Duration;

use baton_contract::{Failing, Running};
use baton_fakes::slack::Mode;
use baton_fakes::stage::{Bot, Said, Say, Stage};
use baton_protocol::{AdapterError, Event, Host, OtherReaders, Outgoing};
use serde_json::json;

use crate::staged;

const MODES: [Mode; 2] = [Mode::Socket, Mode::Http];

fn mention(text: &str) -> Say {
    Say::text(text).mentioning(Bot::First)
}

#[tokio::test]
async fn both_deliveries_of_a_mention_give_the_same_post() {
    let (_, rig) = staged(Mode::Socket).await;
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.mention("once").await;

    let events =
        bot.host.wait_for("both", |host| Some(host.events()).filter(|events| events.len() >= 2)).await;
    assert!(events.iter().all(|event| *event == Event::Posted(post.clone())), "{events:?}");
}

#[tokio::test]
async fn only_full_members_of_the_workspace_are_members() {
    for (fields, is_member) in [
        (json!({}), true),
        (json!({"is_restricted": true}), false),
        (json!({"is_ultra_restricted": true}), false),
        (json!({"team_id": "T0PARTNER"}), false),
        (json!({"is_stranger": true}), false),
        (json!({"deleted": true}), false),
    ] {
        let (slack, rig) = staged(Mode::Socket).await;
        slack.describe_person(&fields);
        let _bot = rig.start(Bot::First).await;
        let author = rig.mention("hello").await.1.author;
        assert_eq!((author.is_member, author.name.as_str()), (is_member, "Person"), "{fields}");
    }
}

#[tokio::test]
async fn a_member_who_is_made_a_guest_soon_counts_as_one() {
    let (slack, rig) = staged(Mode::Socket).await;
    let bot = rig.start(Bot::First).await;
    assert!(rig.mention("one").await.1.author.is_member);
    slack.describe_person(&json!({"is_restricted": true}));
    bot.host.advance_clock(Duration::from_secs(301));
    assert!(!rig.mention("two").await.1.author.is_member);
}

#[tokio::test]
async fn a_slow_look_up_delays_no_ack_and_a_crash_then_loses_no_click() {
    for mode in MODES {
        let (slack, rig) = staged(mode).await;
        let bot = rig.start(Bot::First).await;
        let mut question =
            Outgoing::plain(bot.adapter().open_direct(&slack.person()).await.unwrap(), "Go on?");
        question.choices = vec!["Yes".into()];
        bot.send(&question, None).await;
        slack.acknowledged(Bot::First, 1).await;

        slack.slow_down("users.info", Duration::from_secs(3600));
        slack.choose(&slack.posts().await[0], 0).await;
        slack.acknowledged(Bot::First, 2).await;
        assert_eq!(bot.host.events(), []);
        bot.kill().await;

        slack.slow_down("users.info", Duration::ZERO);
        let bot = rig.start(Bot::First).await;
        let pick = |event| if let Event::Chosen(choice) = event { Some(choice) } else { None };
        assert!(bot.host.wait_for_event("the click", pick).await.author.is_member);
    }
}

#[tokio::test]
async fn what_cannot_be_stored_is_not_acknowledged() {
    for mode in MODES {
        let (slack, rig) = staged(mode).await;
        let bot = rig.start(Bot::First).await;
        let (said, _) = rig.mention("regrettable").await;
        slack.acknowledged(Bot::First, 2).await;

        // Catching up finds no deletion, so only Slack's retry can bring this one.
        bot.host.fail(Failing::Everything);
        let failures = bot.host.failed_commits();
        slack.delete(&said).await;
        bot.host.wait_for("a failed commit", |host| (host.failed_commits() > failures).then_some(())).await;
        assert_eq!(slack.acks(Bot::First), 2);
        bot.host.fail(Failing::Nothing);

        bot.host
            .wait_for_event("the retry", |event| matches!(event, Event::Deleted { .. }).then_some(()))
            .await;
    }
}

#[tokio::test]
async fn catching_up_reaches_a_followed_thread_however_far_back() {
    let (slack, rig) = staged(Mode::Socket).await;
    slack.mute(true);
    let mut roots: Vec<Said> = Vec::new();
    for number in 0..1100 {
        roots.push(slack.say(Say::text(format!("old {number}"))).await);
    }
    slack.mute(false);
    let bot = rig.start(Bot::First).await;
    for root in [&roots[0], &roots[600]] {
        rig.heard(mention("join in").in_thread(root)).await;
    }
    bot.kill().await;

    slack.mute(true);
    let mut missed = Vec::new();
    for root in [&roots[0], &roots[600], &roots[1090]] {
        missed.push(slack.say(Say::text("and then?").in_thread(root)).await.id);
    }
    slack.edit(&roots[1095], "corrected").await;
    let bot = rig.start(Bot::First).await;

    assert_eq!(bot.host.posts().into_iter().skip(2).map(|post| post.id).collect::<Vec<_>>(), missed);
    let edits = bot.host.events().into_iter().filter_map(|event| match event {
        Event::Edited(post) => Some((post.id, post.text)),
        _ => None,
    });
    assert_eq!(edits.collect::<Vec<_>>(), [(roots[1095].id.clone(), "corrected".to_owned())]);
}

#[tokio::test]
async fn a_cursor_moves_only_past_what_is_stored() {
    let (slack, rig) = staged(Mode::Socket).await;
    slack.mute(true);
    rig.start(Bot::First).await.kill().await;
    let first = slack.say(mention("first")).await;
    slack.advance_clock(Duration::from_secs(600));

    let host = rig.host(Bot::First).successor();
    host.fail(Failing::Events);
    let failing = Running::spawn(rig.connector(Bot::First), host.clone()).await;
    host.wait_for("a failed commit", |host| host.refused().pop()).await;
    failing.kill().await;
    host.fail(Failing::Nothing);
    rig.start(Bot::First).await.kill().await;

    let second = slack.say(mention("second").in_thread(&first)).await;
    let _bot = rig.start(Bot::First).await;
    assert_eq!(host.posts().into_iter().map(|post| post.id).collect::<Vec<_>>(), [first.id, second.id]);
    assert_eq!(host.events().len(), 2, "the first was read again");
}

#[tokio::test]
async fn a_quiet_thread_is_forgotten_after_two_weeks() {
    let (slack, rig) = staged(Mode::Socket).await;
    slack.mute(true);
    rig.start(Bot::First).await.kill().await;
    let said = slack.say(mention("once")).await;

    for (days, followed) in [(1, true), (13, true), (2, false)] {
        slack.advance_clock(Duration::from_secs(days * 24 * 3600));
        let bot = rig.start(Bot::First).await;
        assert_eq!(bot.host.plain_state().keys().any(|key| key.contains(said.id.as_str())), followed);
        bot.kill().await;
    }
}

#[tokio::test]
async fn of_posts_before_an_invitation_only_mentions_are_heard() {
    let (slack, rig) = staged(Mode::Socket).await;
    rig.start(Bot::First).await.kill().await;
    slack.mute(true);
    slack.say(Say::text("among ourselves")).await;
    let asked = slack.say(mention("can you help?")).await;
    slack.note_join(Bot::First);
    let after = slack.say(Say::text("welcome")).await;

    let bot = rig.start(Bot::First).await;
    assert_eq!(bot.host.posts().into_iter().map(|post| post.id).collect::<Vec<_>>(), [asked.id, after.id]);
}

#[tokio::test]
async fn a_clock_that_runs_fast_loses_no_post() {
    for mode in MODES {
        let (_, rig) = staged(mode).await;
        rig.host(Bot::First).advance_clock(Duration::from_secs(3600));
        let bot = rig.start(Bot::First).await;
        let (_, post) = rig.mention("hello").await;
        assert!(bot.host.now().since(post.sent_at) >= Duration::from_secs(3599));
    }
}

#[tokio::test]
async fn a_socket_is_renewed_when_asked_and_given_up_when_disabled() {
    let (slack, rig) = staged(Mode::Socket).await;
    let bot = rig.start(Bot::First).await;
    let listings = slack.calls("users.conversations").len();
    slack.disconnect(Bot::First, "refresh_requested");
    rig.mention("on the new socket").await;
    let calls =
        ["auth.test", "apps.connections.open", "users.conversations"].map(|method| slack.calls(method).len());
    assert!(listings > 0 && calls == [1, 2, listings], "{calls:?}");

    slack.disconnect(Bot::First, "link_disabled");
    let error = bot.ended().await;
    assert!(matches!(&error, AdapterError::NeedsOperator(why) if why.contains("Socket Mode")), "{error:?}");
}

#[tokio::test]
async fn a_channels_readers_are_its_members_and_for_a_public_one_the_team() {
    let (slack, rig) = staged(Mode::Socket).await;
    let (adapter, (_, post)) = (rig.start(Bot::First).await, rig.mention("Hello").await);
    (0..150).for_each(|number| slack.add_bystander(&format!("U1{number:07}"), number == 149));
    for (fields, others) in [
        (json!({}), OtherReaders::Team),
        (json!({ "is_ext_shared": true }), OtherReaders::Anyone),
        (json!({ "is_private": true }), OtherReaders::Nobody),
    ] {
        slack.describe_channel(&fields);
        let readers = adapter.adapter().readers(&post.address).await.unwrap();
        let guests: Vec<_> = readers.people.iter().filter(|it| !it.is_bot && !it.is_member).collect();
        assert_eq!((readers.others, readers.people.len(), guests.len()), (others, 153, 1), "{fields}");
    }
    assert!(slack.calls("users.info").len() < 5);

    slack.withhold_scope(Bot::First, "channels:read");
    assert!(adapter.adapter().readers(&post.address).await.is_err());
}

#[tokio::test]
async fn a_grid_member_of_this_workspace_is_a_member_and_brings_a_time_zone() {
    for is_listed in [true, false] {
        let (slack, rig) = staged(Mode::Socket).await;
        let bot = rig.start(Bot::First).await;
        let teams =
            if is_listed { vec!["TOTHER".to_owned(), bot.adapter().account().workspace] } else { Vec::new() };
        slack.describe_person(
            &json!({ "team_id": "TOTHER", "enterprise_user": { "teams": teams }, "tz": "Asia/Bangkok" }),
        );
        let author = rig.mention("hello").await.1.author;
        assert_eq!((author.is_member, author.timezone.as_deref()), (is_listed, Some("Asia/Bangkok")));
    }
}
