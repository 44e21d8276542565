//! What the trials came to, so that one that exercises nothing shows.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Trial,
    Step,
    /// This and the next two are by the commit's label.
    Commit,
    CrashBefore,
    CrashAfter,
    ModelFault,
    PlatformFault,
    /// What the fleet got as far as doing.
    Reached,
}

/// What random trials must come to, by the dozen. The rest of what is counted is too rare for that.
const EXPECTED: &[(Group, &[&str])] = &[
    (Group::Step, &["post", "duplicate", "command", "webhook", "reload", "wait", "kill"]),
    (Group::ModelFault, &["transient", "rate-limited", "permanent", "broken stream", "bad arguments"]),
    (Group::PlatformFault, &["retry", "refused", "request lost", "answer lost", "disconnect"]),
    (Group::Reached, &["handoff", "task run", "routine run", "effectful call", "approval asked", "hold"]),
    (Group::Reached, &["run done", "run failed", "run stopped", "task done", "post", "lost post found"]),
    (Group::Reached, &["word from another thread", "made-up address"]),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally(BTreeMap<Group, BTreeMap<String, u64>>);

impl Tally {
    pub fn count(&mut self, group: Group, what: &str) {
        self.add(group, what, 1);
    }

    pub fn merge(&mut self, other: &Self) {
        for (group, counts) in &other.0 {
            counts.iter().for_each(|(what, count)| self.add(*group, what, *count));
        }
    }

    fn add(&mut self, group: Group, what: &str, count: u64) {
        *self.0.entry(group).or_default().entry(what.to_owned()).or_default() += count;
    }

    pub fn get(&self, group: Group, what: &str) -> u64 {
        self.0.get(&group).and_then(|counts| counts.get(what)).copied().unwrap_or_default()
    }

    pub fn total(&self, group: Group) -> u64 {
        self.0.get(&group).map_or(0, |counts| counts.values().sum())
    }

    pub fn names(&self, group: Group) -> Vec<&str> {
        self.0.get(&group).into_iter().flatten().map(|(what, _)| what.as_str()).collect()
    }

    /// What random trials should have come to, and did not.
    pub fn gaps(&self) -> Vec<String> {
        let expected = EXPECTED.iter().flat_map(|(group, all)| all.iter().map(move |what| (*group, *what)));
        let missed = expected.filter(|(group, what)| self.get(*group, what) == 0);
        let uncrashed = [Group::CrashBefore, Group::CrashAfter].into_iter().filter(|it| self.total(*it) == 0);
        missed
            .chain(uncrashed.map(|it| (it, "any")))
            .map(|(group, what)| format!("{group}: {what}"))
            .collect()
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Trial => "Trials",
            Self::Step => "Steps",
            Self::Commit => "Commits",
            Self::CrashBefore => "Crashes before a commit",
            Self::CrashAfter => "Crashes after a commit",
            Self::ModelFault => "Model faults",
            Self::PlatformFault => "Platform faults",
            Self::Reached => "Reached",
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (group, counts) in &self.0 {
            let each: Vec<String> = counts.iter().map(|(what, count)| format!("{what} {count}")).collect();
            writeln!(f, "{group}, {} in all: {}", self.total(*group), each.join(", "))?;
        }
        Ok(())
    }
}
