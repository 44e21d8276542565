//! What every job has: a report, orders, a deadline, and the caps on its processes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use baton_ports::job::{Order, Outcome, Report, Slot, Steering};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::privacy::{Tenant, Visit};
use crate::shell::Process;
use crate::{Ending, Settings};

/// Of its output. That is what the fleet keeps, and the longest secret, which the fleet masks before it cuts.
pub(super) const REPORTED_OUTPUT: usize = 32 * 1024;
const COUNT_EVERY: Duration = Duration::from_secs(10);
/// At the least. A large workspace is gone through less often.
const CENSUS_EVERY: Duration = Duration::from_secs(2);
const MAX_WRITTEN: usize = 10_000;
/// The fleet ends a job at its deadline. This is for when the fleet is away.
const GRACE: Duration = Duration::from_secs(10);
const LONGEST: Duration = Duration::from_secs(400 * 24 * 60 * 60);

/// The computer's side of a job.
pub(super) struct Handle {
    report: watch::Receiver<Report>,
    steering: watch::Sender<Steering>,
    deadline: watch::Sender<Instant>,
    started: Instant,
}

/// The work's side.
pub(super) struct Job {
    pub reporter: Reporter,
    pub steering: watch::Receiver<Steering>,
    deadline: watch::Receiver<Instant>,
    started: Instant,
    /// As its machine's owner allows.
    longest: Duration,
    pub tenant: Tenant,
    sites: Option<Vec<String>>,
}

#[derive(Clone)]
pub(super) struct Reporter {
    report: watch::Sender<Report>,
    news: watch::Sender<()>,
}

impl Handle {
    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn steer(&self, order: &Order) {
        self.deadline.send_replace(due(order.time_left));
        self.steering.send_if_modified(|steering| {
            std::mem::replace(steering, order.steering.clone()) != order.steering
        });
    }

    pub fn written(&self) -> Vec<String> {
        self.report.borrow().written.clone()
    }

    pub fn report_after(&self, revision: u64) -> Option<Report> {
        let report = self.report.borrow();
        (report.revision > revision).then(|| report.clone())
    }
}

fn due(left: Duration) -> Instant {
    Instant::now() + left.min(LONGEST) + GRACE
}

impl Reporter {
    pub fn update(&self, change: impl FnOnce(&mut Report)) {
        self.report.send_modify(|report| {
            change(report);
            report.revision += 1;
        });
        self.news.send_replace(());
    }

    fn add_written(&self, mut paths: Vec<String>) {
        let known: BTreeSet<String> = self.report.borrow().written.iter().cloned().collect();
        paths.retain(|path| !known.contains(path));
        if !paths.is_empty() {
            self.update(|report| report.written.extend(paths));
        }
    }

    /// The next message, if one waits. It counts as taken.
    pub fn take_message(&self, steering: &Steering) -> Option<String> {
        let next = self.report.borrow().messages_taken.checked_sub(steering.taken)?;
        let message = steering.messages.get(next)?.clone();
        self.update(|report| report.messages_taken += 1);
        Some(message)
    }
}

/// Where the computer notes what a private job has written.
pub(super) fn note(settings: &Settings, key: &str) -> Result<PathBuf, String> {
    settings.keyed("job-writes", key)
}

impl Job {
    pub async fn new(
        slot: &Slot,
        visit @ Visit { settings, limits, .. }: Visit<'_>,
        news: watch::Sender<()>,
    ) -> Result<(Self, Handle), String> {
        let (reporting, report) = watch::channel(Report { key: slot.key.clone(), ..Report::default() });
        let reporter = Reporter { report: reporting, news };
        let (note, of_writes) = (note(settings, &slot.key)?, reporter.clone());
        let tenant = Tenant::begin(visit, note, move |paths| of_writes.add_written(paths)).await?;
        let (steering, deadline, started) =
            (watch::Sender::default(), watch::Sender::new(due(slot.time)), Instant::now());
        let job = Self {
            reporter,
            steering: steering.subscribe(),
            deadline: deadline.subscribe(),
            started,
            longest: settings.allowed.time.min(LONGEST),
            tenant,
            sites: limits.sites.clone(),
        };
        Ok((job, Handle { report, steering, deadline, started }))
    }

    /// Keeps the process to its caps, its orders and its turns until it ends. After an error it must be killed.
    pub async fn watch(&mut self, process: &mut Process) -> Result<Ending, String> {
        let (mut steering, mut census_at) = (self.steering.clone(), Instant::now() + CENSUS_EVERY);
        loop {
            let Steering { sites, is_suspended, .. } = steering.borrow_and_update().clone();
            process.limit_sites(self.sites.as_ref().map(|given| [&given[..], &sites].concat()).as_deref());
            if is_suspended || !self.tenant.may_run() {
                process.stand_still().await?;
            } else {
                process.go_on();
            }
            if self.reporter.report.borrow().written.len() > MAX_WRITTEN {
                return Ok(Ending::Files(MAX_WRITTEN));
            }
            let deadline = (self.started + self.longest).min(*self.deadline.borrow_and_update());
            tokio::select! {
                ending = process.ending(COUNT_EVERY) => return Ok(ending),
                () = sleep_until(deadline) => return Ok(Ending::Time(Duration::from_secs(self.started.elapsed().as_secs()))),
                Ok(()) = steering.changed() => {}
                Ok(()) = self.deadline.changed() => {}
                () = self.tenant.change() => self.tenant.follow(process).await?,
                () = sleep_until(census_at), if self.tenant.place().is_private() => {
                    let began = Instant::now();
                    self.tenant.look().await?;
                    census_at = Instant::now() + CENSUS_EVERY.max(20 * began.elapsed());
                }
            }
        }
    }

    pub async fn finish(mut self, outcome: Outcome) {
        let outcome = match self.tenant.end_writes().await {
            Ok(()) => outcome,
            Err(why) => Outcome { is_success: false, text: format!("{} {why}", outcome.text) },
        };
        self.reporter.update(|report| (report.outcome, report.requests) = (Some(outcome), Vec::new()));
    }
}

/// What the gateway refused, as lines for the end of a result.
pub(super) fn unreached(process: &Process, remedy: &str) -> String {
    let (sites, refusals) = process.turned_away();
    let kept = (!sites.is_empty()).then(|| format!("\nIt was kept from {}. {remedy}", sites.join(", ")));
    kept.unwrap_or_default() + crate::not_reached(&refusals).as_str()
}
