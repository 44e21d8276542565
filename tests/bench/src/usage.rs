//! CPU time and memory of a process with its descendants, from `/proc`.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use serde::Serialize;

/// The unit of `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

/// A reading of user and system time together.
pub struct Cpu {
    /// In nanoseconds, but only of the threads that are alive.
    threads: HashMap<u32, u64>,
    /// Coarse, but it includes the threads and children that have ended.
    ticks: u32,
}

impl Cpu {
    pub fn of_trees(roots: &[u32]) -> Self {
        Self::of(&tree(roots))
    }

    pub fn of(processes: &[u32]) -> Self {
        let mut cpu = Self { threads: HashMap::new(), ticks: 0 };
        for process in processes {
            cpu.ticks += (14..=17).filter_map(|field| stat(*process, field)).sum::<u32>();
            for thread in numbered(&format!("/proc/{process}/task")) {
                let times = fs::read_to_string(format!("/proc/{process}/task/{thread}/schedstat"));
                let running = times.ok().and_then(|times| times.split(' ').next()?.parse().ok());
                cpu.threads.insert(thread, running.unwrap_or(0));
            }
        }
        cpu
    }

    /// The fine count, unless the coarse one shows that it has missed something.
    pub fn since(&self, earlier: &Self) -> Duration {
        let before = |thread| earlier.threads.get(thread).copied().unwrap_or(0);
        let fine = self.threads.iter().map(|(thread, now)| now.saturating_sub(before(thread))).sum();
        let (fine, coarse) = (Duration::from_nanos(fine), TICK * self.ticks.saturating_sub(earlier.ticks));
        if coarse > fine + 2 * TICK { coarse } else { fine }
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct Memory {
    pub rss_mib: f64,
    /// The part that is not pages of files, such as the program's own.
    pub anonymous_mib: f64,
}

impl Memory {
    pub fn of_tree(root: u32) -> Self {
        // `status` has the same figures, but from counters that lag.
        let read = |process| fs::read_to_string(format!("/proc/{process}/smaps_rollup")).ok();
        // Until it has started its program, a child is the root's own memory under another id.
        let command = |process| fs::read(format!("/proc/{process}/cmdline")).ok();
        let is_apart = |process: &u32| *process == root || command(*process) != command(root);
        let rollups: String = tree(&[root]).into_iter().filter(is_apart).filter_map(read).collect();
        let sum = |name| {
            let kib = |line: &str| line.strip_prefix(name)?.split_whitespace().next()?.parse::<f64>().ok();
            rollups.lines().filter_map(kib).sum::<f64>() / 1024.0
        };
        Self { rss_mib: sum("Rss:"), anonymous_mib: sum("Anonymous:") }
    }
}

fn tree(roots: &[u32]) -> Vec<u32> {
    let parents: Vec<_> = numbered("/proc").map(|process| (process, stat(process, 4))).collect();
    let (mut found, mut next) = (roots.to_vec(), 0);
    while let Some(&parent) = found.get(next) {
        found.extend(parents.iter().filter(|(_, of)| *of == Some(parent)).map(|(child, _)| child));
        next += 1;
    }
    found
}

/// `field` is counted as in proc(5).
fn stat(process: u32, field: usize) -> Option<u32> {
    let line = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The second field is the program's name, which may hold anything.
    line.rsplit_once(") ")?.1.split(' ').nth(field - 3)?.parse().ok()
}

fn numbered(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}
