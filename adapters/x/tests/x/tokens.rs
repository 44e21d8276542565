//! Signing in, and never losing a refresh token.

use std::sync::Arc;

use baton_contract::{Failing, MemoryHost, Running};
use baton_fakes::stage::{Bot, Stage};
use baton_fakes::x::{Draft, FakeX};
use baton_protocol::{AdapterError, HostError, Money, SendOutcome, Severity};
use baton_x::{App, Settings, SignIn, connector};
use url::Url;

use crate::{POLL, delivery, settings, started};

fn sign_in(x: &FakeX) -> (SignIn, Url) {
    let Settings { url, client_id, client_secret, .. } = settings(x, Bot::First);
    let app = App { url: url.clone(), client_id: client_id.unwrap(), client_secret };
    let sign_in = SignIn::new(app, "http://127.0.0.1:7701/callback".parse().unwrap(), false);
    let redirected = x.authorize(&x.account(Bot::First), &sign_in.link(url));
    (sign_in, redirected)
}

#[tokio::test]
async fn a_code_works_once_and_only_for_its_own_sign_in() {
    let x = FakeX::polled_every(POLL).await;
    let ((ours, redirected), (_, foreign)) = (sign_in(&x), sign_in(&x));
    assert!(matches!(ours.finish(&foreign).await, Err(AdapterError::Refused(_))));
    assert!(ours.finish(&redirected).await.unwrap().refresh_token.is_some());
    assert!(matches!(ours.finish(&redirected).await, Err(AdapterError::Refused(_))));
}

#[tokio::test]
async fn calls_side_by_side_rotate_once_and_the_pair_survives_as_a_secret() {
    let (x, rig, bot) = started().await;
    let (me, (_, post)) = (x.account(Bot::First), rig.mention("question").await);
    x.expire_access_token(&me);
    tokio::join!(bot.reply(&post, "one"), bot.reply(&post, "two"), bot.reply(&post, "three"));
    assert_eq!(x.rotations(&me), 1);
    let plain = bot.host.plain_state().into_values().map(|value| String::from_utf8(value).unwrap());
    assert!(!plain.collect::<String>().contains("refresh-"));

    bot.kill().await;
    x.expire_access_token(&me);
    let _bot = rig.start(Bot::First).await;
    rig.mention("after the restart").await;
    assert_eq!(x.rotations(&me), 2);
}

#[tokio::test]
async fn a_token_is_not_spent_while_its_successor_could_not_be_stored() {
    let (x, rig, bot) = started().await;
    let (me, (_, post)) = (x.account(Bot::First), rig.mention("question").await);
    let delivery = delivery(&bot, &post, "answer");
    bot.host.fail(Failing::Everything);
    x.expire_access_token(&me);

    let outcome = bot.adapter().send(&delivery).await;
    assert!(matches!(outcome, SendOutcome::Retry { .. }), "{outcome:?}");
    assert_eq!(x.rotations(&me), 0);
    bot.host.fail(Failing::Nothing);
    bot.settle(&delivery, outcome).await;
}

#[tokio::test]
async fn a_new_pair_that_could_not_be_stored_is_kept_and_not_used() {
    let x = Arc::new(FakeX::polled_every(POLL).await);
    let (me, store) = (x.account(Bot::First), MemoryHost::new());
    let first = connector(settings(&x, Bot::First));
    x.expire_access_token(&me);

    // The store breaks at the worst moment: between X issuing a pair and its commit.
    let watched = x.clone();
    let breaking = store.guarded(move || match watched.rotations(&watched.account(Bot::First)) {
        0 => Ok(()),
        _ => Err(HostError::Store("the disk is full".into())),
    });
    let failed = first.connect(breaking).await;
    assert!(matches!(failed, Err(AdapterError::Host(_))));
    assert_eq!((x.rotations(&me), x.bill(&me)), (1, Money::ZERO));

    first.connect(store.clone()).await.unwrap();
    connector(settings(&x, Bot::First)).connect(store).await.unwrap();
    assert_eq!((x.rotations(&me), x.bill(&me)), (1, Money::from_dollars(0.01)));
}

#[tokio::test]
async fn new_tokens_in_the_settings_replace_the_stored_ones() {
    let (x, rig, bot) = started().await;
    x.expire_access_token(&x.account(Bot::First));
    rig.mention("rotates").await;
    bot.kill().await;

    let (sign_in, redirected) = sign_in(&x);
    let tokens = sign_in.finish(&redirected).await.unwrap();
    let (access_token, refresh_token) = (tokens.access_token, tokens.refresh_token);
    let renewed = connector(Settings { access_token, refresh_token, ..settings(&x, Bot::First) });
    let bot = Running::spawn(renewed, rig.host(Bot::First).successor()).await;
    bot.host.wait_for_post(&x.post(&x.person(), Draft::new("@first_bot again"))).await;
}

#[tokio::test]
async fn a_diagnosis_rotates_nothing_and_names_a_missing_scope() {
    let x = FakeX::polled_every(POLL).await;
    let (me, host): (_, Arc<MemoryHost>) = (x.account(Bot::First), MemoryHost::new());
    let connector = connector(settings(&x, Bot::First));
    x.withdraw_scope(&me, "tweet.write");
    x.expire_access_token(&me);
    let worst =
        async || connector.diagnose(host.clone()).await.into_iter().max_by_key(|it| it.severity).unwrap();

    assert!(worst().await.text.contains("expired"));
    assert_eq!((x.rotations(&me), host.plain_state().len()), (0, 0));
    connector.connect(host.clone()).await.unwrap();
    let finding = worst().await;
    assert!(finding.severity == Severity::Problem && finding.text.contains("tweet.write"), "{finding:?}");
}
