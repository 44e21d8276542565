//! What people and bots do to routines. Commands, the API and the `routines` tool all come through here.

use async_trait::async_trait;
use baton_config::{Role, RoutineId};
use baton_kernel::error::{Error, Result};
use baton_kernel::gate::{Cleared, WayOut};
use baton_kernel::people;
use baton_kernel::runtime::EngineTx;
use baton_kernel::runtime::Step;
use baton_ports::text;
use baton_store::{Made, Requester, RoutineState, Timer};
use serde::{Deserialize, Serialize};

use super::LoadedRoutine;
use super::check_in::person_seen;
use super::fire::fire;
use super::schedule::plan;

const MOST_FROM_CHAT: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoutineOrder {
    Pause,
    Resume,
    /// Now, once.
    Run,
    /// Only one that was made in a chat.
    Delete,
}

impl RoutineOrder {
    fn deed(self) -> &'static str {
        match self {
            Self::Pause => "paused",
            Self::Resume => "resumed",
            Self::Run => "run",
            Self::Delete => "deleted",
        }
    }
}

/// `name` is `BOT/NAME`, a name that only one routine has, or for pause and resume `all`. Gives the
/// ids of the routines that it was carried out on.
pub async fn order(
    tx: &mut EngineTx,
    who: &Requester,
    order: RoutineOrder,
    name: &str,
) -> Result<Vec<String>> {
    let fleet = tx.snapshot.fleet.clone();
    let chosen = match (name, order) {
        ("all", RoutineOrder::Pause | RoutineOrder::Resume) => LoadedRoutine::all(tx, &fleet).await?,
        _ => vec![named(LoadedRoutine::all(tx, &fleet).await?, name)?],
    };
    person_seen(tx).await?;
    let mut done = Vec::new();
    for mut known in chosen {
        let creator = known.state.made.as_ref().is_some_and(|made| made.creator.person == who.person);
        // Its runs have their creator's role, which others may not borrow.
        if matches!(order, RoutineOrder::Run | RoutineOrder::Delete)
            && !creator
            && people::role_now(&fleet, who) < Role::Admin
        {
            return Err(Error::invalid("routine", "may be run or deleted only by its creator or an admin"));
        }
        let (deed, is_paused) = (order.deed(), known.state.paused.is_some());
        if (order, is_paused) == (RoutineOrder::Pause, true)
            || (order, is_paused) == (RoutineOrder::Resume, false)
        {
            done.push(known.state.id);
            continue;
        }
        match order {
            RoutineOrder::Pause => pause(tx, &mut known, &format!("{} paused it", who.name)).await?,
            RoutineOrder::Resume => resume(tx, &mut known).await?,
            RoutineOrder::Run if tx.is_firing(known.key()).await? => {
                return Err(Error::invalid("routine", "is running already"));
            }
            RoutineOrder::Run => fire(tx, &known, &format!("{} ran it", who.name), Vec::new()).await?,
            RoutineOrder::Delete if known.state.made.is_none() => {
                return Err(Error::invalid(
                    "routine",
                    format!("is in {}'s file: remove it there, or pause it", known.id.bot),
                ));
            }
            RoutineOrder::Delete => {
                tx.clear_timer(&Timer::Schedule(known.state.id.clone())).await?;
                tx.delete_routine(known.key()).await?;
            }
        }
        tx.audit(&format!("routine.{deed}"), &who.person, known.key(), "").await?;
        done.push(known.state.id);
    }
    Ok(done)
}

pub fn named(all: Vec<LoadedRoutine>, name: &str) -> Result<LoadedRoutine> {
    let ids: Vec<&str> = all.iter().map(LoadedRoutine::key).collect();
    let problem = format!(
        "There is not exactly one routine {:?}. There are: [{}]",
        text::line(name, 80),
        ids.join(", ")
    );
    let mut matching = all
        .into_iter()
        .filter(|known| known.key().eq_ignore_ascii_case(name) || known.id.name.eq_ignore_ascii_case(name));
    match (matching.next(), matching.next()) {
        (Some(known), None) => Ok(known),
        _ => Err(Error::NotFound { field: "routine", problem }),
    }
}

pub(super) async fn pause(
    tx: &mut EngineTx,
    known: &mut LoadedRoutine,
    why: &str,
) -> baton_store::Result<()> {
    known.state.paused = Some(why.to_owned());
    plan(tx, known).await
}

/// Its times during the pause are not made up for. Its events are, in batches.
async fn resume(tx: &mut EngineTx, known: &mut LoadedRoutine) -> baton_store::Result<()> {
    (known.state.paused, known.state.failures, known.state.backlog) = (None, 0, true);
    plan(tx, known).await?;
    let now = tx.now();
    tx.set_timer(&Timer::Events(known.state.id.clone()), now).await
}

/// A new routine as a way out. Its prompt takes the run's label along into each of its own runs.
pub(super) struct NewRoutine(pub Made);

#[async_trait]
impl<'w> WayOut<Step<'w>> for NewRoutine {
    type Passed = Made;
    type Stop = baton_store::Error;

    async fn check(self, step: &mut Step<'w>) -> baton_store::Result<Made> {
        let prompt = step.snapshot.scrub(&self.0.prompt);
        Ok(Made { prompt, outside: step.label().await?.outside, ..self.0 })
    }
}

/// The error says what would work.
pub(super) async fn create(tx: &mut EngineTx, id: &RoutineId, made: Cleared<Made>) -> Result<LoadedRoutine> {
    let made = made.into_inner();
    let fleet = tx.snapshot.fleet.clone();
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    if !(1..=40).contains(&id.name.len()) || !id.name.chars().all(plain) || id.name == "all" {
        return Err(Error::invalid("name", "must be 1 to 40 lower-case letters, digits, - and _"));
    }
    if made.schedule.next_after(tx.now()).is_none() {
        return Err(Error::invalid("at", format!("has passed: it is now {}", tx.now_for(&made.creator))));
    }
    let mut own = Vec::new();
    for known in LoadedRoutine::all(tx, &fleet).await?.into_iter().filter(|known| known.id.bot == id.bot) {
        // Reminders that are over would otherwise use up the bot's names and its allowance.
        let RoutineState { made, next_at, paused, .. } = &known.state;
        if made.is_some() && next_at.is_none() && paused.is_none() && !tx.is_firing(known.key()).await? {
            tx.delete_routine(known.key()).await?;
        } else {
            own.push(known);
        }
    }
    if own.iter().any(|known| known.id == *id) {
        return Err(Error::invalid("name", "is taken. Choose another, or delete that routine first"));
    }
    if own.iter().filter(|known| known.state.made.is_some()).count() >= MOST_FROM_CHAT {
        return Err(Error::invalid(
            "name",
            format!("would be one too many: a bot keeps {MOST_FROM_CHAT} routines. Delete one first"),
        ));
    }
    tx.audit("routine.made", &made.creator.person, &id.to_string(), "").await?;
    let state =
        RoutineState { made: Some(made), paused: None, failures: 0, ..tx.routine(&id.to_string()).await? };
    let mut known =
        LoadedRoutine::new(&fleet, state).ok_or_else(|| Error::invalid("name", "names no routine"))?;
    plan(tx, &mut known).await?;
    Ok(known)
}
