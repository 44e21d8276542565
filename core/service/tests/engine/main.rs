//! The real engine and store, between a scripted model, scripted tools and a chat held in memory.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail their test by panicking")]

mod approvals;
mod attachments;
mod automation;
mod board;
mod budgets;
mod commands;
mod computers;
mod connections;
mod context;
mod crashes;
mod fleet_tool;
mod follow_ups;
mod guests;
mod harness;
mod helpers;
mod holds;
mod inbox;
mod labels;
mod local;
mod managing;
mod memory;
mod mention;
mod outbox;
mod plugging_in;
mod power;
mod prompts;
mod providers;
mod ranking;
mod reaching;
mod recall;
mod recovery;
mod replies;
mod research;
mod retention;
mod rooms;
mod routines;
mod schedules;
mod screens;
mod secrets;
mod sending;
mod skills;
mod spending;
mod tasks;
mod thousand_jobs;
mod threads;
mod tokens;
mod triage;
mod troubles;
mod turns;
mod verification;
mod verifiers;
mod voice;
mod wakes;
mod webhooks;
mod weekend;

use std::process::Command;

#[test]
#[ignore = "needs PostgreSQL; run tests/run"]
fn the_tests_here_also_pass_on_postgres() {
    let this = std::env::current_exe().unwrap();
    let output = Command::new(this).env(harness::ON_POSTGRES, "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
