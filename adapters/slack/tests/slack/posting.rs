use std::time::Duration;

use baton_fakes::slack::Mode;
use baton_fakes::stage::{Bot, Fault, Say, Stage};
use baton_protocol::{Draft, File, Outgoing, SendOutcome};

use crate::staged;

#[tokio::test]
async fn a_reply_to_a_deleted_post_does_not_stay_in_the_channel() {
    let (slack, rig) = staged(Mode::Socket).await;
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("never mind").await;
    slack.delete(&said).await;

    let mut message = Outgoing::plain(post.address, "answer");
    message.files.push(File::new("notes.txt", "text/plain", "notes"));
    for delivery in bot.deliveries(&message, Some(&post.id)) {
        let outcome = bot.adapter().send(&delivery).await;
        assert_eq!(outcome, SendOutcome::Refused("the thread has been deleted".into()));
    }
    assert_eq!(slack.posts().await, []);
}

#[tokio::test]
async fn an_abandoned_post_is_taken_down_only_if_it_is_a_second_copy() {
    let (slack, rig) = staged(Mode::Socket).await;
    let bot = rig.start(Bot::First).await;
    let (_, in_thread) = rig.mention("question").await;
    let (_, in_dm) = rig.heard(Say::text("question").direct_to(Bot::First)).await;
    let ids = async || Vec::from_iter(slack.posts().await.into_iter().map(|post| post.id));

    let (adapter, mut kept) = (bot.adapter(), Vec::new());
    for (post, was_taken_over) in [(&in_thread, false), (&in_thread, true), (&in_dm, true)] {
        let delivery = &bot.deliveries(&Outgoing::plain(post.address.clone(), "answer"), None)[0];
        let before = ids().await;
        if was_taken_over {
            assert!(matches!(adapter.send(delivery).await, SendOutcome::Sent(_)));
        }
        let (count, mut sending) = (ids().await.len(), adapter.send(delivery));
        while ids().await.len() == count {
            assert!(futures::poll!(&mut sending).is_pending());
            tokio::task::yield_now().await;
        }
        kept.extend(ids().await.into_iter().filter(|id| !before.contains(id)).min());
    }
    let tidied = async {
        while ids().await.len() > kept.len() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), tidied).await.expect("the copies stay");
    assert_eq!(ids().await, kept);
}

#[tokio::test]
async fn a_lost_post_is_found_many_pages_on() {
    let (slack, rig) = staged(Mode::Socket).await;
    let bot = rig.start(Bot::First).await;
    let in_thread = rig.mention("question").await;
    let in_dm = rig.heard(Say::text("question").direct_to(Bot::First)).await;
    slack.mute(true);

    for (say, post) in [
        (Say::text("chatter").in_thread(&in_thread.0), in_thread.1),
        (Say::text("chatter").direct_to(Bot::First), in_dm.1),
    ] {
        let chatter = async || {
            for _ in 0..90 {
                slack.say(say.clone()).await;
            }
        };
        let delivery = &bot.deliveries(&Outgoing::plain(post.address, "answer"), None)[0];
        chatter().await;
        slack.inject(Bot::First, Fault::LoseNextResponse).await;
        assert!(matches!(bot.adapter().send(delivery).await, SendOutcome::Unknown(_)));
        chatter().await;
        assert_eq!(
            bot.adapter().find_sent(delivery).await,
            Ok(slack.posts().await.pop().map(|post| post.id))
        );
    }
}

#[tokio::test]
async fn a_long_question_fits_its_blocks_and_an_edit_takes_the_buttons_away() {
    let (slack, rig) = staged(Mode::Socket).await;
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.mention("ask").await;
    let mut question = Outgoing::plain(post.address.clone(), "@here a word. ".repeat(280));
    question.choices = vec!["R&D ".repeat(18), String::new(), "Yes".into()];
    let sent = bot.send(&question, None).await;
    let shown =
        async || slack.posts().await.iter().map(|post| (post.choices, post.pinged)).collect::<Vec<_>>();
    assert_eq!(shown().await, [(0, false), (3, false)]);

    let settled = bot.adapter().render(&Outgoing::plain(post.address.clone(), "Approved."));
    bot.adapter().edit(&post.address, &sent[1], &settled[0]).await.unwrap();
    assert_eq!(shown().await, [(0, false), (0, false)]);
}

#[tokio::test]
async fn the_status_is_set_and_cleared_in_the_thread_also_for_an_app_that_is_no_agent() {
    for (method, statuses) in [
        ("agents.sessions.setStatus", ["processing", "active"]),
        ("assistant.threads.setStatus", ["is working…", ""]),
    ] {
        let (slack, rig) = staged(Mode::Socket).await;
        if method.starts_with("assistant") {
            slack.withhold_scope(Bot::First, "assistant:write");
        }
        let bot = rig.start(Bot::First).await;
        let (_, post) = rig.mention("work").await;
        for working in [true, false] {
            bot.adapter().show_working(&post.address, working).await.unwrap();
        }
        let call = |status| serde_json::json!({"channel_id": slack.channel(), "thread_ts": post.id, "status": status});
        assert_eq!(slack.calls(method), statuses.map(call));
    }
}

#[tokio::test]
async fn a_reply_arrives_although_slack_is_not_ready_or_refuses_its_markdown() {
    for error in ["team_added_to_org", "invalid_blocks"] {
        let (slack, rig) = staged(Mode::Socket).await;
        let bot = rig.start(Bot::First).await;
        let (_, post) = rig.mention("question").await;
        slack.refuse_next("chat.postMessage", error);
        bot.reply(&post, "an **answer**").await;
        assert_eq!(slack.posts().await.len(), 1, "{error}");
    }
}

#[tokio::test]
async fn a_draft_grows_into_one_post_if_its_start_is_refused_or_its_response_is_lost() {
    for is_refused in [true, false] {
        let (slack, rig) = staged(Mode::Socket).await;
        let bot = rig.start(Bot::First).await;
        let (_, post) = rig.mention("question").await;
        let (mut message, mut draft) =
            (Outgoing::markdown(post.address.clone(), "The bridge "), Draft::default());
        draft.recipient = Some(slack.person());
        message.draft = Some(draft);
        if is_refused {
            slack.refuse_next("chat.startStream", "missing_scope")
        } else {
            slack.inject(Bot::First, Fault::LoseNextResponse).await
        }
        let sent = bot.send(&message, None).await;

        let whole = bot.adapter().render(&Outgoing::markdown(post.address.clone(), "The bridge is open."));
        bot.adapter().edit(&post.address, &sent[0], &whole[0]).await.unwrap();
        let [only] = &slack.posts().await[..] else { panic!("one post") };
        assert_eq!((only.text.as_str(), slack.stream(only).1), ("The bridge is open.", false));
    }
}
