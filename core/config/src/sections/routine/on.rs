//! The keys that say what sets a routine off.

use std::time::Duration;

use crate::Zone;
use baton_protocol::Name;

use super::RoutineSection;
use crate::problem::{Place, Report};
use crate::{On, RoutineId, Schedule};

const CHOICES: &str =
    "give one of `cron`, `every`, `at`, `webhook`, `messages`, `mailbox`, `holds` and `after`";

pub(super) fn resolve(
    section: &RoutineSection,
    place: &Place,
    bot: &str,
    zone: Zone,
    report: &mut Report,
) -> Option<On> {
    let keys = [
        ("cron", section.cron.written, &section.cron.place),
        ("every", section.every.written, &section.every.place),
        ("at", section.at.written, &section.at.place),
        ("webhook", section.webhook.written, &section.webhook.place),
        ("messages", section.messages.written, &section.messages.place),
        ("mailbox", section.mailbox.written, &section.mailbox.place),
        ("holds", section.holds.written && section.holds.value != Some(false), &section.holds.place),
        ("after", section.after.written, &section.after.place),
    ];
    let mut written = keys.into_iter().filter(|(_, written, _)| *written);
    let Some((key, _, key_place)) = written.next() else {
        report.refuse(place, "nothing sets this routine off", CHOICES);
        return None;
    };
    if let Some((_, _, second)) = written.next() {
        report.refuse(
            second,
            format!("cannot stand beside `{key}`"),
            format!("{CHOICES}, or write two routines"),
        );
        return None;
    }
    forbid_strays(section, key, report);

    let zone = Some(section.timezone.or(zone).name());
    let schedule = match key {
        "cron" => Schedule::cron(section.cron.get()?, zone),
        "every" => Schedule::every(section.every.value?),
        "at" => Schedule::once(section.at.get()?, zone),
        "webhook" => return section.webhook.value.clone().map(On::Webhook),
        "messages" => return Some(On::Messages { room: Name::new(section.messages.get()?.to_lowercase()) }),
        "mailbox" => return section.mailbox.value.clone().map(On::Mailbox),
        "holds" => return Some(On::Holds),
        _ => return after(section, bot, report),
    };
    report
        .take(schedule.map_err(|hint| key_place.problem("is not a usable schedule", hint)))
        .map(On::Schedule)
}

fn forbid_strays(section: &RoutineSection, key: &str, report: &mut Report) {
    if !matches!(key, "cron" | "at") {
        section.timezone.forbid(report, "without `cron` or `at`");
    }
    if !matches!(key, "cron" | "every" | "at") {
        section.missed.forbid(report, "without `cron`, `every` or `at`");
    }
    if key == "mailbox" {
        section.private_to.forbid(report, "beside `mailbox`");
    }
    if key != "after" {
        section.wait.forbid(report, "without `after`");
    }
    if !matches!(key, "webhook" | "messages" | "mailbox" | "holds") {
        let when = "without `webhook`, `messages`, `mailbox` or `holds`";
        section.when.forbid(report, when);
        section.batch.forbid(report, when);
        section.changed.forbid(report, when);
        section.triage.forbid(report, when);
    }
}

fn after(section: &RoutineSection, bot: &str, report: &mut Report) -> Option<On> {
    let hint = "list routines like [inbox/report, calendar/report]";
    if section.after.get()?.is_empty() {
        report.refuse(&section.after.place, "is empty", hint);
    }
    let mut routines = Vec::new();
    for (text, place) in section.after.items() {
        match routine_id(text, bot) {
            Ok(id) if routines.contains(&id) => {
                report.refuse(place, format!("`{id}` is listed twice"), "remove one")
            }
            Ok(id) => routines.push(id),
            Err(message) => report.refuse(place, message, hint),
        }
    }
    Some(On::After { routines, wait: section.wait.or(Duration::from_secs(15 * 60)) })
}

/// A bare name is one of `bot`'s own routines.
pub(super) fn routine_id(text: &str, bot: &str) -> Result<RoutineId, String> {
    let text = text.to_lowercase();
    if text.contains('/') { text.parse() } else { Ok(RoutineId { bot: Name::new(bot), name: text }) }
}
