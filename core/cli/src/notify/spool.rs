//! The events that wait for their fleet: one numbered file each, under one lock.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use tempfile::NamedTempFile;

use super::Event;
use super::courier::{Courier, Undelivered};
use crate::data::DataFolder;

const MAX_EVENTS: usize = 10_000;
const MAX_MIB: u64 = 64;
const LOCK_AGAIN: Duration = Duration::from_millis(20);

pub(super) struct Spool(PathBuf);

#[derive(Default)]
pub(super) struct Flushed {
    pub sent: usize,
    pub left: usize,
    /// Why the fleet takes no more for now.
    pub later: Option<String>,
    /// By webhook. A refused event stays, and holds back the later ones for its webhook.
    pub refused: BTreeMap<String, String>,
    unreadable: Vec<String>,
}

impl Spool {
    pub fn new(data: &DataFolder) -> Self {
        Self(data.join("spool"))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn has_events(&self) -> bool {
        !self.files().is_ok_and(|files| files.is_empty())
    }

    /// A full spool refuses the new event rather than dropping an old one.
    pub async fn push(&self, event: &Event) -> Result<()> {
        let unwritable = || format!("cannot write in {}", self.0.display());
        baton_store::make_private_folder(&self.0).with_context(unwritable)?;
        let _lock = self.lock().await.with_context(unwritable)?;
        let (files, json) = (self.files().with_context(unwritable)?, serde_json::to_vec(event)?);
        let bytes: u64 = files.values().flat_map(fs::metadata).map(|file| file.len()).sum();
        ensure!(
            files.len() < MAX_EVENTS && bytes + json.len() as u64 <= MAX_MIB * 1024 * 1024,
            "{} is full: it holds at most {MAX_EVENTS} events and {MAX_MIB} MiB",
            self.0.display()
        );
        let number = files.keys().next_back().map_or(1, |last| last.saturating_add(1));
        self.write(number, &json).with_context(unwritable)
    }

    /// Oldest first. A file goes only once the fleet has stored its event.
    pub async fn flush(&self, courier: &Courier) -> Result<Flushed> {
        let mut flushed = Flushed::default();
        if !self.has_events() {
            return Ok(flushed);
        }
        let unusable = || format!("cannot use {}", self.0.display());
        let _lock = self.lock().await.with_context(unusable)?;
        let files = self.files().with_context(unusable)?;
        for path in files.values() {
            let event = match read(path) {
                Ok(event) if courier.carries(&event) && !flushed.refused.contains_key(&event.webhook) => {
                    event
                }
                Ok(_) => continue,
                Err(error) => {
                    flushed.unreadable.push(format!("cannot read {}: {error}", path.display()));
                    continue;
                }
            };
            match courier.deliver(&event).await {
                Ok(()) => {
                    fs::remove_file(path).with_context(unusable)?;
                    flushed.sent += 1;
                }
                Err(Undelivered::Refused(why)) => {
                    let problem = format!("{why}. Mend that, or delete {}", path.display());
                    flushed.refused.insert(event.webhook, problem);
                }
                Err(Undelivered::Later(why)) => {
                    flushed.later = Some(why);
                    break;
                }
            }
        }
        flushed.left = files.len() - flushed.sent;
        Ok(flushed)
    }

    fn files(&self) -> io::Result<BTreeMap<u64, PathBuf>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
            entries => entries?,
        };
        let mut files = BTreeMap::new();
        for entry in entries {
            let entry = entry?;
            let number =
                entry.file_name().to_str().and_then(|name| name.strip_suffix(".json")?.parse::<u64>().ok());
            files.extend(number.map(|number| (number, entry.path())));
        }
        Ok(files)
    }

    async fn lock(&self) -> io::Result<File> {
        let file = File::options().create(true).append(true).open(self.0.join("lock"))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_AGAIN).await,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    fn write(&self, number: u64, json: &[u8]) -> io::Result<()> {
        let mut draft = NamedTempFile::new_in(&self.0)?;
        draft.write_all(json)?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(self.0.join(format!("{number:08}.json")))?;
        // The name too must outlast a power cut.
        #[cfg(unix)]
        File::open(&self.0)?.sync_all()?;
        Ok(())
    }
}

impl Flushed {
    /// What waiting will not mend.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.refused.values().chain(&self.unreadable)
    }
}

fn read(path: &Path) -> Result<Event> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_spool_refuses_the_new_event_and_keeps_the_old() {
        let data = tempfile::tempdir().unwrap();
        let spool = Spool::new(&DataFolder::new(data.path()));
        let event = Event { id: "1".into(), webhook: "ci".into(), url: None, body: "{}".into() };
        spool.push(&event).await.unwrap();
        File::create(spool.0.join("00000002.json")).unwrap().set_len(MAX_MIB * 1024 * 1024).unwrap();

        assert!(spool.push(&event).await.unwrap_err().to_string().contains("is full"));
        let files = spool.files().unwrap();
        assert_eq!((files.len(), read(&files[&1]).unwrap()), (2, event));
    }
}
