//! The one answer to what has stopped work, and who is told of it.

use baton_config::Role;
use baton_ports::model::ModelErrorKind::{Permanent, Transient};
use baton_service::Engine;
use baton_store::Requester;

use crate::harness::*;

async fn troubles(engine: &Engine) -> Vec<String> {
    engine.status().await.unwrap().troubles.iter().map(ToString::to_string).collect()
}

fn as_member(world: &World, name: &str) -> Engine {
    let (person, name) = (name.to_owned(), name.to_owned());
    world.engine.acting_as(Requester { person, name, role: Role::Member, account: None })
}

#[tokio::test]
async fn each_cap_is_named_from_its_first_refusal_until_it_renews() {
    let files = || Files::of(&["ada"]);
    for (files, name) in [
        (files().fleet("budget: { per_day: 0.10, per_trigger: 0.10 }"), "the fleet's daily budget"),
        (files().bot("ada", "budget: { per_day: 0.10 }"), "ada's daily budget"),
    ] {
        let world = World::start(files).await;
        world.model.answer(|_| says("Yes.").costing(0.095));
        world.say("ada", "One").await;
        assert_eq!(troubles(&world.engine).await, [""; 0]);

        world.say("ada", "Two").await;
        let trouble = only(troubles(&world.engine).await);
        assert_has(&trouble, &format!("No further call fits in {name}"));
        assert_has(&world.ask("ada", "!status").await, &trouble);
        world.advance(24 * HOUR).await;
        assert_eq!(troubles(&world.engine).await, [""; 0]);
    }
}

#[tokio::test]
async fn a_persons_cap_is_told_to_them_and_to_admins_until_it_is_raised() {
    let files = |cap: &str| {
        let people = format!("people: {{ ann: {{ slack: UANN, budget: {{ per_day: {cap} }} }} }}");
        Files::of(&["ada"]).account("ada").fleet(&people)
    };
    let world = World::start(files("0.10")).await;
    world.model.answer(|_| says("Yes.").costing(0.095));
    for text in ["@ada one", "@ada two"] {
        world.post(member("UANN"), thread("1"), text).await;
    }

    assert_has(&only(troubles(&world.engine).await), "ann's daily budget");
    assert_has(&only(troubles(&as_member(&world, "ann")).await), "ann's daily budget");
    assert_eq!(troubles(&as_member(&world, "bob")).await, [""; 0]);
    world.reload(files("1")).await;
    assert_eq!(troubles(&world.engine).await, [""; 0]);
}

#[tokio::test]
async fn a_bad_key_is_a_trouble_until_the_model_answers_and_only_admins_read_the_cause() {
    let world = World::start(Files::of(&["ada"])).await;
    world.model.script([fails(Permanent, "the key of org-7 is revoked"), says("Back.")]);
    world.say("ada", "Hi").await;

    assert_has(&only(troubles(&world.engine).await), "org-7");
    let for_members = only(troubles(&as_member(&world, "bob")).await);
    assert_has(&for_members, "turned its last call down");
    assert_lacks(&for_members, "org-7");
    world.say("ada", "Again").await;
    assert_eq!(troubles(&world.engine).await, [""; 0]);
}

#[tokio::test]
async fn a_model_that_is_down_is_named_with_what_waits_for_it() {
    let world = World::start(Files::of(&["ada"])).await;
    world.model.answer(|_| fails(Transient, "no route"));
    world.say("ada", "Hi").await;
    world.live_through(5 * MINUTE).await;

    assert_has(&only(troubles(&world.engine).await), "does not answer. Runs that wait: 1.");
}
