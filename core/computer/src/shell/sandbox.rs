//! What a command sees under bubblewrap: the system's programs, the workspace, and a /tmp of its own.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::workspace::{self, MOUNT_POINT, Workspace};
use crate::{Caps, Owned, Settings};

const PROGRAMS: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/// What programs need of /etc. The rest of it may hold keys and the fleet's own environment.
const ETC: [&str; 23] = [
    "alternatives",
    "ca-certificates",
    "crypto-policies",
    "fonts",
    "group",
    "hosts",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "localtime",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "pki/ca-trust",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "protocols",
    "resolv.conf",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
];
const PATH: [&str; 5] = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"];

/// Ends in `/bin/sh`, for the caller to give arguments to.
pub(super) fn command(
    settings: &Settings,
    workspace: &Workspace,
    owned: &[Owned],
    caps: Caps,
) -> Result<Command, String> {
    let mut bwrap = Command::new(find_bwrap().ok_or_else(|| is_off("bwrap is not installed"))?);
    // Not with `--setenv`, which would show secrets in the list of processes.
    let path = settings.programs.iter().map(|folder| folder.join("bin")).chain(PATH.map(PathBuf::from));
    bwrap
        .env_clear()
        .env("HOME", MOUNT_POINT)
        .env("PATH", env::join_paths(path).unwrap_or_else(|_| PATH.join(":").into()));
    bwrap.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
    bwrap.args(["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]);
    if caps.network {
        bwrap.arg("--share-net");
    }
    for scratch in ["/tmp", "/dev/shm"] {
        bwrap.args(["--size", &(caps.memory / 2).to_string(), "--tmpfs", scratch]);
    }

    let system = PROGRAMS.map(PathBuf::from).into_iter().chain(ETC.map(|name| Path::new("/etc").join(name)));
    let hidden: Vec<PathBuf> = settings
        .hidden
        .iter()
        .chain([&settings.folder])
        .filter_map(|folder| folder.canonicalize().ok())
        .collect();
    for shown in system.chain(settings.programs.iter().cloned()) {
        let Ok(real) = shown.canonicalize() else { continue };
        bwrap.arg("--ro-bind").args([&real, &shown]);
        let outermost = |folder: &&PathBuf| {
            !hidden
                .iter()
                .any(|other| other != *folder && other.starts_with(&real) && folder.starts_with(other))
        };
        for within in hidden.iter().filter(outermost).filter_map(|folder| folder.strip_prefix(&real).ok()) {
            bwrap.arg("--tmpfs").arg(shown.join(within)).arg("--remount-ro").arg(shown.join(within));
        }
    }

    bwrap.arg("--bind").arg(workspace.path()).arg(MOUNT_POINT);
    for (folder, writable) in pinned(workspace, owned)? {
        bwrap.arg(if writable { "--bind" } else { "--ro-bind" });
        bwrap.args([workspace.path().join(&folder), Path::new(MOUNT_POINT).join(&folder)]);
    }
    bwrap.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", MOUNT_POINT, "/bin/sh"]);
    Ok(bwrap)
}

/// Every owned folder and each above it, parents first, with whether the caller may write there.
///
/// A mount point cannot be renamed. So nobody, its owner included, can move a folder out of its
/// protection, or put a link in its place for the next sandbox to mount.
fn pinned(workspace: &Workspace, owned: &[Owned]) -> Result<BTreeMap<PathBuf, bool>, String> {
    let mut pinned = BTreeMap::new();
    for Owned { folder, by } in owned {
        let folder = workspace::tidy(folder)?;
        workspace.folder(&folder, true).map_err(|error| {
            format!("The shell cannot protect an owned folder: {}", workspace::explain(&folder, &error))
        })?;
        for parent in Path::new(&folder).ancestors().skip(1).filter(|parent| *parent != Path::new("")) {
            pinned.entry(parent.to_owned()).or_insert(true);
        }
        pinned.insert(folder.into(), by.is_none());
    }
    Ok(pinned)
}

fn find_bwrap() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path)
        .map(|folder| folder.join("bwrap"))
        .find(|file| file.is_absolute() && file.is_file())
}

pub(super) fn is_off(why: &str) -> String {
    format!(
        "The shell is off, as this computer has no sandbox ({why}). Its operator can install bubblewrap 0.8 or \
         later, or opt in to running without one: `sandbox: false` in fleet.yaml, or `--no-sandbox` on a remote computer."
    )
}
