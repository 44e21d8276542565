//! What counts as a mention, and what comes with it.

use std::time::Duration;

use baton_fakes::stage::{Bot, Say, Stage};
use baton_fakes::x::{Draft, Refusal};
use baton_protocol::{AdapterError, Event, Host, PostId, Severity};
use baton_x::Spelling;

use crate::{rig_with, started};

#[tokio::test]
async fn an_inherited_handle_addresses_nobody_but_the_one_answered() {
    let (x, _rig, bot) = started().await;
    let (ada, bo) = (x.person(), x.sign_up("bo"));
    let question = x.post(&ada, Draft::new("@first_bot is it so?"));
    let answer = bot.reply(&bot.host.wait_for_post(&question).await, "It is.").await.remove(0);

    let aside = x.post(&bo, Draft::new("good question").replying_to(&question));
    let summons = x.post(&ada, Draft::new("@First_Bot and this?").replying_to(&aside));
    let follow_up = x.post(&bo, Draft::new("why?").replying_to(&answer));
    let last = bot.host.wait_for_post(&follow_up).await;

    let heard: Vec<_> = bot.host.posts().into_iter().skip(1).map(|post| (post.id, post.text)).collect();
    assert_eq!(heard, [(summons, "@First_Bot and this?".into()), (follow_up, "why?".into())]);
    assert_eq!(last.mentions.into_iter().map(|it| it.user).collect::<Vec<_>>(), [x.account(Bot::First)]);
}

#[tokio::test]
async fn both_spellings_give_the_whole_text_and_the_quoted_post() {
    let tweet = rig_with(|_| {}).await;
    let post = rig_with(|settings| settings.spelling = Spelling::Post).await;
    post.0.use_post_spelling();
    for (x, rig) in [tweet, post] {
        let bot = rig.start(Bot::First).await;
        let bo = x.sign_up("bo");
        let claim = x.post(&bo, Draft::new("See https://example.org/a?b=1&c=2"));
        let parent = x.post(&bo, Draft { quote: Some(claim.clone()), ..Draft::new("Told you.") });
        let long = format!("@first_bot {}true?", "is this really ".repeat(30));
        let mention =
            bot.host.wait_for_post(&x.post(&x.person(), Draft::new(&long).replying_to(&parent))).await;
        assert_eq!((&mention.text, mention.author.name.as_str()), (&long, "ada"));

        let context = bot.adapter().read_thread(&mention.address, &mention.id, 20).await.unwrap();
        let context: Vec<_> = context.into_iter().map(|post| (post.id, post.text)).collect();
        assert_eq!(
            context,
            [(claim, "See https://example.org/a?b=1&c=2".into()), (parent, "Told you.".into())]
        );

        let delivery = crate::delivery(&bot, &mention, "Yes.");
        x.set_lag(Duration::ZERO);
        let sent = bot.settle(&delivery, bot.adapter().send(&delivery).await).await;
        assert_eq!(bot.adapter().find_sent(&delivery).await, Ok(Some(sent)));
    }
}

#[tokio::test]
async fn the_wrong_spelling_is_named_by_the_diagnosis() {
    let (x, rig) = rig_with(|_| {}).await;
    x.use_post_spelling();
    let findings = rig.connector(Bot::First).diagnose(rig.host(Bot::First).clone()).await;
    let named =
        |it: &baton_protocol::Finding| it.severity == Severity::Problem && it.text.contains("`spelling`");
    assert!(findings.iter().any(named), "{findings:?}");
}

#[tokio::test]
async fn a_deep_chain_gives_its_opening_and_its_last_seven() {
    let (x, _rig, bot) = started().await;
    let mut chain = vec![x.post(&x.person(), Draft::new("opening"))];
    for step in 1..20 {
        chain.push(x.post(&x.person(), Draft::new(format!("step {step}")).replying_to(&chain[step - 1])));
    }
    let mention = x.post(&x.person(), Draft::new("@first_bot so?").replying_to(&chain[19]));
    let mention = bot.host.wait_for_post(&mention).await;

    let context = bot.adapter().read_thread(&mention.address, &mention.id, 50).await.unwrap();
    let ids: Vec<PostId> = context.into_iter().map(|post| post.id).collect();
    assert_eq!(ids, [&chain[..1], &chain[13..]].concat());
}

#[tokio::test]
async fn stop_and_start_are_consent_and_not_questions() {
    let (x, rig, bot) = started().await;
    for text in ["STOP!", "stop replying to me", "Don’t tag me again.", "leave me alone", "please start"] {
        x.say(Say::text(text).mentioning(Bot::First)).await;
    }
    let (_, question) = rig.mention("stop signs are red?").await;

    let consent = |given| Event::Consent { user: x.person(), given };
    assert_eq!(
        bot.host.events(),
        [vec![consent(false); 4], vec![consent(true), Event::Posted(question)]].concat()
    );
}

#[tokio::test]
async fn an_old_mention_keeps_its_true_time() {
    let (x, _rig, bot) = started().await;
    let age = Duration::from_secs(5 * 3600);
    let post =
        bot.host.wait_for_post(&x.post(&x.person(), Draft { age, ..Draft::new("@first_bot hi") })).await;
    assert!(bot.host.now().since(post.sent_at) >= age, "{post:?}");
}

#[tokio::test]
async fn a_mention_edited_during_downtime_is_answered_under_its_first_id() {
    let (x, rig, bot) = started().await;
    bot.kill().await;
    let said = x.say(Say::text("befroe").mentioning(Bot::First)).await;
    x.edit(&said, "before").await;
    let bot = rig.start(Bot::First).await;

    let post = bot.host.wait_for_post(&said.id).await;
    assert_eq!(post.text, "@first_bot before");
    x.set_lag(Duration::ZERO);
    let sent = bot.reply(&post, "Yes.").await.pop();
    assert_eq!(bot.adapter().find_sent(&crate::delivery(&bot, &post, "Yes.")).await, Ok(sent));
}

#[tokio::test]
async fn spent_credits_call_for_the_operator_and_lose_nothing() {
    for refusal in [Refusal::CreditsDepleted, Refusal::UsageCapped] {
        let (x, rig, bot) = started().await;
        x.refuse(Some(refusal));
        let said = x.say(Say::text("hello").mentioning(Bot::First)).await;
        let error = bot.ended().await;
        assert!(matches!(&error, AdapterError::NeedsOperator(text) if text.contains("credits")), "{error:?}");

        x.refuse(None);
        rig.start(Bot::First).await.host.wait_for_post(&said.id).await;
    }
}

#[tokio::test]
async fn dms_that_cannot_be_read_leave_mentions_alone() {
    let (x, rig) = rig_with(|settings| settings.dms = true).await;
    x.withdraw_scope(&x.account(Bot::First), "dm.read");
    let _bot = rig.start(Bot::First).await;
    rig.mention("hello").await;

    let findings = rig.connector(Bot::First).diagnose(rig.host(Bot::First).clone()).await;
    let problems: Vec<_> = findings.iter().filter(|it| it.severity == Severity::Problem).collect();
    assert!(matches!(problems[..], [problem] if problem.text.contains("dm.read")), "{findings:?}");
}
