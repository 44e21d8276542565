//! A feature that is written outside the kernel and Baton's own features, with a tool, a command and a timer.

use std::time::Duration;

use async_trait::async_trait;
use baton_kernel::outbox;
use baton_kernel::runtime::{
    Builtin, Command, CommandContext, Done, EngineTx, Feature, Refusal, Step, builtin,
};
use baton_store::{Result, Timer};
use serde_json::{Value, json};

use crate::harness::{Files, MINUTE, World, assert_has, calls, only, says};

const BREW: Builtin = Builtin::new(
    "brew",
    |_| describe(),
    |facts| facts.is_member(),
    |step, _, _, arguments| Box::pin(brew(step, arguments)),
);
const TEA: Command =
    Command::new(&["tea"], 200, "!tea: whether a pot is on", |tx, given, _| Box::pin(tea(tx, given)));

struct Kettle;

#[async_trait]
impl Feature for Kettle {
    fn tools(&self) -> &'static [Builtin] {
        &[BREW]
    }

    fn commands(&self) -> &'static [Command] {
        &[TEA]
    }

    async fn on_timer(&self, tx: &mut EngineTx, timer: &Timer) -> Result<()> {
        if let Timer::Named { feature, key: bot } = timer
            && feature == "kettle"
        {
            tx.unmark("kettle/on").await?;
            outbox::to_admin(tx, &bot.as_str().into()).await?.notice(tx, "The tea is ready.").await?;
        }
        Ok(())
    }
}

fn describe() -> (&'static str, Value) {
    ("Put a pot of tea on.", json!({ "type": "object", "properties": { "minutes": { "type": "integer" } } }))
}

async fn brew(step: &mut Step<'_>, mut arguments: Value) -> Result<Done, Refusal> {
    let minutes: u32 = builtin::parse(arguments["minutes"].take())?;
    let timer = Timer::Named { feature: "kettle".to_owned(), key: step.run.bot.to_string() };
    let due = step.tx.now() + MINUTE * minutes;
    step.tx.set_timer(&timer, due).await?;
    step.tx.mark("kettle/on", Duration::MAX).await?;
    Ok(Done::ok("It is on."))
}

async fn tea(tx: &mut EngineTx, given: &CommandContext<'_>) -> baton_kernel::error::Result<String> {
    let state = if tx.is_marked("kettle/on").await? { "on" } else { "off" };
    Ok(format!("The kettle is {state}, {}.", given.by.name))
}

#[tokio::test]
async fn a_feature_adds_a_tool_a_command_and_a_timer_that_outlives_a_restart() {
    let features = [baton_features::ALL, &[&Kettle]].concat().leak();
    let mut world = World::with_features(Files::of(&["ada"]), features).await;
    world.model.script([calls("brew", json!({ "minutes": "4" })), says("Four minutes.")]);
    world.say("ada", "Tea, please").await;
    assert_eq!(only(world.model.last().results()), Ok("It is on."));
    world.say("ada", "!tea").await;

    world.restart().await;
    world.advance(3 * MINUTE).await;
    assert_eq!(world.replies_in("ada", "main").await, [""; 0]);
    assert_eq!(world.replies("ada").await, ["ada: Four minutes.", "baton: The kettle is on, admin."]);
    world.advance(MINUTE).await;
    world.say("ada", "!tea").await;
    world.say("ada", "!help").await;
    let replies = world.replies("ada").await;
    assert_eq!(world.replies_in("ada", "main").await, ["baton: The tea is ready."]);
    assert_eq!(replies[2], "baton: The kettle is off, admin.");
    assert_has(&replies[3], "signs you in to the console\n!tea: whether a pot is on\n!help: this list");
}

#[tokio::test]
async fn the_kernel_answers_with_no_feature_at_all() {
    let world = World::with_features(Files::of(&["ada"]), &[]).await;
    world.model.script([says("Hello.")]);
    world.say("ada", "Hi").await;
    assert_eq!(world.replies("ada").await, ["ada: Hello."]);
    assert_eq!(world.model.last().tools(), [""; 0]);
}
