//! What a program sees under bubblewrap: the system's programs, a /tmp of its own, and what it is shown.
//!
//! It has no network unless it is given the machine's, or a [`relay`] to a gateway.

pub mod hiding;
pub mod holding;
pub mod programs;
pub mod relay;
#[cfg(target_os = "linux")]
mod splicing;

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tokio::process::Command;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// Each mount lies over those before it.
pub struct Sandbox {
    bwrap: Command,
    hidden: Vec<PathBuf>,
    /// The empty folders that stand in for others. They stay writable until all mounts are made.
    covers: Vec<PathBuf>,
}

impl Sandbox {
    /// `hidden` folders stay out of sight within whatever is shown. `None` if bubblewrap is not installed.
    pub fn new<'a>(hidden: impl IntoIterator<Item = &'a PathBuf>, scratch_bytes: u64) -> Option<Self> {
        let mut bwrap = Command::new(on_path("bwrap", &env::var_os("PATH")?)?);
        bwrap.env_clear().args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
        bwrap.args(["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]);
        for scratch in ["/tmp", "/dev/shm"] {
            bwrap.args(["--size", &scratch_bytes.to_string(), "--tmpfs", scratch]);
        }
        let hidden = hidden.into_iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        let mut sandbox = Self { bwrap, hidden, covers: Vec::new() };
        for system in
            PROGRAMS.map(PathBuf::from).into_iter().chain(ETC.map(|name| Path::new("/etc").join(name)))
        {
            sandbox.show(&system, Access::Read);
        }
        Some(sandbox)
    }

    pub fn share_network(&mut self) {
        self.bwrap.arg("--share-net");
    }

    /// Has its programs copy what they read of a file, so that they see no later change once they have closed it.
    #[cfg(target_os = "linux")]
    pub fn refuse_splicing(&mut self) -> std::io::Result<()> {
        splicing::refuse(&mut self.bwrap)
    }

    /// Shows a file or a folder under its own path, if it exists.
    pub fn show(&mut self, shown: &Path, access: Access) {
        let Ok(real) = shown.canonicalize() else { return };
        self.mount(&real, shown, access);
        let mut within: Vec<&Path> =
            self.hidden.iter().filter_map(|it| it.strip_prefix(&real).ok()).collect();
        within.sort();
        within.dedup_by(|inner, outer| inner.starts_with(outer));
        for hidden in within.into_iter().map(|hidden| shown.join(hidden)).collect::<Vec<_>>() {
            self.cover(&hidden, Access::Read);
        }
    }

    /// Shows `from` under another path, with nothing in it hidden.
    pub fn mount(&mut self, from: &Path, to: &Path, access: Access) {
        self.covers.retain(|cover| !cover.starts_with(to));
        self.bwrap.arg(if access == Access::Write { "--bind" } else { "--ro-bind" }).args([from, to]);
    }

    /// Puts an empty folder over `folder`. Nothing that is written there lasts.
    pub fn cover(&mut self, folder: &Path, access: Access) {
        self.bwrap.arg("--tmpfs").arg(folder);
        self.covers.extend((access == Access::Read).then(|| folder.to_owned()));
    }

    /// The caller adds the program and its arguments. Variables go in its environment and not in `--setenv`,
    /// which would show secrets in the list of processes.
    pub fn start_in(mut self, folder: &Path) -> Command {
        self.bwrap.args(["--dir", hiding::PINS, "--dir"]).arg(folder);
        for cover in self.covers.iter().map(PathBuf::as_path).chain(["/dev", "/"].map(Path::new)) {
            self.bwrap.arg("--remount-ro").arg(cover);
        }
        self.bwrap.arg("--chdir").arg(folder).arg("--");
        self.bwrap
    }
}

/// Whether every sandbox has it.
pub fn is_shown_anyway(path: &Path) -> bool {
    PROGRAMS.iter().any(|system| path.starts_with(system))
}

/// Where `path`, a value of `PATH`, has a program.
pub fn on_path(program: &str, path: &OsStr) -> Option<PathBuf> {
    env::split_paths(path)
        .map(|folder| folder.join(program))
        .find(|file| file.is_absolute() && file.is_file())
}
