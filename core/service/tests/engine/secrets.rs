//! Stored secrets: who may use them, where they may go, and how a bot comes by one.

use baton_config::Role;
use baton_ports::tool::{ToolContext, ToolOutput};
use baton_protocol::Secret;
use baton_service::api::{Destination, Error, SecretChange, Wait};
use baton_store::{AuditId, RunState};
use serde_json::json;

use crate::harness::*;

const VALUE: &str = "correct horse/battery";

fn fleet() -> Files {
    let people = "people: { ann: { role: admin, slack: UANN } }";
    Files::of(&["ada", "eve"]).fleet(people).account("ada").bot("ada", "tools: [ask_secret, search]")
}

async fn store(world: &World, name: &str) {
    let (bots, hosts) = (Some(vec!["ada".to_owned()]), Some(vec!["shop.example".to_owned()]));
    let change = SecretChange { value: Some(VALUE.into()), bots, hosts, ..SecretChange::default() };
    world.engine.set_secret(name, change).await.unwrap();
    world.idle().await;
}

async fn send(world: &World, bot: &str, name: &str, url: &str) -> Result<Secret, String> {
    let context = ToolContext { bot: bot.into(), ..ToolContext::default() };
    world.engine.use_secret(&context, name, Destination::Host(&url.parse().unwrap())).await
}

fn asks() -> Step {
    calls("ask_secret", json!({ "name": "Shop", "hosts": ["shop.example"], "why": "To order." }))
}

fn token_in(text: &str) -> String {
    text.rsplit_once("/secret/").expect("a link").1.to_owned()
}

/// Bob, a member, sets ada off in a channel. Gives the token of the link that was last sent.
async fn asked_in_channel(world: &World) -> String {
    world.model.script([asks(), says("Done.")]);
    world.post(member("bob"), thread("1"), "@ada order it").await;
    let (bobs, anns) = (world.chat.said(&dm("bob", "ada")), world.chat.said(&dm("UANN", "ada")));
    token_in(&only([bobs, anns].concat()))
}

async fn enter(world: &World, token: &str, value: Option<&str>) -> Result<(), Error> {
    world.engine.answer_secret_form(token, value.map(Secret::from)).await?;
    world.idle().await;
    Ok(())
}

#[tokio::test]
async fn a_secret_goes_only_from_its_bots_to_its_hosts_and_each_use_is_audited() {
    let world = World::start(fleet()).await;
    store(&world, "shop").await;

    assert_eq!(send(&world, "ada", "SHOP", "https://shop.example/login").await, Ok(VALUE.into()));
    let elsewhere = send(&world, "ada", "shop", "https://other.example/").await.unwrap_err();
    assert_has(&elsewhere, "may not go to https://other.example; it is bound to shop.example");
    assert_has(&send(&world, "eve", "shop", "https://shop.example/").await.unwrap_err(), "You have none");
    let ada = ToolContext { bot: "ada".into(), ..ToolContext::default() };
    for (context, to, refusal) in [
        (&ada, Destination::Shell { computer: "shared" }, "may not go to a shell"),
        (&ada, Destination::Server("files"), "fleet.yaml does not give"),
        (
            &ToolContext { role: Role::Guest, ..ada.clone() },
            Destination::Shell { computer: "shared" },
            "guests",
        ),
    ] {
        assert_has(&world.engine.use_secret(context, "shop", to).await.unwrap_err(), refusal);
    }

    let trail =
        world.store.read().await.unwrap().audited(Some("secret"), AuditId(i64::MAX), 10).await.unwrap();
    let kinds: Vec<&str> = trail.iter().rev().map(|row| row.kind.trim_start_matches("secret.")).collect();
    assert_eq!(kinds, ["set", "used", "refused", "refused", "refused", "refused"]);
    assert_lacks(&format!("{trail:?}"), VALUE);
}

#[tokio::test]
async fn the_audit_trail_tells_a_grant_from_a_revocation() {
    let world = World::start(fleet()).await;
    store(&world, "shop").await;
    for bots in [vec!["ada", "eve"], vec!["eve"], vec!["eve"], vec!["ada"]] {
        let bots = Some(bots.into_iter().map(str::to_owned).collect());
        world.engine.set_secret("shop", SecretChange { bots, ..SecretChange::default() }).await.unwrap();
    }

    let trail =
        world.store.read().await.unwrap().audited(Some("secret"), AuditId(i64::MAX), 10).await.unwrap();
    let kinds: Vec<&str> = trail.iter().rev().map(|row| row.kind.trim_start_matches("secret.")).collect();
    assert_eq!(kinds, ["set", "granted", "revoked", "granted", "revoked"]);
}

#[tokio::test]
async fn a_revoked_bot_loses_its_secrets() {
    let world = World::start(fleet()).await;
    store(&world, "shop").await;
    let mut tx = world.store.begin("test", || world.clock.now()).await.unwrap();
    assert_eq!(tx.revoke_secrets_of(&"ada".into()).await.unwrap(), ["shop"]);
    tx.commit().await.unwrap();

    assert_has(
        &send(&world, "ada", "shop", "https://shop.example/").await.unwrap_err(),
        "no secret named shop",
    );
}

#[tokio::test]
async fn values_are_scrubbed_after_a_restart_a_reload_and_their_deletion() {
    let mut world = World::start(fleet()).await;
    store(&world, "shop").await;
    world.restart().await;
    world.reload(fleet().bot("eve", "max_reply: 900")).await;
    world.engine.delete_secret("shop").await.unwrap();
    world.tools.answer("search", ToolOutput::text("found ?p=correct+horse%2Fbattery here"));
    world.model.script([calls("search", json!({})), says("Done.")]);
    world.say("ada", &format!("It is {VALUE}")).await;

    assert_has(&world.model.last().text(), "It is ********");
    assert_has(&world.model.last().text(), "found ?p=******** here");
}

#[tokio::test]
async fn the_link_goes_to_the_asker_alone_outlasts_a_restart_and_works_once() {
    let mut world = World::start(fleet()).await;
    let token = asked_in_channel(&world).await;
    assert_has(&only(world.chat.said(&dm("bob", "ada"))), "ada asks for the secret shop, for shop.example");
    assert_lacks(&only(world.chat.said(&thread("1"))), &token);
    assert_eq!(only(world.runs().await).waiting_for, Some(Wait::Secret));

    world.restart().await;
    for _preview in 0..2 {
        assert_eq!(world.engine.secret_form(&token).await.unwrap().ask.why, "To order.");
    }
    assert_has(&enter(&world, &token, Some("123")).await.unwrap_err().to_string(), "6 characters");
    enter(&world, &token, Some(VALUE)).await.unwrap();

    assert_eq!(world.model.last().results(), [Ok("You have it. Write {{secret:shop}} where it belongs.")]);
    assert_eq!(world.states().await, [RunState::Done]);
    assert!(matches!(enter(&world, &token, Some("another value")).await, Err(Error::NotFound { .. })));
    assert_eq!(send(&world, "ada", "shop", "https://shop.example/").await, Ok(VALUE.into()));
}

#[tokio::test]
async fn a_link_that_is_quoted_back_reaches_no_model_and_still_works() {
    let world = World::start(fleet()).await;
    world.model.script([asks(), says("Under Settings.")]);
    world.say("ada", "Order it").await;
    let notice = only(world.replies("ada").await);
    world.say("ada", &format!("Where do I find it? {notice}")).await;

    assert_has(&world.model.last().text(), "/secret/********");
    assert_lacks(&world.model.last().text(), &token_in(&notice));
    assert_eq!(world.last_reply("ada").await, "ada: Under Settings.");
    enter(&world, &token_in(&notice), Some(VALUE)).await.unwrap();
}

#[tokio::test]
async fn a_wait_for_a_secret_ends_at_its_deadline_a_refusal_or_a_stop() {
    for (ending, told) in [("deadline", Some("expired")), ("refusal", Some("declined")), ("stop", None)] {
        let world = World::start(fleet()).await;
        let token = asked_in_channel(&world).await;
        match ending {
            "deadline" => world.advance(HOUR).await,
            "refusal" => enter(&world, &token, None).await.unwrap(),
            _ => drop(world.post(member("bob"), thread("1"), "!stop").await),
        }
        match told {
            Some(told) => assert_has(world.model.last().error(), told),
            None => assert_eq!(world.states().await, [RunState::Stopped]),
        }
        assert!(enter(&world, &token, Some(VALUE)).await.is_err(), "{ending}");
        assert_eq!(world.engine.secrets().await.unwrap().secrets, []);
    }
}

#[tokio::test]
async fn only_an_admin_is_asked_for_someone_elses_secret_and_a_grant_ends_the_wait() {
    let world = World::start(fleet()).await;
    let value = Some(VALUE.into());
    world.engine.set_secret("shop", SecretChange { value, ..SecretChange::default() }).await.unwrap();
    asked_in_channel(&world).await;
    assert_eq!(world.chat.said(&dm("bob", "ada")), [""; 0]);

    store(&world, "shop").await;
    assert_eq!(world.states().await, [RunState::Done]);
    assert_eq!(world.engine.secrets().await.unwrap().asks, []);
}

#[tokio::test]
async fn a_members_link_cannot_overwrite_what_an_admin_has_set_since() {
    let world = World::start(fleet()).await;
    let token = asked_in_channel(&world).await;
    let value = Some(VALUE.into());
    world.engine.set_secret("shop", SecretChange { value, ..SecretChange::default() }).await.unwrap();

    assert!(matches!(enter(&world, &token, Some("bob's own value")).await, Err(Error::Forbidden(_))));
}

#[tokio::test]
async fn a_bad_change_names_its_field_and_stores_nothing() {
    let world = World::start(fleet()).await;
    let good = || SecretChange { value: Some(VALUE.into()), ..SecretChange::default() };
    for (name, change, field) in [
        ("a\0b", good(), "`name`"),
        ("shop", SecretChange::default(), "There is no secret"),
        ("shop", SecretChange { value: Some(Secret::new("x".repeat(20_000))), ..good() }, "`value`"),
        ("shop", SecretChange { bots: Some(vec!["nobody".to_owned()]), ..good() }, "`bots`"),
        ("shop", SecretChange { hosts: Some(vec!["*".to_owned()]), ..good() }, "`hosts`"),
    ] {
        assert_has(&world.engine.set_secret(name, change).await.unwrap_err().to_string(), field);
    }
    assert_eq!(world.engine.secrets().await.unwrap().secrets, []);
}
