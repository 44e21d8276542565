//! What has stopped, waits or is broken, and what to do about it. The console, `!status` and `doctor` all show this.

use std::collections::BTreeSet;
use std::time::Duration;

use baton_config::Fleet;
use baton_kernel::ledger::{self, Exhausted, Scope};
use baton_kernel::runtime::Runtime;
use baton_ports::text;
use baton_store::{HoldTarget, Reader, Result, Run, RunId, RunState, Wait};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Status;

/// A model's refusal is looked for among this many of the newest runs, for this long.
const RECENT_RUNS: u32 = 200;
const RECENT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TroubleKind {
    Halt,
    Budget,
    Model,
    Pause,
    Computer,
    Connection,
    Delivery,
    Mcp,
    Files,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trouble {
    pub kind: TroubleKind,
    /// One sentence.
    pub what: String,
    /// What the other side said. Only admins are told.
    pub cause: Option<String>,
    /// How many runs wait for its end.
    pub waiting: usize,
    pub remedy: String,
    /// The bot or the person whom alone it concerns.
    pub bot: Option<String>,
    pub person: Option<String>,
}

impl Trouble {
    fn new(kind: TroubleKind, what: String, remedy: &str) -> Self {
        Self { kind, what, cause: None, waiting: 0, remedy: remedy.to_owned(), bot: None, person: None }
    }

    fn because(self, cause: Option<&String>) -> Self {
        Self { cause: cause.map(|cause| text::line(cause, 400)), ..self }
    }
}

impl std::fmt::Display for Trouble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.cause {
            Some(cause) => {
                let stop = if cause.ends_with(['.', '?', '!']) { "" } else { "." };
                write!(f, "{}: {cause}{stop}", self.what.trim_end_matches('.'))?;
            }
            None => f.write_str(&self.what)?,
        }
        if self.waiting > 0 {
            write!(f, " Runs that wait: {}.", self.waiting)?;
        }
        write!(f, " {}", self.remedy)
    }
}

pub(super) async fn read(runtime: &Runtime, reader: &mut Reader, status: &Status) -> Result<Vec<Trouble>> {
    let (fleet, mut all) = (runtime.snapshot().fleet.clone(), Vec::new());
    let now = fleet.timezone.at(runtime.clock.now());
    if let Some(halt) = reader.holds().await?.iter().find(|hold| hold.target == HoldTarget::Everything) {
        let (what, waiting) = (
            format!("{} halted the fleet.", halt.placed_by),
            reader.runs_waiting_for(Wait::Hold).await?.len(),
        );
        all.push(Trouble {
            waiting,
            ..Trouble::new(TroubleKind::Halt, what, "Nothing starts until the hold `all` is released.")
        });
    }
    let held_back = reader.runs_waiting_for(Wait::Budget).await?;
    for Exhausted { scope, name, spent, limit, renews } in ledger::exhausted(reader, &fleet, now).await? {
        let (bot, person) = match scope {
            Scope::Bot(bot) => (Some(bot), None),
            Scope::Person(person) => (None, Some(person)),
            _ => (None, None),
        };
        let is_its = |run: &&Run| person.is_none() && bot.as_ref().is_none_or(|bot| run.bot.as_str() == bot);
        let what = format!("No further call fits in {name}: {spent} of {limit} is spent.");
        let remedy = format!("An admin can raise it. It renews at {}.", now.with(renews));
        all.push(Trouble {
            waiting: held_back.iter().filter(is_its).count(),
            bot,
            person,
            ..Trouble::new(TroubleKind::Budget, what, &remedy)
        });
    }
    let mut recent = reader.runs(None, RunId(i64::MAX), RECENT_RUNS).await?;
    recent.retain(|run| run.ended_at.is_some_and(|ended| now.time.since(ended) < RECENT));
    all.extend(models(&fleet, &recent, &reader.runs_waiting_for(Wait::Provider).await?));

    let paused = reader.runs_waiting_for(Wait::Paused).await?;
    for pause in reader.pauses().await? {
        let (what, waiting) = (
            format!("{} is paused, by {}.", pause.bot, pause.actor),
            paused.iter().filter(|run| run.bot == pause.bot).count(),
        );
        let remedy = "Its messages and routines wait until an admin resumes it.";
        all.push(Trouble {
            waiting,
            bot: Some(pause.bot.to_string()),
            ..Trouble::new(TroubleKind::Pause, what, remedy)
        });
    }
    let waiting = reader.runs_waiting_for(Wait::Computer).await?.len();
    let away = || {
        Trouble::new(
            TroubleKind::Computer,
            "A computer is away.".to_owned(),
            "`baton computer list` says which to start.",
        )
    };
    all.extend((waiting > 0).then(|| Trouble { waiting, ..away() }));
    for server in reader
        .mcp_states()
        .await?
        .iter()
        .filter(|it| it.problem.is_some() && fleet.mcp.contains_key(&it.name))
    {
        let what = format!("The MCP server {} is down.", server.name);
        all.push(Trouble::new(TroubleKind::Mcp, what, "It is tried again.").because(server.problem.as_ref()));
    }
    Ok(all.into_iter().chain(broken(status)).collect())
}

/// A model that has answered since is well again.
fn models(fleet: &Fleet, newest_first: &[Run], waiting: &[Run]) -> Vec<Trouble> {
    let model_of =
        |run: &Run| fleet.models.get(&fleet.bots.get(&run.bot)?.model).map(|model| model.name.as_str());
    let (mut all, mut judged) = (Vec::new(), BTreeSet::new());
    for model in BTreeSet::from_iter(waiting.iter().filter_map(model_of)) {
        let down = Trouble::new(
            TroubleKind::Model,
            format!("The model {model} does not answer."),
            "It is tried again by itself.",
        );
        all.push(Trouble {
            waiting: waiting.iter().filter(|run| model_of(run) == Some(model)).count(),
            ..down
        });
    }
    for run in newest_first
        .iter()
        .filter(|run| run.progress.is_turned_down || (run.state == RunState::Done && run.progress.steps > 0))
    {
        if let Some(model) =
            model_of(run).filter(|model| judged.insert(*model) && run.progress.is_turned_down)
        {
            let remedy = "Check its key and its name with `baton doctor`, and then ask again.";
            all.push(
                Trouble::new(
                    TroubleKind::Model,
                    format!("The model {model} turned its last call down."),
                    remedy,
                )
                .because(run.reason.as_ref()),
            );
        }
    }
    all
}

fn broken(status: &Status) -> impl Iterator<Item = Trouble> {
    let down = status.connections.iter().filter(|it| !it.live && it.problem.is_some()).map(|connection| {
        let what = format!("{} is down.", connection.name);
        Trouble::new(TroubleKind::Connection, what, "It is tried again, and replies wait.")
            .because(connection.problem.as_ref())
    });
    let undelivered = status.undelivered.iter().map(|cause| {
        Trouble::new(
            TroubleKind::Delivery,
            "A message was not delivered.".to_owned(),
            "It is not tried again.",
        )
        .because(Some(cause))
    });
    let unloaded = status.reload_problem.iter().map(|cause| {
        let what = "The last edit of the fleet was not loaded.".to_owned();
        Trouble::new(TroubleKind::Files, what, "The fleet runs on as it was before.").because(Some(cause))
    });
    down.chain(undelivered).chain(unloaded)
}
