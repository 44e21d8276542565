//! The table, and the raw figures behind it.

use std::fmt::{self, Display};
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::machine::Machine;
use crate::measures::Measure;
use crate::peers;

/// What one measure found.
pub struct Taken {
    pub rows: Vec<Row>,
    pub raw: Value,
}

pub struct Row {
    measure: String,
    unit: &'static str,
    ours: f64,
    /// What it is compared with.
    others: Vec<(String, f64)>,
    target: Option<Target>,
}

/// A ratio of our figure to the best of the others.
#[derive(Clone, Copy)]
pub enum Target {
    OneIn(f64),
    Within(f64),
    AtLeast(f64),
}

impl Row {
    pub fn new(measure: impl Into<String>, ours: f64, unit: &'static str) -> Self {
        Self { measure: measure.into(), unit, ours, others: Vec::new(), target: None }
    }

    pub fn against(mut self, other: impl Into<String>, figure: f64) -> Self {
        self.others.push((other.into(), figure));
        self
    }

    pub fn against_peers(self, peers: &[peers::Figures], figure: impl Fn(&peers::Figures) -> f64) -> Self {
        peers.iter().fold(self, |row, peer| row.against(peer.name, figure(peer)))
    }

    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    fn result(&self) -> String {
        let others = self.others.iter().map(|(_, figure)| *figure);
        let (Some(target), Some(least), Some(most)) =
            (self.target, others.clone().reduce(f64::min), others.reduce(f64::max))
        else {
            return String::new();
        };
        let (met, ratio) = match target {
            Target::OneIn(parts) => (self.ours * parts <= least, format!("1/{}", Figure(least / self.ours))),
            Target::Within(times) => (self.ours <= least * times, format!("{}×", Figure(self.ours / least))),
            Target::AtLeast(times) => (self.ours >= most * times, format!("{}×", Figure(self.ours / most))),
        };
        format!("{}: {ratio}", if met { "met" } else { "**missed**" })
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = match self.target {
            None => String::new(),
            Some(Target::OneIn(parts)) => format!("1/{parts} or less"),
            Some(Target::Within(times)) => format!("within {times}×"),
            Some(Target::AtLeast(times)) => format!("{times}× or more"),
        };
        let amount = |figure| format!("{} {}", Figure(figure), self.unit).trim_end().to_owned();
        let others: Vec<_> =
            self.others.iter().map(|(name, figure)| format!("{name}: {}", amount(*figure))).collect();
        let (measure, ours) = (&self.measure, amount(self.ours));
        writeln!(f, "| {measure} | {target} | {ours} | {} | {} |", others.join("; "), self.result())
    }
}

/// About three significant digits.
pub struct Figure(pub f64);

impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = [100.0, 10.0].iter().filter(|bound| self.0.abs() < **bound).count();
        write!(f, "{:.decimals$}", self.0)
    }
}

/// With commas between the thousands.
pub fn count(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}

pub struct Report {
    machine: Machine,
    short: bool,
    rows: String,
    raw: Map<String, Value>,
    took: Duration,
}

impl Report {
    pub fn new(machine: Machine, short: bool) -> Self {
        Self { machine, short, rows: String::new(), raw: Map::new(), took: Duration::ZERO }
    }

    pub fn add(&mut self, measure: Measure, took: Duration, taken: Result<Taken>) {
        let seconds = took.as_secs();
        let raw = match taken {
            Ok(Taken { rows, raw }) => {
                let rows: String = rows.iter().map(Row::to_string).collect();
                eprintln!("{rows}  {measure} took {seconds} s");
                self.rows += &rows;
                json!({ "seconds": seconds, "figures": raw })
            }
            Err(error) => {
                eprintln!("  {measure} FAILED: {error:#}");
                self.rows += &format!("| `{measure}` | | | | **failed** |\n");
                json!({ "seconds": seconds, "error": format!("{error:#}") })
            }
        };
        self.raw.insert(measure.to_string(), raw);
        self.took += took;
    }

    pub fn has_failure(&self) -> bool {
        self.raw.values().any(|raw| raw.get("error").is_some())
    }

    pub fn markdown(&self) -> String {
        let Machine { hardware, versions, load } = &self.machine;
        let run = if self.short { "The short run, whose figures are only a rough guide," } else { "The run" };
        format!(
            "| Measure | Target | Baton | Against | Result |\n|---|---|---|---|---|\n{}\n\
             Hardware: {hardware}.\nVersions: {versions}.\n{run} took {} s, and began at a load of {load}.\n",
            self.rows,
            self.took.as_secs()
        )
    }

    pub fn save(&self, folder: &Path, peers: Option<&Vec<peers::Figures>>) -> Result<()> {
        let raw =
            json!({ "machine": self.machine, "short": self.short, "measures": self.raw, "peers": peers });
        fs::write(folder.join("figures.json"), format!("{raw:#}\n"))?;
        Ok(fs::write(folder.join("table.md"), self.markdown())?)
    }
}
