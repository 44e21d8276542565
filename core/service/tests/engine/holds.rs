//! Holds, and halting the fleet.

use baton_service::api::Decision;
use baton_service::api::{ApprovalId, TaskState};
use baton_store::RunState;
use serde_json::json;

use crate::harness::*;

const MERGES: &str = "rules: [{ name: merges, allow: tool == 'deploy' && args.what == 'merge' }]";

fn team() -> Files {
    let mut files = Files::team("").bot("lead", "tools: [delegate]");
    for bot in ["lead", "scout"] {
        files = files.grant(bot, &["deploy", "search"]);
    }
    files
}

fn merges() -> Step {
    calls("deploy", json!({ "what": "merge" }))
}

/// Gives a command in a thread of its own, and gives the answer.
async fn command(world: &World, text: &str) -> String {
    world.submit("team", "commands", text).await;
    world.idle().await;
    world.replies_in("team", "commands").await.pop().unwrap()
}

#[tokio::test]
async fn a_hold_stops_a_helpers_merge_that_was_already_queued() {
    let mut world = World::start(team().fleet(MERGES)).await;
    let thinking = Hold::default();
    world.model.cast([
        (
            "lead",
            vec![
                delegates(json!({ "goal": "Merge it", "tools": ["deploy"] })),
                says("On it."),
                says("It is merged."),
            ],
        ),
        ("Merge it", vec![merges().held(&thinking), says("Merged.")]),
    ]);
    world.say("lead", "Merge the fix").await;
    assert_has(&command(&world, "!hold merges until the check is fixed").await, "match the rule merges wait");
    thinking.release();
    world.idle().await;
    assert_eq!(world.states().await, [RunState::Done, RunState::Waiting]);
    world.restart().await;
    world.advance(10 * MINUTE).await;

    assert_eq!(world.tools.calls("deploy").len(), 0);
    let told = world.replies("lead").await;
    assert_eq!(told.len(), 2, "told once: {told:?}");
    assert_has(
        &told[1],
        "waits to use deploy: admin put the rule merges on hold (“until the check is fixed”)",
    );

    assert_eq!(command(&world, "!release").await, "baton: Hold merges is released.");
    assert_eq!(world.tools.calls("deploy").len(), 1);
    assert_eq!(world.replies("lead").await[2], "lead: It is merged.");
}

#[tokio::test]
async fn a_hold_catches_a_call_that_was_approved_but_not_yet_made() {
    for (hold, asked_again) in [("!hold tool deploy", 0), ("!hold no merges today", 1)] {
        let world = World::start(team().fleet("rules: [{ require: tool == 'deploy' }]")).await;
        let searching = world.tools.hold("search");
        world.model.script([calls_all(&[("deploy", "{}"), ("search", "{}")]), says("Done.")]);
        world.say("lead", "Go").await;
        world.engine.decide(ApprovalId(1), Decision::Yes(None), "").await.unwrap();
        command(&world, hold).await;
        searching.release();
        world.idle().await;

        assert_eq!(world.tools.calls("deploy").len(), 0, "{hold}");
        let pending = world.engine.approvals(false).await.unwrap();
        assert_eq!(pending.len(), asked_again);
        if let Some(again) = pending.first() {
            assert_has(&again.reason, "no merges today");
            world.engine.decide(again.id, Decision::Yes(None), "").await.unwrap();
        } else {
            command(&world, "!release deploy").await;
        }
        world.idle().await;
        assert_eq!(world.tools.calls("deploy").len(), 1);
    }
}

#[tokio::test]
async fn a_hold_in_plain_words_lets_reading_go_on_and_its_release_ends_the_question() {
    let world = World::start(team().fleet(MERGES)).await;
    assert_has(
        &command(&world, "!hold no merges until the check is fixed").await,
        "needs approval until !release 1",
    );
    world.model.script([calls("search", json!({})), merges(), says("Merged.")]);
    world.say("lead", "Go").await;
    assert_eq!((world.tools.calls("search").len(), world.tools.calls("deploy").len()), (1, 0));
    assert_has(&only(world.replies("lead").await), "no merges until the check is fixed");
    assert_has(&command(&world, "!status").await, "Hold 1: admin placed a hold");

    command(&world, "!release 1").await;
    assert_eq!(world.tools.calls("deploy").len(), 1);
    assert_eq!(world.engine.approvals(false).await.unwrap(), []);
}

#[tokio::test]
async fn a_hold_reaches_only_its_scope() {
    for (hold, held) in [
        ("bot scout", [false, true, false]),
        ("room team", [false, false, true]),
        ("here", [false, false, true]),
    ] {
        for (to, held) in ["lead", "scout", "team"].into_iter().zip(held) {
            let world = World::start(team()).await;
            command(&world, &format!("!hold {hold} tool deploy")).await;
            world.model.script([merges(), says("Done.")]);
            world.say(to, "Go").await;

            assert_eq!(world.tools.calls("deploy").is_empty(), held, "{hold}, {to}");
        }
    }
}

#[tokio::test]
async fn a_bot_cannot_get_round_its_hold_by_delegating() {
    let world = World::start(team()).await;
    command(&world, "!hold bot:lead tool:deploy").await;
    world.model.cast([
        ("lead", vec![delegates(json!({ "goal": "Merge", "to": "scout" })), says("Asked.")]),
        ("scout", vec![merges()]),
    ]);
    world.say("lead", "Go").await;

    assert_eq!(world.states().await, [RunState::Done, RunState::Waiting]);
    assert_eq!(world.tools.calls("deploy").len(), 0);
}

#[tokio::test]
async fn a_hold_on_a_rule_that_is_gone_still_holds() {
    let world = World::start(team().fleet(MERGES)).await;
    command(&world, "!hold rule merges").await;
    world.reload(team()).await;
    world.model.script([merges()]);
    world.say("lead", "Go").await;

    assert_has(&only(world.engine.approvals(false).await.unwrap()).reason, "the rule merges on hold");
}

#[tokio::test]
async fn a_held_call_is_refused_after_a_week() {
    let world = World::start(team()).await;
    command(&world, "!hold deploy").await;
    world.model.script([merges(), says("It is still on hold.")]);
    world.say("lead", "Go").await;
    world.advance(7 * 24 * HOUR).await;

    assert_has(world.model.last().error(), "not released within 7days");
    assert_eq!(world.tools.calls("deploy").len(), 0);
}

#[tokio::test]
async fn the_command_says_what_it_understood_and_refuses_a_misspelt_name() {
    let world = World::start(team().fleet(MERGES)).await;
    for (text, answer) in [
        ("!hold", "Nothing is on hold"),
        ("!hold search for nothing new today", "every call with outside effects"),
        ("!hold room for error is nil", "In the whole fleet, every call"),
        (
            "!hold name:Freeze bot @Scout no posts",
            "For scout and whoever works for it, every call with outside effects needs approval until !release freeze.",
        ),
        ("!hold name:freeze again", "in force already"),
        ("!hold rule mergs", "names no rule: \"mergs\". There are: [merges]"),
        ("!hold tool:deplyo now", "names no tool"),
        ("!hold bot scout", "say what is on hold"),
        ("!release", "[1, 2, freeze]"),
        ("!release Freeze", "Still in force: 1, 2."),
    ] {
        assert_has(&command(&world, text).await, answer);
    }
    assert_eq!(world.model.count(), 0);
}

#[tokio::test]
async fn a_member_may_place_a_hold_but_not_release_one_or_halt_the_fleet() {
    let world = World::start(Files::of(&["ada"]).account("ada")).await;
    world.post(guest("gus"), thread("1"), "@ada !hold everything").await;
    assert_eq!(world.engine.holds().await.unwrap(), []);
    for text in ["@ada !hold no posts", "!release", "!stop all"] {
        world.post(member("ann"), thread("1"), text).await;
    }

    let said = world.chat.said(&thread("1"));
    assert_has(&said[2], "Only an admin may release a hold.");
    assert_has(&said[3], "Nothing is running here. Only an admin may halt the fleet.");
    assert_eq!(only(world.engine.holds().await.unwrap()).by, "ann");
}

#[tokio::test]
async fn a_routine_relays_holds_without_a_model_even_while_the_fleet_is_halted() {
    let relay = "routines: [{ name: relay, holds: true, template: '{{ event.name }} {{ event.action }} by {{ event.by }}' }]";
    let world = World::start(team().bot("scout", relay)).await;
    for text in ["!hold name:freeze no merges", "!release freeze", "!stop all"] {
        command(&world, text).await;
    }

    let relayed =
        ["scout: freeze placed by admin", "scout: freeze released by admin", "scout: all placed by admin"];
    assert_eq!(world.replies_in("scout", "main").await, relayed);
    assert_eq!(world.model.count(), 0);
}

#[tokio::test]
async fn stop_all_ends_the_work_of_every_thread_and_lets_none_start() {
    let world =
        World::start(team().bot("writer", "routines: [{ name: hourly, every: 1h, prompt: Write. }]")).await;
    let never = Hold::default();
    world.model.cast([
        ("lead", vec![delegates(json!({ "goal": "Dig" })), says("On it.")]),
        ("Dig", vec![says("Dug.").held(&never)]),
        ("scout", vec![says("Found.").held(&never), says("Back.")]),
        ("writer", vec![says("Written.")]),
    ]);
    world.say("lead", "Go").await;
    world.say("scout", "Go").await;
    assert_has(&command(&world, "!stop all").await, "stopped in 2 threads");
    world.until("both calls are dropped", async || world.cancelled() == 2).await;
    assert_eq!(world.engine.task(baton_store::TaskId(1)).await.unwrap().state, TaskState::Stopped);
    assert_has(&world.replies("lead").await[1], "admin halted the fleet. Stopped task 1 (Dig).");
    assert_has(&only(world.replies("scout").await), "Stopped scout.");

    let calls = world.model.count();
    world.say("scout", "Anyone?").await;
    world.advance(HOUR).await;
    assert_eq!(world.model.count(), calls);
    assert_has(&world.replies("scout").await[1], "It goes on at !release all.");

    command(&world, "!release all").await;
    assert_eq!(world.replies("scout").await[2], "scout: Back.");
    assert_has(world.replies_in("writer", "main").await.last().unwrap(), "Written.");
}

#[tokio::test]
async fn stopping_an_answer_or_the_fleet_keeps_a_reminder_and_stopping_the_thread_ends_it() {
    for (stop, reminded) in [("!stop answer", true), ("!stop all", true), ("!stop", false)] {
        let world = World::start(Files::of(&[]).bot("ada", "tools: [follow_up]")).await;
        let (never, reminder) = (Hold::default(), json!({ "note": "Tea", "deadline": "30m" }));
        world.model.script([calls("follow_up", reminder), says("Will do."), says("Late.").held(&never)]);
        world.say("ada", "Remind me").await;
        world.say("ada", "Think hard").await;
        world.say("ada", stop).await;
        world.until("the call is dropped", async || world.cancelled() == 1).await;

        world.model.answer(|_| says("Tea is due."));
        world.say("ada", "!release").await;
        world.advance(HOUR).await;
        let replies = world.replies("ada").await.join("\n");
        assert_lacks(&replies, "Late.");
        assert_eq!(replies.contains("Tea is due."), reminded, "{stop}: {replies}");
    }
}

#[tokio::test]
async fn work_outside_hears_of_the_holds_that_name_it_and_of_all_in_plain_words() {
    let world = World::start(team().fleet(MERGES)).await;
    for (hold, concerned) in [
        ("!hold rule merges", [true, false]),
        ("!hold no merge until the check is fixed", [true, true]),
        ("!hold name:deploys the database is down", [true, true]),
        ("!hold tool search as merges are slow", [false, false]),
        ("!stop all", [true, true]),
    ] {
        command(&world, hold).await;
        let placed = world.engine.holds().await.unwrap().pop().unwrap();
        assert_eq!(["merges", "Deploy"].map(|name| placed.concerns(name)), concerned, "{hold}");
    }
}
