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

pub(crate) use self::job::Pause;
use self::job::{Handle, Job};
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
    pub async fn run(
        &self,
        settings: &Settings,
        workspace: Workspace,
        command: Command,
        limits: &Limits,
    ) -> Result<Ran, String> {
        let (ran, running) = shell::run(settings, workspace.clone(), &command, limits).await?;
        if let (Some(running), Some(slot)) = (running, &command.slot) {
            let (job, handle) = Job::new(slot, settings, workspace, limits, self.news.clone()).await?;
            self.keep(slot, handle, command::follow(job, running, command.secrets));
        }
        Ok(ran)
    }

    pub async fn start(
        &self,
        settings: &Settings,
        workspace: Workspace,
        command: Command,
        limits: &Limits,
    ) -> Result<Ran, String> {
        let slot = command.slot.as_ref().ok_or("A job needs a slot.")?;
        if let Some((job, handle)) = self.unless_started(slot, settings, &workspace, limits).await? {
            let Some(running) = shell::start(settings, &workspace, &command, limits, Pipes::Both)? else {
                return Ok(shell::not_run());
            };
            leave_trace(settings, slot)?;
            self.keep(slot, handle, command::follow(job, running, command.secrets));
        }
        Ok(Ran::ended(Ending::GoesOn))
    }

    pub async fn start_agent(
        &self,
        settings: &Settings,
        workspace: Workspace,
        launch: AgentLaunch,
        limits: Limits,
    ) -> Result<(), String> {
        let slot = launch.slot.clone();
        if let Some((job, handle)) = self.unless_started(&slot, settings, &workspace, &limits).await? {
            leave_trace(settings, &slot)?;
            self.keep(&slot, handle, agent::work(job, settings.clone(), workspace, launch, limits));
        }
        Ok(())
    }

    async fn unless_started(
        &self,
        slot: &Slot,
        settings: &Settings,
        workspace: &Workspace,
        limits: &Limits,
    ) -> Result<Option<(Job, Handle)>, String> {
        let new = Job::new(slot, settings, workspace.clone(), limits, self.news.clone()).await?;
        // Looked at last, so that nothing is awaited between this and the start.
        Ok((!trace(settings, &slot.key)?.exists()).then_some(new))
    }

    /// Has the jobs that are private to others stand still, and hides what they have written so far. So a call
    /// neither sees their files before the fleet has labelled them, nor has its own taken for theirs.
    pub async fn pause_private(&self, limits: &mut Limits) -> Vec<Pause> {
        let mut pauses = Vec::new();
        for (key, labelled) in &limits.private_jobs {
            let Some(pausing) = self.table().get(key).map(|(handle, _)| handle.pause()) else { continue };
            let (written, pause) = pausing.await;
            limits.hidden.extend(written.into_iter().skip(*labelled));
            pauses.extend(pause);
        }
        pauses
    }

    fn keep(&self, slot: &Slot, handle: Handle, work: impl Future<Output = ()> + Send + 'static) {
        self.table().insert(slot.key.clone(), (handle, AbortOnDropHandle::new(tokio::spawn(work))));
    }

    pub async fn tend(&self, settings: &Settings, orders: Vec<Order>) -> Vec<Report> {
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
        let waiting = async {
            loop {
                let reports: Vec<Report> = open.iter().filter_map(|order| self.news_of(order)).collect();
                if !reports.is_empty() || !over.is_empty() || news.changed().await.is_err() {
                    return reports;
                }
            }
        };
        tokio::time::timeout(PATIENCE, waiting).await.unwrap_or_default()
    }

    fn news_of(&self, order: &Order) -> Option<Report> {
        match self.table().get(&order.key) {
            Some((handle, _)) => handle.report_after(order.seen),
            None => {
                let outcome = Some(Outcome { is_success: false, text: LOST.to_owned() });
                Some(Report { key: order.key.clone(), revision: u64::MAX, outcome, ..Report::default() })
            }
        }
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

/// A file that says that a job was started, so that it is not started again even after this machine's restart.
fn trace(settings: &Settings, key: &str) -> Result<PathBuf, String> {
    settings.keyed("jobs", key)
}

fn leave_trace(settings: &Settings, slot: &Slot) -> Result<(), String> {
    let trace = trace(settings, &slot.key)?;
    let made = fs::create_dir_all(settings.folder.join("jobs")).and_then(|()| File::create(trace));
    made.map(drop).map_err(|error| format!("The job could not be noted: {error}."))
}
