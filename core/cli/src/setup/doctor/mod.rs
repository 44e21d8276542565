//! `baton doctor`: tries every outside part that the fleet depends on, side by side.

mod computers;
mod connections;
mod models;
mod web;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use baton_config::{Environment, Fleet, Loaded, ModelApi, Problems};
use baton_protocol::{Finding, Severity};
use baton_service::api::Diagnosis;
use clap::Args;
use clap::builder::FalseyValueParser;
use futures::future::join_all;
use serde_json::json;

use super::report::{self, count, locate};
use super::{budget, check, git};
use crate::flags::{Flags, FleetFlag};
use crate::terminal::{self, note};

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    flags: Flags,
    /// Print the findings as JSON
    #[arg(long, env = "BATON_JSON", value_parser = FalseyValueParser::new())]
    json: bool,
}

impl Doctor {
    pub async fn run(mut self) -> Result<ExitCode> {
        self.flags = self.flags.seeing_store().await;
        let loaded = self.flags.fleet.load(&Environment::current().allowing_embedded());
        let fleet = loaded.as_ref().ok().map(|loaded| &loaded.fleet);
        let mut checks = vec![diagnosis("fleet", files(&self.flags.fleet, &loaded))];
        let (connections, services) = tokio::join!(connections::test(&self.flags, fleet), services(fleet));
        checks.extend(connections.into_iter().chain(services));
        checks.extend(computers::test(&self.flags, fleet).await);

        let secrets = fleet.map(Fleet::secrets).unwrap_or_default();
        for finding in checks.iter_mut().flat_map(|check| &mut check.findings) {
            finding.text = secrets.iter().fold(finding.text.clone(), |text, secret| secret.scrub(&text));
        }
        let tally = |severity| {
            checks.iter().flat_map(|check| &check.findings).filter(|found| found.severity == severity).count()
        };
        let (problems, warnings) = (tally(Severity::Problem), tally(Severity::Warning));
        if self.json {
            terminal::out(&format!("{:#}\n", json!({ "ok": problems == 0, "checks": checks })))?;
        } else {
            for Diagnosis { name, findings } in &checks {
                say!("{name}");
                report::print_findings(findings);
            }
            say!("\n{}, {}.", count(problems, "problem", "problems"), count(warnings, "warning", "warnings"));
        }
        Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn files(flag: &FleetFlag, loaded: &Result<Loaded, Problems>) -> Vec<Finding> {
    let folder = flag.folder();
    let mut findings = Vec::new();
    match loaded {
        Ok(loaded) => {
            let bots = count(loaded.fleet.bots.len(), "bot", "bots");
            findings.push(Finding::ok(format!("{} has {bots}", report::fleet_name(folder))));
            findings.extend(loaded.warnings.iter().map(|warning| Finding::warning(locate(warning, folder))));
            let unaffordable = budget::unaffordable(&loaded.fleet);
            findings.extend(unaffordable.iter().map(|problem| Finding::problem(locate(problem, folder))));
            findings.extend(check::serve_needs(flag, loaded).map(Finding::warning));
        }
        Err(problems) => {
            findings.extend(problems.iter().map(|problem| Finding::problem(locate(problem, folder))));
            findings.push(Finding::warning("what these files name is tested once they load"));
        }
    }
    findings.extend(folder.and_then(git::tracked_dotenv).map(Finding::warning));
    findings.extend(folder.and_then(readable_dotenv).map(Finding::warning));
    findings
}

#[cfg(unix)]
fn readable_dotenv(dir: &Path) -> Option<String> {
    let path = dir.join(git::DOTENV);
    let mode = std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?);
    (mode & 0o004 != 0).then(|| format!("every user may read {0}; run `chmod 600 {0}`", path.display()))
}

#[cfg(not(unix))]
fn readable_dotenv(_: &Path) -> Option<String> {
    None
}

async fn services(fleet: Option<&Fleet>) -> Vec<Diagnosis> {
    let Some(fleet) = fleet else { return Vec::new() };
    if report::models_in_use(fleet).any(|(_, config)| config.api != ModelApi::Embedded) {
        note(
            "Making two small calls to each model, and one to each search engine. That may cost a little, outside the budget.\n",
        );
    }
    let models = report::models_in_use(fleet).map(|(name, config)| async move {
        diagnosis(format!("model/{name}"), vec![models::test(config).await])
    });
    let (mut checks, search) = tokio::join!(join_all(models), web::search(fleet));
    checks.push(diagnosis("search", search));
    checks.push(diagnosis("browse", web::browse(fleet)));
    checks
}

fn diagnosis(name: impl Into<String>, findings: Vec<Finding>) -> Diagnosis {
    Diagnosis { name: name.into(), findings }
}
