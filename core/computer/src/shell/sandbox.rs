//! What a command sees under bubblewrap: the system's programs, and the workspace without what is hidden from it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use baton_sandbox::{Access, Sandbox, hiding};
use tokio::process::Command;

use super::network::Network;
use crate::workspace::{self, MOUNT_POINT, Workspace};
use crate::{Caps, Owned, Settings};

const PATH: [&str; 5] = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"];
/// Each takes a mount, and bubblewrap takes only so many arguments.
const MAX_MOUNTS: usize = 1500;

#[derive(Clone, Copy)]
enum Mount {
    Itself(Access),
    EmptyFolder(Access),
    EmptyFile,
}

/// Ends in `/bin/sh`, for the caller to give arguments to.
pub(super) fn command(
    settings: &Settings,
    workspace: &Workspace,
    owned: &[Owned],
    caps: Caps,
    network: Option<&Network>,
    grants: &super::Grants,
) -> Result<Command, String> {
    let sandbox = Sandbox::new(settings.hidden.iter().chain([&settings.folder]), caps.memory / 2);
    let mut sandbox = sandbox.ok_or_else(|| is_off("bwrap is not installed"))?;
    #[cfg(target_os = "linux")]
    sandbox.refuse_splicing().map_err(|error| format!("The command could not be run: {error}."))?;
    grants.home.iter().for_each(|home| sandbox.cover(home, Access::Write));
    settings.programs.iter().for_each(|folder| sandbox.show(folder, Access::Read));
    grants.shown.iter().for_each(|(path, access)| sandbox.show(path, *access));
    sandbox.mount(workspace.path(), Path::new(MOUNT_POINT), Access::Write);
    for (path, mount) in mounts(workspace, owned)? {
        let inside = Path::new(MOUNT_POINT).join(&path);
        match mount {
            Mount::Itself(access) => sandbox.mount(&workspace.path().join(&path), &inside, access),
            Mount::EmptyFolder(access) => sandbox.cover(&inside, access),
            Mount::EmptyFile => sandbox.mount(Path::new("/dev/null"), &inside, Access::Read),
        }
    }
    let relay =
        network.map(|network| sandbox.relay_to(&network.socket()).ok_or("This program has no relay."));
    let relay = relay.transpose()?;
    let path = settings.programs.iter().map(|folder| folder.join("bin")).chain(PATH.map(PathBuf::from));
    let mut bwrap = sandbox.start_in(Path::new(MOUNT_POINT));
    bwrap
        .env("HOME", MOUNT_POINT)
        .env("PATH", env::join_paths(path).unwrap_or_else(|_| PATH.join(":").into()));
    bwrap
        .envs(network.into_iter().flat_map(Network::variables))
        .args(relay.into_iter().flatten())
        .arg("/bin/sh");
    Ok(bwrap)
}

/// Every owned folder, every hidden path and each folder above them, parents first.
///
/// A mount point cannot be renamed. So nobody, its owner included, can move a folder out of its
/// protection, or put a link in its place for the next sandbox to mount.
fn mounts(workspace: &Workspace, owned: &[Owned]) -> Result<BTreeMap<PathBuf, Mount>, String> {
    let mut mounts = BTreeMap::new();
    for Owned { folder, by } in owned {
        let folder = workspace::tidy(folder)?;
        workspace.folder(&folder, true).map_err(|error| {
            format!("The shell cannot protect an owned folder: {}", workspace::explain(&folder, &error))
        })?;
        mounts.insert(
            PathBuf::from(folder),
            Mount::Itself(if by.is_none() { Access::Write } else { Access::Read }),
        );
    }
    for (path, is_folder) in workspace.hidden_now() {
        // Programs keep their caches in such folders, and fail if they cannot write there.
        let access = if path.starts_with('.') { Access::Write } else { Access::Read };
        mounts.insert(path.into(), if is_folder { Mount::EmptyFolder(access) } else { Mount::EmptyFile });
    }
    let known = mounts.clone();
    let above = |path: &Path| path.ancestors().skip(1).find_map(|parent| known.get(parent)).copied();
    let is_covered = |path: &Path| {
        path.ancestors().skip(1).any(|parent| matches!(known.get(parent), Some(Mount::EmptyFolder(_))))
    };
    mounts.retain(|path, _| !is_covered(path));
    for path in mounts.clone().keys() {
        for parent in path.ancestors().skip(1).filter(|parent| *parent != Path::new("")) {
            mounts.entry(parent.to_owned()).or_insert(above(parent).unwrap_or(Mount::Itself(Access::Write)));
        }
    }
    if mounts.len() > MAX_MOUNTS {
        return Err(format!(
            "The shell is off: it cannot hide over {MAX_MOUNTS} private files. An admin can list them with `!files`, \
             and share or delete some."
        ));
    }
    Ok(mounts)
}

/// Hides more from the running sandbox that has these processes.
pub(super) async fn hide(
    processes: &[i32],
    held_since: Option<SystemTime>,
    workspace: &Workspace,
    paths: &[String],
) -> Result<(), String> {
    let Some(&first) = processes.first() else { return Ok(()) };
    // A mount does nothing to a file that is open already.
    let kept = paths.iter().map(|path| workspace.path().join(path)).filter(|path| !path.is_symlink());
    let ran_until = held_since.unwrap_or_else(SystemTime::now);
    let could_open =
        |path: &PathBuf| fs::metadata(path).and_then(|it| it.created()).ok().is_none_or(|at| at <= ran_until);
    let any_is_older = kept.clone().any(|path| path.is_file() && could_open(&path));
    let kept: HashSet<_> = kept.filter_map(|path| identity(&path)).collect();
    for thread in processes.iter().flat_map(|id| entries(format!("/proc/{id}/task").into())) {
        let has_hidden = !kept.is_empty() && has_open(&thread, &kept);
        if has_hidden || held_since.is_some_and(|since| has_deleted_changes(&thread, since)) {
            return Err("it had that file open".to_owned());
        }
        if any_is_older && has_parked_files(&thread) {
            return Err("it may have had that file open".to_owned());
        }
    }
    if paths.is_empty() {
        return Ok(());
    }
    let hidden = hiding::hide(first, Path::new(MOUNT_POINT), paths).await;
    hidden.map_err(|error| format!("could not be hidden from it: {error}"))
}

/// Whether a thread has one of `files` open, or mapped into its memory.
fn has_open(thread: &Path, files: &HashSet<(u64, u64)>) -> bool {
    let maps = fs::read(thread.join("maps")).unwrap_or_default();
    // Some file systems give another device there, so the folder stands in for it.
    let is_one = |line: &str| {
        let inode = line.split_whitespace().nth(4).and_then(|it| it.parse().ok());
        line.contains(MOUNT_POINT) && files.iter().any(|file| Some(file.1) == inode)
    };
    entries(thread.join("fd")).filter_map(|file| identity(&file)).any(|file| files.contains(&file))
        || String::from_utf8_lossy(&maps).lines().any(is_one)
}

/// Whether a file that it has open was written to while it stood still, and then lost its name and so its label.
fn has_deleted_changes(thread: &Path, held_since: SystemTime) -> bool {
    let is_deleted =
        |name: PathBuf| name.starts_with(MOUNT_POINT) && name.to_string_lossy().ends_with(" (deleted)");
    let mut deleted = entries(thread.join("fd")).filter(|file| fs::read_link(file).is_ok_and(is_deleted));
    deleted.any(|file| fs::metadata(file).and_then(|it| it.modified()).is_ok_and(|at| at > held_since))
}

/// Open files can also wait in a socket, where they cannot be identified.
fn has_parked_files(thread: &Path) -> bool {
    let is_some = |line: &str| line.strip_prefix("scm_fds:").is_some_and(|count| count.trim() != "0");
    let mut details = entries(thread.join("fdinfo")).filter_map(|file| fs::read(file).ok());
    details.any(|it| String::from_utf8_lossy(&it).lines().any(is_some))
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Its device and inode.
#[cfg(unix)]
fn identity(file: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt as _;
    fs::metadata(file).ok().filter(fs::Metadata::is_file).map(|found| (found.dev(), found.ino()))
}

#[cfg(not(unix))]
fn identity(_file: &Path) -> Option<(u64, u64)> {
    None
}

pub(super) fn is_off(why: &str) -> String {
    format!(
        "The shell is off, as this computer has no sandbox ({why}). Its operator can install bubblewrap 0.8 or \
         later, or opt in to running without one: `sandbox: false` in fleet.yaml, or `--no-sandbox` on a remote computer."
    )
}
