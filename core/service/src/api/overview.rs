//! Summaries for the console: a chat's threads, spending by day, and the funnel.

use std::collections::BTreeMap;
use std::time::Duration;

use baton_config::LocalTime;
use baton_kernel::error::{Error, Result};
use baton_kernel::ledger::Period;
use baton_ports::text;
use baton_protocol::Money;
use baton_store::{FunnelCounts, MessageId, Reader, RunId, ThreadId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::engine::Engine;

const DAYS: u32 = 30;
const MAX_DAYS: u32 = 366;
const TITLE_LENGTH: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ThreadView {
    pub thread: String,
    /// The start of the first thing that a person wrote in it.
    pub title: String,
    /// Of its latest message, in RFC 3339.
    pub time: String,
    /// The `before` that reads on from here.
    pub position: i64,
    /// Its open runs.
    pub working: Vec<Working>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Working {
    pub run: RunId,
    pub bot: String,
    /// Completes "BOT is".
    pub doing: String,
    /// Its answer so far.
    pub text: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ThreadFilter {
    /// A bot or a room.
    pub to: String,
    /// Text in any of its messages.
    pub q: Option<String>,
    /// A thread's `position`.
    pub before: Option<i64>,
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
}

/// In dollars.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DaySpend {
    /// When it began in the fleet's zone, as RFC 3339.
    pub day: String,
    pub total: f64,
    pub by_bot: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Funnel {
    /// Posts, webhooks and schedules' ticks.
    pub events: u64,
    /// The chains of runs that they began.
    pub wakes: u64,
    /// The wakes that led to at least one message.
    pub spoke: u64,
    pub messages: u64,
}

impl Engine {
    /// The caller's threads with a bot or a room, the latest written in first.
    pub async fn threads(&self, filter: &ThreadFilter) -> Result<Vec<ThreadView>> {
        let (limit, before) = (page_size(filter.limit)?, MessageId(filter.before.unwrap_or(i64::MAX)));
        let mut reader = self.runtime.store.read().await?;
        self.past_speaker(&mut reader, &filter.to).await?;
        let mut views = Vec::new();
        for recent in
            reader.recent_threads(&self.channel(&filter.to), filter.q.as_deref(), before, limit).await?
        {
            views.push(ThreadView {
                thread: recent.address.thread.unwrap_or_default(),
                title: text::line(&recent.opening.unwrap_or_default(), TITLE_LENGTH),
                time: recent.last_at.to_string(),
                position: recent.last.0,
                working: self.working_in(&mut reader, recent.id).await?,
            });
        }
        Ok(views)
    }

    pub(super) async fn working_in(&self, reader: &mut Reader, thread: ThreadId) -> Result<Vec<Working>> {
        let runs = reader.open_runs_in(thread).await?.into_iter().filter(|run| !run.cause.is_maintenance());
        let working = runs.map(|run| Working {
            run: run.id,
            bot: run.bot.to_string(),
            doing: run.doing().to_owned(),
            text: self.runtime.writing.so_far(run.id),
        });
        Ok(working.collect())
    }

    /// Every day up to today, oldest first. A member gets their own charges.
    pub async fn spend_by_day(&self, days: Option<u32>) -> Result<Vec<DaySpend>> {
        let days = Some(days.unwrap_or(DAYS)).filter(|days| (1..=MAX_DAYS).contains(days));
        let days = days.ok_or_else(|| Error::invalid("days", format!("must be from 1 to {MAX_DAYS}")))?;
        let today = Period::Day.start(self.fleet().timezone.at(self.runtime.clock.now()));
        let day_before =
            |day: &LocalTime| Some(Period::Day.start(day.with(day.time - Duration::from_secs(1))));
        let starts: Vec<LocalTime> =
            std::iter::successors(Some(today), day_before).take(days as usize).collect();
        let first = starts.last().unwrap_or(&today).time;
        let parts = self.runtime.store.read().await?.spending_over_time(first, self.member()).await?;
        let spent_on = |day: LocalTime| {
            let (span, mut by_bot) = (day.time..Period::Day.end(day).time, BTreeMap::<String, Money>::new());
            for part in parts.iter().filter(|part| span.contains(&part.start)) {
                *by_bot.entry(part.bot.to_string()).or_default() += part.amount;
            }
            DaySpend {
                day: day.to_string(),
                total: by_bot.values().copied().sum::<Money>().dollars(),
                by_bot: by_bot.into_iter().map(|(bot, sum)| (bot, sum.dollars())).collect(),
            }
        };
        Ok(starts.into_iter().rev().map(spent_on).collect())
    }

    pub async fn funnel(&self) -> Result<Funnel> {
        self.funnel_in(Period::Day).await
    }

    pub async fn funnel_this_month(&self) -> Result<Funnel> {
        self.funnel_in(Period::Month).await
    }

    async fn funnel_in(&self, period: Period) -> Result<Funnel> {
        self.require_admin()?;
        let since = period.start(self.fleet().timezone.at(self.runtime.clock.now())).time;
        let FunnelCounts { events, wakes, spoke, messages } =
            self.runtime.store.read().await?.funnel(since).await?;
        Ok(Funnel { events, wakes, spoke, messages })
    }
}
