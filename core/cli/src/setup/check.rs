//! `baton check`. It reads the fleet's files and the bots in its store, and asks Ollama, if
//! the fleet may use it, what it has. It contacts nothing else.

use baton_config::{Fleet, Routine};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use baton_config::{Bot, BotKind, DefaultModel, Environment, Loaded, On, OpenTo, Problem};
use baton_service::api::definition_notes;
use clap::Args;
use clap::builder::FalseyValueParser;
use serde_json::json;

use super::report::{self, count, locate};
use crate::flags::{Flags, FleetFlag};
use crate::terminal::{self, note};

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    flags: Flags,
    /// Print what was understood, with secrets masked, or the problems
    #[arg(long, env = "BATON_JSON", value_parser = FalseyValueParser::new())]
    json: bool,
    /// Also fail if `baton serve` would not start, for want of a model
    #[arg(long, env = "BATON_SERVE", value_parser = FalseyValueParser::new())]
    serve: bool,
}

impl Check {
    pub async fn run(mut self) -> Result<ExitCode> {
        self.flags = self.flags.seeing_store().await;
        let folder = self.flags.fleet.folder();
        let loaded = match self.flags.fleet.load(&Environment::current().allowing_embedded()) {
            Ok(loaded) => loaded,
            Err(problems) => return self.refuse(&problems),
        };
        let unaffordable = super::budget::unaffordable(&loaded.fleet);
        if !unaffordable.is_empty() {
            return self.refuse(&unaffordable);
        }
        for warning in &loaded.warnings {
            note(&format!("warning: {}", locate(warning, folder)));
        }
        if self.json {
            terminal::out(&format!("{:#}\n", loaded.fleet.to_json()))?;
        } else {
            summarise(&loaded, folder);
        }
        let recipe = self.flags.fleet.recipe(&Environment::current())?;
        let overrides = definition_notes(recipe, self.flags.fleet.revisions.clone());
        if self.json {
            overrides.iter().for_each(|line| note(line))
        } else {
            rows("Store", overrides)
        }
        if let Some(need) = serve_needs(&self.flags.fleet, &loaded) {
            if self.json {
                note(&need)
            } else {
                say!("\n{need}")
            }
            return Ok(if self.serve { ExitCode::FAILURE } else { ExitCode::SUCCESS });
        }
        Ok(ExitCode::SUCCESS)
    }

    fn refuse(&self, problems: &[Problem]) -> Result<ExitCode> {
        let folder = self.flags.fleet.folder();
        if self.json {
            terminal::out(&format!("{:#}\n", json!({ "problems": problems })))?;
        } else {
            problems.iter().for_each(|problem| note(&locate(problem, folder)));
            note(&format!(
                "\n{} in {}.",
                count(problems.len(), "problem", "problems"),
                report::fleet_name(folder)
            ));
        }
        Ok(ExitCode::FAILURE)
    }
}

/// `serve` does not fall back to the embedded model, and its loader says what would do.
pub fn serve_needs(fleet: &FleetFlag, loaded: &Loaded) -> Option<String> {
    if loaded.default_model != DefaultModel::Embedded {
        return None;
    }
    let problems = fleet.load(&Environment::current()).err()?;
    Some(format!("`baton serve` needs a model: {}", problems.first()?.hint))
}

fn summarise(loaded: &Loaded, folder: Option<&Path>) {
    let fleet = &loaded.fleet;
    say!("No problems in {}.\n", report::fleet_name(folder));
    rows("Bots", fleet.bots.values().map(bot));
    rows(
        "Rooms",
        fleet.rooms.values().map(|room| {
            let bots: Vec<_> = room.bots.iter().map(|bot| bot.as_str()).collect();
            let channels =
                room.channels.iter().map(|channel| format!("; in {}:{}", channel.platform, channel.id));
            format!(
                "{}: {}; led by {}{}",
                room.name,
                bots.join(", "),
                room.lead,
                channels.collect::<String>()
            )
        }),
    );
    rows(
        "Models",
        report::models_in_use(fleet).map(|(name, config)| {
            let origin = if name == "default" { report::origin(loaded.default_model) } else { None };
            let fallback = config.fallback.as_ref().map(|fallback| format!("falls back to {fallback}"));
            let parts: Vec<_> =
                [Some(report::model(config)), origin, fallback].into_iter().flatten().collect();
            format!("{name}: {}", parts.join(", "))
        }),
    );
    rows("Runs", fleet.bots.values().flat_map(schedules));
    rows(
        "Reports",
        fleet
            .bots
            .values()
            .flat_map(|bot| bot.routines.iter().map(move |routine| landing(fleet, bot, routine))),
    );
    rows("Search", fleet.search.iter().map(|engine| engine.url.to_string()));
    let people = match fleet.people.len() {
        0 => "none listed, so in a chat all but Slack's full members are guests".to_owned(),
        listed => format!("{listed} listed"),
    };
    rows("People", [people]);
    rows("Budget", [format!("{} a day, {} a trigger", fleet.budget.per_day, fleet.budget.per_trigger)]);
}

fn bot(bot: &Bot) -> String {
    let mut parts = vec![format!("{}: model {}", bot.name, bot.model)];
    parts.extend((bot.kind == BotKind::Mention).then(|| "mention agent".to_owned()));
    parts.extend((bot.kind == BotKind::Research).then(|| "research panel".to_owned()));
    parts.extend((!bot.routines.is_empty()).then(|| count(bot.routines.len(), "routine", "routines")));
    parts.extend((!bot.tools.is_empty()).then(|| format!("tools {}", bot.tools.join(", "))));
    parts.extend((bot.open_to == OpenTo::Anyone).then(|| "open to anyone".to_owned()));
    parts.extend(bot.connections.iter().map(|connection| format!("on {}", connection.platform())));
    parts.join("; ")
}

fn schedules(bot: &Bot) -> impl Iterator<Item = String> {
    bot.routines.iter().filter_map(|routine| {
        let On::Schedule(schedule) = &routine.on else { return None };
        let most = count(schedule.most_per_day() as usize, "run", "runs");
        Some(format!("{}/{}: {schedule}; at most {most} a day", bot.name, routine.name))
    })
}

/// Where a routine's reports go while every account is up.
fn landing(fleet: &Fleet, bot: &Bot, routine: &Routine) -> String {
    let in_direct = |name: &str| {
        let (platform, owner) = fleet.ways_to(fleet.people.get(name)?, &bot.name).into_iter().next()?;
        Some(format!("to {name} on {platform}, from {owner}'s account"))
    };
    let only_in_console = |chat: &str| {
        format!("only to the inbox and the chat with {chat} in the console, which notify nobody")
    };
    let place = match routine.report_to.as_deref() {
        Some(name) if let Some(room) = fleet.rooms.get(name) => {
            match fleet.ways_into(room, &bot.name).first() {
                Some((channel, _)) => {
                    let people =
                        routine.notify.clone().unwrap_or_else(|| fleet.admins().map(str::to_owned).collect());
                    let is_there = |name: &String| {
                        fleet.people.get(name).is_some_and(|it| it.accounts.contains_key(&channel.platform))
                    };
                    let mentioned: Vec<String> = people.into_iter().filter(is_there).collect();
                    format!(
                        "to {channel}, and mentions {}",
                        if mentioned.is_empty() { "nobody".to_owned() } else { mentioned.join(", ") }
                    )
                }
                None => fleet.admins().find_map(in_direct).filter(|_| routine.notify.is_none()).map_or_else(
                    || only_in_console(name),
                    |direct| {
                        format!(
                            "to the chat with {name} in the console, and if it is not read there {direct}"
                        )
                    },
                ),
            }
        }
        Some(name) => in_direct(name).unwrap_or_else(|| only_in_console(bot.name.as_str())),
        None => fleet.admins().find_map(in_direct).unwrap_or_else(|| only_in_console(bot.name.as_str())),
    };
    format!("{}/{}: {place}", bot.name, routine.name)
}

fn rows(heading: &str, rows: impl IntoIterator<Item = String>) {
    for (heading, row) in std::iter::once(heading).chain(std::iter::repeat("")).zip(rows) {
        say!("{heading:8}{row}");
    }
}
