//! What a private call, job or desktop writes. It is noted on disk, so that it is still known after a stop, a crash
//! or a dropped line.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::Turn;
use crate::workspace::{Census, Workspace};

/// In one folder. The fleet asks at once, or as soon as it is back, so only the latest are wanted.
const KEPT_NOTES: usize = 500;
/// The kernel takes a moment to end the processes of a sandbox.
const DYING: Duration = Duration::from_millis(200);

/// Its file is locked while a turn goes on.
#[derive(Default, Serialize, Deserialize)]
struct Note {
    /// In the turns that have ended.
    written: BTreeSet<String>,
    open: Option<Start>,
}

/// The workspace as a turn found it.
#[derive(Clone, Serialize, Deserialize)]
struct Start {
    census: Arc<Census>,
    hidden: Vec<String>,
}

/// What was written, and what has gone.
type Changes = (Vec<String>, Vec<String>);

/// Those of one turn. Dropping this also completes the note.
pub(crate) struct Writes {
    start: Start,
    ended: oneshot::Sender<()>,
    noting: JoinHandle<Result<Changes, String>>,
}

impl Writes {
    /// The turn lasts until the note is complete.
    pub async fn begin(path: PathBuf, workspace: Workspace, turn: Arc<Turn>) -> Result<Self, String> {
        let begin = move |workspace: &Workspace| {
            path.parent().map(make_room).transpose()?;
            let start = Start { census: Arc::new(workspace.census()), hidden: workspace.hidden().to_vec() };
            let note = Note { written: read(workspace, &path)?, open: Some(start.clone()) };
            Ok((save(&path, &note)?, note, start, path))
        };
        let (lock, mut note, start, path) = workspace.with(begin).await?.map_err(explain)?;
        let (ended, end) = oneshot::channel();
        let noting = tokio::spawn(async move {
            let _lock = lock;
            if end.await.is_err() {
                tokio::time::sleep(DYING).await;
            }
            let completing = workspace.with(move |workspace| {
                let changes = note.complete(workspace);
                turn.announce(&changes.0);
                save(&path, &note).map(|_| changes)
            });
            completing.await?.map_err(explain)
        });
        Ok(Self { start, ended, noting })
    }

    pub async fn so_far(&self, workspace: &Workspace) -> Result<Vec<String>, String> {
        let start = self.start.clone();
        workspace.with(move |workspace| start.changes(workspace).0).await
    }

    pub async fn end(self) -> Result<Changes, String> {
        self.ended.send(()).ok();
        self.noting.await.map_err(|error| explain(error.into()))?
    }
}

impl Start {
    fn changes(&self, workspace: &Workspace) -> Changes {
        workspace.clone().hiding(&self.hidden).census().since(&self.census)
    }
}

impl Note {
    fn complete(&mut self, workspace: &Workspace) -> Changes {
        let changes = self.open.take().map(|start| start.changes(workspace)).unwrap_or_default();
        self.written.extend(changes.0.iter().cloned());
        changes
    }
}

/// All that a note has, once its turn has ended. What never began wrote nothing.
pub(crate) async fn noted(path: PathBuf, workspace: &Workspace) -> Result<Vec<String>, String> {
    workspace.with(move |workspace| read(workspace, &path)).await?.map(Vec::from_iter).map_err(explain)
}

fn read(workspace: &Workspace, path: &Path) -> io::Result<BTreeSet<String>> {
    let lock = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
        opened => opened?,
    };
    lock.lock()?;
    let mut note: Note = serde_json::from_slice(&fs::read(path)?)?;
    if note.open.is_some() {
        note.complete(workspace);
        save(path, &note)?;
    }
    Ok(note.written)
}

/// Replaces the note in one step. Gives its file, locked.
fn save(path: &Path, note: &Note) -> io::Result<File> {
    let draft = path.with_extension("new");
    fs::write(&draft, serde_json::to_vec(note)?)?;
    let file = File::options().append(true).open(&draft)?;
    file.sync_all()?;
    file.lock()?;
    fs::rename(draft, path).map(|()| file)
}

fn make_room(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut notes: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(dated).collect();
    notes.sort();
    for (_, path) in notes.iter().rev().skip(KEPT_NOTES) {
        fs::remove_file(path).ok();
    }
    Ok(())
}

pub(super) fn explain(error: io::Error) -> String {
    format!("The computer cannot keep track of which files are private: {error}.")
}
