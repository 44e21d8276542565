use baton_contract::MemoryHost;
use baton_fakes::slack::Mode;
use baton_fakes::stage::{Bot, Stage};
use baton_protocol::{AdapterError, Connector, Severity};
use baton_slack::{Delivery, manifest};
use serde_json::Value;

use crate::{settings, staged};

async fn problems(connector: &dyn Connector) -> Vec<String> {
    let findings = connector.diagnose(MemoryHost::new()).await.into_iter();
    findings.filter(|finding| finding.severity == Severity::Problem).map(|finding| finding.text).collect()
}

#[tokio::test]
async fn each_scope_of_the_manifest_is_named_when_it_is_missing() {
    let manifest: Value = serde_json::from_str(&manifest("scout", None, "", None)).unwrap();
    let (slack, rig) = staged(Mode::Socket).await;
    let scopes = manifest["oauth_config"]["scopes"]["bot"].as_array().unwrap();
    for (withheld, scope) in (1..).zip(scopes.iter().filter(|scope| *scope != "assistant:write")) {
        let scope = scope.as_str().unwrap();
        slack.withhold_scope(Bot::First, scope);
        let problems = problems(&*rig.connector(Bot::First)).await;
        assert_eq!(problems.len(), withheld);
        assert!(problems[withheld - 1].contains(&format!("scope {scope} ")), "{problems:?}");
    }
    let error = rig.connector(Bot::First).connect(MemoryHost::new()).await.err();
    assert!(
        matches!(&error, Some(AdapterError::NeedsOperator(why)) if why.contains("chat:write")),
        "{error:?}"
    );
}

#[tokio::test]
async fn a_lesser_scope_costs_only_its_feature() {
    let (slack, rig) = staged(Mode::Socket).await;
    slack.withhold_scope(Bot::First, "mpim:read");
    slack.withhold_scope(Bot::First, "reactions:write");
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.mention("hello").await;

    let error = bot.adapter().react(&post.address, &post.id, "👀").await.unwrap_err();
    assert!(matches!(&error, AdapterError::Refused(why) if why.contains("reactions:write")), "{error:?}");
    assert!(!bot.adapter().capabilities().reactions);
}

#[tokio::test]
async fn a_token_in_the_wrong_place_is_named() {
    let (slack, _) = staged(Mode::Socket).await;
    let mut settings = settings(&slack.connection(Bot::First));
    settings.delivery = Delivery::SocketMode { app_token: settings.bot_token.clone() };
    let expected =
        "Slack refused `app_token` (not_allowed_token_type); copy a new one from the app's settings";
    assert_eq!(problems(&settings).await, [expected]);
}

#[test]
fn the_manifest_asks_for_one_way_of_delivery() {
    let read =
        |url| serde_json::from_str::<Value>(&manifest("scout", None, &"\"語\"\n".repeat(99), url)).unwrap();
    let url = "https://example.org/hooks/slack/scout";
    for (events_url, manifest) in [None, Some(url)].map(|url| (url, read(url))) {
        let settings = &manifest["settings"];
        assert_eq!(settings["socket_mode_enabled"], events_url.is_none());
        assert_eq!(settings["event_subscriptions"]["request_url"].as_str(), events_url);
        assert_eq!(settings["interactivity"]["request_url"].as_str(), events_url);
        assert_eq!(manifest["display_information"]["description"].as_str().unwrap().chars().count(), 140);
    }
}
