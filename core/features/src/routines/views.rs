//! A routine as people are shown it.

use std::collections::BTreeMap;
use std::fmt;

use baton_config::{Fleet, On, Schedule};
use baton_config::{LocalTime, Zone};
use baton_protocol::Name;
use baton_store::{Decided, FiringId, FiringState, Reader, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LoadedRoutine;

const NEXT_TIMES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RoutineView {
    #[schemars(with = "String")]
    pub bot: Name,
    pub name: String,
    /// What sets it off, in words.
    pub on: String,
    /// Who made it in a chat. `None` for one in the fleet's files.
    pub made_by: Option<String>,
    /// Why it is paused.
    pub paused: Option<String>,
    /// Then it does not fire either.
    #[serde(default)]
    pub is_bot_paused: bool,
    /// The condition that an event must meet.
    pub when: Option<String>,
    /// What its run is doing, if it has one.
    pub running: Option<String>,
    /// RFC 3339.
    pub next: Vec<String>,
    pub last: Option<FiringView>,
    /// Its stored events, by what was decided.
    pub events: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FiringView {
    pub id: FiringId,
    pub time: String,
    pub why: String,
    pub state: FiringState,
    pub run: Option<RunId>,
    pub result: Option<String>,
}

impl FiringView {
    pub fn of(firing: baton_store::Firing, zone: Zone) -> Self {
        let baton_store::Firing { id, why, state, run, result, created_at, .. } = firing;
        Self { id, time: zone.at(created_at).to_string(), why, state, run, result }
    }
}

/// In RFC 3339.
pub fn next_times(schedule: &Schedule, now: LocalTime) -> Vec<String> {
    let next = std::iter::successors(schedule.next_after(now.time), |time| schedule.next_after(*time));
    next.take(NEXT_TIMES).map(|time| now.with(time).to_string()).collect()
}

impl RoutineView {
    pub async fn all(reader: &mut Reader, fleet: &Fleet, now: LocalTime) -> baton_store::Result<Vec<Self>> {
        let counts = reader.decision_counts().await?;
        let (pauses, mut views) = (reader.pauses().await?, Vec::new());
        for known in LoadedRoutine::all(reader, fleet).await? {
            let is_bot_paused = pauses.iter().any(|pause| pause.bot == known.id.bot);
            let (on, next) = match &known.routine.on {
                On::Schedule(schedule) => {
                    let is_live = known.state.paused.is_none() && !is_bot_paused;
                    (schedule.to_string(), if is_live { next_times(schedule, now) } else { Vec::new() })
                }
                On::Webhook(name) => (format!("on the webhook {name}"), Vec::new()),
                On::Messages { room } => (format!("on messages in {room}"), Vec::new()),
                On::Mailbox(person) => (format!("on {person}'s mail"), Vec::new()),
                On::Holds => ("on holds".to_owned(), Vec::new()),
                On::After { routines, .. } => (
                    format!(
                        "after {}",
                        routines.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
                    ),
                    Vec::new(),
                ),
            };
            let run = reader.running_firing(known.key()).await?.and_then(|firing| firing.run);
            let own = counts.iter().filter(|count| count.routine == known.key());
            views.push(Self {
                on,
                next,
                is_bot_paused,
                when: known.routine.when.as_ref().map(|when| when.source().to_owned()),
                running: reader.run(run.unwrap_or_default()).await?.map(|run| run.doing().to_owned()),
                last: reader
                    .firings(known.key(), FiringId(i64::MAX), 1)
                    .await?
                    .pop()
                    .map(|last| FiringView::of(last, now.zone)),
                events: own.map(|count| (count.outcome.word().to_owned(), count.events)).collect(),
                made_by: known.state.made.map(|made| made.creator.name),
                paused: known.state.paused,
                bot: known.id.bot,
                name: known.id.name,
            });
        }
        Ok(views)
    }

    /// What an operator should know of it, if anything.
    pub fn trouble(&self) -> Option<String> {
        let count = |outcome: Decided, what: &str| {
            self.events.get(outcome.word()).map(|count| format!("{count} {what}"))
        };
        let paused = self.paused.as_ref().map(|why| format!("paused, as {why}"));
        let parts =
            [paused, count(Decided::Waiting, "events waiting"), count(Decided::Error, "filter errors")];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join("; ")).filter(|trouble| !trouble.is_empty())
    }
}

impl fmt::Display for RoutineView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}: {}", self.bot, self.name, self.on)?;
        let last = self.last.as_ref().map(|last| format!("last {} at {}", last.state.word(), last.time));
        let next = self.next.first().map(|next| format!("next at {next}"));
        [self.running.clone().or(last), next, self.trouble()]
            .into_iter()
            .flatten()
            .try_for_each(|part| write!(f, "; {part}"))
    }
}
