//! A seeded simulation of a fleet under faults. The engine and its store are real; the
//! people, the models, the tools and the platform are in `outside`.
//!
//! A trial takes random `step`s, or those of a `scenario`. Its `process` is crashed at commits and
//! started again, and `rules` checks the design's rules at each call, each step and each crash. In
//! the end the faults stop, and all work must come to an end and be told. On PostgreSQL the process has
//! two `companion` replicas, which crash too, and all of them lose their connections.

mod companion;
mod dice;
mod fleet;
mod outside;
mod process;
mod rules;
mod scenario;
mod step;
mod storage;
mod tally;
mod trial;
mod world;

use std::fmt;

use baton_store::Crash;

pub use rules::{Broken, Rule};
pub use scenario::{SCENARIOS, Scenario};
pub use tally::{Group, Tally};
use trial::Plan;

/// A trial that kept every rule.
pub struct Passed {
    pub tally: Tally,
    /// Each step, and what the outside saw of it.
    pub journal: Vec<String>,
}

pub struct Failure {
    /// Its seed, or its scenario and crash.
    pub trial: String,
    pub broken: Broken,
    pub journal: Vec<String>,
    /// The arguments that run it again.
    pub replay: String,
}

/// Takes random steps, with faults and crashes at random: on SQLite, or as replicas on the `postgres` server.
pub fn run_seed(seed: u64, postgres: Option<&str>) -> Result<Passed, Box<Failure>> {
    trial::run(Plan::Seed(seed), postgres)
}

/// Crashes a scenario at its first commit, then afresh at its second, and so on to its last.
pub fn sweep(scenario: &'static Scenario, crash: Crash) -> Result<Tally, Box<Failure>> {
    let mut tally = Tally::default();
    for spared in 0.. {
        let passed = trial::run(Plan::Scenario { scenario, spared, crash }, None)?;
        tally.merge(&passed.tally);
        if passed.tally.total(Group::CrashBefore) + passed.tally.total(Group::CrashAfter) == 0 {
            break;
        }
    }
    Ok(tally)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { trial, broken, journal, replay } = self;
        writeln!(f, "The steps of {trial}:\n{}", journal.join("\n"))?;
        writeln!(f, "FAILED {trial}: {broken}")?;
        write!(f, "To replay it: cargo run -p baton-simulation --example simulate -- {replay}")
    }
}
