//! Platform connections, and a fleet that changes under a running engine.

use baton_protocol::{AdapterError, HostError, StateChange};
use baton_service::api::RunState;

use crate::harness::*;

fn pair() -> Files {
    Files::of(&["ada", "eve"]).account("ada").account("eve")
}

fn sign_ins(world: &World, bot: &str) -> usize {
    world.chat.state().sign_ins.iter().filter(|name| *name == bot).count()
}

#[tokio::test]
async fn a_connection_that_is_down_backs_off_touches_no_other_and_comes_back_unaided() {
    let mut world = World::start(pair()).await;
    let problem = AdapterError::Transient("no route for xoxb-token-of-eve".into());
    world.chat.state().down.insert("eve".into(), problem);
    world.restart().await;
    for _ in 0..60 {
        world.advance(SECOND).await;
    }
    let tries = sign_ins(&world, "eve");
    assert!((5..=9).contains(&tries), "{tries} sign-ins");
    world.restart().await;
    assert_eq!(sign_ins(&world, "eve"), tries, "the pause outlives a restart");

    world.post(member("ann"), thread("1"), "@ada !status").await;
    let status = only(world.chat.said(&thread("1")));
    assert_has(&status, "slack/eve is down. It is tried again, and replies wait.\nslack/ada: connected");
    let for_admins = world.engine.status().await.unwrap().to_string();
    assert_has(&for_admins, "slack/eve is down: no route for ********");

    world.chat.state().down.clear();
    world.advance(MINUTE).await;
    assert!(world.engine.status().await.unwrap().connections.iter().all(|connection| connection.live));
}

#[tokio::test]
async fn private_state_outlives_a_restart_and_an_old_lease_cannot_write() {
    let mut world = World::start(pair()).await;
    let first = world.chat.state().hosts["ada"].clone();
    first
        .commit(vec![], vec![StateChange::put("cursor", "1"), StateChange::put_secret("key", "k")])
        .await
        .unwrap();
    world.reload(Files::of(&["ada"])).await;
    world.until("both have signed out", async || world.chat.state().hosts.is_empty()).await;
    world.reload(pair()).await;
    assert_eq!(first.commit(vec![], vec![StateChange::put("cursor", "2")]).await, Err(HostError::LeaseLost));
    world.restart().await;

    let hosts = world.chat.state().hosts.clone();
    let kept = [("cursor".to_owned(), b"1".to_vec()), ("key".to_owned(), b"k".to_vec())];
    assert_eq!(hosts["ada"].scan("").await.unwrap(), kept);
    assert_eq!(hosts["eve"].get("cursor").await.unwrap(), None);
}

#[tokio::test]
async fn what_an_adapter_skips_is_counted_within_a_bound() {
    let world = World::start(pair()).await;
    let host = world.chat.state().hosts["ada"].clone();
    (0..1000).for_each(|kind| host.skipped(&format!("kind {kind}")));

    let skipped = world.engine.status().await.unwrap().connections.remove(0).skipped;
    assert_eq!((skipped.len(), skipped.values().sum()), (51, 1000_u64));
}

#[tokio::test]
async fn an_edit_applies_without_a_restart_and_keeps_history_and_connections() {
    let world = World::start(pair()).await;
    let thinking = says("Noted.").with(|reply| reply.opaque = Some("old reasoning".into()));
    world.model.script([thinking, says("Bleu.")]);
    world.say("ada", "I like blue").await;
    world.reload(pair().bot("ada", "instructions: Answer in French.")).await;
    world.say("ada", "What do I like?").await;

    let seen = world.model.last();
    assert_has(&seen.request.system, "Answer in French.");
    assert_has(&seen.text(), "I like blue");
    assert_lacks(&format!("{seen:?}"), "old reasoning");
    assert_eq!(sign_ins(&world, "ada"), 1);
}

#[tokio::test]
async fn a_broken_edit_leaves_the_last_good_fleet_running_until_it_is_mended() {
    let world = World::start(pair()).await;
    world.model.answer(|_| says("Here."));
    world.engine.reload(pair().bot("new", "").bot("ada", "modle: x").load());
    world.say("ada", "Hi").await;
    world.say("ada", "!status").await;
    let replies = world.replies("ada").await;
    assert_eq!(replies[0], "ada: Here.");
    assert_has(&replies[1], "was not loaded: ada.yaml:4: modle");
    assert!(!world.engine.fleet().bots.contains_key("new"));

    world.reload(pair().bot("new", "")).await;
    world.say("new", "Hi").await;
    assert_eq!(world.replies("new").await, ["new: Here."]);
    assert_eq!(world.engine.status().await.unwrap().reload_problem, None);
}

#[tokio::test]
async fn a_bot_that_is_removed_in_the_middle_of_a_turn_ends_with_a_notice() {
    let world = World::start(Files::team("")).await;
    let hold = Hold::default();
    world.model.script([says("Too late.").costing(0.01).held(&hold), says("Mine.")]);
    world.say("team", "@writer write").await;
    world.reload(Files::of(&["lead", "scout"]).fleet("rooms: { team: { bots: [lead, scout] } }")).await;
    hold.release();
    world.idle().await;
    world.say("team", "Anyone?").await;

    assert_eq!(world.states().await, [RunState::Failed, RunState::Done]);
    let gone = "baton: writer could not finish: it is no longer in the fleet.";
    assert_eq!(world.replies("team").await, [gone, "lead: Mine."]);
}

#[tokio::test]
async fn accounts_that_went_down_together_do_not_all_try_again_at_one_instant() {
    let names: Vec<String> = (0..8).map(|number| format!("bot{number}")).collect();
    let files = names.iter().fold(Files::of(&[]), |files, name| files.account(name));
    let mut world = World::start(files).await;
    for name in &names {
        world.chat.state().down.insert(name.clone(), AdapterError::Transient("no route".into()));
    }
    world.restart().await;
    let mut instants = 0;
    for _ in 0..100 {
        let before = world.chat.state().sign_ins.len();
        world.advance(SECOND / 100).await;
        instants += usize::from(world.chat.state().sign_ins.len() > before);
    }
    // Eight draws from 25 instants all agree once in 6 billion times.
    assert!(instants > 1);
}
