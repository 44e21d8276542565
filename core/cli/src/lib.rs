//! The commands, and the one place that wires the other crates together.
//!
//! A command is a clap `Args` struct with a `run` method. One that only asks about the fleet goes
//! through `Access`, which works whether or not the fleet is running.

mod access;
mod client;
mod data;
mod flags;
mod logging;
mod setup;
mod terminal;
mod wiring;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Runs a team of named, persistent AI bots in Slack, Matrix, Discord and X.
#[derive(Parser)]
#[command(name = "baton", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Validate a fleet's files
    Check(setup::Check),
    /// Write a starter fleet
    Init(setup::Init),
    /// Walk through one platform's set-up
    Connect(setup::Connect),
    /// Test each connection, model and tool
    Doctor(setup::Doctor),
}

pub fn main() -> ExitCode {
    baton_tools::read_page_if_asked();
    // Two providers are linked, so rustls cannot pick one itself.
    rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
    let command = Cli::parse().command;
    logging::start(logging::QUIET);
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        // Dropping it would wait for a thread that is still reading standard input.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

impl Command {
    async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check(command) => command.run().await,
            Self::Init(command) => command.run().await,
            Self::Connect(command) => command.run().await,
            Self::Doctor(command) => command.run().await,
        }
    }
}
