//! As much of the simulation as every change is put through. The example `simulate` runs more.

use baton_simulation::{Group, SCENARIOS, Tally, run_seed, sweep};
use baton_store::Crash;

const SEEDS: u64 = 24;
const SWEPT: [&str; 3] = ["handoff", "delegation", "approval"];

#[test]
fn the_rules_hold_under_random_steps_faults_and_crashes() {
    let mut tally = Tally::default();
    for seed in 0..SEEDS {
        tally.merge(&run_seed(seed, None).unwrap_or_else(|failure| panic!("{failure}")).tally);
    }

    assert_eq!(tally.gaps(), [""; 0], "{tally}");
}

#[test]
#[ignore = "needs PostgreSQL; run tests/run"]
fn the_rules_hold_among_replicas_that_write_side_by_side() {
    let server = std::env::var("BATON_TEST_POSTGRES").expect("BATON_TEST_POSTGRES; run tests/run");
    let mut tally = Tally::default();
    for seed in 0..SEEDS / 3 {
        tally.merge(&run_seed(seed, Some(&server)).unwrap_or_else(|failure| panic!("{failure}")).tally);
    }

    assert!(["burst", "lost database"].iter().all(|step| tally.get(Group::Step, step) > 0), "{tally}");
}

#[test]
fn the_rules_hold_after_a_crash_before_any_commit() {
    sweep_all(Crash::Before, Group::CrashBefore);
}

#[test]
fn the_rules_hold_after_a_crash_after_any_commit() {
    sweep_all(Crash::After, Group::CrashAfter);
}

#[cfg(test)]
fn sweep_all(crash: Crash, crashes: Group) {
    for name in SWEPT {
        let scenario = SCENARIOS.iter().find(|scenario| scenario.name == name).expect(name);
        let tally = sweep(scenario, crash).unwrap_or_else(|failure| panic!("{failure}"));

        // The last trial is the one that ran out of commits.
        assert!(tally.total(crashes) > 1, "{name}: {tally}");
        assert_eq!(tally.total(crashes) + 1, tally.total(Group::Trial), "{name}: {tally}");
    }
}
