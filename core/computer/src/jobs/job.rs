//! What every job has: a report, orders, a deadline, and the caps on its processes.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::time::Duration;

use baton_ports::job::{Order, Outcome, Report, Slot, Steering};
use baton_ports::outflow::Limits;
use futures::StreamExt as _;
use futures::stream::FuturesUnordered;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until};

use crate::shell::Process;
use crate::workspace::{Census, Workspace};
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

/// A job stands still until this is dropped.
pub(crate) type Pause = oneshot::Receiver<()>;
/// Where to hand a pause over, once all that the job has written is in its report.
type PauseWanted = oneshot::Sender<Pause>;

/// The computer's side of a job.
pub(super) struct Handle {
    report: watch::Receiver<Report>,
    steering: watch::Sender<Steering>,
    deadline: watch::Sender<Instant>,
    pauses_wanted: mpsc::UnboundedSender<PauseWanted>,
    started: Instant,
}

/// The work's side.
pub(super) struct Job {
    pub reporter: Reporter,
    pub steering: watch::Receiver<Steering>,
    deadline: watch::Receiver<Instant>,
    pauses_wanted: mpsc::UnboundedReceiver<PauseWanted>,
    pauses: FuturesUnordered<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
    started: Instant,
    /// As its machine's owner allows.
    longest: Duration,
    workspace: Workspace,
    census: Option<Census>,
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

    /// Gives all that it has written, and the pause unless it has ended.
    pub fn pause(&self) -> impl Future<Output = (Vec<String>, Option<Pause>)> + use<> {
        let ((wanted, granted), report) = (oneshot::channel(), self.report.clone());
        self.pauses_wanted.send(wanted).ok();
        async move {
            let pause = granted.await.ok();
            (report.borrow().written.clone(), pause)
        }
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

    /// The next message, if one waits. It counts as taken.
    pub fn take_message(&self, steering: &Steering) -> Option<String> {
        let next = self.report.borrow().messages_taken.checked_sub(steering.taken)?;
        let message = steering.messages.get(next)?.clone();
        self.update(|report| report.messages_taken += 1);
        Some(message)
    }
}

impl Job {
    pub async fn new(
        slot: &Slot,
        settings: &Settings,
        workspace: Workspace,
        limits: &Limits,
        news: watch::Sender<()>,
    ) -> Result<(Self, Handle), String> {
        let tracks_writes = limits.tracks_writes;
        let census = workspace.with(move |workspace| tracks_writes.then(|| workspace.census())).await?;
        let (reporting, report) = watch::channel(Report { key: slot.key.clone(), ..Report::default() });
        let (steering, deadline, started) =
            (watch::Sender::default(), watch::Sender::new(due(slot.time)), Instant::now());
        let (asking, pauses_wanted) = mpsc::unbounded_channel();
        let job = Self {
            pauses_wanted,
            pauses: FuturesUnordered::new(),
            reporter: Reporter { report: reporting, news },
            steering: steering.subscribe(),
            deadline: deadline.subscribe(),
            started,
            longest: settings.allowed.time.min(LONGEST),
            workspace,
            census,
            sites: limits.sites.clone(),
        };
        Ok((job, Handle { report, steering, deadline, pauses_wanted: asking, started }))
    }

    /// Keeps the process to its caps and its orders until it ends.
    pub async fn watch(&mut self, process: &mut Process) -> Ending {
        let (mut steering, mut is_suspended, mut census_at) =
            (self.steering.clone(), false, Instant::now() + CENSUS_EVERY);
        loop {
            let Steering { sites, is_suspended: is_to_be, .. } = steering.borrow_and_update().clone();
            let is_to_be = is_to_be || !self.pauses.is_empty();
            process.limit_sites(self.sites.as_ref().map(|given| [&given[..], &sites].concat()).as_deref());
            if std::mem::replace(&mut is_suspended, is_to_be) != is_to_be {
                process.suspend(is_suspended);
            }
            if self.reporter.report.borrow().written.len() > MAX_WRITTEN {
                return Ending::Files(MAX_WRITTEN);
            }
            let deadline = (self.started + self.longest).min(*self.deadline.borrow_and_update());
            tokio::select! {
                ending = process.ending(COUNT_EVERY) => return ending,
                () = sleep_until(deadline) => return Ending::Time(Duration::from_secs(self.started.elapsed().as_secs())),
                Ok(()) = steering.changed() => {}
                Ok(()) = self.deadline.changed() => {}
                Some(wanted) = self.pauses_wanted.recv() => {
                    process.suspend(true);
                    is_suspended = true;
                    self.grant(wanted).await;
                }
                // What has changed meanwhile is not its work.
                Some(()) = self.pauses.next() => if self.pauses.is_empty() && self.census.is_some() {
                    self.census = self.workspace.with(Workspace::census).await.ok().or(self.census.take());
                },
                () = sleep_until(census_at), if self.census.is_some() && self.pauses.is_empty() => {
                    let began = Instant::now();
                    self.note_writes().await;
                    census_at = Instant::now() + CENSUS_EVERY.max(20 * began.elapsed());
                }
            }
        }
    }

    async fn grant(&mut self, wanted: PauseWanted) {
        self.note_writes().await;
        let (mut end, pause) = oneshot::channel();
        self.pauses.push(Box::pin(async move { end.closed().await }));
        wanted.send(pause).ok();
    }

    async fn note_writes(&mut self) {
        let Some(before) = self.census.as_ref().filter(|_| self.pauses.is_empty()) else { return };
        let Ok(now) = self.workspace.with(Workspace::census).await else { return };
        let known: BTreeSet<String> = self.reporter.report.borrow().written.iter().cloned().collect();
        let new = now.since(before).0.into_iter().filter(|path| !known.contains(path));
        let new: Vec<String> = new.collect();
        self.census = Some(now);
        if !new.is_empty() {
            self.reporter.update(|report| report.written.extend(new));
        }
    }

    pub async fn finish(mut self, outcome: Outcome) {
        self.note_writes().await;
        self.reporter.update(|report| (report.outcome, report.requests) = (Some(outcome), Vec::new()));
    }
}

/// What the gateway refused, as lines for the end of a result.
pub(super) fn unreached(process: &Process, remedy: &str) -> String {
    let (sites, refusals) = process.turned_away();
    let kept = (!sites.is_empty()).then(|| format!("\nIt was kept from {}. {remedy}", sites.join(", ")));
    kept.unwrap_or_default() + crate::not_reached(&refusals).as_str()
}
