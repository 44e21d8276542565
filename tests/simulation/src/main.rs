//! Runs many seeds, or sweeps the scenarios, and sums up what they came to.

use std::ops::Range;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use baton_simulation::{Failure, SCENARIOS, Tally, run_seed, sweep};
use baton_store::Crash;
use clap::{ArgGroup, Parser};

/// Fewer seeds than this need not come to everything.
const COVERING: u64 = 100;
const PROGRESS_EVERY: usize = 500;

/// Drives the real engine and store through seeded faults, and checks the design's rules.
#[derive(Parser)]
#[command(group(ArgGroup::new("trials").required(true).multiple(true)))]
struct Arguments {
    /// One seed, or FROM..TO without TO itself
    #[arg(long, group = "trials", value_parser = seeds)]
    seeds: Option<Range<u64>>,
    /// Crash a scenario before and after each of its commits in turn
    #[arg(long, group = "trials", value_name = "SCENARIO", num_args = 0..=1, default_missing_value = "all",
          value_parser = Vec::from_iter(SCENARIOS.iter().map(|scenario| scenario.name).chain(["all"])))]
    sweep: Option<String>,
    /// Run the seeds as three replicas, on new databases of this PostgreSQL server
    #[arg(long, value_name = "URL")]
    postgres: Option<String>,
    /// Trials at once
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// Stop after this many failures
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    failures: u64,
    /// Run each seed this many times, for a failure that hangs on the order in which tasks wake
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// Print the steps of the seeds that pass, too
    #[arg(long)]
    trace: bool,
}

type Job = Box<dyn FnOnce() -> Result<Tally, Box<Failure>> + Send>;

#[derive(Default)]
struct Progress {
    tally: Tally,
    done: usize,
    failures: u64,
}

fn main() -> ExitCode {
    let (arguments, started) = (Arguments::parse(), Instant::now());
    let (jobs, progress) = (Mutex::new(jobs(&arguments)), Mutex::new(Progress::default()));
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        while let Some(job) = next() {
            let result = job();
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            progress.record(result);
            if progress.failures >= arguments.failures {
                return;
            }
        }
    };
    std::thread::scope(|scope| (0..arguments.jobs).for_each(|_| drop(scope.spawn(work))));

    let Progress { tally, failures, .. } = progress.into_inner().unwrap_or_else(PoisonError::into_inner);
    println!("{tally}Failures: {failures}, in {:.1} s", started.elapsed().as_secs_f64());
    let covers =
        failures == 0 && arguments.seeds.as_ref().is_some_and(|seeds| seeds.end - seeds.start >= COVERING);
    let gaps = if covers { tally.gaps() } else { Vec::new() };
    gaps.iter().for_each(|gap| println!("No trial came to this: {gap}"));
    if failures == 0 && gaps.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn jobs(arguments: &Arguments) -> impl Iterator<Item = Job> + Send {
    let (chosen, trace) = (arguments.sweep.as_deref(), arguments.trace);
    let scenarios = SCENARIOS.iter().filter(move |it| chosen == Some("all") || chosen == Some(it.name));
    let sweeps = scenarios.flat_map(|scenario| {
        [Crash::Before, Crash::After].map(|crash| Box::new(move || sweep(scenario, crash)) as Job)
    });
    let repeated = |seed| std::iter::repeat_n(seed, arguments.repeat.into());
    let seeds = arguments.seeds.clone().unwrap_or_default().flat_map(repeated).map(move |seed| {
        let postgres = arguments.postgres.clone();
        Box::new(move || {
            let passed = run_seed(seed, postgres.as_deref())?;
            if trace {
                println!("The steps of seed {seed}:\n{}", passed.journal.join("\n"));
            }
            Ok(passed.tally)
        }) as Job
    });
    sweeps.chain(seeds)
}

impl Progress {
    fn record(&mut self, result: Result<Tally, Box<Failure>>) {
        match result {
            Ok(tally) => self.tally.merge(&tally),
            Err(failure) => {
                println!("{failure}\n");
                self.failures += 1;
            }
        }
        self.done += 1;
        if self.done.is_multiple_of(PROGRESS_EVERY) {
            eprintln!("{} done, {} failed", self.done, self.failures);
        }
    }
}

fn seeds(text: &str) -> Result<Range<u64>, String> {
    let number = |text: &str| text.parse::<u64>().map_err(|_| format!("{text:?} is not a seed"));
    let seeds = match text.split_once("..") {
        Some((from, to)) => number(from)?..number(to)?,
        None => number(text).map(|seed| seed..seed.saturating_add(1))?,
    };
    if seeds.is_empty() { Err(format!("{text} holds no seed")) } else { Ok(seeds) }
}
