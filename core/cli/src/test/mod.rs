//! `baton test`: plays scenarios against the fleet's files, each in a throw-away store.
//!
//! A `scenario` is played on a `stage`, whose model and outside tools follow a `script`. What each
//! step led to is held against its expectations in `check`.

mod check;
mod report;
mod save;
pub(crate) mod scenario;
mod script;
mod site;
mod stage;
mod workspace;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context as _, Result, bail};
use baton_config::{Fleet, ModelApi};
use clap::Args;
use clap::builder::FalseyValueParser;

use crate::flags::{Flags, STAND_IN};
use crate::output::Output;
use crate::talk::first_try;
use crate::terminal;
use report::{Failure, Outcome, Report};
use scenario::Scenario;
use script::Mode;
use stage::Stage;

/// In the fleet's folder, whose loader reads no subfolder but `skills`.
const FOLDER: &str = "tests";
const SCRIPTED_CONTEXT: u32 = 128_000;
const MAX_DEPTH: usize = 8;

/// What `baton init` writes beside the starter fleet.
pub const STARTER: [(&str, &str); 2] = [
    ("tests/memory.yaml", include_str!("../../../../bots/tests/memory.yaml")),
    ("tests/research.yaml", include_str!("../../../../bots/tests/research.yaml")),
];

#[derive(Args)]
pub struct Test {
    /// Scenario files, or folders of them [default: tests/ in the fleet's folder]
    paths: Vec<PathBuf>,
    /// Ask the fleet's own models, which costs money, in place of each step's `model`
    #[arg(long, env = "BATON_REAL", value_parser = FalseyValueParser::new())]
    real: bool,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, env = "BATON_JUNIT", value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Save this stored run's chain as a scenario, at the path given or else in tests/
    #[arg(long, env = "BATON_SAVE", value_name = "RUN")]
    save: Option<i64>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

impl Test {
    pub async fn run(self) -> Result<ExitCode> {
        let fleet = self.fleet()?;
        let folder = self.flags.fleet.folder().map(|fleet| fleet.join(FOLDER));
        if let Some(run) = self.save {
            let file = match self.paths.as_slice() {
                [] => folder.unwrap_or_default().join(format!("run-{run}.yaml")),
                [file] => file.clone(),
                _ => bail!("--save writes one file, but several paths were given"),
            };
            save::save(&self.flags, &fleet, run, &file).await?;
            return self
                .output
                .show(&serde_json::json!({ "saved": file }), |_| format!("Saved {}", file.display()));
        }

        let mut files = Vec::new();
        let usual = folder.filter(|folder| self.paths.is_empty() && folder.is_dir());
        for path in self.paths.iter().chain(&usual) {
            gather(path, MAX_DEPTH, &mut files).with_context(|| format!("cannot read {}", path.display()))?;
        }
        if files.is_empty() {
            bail!(
                "found no scenario. Write one in {FOLDER}/ in the fleet's folder, or save a run with --save RUN"
            );
        }
        let embedded = fleet.models.iter().filter(|(name, model)| {
            model.api == ModelApi::Embedded && fleet.bots.values().any(|bot| bot.model == **name)
        });
        // These stay loaded from one scenario to the next.
        let mut loaded = Vec::new();
        for (_, model) in embedded {
            first_try::download(model).await?;
            loaded.push(baton_embedded::connect(model));
        }
        let mut outcomes = Vec::new();
        for file in files {
            let outcome = self.outcome(&fleet, &file).await;
            if !self.output.json {
                terminal::out(&terminal::printable(&outcome.to_string())).ok();
            }
            outcomes.push(outcome);
        }
        let report = Report::of(outcomes);
        self.output.show(&report, Report::summary)?;
        if let Some(file) = &self.junit {
            std::fs::write(file, report.junit())
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(if report.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn fleet(&self) -> Result<Fleet> {
        let (mut fleet, scripted) =
            (self.flags.fleet.load_without_keys()?, !self.real || self.save.is_some());
        // A script must play the same whichever model the machine happens to offer.
        for model in fleet.models.values_mut().filter(|_| scripted) {
            if model.api == ModelApi::Embedded {
                (model.api, model.context) = (ModelApi::OpenaiChat, SCRIPTED_CONTEXT);
            }
            (model.tools, model.small) = (true, false);
        }
        let lacks_key = |name: &&String| {
            fleet
                .models
                .get(*name)
                .and_then(|model| model.key.as_ref())
                .is_some_and(|key| key.expose().contains(STAND_IN))
        };
        match fleet.bots.values().map(|bot| &bot.model).find(lacks_key) {
            Some(model) if !scripted => {
                bail!("--real needs the key of the model `{model}`, which is not set; `baton check` names it")
            }
            _ => Ok(fleet),
        }
    }

    /// A file that cannot be read is one failed scenario, and the others are still played.
    async fn outcome(&self, fleet: &Fleet, file: &Path) -> Outcome {
        let (began, stem) =
            (Instant::now(), file.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let mode = if self.real { Mode::Real } else { Mode::Scripted };
        let (name, Played { failures, posts, cost }) = match Scenario::read(file) {
            Ok(scenario) => {
                let played = play(&self.flags, fleet, &scenario, mode).await;
                let played =
                    played.unwrap_or_else(|error| Played::failed(Failure::new(1, format!("{error:#}"))));
                (scenario.name.unwrap_or(stem), played)
            }
            Err(failure) => (stem, Played::failed(failure)),
        };
        let (file, seconds) = (file.display().to_string(), began.elapsed().as_secs_f64());
        Outcome { file, name, passed: failures.is_empty(), failures, posts, seconds, cost }
    }
}

#[derive(Default)]
struct Played {
    /// Of the first step that has any, since the later ones build on it.
    failures: Vec<Failure>,
    posts: Vec<String>,
    cost: f64,
}

impl Played {
    fn failed(failure: Failure) -> Self {
        Self { failures: vec![failure], ..Self::default() }
    }
}

async fn play(flags: &Flags, fleet: &Fleet, scenario: &Scenario, mode: Mode) -> Result<Played> {
    let mut stage = Stage::open(flags, fleet, scenario, mode).await?;
    let (mut failures, mut posts) = (Vec::from_iter(stage.remember(scenario).await.err()), Vec::new());
    for step in &scenario.steps {
        if !failures.is_empty() {
            break;
        }
        match stage.play(step).await {
            Ok(seen) => {
                failures = check::step(step, &seen);
                posts.extend(seen.posts.into_iter().map(|post| post.text));
            }
            Err(error) => failures.push(Failure::at(step, format!("{error:#}"))),
        }
    }
    Ok(Played { failures, posts, cost: stage.close().await? })
}

/// In the order of their names. A path that is no folder is taken as it is.
fn gather(path: &Path, depth: usize, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    if !path.metadata()?.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let mut paths = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| !path.file_name().unwrap_or_default().to_string_lossy().starts_with(['.', '#', '~']));
    paths.sort();
    for path in paths {
        if path.is_dir() && depth > 0 {
            gather(&path, depth - 1, files)?;
        } else if path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml"))
        {
            files.push(path);
        }
    }
    Ok(())
}
