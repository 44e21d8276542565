//! The `fleet` tool tells what the asker may know, and holds work when a person asks.

use serde_json::json;

use crate::automation::list;
use crate::harness::*;

async fn start(more: &str) -> World {
    let files =
        Files::of(&["bo"]).account("lead").account("bo").bot("lead", &format!("tools: [fleet]\n{more}"));
    World::start(files.fleet("people: { boss: { role: admin, slack: BOSS } }")).await
}

async fn asked(world: &World, person: &str, action: &str) -> String {
    world.model.script([calls("fleet", json!({ "action": action })), says("There.")]);
    world.post(member(person), dm(person, "lead"), "Tell me").await;
    world.model.last().last().to_owned()
}

#[tokio::test]
async fn it_says_what_another_bot_does_as_far_as_the_asker_may_know() {
    let (world, hold) = (start("").await, Hold::default());
    world.model.script([says("").held(&hold), says("").held(&hold)]);
    world.post(member("ann"), thread("1"), "@bo plan the launch").await;
    world.post(member("ann"), dm("ann", "bo"), "Plan my leave").await;

    let for_the_admin = asked(&world, "BOSS", "status").await;
    assert_has(&for_the_admin, "plan the launch");
    assert_lacks(&for_the_admin, "my leave");
    let for_another = asked(&world, "bob", "status").await;
    assert_has(&for_another, "bo is ");
    assert_lacks(&for_another.to_lowercase(), "plan");
}

#[tokio::test]
async fn an_admin_hears_what_the_fleet_cost_and_a_member_their_own_part() {
    let world = start("").await;
    world.model.script([says("Dear.").costing(0.25)]);
    world.post(member("ann"), thread("1"), "@bo think").await;
    assert_has(&asked(&world, "BOSS", "spend").await, "$0.25");
    assert_lacks(&asked(&world, "bob", "spend").await, "$0.25");
}

#[tokio::test]
async fn it_holds_for_a_person_and_not_for_a_routine_and_never_releases() {
    let world = start(&list(&["name: r, every: 1h, prompt: Look"])).await;
    let hold = || calls("fleet", json!({ "action": "hold", "reason": "No merges" }));
    world.model.script([hold(), says("")]);
    world.live_through(HOUR).await;
    assert_has(world.model.last().error(), "only when a person asks");

    world.model.script([hold(), calls("fleet", json!({ "action": "release" })), says("Held.")]);
    world.post(member("ann"), thread("1"), "@lead hold all merges").await;
    assert!(!world.model.last().error().is_empty());
    let placed = only(world.engine.holds().await.unwrap());
    assert_eq!((placed.reason.as_str(), placed.by.as_str()), ("No merges", "ann"));
}
