//! What this process has committed since it started. Counting in the store would mean reading all of it.

mod metric;

use std::collections::BTreeMap;

use baton_config::Fleet;
use baton_kernel::runtime::{Feature, Runtime};
use baton_protocol::{Money, Name};
use baton_store::{Change, Charge, Run, RunState, Source, TaskEnding};

pub use self::metric::{Metric, MetricKind};

const CAUSES: [&str; 5] = ["message", "handoff", "task", "routine", "chore"];
const OUTCOMES: [&str; 5] = ["spoke", "silent", "failed", "stopped", "skipped"];
const ENDINGS: [TaskEnding; 4] =
    [TaskEnding::Done, TaskEnding::Failed, TaskEnding::TimedOut, TaskEnding::Stopped];

pub struct MetricsFeature;

impl Feature for MetricsFeature {
    fn on_commit(&self, runtime: &Runtime, changes: &[Change]) {
        runtime.local().of::<Tally>().count(changes);
    }
}

#[derive(Clone, Default)]
pub struct Tally {
    /// By bot, cause and outcome.
    wakes: BTreeMap<(Name, &'static str, &'static str), u64>,
    /// By bot and item.
    bought: BTreeMap<(Name, String), Bought>,
    messages: BTreeMap<&'static str, u64>,
    tasks: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Default)]
struct Bought {
    calls: u64,
    cost: Money,
    input: u64,
    cached: u64,
    output: u64,
}

impl Tally {
    pub fn count(&mut self, commit: &[Change]) {
        for change in commit {
            match change {
                Change::Run(run) if run.ended_at.is_some() => {
                    *self
                        .wakes
                        .entry((run.bot.clone(), run.cause.word(), outcome(run, commit)))
                        .or_default() += 1;
                }
                Change::Charged(charge) => self.charge(charge),
                Change::Message(_, message) => *self.messages.entry(message.source.word()).or_default() += 1,
                Change::Task(task) => {
                    task.ending.iter().for_each(|ending| *self.tasks.entry(ending.word()).or_default() += 1);
                }
                _ => {}
            }
        }
    }

    fn charge(&mut self, charge: &Charge) {
        let bought = self.bought.entry((charge.bot.clone(), charge.item.clone())).or_default();
        bought.calls += 1;
        bought.cost += charge.amount;
        bought.input += charge.input_tokens;
        bought.cached += charge.cached_tokens;
        bought.output += charge.output_tokens;
    }

    pub fn metrics(mut self, fleet: &Fleet) -> Vec<Metric> {
        self.start_at_zero(fleet);
        let counter = |name, help| Metric::new(MetricKind::Counter, name, help);
        let bought = |name, help, value: fn(&Bought) -> f64| {
            let samples =
                self.bought.iter().map(|((bot, item), bought)| ([bot.as_str(), item], value(bought)));
            counter(name, help).by(["bot", "item"], samples)
        };
        let wakes = self
            .wakes
            .iter()
            .map(|((bot, cause, outcome), runs)| ([bot.as_str(), cause, outcome], *runs as f64));
        let words = |counts: &BTreeMap<&'static str, u64>| -> Vec<_> {
            counts.iter().map(|(word, count)| ([*word], *count as f64)).collect()
        };
        vec![
            counter("wakes", "Runs that have ended").by(["bot", "cause", "outcome"], wakes),
            counter("messages", "Messages that were stored").by(["source"], words(&self.messages)),
            counter("tasks_ended", "Tasks that have ended").by(["ending"], words(&self.tasks)),
            bought("calls", "Model calls, and tool calls and platform fees that cost money", |all| {
                all.calls as f64
            }),
            bought("cost_dollars", "What they cost", |all| all.cost.dollars()),
            bought("input_tokens", "Tokens that models read, cached ones included", |all| all.input as f64),
            bought("cached_tokens", "Input tokens that came from a provider's cache", |all| {
                all.cached as f64
            }),
            bought("output_tokens", "Tokens that models wrote", |all| all.output as f64),
        ]
    }

    /// Prometheus sees no increase in a series that begins at 1, and so would miss each first failure.
    fn start_at_zero(&mut self, fleet: &Fleet) {
        for bot in fleet.bots.values() {
            for (cause, outcome) in
                CAUSES.into_iter().flat_map(|cause| OUTCOMES.map(|outcome| (cause, outcome)))
            {
                self.wakes.entry((bot.name.clone(), cause, outcome)).or_default();
            }
            if let Some(model) = fleet.models.get(&bot.model) {
                self.bought.entry((bot.name.clone(), format!("model:{}", model.name))).or_default();
            }
        }
        for ending in ENDINGS {
            self.tasks.entry(ending.word()).or_default();
        }
        for source in [Source::Person, Source::Bot, Source::Report, Source::Notice] {
            self.messages.entry(source.word()).or_default();
        }
    }
}

fn outcome(run: &Run, commit: &[Change]) -> &'static str {
    // A routine's report and a task's result are posted by code, as the run ends.
    let reports = |change: &Change| {
        matches!(change, Change::Message(_, message)
            if message.trigger_id == Some(run.trigger_id) && matches!(message.source, Source::Bot | Source::Report))
    };
    match run.state {
        RunState::Done if run.progress.said || commit.iter().any(reports) => "spoke",
        RunState::Done => "silent",
        other => other.word(),
    }
}
