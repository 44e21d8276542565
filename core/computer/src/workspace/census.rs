//! All that a command wrote, for where that has to stay private. Unlike a listing, it enters every folder.

use std::collections::BTreeMap;

use cap_std::fs::Metadata;
use serde::{Deserialize, Serialize};

use super::Workspace;

const MAX_COUNTED: usize = 500_000;

/// Each path, with its stamp unless it is a folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Census(BTreeMap<String, Option<Stamp>>);

type Stamp = (i64, i64, u64);

impl Workspace {
    pub fn census(&self) -> Census {
        let (mut found, mut folders) = (BTreeMap::new(), vec![".".to_owned()]);
        while let Some(folder) = folders.pop().filter(|_| found.len() < MAX_COUNTED) {
            for entry in self.root.read_dir(&folder).into_iter().flatten().flatten() {
                let Ok(metadata) = entry.metadata() else { continue };
                let name = entry.file_name().to_string_lossy().into_owned();
                let path = if folder == "." { name } else { format!("{folder}/{name}") };
                if self.hides(&path) {
                    continue;
                }
                folders.extend(metadata.is_dir().then(|| path.clone()));
                found.insert(path, (!metadata.is_dir()).then(|| stamp(&metadata)));
            }
        }
        Census(found)
    }
}

impl Census {
    /// What is new or has changed, and what has gone. A folder stands for all that is in it.
    pub fn since(&self, before: &Self) -> (Vec<String>, Vec<String>) {
        let is_outermost = |path: &&String| {
            let was_and_is = |parent| [self, before].iter().all(|census| census.0.get(parent) == Some(&None));
            path.rsplit_once('/').is_none_or(|(parent, _)| was_and_is(parent))
        };
        let written =
            self.0.iter().filter(|(path, now)| before.0.get(*path) != Some(now)).map(|(path, _)| path);
        let gone = before.0.keys().filter(|path| !self.0.contains_key(*path));
        (written.filter(is_outermost).cloned().collect(), gone.filter(is_outermost).cloned().collect())
    }
}

/// A command can set a file's time of modification, but not its time of change.
#[cfg(unix)]
fn stamp(file: &Metadata) -> Stamp {
    use cap_std::fs::MetadataExt;
    (file.ctime(), file.ctime_nsec(), file.len())
}

#[cfg(not(unix))]
fn stamp(file: &Metadata) -> Stamp {
    let age =
        file.modified().ok().and_then(|time| time.into_std().duration_since(std::time::UNIX_EPOCH).ok());
    (age.unwrap_or_default().as_micros() as i64, 0, file.len())
}
