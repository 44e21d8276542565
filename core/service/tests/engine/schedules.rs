//! When routines run: clock changes, overlap, missed times, and a fleet that everyone has left.

use baton_protocol::Time;
use baton_service::api::FiringState::{Reported, Running, Skipped};
use baton_store::Crash;
use serde_json::json;

use crate::automation::*;
use crate::harness::*;

/// When a schedule fires in the days that follow `from`.
async fn times(schedule: &str, from: &str, days: u32) -> Vec<String> {
    let world = World::start(ada_with(&[&format!("name: r, {schedule}, missed: skip, template: Now")])).await;
    world.advance(from.parse::<Time>().unwrap().since(world.clock.now())).await;
    world.live_through(days * DAY).await;
    let posted = world.firings("r").await.into_iter().filter(|firing| firing.state == Reported);
    let times: Vec<String> = posted.map(|firing| firing.time).collect();
    assert_eq!(world.reports().await.len(), times.len());
    times
}

#[tokio::test]
async fn weekdays_are_monday_to_friday() {
    let times = times("cron: '0 13 * * 1-5'", "2027-01-08T12:00:00Z", 4).await;
    assert_eq!(times, ["2027-01-08T13:00:00Z", "2027-01-11T13:00:00Z"]);
}

#[tokio::test]
async fn a_time_that_the_clocks_skip_runs_once_at_the_end_of_the_gap() {
    let times = times("cron: '30 2 * * *', timezone: America/New_York", "2027-03-13T00:00:00Z", 3).await;
    assert_eq!(times, ["2027-03-13T07:30:00Z", "2027-03-14T07:00:00Z", "2027-03-15T06:30:00Z"]);
}

#[tokio::test]
async fn a_time_that_the_clocks_repeat_runs_once() {
    let times = times("cron: '30 1 * * *', timezone: America/New_York", "2027-11-07T00:00:00Z", 2).await;
    assert_eq!(times, ["2027-11-07T05:30:00Z", "2027-11-08T06:30:00Z"]);
}

#[tokio::test]
async fn an_interval_repeats_and_a_single_time_does_not() {
    let every = times("every: 12h", "2027-01-04T10:00:00Z", 1).await;
    assert_eq!(every, ["2027-01-04T12:00:00Z", "2027-01-05T00:00:00Z"]);
    let once = times("at: '2027-01-05 09:00', timezone: Europe/Berlin", "2027-01-04T10:00:00Z", 3).await;
    assert_eq!(once, ["2027-01-05T08:00:00Z"]);
}

async fn at_ten_tonight(settings: &str) -> World {
    let world =
        World::start(ada_with(&[&format!("name: r, cron: '0 22 * * *', prompt: Sum up, {settings}")])).await;
    world.model.answer(|_| says("All quiet."));
    world
}

#[tokio::test]
async fn a_restart_does_not_repeat_a_run() {
    let mut world = at_ten_tonight("").await;
    world.live_through(13 * HOUR + 30 * MINUTE).await;
    world.restart().await;

    assert_eq!((world.reports().await, world.model.count()), (vec!["ada: All quiet.".to_owned()], 1));
}

#[tokio::test]
async fn a_crash_on_either_side_of_the_claim_gives_one_run() {
    for crash in [Crash::Before, Crash::After] {
        let mut world = at_ten_tonight("").await;
        world.crash_when(move |label| (label == "timers").then_some(crash));
        world.advance(13 * HOUR).await;
        assert_eq!(world.model.count(), 0);
        world.restart().await;

        assert_eq!(world.endings("r").await, [Reported]);
        assert_eq!(world.reports().await, ["ada: All quiet."]);
    }
}

#[tokio::test]
async fn a_missed_time_runs_late_or_is_recorded_as_missed() {
    for (policy, state, why, calls) in [("run_late", Reported, ", run late", 1), ("skip", Skipped, "", 0)] {
        let mut world = at_ten_tonight(&format!("missed: {policy}")).await;
        world.live_through(12 * HOUR + 50 * MINUTE).await;
        world.down_for(40 * MINUTE).await;

        let firing = only(world.firings("r").await);
        assert_eq!((firing.state, firing.why), (state, format!("due at 2027-01-04T22:00:00Z{why}")));
        assert_eq!(world.model.count(), calls);
        assert_eq!(world.routine("r").await.next[0], "2027-01-05T22:00:00Z");
    }
}

#[tokio::test]
async fn several_missed_times_make_one_late_run_and_a_record_of_the_rest() {
    let mut world = at_ten_tonight("").await;
    world.down_for(3 * DAY).await;

    assert_eq!(world.endings("r").await, [Skipped, Reported]);
    assert_has(world.firings("r").await[0].result.as_ref().unwrap(), "missed 2 of its times");
}

#[tokio::test]
async fn a_time_that_comes_during_the_last_run_is_skipped_and_recorded() {
    let world = World::start(ada_with(&["name: r, every: 1h, prompt: Look"])).await;
    let hold = Hold::default();
    world.model.script([says("Slow.").held(&hold), says("Quick.")]);
    world.live_through(2 * HOUR).await;
    assert_eq!(world.endings("r").await, [Running, Skipped]);

    hold.release();
    world.idle().await;
    world.live_through(HOUR).await;
    assert_eq!(world.reports().await, ["ada: Slow.", "ada: Quick."]);
}

#[tokio::test]
async fn an_edited_schedule_takes_effect_and_the_old_one_ends() {
    let mut world = World::start(ada_with(&["name: r, cron: '0 10 * * *', template: Now"])).await;
    world.reload(ada_with(&["name: r, cron: '0 11 * * *', template: Now"])).await;
    world.live_through(3 * HOUR).await;
    assert_eq!(only(world.firings("r").await).time, "2027-01-04T11:00:00Z");

    world.reload(ada_with(&["name: other, webhook: ci, template: Now"])).await;
    world.down_for(2 * DAY).await;
    assert_eq!(world.reports().await.len(), 1);
}

#[tokio::test]
async fn an_idle_week_makes_no_model_call() {
    let routines = [
        "name: red, webhook: ci, when: '!event.ok', prompt: Find the cause",
        "name: then, after: [red], prompt: Write it up",
        "name: bins, cron: '0 18 * * *', template: Put the bins out",
    ];
    let files = ada_with(&routines).account("ada").bot("eve", "").fleet("budget: { warm_cache: true }");
    let mut world = World::start(files).await;
    world.model.script([says("Have a good week.")]);
    world.post(member("ann"), thread("1"), "@ada back next week").await;
    let before = world.engine.spend_this_month().await.unwrap().month;
    for _ in 0..7 {
        world.event(json!({ "ok": true })).await;
        world.live_through(DAY).await;
        world.restart().await;
    }

    assert_eq!((world.model.count(), world.runs().await.len()), (1, 1));
    assert_eq!(world.engine.spend_this_month().await.unwrap().month, before);
    assert_eq!(world.reports().await, ["ada: Put the bins out"; 7]);
}

/// Its first run with nobody around is on the third day, at 10:00.
async fn left_alone(wait: &str) -> World {
    let routines =
        ["name: paid, cron: '0 10 * * *', prompt: Look", "name: free, cron: '0 12 * * *', template: Noon"];
    let world =
        World::start(ada_with(&routines).fleet(&format!("check_in: {{ after: 2d, wait: {wait} }}"))).await;
    world.model.answer(|_| says("Looked."));
    world.live_through(2 * DAY).await;
    assert_eq!(world.reports_with("Should the routines go on?").await.len(), 0);
    world.live_through(2 * HOUR).await;
    assert_eq!(world.reports_with("Should the routines go on?").await.len(), 1);
    world
}

#[tokio::test]
async fn with_nobody_around_it_asks_once_and_then_pauses_what_costs_money() {
    let world = left_alone("1d").await;
    // The routine's next time and the end of the wait are one instant, and either may come first.
    world.live_through(DAY).await;
    let calls = world.model.count();
    world.live_through(3 * DAY).await;

    assert_eq!(world.model.count(), calls);
    assert_eq!(world.reports_with("Should the routines go on?").await.len(), 1);
    assert_has(&only(world.reports_with("Nobody answered").await), "!routines resume all");
    assert_eq!(world.endings("free").await, [Reported; 6]);

    world.say("ada", "!routines resume all").await;
    world.live_through(DAY).await;
    assert_eq!(world.model.count(), calls + 1);
}

#[tokio::test]
async fn a_run_that_comes_before_the_end_of_the_wait_is_noticed_does_not_put_it_off() {
    let mut world = left_alone("25h").await;
    world.down_for(25 * HOUR).await;

    assert_has(&world.routine("paid").await.paused.unwrap(), "nobody answered");
    assert_eq!(world.reports_with("Should the routines go on?").await.len(), 1);
}

#[tokio::test]
async fn any_word_from_a_member_answers_the_check_in() {
    let world = left_alone("3d").await;
    world.say("ada", "!status").await;
    world.live_through(3 * DAY + HOUR).await;

    assert_eq!(world.routine("paid").await.paused, None);
}

#[tokio::test]
async fn the_check_in_waits_as_long_as_it_is_told() {
    let world = left_alone("5h").await;
    world.live_through(2 * HOUR).await;
    assert_eq!(world.routine("paid").await.paused, None);
    world.live_through(3 * HOUR).await;
    assert_has(&world.routine("paid").await.paused.unwrap(), "nobody answered");
}
