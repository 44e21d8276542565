//! Measures the `baton` binary from outside. `tests/bench/run` builds it and gives it its network.

mod baton;
mod fill;
mod http;
mod machine;
mod measures;
mod model;
mod peers;
mod relay;
mod report;
mod server;
mod talk;
mod usage;
mod wire;

use std::cell::OnceCell;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, anyhow};
use clap::{Args, Parser};

use crate::measures::Measure;
use crate::report::Report;

#[derive(Parser)]
enum Command {
    /// Take the measures, and print the table
    Measure(Options),
    /// Serve as the floor
    Relay { port: u16, model_port: u16 },
}

#[derive(Args)]
struct Options {
    /// All of them, if none is named
    measures: Vec<Measure>,
    /// Small sizes and few repeats
    #[arg(long)]
    short: bool,
    #[arg(long)]
    baton: PathBuf,
    /// Where the table, the raw figures and the servers' logs go
    #[arg(long)]
    out: PathBuf,
    /// Hermes Agent's program
    #[arg(long)]
    hermes: Option<PathBuf>,
    /// OpenClaw's program, which needs its Node.js on the PATH
    #[arg(long)]
    openclaw: Option<PathBuf>,
    /// The URL of an empty database
    #[arg(long, env = "BATON_TEST_POSTGRES", hide_env_values = true)]
    postgres: Option<String>,
    /// Something that is measured or measured with, and its version
    #[arg(long)]
    version_of: Vec<String>,
}

/// What the measures share.
struct Bench {
    options: Options,
    /// Two measures compare with the peers, which run once for both.
    peers: OnceCell<Vec<peers::Figures>>,
}

impl Bench {
    fn size<T>(&self, full: T, short: T) -> T {
        if self.options.short { short } else { full }
    }
}

fn main() -> Result<ExitCode> {
    match Command::parse() {
        Command::Measure(options) => measure(Bench { options, peers: OnceCell::new() }),
        Command::Relay { port, model_port } => relay::serve(port, model_port).map(|()| ExitCode::SUCCESS),
    }
}

/// A missed target is a result. Only a measure that could not be taken fails the run.
fn measure(bench: Bench) -> Result<ExitCode> {
    machine::ensure_only_loopback()?;
    let options = &bench.options;
    fs::create_dir_all(options.out.join("logs"))?;
    let mut report = Report::new(machine::describe(options)?, options.short);
    for measure in Measure::among(&options.measures) {
        eprintln!("measuring {measure}");
        let began = Instant::now();
        // The platforms' fakes panic where a test would fail.
        let taken = catch_unwind(AssertUnwindSafe(|| measure.take(&bench)));
        report.add(measure, began.elapsed(), taken.unwrap_or_else(|_| Err(anyhow!("it panicked"))));
        report.save(&options.out, bench.peers.get())?;
    }
    print!("{}", report.markdown());
    let peer_failed = bench.peers.get().is_some_and(|ran| ran.len() < peers::named(options).count());
    Ok(if report.has_failure() || peer_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
