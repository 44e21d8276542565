//! One reply, which X accepts, and which arrives once.

use std::time::Duration;

use baton_fakes::stage::{Bot, Fault, Say, Stage};
use baton_fakes::x::{Draft, Refusal};
use baton_protocol::{File, Outgoing, SendOutcome};

use crate::{POLL, delivery, rig_with, started};

#[tokio::test]
async fn a_reply_is_made_acceptable_and_spares_bystanders() {
    let (x, _rig, bot) = started().await;
    let thread = x.post(&x.sign_up("bo"), Draft::new("@second_bot hi"));
    let mention = x.post(&x.person(), Draft::new("@first_bot so?").replying_to(&thread));
    let text =
        format!("**@bo** holds $AAPL and $MSFT. {}[Source](https://example.org/a)", "It is so. ".repeat(60));
    bot.reply(&bot.host.wait_for_post(&mention).await, &text).await;

    let [reply] = &x.published()[..] else { panic!("expected one reply") };
    let expected = format!("@bo holds $AAPL and $MSFT. {}example.org", "It is so. ".repeat(23));
    assert_eq!((reply.text.replace('\u{200B}', ""), reply.pinged), (expected, false));
}

#[tokio::test]
async fn a_premium_account_gets_550_characters() {
    let (x, rig) = rig_with(|settings| settings.premium = true).await;
    x.make_premium(&x.account(Bot::First));
    let bot = rig.start(Bot::First).await;
    bot.reply(&rig.mention("go on").await.1, &"It is so. ".repeat(99)).await;
    assert_eq!((x.published()[0].text.len(), bot.adapter().capabilities().max_reply), (549, Some(550)));
}

#[tokio::test]
async fn a_file_that_x_does_not_take_is_owned_up_to() {
    let (x, rig, bot) = started().await;
    let (_, post) = rig.mention("report?").await;
    let mut message = Outgoing::markdown(post.address, "Here.");
    message.files.push(File::new("report.pdf", "application/pdf", "%PDF"));
    bot.send(&message, Some(&post.id)).await;
    assert_eq!(x.published()[0].text, "(1 file could not be attached.) Here.");
}

#[tokio::test]
async fn a_lost_reply_is_found_although_the_timeline_lags() {
    let (x, rig, bot) = started().await;
    let delivery = delivery(&bot, &rig.mention("question").await.1, "answer");
    x.set_lag(POLL * 3 / 2);
    x.inject(Bot::First, Fault::LoseNextResponse).await;

    assert!(matches!(bot.adapter().send(&delivery).await, SendOutcome::Unknown(_)));
    assert_eq!(bot.adapter().find_sent(&delivery).await, Ok(Some(x.published()[0].id.clone())));
}

#[tokio::test]
async fn duplicate_content_is_sent_only_if_it_answers_this_mention() {
    let (x, rig, bot) = started().await;
    let first = delivery(&bot, &rig.mention("one").await.1, "Done.");
    let second = delivery(&bot, &rig.mention("two").await.1, "Done.");

    let sent = bot.adapter().send(&first).await;
    assert_eq!(sent, SendOutcome::Sent(x.published()[0].id.clone()));
    assert_eq!(bot.adapter().send(&first).await, sent);
    assert!(
        matches!(bot.adapter().send(&second).await, SendOutcome::Refused(why) if why.contains("duplicate"))
    );
}

#[tokio::test]
async fn a_lost_dm_is_told_from_an_earlier_one() {
    let (x, rig) = rig_with(|settings| settings.dms = true).await;
    let bot = rig.start(Bot::First).await;
    bot.reply(&rig.heard(Say::text("one").direct_to(Bot::First)).await.1, "Done.").await;
    let delivery = delivery(&bot, &rig.heard(Say::text("two").direct_to(Bot::First)).await.1, "Done.");
    assert_eq!(bot.adapter().find_sent(&delivery).await, Ok(None));

    x.inject(Bot::First, Fault::LoseNextResponse).await;
    let id = bot.settle(&delivery, bot.adapter().send(&delivery).await).await;
    assert_eq!(x.posts().await.into_iter().skip(1).map(|post| post.id).collect::<Vec<_>>(), [id]);
}

#[tokio::test]
async fn each_refusal_has_its_outcome() {
    let (x, rig, bot) = started().await;
    let (said, post) = rig.mention("question").await;
    let (adapter, delivery) = (bot.adapter(), delivery(&bot, &post, "answer"));

    x.refuse(Some(Refusal::Outage));
    assert!(matches!(adapter.send(&delivery).await, SendOutcome::Unknown(_)));
    x.refuse(Some(Refusal::CreditsDepleted));
    assert!(
        matches!(adapter.send(&delivery).await, SendOutcome::Retry { reason, .. } if reason.contains("credits"))
    );
    x.refuse(None);
    x.delete(&said).await;
    assert!(matches!(adapter.send(&delivery).await, SendOutcome::Refused(why) if why.contains("deleted")));
}

#[tokio::test]
async fn the_post_after_the_declared_limit_waits_for_the_window() {
    let (x, rig, bot) = started().await;
    let (_, post) = rig.mention("question").await;
    let limit = bot.adapter().capabilities().posting_limit.unwrap();
    for number in 0..limit.count {
        bot.reply(&post, &format!("answer {number}")).await;
    }
    let outcome = bot.adapter().send(&delivery(&bot, &post, "one too many")).await;
    let SendOutcome::Retry { after: Some(wait), .. } = outcome else { panic!("{outcome:?}") };
    assert!(wait > Duration::from_secs(600) && wait <= limit.per + Duration::from_secs(1), "{wait:?}");
    assert_eq!(x.published().len(), 100);
}
