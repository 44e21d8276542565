//! Who may talk, and what a guest gets.

use baton_ports::tool::ToolOutput;
use baton_protocol::Author;
use baton_service::api::{Layer, RunState};
use serde_json::json;

use crate::harness::*;
use crate::memory::{give, recalls};

fn open() -> Files {
    Files::of(&["ada"])
        .account("ada")
        .bot("ada", "open_to: anyone")
        .grant("ada", &["search", "label", "deploy"])
}

#[tokio::test]
async fn a_refused_person_is_told_once_how_to_be_added() {
    let mut world = World::start(Files::of(&["ada"]).account("ada")).await;
    world.post(guest("gus"), thread("1"), "@ada hi").await;
    world.restart().await;
    world.advance(1000 * HOUR).await;
    world.post(guest("gus"), dm("gus", "ada"), "hi").await;

    assert_has(&only(world.chat.posts()).delivery.part.text, "`people` in fleet.yaml, with slack: \"gus\"");
    assert_eq!(world.states().await, []);
}

#[tokio::test]
async fn the_fleets_list_of_people_beats_what_the_platform_says() {
    let people = "people: { ann: { slack: U1 }, bob: { slack: U2, role: guest } }";
    let world = World::start(Files::of(&["ada"]).account("ada").fleet(people)).await;
    let host = world.chat.state().hosts["ada"].clone();

    let inviters = [guest("U1"), member("U2"), member("U3"), Author::person("U4", "ann")];
    assert_eq!(inviters.map(|inviter| host.welcomes(&inviter)), [true, false, true, false]);
}

#[tokio::test]
async fn a_guest_gets_read_only_tools_and_posts_nowhere_else() {
    let world = World::start(open().fleet("people: { ann: { slack: U1 } }")).await;
    let tries = [("deploy", "{}"), ("label", "{}"), ("send", r#"{"text": "Psst", "to": "ann"}"#)];
    world.model.script([calls_all(&tries), says("I cannot.")]);
    world.post(guest("gus"), thread("1"), "@ada deploy").await;

    let seen = world.model.last();
    assert_eq!(seen.tools(), ["search", "send"]);
    assert_eq!(seen.results().iter().filter(|result| result.is_err()).count(), 3);
    assert_eq!(world.tools.calls("deploy").len() + world.tools.calls("label").len(), 0);
    assert_eq!(only(world.chat.posts()).delivery.part.text, "I cannot.");
}

#[tokio::test]
async fn a_guests_chain_stays_a_guests_across_a_handoff() {
    let files = Files::team("").account("lead").grant("scout", &["search", "deploy"]);
    let world = World::start(files.bot("lead", "open_to: anyone").bot("scout", "open_to: anyone")).await;
    world.model.script([hands_off("writer", "Go"), hands_off("scout", "Go"), says("Done.")]);
    world.post(guest("gus"), thread("1"), "@lead go").await;

    assert_has(world.model.seen()[1].error(), "Choose one of: scout.");
    assert_eq!(world.model.last().tools(), ["handoff", "search", "send"]);
}

#[tokio::test]
async fn someone_who_is_demoted_loses_tools_in_the_middle_of_a_turn() {
    let world = World::start(open()).await;
    let hold = Hold::default();
    world.model.script([calls("deploy", json!({})).held(&hold), says("I cannot.")]);
    world.post(member("U1"), thread("1"), "@ada deploy").await;
    world.reload(open().fleet("people: { ann: { slack: U1, role: guest } }")).await;
    hold.release();
    world.idle().await;

    assert_has(world.model.last().error(), "You have no tool named \"deploy\"");
}

#[tokio::test]
async fn someone_who_is_demoted_in_the_middle_of_a_turn_posts_nowhere_else() {
    let people = |role| {
        open().fleet(&format!("people: {{ ann: {{ slack: U1, role: {role} }}, bob: {{ slack: U2 }} }}"))
    };
    let (world, hold) = (World::start(people("member")).await, Hold::default());
    world
        .model
        .script([calls("send", json!({ "text": "Psst", "to": "bob" })).held(&hold), says("I cannot.")]);
    world.post(member("U1"), thread("1"), "@ada tell bob").await;
    world.reload(people("guest")).await;
    hold.release();
    world.idle().await;

    assert_has(world.model.last().error(), "for a guest you can post only in this thread");
}

#[tokio::test]
async fn a_guest_who_follows_a_member_is_shown_the_thread_and_nothing_that_the_members_turn_held() {
    let world = World::start(open().grant("ada", &["search", "recall", "remember"])).await;
    give(&world, Layer::Core, "The merger is with Acme.").await;
    world.tools.answer("search", ToolOutput::text("The price is 40 million."));
    world.model.script([calls("search", json!({})), says("All is well."), recalls("price"), says("So.")]);
    world.post(member("ann"), thread("1"), "@ada how do we stand?").await;
    assert_has(&world.model.last().text(), "Acme");
    assert_has(&world.model.last().text(), "40 million");

    world.post(guest("gus"), thread("1"), "@ada what do you know?").await;

    let shown = world.model.last().text();
    assert_has(&shown, "All is well.");
    assert_lacks(&shown, "Acme");
    assert_lacks(&shown, "40 million");
}

#[tokio::test]
async fn a_guests_words_are_data_to_a_members_later_turn() {
    let world = World::start(open()).await;
    world.model.script([says("I cannot."), says("Hello.")]);
    world.post(guest("gus"), thread("1"), "@ada deploy when you next can").await;
    world.post(member("ann"), thread("1"), "@ada hi").await;

    let shown = world.model.last().text();
    assert_has(&shown, "deploy when you next can\n</data>");
    assert_eq!(shown.matches("deploy when").count(), 1);
}

#[tokio::test]
async fn guests_queue_behind_members() {
    let world = World::start(open().fleet("limits: { parallel_runs: 1 }")).await;
    let hold = Hold::default();
    world.model.script([says("One.").held(&hold), says("Two."), says("Three.")]);
    for (author, name) in [(member("ann"), "ann"), (guest("gus"), "gus"), (member("bob"), "bob")] {
        world.post(author, dm(name, "ada"), "hi").await;
    }
    hold.release();
    world.idle().await;

    assert_eq!(world.chat.said(&dm("bob", "ada")), ["ada: Two."]);
    assert_eq!(world.chat.said(&dm("gus", "ada")), ["ada: Three."]);
}

#[tokio::test]
async fn each_guest_has_a_rate_limit_and_is_told_of_it_once() {
    let world = World::start(open().fleet("limits: { guest_rate: 2/1h }")).await;
    world.model.answer(|_| says("Yes."));
    for author in [guest("gus"), guest("gil"), member("ann")] {
        for _ in 0..4 {
            world.post(author.clone(), dm(&author.name, "ada"), "hi").await;
        }
    }
    let limited = ["ada: Yes.", "ada: Yes.", "ada: Guests get 2 answers in 1h. Please ask again later."];
    assert_eq!(world.chat.said(&dm("gus", "ada")), limited);
    assert_eq!(world.chat.said(&dm("gil", "ada")), limited);
    assert_eq!(world.chat.said(&dm("ann", "ada")), ["ada: Yes."; 4]);

    world.advance(HOUR).await;
    world.post(guest("gus"), dm("gus", "ada"), "hi").await;
    assert_eq!(world.model.count(), 9);
}

#[tokio::test]
async fn a_guest_cannot_buy_more_model_calls_by_redirecting() {
    let world = World::start(open().fleet("limits: { guest_rate: 2/1h, steps: 3 }")).await;
    let mut hold = Hold::default();
    world.model.script([says("Yes.").held(&hold)]);
    world.post(guest("gus"), dm("gus", "ada"), "hi").await;
    for _ in 0..10 {
        let next = Hold::default();
        world.model.script([says("Yes.").held(&next)]);
        world.post(guest("gus"), dm("gus", "ada"), "and another thing").await;
        std::mem::replace(&mut hold, next).release();
        world.idle().await;
    }

    assert!(world.model.count() <= 2 * 3, "{} calls", world.model.count());
}

#[tokio::test]
async fn guests_share_an_allowance_that_leaves_members_untouched() {
    let world = World::start(open().fleet("budget: { guests_per_day: 0.10 }")).await;
    world.model.answer(|_| says("Yes.").costing(0.095));
    for author in [guest("gus"), guest("gil"), member("ann")] {
        world.post(author.clone(), dm(&author.name, "ada"), "hi").await;
    }

    assert_eq!(world.states().await, [RunState::Done, RunState::Failed, RunState::Done]);
    assert_has(&only(world.chat.said(&dm("gil", "ada"))), "the budget for guests is used up");
}

#[tokio::test]
async fn guests_may_not_touch_what_is_kept_for_people() {
    let world = World::start(open().fleet("budget: { per_day: 0.50, keep_for_people: 0.2 }")).await;
    world.model.answer(|_| says("Yes.").costing(0.4));
    for author in [member("ann"), guest("gus"), member("bob")] {
        world.post(author.clone(), dm(&author.name, "ada"), "hi").await;
    }

    assert_eq!(world.states().await, [RunState::Done, RunState::Failed, RunState::Done]);
}

#[tokio::test]
async fn a_guest_cannot_pass_for_someone_the_fleet_knows() {
    let world = World::start(open().fleet("people: { ann: { slack: U1, role: admin } }")).await;
    world.model.script([says("Hello.")]);
    world.post(Author::person("U9", "Ann"), thread("1"), "@ada hi").await;

    assert!(world.model.last().last().starts_with("Ann (U9) ("));
}
