use baton_contract::Rig;
use baton_fakes::discord::FakeDiscord;
use baton_fakes::stage::{Bot, Fault, Say, Stage};
use baton_protocol::{Event, File, Outgoing, SendOutcome};

use crate::{CREATE_PUBLIC_THREADS, staged};

#[tokio::test]
async fn two_bots_that_answer_at_once_share_a_thread_named_for_the_question() {
    let (discord, rig) = staged().await;
    let (first, second) = (rig.start(Bot::First).await, rig.start(Bot::Second).await);
    let (said, post) = rig.mention(&"Why is the build red? ".repeat(10)).await;
    tokio::join!(first.reply(&post, "one"), second.reply(&post, "two"));

    assert_eq!(discord.replies(&said, 2).await.len(), 2);
    let created = discord.calls().into_iter().find(|call| call.path.ends_with("/threads")).unwrap();
    assert_eq!(created.body["name"], "Why is the build red? ".repeat(3).trim_end().to_owned() + "…");
}

#[tokio::test]
async fn a_reply_that_cannot_have_its_thread_is_a_plain_reply_to_its_question() {
    let (discord, rig) = staged().await;
    discord.deny(CREATE_PUBLIC_THREADS);
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.mention("question").await;
    let delivery = &bot.deliveries(&Outgoing::markdown(post.address, "answer"), Some(&post.id))[0];

    discord.inject(Bot::First, Fault::LoseNextResponse).await;
    bot.settle(delivery, bot.adapter().send(delivery).await).await;
    assert_eq!(discord.posts().await.iter().map(|post| &post.place.thread).collect::<Vec<_>>(), [&None]);
    let sent = discord.calls().into_iter().find(|call| call.body["content"] == "answer").unwrap();
    assert_eq!(sent.body["message_reference"]["message_id"], post.id.as_str());
}

#[tokio::test]
async fn a_thread_is_still_answered_after_its_opening_message_is_deleted() {
    let (discord, rig) = staged().await;
    let bot = rig.start(Bot::First).await;
    let (opening, _) = rig.mention("opening").await;
    let (said, post) = rig.heard(Say::text("inside").in_thread(&opening)).await;
    bot.kill().await;
    discord.delete(&opening).await;

    let bot = rig.start(Bot::First).await;
    bot.reply(&post, "answer").await;
    assert_eq!(discord.replies(&said, 1).await.len(), 1);
    assert_eq!(bot.adapter().read_thread(&post.address, &post.id, 10).await, Ok(Vec::new()));
}

#[tokio::test]
async fn a_delivery_that_is_sent_twice_shows_once() {
    let (discord, rig) = staged().await;
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.mention("question").await;
    let delivery = &bot.deliveries(&Outgoing::markdown(post.address, "answer"), Some(&post.id))[0];

    assert_eq!(bot.adapter().send(delivery).await, bot.adapter().send(delivery).await);
    assert_eq!(discord.posts().await.len(), 1);
}

#[tokio::test]
async fn a_burst_of_posts_earns_no_429() {
    let (discord, rig) = staged().await;
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.mention("question").await;

    assert_eq!(bot.reply(&post, &"word ".repeat(2700)).await.len(), 7);
    assert!(discord.calls().iter().all(|call| call.status != 429));
}

#[tokio::test]
async fn an_oversized_file_is_refused_and_its_text_arrives() {
    let (discord, rig) = staged().await;
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.mention("question").await;
    let mut message = Outgoing::markdown(post.address, "The log:");
    message.files.push(File::new("big.log", "text/plain", vec![b'x'; (10 << 20) + 1]));
    let [text, file] = &bot.deliveries(&message, None)[..] else { panic!("two parts") };

    assert!(matches!(bot.adapter().send(text).await, SendOutcome::Sent(_)));
    let outcome = bot.adapter().send(file).await;
    assert!(matches!(&outcome, SendOutcome::Refused(why) if why.contains("too large")), "{outcome:?}");
    assert_eq!(discord.posts().await.len(), 1);
}

#[tokio::test]
async fn the_ninth_button_works_in_a_dm_and_its_click_is_acknowledged() {
    let (discord, rig) = staged().await;
    click_the_ninth_button(&discord, &rig).await;
}

pub async fn click_the_ninth_button(discord: &FakeDiscord, rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.heard(Say::text("ask me").direct_to(Bot::First)).await;
    let mut question = Outgoing::markdown(post.address.clone(), "Which?");
    question.choices = (1..=9).map(|number| format!("Option {number}")).collect();
    bot.send(&question, None).await;
    discord.choose(&discord.replies(&said, 1).await[0], 8).await;

    let pick = |event| if let Event::Chosen(choice) = event { Some(choice) } else { None };
    let choice = bot.host.wait_for_event("a choice", pick).await;
    assert_eq!((choice.index, choice.address, choice.author.id), (8, post.address, discord.person()));
    assert_eq!(discord.answers_to("/callback", 1).await[0]["type"], 6);
}
