//! Routines: how they stand, all that they did, and what an edited filter would have done.

use baton_config::{Filter, Schedule, parse_duration};
use baton_features::routines::{
    self, FiringView, IN_CHANGED, LoadedRoutine, RoutineOrder, RoutineView, control,
};
use baton_features::triage::questions::gist;
use baton_features::webhooks;
use baton_kernel::error::{Error, Result};
use baton_ports::text;
use baton_store::{Decided, Decision, DecisionId, FiringId, Payload, Reader, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::engine::Engine;

const EVENTS_TRIED: u32 = 20;
const BODY_BYTES: usize = 8000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EventView {
    pub id: DecisionId,
    pub time: String,
    /// A line that tells it from the others.
    pub event: String,
    /// As JSON, cut to a few thousand bytes.
    #[serde(default)]
    pub body: String,
    pub outcome: Decided,
    pub why: String,
    pub firing: Option<FiringId>,
    pub run: Option<RunId>,
}

/// The keys of a routine that say when it fires, as in a bot's file.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoutineSketch {
    pub cron: Option<String>,
    pub every: Option<String>,
    pub at: Option<String>,
    pub timezone: Option<String>,
    pub webhook: Option<String>,
    pub messages: Option<String>,
    pub when: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RoutinePreview {
    /// RFC 3339.
    pub next: Vec<String>,
    /// The latest that were stored, newest first.
    pub events: Vec<TriedEvent>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TriedEvent {
    pub time: String,
    pub event: String,
    pub body: String,
    /// `passes`, `filtered` or `error`.
    pub outcome: &'static str,
    pub why: String,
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
        let mut views = RoutineView::all(&mut reader, &self.fleet(), self.now()).await?;
        views.retain(|view| seen.iter().any(|known| known.id.bot == view.bot && known.id.name == view.name));
        Ok(views)
    }

    /// `name` is `BOT/NAME`, a name that only one routine has, or for pause and resume `all`.
    /// Gives the ids of the routines that the order was carried out on.
    pub async fn order_routine(&self, order: RoutineOrder, name: &str) -> Result<Vec<String>> {
        let mut tx = self.runtime.begin("routine").await?;
        let name = match self.member() {
            Some(_) => control::named(self.seen_routines(&mut tx).await?, name)?.state.id,
            None => name.to_owned(),
        };
        let done = control::order(&mut tx, self.caller(), order, &name).await?;
        tx.commit().await?;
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
        Ok(firings.into_iter().map(|firing| FiringView::of(firing, self.now().zone)).collect())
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
            let Decision { id, payload, outcome, why, firing, created_at } = decision;
            let (payload, mut run) = (reader.payload(payload).await?, None);
            if let Some(firing) = firing {
                run = reader.firing(firing).await?.and_then(|firing| firing.run);
            }
            let (time, event, body) = (created_at.to_string(), summary(&payload), body(&payload));
            events.push(EventView { id, time, event, body, outcome, why, firing, run });
        }
        Ok(events)
    }

    /// Puts the latest `limit` events through `when`, or else through the filter now in the files.
    pub async fn replay(&self, name: &str, when: Option<&str>, limit: Option<u32>) -> Result<Replay> {
        let (mut reader, known) = self.routine_named(name).await?;
        let edited = condition(when)?;
        let mut replay = Replay::default();
        for decision in reader.decisions(known.key(), DecisionId(i64::MAX), page_size(limit)?).await? {
            let payload = reader.payload(decision.payload).await?;
            let (outcome, why) = routines::filter(edited.as_ref().or(known.routine.when.as_ref()), &payload);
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

    /// When a routine would fire, and what its filter makes of past events. Nothing is changed.
    pub async fn preview_routine(&self, sketch: &RoutineSketch) -> Result<RoutinePreview> {
        self.require_admin()?;
        let RoutineSketch { cron, every, at, timezone, webhook, messages, when } = sketch;
        let zone = timezone.clone().unwrap_or_else(|| self.fleet().timezone.name().to_owned());
        let interval =
            |text: &String| Schedule::every(parse_duration(text).map_err(|error| error.to_string())?);
        let schedule = (cron.as_ref().map(|cron| Schedule::cron(cron, Some(&zone))))
            .or_else(|| every.as_ref().map(interval))
            .or_else(|| at.as_ref().map(|at| Schedule::once(at, Some(&zone))));
        let schedule =
            schedule.transpose().map_err(|why| Error::invalid("schedule", format!("is not valid: {why}")))?;
        let (when, mut events) = (condition(when.as_deref())?, Vec::new());
        if let Some(source) =
            webhook.as_deref().map(webhooks::source).or(messages.as_deref().map(routines::room_source))
        {
            for payload in self.runtime.store.read().await?.latest_payloads(&source, EVENTS_TRIED).await? {
                let (outcome, why) = routines::filter(when.as_ref(), &payload);
                let (time, event, body) =
                    (payload.received_at.to_string(), summary(&payload), body(&payload));
                events.push(TriedEvent { time, event, body, outcome: word(outcome, &why), why });
            }
        }
        let next = schedule.map(|schedule| routines::next_times(&schedule, self.now()));
        Ok(RoutinePreview { next: next.unwrap_or_default(), events })
    }

    async fn routine_named(&self, name: &str) -> Result<(Reader, LoadedRoutine)> {
        let mut reader = self.runtime.store.read().await?;
        let known = control::named(self.seen_routines(&mut reader).await?, name)?;
        Ok((reader, known))
    }

    /// A member's are those that they made in a chat, and those that are private to them.
    async fn seen_routines(&self, reader: &mut Reader) -> Result<Vec<LoadedRoutine>> {
        let mut all = LoadedRoutine::all(reader, &self.fleet()).await?;
        if let Some(person) = self.member() {
            let maker =
                |known: &LoadedRoutine| known.state.made.as_ref().map(|made| made.creator.person.clone());
            all.retain(|known| {
                maker(known).or(known.routine.private_to.clone()).is_some_and(|own| own == person)
            });
        }
        Ok(all)
    }
}

fn summary(payload: &Payload) -> String {
    let kind = payload.headers["x-github-event"].as_str().map(|kind| format!("{kind}: ")).unwrap_or_default();
    text::line(&(kind + &gist(&payload.body)), 120)
}

fn body(payload: &Payload) -> String {
    text::clip(&format!("{:#}", payload.body), BODY_BYTES).into_owned()
}

fn condition(when: Option<&str>) -> Result<Option<Filter>> {
    when.map(Filter::parse)
        .transpose()
        .map_err(|error| Error::invalid("when", format!("is not valid: {error}")))
}

fn word(outcome: Decided, why: &str) -> &'static str {
    match outcome {
        Decided::Filtered => "filtered",
        Decided::Error if !why.starts_with(IN_CHANGED) => "error",
        _ => "passes",
    }
}
