//! Routines: work that a schedule or an event sets off. The cheapest step comes first, so that a
//! model is woken only when code has found no reason against it.
//!
//! `events` filters, `schedule` keeps time, `fire` starts a run or posts a template, and `finish`
//! takes its ending. One routine has at most one run at a time.

mod check_in;
mod command;
pub mod control;
mod events;
mod feature;
mod finish;
mod fire;
mod orphans;
mod schedule;
mod tool;
mod views;

use baton_config::LocalTime;
use baton_config::{Caps, Fleet, Missed, On, Report, Routine, RoutineAction, RoutineId};
use baton_kernel::runtime::EngineTx;
use baton_kernel::runtime::Step;
use baton_store::{Made, Reader, Result, RoutineState};
use baton_store::{ThreadId, Venue};

pub use self::control::RoutineOrder;
pub(crate) use self::events::on_hold;
pub use self::events::room_source;
pub use self::events::{IN_CHANGED, filter};
pub use self::feature::RoutinesFeature;
pub use self::views::{FiringView, RoutineView, next_times};

/// A routine, whether from YAML or from a chat, and how it stands.
#[derive(Clone, Debug)]
pub struct LoadedRoutine {
    pub id: RoutineId,
    pub routine: Routine,
    pub state: RoutineState,
}

impl LoadedRoutine {
    /// What the files say beats a routine of the same name that was made in a chat.
    fn new(fleet: &Fleet, mut state: RoutineState) -> Option<Self> {
        let id: RoutineId = state.id.parse().ok()?;
        let written = fleet.bots.get(&id.bot)?.routines.iter().find(|routine| routine.name == id.name);
        let routine = match written {
            Some(routine) => {
                state.made = None;
                routine.clone()
            }
            None => from_chat(&id.name, state.made.as_ref()?),
        };
        Some(Self { id, routine, state })
    }

    pub async fn find(reader: &mut Reader, fleet: &Fleet, id: &str) -> Result<Option<Self>> {
        Ok(Self::new(fleet, reader.routine(id).await?))
    }

    pub async fn all(reader: &mut Reader, fleet: &Fleet) -> Result<Vec<Self>> {
        let mut states = reader.routines().await?;
        for (id, _) in written(fleet) {
            if !states.iter().any(|state| state.id == id) {
                states.push(reader.routine(&id).await?);
            }
        }
        states.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(states.into_iter().filter_map(|state| Self::new(fleet, state)).collect())
    }

    pub fn key(&self) -> &str {
        &self.state.id
    }

    fn costs_money(&self) -> bool {
        matches!(self.routine.action, RoutineAction::Prompt(_))
    }
}

/// The routines in the fleet's files, by id.
fn written(fleet: &Fleet) -> impl Iterator<Item = (String, &Routine)> {
    fleet.bots.values().flat_map(|bot| {
        bot.routines.iter().map(move |routine| (format!("{}/{}", bot.name, routine.name), routine))
    })
}

fn from_chat(name: &str, made: &Made) -> Routine {
    Routine {
        name: name.to_owned(),
        on: On::Schedule(made.schedule.clone()),
        action: RoutineAction::Prompt(made.prompt.clone()),
        report_to: None,
        notify: None,
        private_to: None,
        report: Report::Always,
        tools: Some(made.tools.clone()),
        when: None,
        batch: None,
        changed: None,
        triage: None,
        skill: None,
        missed: Missed::default(),
        budget: Caps::default(),
    }
}

/// All but those that were made in another thread, where not all who read here could read.
async fn listed(
    tx: &mut EngineTx,
    here: &Venue,
    thread: ThreadId,
    now: LocalTime,
) -> Result<Vec<RoutineView>> {
    let fleet = tx.snapshot.fleet.clone();
    let mut views = RoutineView::all(tx, &fleet, now).await?;
    for LoadedRoutine { id, state, routine } in LoadedRoutine::all(tx, &fleet).await? {
        if routine.private_to.is_some_and(|person| !here.shows(&baton_ports::label::Audience::Person(person)))
        {
            views.retain(|view| (&view.bot, &view.name) != (&id.bot, &id.name));
        }
        let Some(made) = state.made.filter(|made| made.thread != thread) else { continue };
        let address = tx.thread(made.thread).await?.address;
        if !here.shows(&baton_kernel::venue::at(tx, &fleet, &address, &made.creator).await?.audience) {
            views.retain(|view| (&view.bot, &view.name) != (&id.bot, &id.name));
        }
    }
    Ok(views)
}

/// The routine that set the run's chain off.
pub(crate) fn of<'a>(step: &'a Step<'_>) -> Option<&'a LoadedRoutine> {
    step.state.get()
}
