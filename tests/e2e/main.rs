//! Runs the built `baton` binary as its users do. Only the far end of each wire is fake.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail their test by panicking")]
#![allow(clippy::disallowed_methods, reason = "a test's own client must not follow the proxy variables")]

pub mod harness;

mod api;
mod archives;
mod bots;
mod browser;
mod chat;
mod commands;
#[cfg(target_os = "linux")]
mod computers;
mod console;
mod crashes;
mod deploy;
mod flags;
mod gate;
mod layout;
#[cfg(target_os = "linux")]
mod leaks;
mod licences;
#[cfg(target_os = "linux")]
mod limits;
mod links;
mod mcp;
mod memory;
#[cfg(unix)]
mod ollama;
mod platforms;
mod prefix;
mod providers;
mod proxies;
mod recall;
#[cfg(target_os = "linux")]
mod replicas;
mod routines;
mod scenarios;
mod secrets;
mod setup;
mod skills;
mod starter;
mod tasks;
mod upgrade;
