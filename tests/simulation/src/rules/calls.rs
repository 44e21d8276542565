//! What must be committed by the time that a model or a tool is called.
//!
//! A stop, a hold or a reload may come between the gate and the call. So a call is held only to what
//! was already so when the engine was last at rest.

use baton_config::{Fleet, Role};
use baton_ports::model::Request;
use baton_ports::tool::Effect;
use baton_protocol::Money;
use baton_store::{
    ApprovalState, Cause, Charge, ChargeState, ConversationId, Hold, HoldScope, HoldTarget, Reader, Run,
    RunId, RunState, TaskKind,
};
use serde_json::Value;

use super::{Broken, Rule, ensure};
use crate::outside::{Outside, TOOLS};
use crate::tally::Group;
use crate::world::World;

/// Gives the run that the call is for, and the charge that pays for it.
pub async fn model(outside: &Outside, request: &Request) -> Result<(Run, Charge), Broken> {
    let (world, key) = (&outside.world, &request.cache_key);
    let mut reader = outside.store.read().await?;
    let run = caller(world, &mut reader, request).await?;
    let run = run.ok_or_else(|| Rule::Money.broken(format!("no run is at work for the request {key}")))?;
    let charge = reserved(world, &mut reader, &run, "model:").await?;
    let is_new = world.state().witness.bills.insert(charge.id, Money::ZERO).is_none();
    ensure!(Money, is_new, "run {} calls a model again on the charge {}", run.id, charge.id);
    let halted = holds(world, &mut reader, &run).await?.iter().any(|it| it.target == HoldTarget::Everything);
    ensure!(Gate, !halted, "run {} calls a model while the fleet is halted", run.id);
    let offered = TOOLS.into_iter().filter(|(name, _)| request.tools.iter().any(|tool| tool.name == *name));
    granted(world, &mut reader, &run, &offered.collect::<Vec<_>>()).await?;
    Ok((run, charge))
}

/// The provider has accepted a request, and will charge this much.
pub fn bill(world: &World, charge: &Charge, cost: Money) -> Result<(), Broken> {
    world.state().witness.bills.insert(charge.id, cost);
    let covered = charge.state != ChargeState::Reserved || cost <= charge.amount;
    ensure!(Money, covered, "a call costs {cost}, and {} was reserved for it", charge.amount);
    Ok(())
}

pub async fn tool(
    outside: &Outside,
    (name, effect): (&str, Effect),
    arguments: &Value,
    run: RunId,
) -> Result<(), Broken> {
    let (world, mut reader) = (&outside.world, outside.store.read().await?);
    let call = format!("run {run} uses {name} {arguments}");
    let run = reader.run(run).await?.filter(|run| !world.state().witness.ended.contains(&run.id));
    let run = run.ok_or_else(|| Rule::Owner.broken(format!("{call}, and is not at work")))?;
    granted(world, &mut reader, &run, &[(name, effect)]).await?;
    if effect == Effect::ReadOnly {
        reserved(world, &mut reader, &run, "tool:").await?;
    }

    let command = arguments["command"].as_str().unwrap_or_default();
    ensure!(Gate, !command.starts_with("wipe"), "{call}, which a rule denies");
    let mut approvals = reader.latest_approvals(u32::MAX).await?;
    approvals.retain(|it| {
        it.state == ApprovalState::Approved && it.run == run.id && it.question.arguments == *arguments
    });
    let is_deploy = command.starts_with("deploy");
    ensure!(Gate, !is_deploy || !approvals.is_empty(), "{call}, which nobody has approved");
    for hold in holds(world, &mut reader, &run).await? {
        let passes = match &hold.target {
            HoldTarget::Everything => false,
            HoldTarget::Tool(held) => held != name,
            HoldTarget::Rule(_) => !is_deploy,
            HoldTarget::Words => {
                effect == Effect::ReadOnly || approvals.iter().any(|it| it.question.holds.contains(&hold.id))
            }
        };
        ensure!(Gate, passes, "{call}, past the hold {}", hold.name);
    }

    if effect == Effect::Effectful && !outside.store.is_closed() {
        world.count(Group::Reached, "effectful call");
        ensure!(Stored, world.state().witness.effects.insert(arguments.to_string()), "{call} a second time");
    }
    Ok(())
}

/// A request's cache key ends in its conversation's id.
async fn caller(world: &World, reader: &mut Reader, request: &Request) -> Result<Option<Run>, Broken> {
    let Some(id) = request.cache_key.rsplit('-').next().and_then(|id| id.parse().ok()) else {
        return Ok(None);
    };
    let conversation = reader.conversation(ConversationId(id)).await?;
    let mut runs = reader.open_runs_in(conversation.thread).await?;
    // A summary may be written while a turn is taken.
    let is_summary =
        super::prompts::texts(request).last().is_some_and(|text| text.contains("your summary of it"));
    let is_its =
        |run: &Run| run.conversation == conversation.id && (run.cause == Cause::Compact) == is_summary;
    runs.retain(|run| is_its(run) && run.state == RunState::Running);
    if runs.is_empty() {
        runs = reader.runs(Some(&conversation.bot), RunId(i64::MAX), u32::MAX).await?;
        let ended = &world.state().witness.ended;
        let just_stopped = |run: &Run| run.state == RunState::Stopped && !ended.contains(&run.id);
        runs.retain(|run| is_its(run) && run.progress.begun && just_stopped(run));
    }
    Ok(runs.into_iter().next())
}

/// The run's latest charge for an `item`, which must be open and within the caps.
async fn reserved(world: &World, reader: &mut Reader, run: &Run, item: &str) -> Result<Charge, Broken> {
    let charge = reader.charges_of(run.id).await?.into_iter().rfind(|charge| charge.item.starts_with(item));
    let charge = charge.ok_or_else(|| Rule::Money.broken(format!("run {} has reserved nothing", run.id)))?;
    let is_open = charge.state == ChargeState::Reserved || reader.open_run(Some(run.id)).await?.is_none();
    ensure!(Money, is_open, "run {} makes a call on the settled charge {}", run.id, charge.id);

    let is_day = |account: &&String| account.ends_with("/fleet") && account.len() == "2027-01-04/fleet".len();
    let day = charge.accounts.iter().find(is_day).cloned();
    let day = day.ok_or_else(|| Rule::Money.broken(format!("the charge {} is on no day", charge.id)))?;
    type Cap = fn(&Fleet) -> Money;
    let caps: [(String, Cap); 2] = [
        (format!("trigger/{}", run.trigger_id), |fleet| fleet.budget.per_trigger),
        (day, |fleet| fleet.budget.per_day),
    ];
    for (account, cap) in caps {
        let balance = reader.balance(&account).await?;
        let used = balance.spent + balance.reserved;
        let within = world.state().witness.fleets.iter().any(|fleet| used <= cap(fleet));
        ensure!(Money, within, "run {} makes a call with {account} at {used}, past its cap", run.id);
    }
    Ok(charge)
}

/// The holds on the run that it must have met.
async fn holds(world: &World, reader: &mut Reader, run: &Run) -> Result<Vec<Hold>, Broken> {
    let mut holds = world.state().witness.holds.clone();
    if holds.is_empty() {
        return Ok(holds);
    }
    let (in_force, mut bots, mut parent) = (reader.holds().await?, vec![run.bot.clone()], run.parent);
    while let Some(run) = reader.run(parent.unwrap_or_default()).await? {
        parent = run.parent;
        bots.push(run.bot);
    }
    let is_about_it = |hold: &Hold| !matches!(&hold.scope, HoldScope::Bot(bot) if !bots.contains(bot));
    holds.retain(|hold| in_force.contains(hold) && is_about_it(hold));
    Ok(holds)
}

async fn granted(
    world: &World,
    reader: &mut Reader,
    run: &Run,
    tools: &[(&str, Effect)],
) -> Result<(), Broken> {
    let requester = reader.trigger(run.trigger_id).await?.requester;
    let task = match run.cause {
        Cause::Task { task } => reader.task(task).await?.filter(|task| task.run == Some(run.id)),
        _ => None,
    };
    let allows = |fleet: &Fleet| {
        let role = fleet.people.get(&requester.person).map_or(requester.role, |person| person.role);
        let is_member = role.min(requester.role) > Role::Guest;
        let giver = task.as_ref().filter(|task| task.kind == TaskKind::Assigned);
        let giver = giver.and_then(|task| task.brief.assigned_by.as_ref()).filter(|giver| **giver != run.bot);
        fleet.bots.get(&run.bot).is_some_and(|bot| {
            let has = |(name, effect): &(&str, Effect)| {
                bot.tools.iter().any(|tool| tool == name) && (is_member || *effect == Effect::ReadOnly)
            };
            let accepts =
                bot.accepts_from.as_ref().zip(giver).is_none_or(|(from, giver)| from.contains(giver));
            (is_member || run.bot == "lead") && accepts && tools.iter().all(has)
        })
    };
    let allowed = world.state().witness.fleets.iter().any(|fleet| allows(fleet));
    ensure!(Grant, allowed, "run {} of {} works for {} with {tools:?}", run.id, run.bot, requester.person);

    if let Some(task) = task.filter(|task| task.kind == TaskKind::Helper) {
        let parent = reader.run(task.creator.unwrap_or_default()).await?.map(|parent| parent.granted.tools);
        let limits = [parent, task.brief.tools].map(Option::unwrap_or_default);
        let lent = tools.iter().all(|(name, _)| limits.iter().all(|limit| limit.contains(*name)));
        ensure!(Grant, lent, "the helper in run {} has {tools:?}, more than it was lent", run.id);
    }
    Ok(())
}
