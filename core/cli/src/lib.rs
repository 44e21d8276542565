//! The commands, and the one place that wires the other crates together.
//!
//! A command is a clap `Args` struct with a `run` method. One that only asks about the fleet goes
//! through `Access`, which works whether or not the fleet is running.

mod access;
mod approvals;
mod archive;
mod audit;
mod bots;
mod client;
mod completions;
mod computer;
mod data;
mod flags;
mod holds;
mod input;
mod logging;
mod mcp;
mod memory;
mod notify;
mod ollama;
mod output;
mod routines;
mod runs;
mod secrets;
mod serve;
mod service;
mod setup;
mod signals;
mod skills;
mod spend;
mod talk;
mod tasks;
mod terminal;
mod test;
#[cfg(test)]
mod tests;
mod tokens;
mod triage;
mod wiring;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory as _, Parser, Subcommand};

/// Runs a team of named, persistent AI bots in Slack, Matrix, Discord, X and e-mail.
///
/// With no command, it opens a chat.
#[derive(Parser)]
#[command(name = "baton", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: flags::Flags,
    /// How logs are written
    #[arg(long, env = "BATON_LOG_FORMAT", value_name = "FORMAT", default_value = "text", global = true)]
    log_format: logging::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Run the fleet and its HTTP API
    Serve(serve::Serve),
    /// Talk to a bot or a room
    Chat(talk::Chat),
    /// Ask one question, and get the answer on standard output
    Ask(talk::Ask),
    /// Show the board, or change a task
    Tasks(tasks::Tasks),
    /// List the runs, or show one step by step
    Runs(runs::Runs),
    /// See, correct and erase what the bots remember
    Memory(memory::Memory),
    /// List, steer and look into routines
    Routines(routines::Routines),
    /// List skills, and approve, edit or reject drafts
    Skills(skills::Skills),
    /// Send an event to a webhook, or spool it while the fleet is out of reach
    Notify(notify::Notify),
    /// Score triage on the fleet's examples, and show its recent advice
    Triage(triage::Triage),
    /// List the calls that wait for a person, and approve or deny them
    Approvals(approvals::Approvals),
    /// List, place and release holds, or check for one from a hook
    Holds(holds::Holds),
    /// Show who allowed, held, changed or used what
    Audit(audit::Audit),
    /// Store secrets, and say which bots may send them where
    Secrets(secrets::Secrets),
    /// List the MCP servers, or sign in to one
    Mcp(mcp::Mcp),
    /// Show where the money went
    Spend(spend::Spend),
    /// Print a link that signs in to the console
    Console(tokens::Console),
    /// List, make and revoke API tokens
    Tokens(tokens::Tokens),
    /// List the computers and manage their tokens, or offer this machine as one
    Computer(Box<computer::Computer>),
    /// List, create, edit, pause, duplicate and delete bots
    Bots(bots::Bots),
    /// Write the whole fleet as YAML, JSON Lines and files, without secrets
    Export(archive::Save),
    /// Load an export into an empty store
    Import(archive::Load),
    /// Write a complete copy of the fleet, with its sealed values
    Backup(archive::Save),
    /// Load a backup into an empty store
    Restore(archive::Load),
    /// Validate a fleet's files
    Check(setup::Check),
    /// Play scenarios against the fleet, or save a run as one
    Test(test::Test),
    /// Write a starter fleet
    Init(setup::Init),
    /// Walk through one platform's set-up
    Connect(setup::Connect),
    /// Test each connection, model and tool
    Doctor(setup::Doctor),
    /// Print the completions for a shell
    Completions(completions::Completions),
}

pub fn main() -> ExitCode {
    baton_files::read_file_if_asked();
    baton_sandbox::relay::relay_if_asked();
    baton_sandbox::hiding::hide_if_asked();
    baton_computer::serve_if_asked();
    let Cli { command, flags, log_format } = Cli::parse();
    let command = command.unwrap_or_else(|| Command::Chat(talk::Chat::with(flags)));
    let shown = if command.is_service() { logging::SERVICE } else { logging::QUIET };
    let _logging = logging::start(shown, log_format);
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        // Dropping it would wait for a thread that is still reading standard input.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        logging::last_words(&error);
        ExitCode::FAILURE
    })
}

impl Command {
    fn is_service(&self) -> bool {
        matches!(self, Self::Serve(_)) || matches!(self, Self::Computer(computer) if computer.joins())
    }

    async fn run(self) -> Result<ExitCode> {
        // A service would otherwise start, and then fail at every request.
        if self.is_service() {
            baton_http::Proxies::from_env()?;
        }
        match self {
            Self::Serve(command) => command.run().await,
            Self::Chat(command) => command.run().await,
            Self::Ask(command) => command.run().await,
            Self::Tasks(command) => command.run().await,
            Self::Runs(command) => command.run().await,
            Self::Memory(command) => command.run().await,
            Self::Routines(command) => command.run().await,
            Self::Skills(command) => command.run().await,
            Self::Notify(command) => command.run().await,
            Self::Triage(command) => command.run().await,
            Self::Approvals(command) => command.run().await,
            Self::Holds(command) => command.run().await,
            Self::Audit(command) => command.run().await,
            Self::Secrets(command) => command.run().await,
            Self::Mcp(command) => command.run().await,
            Self::Spend(command) => command.run().await,
            Self::Console(command) => command.run().await,
            Self::Tokens(command) => command.run().await,
            Self::Computer(command) => command.run().await,
            Self::Bots(command) => command.run().await,
            Self::Export(command) => command.run(archive::Kind::Export).await,
            Self::Import(command) => command.run(archive::Kind::Export).await,
            Self::Backup(command) => command.run(archive::Kind::Backup).await,
            Self::Restore(command) => command.run(archive::Kind::Backup).await,
            Self::Check(command) => command.run().await,
            Self::Test(command) => command.run().await,
            Self::Init(command) => command.run().await,
            Self::Connect(command) => command.run().await,
            Self::Doctor(command) => command.run().await,
            Self::Completions(command) => command.run(Cli::command()),
        }
    }
}
