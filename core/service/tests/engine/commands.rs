//! The `!` commands. None of them calls a model.

use baton_service::api::RunState;
use serde_json::json;

use crate::harness::*;

fn ada() -> Files {
    Files::of(&["ada"]).grant("ada", &["deploy"]).account("ada").bot("ada", "open_to: anyone")
}

#[tokio::test]
async fn stop_cancels_the_model_call_and_charges_its_estimate() {
    let world = World::start(ada()).await;
    world.model.script([says("Never delivered.").held(&Hold::default()), says("Back.")]);
    world.say("ada", "Think").await;
    world.say("ada", "!stop").await;
    world.until("the call is cancelled", async || world.cancelled() == 1).await;

    assert_eq!(world.states().await, [RunState::Stopped]);
    assert!(world.engine.spend().await.unwrap().estimated > 0.0);
    world.say("ada", "Again").await;
    assert_eq!(world.replies("ada").await, ["baton: Stopped ada.", "ada: Back."]);
}

#[tokio::test]
async fn stop_cancels_a_tool_call_and_leaves_a_valid_history() {
    let world = World::start(ada()).await;
    world.tools.hold("deploy");
    world.model.script([calls("deploy", json!({})), says("Back.")]);
    world.say("ada", "Deploy").await;
    world.say("ada", "!stop").await;
    world.until("the call is cancelled", async || world.cancelled() == 1).await;
    world.say("ada", "Again").await;

    assert_eq!(world.model.last().results(), [Err("No result: the turn ended first.")]);
    assert_eq!(world.tools.calls("deploy").len(), 1);
}

#[tokio::test]
async fn stop_ends_the_threads_queue_and_no_other_thread() {
    let world = World::start(ada()).await;
    world.model.answer(|_| says("Later.").held(&Hold::default()));
    world.post(member("ann"), thread("1"), "@ada one").await;
    world.post(member("bob"), thread("1"), "@ada two").await;
    world.post(member("bob"), thread("2"), "@ada three").await;
    world.post(member("ann"), thread("1"), "!stop").await;

    assert_eq!(world.states().await, [RunState::Stopped, RunState::Stopped, RunState::Running]);
    assert_eq!(world.model.count(), 2);
}

#[tokio::test]
async fn new_starts_without_the_earlier_messages() {
    let world = World::start(ada()).await;
    world.model.script([says("Noted."), says("Hello.")]);
    for text in ["I like blue", "!new", "Hi"] {
        world.say("ada", text).await;
    }

    assert_eq!(world.model.last().text(), "admin (2027-01-04T09:00:00Z, Monday): Hi");
}

#[tokio::test]
async fn status_spend_and_help_answer_while_the_bot_works() {
    let world = World::start(ada()).await;
    world.model.script([says("One.").costing(0.25), says("Two.").held(&Hold::default())]);
    for text in ["One", "Two", "!status", "!spend", "!help", "!sotp"] {
        world.say("ada", text).await;
    }

    let [_, status, spend, help, unknown] = &world.replies("ada").await[..] else { panic!("five replies") };
    assert_has(status, "ada is working.\nFleet: 1 running, 0 queued, 0 waiting, 0 to send.");
    assert_has(status, "slack/ada: connected");
    assert_has(spend, "Today: $0.25 of $5.00");
    assert_has(spend, "By bot: ada $0.25");
    assert_has(help, "!stop");
    assert_has(unknown, "There is no command !sotp");
    assert_eq!(world.model.count(), 2);
}

#[tokio::test]
async fn a_command_in_an_unrelated_channel_is_left_to_other_bots() {
    let world = World::start(ada()).await;
    world.post(member("ann"), thread("1"), "!help").await;
    world.post(member("ann"), thread("2"), "@ada !stop").await;

    assert_eq!(world.chat.posts().len(), 1);
    assert_eq!(world.chat.said(&thread("2")), ["ada: Nothing is running here."]);
}

#[tokio::test]
async fn a_guest_stops_only_their_own_runs_and_has_no_other_command() {
    let world = World::start(ada()).await;
    world.model.script([says("Later.").held(&Hold::default())]);
    world.post(member("ann"), thread("1"), "@ada one").await;
    world.post(guest("gus"), thread("1"), "@ada two").await;
    for command in ["!new", "!spend", "!status", "!stop"] {
        world.post(guest("gus"), thread("1"), command).await;
    }

    assert_eq!(world.states().await, [RunState::Running, RunState::Stopped]);
    assert_eq!(world.chat.said(&thread("1")).iter().filter(|said| said.contains("for members")).count(), 3);
}

#[tokio::test]
async fn neither_a_tool_nor_a_bot_can_give_a_command() {
    let world = World::start(ada()).await;
    let hold = world.tools.hold("deploy");
    world.tools.answer("deploy", baton_ports::tool::ToolOutput::text("!stop"));
    world.model.script([calls("deploy", json!({})), says("Done.")]);
    world.post(member("ann"), thread("1"), "@ada deploy").await;
    world.post(baton_protocol::Author::bot("other", "other"), thread("1"), "@ada !stop").await;
    hold.release();
    world.idle().await;

    assert_eq!(world.chat.said(&thread("1")), ["ada: Done."]);
    assert_has(world.model.last().last(), "<data from=\"the bot other");
}

#[tokio::test]
async fn a_member_is_told_of_their_own_spending_and_tasks_and_not_of_the_fleets_files() {
    let world = World::start(ada()).await;
    world.model.script([says("One.").costing(0.25), says("Two.").costing(0.125)]);
    for (person, place, goal) in [("ann", "1", "Paint it"), ("bob", "2", "Sell it")] {
        world.post(member(person), thread(place), "@ada Hi").await;
        world.post(member(person), thread(place), &format!("@ada !tasks add {goal}")).await;
    }
    world.engine.reload(ada().bot("ada", "modle: x").load());
    for command in ["!spend", "!tasks all", "!tasks 2", "!tasks stop 2", "!status"] {
        world.post(member("ann"), thread("3"), &format!("@ada {command}")).await;
    }

    let [spend, all, shown, stopped, status] = &world.chat.said(&thread("3"))[..] else { panic!("five") };
    assert_has(spend, "Your own spending. Today: $0.25 of $5.00");
    assert_lacks(spend, "bob");
    assert_has(all, "Paint it");
    assert_lacks(all, "Sell it");
    assert_has(shown, "no task 2");
    assert_has(stopped, "no task 2");
    assert_has(status, "slack/ada: connected");
    assert_lacks(status, "modle");
    for (command, all) in [("!spend", "bob"), ("!tasks all", "Sell it"), ("!status", "modle")] {
        assert_has(&world.ask("ada", command).await, all);
    }
}

#[tokio::test]
async fn status_tells_an_admin_how_to_give_a_channel_a_room() {
    let fleet = |channels: &str| {
        ada()
            .bot("eve", "")
            .fleet("people: { root: { role: admin, slack: U1 } }")
            .fleet(&format!("rooms: {{ team: {{ bots: [ada, eve], channels: ['{channels}'] }} }}"))
    };
    let world = World::start(fleet("slack:C2")).await;
    world.post(member("U1"), thread("1"), "@ada !status").await;
    world.post(member("U1"), dm("U1", "ada"), "!status").await;
    world.reload(fleet("slack:C")).await;
    world.post(member("U1"), thread("2"), "@ada !status").await;

    assert_has(&only(world.chat.said(&thread("1"))), "add \"slack:C\" to a room's `channels`");
    assert_lacks(&only(world.chat.said(&dm("U1", "ada"))), "no room");
    assert_has(&only(world.chat.said(&thread("2"))), "ada holds the baton");
}
