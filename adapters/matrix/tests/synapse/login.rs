//! One login, kept with its keys and cursor.

use baton_contract::{MemoryHost, Running};
use baton_fakes::stage::{Bot, Say, Stage};
use baton_fakes::synapse::Synapse;
use baton_matrix::{Login, Settings, connector};
use baton_protocol::{AdapterError, Host, StateChange};
use serde_json::json;

use crate::{BOT, complaints, settings, start, texts};

async fn batons_devices(synapse: &Synapse) -> Vec<String> {
    let answer = synapse.user(BOT).get("devices").await;
    let ours =
        answer["devices"].as_array().into_iter().flatten().filter(|device| device["display_name"] == "Baton");
    ours.filter_map(|device| device["device_id"].as_str().map(str::to_owned)).collect()
}

async fn sign_out(synapse: &Synapse) {
    let user = synapse.user(BOT);
    user.post("delete_devices", json!({ "devices": batons_devices(synapse).await, "auth": user.auth() }))
        .await;
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn restarts_and_diagnoses_share_one_login_whose_secrets_are_stored_as_such() {
    let (synapse, rig) = start().await;
    assert_eq!(complaints(settings(&synapse, BOT), rig.host(BOT)).await, "");
    assert_eq!(complaints(settings(&synapse, BOT), rig.host(BOT)).await, "");

    rig.start(BOT).await.kill().await;
    let bot = rig.start(BOT).await;
    assert_eq!(complaints(settings(&synapse, BOT), &bot.host).await, "");
    assert_eq!(synapse.proxy(BOT).count("/login").await, 1);
    assert_eq!(bot.host.plain_state().into_keys().collect::<Vec<_>>(), ["cursor"]);
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn another_account_in_the_settings_starts_afresh() {
    let (synapse, rig) = start().await;
    rig.start(BOT).await.kill().await;
    synapse.say(Say::text("history to the new account")).await;

    let other = Settings { url: settings(&synapse, BOT).url, ..settings(&synapse, Bot::Second) };
    let bot = Running::spawn(connector(other), rig.host(BOT).successor()).await;
    bot.ready_after(1).await;
    rig.heard(Say::text("new")).await;
    assert_eq!(bot.adapter().account().user, synapse.account(Bot::Second));
    assert_eq!(texts(&bot.host), ["new"]);
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn another_url_for_the_same_account_is_a_new_login_with_the_same_identity() {
    let (synapse, rig) = start().await;
    rig.start(BOT).await.kill().await;

    let moved = Settings { url: settings(&synapse, Bot::Second).url, ..settings(&synapse, BOT) };
    let host = rig.host(BOT).successor();
    connector(moved.clone()).connect(host.clone()).await.unwrap();
    assert_eq!(batons_devices(&synapse).await.len(), 2);
    assert_eq!(complaints(moved, &host).await, "");
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn a_login_without_its_keys_says_how_to_recover_and_uploads_nothing() {
    let (synapse, rig) = start().await;
    rig.start(BOT).await.kill().await;
    let host = rig.host(BOT).successor();
    let keys = host.scan("keys/").await.unwrap().into_iter().map(|(key, _)| StateChange::delete(key));
    host.commit(Vec::new(), keys.collect()).await.unwrap();
    let uploads = synapse.proxy(BOT).count("/keys/upload").await;

    let error = Running::spawn(rig.connector(BOT), host.clone()).await.ended().await;
    assert!(
        matches!(&error, AdapterError::NeedsOperator(why) if why.contains("sign that device out")),
        "{error}"
    );
    assert_eq!(complaints(settings(&synapse, BOT), &host).await, error.to_string());
    assert_eq!(synapse.proxy(BOT).count("/keys/upload").await, uploads);

    sign_out(&synapse).await;
    let bot = rig.start(BOT).await;
    assert_eq!(complaints(settings(&synapse, BOT), &bot.host).await, "");
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn a_device_that_is_signed_out_gives_way_to_a_signed_one_and_nothing_is_missed() {
    let (synapse, rig) = start().await;
    rig.start(BOT).await.kill().await;
    let before = batons_devices(&synapse).await;
    sign_out(&synapse).await;
    let missed = synapse.say(Say::text("meanwhile")).await;

    let bot = rig.start(BOT).await;
    bot.host.wait_for_post(&missed.id).await;
    let after = batons_devices(&synapse).await;
    assert!(after.len() == 1 && after != before, "{before:?} {after:?}");
    assert_eq!(complaints(settings(&synapse, BOT), &bot.host).await, "");
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn an_access_token_works_for_its_own_account_only() {
    let (synapse, _rig) = start().await;
    let answer = synapse.user(BOT).post("login", synapse.user(BOT).auth()).await;
    let login = Login::AccessToken(answer["access_token"].as_str().unwrap().into());
    let host = MemoryHost::new();

    let wrong = Settings { login: login.clone(), ..settings(&synapse, Bot::Second) };
    let error = Running::spawn(connector(wrong), host.clone()).await.ended().await;
    assert!(error.to_string().contains(&format!("belongs to {}", synapse.account(BOT))), "{error}");

    let right = Settings { login, ..settings(&synapse, BOT) };
    let bot = Running::spawn(connector(right.clone()), host.clone()).await;
    bot.ready_after(0).await;
    host.wait_for_post(&synapse.say(Say::text("hello")).await.id).await;
    assert_eq!(complaints(right, &host).await, "");
}
