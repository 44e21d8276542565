//! The folders in which an archive is made or unpacked. They hold a fleet's data as plain text, so
//! none may outlive the command, not even after Ctrl-C.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result};
use tempfile::TempDir;

use crate::signals::Signals;

/// `None` once the command must finish. Whoever adds to a folder holds the lock, so that nothing is
/// added during its removal or after it.
static FOLDERS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(Some(Vec::new()));

fn lock() -> MutexGuard<'static, Option<Vec<PathBuf>>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on a signal removes the folders and ends the process. The work blocks, so it cannot do that itself.
pub fn remove_on_signal() -> io::Result<()> {
    let mut signals = Signals::listen()?;
    tokio::spawn(async move {
        let signal = signals.next().await;
        if let Some(folders) = &*lock() {
            folders.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
            std::process::exit(signal.status().into());
        }
    });
    Ok(())
}

/// Ignores signals from here on, since what follows must be done whole.
pub fn see_through() {
    lock().take();
}

/// A folder for its owner alone, removed when it is dropped.
pub fn folder(within: &Path) -> Result<TempDir> {
    let (mut builder, mut folders) = (tempfile::Builder::new(), lock());
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let made = builder.prefix(".baton-archive.").tempdir_in(within);
    let made = made.with_context(|| format!("cannot write in {}", within.display()))?;
    folders.iter_mut().for_each(|folders| folders.push(made.path().to_owned()));
    Ok(made)
}

/// Makes the folders above `path`, and then has `make` put something there.
pub fn add<T>(path: &Path, make: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let _no_removal = lock();
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    make(path)
}

pub fn create(path: &Path) -> io::Result<File> {
    add(path, |path| File::create_new(path))
}
