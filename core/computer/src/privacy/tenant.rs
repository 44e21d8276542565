//! A job's or a desktop's part in the turns.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt as _;
use tokio::time::Instant;

use super::writes::{self, Writes};
use super::{Place, Turn, Visit};
use crate::shell::Process;
use crate::workspace::Workspace;

/// At the least. In a large workspace a turn is dearer to begin, and so lasts longer.
const TURN_TIME: Duration = Duration::from_secs(3);

/// Each step can be cancelled and taken again.
pub(crate) struct Tenant {
    turn: Arc<Turn>,
    /// Set while its program may run.
    ends_at: Option<Instant>,
    /// It hides all that its program must not see.
    workspace: Workspace,
    /// Those of them that its sandbox still shows.
    exposed: Vec<String>,
    note: PathBuf,
    writes: Option<Writes>,
    /// Hears what a private tenant has written, before anyone else gets a turn.
    report: Box<dyn Fn(Vec<String>) + Send + Sync>,
}

impl Tenant {
    /// It begins in the turn of the call that starts it.
    pub async fn begin(
        call: Visit<'_>,
        note: PathBuf,
        report: impl Fn(Vec<String>) + Send + Sync + 'static,
    ) -> Result<Self, String> {
        let (turn, workspace) = (call.turn.for_tenant(), call.workspace.clone());
        let (exposed, report) = (Vec::new(), Box::new(report));
        let mut tenant = Self { turn, ends_at: None, workspace, exposed, note, writes: None, report };
        tenant.enter(None).await.map(|()| tenant)
    }

    pub fn place(&self) -> &Place {
        &self.turn.place
    }

    pub fn may_run(&self) -> bool {
        self.ends_at.is_some()
    }

    /// Waits until there is something to [`follow`](Self::follow).
    pub fn change(&self) -> impl Future<Output = ()> + use<> {
        match self.ends_at {
            Some(ends_at) => self.turn.wanted(ends_at).left_future(),
            None => self.turn.granted().right_future(),
        }
    }

    /// Takes its turn or makes way, if either is due. It stops the process, and leaves it to the caller to let that
    /// go on. After an error the process must be killed.
    pub async fn follow(&mut self, process: &mut Process) -> Result<(), String> {
        match self.ends_at {
            None if self.turn.is_granted() => self.enter(Some(process)).await,
            Some(ends_at) if self.turn.is_wanted(ends_at) => {
                self.ends_at = None;
                process.stand_still().await?;
                self.end_writes().await.map(|()| self.turn.make_way())
            }
            _ => Ok(()),
        }
    }

    /// Waits for its turn, and gives the workspace in which to start a process.
    pub async fn workspace(&mut self) -> Result<Workspace, String> {
        if !self.may_run() {
            self.turn.granted().await;
            self.enter(None).await?;
        }
        Ok(self.workspace.clone())
    }

    /// Has the next [`follow`](Self::follow) hide these too. Its place must have the turn.
    pub fn hide(&mut self, paths: &[String]) {
        self.exposed.extend(paths.iter().filter(|path| !self.workspace.hidden().contains(path)).cloned());
        self.ends_at = self.ends_at.filter(|_| self.exposed.is_empty());
    }

    /// Reports what it has written so far.
    pub async fn look(&self) -> Result<(), String> {
        let Some(writes) = &self.writes else { return Ok(()) };
        writes.so_far(&self.workspace).await.map(&self.report)
    }

    /// Gives all that it has written since this was last asked, in any turn, and forgets it.
    pub async fn hand_in(&mut self) -> Result<Vec<String>, String> {
        if !self.place().is_private() {
            return Ok(Vec::new());
        }
        self.ends_at = None;
        self.end_writes().await?;
        let written = writes::noted(self.note.clone(), &self.workspace).await?;
        fs::remove_file(&self.note).map_err(writes::explain)?;
        self.enter(None).await.map(|()| written)
    }

    pub async fn end_writes(&mut self) -> Result<(), String> {
        let Some(writes) = self.writes.take() else { return Ok(()) };
        writes.end().await.map(|(written, _)| (self.report)(written))
    }

    async fn enter(&mut self, process: Option<&Process>) -> Result<(), String> {
        let began = Instant::now();
        self.exposed.extend(self.turn.take_foreign());
        // Also with nothing to hide, since a file that was written and then deleted is in no list.
        if let Some(process) = process {
            process.hide(&self.workspace, &self.exposed).await?;
        }
        if !self.exposed.is_empty() {
            self.exposed.extend_from_slice(self.workspace.hidden());
            self.exposed.sort();
            self.exposed.dedup();
            self.workspace = self.workspace.clone().hiding(&std::mem::take(&mut self.exposed));
        }
        if self.place().is_private() && self.writes.is_none() {
            self.writes =
                Some(Writes::begin(self.note.clone(), self.workspace.clone(), self.turn.clone()).await?);
        }
        self.ends_at = Some(Instant::now() + TURN_TIME.max(20 * began.elapsed()));
        Ok(())
    }
}
