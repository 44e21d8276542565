//! A computer's jobs: commands and coding agents that go on by themselves, and keep their news until the fleet
//! has it. `job` watches over one, and `command` and `agent` are the two kinds of work.

mod acp;
mod agent;
mod command;
mod job;
mod permission;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use baton_ports::job::{Order, Outcome, Report, Slot};
use baton_ports::outflow::Limits;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use self::job::{Handle, Job};
use crate::privacy::{Visit, writes};
use crate::shell::{self, Pipes};
use crate::workspace::Workspace;
use crate::{AgentLaunch, Command, Ending, Ran, Settings};

/// How long a request for news is held open.
const PATIENCE: Duration = Duration::from_secs(20);
/// A job of this age that the fleet does not list is one that it never learnt of.
const UNCLAIMED: Duration = Duration::from_secs(5 * 60);
const LOST: &str = "Its computer was restarted, and it ended with that.";

#[derive(Default)]
pub(crate) struct Jobs {
    table: Mutex<HashMap<String, (Handle, AbortOnDropHandle<()>)>>,
    news: watch::Sender<()>,
}

impl Jobs {
    /// A command in the foreground.
    pub async fn run(&self, visit: Visit<'_>, command: Command) -> Result<Ran, String> {
        let (ran, running) =
            shell::run(visit.settings, visit.workspace.clone(), &command, visit.limits).await?;
        if let (Some(running), Some(slot)) = (running, &command.slot) {
            let (job, handle) = Job::new(slot, visit, self.news.clone()).await?;
            self.keep(slot, handle, command::follow(job, running, command.secrets));
        }
        Ok(ran)
    }

    pub async fn start(&self, visit: Visit<'_>, command: Command) -> Result<Ran, String> {
        let Visit { settings, workspace, limits, .. } = visit;
        let slot = command.slot.as_ref().ok_or("A job needs a slot.")?;
        if let Some((job, handle)) = self.unless_started(slot, visit).await? {
            let Some(running) = shell::start(settings, workspace, &command, limits, Pipes::Both)? else {
                return Ok(shell::not_run());
            };
            leave_trace(settings, slot)?;
            self.keep(slot, handle, command::follow(job, running, command.secrets));
        }
        Ok(Ran::ended(Ending::GoesOn))
    }

    pub async fn start_agent(&self, visit: Visit<'_>, launch: AgentLaunch) -> Result<(), String> {
        let slot = launch.slot.clone();
        if let Some((job, handle)) = self.unless_started(&slot, visit).await? {
            leave_trace(visit.settings, &slot)?;
            self.keep(&slot, handle, agent::work(job, visit.settings.clone(), launch, visit.limits.clone()));
        }
        Ok(())
    }

    async fn unless_started(&self, slot: &Slot, visit: Visit<'_>) -> Result<Option<(Job, Handle)>, String> {
        let trace = trace(visit.settings, &slot.key)?;
        if trace.exists() {
            return Ok(None);
        }
        let new = Job::new(slot, visit, self.news.clone()).await?;
        // Looked at again, so that nothing is awaited between this and the start.
        Ok((!trace.exists()).then_some(new))
    }

    /// What the jobs that are private to others have written, and the fleet has not labelled yet.
    pub async fn unlabelled(
        &self,
        settings: &Settings,
        workspace: &Workspace,
        limits: &Limits,
    ) -> Result<Vec<String>, String> {
        let mut paths = Vec::new();
        for (key, labelled) in &limits.private_jobs {
            let reported = self.table().get(key).map(|(handle, _)| handle.written());
            match reported {
                Some(written) => paths.extend(written.into_iter().skip(*labelled)),
                None => paths.extend(writes::noted(job::note(settings, key)?, workspace).await?),
            }
        }
        Ok(paths)
    }

    fn keep(&self, slot: &Slot, handle: Handle, work: impl Future<Output = ()> + Send + 'static) {
        self.table().insert(slot.key.clone(), (handle, AbortOnDropHandle::new(tokio::spawn(work))));
    }

    pub async fn tend(
        &self,
        settings: &Settings,
        workspace: &Workspace,
        orders: Vec<Order>,
    ) -> Result<Vec<Report>, String> {
        let mut news = self.news.subscribe();
        let (over, open): (Vec<Order>, Vec<Order>) = orders.into_iter().partition(|order| order.is_over);
        let has = |orders: &[Order], key: &String| orders.iter().any(|order| order.key == *key);
        self.end(|key, handle| has(&over, key) || (handle.age() > UNCLAIMED && !has(&open, key))).await;
        over.iter()
            .filter_map(|order| trace(settings, &order.key).ok())
            .for_each(|trace| drop(fs::remove_file(trace)));
        for order in &open {
            self.table().get(&order.key).inspect(|(handle, _)| handle.steer(order));
        }
        let mut gone = Vec::new();
        for order in over.iter().chain(&open) {
            if !self.table().contains_key(&order.key) {
                gone.extend(last_report(settings, workspace, order).await?);
            }
        }
        let waiting = async {
            loop {
                let news_of = |order: &Order| self.table().get(&order.key)?.0.report_after(order.seen);
                let reports: Vec<Report> = open.iter().filter_map(news_of).chain(gone.drain(..)).collect();
                if !reports.is_empty() || !over.is_empty() || news.changed().await.is_err() {
                    return reports;
                }
            }
        };
        Ok(tokio::time::timeout(PATIENCE, waiting).await.unwrap_or_default())
    }

    /// Returns once their processes have been killed.
    async fn end(&self, is_chosen: impl Fn(&String, &Handle) -> bool) {
        let chosen: Vec<_> = self.table().extract_if(|key, (handle, _)| is_chosen(key, handle)).collect();
        for (_, (_, work)) in chosen {
            work.abort();
            work.await.ok();
        }
    }

    pub async fn end_all(&self) {
        self.end(|_, _| true).await;
    }

    pub fn is_empty(&self) -> bool {
        self.table().is_empty()
    }

    fn table(&self) -> MutexGuard<'_, HashMap<String, (Handle, AbortOnDropHandle<()>)>> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Of a job that was ended or lost. Its last files may not have been reported.
async fn last_report(
    settings: &Settings,
    workspace: &Workspace,
    order: &Order,
) -> Result<Option<Report>, String> {
    let written = writes::noted(job::note(settings, &order.key)?, workspace).await?;
    let outcome = (!order.is_over).then(|| Outcome { is_success: false, text: LOST.to_owned() });
    let is_news = outcome.is_some() || !written.is_empty();
    Ok(is_news.then(|| Report {
        key: order.key.clone(),
        revision: u64::MAX,
        outcome,
        written,
        ..Report::default()
    }))
}

/// A file that says that a job was started, so that it is not started again even after this machine's restart.
fn trace(settings: &Settings, key: &str) -> Result<PathBuf, String> {
    settings.keyed("jobs", key)
}

fn leave_trace(settings: &Settings, slot: &Slot) -> Result<(), String> {
    let trace = trace(settings, &slot.key)?;
    let made = fs::create_dir_all(settings.folder.join("jobs")).and_then(|()| File::create(trace));
    made.map(drop).map_err(|error| format!("The job could not be noted: {error}."))
}
