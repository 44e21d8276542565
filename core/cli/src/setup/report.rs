//! Wording that the set-up commands share.

use std::path::{Component, Path};

use baton_config::{DefaultModel, Fleet, ModelApi, ModelConfig, Problem, TriageBackend};
use baton_protocol::{Finding, Severity};
use console::style;

use crate::flags::DEFAULT_FLEET;
use crate::terminal::{self, printable};

pub fn print_findings(findings: &[Finding]) {
    for finding in findings {
        let mark = match finding.severity {
            Severity::Ok => style("ok     ").green(),
            Severity::Warning => style("warning").yellow(),
            Severity::Problem => style("problem").red().bold(),
        };
        let text = printable(&finding.text).replace('\n', "\n         ");
        terminal::out(&format!("  {mark}  {text}\n")).ok();
    }
}

/// With the file's path from the working directory, which editors and terminals can open.
pub fn locate(problem: &Problem, folder: Option<&Path>) -> String {
    let folder = folder.filter(|folder| {
        *folder != Path::new(&problem.file) && !problem.file.starts_with(baton_config::IN_STORE)
    });
    let file = folder.unwrap_or(Path::new("")).join(&problem.file).display().to_string();
    Problem { file, ..problem.clone() }.to_string()
}

pub fn fleet_name(folder: Option<&Path>) -> String {
    folder.map_or("the built-in starter fleet".to_owned(), |dir| format!("the fleet in {}", dir.display()))
}

/// A command to copy, for the fleet in `dir`.
pub fn command(words: &str, dir: &Path) -> String {
    let parts = dir.components().filter(|part| *part != Component::CurDir);
    let written = dir.display().to_string();
    if parts.eq(Path::new(DEFAULT_FLEET).components()) {
        format!("baton {words}")
    } else if written.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        format!("baton {words} --fleet {written}")
    } else {
        format!("baton {words} --fleet '{}'", written.replace('\'', r"'\''"))
    }
}

pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// Those that a bot, the budget or triage names, and their fallbacks.
pub fn models_in_use(fleet: &Fleet) -> impl Iterator<Item = (&String, &ModelConfig)> {
    let named = fleet.bots.values().flat_map(|bot| bot.checker.iter().chain([&bot.model]));
    let triage = fleet.triage.iter().filter_map(|triage| match &triage.backend {
        TriageBackend::Model(name) => Some(name),
        TriageBackend::Embedded(_) => None,
    });
    let named = named.chain(&fleet.budget.cheaper_model).chain(triage);
    let fallback = |name: &&String| fleet.models.get(*name)?.fallback.as_ref();
    let used: Vec<_> = named.flat_map(|name| std::iter::successors(Some(name), fallback)).collect();
    fleet.models.iter().filter(move |(name, _)| used.contains(name))
}

pub fn model(config: &ModelConfig) -> String {
    match config.api {
        ModelApi::Embedded => format!("{}, embedded", config.name),
        _ => format!("{} at {}", config.name, config.url),
    }
}

/// Why `default` is the model that it is, unless the fleet says so itself.
pub fn origin(default: DefaultModel) -> Option<String> {
    match default {
        DefaultModel::Written | DefaultModel::Unused => None,
        DefaultModel::ProviderKey(variable) => Some(format!("since {variable} is set")),
        DefaultModel::Ollama => Some("since Ollama is installed".to_owned()),
        DefaultModel::Embedded => Some("for a first try in `baton chat` and `baton ask`".to_owned()),
    }
}
