//! A bot's `routines`, each taken alone. What they refer to is checked in `links`.

mod links;
mod on;

use crate::Zone;
use std::collections::BTreeSet;
use std::time::Duration;

use schemars::{Schema, json_schema};

use super::budget::{CapsSection, caps};
use super::tools::ToolName;
use super::{names, triage};
use crate::problem::{Place, Report, excerpt};
use crate::yaml::{Field, List, Node, Prose, Reader, Setting, Value, choice, section};
use crate::{Changed, Examples, Filter, Missed, On, Report as Reporting, Routine, RoutineAction, Template};

pub(crate) use links::{check_routines, pass_privacy_on};

choice!(Reporting { "always" => Always, "on_send" => OnSend });
choice!(Missed { "run_late" => RunLate, "skip" => Skip });

section! {
    pub(crate) struct RoutineSection {
        /// Unique among this bot's routines.
        name: String,
        /// Five fields, such as "0 9 * * 1-5".
        cron: String,
        /// An interval of at least 1m.
        every: Duration,
        /// Once, at a time such as 2027-01-31 09:00.
        at: String,
        /// For `cron` and `at`, such as Europe/Berlin. Default: the fleet's.
        timezone: Zone,
        /// What becomes of a time that passed while the fleet was down. Default: run_late.
        missed: Missed,
        /// A webhook named in fleet.yaml.
        webhook: String,
        /// A room whose messages set it off.
        messages: String,
        /// A person in `people`, whose new mail sets it off. It then works for them, and reports to them alone.
        mailbox: String,
        /// With true, each hold that is placed or released sets it off.
        holds: bool,
        /// The routines that it follows, each as BOT/NAME.
        after: List<String>,
        /// How long to wait for the rest of `after`. Default: 15m.
        wait: Duration,
        /// A CEL condition over `event` and `headers`.
        when: Filter,
        /// Gathers the events of this long into one run.
        batch: Duration,
        /// Drops an event for which this CEL expression has the same value as last time.
        changed: ChangedEntry,
        /// Examples of events that are and are not worth a wake.
        pub triage: ExamplesSection,
        /// What the bot is to do.
        prompt: Prose,
        /// One of the bot's skills, which each run is given in full. With it, `prompt` may be left out.
        pub skill: String,
        /// Text with {{ CEL }} holes, posted with no model call.
        template: Template,
        /// A room of the bot's, or a person. Default: the admin.
        report_to: String,
        /// A person for whom alone it works, as if they had made it in their DM. Default: that of `mailbox`.
        private_to: String,
        /// The people whom its reports in a room mention. Default: the admins.
        notify: List<String>,
        /// Whether the final text is posted. Default: always for a schedule, else on_send.
        report: Reporting,
        /// Some of the bot's tools. Default: all of them.
        tools: List<ToolName>,
        /// Its own caps.
        budget: CapsSection,
    }
    required: [name]
}

section! {
    pub(crate) struct ExamplesSection {
        /// Events that are worth a wake.
        wake: List<Prose>,
        /// Events that are not.
        skip: List<Prose>,
    }
}

section! {
    struct ChangedSection {
        /// A CEL expression that gives the event's state.
        state: Filter,
        /// A CEL expression that gives what the state belongs to, such as a branch.
        per: Filter,
    }
    required: [state]
}

/// A section, or its `state` alone.
#[derive(Clone)]
struct ChangedEntry(Changed);

impl Setting for ChangedEntry {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        if let Value::Text(_) = node.value {
            return Some(Self(Changed { state: Filter::read(node, place, reader)?, per: None }));
        }
        let section = ChangedSection::read(node, place, reader)?;
        let state = section.state.require(reader.report, "give an expression, like event.status")?;
        Some(Self(Changed { state, per: section.per.value }))
    }

    fn schema() -> Schema {
        json_schema!({ "anyOf": [Filter::schema(), ChangedSection::schema()] })
    }
}

/// `granted` is `None` when the bot's own tools could not be read.
pub(super) fn routines(
    field: &Field<List<RoutineSection>>,
    bot: &str,
    granted: Option<&BTreeSet<&str>>,
    zone: Zone,
    report: &mut Report,
) -> Vec<Routine> {
    let mut taken = BTreeSet::new();
    let routines = field.items().filter_map(|(section, place)| {
        if let Some(name) = section.name.get() {
            names::check(name, &section.name.place, report);
            if !taken.insert(name) {
                let message = format!("this bot already has a routine named `{}`", excerpt(name));
                report.refuse(&section.name.place, message, "rename one");
            }
        }
        routine(section, place, bot, granted, zone, report)
    });
    routines.collect()
}

fn routine(
    section: &RoutineSection,
    place: &Place,
    bot: &str,
    granted: Option<&BTreeSet<&str>>,
    zone: Zone,
    report: &mut Report,
) -> Option<Routine> {
    let name = section.name.require(report, "give it a short name, like standup");
    let on = on::resolve(section, place, bot, zone, report);
    let action = action(section, report);
    let tools = tools(section, granted, report);
    let triage = section.triage.get().map(|examples| {
        if !examples.wake.written || examples.wake.get().is_some_and(Vec::is_empty) {
            report.refuse(&examples.wake.place, "has no examples", "list events that are worth a wake");
        }
        Examples {
            wake: triage::examples(&examples.wake, report),
            skip: triage::examples(&examples.skip, report),
        }
    });
    let (on, action) = (on?, action?);
    let always = matches!(on, On::Schedule(_)) || matches!(action, RoutineAction::Template(_));
    Some(Routine {
        name: name?,
        on,
        action,
        report_to: section.report_to.value.clone(),
        notify: section.notify.get().map(|_| section.notify.items().map(|(name, _)| name.clone()).collect()),
        private_to: section.mailbox.get().or(section.private_to.get()).cloned(),
        report: section.report.or(if always { Reporting::Always } else { Reporting::OnSend }),
        tools,
        when: section.when.value.clone(),
        batch: section.batch.value,
        changed: section.changed.get().map(|entry| entry.0.clone()),
        triage,
        skill: section.skill.value.clone(),
        missed: section.missed.or(Missed::RunLate),
        budget: caps(&section.budget),
    })
}

fn action(section: &RoutineSection, report: &mut Report) -> Option<RoutineAction> {
    if section.template.written && !section.prompt.written {
        section.tools.forbid(report, "with `template`, which calls no model");
        section.skill.forbid(report, "with `template`, which calls no model");
        if section.report.value == Some(Reporting::OnSend) {
            report.refuse(&section.report.place, "a template is always posted", "remove it");
        }
        return section.template.value.clone().map(RoutineAction::Template);
    }
    section.template.forbid(report, "beside `prompt`");
    if section.skill.written && !section.prompt.written {
        return Some(RoutineAction::Prompt("Follow the skill.".to_owned()));
    }
    let hint = "say what the bot is to do, or give a `template` to post without a model";
    let prompt = section.prompt.require(report, hint)?.0;
    if prompt.is_empty() {
        report.refuse(&section.prompt.place, "is empty", hint);
    }
    Some(RoutineAction::Prompt(prompt))
}

fn tools(
    section: &RoutineSection,
    granted: Option<&BTreeSet<&str>>,
    report: &mut Report,
) -> Option<Vec<String>> {
    section.tools.get()?;
    let mut tools = BTreeSet::new();
    for (ToolName(tool), place) in section.tools.items() {
        if granted.is_some_and(|granted| !granted.contains(tool)) {
            let hint = "a routine can only narrow the grant; add it to the bot's `tools`, or remove it here";
            report.refuse(place, format!("this bot does not have `{tool}`"), hint);
        }
        tools.insert((*tool).to_owned());
    }
    Some(tools.into_iter().collect())
}
