//! The fleet in numbers. Counters are this process's own. Gauges come from the store, so that every
//! replica gives the same, but for the few that say how this one is doing.

use std::collections::BTreeMap;
use std::time::Duration;

use baton_config::Fleet;
use baton_features::metrics::{Metric, MetricKind, Tally};
use baton_kernel::connections;
use baton_kernel::error::Result;
use baton_kernel::ledger::{self, Period};
use baton_protocol::Time;
use baton_store::{Priority, RunBacklog, RunState, Wait};

use crate::engine::Engine;

/// Well within Prometheus's own time-out, so that it learns that the store is the trouble.
const STORE_WITHIN: Duration = Duration::from_secs(5);

impl Engine {
    /// If the store does not answer, its gauges are left out and `store_up` is 0.
    pub async fn metrics(&self) -> Result<Vec<Metric>> {
        self.require_admin()?;
        let fleet = self.fleet();
        let stored =
            tokio::time::timeout(STORE_WITHIN, self.stored_gauges(&fleet)).await.ok().and_then(Result::ok);
        let (tally, workers, is_stale) = {
            let mut local = self.runtime.local();
            (local.of::<Tally>().clone(), local.workers.len(), local.reload_problem.is_some())
        };
        let own = [
            gauge("build_info", "The version of this process")
                .by(["version"], [([env!("CARGO_PKG_VERSION")], 1.0)]),
            gauge("store_up", "Whether this process can read the store").is(stored.is_some().into()),
            gauge("reload_failed", "Whether the last edit of the fleet was refused").is(is_stale.into()),
            gauge("workers_busy", "Runs at work in this process").is(workers as f64),
            gauge("workers", "The most that there may be").is(fleet.limits.parallel_runs as f64),
        ];
        Ok(own.into_iter().chain(stored.into_iter().flatten()).chain(tally.metrics(&fleet)).collect())
    }

    async fn stored_gauges(&self, fleet: &Fleet) -> Result<Vec<Metric>> {
        let (mut reader, now) = (self.runtime.store.read().await?, self.runtime.clock.now());
        let (runs, backlog, known) =
            (reader.run_backlog().await?, reader.backlog(now).await?, reader.connections().await?);
        let spent = [
            (
                ["day"],
                ledger::spent(&mut reader, Period::Day, self.fleet().timezone.at(now)).await?.dollars(),
            ),
            (
                ["month"],
                ledger::spent(&mut reader, Period::Month, self.fleet().timezone.at(now)).await?.dollars(),
            ),
        ];
        let caps = [("day", Some(fleet.budget.per_day)), ("month", fleet.budget.per_month)];
        let caps = caps.into_iter().filter_map(|(period, cap)| Some(([period], cap?.dollars())));
        let configured = connections::configured(fleet);
        let connections = configured.keys().map(|id| {
            let is_up = known.iter().any(|known| known.id == *id && known.live);
            ([id.platform.as_str(), id.bot.as_str()], is_up.into())
        });
        let mut gauges = run_gauges(&runs, now);
        gauges.extend([
            gauge("tasks_open", "Tasks that have not ended").is(backlog.tasks as f64),
            gauge("tasks_overdue", "Open tasks past their deadline").is(backlog.overdue_tasks as f64),
            gauge("timer_lag_seconds", "How late the most overdue timer is").is(age(backlog.next_timer, now)),
            gauge("outbox_messages", "Messages on their way to a platform").is(backlog.sends as f64),
            gauge("outbox_age_seconds", "The age of the oldest of them").is(age(backlog.oldest_send, now)),
            gauge("connection_up", "Whether a connection is signed in and caught up")
                .by(["platform", "bot"], connections),
            gauge("spent_dollars", "What the fleet has spent in this period, by its own time zone")
                .by(["period"], spent),
            gauge("budget_dollars", "Its cap").by(["period"], caps),
        ]);
        Ok(gauges)
    }
}

fn run_gauges(runs: &[RunBacklog], now: Time) -> Vec<Metric> {
    let states = [RunState::Behind, RunState::Queued, RunState::Running, RunState::Waiting].map(|state| {
        (
            [state.word()],
            runs.iter().filter(|runs| runs.state == state).map(|runs| runs.runs).sum::<u64>() as f64,
        )
    });
    let mut waits = BTreeMap::from([Wait::Provider, Wait::Budget].map(|wait| ([wait.word()], 0.0)));
    for (wait, runs) in runs.iter().filter_map(|runs| Some((runs.waiting_for?, runs.runs))) {
        *waits.entry([wait.word()]).or_default() += runs as f64;
    }
    let ages = [("people", false), ("background", true)].map(|(queue, is_background)| {
        let queued = runs.iter().filter(|runs| runs.state == RunState::Queued);
        let queued = queued.filter(|runs| (runs.priority > Priority::Guest) == is_background);
        ([queue], age(queued.filter_map(|runs| runs.oldest).min(), now))
    });
    vec![
        gauge("runs", "Runs that have not ended").by(["state"], states),
        gauge("runs_waiting", "Runs that wait, by what for").by(["reason"], waits),
        gauge("queue_age_seconds", "The age of the oldest run that waits for its first worker")
            .by(["queue"], ages),
    ]
}

fn gauge(name: &'static str, help: &'static str) -> Metric {
    Metric::new(MetricKind::Gauge, name, help)
}

fn age(since: Option<Time>, now: Time) -> f64 {
    since.map_or(0.0, |since| now.since(since).as_secs_f64())
}
