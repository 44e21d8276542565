//! Holds every thread of a running sandbox, as a debugger does. SIGSTOP would not do, since a program can set a
//! timer that wakes it from that.

use std::sync::mpsc;
use std::time::{Duration, SystemTime};
use std::{io, thread};

use tokio::sync::oneshot;
use tokio::time::timeout;

const HOLD_TIME: Duration = Duration::from_secs(20);
const LOOK_AGAIN: Duration = Duration::from_millis(2);

/// The sandbox goes on when this is dropped.
pub struct Hold {
    pub since: SystemTime,
    _release: mpsc::Sender<()>,
}

/// Holds the sandbox whose first process is `init`. After an error, some of it may still run.
pub async fn hold(init: i32) -> io::Result<Hold> {
    let ((tell, told), (release, released)) = (oneshot::channel(), mpsc::channel());
    // The kernel lets go of all that a thread has traced when that thread ends.
    thread::Builder::new().name("hold".to_owned()).spawn(move || {
        let mut is_held = system::seize(init);
        while matches!(is_held, Ok(false)) && !tell.is_closed() {
            thread::sleep(LOOK_AGAIN);
            is_held = system::seize(init);
        }
        tell.send(is_held).ok();
        released.recv().ok();
    })?;
    let refused = |_| io::Error::other("this machine may forbid ptrace");
    timeout(HOLD_TIME, told).await.map_err(refused)?.map_err(io::Error::other)??;
    Ok(Hold { since: SystemTime::now(), _release: release })
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn seize(_init: i32) -> std::io::Result<bool> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::BTreeSet;
    use std::path::Path;
    use std::{fs, io};

    use nix::sys::ptrace;
    use nix::unistd::{Pid, gettid};

    /// Seizes those that are free. True if all stood still already, since until then some may be starting others.
    pub fn seize(init: i32) -> io::Result<bool> {
        let namespace = |id: i32| fs::read_link(format!("/proc/{id}/ns/pid"));
        let own_proc = Path::new("/proc").join(init.to_string()).join("root/proc");
        let own_list = || threads(&own_proc, |_| true).map(BTreeSet::from_iter);
        let (sandbox, listed) = match namespace(init).and_then(|it| Ok((it, own_list()?))) {
            // Its first process has ended, and that kills the others.
            Err(_) if is_ending(init) => return Ok(true),
            found => found?,
        };
        let is_inside = |id: i32| namespace(id).is_ok_and(|it| it == sandbox);
        let (mut found, mut is_still) = (0, true);
        for id in threads(Path::new("/proc"), is_inside)? {
            found += 1;
            match status(id) {
                Some(('Z', _)) => continue,
                Some((state, tracer)) if tracer == gettid().as_raw() && state != 'R' => continue,
                // It fails for one that is ending, and the next round shows whether that was why.
                Some((_, 0)) => ptrace::seize(Pid::from_raw(id), ptrace::Options::empty())
                    .and_then(|()| ptrace::interrupt(Pid::from_raw(id)))
                    .unwrap_or_default(),
                Some((_, tracer)) if is_inside(tracer) => return Err(io::Error::other("it runs a debugger")),
                _ => {}
            }
            is_still = false;
        }
        // A program that forks and ends without pause can slip through a search, but changes the sandbox's own list.
        Ok(is_still && found == listed.len() && own_list().is_ok_and(|it| it == listed))
    }

    fn is_ending(init: i32) -> bool {
        fs::read_link(format!("/proc/{init}/root")).is_err_and(|it| it.kind() == io::ErrorKind::NotFound)
            || status(init).is_none_or(|(state, _)| state == 'Z')
    }

    /// Of the wanted processes, the newest first, as those may be gone soonest. One that has just gone still counts.
    fn threads(proc: &Path, is_wanted: impl Fn(i32) -> bool) -> io::Result<impl Iterator<Item = i32>> {
        let of = |process: i32| ids(&proc.join(format!("{process}/task"))).unwrap_or(vec![process]);
        Ok(ids(proc)?.into_iter().rev().filter(move |process| is_wanted(*process)).flat_map(of))
    }

    fn ids(folder: &Path) -> io::Result<Vec<i32>> {
        Ok(fs::read_dir(folder)?.flatten().filter_map(|it| it.file_name().to_str()?.parse().ok()).collect())
    }

    /// A thread's state, and the thread that traces it, or 0.
    fn status(id: i32) -> Option<(char, i32)> {
        let status = fs::read(format!("/proc/{id}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        Some((field("State:")?.chars().next()?, field("TracerPid:")?.parse().ok()?))
    }
}
