//! One loop for each computer that has jobs. It holds a request open there, and stores the news that ends it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use baton_kernel::backoff::pause_after;
use baton_kernel::runtime::{EngineTx, FleetSnapshot, Runtime};
use baton_ports::computer::Trace;
use baton_ports::job::{Order, Outcome, Report, Unserved, tail};
use baton_ports::text;
use baton_store::{Job, KeptJob, Result, TaskEnding, TaskId, TaskKind};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::computers::{is_reachable, private};
use crate::tasks::{self, RESULT_BYTES, Telling};

/// Of a job's output, in bytes.
const KEPT_OUTPUT: usize = 16 * 1024;
/// So that a job that prints without pause costs one commit in this time.
const BETWEEN_REPORTS: Duration = Duration::from_secs(1);
const AFTER_FAILURE: Duration = Duration::from_secs(5);
/// News between replicas can be lost.
const LOOK_AGAIN: Duration = Duration::from_secs(30);

pub(super) async fn all(runtime: Arc<Runtime>) {
    let (mut changed, mut loops) = (runtime.signals.computers.subscribe(), HashMap::new());
    let supervising = async {
        while runtime.snapshot().computers.is_some() {
            match async { runtime.store.read().await?.computers_with_jobs().await }.await {
                Ok(computers) => {
                    loops.retain(|computer, _| computers.contains(computer));
                    for computer in computers {
                        let tending = one(runtime.clone(), computer.clone());
                        loops
                            .entry(computer)
                            .or_insert_with(|| AbortOnDropHandle::new(tokio::spawn(tending)));
                    }
                    tokio::select! {
                        _ = changed.changed() => {}
                        () = sleep(LOOK_AGAIN), if runtime.store.is_shared() => {}
                    }
                }
                Err(error) => pause_after("jobs", &error).await,
            }
        }
    };
    runtime.draining.run_until_cancelled(supervising).await;
}

async fn one(runtime: Arc<Runtime>, computer: String) {
    let mut changed = runtime.signals.computers.subscribe();
    loop {
        let turn = async {
            let jobs = runtime.store.read().await?.jobs_on(&computer).await?;
            let is_reachable = is_reachable(&runtime, &computer);
            let outdated = async {
                loop {
                    changed.changed().await.ok();
                    let is_same = runtime.store.read().await?.jobs_on(&computer).await? == jobs;
                    if !is_same || self::is_reachable(&runtime, &computer) != is_reachable {
                        return Ok::<_, baton_store::Error>(());
                    }
                }
            };
            // The request is given a moment first, so that a stream of changes cannot keep it from arriving.
            let outdated = async { tokio::join!(outdated, sleep(BETWEEN_REPORTS / 4)).0 };
            let reports = tokio::select! {
                reports = ask(&runtime, &computer, &jobs), if is_reachable => reports,
                () = sleep(LOOK_AGAIN), if !is_reachable => None,
                outdated = outdated => return outdated,
            };
            let Some(reports) = reports else { return Ok(()) };
            let is_only_output =
                reports.iter().all(|report| report.outcome.is_none() && report.requests.is_empty());
            store(&runtime, &jobs, reports).await?;
            if is_only_output {
                sleep(BETWEEN_REPORTS).await;
            }
            Ok(())
        };
        if let Err(error) = turn.await {
            pause_after("jobs", &error).await;
        }
    }
}

fn is_over(job: &KeptJob) -> bool {
    job.ended_at.is_some() || job.state.report.outcome.is_some()
}

async fn ask(runtime: &Runtime, computer: &str, jobs: &[KeptJob]) -> Option<Vec<Report>> {
    let (snapshot, now) = (runtime.snapshot(), runtime.clock.now());
    let known = jobs.iter().filter(|job| job.state.is_started || is_over(job));
    if !snapshot.fleet.computers.contains_key(computer) {
        let outcome = Some(Outcome {
            is_success: false,
            text: format!("The fleet no longer has the computer {computer}."),
        });
        let last = |job: &KeptJob| Report {
            key: job.state.key.clone(),
            revision: u64::MAX,
            outcome: outcome.clone(),
            ..job.state.report.clone()
        };
        return Some(known.map(last).collect());
    }
    let orders = known.map(|job| Order {
        key: job.state.key.clone(),
        is_over: is_over(job),
        time_left: job.deadline.since(now),
        seen: job.state.report.revision,
        steering: job.state.steering.clone(),
    });
    match snapshot.computers.as_ref()?.tend(computer, orders.collect()).await {
        Ok(reports) => return Some(reports),
        Err(Unserved::Away) => sleep(BETWEEN_REPORTS).await,
        Err(Unserved::Refused(why)) => {
            tracing::warn!(computer, why, "a computer's jobs could not be looked at");
            sleep(AFTER_FAILURE).await;
        }
    }
    None
}

async fn store(runtime: &Arc<Runtime>, ordered: &[KeptJob], mut reports: Vec<Report>) -> Result<()> {
    if reports.is_empty() && !ordered.iter().any(is_over) {
        return Ok(());
    }
    let mut tx = runtime.begin("jobs").await?;
    for kept in ordered {
        let report = reports.extract_if(.., |report| report.key == kept.state.key).last();
        if report.is_none() && !is_over(kept) {
            continue;
        }
        let Some(mut job) = tx.job(kept.task).await?.filter(|job| job.state.key == kept.state.key) else {
            continue;
        };
        job.is_kept &= !is_over(kept);
        if let Some(report) = report.filter(|report| report.revision > job.state.report.revision) {
            take(&mut tx, &mut job, report).await?;
        }
        tx.save_job(&job).await?;
        heed(&mut tx, kept.task, &job.state.report).await?;
    }
    tx.commit().await
}

async fn take(tx: &mut EngineTx, job: &mut Job, mut report: Report) -> Result<()> {
    let (snapshot, state) = (tx.snapshot.clone(), &mut job.state);
    if report.revision == u64::MAX {
        // Its computer knows no more of it than what it wrote.
        let Report { revision, outcome, written, .. } = report;
        report = Report {
            revision,
            written,
            outcome: state.report.outcome.clone().or(outcome),
            ..state.report.clone()
        };
    }
    let labelled: HashSet<&String> = state.report.written.iter().collect();
    let written: Vec<String> =
        report.written.iter().filter(|path| !labelled.contains(path)).cloned().collect();
    report.written = [&state.report.written[..], &written].concat();
    if let (Some(computer), Some(venue), false) =
        (snapshot.fleet.computers.get(&job.computer), &state.venue, written.is_empty())
    {
        private::label(tx, computer, venue, &Trace { written, ..Trace::default() }).await?;
    }
    let steering = &mut state.steering;
    let taken = report.messages_taken.saturating_sub(steering.taken).min(steering.messages.len());
    steering.messages.drain(..taken);
    steering.taken += taken;
    steering.answers.retain(|id, _| report.requests.iter().any(|request| request.id == *id));
    state.report = scrubbed(&snapshot, report);
    Ok(())
}

fn scrubbed(snapshot: &FleetSnapshot, mut report: Report) -> Report {
    let clean = |text: &str| snapshot.scrub(&text.replace('\0', ""));
    // Cut afterwards, so that no part of a secret is left at the start.
    report.output = tail(&clean(&report.output), KEPT_OUTPUT).to_owned();
    report
        .outcome
        .iter_mut()
        .for_each(|outcome| outcome.text = text::clip(&clean(&outcome.text), KEPT_OUTPUT).into_owned());
    for line in report.plan.iter_mut().chain(&mut report.usage).chain(&mut report.folder) {
        *line = text::line(&clean(line), 300);
    }
    for deed in report.requests.iter_mut().flat_map(|request| &mut request.deeds) {
        for value in deed.arguments.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            if let serde_json::Value::String(text) = value {
                *text = clean(text);
            }
        }
    }
    report
}

/// Ends a command's task, or has an agent's run look at the report.
async fn heed(tx: &mut EngineTx, task: TaskId, report: &Report) -> Result<()> {
    let Some(task) = tx.task(task).await?.filter(|task| task.ending.is_none()) else { return Ok(()) };
    match (task.kind, &report.outcome, tx.open_run(task.run).await?) {
        (TaskKind::Job, Some(Outcome { is_success, text }), _) => {
            let ending = if *is_success { TaskEnding::Done } else { TaskEnding::Failed };
            let result =
                format!("{text}\n{}", tail(&report.output, RESULT_BYTES.saturating_sub(text.len() + 1)));
            tasks::end(tx, task, ending, result.trim_end(), Telling::Waiter).await
        }
        (_, outcome, Some(run)) if task.result.is_none() => {
            let is_at_gate = run.waiting_for != Some(baton_store::Wait::Agent);
            if outcome.is_some() || is_at_gate || !report.requests.is_empty() {
                tx.wake_run(run.id).await
            } else {
                Ok(())
            }
        }
        _ => Ok(()),
    }
}
