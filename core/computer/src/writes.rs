//! What a private call writes. It is noted on disk, so that the fleet can still ask after a call that was cut off
//! by a stop, a crash or a dropped line.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::Settings;
use crate::jobs::Pause;
use crate::workspace::{Census, Workspace};

const FOLDER: &str = "writes";
/// The fleet asks at once, or as soon as it is back, so only the latest are wanted.
const KEPT_NOTES: usize = 500;
/// The kernel takes a moment to end the processes of a sandbox.
const DYING: Duration = Duration::from_millis(200);

/// Its file is locked while the call goes on.
#[derive(Serialize, Deserialize)]
enum Note {
    Began { before: Census, hidden: Vec<String> },
    Ended { written: Vec<String> },
}

/// What was written, and what has gone.
type Changes = (Vec<String>, Vec<String>);

/// Dropping this also completes the note.
pub(crate) struct Writes {
    ended: oneshot::Sender<()>,
    noting: JoinHandle<Result<Changes, String>>,
}

impl Writes {
    /// Other places' jobs stay paused until the note is complete.
    pub async fn begin(
        settings: &Settings,
        workspace: Workspace,
        key: &str,
        hidden: Vec<String>,
        pauses: Arc<Vec<Pause>>,
    ) -> Result<Self, String> {
        let path = settings.keyed(FOLDER, key)?;
        let begin = move |workspace: &Workspace| {
            path.parent().map(make_room).transpose()?;
            let note = Note::Began { before: workspace.clone().hiding(&hidden).census(), hidden };
            Ok((save(&path, &note)?, note, path))
        };
        let (lock, note, path) = workspace.with(begin).await?.map_err(explain)?;
        let (ended, end) = oneshot::channel();
        let noting = tokio::spawn(async move {
            let _held = (lock, pauses);
            if end.await.is_err() {
                tokio::time::sleep(DYING).await;
            }
            workspace.with(move |workspace| complete(workspace, &path, note)).await?.map_err(explain)
        });
        Ok(Self { ended, noting })
    }

    pub async fn end(self) -> Result<Changes, String> {
        self.ended.send(()).ok();
        self.noting.await.map_err(|error| explain(error.into()))?
    }
}

/// Waits for the call to end. One that never arrived wrote nothing.
pub(crate) async fn of(settings: &Settings, workspace: Workspace, key: &str) -> Result<Vec<String>, String> {
    let path = settings.keyed(FOLDER, key)?;
    let read = move |workspace: &Workspace| {
        let lock = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            opened => opened?,
        };
        lock.lock()?;
        Ok(complete(workspace, &path, serde_json::from_slice(&fs::read(&path)?)?)?.0)
    };
    workspace.with(read).await?.map_err(explain)
}

fn complete(workspace: &Workspace, path: &Path, note: Note) -> io::Result<Changes> {
    match note {
        Note::Ended { written } => Ok((written, Vec::new())),
        Note::Began { before, hidden } => {
            let (written, gone) = workspace.clone().hiding(&hidden).census().since(&before);
            save(path, &Note::Ended { written: written.clone() })?;
            Ok((written, gone))
        }
    }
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

fn explain(error: io::Error) -> String {
    format!("The computer cannot keep track of which files are private: {error}.")
}
