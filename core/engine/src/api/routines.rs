//! Routines: how they stand, all that they did, and what an edited filter would have done.

use std::collections::BTreeMap;
use std::fmt;

use baton_config::{Filter, Fleet, On};
use baton_protocol::{Name, Time};
use baton_store::{Decided, DecisionId, FiringId, FiringState, Payload, Reader, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Result, RoutineOrder, doing, page_size};
use crate::routine::{self, Known, control};
use crate::triage::questions::gist;
use crate::{Engine, text};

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EventView {
    pub id: DecisionId,
    pub time: String,
    /// A line that tells it from the others.
    pub event: String,
    pub outcome: Decided,
    pub why: String,
    pub firing: Option<FiringId>,
}

/// Stored events, put through another filter. Nothing is fired.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    pub events: u64,
    pub passed_before: u64,
    pub passes_now: u64,
    pub errors_now: u64,
    /// Newest first.
    pub changes: Vec<ReplayChange>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReplayChange {
    pub time: String,
    pub event: String,
    /// `passes`, `filtered` or `error`.
    pub before: String,
    pub now: String,
    pub why: String,
}

impl Engine {
    pub async fn routines(&self) -> Result<Vec<RoutineView>> {
        let mut reader = self.runtime.store.read().await?;
        let seen = self.seen_routines(&mut reader).await?;
        let mut views = RoutineView::all(&mut reader, &self.fleet(), self.runtime.clock.now()).await?;
        views.retain(|view| seen.iter().any(|known| known.id.bot == view.bot && known.id.name == view.name));
        Ok(views)
    }

    /// `name` is `BOT/NAME`, a name that only one routine has, or for pause and resume `all`.
    /// Gives the ids of the routines that the order was carried out on.
    pub async fn order_routine(&self, order: RoutineOrder, name: &str) -> Result<Vec<String>> {
        let mut work = self.runtime.begin("routine").await?;
        let name = match self.member() {
            Some(_) => control::named(self.seen_routines(&mut work).await?, name)?.state.id,
            None => name.to_owned(),
        };
        let done = control::order(&mut work, self.caller(), order, &name).await?;
        work.commit().await?;
        Ok(done)
    }

    /// Newest first. `before` pages.
    pub async fn routine_history(
        &self,
        name: &str,
        before: Option<FiringId>,
        limit: Option<u32>,
    ) -> Result<Vec<FiringView>> {
        let (mut reader, known) = self.routine_named(name).await?;
        let firings =
            reader.firings(known.key(), before.unwrap_or(FiringId(i64::MAX)), page_size(limit)?).await?;
        Ok(firings.into_iter().map(FiringView::of).collect())
    }

    /// Newest first. `before` pages.
    pub async fn routine_events(
        &self,
        name: &str,
        before: Option<DecisionId>,
        limit: Option<u32>,
    ) -> Result<Vec<EventView>> {
        let (mut reader, known) = self.routine_named(name).await?;
        let mut events = Vec::new();
        for decision in
            reader.decisions(known.key(), before.unwrap_or(DecisionId(i64::MAX)), page_size(limit)?).await?
        {
            let event = summary(&reader.payload(decision.payload).await?);
            let (id, time, firing) = (decision.id, decision.created_at.to_string(), decision.firing);
            events.push(EventView { id, time, event, outcome: decision.outcome, why: decision.why, firing });
        }
        Ok(events)
    }

    /// Puts the latest `limit` events through `when`, or else through the filter now in the files.
    pub async fn replay(&self, name: &str, when: Option<&str>, limit: Option<u32>) -> Result<Replay> {
        let (mut reader, known) = self.routine_named(name).await?;
        let edited = when
            .map(Filter::parse)
            .transpose()
            .map_err(|error| Error::invalid("when", format!("is not valid: {error}")))?;
        let word = |outcome, why: &str| match outcome {
            Decided::Filtered => "filtered",
            Decided::Error if !why.starts_with(routine::IN_CHANGED) => "error",
            _ => "passes",
        };
        let mut replay = Replay::default();
        for decision in reader.decisions(known.key(), DecisionId(i64::MAX), page_size(limit)?).await? {
            let payload = reader.payload(decision.payload).await?;
            let (outcome, why) = routine::filter(edited.as_ref().or(known.routine.when.as_ref()), &payload);
            let (before, now) = (word(decision.outcome, &decision.why), word(outcome, &why));
            replay.events += 1;
            replay.passed_before += u64::from(before == "passes");
            replay.passes_now += u64::from(now == "passes");
            replay.errors_now += u64::from(now == "error");
            if before != now {
                let (time, event) = (decision.created_at.to_string(), summary(&payload));
                replay.changes.push(ReplayChange {
                    time,
                    event,
                    before: before.to_owned(),
                    now: now.to_owned(),
                    why,
                });
            }
        }
        Ok(replay)
    }

    async fn routine_named(&self, name: &str) -> Result<(Reader, Known)> {
        let mut reader = self.runtime.store.read().await?;
        let known = control::named(self.seen_routines(&mut reader).await?, name)?;
        Ok((reader, known))
    }

    /// A member's are those that they made in a chat.
    async fn seen_routines(&self, reader: &mut Reader) -> Result<Vec<Known>> {
        let mut all = Known::all(reader, &self.fleet()).await?;
        if let Some(person) = self.member() {
            all.retain(|known| known.state.made.as_ref().is_some_and(|made| made.creator.person == person));
        }
        Ok(all)
    }
}

fn summary(payload: &Payload) -> String {
    let kind = payload.headers["x-github-event"].as_str().map(|kind| format!("{kind}: ")).unwrap_or_default();
    text::line(&(kind + &gist(&payload.body)), 120)
}

impl FiringView {
    fn of(firing: baton_store::Firing) -> Self {
        let baton_store::Firing { id, why, state, run, result, created_at, .. } = firing;
        Self { id, time: created_at.to_string(), why, state, run, result }
    }
}

impl RoutineView {
    pub(crate) async fn all(reader: &mut Reader, fleet: &Fleet, now: Time) -> baton_store::Result<Vec<Self>> {
        let counts = reader.decision_counts().await?;
        let mut views = Vec::new();
        for known in Known::all(reader, fleet).await? {
            let (on, next) = match &known.routine.on {
                On::Schedule(schedule) => {
                    let first = schedule.next_after(now).filter(|_| known.state.paused.is_none());
                    let next = std::iter::successors(first, |time| schedule.next_after(*time));
                    (schedule.to_string(), next.take(NEXT_TIMES).map(|time| time.to_string()).collect())
                }
                On::Webhook(name) => (format!("on the webhook {name}"), Vec::new()),
                On::Messages { room } => (format!("on messages in {room}"), Vec::new()),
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
                running: reader.run(run.unwrap_or_default()).await?.map(|run| doing(&run).to_owned()),
                last: reader.firings(known.key(), FiringId(i64::MAX), 1).await?.pop().map(FiringView::of),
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
    pub(crate) fn trouble(&self) -> Option<String> {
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
