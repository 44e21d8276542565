//! Who waits and who is served when money runs short, and what the admin is told.

use baton_ports::model::Usage;
use baton_service::api::Decided::{Fired, Waiting};
use baton_service::api::RunState;
use serde_json::json;

use crate::automation::*;
use crate::harness::*;

const LOOK: &str = "name: r, webhook: ci, prompt: Look";

/// Background work has spent $0.795 of its $0.80, one run waits for money, and four events behind it.
async fn at_its_share(files: Files) -> World {
    let world = World::start(files).await;
    world.model.script([says("").costing(0.4), says("").costing(0.395)]);
    for _ in 0..7 {
        world.event(json!({})).await;
    }
    assert_eq!(world.model.count(), 2);
    world.model.answer(|_| says("Here.").costing(0.01));
    world
}

fn a_dollar_a_day() -> Files {
    ada_with(&[LOOK]).fleet("budget: { per_day: 1 }")
}

#[tokio::test]
async fn background_work_stops_at_its_share_visibly_and_people_are_still_served() {
    let world = at_its_share(a_dollar_a_day()).await;
    assert_eq!(world.decided("r").await[2..], [Fired, Waiting, Waiting, Waiting, Waiting]);
    assert_has(
        &only(world.reports_with("Background work is waiting").await),
        "renews at 2027-01-05T00:00:00Z",
    );
    let status = world.answer_to("!status").await;
    assert_has(&status, "ada/r: 4 events waiting");
    assert_has(&status, "Runs that wait: 1.");

    world.submit("ada", "main", "Are you there?").await;
    world.idle().await;
    assert_eq!(world.reports().await.last().unwrap(), "ada: Here.");
}

#[tokio::test]
async fn when_money_returns_the_waiting_events_are_batched_and_later_ones_are_not() {
    let mut world = at_its_share(a_dollar_a_day()).await;
    world.restart().await;
    world.live_through(15 * HOUR).await;
    for _ in 0..2 {
        world.offer(&[], b"{}").await.unwrap();
    }
    world.idle().await;

    assert_eq!(world.model.seen()[2..].iter().map(events_in).collect::<Vec<_>>(), [1, 4, 1, 1]);
    assert_eq!(world.decided("r").await, [Fired; 9]);
}

#[tokio::test]
async fn a_wait_for_money_does_not_cut_a_later_batch_short() {
    let world = World::start(ada_with(&[&format!("{LOOK}, batch: 1m, budget: {{ per_day: 0.10 }}")])).await;
    world.model.script([says("").costing(0.095), says("")]);
    for span in [MINUTE, DAY] {
        world.event(json!({})).await;
        world.live_through(span).await;
    }
    world.event(json!({})).await;

    assert_eq!(world.decided("r").await, [Fired, Fired, Waiting]);
}

#[tokio::test]
async fn raising_the_cap_lets_waiting_work_go_on_at_once() {
    let world = at_its_share(a_dollar_a_day()).await;
    world.reload(ada_with(&[LOOK]).fleet("budget: { per_day: 2 }")).await;

    assert_eq!(world.model.count(), 4);
    assert_eq!(world.decided("r").await, [Fired; 7]);
}

#[tokio::test]
async fn people_get_the_cheaper_model_once_only_their_share_is_left() {
    let files = ada_with(&[LOOK]).model("small", "context: 128000");
    let world = at_its_share(files.fleet("budget: { per_day: 1, cheaper_model: small }")).await;
    world.say("ada", "One").await;
    world.say("ada", "Two").await;
    world.live_through(15 * HOUR).await;
    world.say("ada", "Three").await;

    let models: Vec<String> = world.model.seen().into_iter().skip(2).map(|seen| seen.model).collect();
    assert_eq!(models, ["default", "small", "default", "default", "default"]);
}

#[tokio::test]
async fn commands_and_templates_work_with_no_money_left() {
    let files = ada_with(&["name: r, webhook: ci, template: Red"]).fleet("budget: { per_day: 0.50 }");
    let world = World::start(files).await;
    world.model.script([says("Dear.").costing(0.5)]);
    world.say("ada", "One").await;
    assert_has(&world.answer_to("Two").await, "the budget is used up");

    assert_has(&world.answer_to("!spend").await, "Today: $0.50 of $0.50.");
    assert_has(&world.answer_to("!routines").await, "ada/r");
    world.event(json!({})).await;
    assert_eq!(world.reports().await.last().unwrap(), "ada: Red");
}

#[tokio::test]
async fn a_routines_own_cap_holds_back_no_other() {
    let capped = format!("{LOOK}, budget: {{ per_day: 0.10 }}");
    let world = World::start(ada_with(&[&capped, "name: other, webhook: ci, prompt: Look"])).await;
    world.model.answer(|_| says("").costing(0.095));
    for _ in 0..3 {
        world.event(json!({})).await;
    }

    let spent = world.engine.spend().await.unwrap().by_routine;
    assert_eq!((spent["ada/r"], spent["ada/other"]), (0.095, 0.285));
    assert_has(&only(world.reports_with("is waiting").await), "ada/r's daily budget");
}

#[tokio::test]
async fn a_rooms_cap_stops_nothing_outside_it() {
    let world = World::start(Files::team("budget: { per_day: 0.10 }")).await;
    world.model.answer(|_| says("Yes.").costing(0.095));
    for to in ["team", "team", "lead"] {
        world.say(to, "Hi").await;
    }

    assert_has(&world.replies("team").await[1], "team's daily budget");
    assert_eq!(world.replies("lead").await, ["lead: Yes."]);
}

#[tokio::test]
async fn a_persons_cap_stops_nobody_else() {
    let settings = "budget: { per_person: { per_day: 0.10 } }\npeople: { bob: { slack: U012AB3CD, budget: { per_day: 1 } } }";
    let world = World::start(Files::of(&["ada"]).account("ada").fleet(settings)).await;
    world.model.answer(|_| says("Yes.").costing(0.095));
    for name in ["ann", "ann", "U012AB3CD", "U012AB3CD"] {
        world.post(member(name), dm(name, "ada"), "Hi").await;
    }

    assert_has(&world.chat.said(&dm("ann", "ada"))[1], "ann's daily budget");
    assert_eq!(world.chat.said(&dm("U012AB3CD", "ada")), ["ada: Yes."; 2]);
}

#[tokio::test]
async fn a_months_cap_outlasts_the_day_and_renews_on_the_first() {
    let world =
        at_its_share(ada_with(&[LOOK]).fleet("budget: { per_day: 1, per_month: 1 }\ncheck_in: off")).await;
    world.live_through(27 * DAY).await;
    assert_eq!(world.model.count(), 2);
    assert_has(&only(world.reports_with("is waiting").await), "monthly budget");

    world.live_through(15 * HOUR).await;
    assert_eq!(world.decided("r").await, [Fired; 7]);
}

#[tokio::test]
async fn two_hundred_parallel_runs_do_not_pass_a_nearly_empty_budget() {
    let settings = "budget: { per_day: 0.50 }\nlimits: { parallel_runs: 200 }";
    let world = World::start(Files::of(&["ada"]).fleet(settings)).await;
    world.model.script([says("Dear.").costing(0.45)]);
    world.say("ada", "Hi").await;
    let hold = Hold::default();
    let held = hold.clone();
    // The longest reply, which is nearly all that was reserved.
    world.model.answer(move |_| says("Yes.").costing(0.01).held(&held));
    let threads: Vec<String> = (0..200).map(|number| format!("t{number}")).collect();
    futures::future::join_all(threads.iter().map(|thread| world.submit("ada", thread, "Hi"))).await;
    world.idle().await;
    assert_eq!(world.held() + world.engine.status().await.unwrap().waiting, 200);
    hold.release();
    world.idle().await;

    let failed = world.states().await.into_iter().filter(|state| *state == RunState::Failed).count();
    assert_eq!((world.engine.spend().await.unwrap().today, world.model.count(), failed), (0.49, 5, 196));
}

#[tokio::test]
async fn the_admin_is_warned_once_a_day_at_four_fifths() {
    let mut world = World::start(Files::of(&["ada"]).bot("ada", "budget: { per_day: 0.50 }")).await;
    let mut warnings = Vec::new();
    for (cost, then) in [(0.39, HOUR), (0.02, HOUR), (0.02, DAY), (0.41, HOUR)] {
        world.model.script([says("Yes.").costing(cost)]);
        world.say("ada", "Hi").await;
        warnings.push(world.reports().await.len());
        world.down_for(then).await;
    }
    assert_eq!(warnings, [0, 1, 1, 2]);
    assert_has(&world.reports().await[0], "$0.41 of $0.50 is spent (ada's daily budget)");
}

#[tokio::test]
async fn the_admin_is_warned_once_when_spending_jumps() {
    let world = World::start(Files::of(&["ada"])).await;
    world.model.answer(|_| says("Yes.").costing(0.3));
    for _ in 0..4 {
        world.say("ada", "Hi").await;
        world.advance(HOUR).await;
    }
    assert_eq!(world.reports().await.len(), 0);

    for _ in 0..5 {
        world.say("ada", "Hi").await;
    }
    assert_has(&only(world.reports().await), "spending has jumped to $1.20 in this hour");
}

#[tokio::test]
async fn spend_shows_where_it_went_what_bought_silence_and_the_cache_hits() {
    let world = World::start(
        ada_with(&[LOOK])
            .fleet("people: { boss: { role: admin } }")
            .fleet("rules: [{ allow: tool == 'send' }]"),
    )
    .await;
    let usage = Usage { input: 100, cached: 300, ..Usage::default() };
    let paid = |step: Step, cost| step.with(|reply| reply.usage = Some(usage)).costing(cost);
    let elsewhere = calls("send", json!({ "text": "Red.", "to": "boss" }));
    world.model.script([
        paid(says("Nothing."), 0.1),
        paid(elsewhere, 0.1),
        paid(says(""), 0.1),
        paid(says("Hi."), 0.1),
    ]);
    world.event(json!({})).await;
    world.event(json!({})).await;
    world.say("ada", "Hi").await;

    assert_eq!(
        world.answer_to("!spend").await,
        "baton: Today: $0.40 of $5.00. This month: $0.40.\n\
         Model calls today: 4. Cache hits: 75%. Spent on silence: 25%.\n\
         By bot: ada $0.40\nBy routine: ada/r $0.30\nBy person: boss $0.10\nOn: model:default $0.40"
    );
    world.advance(DAY).await;
    assert_lacks(&world.answer_to("!spend").await, "By bot");
    assert_has(&world.answer_to("!spend month").await, "By bot: ada $0.40");
}

#[tokio::test]
async fn the_share_that_is_kept_for_people_can_be_raised() {
    for (share, calls) in [("", 3), ("keep_for_people: 0.5", 2)] {
        let files = ada_with(&[LOOK]).fleet(&format!("budget: {{ per_day: 1, {share} }}"));
        let world = World::start(files).await;
        world.model.answer(|_| says("").costing(0.3));
        for _ in 0..4 {
            world.event(json!({})).await;
        }
        assert_eq!(world.model.count(), calls, "{share}");
    }
}

#[tokio::test]
async fn the_monthly_cap_of_a_bot_a_room_or_a_person_outlasts_the_day() {
    let cap = "{ per_month: 0.10 }";
    let ann = |budget: &str| Files::team("").fleet(&format!("people: {{ ann: {{ slack: U1, {budget} }} }}"));
    for (files, whose) in [
        (ann("").bot("lead", &format!("budget: {cap}")), "lead"),
        (Files::team(&format!("budget: {cap}")), "team"),
        (ann(&format!("budget: {cap}")), "ann"),
        (ann("").fleet(&format!("budget: {{ per_person: {cap} }}")), "ann"),
    ] {
        let world = World::start(files.account("lead")).await;
        world.model.answer(|_| says("Yes.").costing(0.095));
        for day in ["1", "2"] {
            world.post(member("U1"), thread(day), "@lead hi").await;
            world.advance(DAY).await;
        }
        assert_eq!(world.model.count(), 1);
        assert_has(&only(world.chat.said(&thread("2"))), &format!("{whose}'s monthly budget"));
    }
}

#[tokio::test]
async fn a_routines_monthly_cap_outlasts_the_day() {
    let world = World::start(ada_with(&[&format!("{LOOK}, budget: {{ per_month: 0.10 }}")])).await;
    world.model.answer(|_| says("").costing(0.095));
    for _ in 0..2 {
        world.event(json!({})).await;
        world.live_through(DAY).await;
    }
    assert_eq!(world.model.count(), 1);
    assert_has(&world.reports_with("is waiting").await[0], "ada/r's monthly budget");
}
