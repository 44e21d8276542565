//! What is booked is what X bills, and nothing is called without money.

use baton_fakes::stage::{Bot, Fault, Say, Stage};
use baton_fakes::x::Draft;
use baton_protocol::{File, Money, SendOutcome};
use baton_x::Spelling;

use crate::{delivery, rig_with, started};

#[tokio::test]
async fn the_fees_booked_are_the_bill_across_a_reconnection() {
    let tweet = rig_with(|it| (it.links, it.dms) = (true, true)).await;
    let post = rig_with(|it| (it.links, it.dms, it.spelling) = (true, true, Spelling::Post)).await;
    post.0.use_post_spelling();
    for (x, rig) in [tweet, post] {
        let me = x.account(Bot::First);
        x.say(Say::text("history").mentioning(Bot::First)).await;
        let first = rig.start(Bot::First).await;
        let image = File::new("a.gif", "image/gif", "GIF89a");
        let claim = x.post(&x.sign_up("bo"), Draft { files: vec![image], ..Draft::new("claim") });
        let mention = x.post(&x.person(), Draft::new("@first_bot so?").replying_to(&claim));
        let mention = first.host.wait_for_post(&mention).await;
        first.adapter().read_thread(&mention.address, &mention.id, 9).await.unwrap();
        x.inject(Bot::First, Fault::LoseNextResponse).await;
        first.reply(&mention, "No. https://example.org/a").await;
        first.reply(&rig.mention("and this?").await.1, "Yes.").await;
        first.reply(&rig.heard(Say::text("psst").direct_to(Bot::First)).await.1, "Hello.").await;

        let second = rig.connector(Bot::First).connect(first.host.clone()).await.unwrap();
        second.read_thread(&mention.address, &mention.id, 9).await.unwrap();
        // Between two polls, nothing is set aside.
        first.host.wait_for("the books to balance", |host| (host.spent() == x.bill(&me)).then_some(())).await;
        assert!(x.bill(&me) > Money::from_dollars(0.200 + 0.010 + 0.015), "reads are billed too");
    }
}

#[tokio::test]
async fn with_no_money_everything_waits_and_nothing_is_lost() {
    let (x, rig, bot) = started().await;
    let me = x.account(Bot::First);
    let delivery = delivery(&bot, &rig.mention("paid for").await.1, "answer");
    bot.kill().await;
    rig.host(Bot::First).set_budget(Money::ZERO);
    let (bill, waiting) = (x.bill(&me), x.say(Say::text("waiting").mentioning(Bot::First)).await);

    let bot = rig.start(Bot::First).await;
    let outcome = bot.adapter().send(&delivery).await;
    assert!(
        matches!(&outcome, SendOutcome::Retry { reason, .. } if reason.contains("budget")),
        "{outcome:?}"
    );
    assert_eq!((x.bill(&me), bot.host.posts().len()), (bill, 1));

    bot.host.set_budget(Money::from_dollars(5.0));
    bot.host.wait_for_post(&waiting.id).await;
    bot.settle(&delivery, outcome).await;
}

#[tokio::test]
async fn little_money_reads_a_backlog_in_small_pages() {
    let (x, rig, bot) = started().await;
    bot.kill().await;
    for number in 0..30 {
        x.say(Say::text(format!("missed {number}")).mentioning(Bot::First)).await;
    }
    let host = rig.host(Bot::First);
    host.set_budget(host.spent() + Money::from_dollars(0.40));
    assert_eq!(rig.start(Bot::First).await.host.posts().len(), 30);
}

#[tokio::test]
async fn without_links_no_reply_costs_more_than_was_declared() {
    let (x, rig, bot) = started().await;
    let (me, (_, post)) = (x.account(Bot::First), rig.mention("source?").await);
    let before = x.bill(&me);
    bot.reply(&post, "See main.rs, nasa.gov or <https://example.com/a>").await;
    assert_eq!(
        [x.bill(&me) - before, bot.adapter().capabilities().reply_fee],
        [Money::from_dollars(0.01); 2]
    );
}
