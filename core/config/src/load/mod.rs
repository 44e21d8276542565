//! The one validator.

pub(crate) mod stored;

use std::collections::{BTreeMap, BTreeSet};

use crate::problem::{Place, Problem, Problems, Report};
use crate::sections::{self, BotFile, DefaultModel, FleetFile, Models};
use crate::yaml::{self, Field, Reader};
use crate::{Environment, Fleet, SETTINGS, Settings, Source, Stored};

#[derive(Clone, Debug, PartialEq)]
pub struct Loaded {
    pub fleet: Fleet,
    /// What is allowed but probably not meant.
    pub warnings: Vec<Problem>,
    pub default_model: DefaultModel,
}

/// Validates a fleet and fills in its defaults, or gives every problem that it can find.
pub fn load(source: &Source, environment: &Environment) -> Result<Loaded, Problems> {
    load_beneath(&Stored::new(), source, environment)
}

pub(crate) fn load_beneath(
    stored: &Stored,
    source: &Source,
    environment: &Environment,
) -> Result<Loaded, Problems> {
    let mut report = Report::default();
    let environment = source.complete(environment, &mut report);
    let files = Files::read(stored, &mut Reader { source, environment: &environment, report: &mut report });
    let (mut fleet, default_model) = files.resolve(source, &environment, &mut report);
    stored::leave_out(&mut fleet, &files.deleted);
    Ok(Loaded { fleet, default_model, warnings: report.finish()? })
}

struct Files {
    fleet: Field<FleetFile>,
    bots: Vec<Field<BotFile>>,
    deleted: BTreeSet<String>,
}

impl Files {
    fn read(stored: &Stored, reader: &mut Reader<'_>) -> Self {
        let deleted =
            stored.iter().filter(|(_, text)| text.is_none()).map(|(name, _)| name.to_string()).collect();
        let mut files = Self { fleet: Field::absent(Place::file("fleet.yaml")), bots: Vec::new(), deleted };
        let (mut beneath, settings) = (BTreeMap::new(), Settings::of(stored));
        let laid = |mut root| {
            settings.lay_over(&mut root);
            root
        };
        for (name, text) in reader.source.yaml_files() {
            let place = Place::file(name);
            let root = text.and_then(|text| yaml::parse(text, &place));
            if !is_fleet_file(name) {
                match root.as_ref().ok().and_then(|root| stored::replaced(root, stored, reader)) {
                    Some(bot) => beneath.extend(root.map(|root| (bot, root))),
                    None => files.bots.push(read_file(root, place, reader)),
                }
            } else if files.fleet.written {
                let message = format!("is a second fleet file, beside {}", files.fleet.place.file);
                reader.report.refuse(&place, message, "merge the two");
            } else {
                files.fleet = read_file(root.map(laid), place, reader);
            }
        }
        if !files.fleet.written && !settings.is_empty() {
            files.fleet = read_file(Ok(laid(stored::settings::empty_file())), files.fleet.place, reader);
        }
        for (bot, text) in stored.iter().filter(|(name, _)| name.as_str() != SETTINGS) {
            files.bots.extend(text.as_ref().map(|text| stored::read(bot, text, beneath.get(bot), reader)));
        }
        if files.bots.is_empty() {
            let hint =
                "add a file with a `name` and `instructions`, or write a starter fleet with `baton init`";
            if files.fleet.written || !stored.is_empty() {
                reader.report.warn(&files.fleet.place, "the fleet has no bots", hint);
            } else {
                reader.report.refuse(&files.fleet.place, "is missing, and so are the bots' files", hint);
            }
        }
        files
    }

    /// What has a problem is left out, so the fleet is whole only if `report` stays clean.
    fn resolve(
        &self,
        source: &Source,
        environment: &Environment,
        report: &mut Report,
    ) -> (Fleet, DefaultModel) {
        let mut file = self.fleet.or(FleetFile::default());
        sections::adopt_rooms(&mut file.rooms, &self.bots, report);
        let file = &file;
        let unreadable = self.fleet.written && self.fleet.value.is_none();

        let spendable = sections::spendable(&file.budget);
        let mut models = Models::resolve(&file.models, unreadable, environment, spendable, report);
        let roster = sections::roster(&self.bots, &self.deleted, report);
        let timezone = file.timezone.or(crate::Zone::default());
        let mut bots = sections::bots(&self.bots, &roster, &mut models, timezone, report);
        sections::pass_privacy_on(&mut bots, &self.bots, report);
        let budget = sections::budget(&file.budget, &mut models, report);
        let triage = sections::triage(&file.triage, &mut models, environment, report);
        let reviewer = models.refer(&file.reviewer, report);
        sections::check_routines((!unreadable).then_some(file), &self.bots, report);
        if !unreadable {
            sections::refuse_idle_examples(file, &self.bots, report);
            sections::check_agent_grants(&file.agents, &self.bots, report);
            sections::check_mcp_grants(&file.mcp, &self.bots, report);
        }
        let (models, default_model) = models.finish();
        let computers = sections::computers((!unreadable).then_some(&file.computers), &self.bots, report);
        let fleet = Fleet {
            models,
            search: sections::search(&file.search, environment, report),
            web: sections::web(&file.web, report),
            mcp: sections::mcp(&file.mcp, report),
            agents: sections::agents(&file.agents, &computers, report),
            computers,
            browser: sections::browser(&file.browser),
            limits: sections::limits(&file.limits),
            people: sections::people(&file.people, &roster, budget.per_person, report),
            rooms: sections::rooms(&file.rooms, &roster, &bots, report),
            team_channels: sections::team_channels(&file.team_channels, report),
            webhooks: sections::webhooks(&file.webhooks, report),
            skills: sections::skills(&source.skills, &self.bots, report),
            rules: sections::rules(&file.rules, report),
            approvers: sections::approvers(&file.approvers, &file.people, report),
            reviewer,
            check_in: sections::check_in(&file.check_in),
            retention: sections::retention(&file.retention, report),
            transcription: sections::transcription(&file.transcription, environment, report),
            timezone,
            budget,
            encoder: sections::encoder(&file.encoder, triage.as_ref(), environment, report),
            triage,
            bots,
        };
        (fleet, default_model)
    }
}

pub(crate) fn is_fleet_file(name: &str) -> bool {
    matches!(name.to_lowercase().as_str(), "fleet.yaml" | "fleet.yml")
}

fn read_file<T: yaml::Setting>(
    root: Result<yaml::Node, Problem>,
    place: Place,
    reader: &mut Reader<'_>,
) -> Field<T> {
    match reader.report.take(root) {
        Some(root) => Field::read(&root, place.on_line(root.line), reader),
        None => Field { written: true, ..Field::absent(place) },
    }
}
