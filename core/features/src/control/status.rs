//! How the fleet is doing.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use baton_config::{Mode, TriageConfig};
use baton_kernel::connections;
use baton_kernel::runtime::Runtime;
use baton_store::{HoldTarget, Reader};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::troubles::{self, Trouble, TroubleKind};
use crate::approvals::hold;
use crate::bots::BotSources;
use crate::routines::RoutineView;

const FAILURES_SHOWN: u32 = 3;
const FAILURES_SHOWN_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// How the fleet is doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub running: u64,
    pub queued: u64,
    pub waiting: u64,
    /// All that has stopped work or is broken.
    #[serde(default)]
    pub troubles: Vec<Trouble>,
    /// Messages on their way to a platform.
    pub unsent: u64,
    /// Why the latest messages that could not be delivered were not.
    pub undelivered: Vec<String>,
    pub connections: Vec<ConnectionStatus>,
    /// What holds up routines, and which of triage's decisions are not switched on.
    pub notes: Vec<String>,
    /// Why the fleet's files are not the ones in force.
    pub reload_problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConnectionStatus {
    /// `PLATFORM/BOT`.
    pub name: String,
    /// Signed in and caught up.
    pub live: bool,
    pub problem: Option<String>,
    /// What it did not understand since this process started, by kind.
    pub skipped: BTreeMap<String, u64>,
}

impl Status {
    /// Drops the texts that may quote the fleet's files, or tell of other people's work.
    pub fn keep_from_member(&mut self, person: &str) {
        self.troubles.retain(|trouble| {
            let is_for_admins =
                matches!(trouble.kind, TroubleKind::Delivery | TroubleKind::Files | TroubleKind::Mcp);
            !is_for_admins && trouble.person.as_ref().is_none_or(|whose| whose == person)
        });
        self.troubles.iter_mut().for_each(|trouble| trouble.cause = None);
        (self.undelivered, self.notes, self.reload_problem) = Default::default();
    }

    pub async fn read(runtime: &Runtime, reader: &mut Reader) -> baton_store::Result<Self> {
        let known = reader.connections().await?;
        let snapshot = runtime.snapshot();
        let connections = connections::configured(&snapshot.fleet).into_keys().map(|id| {
            let known = known.iter().find(|known| known.id == id);
            ConnectionStatus {
                name: id.to_string(),
                live: known.is_some_and(|known| known.live),
                problem: known.and_then(|known| known.problem.clone()),
                skipped: runtime.local().skipped.get(&id).cloned().unwrap_or_default(),
            }
        });
        let connections = connections.collect();
        let failed = reader.failed_sends(runtime.clock.now() - FAILURES_SHOWN_FOR, FAILURES_SHOWN).await?;
        let routines =
            RoutineView::all(reader, &snapshot.fleet, snapshot.fleet.timezone.at(runtime.clock.now()))
                .await?;
        let troubled = routines
            .iter()
            .filter_map(|view| Some(format!("{}/{}: {}", view.bot, view.name, view.trouble()?)));
        let mut notes: Vec<String> = troubled.collect();
        let mut holds = reader.holds().await?;
        holds.retain(|held| held.target != HoldTarget::Everything);
        notes.extend(holds.iter().map(|held| format!("Hold {}: {}.", held.name, hold::describe(held))));
        let pending = reader.pending_approvals().await?.len();
        notes.extend((pending > 0).then(|| format!("Approvals pending: {pending}.")));
        notes.extend(snapshot.fleet.triage.as_ref().and_then(triage_note));
        if runtime.local().roster.behind {
            notes.push("This replica takes no work: another has newer bots, rooms or routines.".to_owned());
        }
        notes.extend(BotSources::read(runtime, reader).await?.notes());
        let reload_problem = runtime.local().reload_problem.clone();
        let open = reader.open_runs().await?;
        let status = Self {
            troubles: Vec::new(),
            running: open.running,
            queued: open.queued,
            waiting: open.waiting,
            unsent: reader.count_open_sends().await?,
            undelivered: failed
                .into_iter()
                .map(|send| format!("{}: {}", send.connection, send.problem.unwrap_or_default()))
                .collect(),
            connections,
            notes,
            reload_problem,
        };
        Ok(Self { troubles: troubles::read(runtime, reader, &status).await?, ..status })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { running, queued, waiting, unsent, .. } = self;
        write!(f, "Fleet: {running} running, {queued} queued, {waiting} waiting, {unsent} to send.")?;
        self.troubles.iter().try_for_each(|trouble| write!(f, "\n{trouble}"))?;
        for ConnectionStatus { name, live, problem, skipped } in &self.connections {
            match problem {
                _ if *live => write!(f, "\n{name}: connected")?,
                Some(_) => continue,
                None => write!(f, "\n{name}: connecting")?,
            }
            if !skipped.is_empty() {
                write!(f, " ({} events not understood)", skipped.values().sum::<u64>())?;
            }
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

fn triage_note(triage: &TriageConfig) -> Option<String> {
    let decisions = [("wake", triage.wake), ("route", triage.route), ("topic", triage.topic)];
    let off = decisions
        .iter()
        .filter(|(_, mode)| *mode != Mode::On)
        .map(|(name, mode)| format!("{name} ({})", mode.word()));
    Some(off.collect::<Vec<_>>().join(", "))
        .filter(|off| !off.is_empty())
        .map(|off| format!("Triage is not yet on for: {off}."))
}
