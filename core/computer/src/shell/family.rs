//! The processes of one command: its process group, and on Linux also those that left it.

use std::collections::BTreeSet;
use std::{fs, io};

use tokio::process::{Child, Command};

/// Every process inherits it, so that one that made itself a daemon is still known as ours.
const MARK: &str = "BATON_COMMAND";
/// Some may fork while others are being killed.
const KILL_ROUNDS: usize = 8;

/// Dropping it kills them all.
pub(super) struct Family(Kin);

#[derive(Clone)]
struct Kin {
    leader: i32,
    /// In clock ticks since boot. No older process is looked into.
    born: u64,
    mark: String,
}

struct Process {
    id: i32,
    parent: i32,
    group: i32,
    born: u64,
    is_dead: bool,
    is_stopped: bool,
}

impl Family {
    pub fn start(command: &mut Command) -> io::Result<(Child, Self)> {
        let mark = format!("{:032x}", rand::random::<u128>());
        #[cfg(unix)]
        command.process_group(0);
        let child = command.env(MARK, &mark).spawn()?;
        let leader = child.id().and_then(|id| i32::try_from(id).ok()).ok_or(io::ErrorKind::NotFound)?;
        let born = Process::read(leader).map_or(u64::MAX, |process| process.born);
        Ok((child, Self(Kin { leader, born, mark: format!("{MARK}={mark}") })))
    }

    /// True if all stood still already. Until then, some may be starting others.
    pub fn stop(&self) -> bool {
        let moving: Vec<Process> = self.0.processes().into_iter().filter(|it| !it.is_stopped).collect();
        moving.iter().map(|it| it.id).chain([-self.0.leader]).for_each(|id| signal(id, "SIGSTOP"));
        moving.is_empty()
    }

    pub fn go_on(&self) {
        self.0.members().into_iter().chain([-self.0.leader]).for_each(|id| signal(id, "SIGCONT"));
    }

    /// Those within a sandbox. Bubblewrap is the leader, and its child starts the first once the mounts are made.
    pub fn confined(&self) -> Vec<i32> {
        let is_confined = |it: &Process| it.id != self.0.leader && it.parent != self.0.leader;
        self.0.processes().into_iter().filter(is_confined).map(|it| it.id).collect()
    }

    /// A sandbox's first process.
    pub fn init(&self) -> Option<i32> {
        self.0.processes().into_iter().find(|it| it.parent == self.0.leader).map(|it| it.id)
    }

    /// How many there are, and the bytes of memory that they hold.
    pub async fn size(&self) -> (usize, u64) {
        let kin = self.0.clone();
        let counting = tokio::task::spawn_blocking(move || {
            let members = kin.members();
            (members.len(), members.into_iter().filter_map(memory).sum())
        });
        counting.await.unwrap_or_default()
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        // Listed first, since a parent's death hides whose its children were.
        let (mut members, mut killed) = (self.0.members(), BTreeSet::new());
        kill(-self.0.leader);
        for _ in 0..KILL_ROUNDS {
            if members.is_subset(&killed) {
                break;
            }
            members.iter().copied().for_each(kill);
            killed.append(&mut members);
            members = self.0.members();
        }
    }
}

impl Kin {
    fn members(&self) -> BTreeSet<i32> {
        self.processes().into_iter().map(|process| process.id).collect()
    }

    /// Empty where there is no /proc.
    fn processes(&self) -> Vec<Process> {
        let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut young: Vec<Process> = ids
            .filter_map(Process::read)
            .filter(|process| process.born >= self.born && !process.is_dead)
            .collect();
        young.sort_by_key(|process| (process.born, process.id));
        let mut members = BTreeSet::new();
        young.retain(|&Process { id, parent, group, .. }| {
            (group == self.leader || members.contains(&parent) || self.has_marked(id)) && members.insert(id)
        });
        young
    }

    fn has_marked(&self, id: i32) -> bool {
        let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|variable| variable == self.mark.as_bytes())
    }
}

impl Process {
    fn read(id: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        // The program's name comes first, in brackets, and may hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let [state, parent, group, ..] = fields[..] else { return None };
        let born = fields.get(19)?.parse().ok()?;
        Some(Self {
            id,
            parent: parent.parse().ok()?,
            group: group.parse().ok()?,
            born,
            // Its other threads may outlive its first.
            is_dead: state == "Z" && fields.get(17) == Some(&"1"),
            is_stopped: matches!(state, "T" | "t"),
        })
    }
}

/// Without mapped files, which the system can drop and which processes share.
fn memory(id: i32) -> Option<u64> {
    let status = fs::read(format!("/proc/{id}/status")).ok()?;
    let kilobytes = |line: &str| {
        let size = line.strip_prefix("RssAnon:").or(line.strip_prefix("RssShmem:"))?;
        size.split_whitespace().next()?.parse::<u64>().ok()
    };
    Some(String::from_utf8_lossy(&status).lines().filter_map(kilobytes).sum::<u64>() * 1024)
}

fn kill(id: i32) {
    signal(id, "SIGKILL");
}

/// A negative id names a group.
#[cfg(unix)]
fn signal(id: i32, name: &str) {
    // It fails only for one that has ended already.
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(id), name.parse::<nix::sys::signal::Signal>().ok())
        .ok();
}

#[cfg(not(unix))]
fn signal(_id: i32, _name: &str) {}
