//! `baton routines`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use baton_config::{Fleet, On, Routine};
use baton_protocol::{Name, Time};
use baton_service::Clock;
use baton_service::api::{DecisionId, EventView, FiringId, FiringView, Replay, RoutineOrder, RoutineView};
use clap::{Args, Subcommand};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Serialize;
use serde_json::json;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, Paging, anywhere, line, or_dash, table};

const CELL_CHARS: usize = 80;

#[derive(Args)]
#[command(mut_args = anywhere, after_help = "NAME is BOT/NAME, or a name that only one routine has.")]
pub struct Routines {
    #[command(subcommand)]
    action: Option<Action>,
    /// Show each schedule's next N times, from the fleet's files alone
    #[arg(long, env = "BATON_NEXT", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    next: Option<u16>,
    /// Count from this RFC 3339 time [default: now]
    #[arg(long, env = "BATON_FROM", value_name = "TIME", requires = "next")]
    from: Option<Time>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// Show how each routine stands, which is the default
    List,
    /// Pause a routine, or `all`. Its events wait
    Pause { name: String },
    /// Resume a routine, or `all`
    Resume { name: String },
    /// Run a routine now, once
    Run { name: String },
    /// Delete a routine that was made in a chat
    Delete { name: String },
    /// Show each time that a routine fired
    History {
        name: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a routine's events, with what was decided and why
    Events {
        name: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Put the latest 1,000 stored events through a filter, and show what would change
    Replay {
        name: String,
        /// The filter [default: the routine's, as the fleet's files have it now]
        #[arg(long, env = "BATON_WHEN", value_name = "CEL")]
        when: Option<String>,
    },
}

#[derive(Serialize)]
struct Upcoming {
    bot: Name,
    name: String,
    next: Vec<String>,
}

impl Routines {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { action, next, from, output, flags } = self;
        let (action, flags) = (action.unwrap_or(Action::List), flags.seeing_store().await);
        if let Some(count) = next {
            ensure!(matches!(action, Action::List), "--next goes with no subcommand");
            let from = from.unwrap_or_else(|| Clock::system().now());
            let upcoming = upcoming(&flags.fleet.load_without_keys()?, from, count.into());
            return output.show(&upcoming, |upcoming| calendar(upcoming));
        }
        Access::with(&flags, async |access| action.carry_out(access, &flags, output).await).await
    }
}

impl Action {
    async fn carry_out(self, access: &Access, flags: &Flags, output: Output) -> Result<ExitCode> {
        let (order, name, method, verb, done) = match self {
            Self::Pause { name } => (RoutineOrder::Pause, name, Method::POST, "/pause", "Paused"),
            Self::Resume { name } => (RoutineOrder::Resume, name, Method::POST, "/resume", "Resumed"),
            Self::Run { name } => (RoutineOrder::Run, name, Method::POST, "/run", "Set off"),
            Self::Delete { name } => (RoutineOrder::Delete, name, Method::DELETE, "", "Deleted"),
            Self::List => return list(access, output).await,
            Self::History { name, paging } => return history(access, &name, paging, output).await,
            Self::Events { name, paging } => return events(access, &name, paging, output).await,
            Self::Replay { name, when: None } => {
                return replay(access, &name, written_filter(flags, &name)?, output).await;
            }
            Self::Replay { name, when } => return replay(access, &name, when, output).await,
        };
        let ids = access
            .list(method, &path(&name, verb), &[], "routines", async |engine| {
                engine.order_routine(order, &name).await
            })
            .await?;
        access.note_if_idle();
        output.show(&ids, |ids| {
            if ids.is_empty() { "No routines.".to_owned() } else { format!("{done} {}.", ids.join(", ")) }
        })
    }
}

fn path(name: &str, verb: &str) -> String {
    format!("/v1/routines/{}{verb}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

async fn list(access: &Access, output: Output) -> Result<ExitCode> {
    let routines =
        access.list(Method::GET, "/v1/routines", &[], "routines", async |engine| engine.routines().await);
    let row = |routine: &RoutineView| {
        let paused = routine.paused.as_ref().map(|why| format!("paused, as {why}"));
        let events = routine.events.iter().map(|(outcome, count)| format!("{count} {outcome}"));
        [
            format!("{}/{}", routine.bot, routine.name),
            routine.on.clone(),
            line(&paused.or(routine.running.clone()).unwrap_or_else(|| "idle".to_owned()), CELL_CHARS),
            or_dash(routine.next.first()),
            or_dash(routine.last.as_ref().map(|last| format!("{} {}", last.time, last.state.word()))),
            events.collect::<Vec<_>>().join(", "),
        ]
    };
    output.show(&routines.await?, |routines| {
        if routines.is_empty() {
            "No routines.".to_owned()
        } else {
            table(["ROUTINE", "WHEN", "STATE", "NEXT", "LAST", "EVENTS"], routines.iter().map(row)).join("\n")
        }
    })
}

async fn history(access: &Access, name: &str, paging: Paging, output: Output) -> Result<ExitCode> {
    let firings = access
        .list(Method::GET, &path(name, "/history"), &paging.query(), "history", async |engine| {
            engine.routine_history(name, paging.before.map(FiringId), Some(paging.limit)).await
        })
        .await?;
    let row = |firing: &FiringView| {
        let FiringView { id, time, why, state, run, result } = firing;
        let result = line(result.as_deref().unwrap_or_default(), CELL_CHARS);
        [id.to_string(), time.clone(), state.word().to_owned(), or_dash(*run), line(why, CELL_CHARS), result]
    };
    output.show(&firings, |firings| {
        table(["ID", "TIME", "STATE", "RUN", "WHY", "RESULT"], firings.iter().map(row)).join("\n")
            + paging.hint(firings.iter().map(|firing| firing.id.0)).as_str()
    })
}

async fn events(access: &Access, name: &str, paging: Paging, output: Output) -> Result<ExitCode> {
    let events = access
        .list(Method::GET, &path(name, "/events"), &paging.query(), "events", async |engine| {
            engine.routine_events(name, paging.before.map(DecisionId), Some(paging.limit)).await
        })
        .await?;
    let row = |event: &EventView| {
        let EventView { id, time, event, outcome, why, .. } = event;
        [id.to_string(), time.clone(), outcome.word().to_owned(), line(event, CELL_CHARS), why.clone()]
    };
    output.show(&events, |events| {
        table(["ID", "TIME", "OUTCOME", "EVENT", "WHY"], events.iter().map(row)).join("\n")
            + paging.hint(events.iter().map(|event| event.id.0)).as_str()
    })
}

async fn replay(access: &Access, name: &str, when: Option<String>, output: Output) -> Result<ExitCode> {
    let replay = access
        .send(Method::POST, &path(name, "/replay"), json!({ "when": when }), async |engine| {
            engine.replay(name, when.as_deref(), None).await
        })
        .await?;
    output.show(&replay, |Replay { events, passed_before, passes_now, errors_now, changes }| {
        let rows = changes.iter().map(|change| {
            [&change.time, &change.before, &change.now, &change.event, &change.why].map(String::clone)
        });
        let changes = if changes.is_empty() {
            "Nothing would change.".to_owned()
        } else {
            table(["TIME", "BEFORE", "NOW", "EVENT", "WHY"], rows).join("\n")
        };
        format!(
            "Events: {events}. Passed before: {passed_before}. Would pass now: {passes_now}. \
             Errors now: {errors_now}.\n\n{changes}"
        )
    })
}

/// Read here, since the running fleet has not seen an edit that is fresh, broken or in a copy.
fn written_filter(flags: &Flags, name: &str) -> Result<Option<String>> {
    if flags.fleet.folder().is_none() {
        return Ok(None);
    }
    let fleet = flags.fleet.load_without_keys()?;
    let named = written(&fleet).find(|(bot, routine)| {
        name.eq_ignore_ascii_case(&routine.name)
            || name.eq_ignore_ascii_case(&format!("{bot}/{}", routine.name))
    });
    Ok(named.map(|(_, routine)| routine.when.as_ref().map_or("true", |when| when.source()).to_owned()))
}

fn written(fleet: &Fleet) -> impl Iterator<Item = (&Name, &Routine)> {
    fleet.bots.values().flat_map(|bot| bot.routines.iter().map(move |routine| (&bot.name, routine)))
}

/// A routine with no schedule has no times.
fn upcoming(fleet: &Fleet, from: Time, count: usize) -> Vec<Upcoming> {
    let one = |(bot, routine): (&Name, &Routine)| {
        let after = |time: &Time| match &routine.on {
            On::Schedule(schedule) => schedule.next_after(*time),
            _ => None,
        };
        let next = std::iter::successors(after(&from), after).take(count).map(|time| time.to_string());
        Upcoming { bot: bot.clone(), name: routine.name.clone(), next: next.collect() }
    };
    written(fleet).map(one).collect()
}

fn calendar(upcoming: &[Upcoming]) -> String {
    let mut times: Vec<[String; 2]> = Vec::new();
    for Upcoming { bot, name, next } in upcoming {
        times.extend(next.iter().map(|time| [time.clone(), format!("{bot}/{name}")]));
    }
    times.sort();
    if times.is_empty() {
        "Nothing is scheduled.".to_owned()
    } else {
        table(["TIME", "ROUTINE"], times).join("\n")
    }
}
