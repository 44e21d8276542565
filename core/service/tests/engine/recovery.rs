//! One turn that goes wrong costs the next ones nothing: no lost message, no lost history, no stuck thread.

use baton_ports::model::ModelErrorKind::{Permanent, Rejected};
use baton_ports::model::Stop;
use serde_json::json;

use crate::harness::*;

fn ada() -> Files {
    Files::of(&["ada"]).grant("ada", &["search"])
}

fn stops(stop: Stop) -> Step {
    says("").with(|reply| reply.stop = stop)
}

async fn with_history() -> World {
    let world = World::start(ada()).await;
    world.model.allow_new_prefixes();
    for word in ["apples", "pears", "plums"] {
        world.model.script([says("Yes.").with(|reply| reply.usage = None)]);
        world.say("ada", &format!("{word} {}", "and so on ".repeat(300))).await;
    }
    world
}

fn outputs(world: &World) -> Vec<u32> {
    world.model.seen().iter().map(|seen| seen.request.max_output).collect()
}

#[tokio::test]
async fn a_correction_that_its_turn_never_read_is_read_once_by_the_next() {
    for is_stopped in [false, true] {
        let (world, hold) = (World::start(ada()).await, Hold::default());
        world.model.script([fails(Permanent, "no credit").held(&hold), says("Tuesday."), says("Yes.")]);
        world.say("ada", "Book Monday").await;
        world.say("ada", "No, Tuesday").await;
        if is_stopped {
            world.say("ada", "!stop").await;
            world.until("the call is dropped", async || world.cancelled() == 1).await;
        }
        hold.release();
        world.idle().await;
        world.say("ada", "Try again").await;
        world.say("ada", "Sure?").await;

        assert_has(
            &world.model.seen()[1].text(),
            "No, Tuesday\nadmin (2027-01-04T09:00:00Z, Monday): Try again",
        );
        assert_eq!(world.model.last().text().matches("No, Tuesday").count(), 1);
    }
}

#[tokio::test]
async fn redirects_do_not_use_up_the_steps() {
    let world = World::start(ada().fleet("limits: { steps: 2 }")).await;
    let holds = [Hold::default(), Hold::default(), Hold::default()];
    world.model.script(holds.iter().map(|hold| says("Stale.").held(hold)));
    world.model.answer(|_| calls("search", json!({})));
    world.say("ada", "Go").await;
    for (done, hold) in holds.iter().enumerate() {
        world.say("ada", "No, wait").await;
        hold.release();
        world.until("it asks again", async || world.model.count() > done + 1).await;
    }
    world.idle().await;

    assert_eq!(world.model.count(), 3 + 2);
    assert_has(&only(world.replies("ada").await), "limit of 2 steps");
}

#[tokio::test]
async fn a_request_that_is_rejected_for_no_known_reason_is_tried_shorter() {
    let world = with_history().await;
    world
        .model
        .answer(|seen| if seen.text().len() > 5000 { fails(Rejected, "zu lang") } else { says("Fits.") });
    world.say("ada", "And?").await;
    world.say("ada", "And now?").await;

    assert_eq!(world.replies("ada").await[3..], ["ada: Fits."; 2]);
    assert_eq!(world.model.count(), 3 + 2 + 1);
}

#[tokio::test]
async fn history_comes_back_if_shortening_did_not_help() {
    let world = with_history().await;
    world.model.answer(|_| fails(Rejected, "no such parameter"));
    world.say("ada", "And?").await;
    assert_lacks(&world.model.last().text(), "apples");
    assert_eq!(world.replies("ada").await[3..], ["baton: ada could not finish: no such parameter."]);

    world.model.script([says("Mended.")]);
    world.say("ada", "And now?").await;
    assert!(world.model.last().request.turns.starts_with(&world.model.seen()[3].request.turns));
}

#[tokio::test]
async fn a_bad_key_or_a_short_request_is_not_tried_shorter() {
    for (world, kind) in [(with_history().await, Permanent), (World::start(ada()).await, Rejected)] {
        let before = world.model.count();
        world.model.answer(move |_| fails(kind, "no"));
        world.say("ada", "And?").await;

        assert_eq!(world.model.count(), before + 1);
    }
}

#[tokio::test]
async fn a_declined_turn_goes_to_the_fallback_and_then_leaves_the_prompt() {
    let with_spare = ada().model("default", "fallback: spare").model("spare", "");
    for (files, second) in
        [(ada(), "baton: ada could not finish: the model declined to answer."), (with_spare, "ada: spare")]
    {
        let world = World::start(files).await;
        world.model.allow_new_prefixes();
        world.model.answer(|seen| {
            let declines = seen.model == "default" && seen.text().contains("forbidden");
            if declines { stops(Stop::Refused) } else { says(&seen.model) }
        });
        for text in ["I like tea", "Something forbidden", "Hello", "Again"] {
            world.say("ada", text).await;
        }

        assert_eq!(world.replies("ada").await, ["ada: default", second, "ada: default", "ada: default"]);
        assert_has(&world.model.last().text(), "I like tea");
        assert_eq!(
            world.store.read().await.unwrap().count_unexplained_prefixes(world.clock.now()).await.unwrap(),
            0
        );
    }
}

#[tokio::test]
async fn the_calls_of_a_declined_reply_are_not_made() {
    let world = World::start(ada()).await;
    world.model.script([calls("search", json!({})).with(|reply| reply.stop = Stop::Refused)]);
    world.say("ada", "Go").await;

    assert_eq!(world.tools.calls("search").len(), 0);
    assert_has(&only(world.replies("ada").await), "declined");
}

#[tokio::test]
async fn a_model_that_thinks_past_its_output_gets_one_try_with_more_room() {
    for cut_off in [says(""), says("<think>So"), calls_all(&[("search", r#"{"q": "ti"#)])] {
        let world = World::start(ada()).await;
        world.model.script([cut_off.with(|reply| reply.stop = Stop::Length), says("Noon."), says("Yes.")]);
        world.say("ada", "When?").await;
        world.say("ada", "Sure?").await;

        assert_eq!(outputs(&world), [1000, 4000, 1000]);
        assert_eq!(world.replies("ada").await, ["ada: Noon.", "ada: Yes."]);
    }
}

#[tokio::test]
async fn the_room_of_that_try_is_within_the_context_and_the_budget() {
    for (files, room) in [
        (ada().model("default", "context: 3000"), 2000..3000),
        (ada().fleet("budget: { per_trigger: 0.03 }"), 2500..2501),
        (ada().fleet("budget: { per_trigger: 0.014 }"), 1000..1001),
    ] {
        let world = World::start(files).await;
        world.model.answer(|_| stops(Stop::Length));
        world.say("ada", "When?").await;

        let outputs = outputs(&world);
        assert!(
            room.contains(outputs.last().unwrap()) && outputs.len() == 1 + usize::from(room.start > 1000),
            "{outputs:?}"
        );
        assert_has(&only(world.replies("ada").await), "used up its max_output");
    }
}
