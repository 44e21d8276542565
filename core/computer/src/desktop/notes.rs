//! A private desktop also writes between calls, as when a person saves. It reports those files with its next call,
//! and until then its note keeps them from other places.

use std::fs;
use std::path::PathBuf;

use baton_ports::outflow::Limits;
use sha2::{Digest as _, Sha256};

use crate::Settings;
use crate::privacy::{Place, writes};
use crate::workspace::Workspace;

const FOLDER: &str = "desktop-writes";

/// Its name begins with whose it is.
pub(super) fn path(settings: &Settings, limits: &Limits, screen: &str) -> PathBuf {
    let audience = limits.writes_for.clone().map(digest).unwrap_or_default();
    settings.folder.join(FOLDER).join(audience + digest(screen).as_str())
}

/// What desktops have written that `place` must not see, and the fleet has not labelled yet.
pub(crate) async fn unlabelled(
    settings: &Settings,
    workspace: &Workspace,
    place: &Place,
) -> Result<Vec<String>, String> {
    let (readable, mut paths): (Vec<String>, _) =
        (place.audiences().cloned().map(digest).collect(), Vec::new());
    for note in fs::read_dir(settings.folder.join(FOLDER)).into_iter().flatten().flatten() {
        let is_readable =
            readable.iter().any(|audience| note.file_name().to_string_lossy().starts_with(audience));
        if !is_readable && note.path().extension().is_none() {
            paths.extend(writes::noted(note.path(), workspace).await?);
        }
    }
    Ok(paths)
}

fn digest(name: impl Into<String>) -> String {
    format!("{:x}", Sha256::digest(name.into()))
}
