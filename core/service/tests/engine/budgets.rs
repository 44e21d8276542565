//! Money and steps: reserved first, settled after, and never without a ceiling.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use baton_ports::model::ModelErrorKind::Transient;
use baton_ports::model::Usage;
use baton_ports::tool::ToolOutput;
use baton_protocol::Money;
use baton_service::api::RunState;
use serde_json::json;

use crate::harness::*;

fn fleet(yaml: &str) -> Files {
    Files::of(&["ada", "eve"]).grant("ada", &["search"]).fleet(yaml)
}

#[tokio::test]
async fn a_call_is_charged_by_the_price_table() {
    let world = World::start(fleet("")).await;
    world.model.script([says("100 tokens in, 10 out.")]);
    world.say("ada", "Hi").await;

    let spend = world.engine.spend().await.unwrap();
    assert_eq!((spend.today, spend.estimated, spend.model_calls), (0.0002, 0.0, 1));
    assert_eq!(spend.by_item["model:default"], 0.0002);
}

#[tokio::test]
async fn per_day_holds_across_a_restart_and_renews_at_midnight() {
    let mut world = World::start(fleet("budget: { per_day: 0.40, per_trigger: 0.40 }")).await;
    world.model.script([says("One.").costing(0.395), says("Three.")]);
    world.say("ada", "One").await;
    world.restart().await;
    world.say("eve", "Two").await;
    assert_has(&only(world.replies("eve").await), "$0.40 of $0.40 is spent (the fleet's daily budget)");
    assert_eq!(world.model.count(), 1);

    world.advance(15 * HOUR).await;
    world.say("eve", "Three").await;
    assert_eq!(world.replies("eve").await[1], "eve: Three.");
}

#[tokio::test]
async fn per_trigger_is_shared_by_a_chain_and_not_with_the_next_message() {
    let world = World::start(Files::team("")).await;
    let dear = |to| hands_off(to, "Yours").costing(0.249);
    world.model.script([dear("scout"), dear("writer"), says("Afresh.")]);
    world.say("team", "Go").await;
    assert_eq!(world.model.bots(), ["lead", "scout"]);
    assert_has(&world.replies("team").await[2], "(the budget for one request)");

    world.say("team", "Again").await;
    assert_eq!(world.replies("team").await[3], "lead: Afresh.");
}

#[tokio::test]
async fn a_bots_own_cap_stops_no_other_bot() {
    let world = World::start(fleet("").bot("ada", "budget: { per_day: 0.10 }")).await;
    world.model.answer(|_| says("Yes.").costing(0.095));
    for bot in ["ada", "ada", "eve"] {
        world.say(bot, "Hi").await;
    }

    assert_eq!(world.model.bots(), ["ada", "eve"]);
    assert_has(&world.replies("ada").await[1], "ada's daily budget");
}

#[tokio::test]
async fn parallel_runs_wait_for_each_others_reservations_and_cannot_overshoot() {
    // Each call reserves a little over a cent.
    let world = World::start(fleet("budget: { per_day: 0.03, per_trigger: 0.03 }")).await;
    let hold = Hold::default();
    let held = hold.clone();
    world.model.answer(move |_| says("Yes.").costing(0.005).held(&held));
    for number in 0..8 {
        world.submit("ada", &format!("t{number}"), "Hi").await;
    }
    world.idle().await;
    assert_eq!((world.held(), world.engine.status().await.unwrap().waiting), (2, 6));
    hold.release();
    world.idle().await;

    let count = async |state| world.states().await.into_iter().filter(|is| *is == state).count();
    assert_eq!((count(RunState::Done).await, count(RunState::Failed).await), (4, 4));
    assert_eq!(world.engine.spend().await.unwrap().today, 0.02);
}

#[tokio::test]
async fn a_tool_is_reserved_for_and_charged_what_it_cost() {
    let world = World::start(fleet("")).await;
    world.tools.price("search", 0.30);
    world.tools.answer("search", ToolOutput { cost: Money::from_dollars(0.25), ..ToolOutput::text("Found") });
    world.model.answer(|_| calls("search", json!({})));
    world.say("ada", "Look").await;

    assert_eq!(world.tools.calls("search").len(), 1);
    assert_eq!(world.engine.spend().await.unwrap().by_item["tool:search"], 0.25);
    assert_has(&only(world.replies("ada").await), "(the budget for one request)");
}

#[tokio::test]
async fn a_run_does_not_wait_for_its_own_reservations() {
    let world = World::start(fleet("")).await;
    world.tools.price("search", 0.30);
    world.model.script([calls_all(&[("search", "{}"), ("search", "{}")]), says("Both.")]);
    world.say("ada", "Look twice").await;

    assert_eq!(world.replies("ada").await, ["ada: Both."]);
    assert_eq!(world.tools.calls("search").len(), 2);
}

#[tokio::test]
async fn a_tool_that_always_fails_ends_at_the_step_limit() {
    let world = World::start(fleet("limits: { steps: 4 }")).await;
    world.tools.answer("search", ToolOutput::error("422"));
    world.model.answer(|seen| calls("search", json!({ "try": seen.results().len() })));
    world.say("ada", "Look").await;

    assert_eq!(world.model.count(), 4);
    assert_has(&only(world.replies("ada").await), "the limit of 4 steps");
}

#[tokio::test]
async fn a_call_whose_usage_never_came_is_charged_an_estimate() {
    let broken = fails(Transient, "the stream broke").after_streaming("It is");
    let uncounted = says("Blue.").with(|reply| reply.usage = None);
    for (step, billed) in [(broken, true), (uncounted, true), (fails(Transient, "no route"), false)] {
        let world = World::start(fleet("")).await;
        world.model.script([step]);
        world.say("ada", "Hi").await;

        let spend = world.engine.spend().await.unwrap();
        assert_eq!((spend.estimated > 0.0, spend.today), (billed, spend.estimated));
    }
}

#[tokio::test]
async fn a_platforms_fees_count_against_the_budget() {
    let mut world = World::start(fleet("budget: { per_day: 1 }").account("ada")).await;
    let host = world.chat.state().hosts["ada"].clone();
    let reserve = async |dollars| host.reserve_fee(Money::from_dollars(dollars)).await.unwrap();
    host.settle_fee(reserve(0.9).await.unwrap(), Money::from_dollars(0.25)).await.unwrap();
    assert!(reserve(0.5).await.is_some());
    assert!(reserve(0.5).await.is_none());

    world.restart().await;
    assert_eq!(world.engine.spend().await.unwrap().by_item["fee:slack"], 0.75, "an unsettled fee is charged");
}

#[tokio::test]
async fn no_model_is_called_for_a_reply_that_could_not_be_paid_for() {
    let files = fleet("budget: { per_day: 0.20, per_trigger: 0.20 }").account("ada");
    let world = World::on_platform(files, |allows| allows.reply_fee = Money::from_dollars(0.2)).await;
    world.post(member("ann"), thread("1"), "@ada hi").await;

    assert_eq!(world.states().await, [RunState::Failed]);
}

#[tokio::test]
async fn every_price_in_a_models_table_is_charged() {
    let long = "long_prompt: { above_tokens: 7000, input_factor: 2, output_factor: 3 }";
    let price = format!("{{ input: 1, cached: 0.5, cache_write: 4, output: 10, {long} }}");
    let model = format!("{{ name: priced, url: 'http://127.0.0.1:9/v1', max_output: 1000, price: {price} }}");
    for (input, dollars) in [(1000, 0.019), (2000, 0.041)] {
        let world = World::start(fleet("").bare_model("default", &model)).await;
        let usage = Usage { input, cached: 2000, cache_write: 4000, output: 100, cost: None };
        world.model.script([says("Yes.").with(|reply| reply.usage = Some(usage))]);
        world.say("ada", "Hi").await;
        assert_eq!(world.engine.spend().await.unwrap().today, dollars);
    }
}

#[tokio::test]
async fn per_trigger_sets_how_much_one_message_may_spend() {
    for (budget, count) in [("", 3), ("budget: { per_trigger: 0.30 }", 2)] {
        let world = World::start(fleet(budget)).await;
        world.model.answer(|seen| calls("search", json!({ "try": seen.results().len() })).costing(0.2));
        world.say("ada", "Look").await;
        assert_eq!(world.model.count(), count);
        assert_has(&only(world.replies("ada").await), "the budget for one request");
    }
}

#[tokio::test]
async fn of_many_who_wait_for_money_only_those_that_fit_are_woken() {
    const TURNS: usize = 40;
    // Two calls fit at a time.
    let world = World::start(fleet("budget: { per_day: 0.03, per_trigger: 0.03 }")).await;
    let steps = Arc::new(AtomicUsize::new(0));
    let counted = steps.clone();
    world.crash_when(move |label| {
        counted.fetch_add((label == "step").into(), Relaxed);
        None
    });
    let hold = Hold::default();
    let held = hold.clone();
    world.model.answer(move |_| says("Done.").costing(0.0001).held(&held));
    for number in 0..TURNS {
        world.submit("ada", &format!("t{number}"), "Hi").await;
    }
    world.idle().await;
    hold.release();
    world.idle().await;

    let runs = world.runs().await;
    assert!(runs.len() == TURNS && runs.iter().all(|run| run.state == RunState::Done));
    // One to find no money, one to call and one to answer.
    assert!((TURNS * 5 / 2..=TURNS * 3 + 5).contains(&steps.load(Relaxed)), "{steps:?}");
}
