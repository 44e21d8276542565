//! Hides files from a sandbox that is already running. Bubblewrap cannot, so a copy of this program enters the
//! sandbox's namespaces and mounts something empty over each.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::{env, io};

use tokio::io::AsyncWriteExt as _;
use tokio::process::Command;

const ARGUMENT: &str = "hide_in_sandbox";
/// An empty folder in every sandbox.
pub(crate) const PINS: &str = "/run/baton/pins";

/// Hides `paths`, which are relative to `folder`, in the sandbox of the process `inside`. Those that do not exist
/// there are passed over.
pub async fn hide(inside: i32, folder: &Path, paths: &[String]) -> io::Result<()> {
    crate::relay::own_program().ok_or(io::ErrorKind::Unsupported)?;
    let mut helper = Command::new("/proc/self/exe");
    helper.args([ARGUMENT, &inside.to_string()]).arg(folder).env_clear().kill_on_drop(true);
    let mut helper = helper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    helper.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?.write_all(paths.join("\0").as_bytes()).await?;
    let ended = helper.wait_with_output().await?;
    let complaint = || io::Error::other(String::from_utf8_lossy(&ended.stderr).trim());
    ended.status.success().then_some(()).ok_or_else(complaint)
}

/// Call this early in `main`, since only a process with one thread can enter a namespace. In a process that
/// [`hide`] has started, it does the work and exits. In any other, it returns at once.
pub fn hide_if_asked() {
    let arguments: Vec<OsString> = env::args_os().skip(1).take(3).collect();
    if let [first, inside, folder] = &arguments[..]
        && first == ARGUMENT
    {
        let hidden = io::read_to_string(io::stdin())
            .and_then(|paths| system::hide(&Path::new("/proc").join(inside), folder.as_ref(), &paths));
        std::process::exit(i32::from(hidden.inspect_err(|error| eprintln!("{error}")).is_err()));
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Path, io};

    pub fn hide(_process: &Path, _folder: &Path, _paths: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::BTreeSet;
    use std::fs::{self, File};
    use std::os::fd::AsRawFd as _;
    use std::os::unix::fs::{FileTypeExt as _, MetadataExt as _};

    use nix::errno::Errno;
    use nix::libc;
    use nix::mount::{MsFlags, mount};
    use nix::sched::{CloneFlags, setns};
    use nix::sys::statfs::{TMPFS_MAGIC, statfs};

    use super::{PINS, Path, io};

    const NOTHING: Option<&str> = None;
    const INERT: MsFlags = MsFlags::MS_NODEV.union(MsFlags::MS_NOSUID).union(MsFlags::MS_NOEXEC);

    pub fn hide(process: &Path, folder: &Path, paths: &str) -> io::Result<()> {
        let mounts = File::open(process.join("ns/mnt"))?;
        setns(owner(&mounts)?, CloneFlags::CLONE_NEWUSER)?;
        setns(mounts, CloneFlags::CLONE_NEWNS)?;

        let (device, mut parents) = (fs::metadata(folder)?.dev(), BTreeSet::new());
        for relative in paths.split_terminator('\0') {
            let path = folder.join(relative);
            let Ok(found) = path.symlink_metadata() else { continue };
            let is_in_a_cover = found.dev() != device
                && statfs(&path).is_ok_and(|system| system.filesystem_type() == TMPFS_MAGIC);
            if found.is_symlink() || found.file_type().is_char_device() || is_in_a_cover {
                continue;
            }
            if found.is_dir() {
                // Programs keep their caches in such folders, and fail if they cannot write there.
                cover(&path, if relative.starts_with('.') { INERT } else { INERT | MsFlags::MS_RDONLY })?;
            } else {
                bind(Path::new("/dev/null"), &path)?;
                mount(NOTHING, &path, NOTHING, MsFlags::MS_BIND | MsFlags::MS_REMOUNT | INERT, NOTHING)?;
            }
            parents.extend(path.ancestors().skip(1).take_while(|it| *it != folder).map(Path::to_owned));
        }
        // A folder that is a mount point anywhere cannot be renamed, which would take its files out of hiding.
        // It is made one elsewhere, since a mount in its own place would miss the processes that are already in it.
        for parent in parents {
            bind(&parent, Path::new(PINS))?;
            cover(Path::new(PINS), INERT | MsFlags::MS_RDONLY)?;
        }
        Ok(())
    }

    /// The user namespace that may change these mounts. Bubblewrap leaves no process in it, so /proc has no name
    /// for it.
    #[expect(unsafe_code, reason = "no library wraps this call")]
    fn owner(mounts: &File) -> io::Result<File> {
        // SAFETY: the descriptor is open, and this request takes no argument and writes no memory.
        let owner = Errno::result(unsafe { libc::ioctl(mounts.as_raw_fd(), libc::NS_GET_USERNS as _) })?;
        File::open(format!("/proc/self/fd/{owner}"))
    }

    fn bind(from: &Path, to: &Path) -> nix::Result<()> {
        mount(Some(from), to, NOTHING, MsFlags::MS_BIND, NOTHING)
    }

    fn cover(folder: &Path, flags: MsFlags) -> nix::Result<()> {
        mount(Some("tmpfs"), folder, Some("tmpfs"), flags, Some("mode=755"))
    }
}
