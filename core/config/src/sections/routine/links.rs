//! What routines refer to: webhooks, rooms, people and each other.
//!
//! This looks at what is written, not at what resolved, so that one fault makes one problem.

use crate::{Bot, On};
use std::collections::{BTreeMap, BTreeSet};

use baton_protocol::Name;

use super::RoutineSection;
use super::on::routine_id;
use crate::problem::{Place, Report, excerpt, suggest};
use crate::sections::{BotFile, FleetFile};
use crate::yaml::{Field, Named};
use crate::{Filter, Mode, RoutineId};

type Routines<'a> = BTreeMap<RoutineId, &'a RoutineSection>;

/// `fleet` is `None` when it could not be read.
pub(crate) fn check_routines(fleet: Option<&FleetFile>, bots: &[Field<BotFile>], report: &mut Report) {
    let mut routines = Routines::new();
    // False when some routine's name could not be read, so that any name might be its.
    let mut complete = true;
    for file in bots {
        let Some((bot, field)) = file.get().and_then(|file| Some((file.name.get()?, &file.routines))) else {
            complete = false;
            continue;
        };
        complete &= field.written == field.value.is_some();
        for item in field.value.iter().flatten() {
            let Some((name, section)) = item.get().and_then(|section| Some((section.name.get()?, section)))
            else {
                complete = false;
                continue;
            };
            routines
                .insert(RoutineId { bot: Name::new(bot.to_lowercase()), name: name.to_lowercase() }, section);
            if let Some(fleet) = fleet {
                check_source(section, fleet, report);
                check_report_to(section, bot, fleet, report);
                warn_of_catch_all(section, &item.place, fleet, report);
            }
        }
    }
    if complete {
        check_after(&routines, report);
    }
    refuse_circles(&routines, report);
}

/// `None` when the section could not be read.
fn names<T>(field: &Field<Named<T>>) -> Option<Vec<&str>> {
    (field.written == field.value.is_some())
        .then(|| field.value.iter().flatten().map(|(name, _)| name.as_str()).collect())
}

fn check_source(section: &RoutineSection, fleet: &FleetFile, report: &mut Report) {
    let room = section.messages.get().map(|room| room.to_lowercase());
    let lacks_mailbox =
        |name: &&str| fleet.people.entries().any(|(it, person, _)| it == *name && !person.mailbox.written);
    let with_mailbox =
        names(&fleet.people).map(|all| all.into_iter().filter(|name| !lacks_mailbox(name)).collect());
    let sources = [
        ("webhook", section.webhook.get(), &section.webhook.place, names(&fleet.webhooks)),
        ("room", room.as_ref(), &section.messages.place, names(&fleet.rooms)),
        ("person with a `mailbox`", section.mailbox.get(), &section.mailbox.place, with_mailbox),
        ("person", section.private_to.get(), &section.private_to.place, names(&fleet.people)),
    ];
    let notified =
        section.notify.items().map(|(name, place)| ("person", Some(name), place, names(&fleet.people)));
    for (kind, name, place, known) in sources.into_iter().chain(notified) {
        if let (Some(name), Some(known)) = (name, known)
            && !known.contains(&name.as_str())
        {
            report.refuse(
                place,
                format!("fleet.yaml has no {kind} named `{}`", excerpt(name)),
                suggest(name, known),
            );
        }
    }
}

fn check_report_to(section: &RoutineSection, bot: &str, fleet: &FleetFile, report: &mut Report) {
    let (Some(name), Some(rooms), Some(people)) =
        (section.report_to.get(), names(&fleet.rooms), names(&fleet.people))
    else {
        return;
    };
    let (place, shown) = (&section.report_to.place, excerpt(name));
    match (rooms.contains(&name.as_str()), people.contains(&name.as_str())) {
        (false, false) => {
            let hint = suggest(name, rooms.into_iter().chain(people));
            report.refuse(place, format!("fleet.yaml has no room or person named `{shown}`"), hint);
        }
        (true, true) => report.refuse(place, format!("`{shown}` is both a room and a person"), "rename one"),
        (true, false) => {
            let room = fleet.rooms.entries().find(|(room, ..)| room == name).map(|(_, room, _)| &room.bots);
            if room.is_some_and(|bots| {
                bots.value.is_some() && !bots.items().any(|(it, _)| it.eq_ignore_ascii_case(bot))
            }) {
                let hint = "add it to the room's `bots`, or report elsewhere";
                report.refuse(place, format!("`{}` is not in the room `{shown}`", excerpt(bot)), hint);
            }
        }
        (false, true) => {}
    }
}

fn warn_of_catch_all(section: &RoutineSection, place: &Place, fleet: &FleetFile, report: &mut Report) {
    let triaged =
        section.triage.written && fleet.triage.get().is_some_and(|it| it.wake.value == Some(Mode::On));
    if (section.webhook.written || section.messages.written || section.mailbox.written)
        && section.prompt.written
        && !section.changed.written
        && !triaged
        && section.when.get().is_none_or(Filter::matches_everything)
    {
        report.warn(
            if section.when.written { &section.when.place } else { place },
            "matches everything, so every event wakes a model",
            "narrow it with `when` or `changed`, or post a `template`",
        );
    }
}

fn followed<'a>(
    id: &'a RoutineId,
    section: &'a RoutineSection,
) -> impl Iterator<Item = (RoutineId, &'a Place)> {
    section.after.items().filter_map(|(text, place)| Some((routine_id(text, id.bot.as_str()).ok()?, place)))
}

fn check_after(routines: &Routines<'_>, report: &mut Report) {
    let known: Vec<_> = routines.keys().map(RoutineId::to_string).collect();
    for (other, place) in routines.iter().flat_map(|(id, section)| followed(id, section)) {
        if !routines.contains_key(&other) {
            let other = other.to_string();
            let hint = suggest(&other, known.iter().map(String::as_str));
            report.refuse(place, format!("no routine is named `{}`", excerpt(&other)), hint);
        }
    }
}

/// A depth-first walk, on a stack of its own since a chain may be long.
fn refuse_circles(routines: &Routines<'_>, report: &mut Report) {
    let mut seen = BTreeSet::new();
    for (start, section) in routines {
        if !seen.insert(start) {
            continue;
        }
        let mut path = vec![(start, followed(start, section))];
        while let Some((_, links)) = path.last_mut() {
            let Some((next, place)) = links.next() else {
                path.pop();
                continue;
            };
            let Some((next, section)) = routines.get_key_value(&next) else { continue };
            if seen.insert(next) {
                path.push((next, followed(next, section)));
            } else if let Some(first) = path.iter().position(|(id, _)| *id == next) {
                let circle =
                    path.iter().skip(first).map(|(id, _)| *id).chain([next]).map(RoutineId::to_string);
                let message =
                    format!("routines wait on each other: {}", circle.collect::<Vec<_>>().join(" → "));
                report.refuse(place, message, "remove one from `after`");
            }
        }
    }
}

/// A routine that follows one which is private to a person is given its results, and so is that person's too.
pub(crate) fn pass_privacy_on(bots: &mut BTreeMap<Name, Bot>, files: &[Field<BotFile>], report: &mut Report) {
    let mut owners = BTreeMap::<RoutineId, BTreeSet<String>>::new();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (bot, routine) in bots.values().flat_map(|bot| bot.routines.iter().map(move |it| (&bot.name, it)))
        {
            let mut own = BTreeSet::from_iter(routine.private_to.clone());
            if let On::After { routines, .. } = &routine.on {
                own.extend(routines.iter().filter_map(|id| owners.get(id)).flatten().cloned());
            }
            let id = RoutineId { bot: bot.clone(), name: routine.name.clone() };
            has_changed |= owners.insert(id, own.clone()).unwrap_or_default() != own;
        }
    }
    for file in files.iter().filter_map(Field::get) {
        let Some(bot) = file.name.get().and_then(|name| bots.get_mut(name.as_str())) else { continue };
        for routine in &mut bot.routines {
            let id = RoutineId { bot: bot.name.clone(), name: routine.name.clone() };
            let mut readers = owners.remove(&id).unwrap_or_default();
            let Some(owner) = readers.pop_first() else { continue };
            let section =
                file.routines.items().find(|(section, _)| section.name.get() == Some(&routine.name));
            if let (Some(other), Some((_, place))) =
                (readers.iter().chain(&routine.report_to).find(|it| **it != owner), section)
            {
                let message = format!("would show what is private to {owner} to {}", excerpt(other));
                report.refuse(
                    place,
                    message,
                    format!("have it report to {owner}, and follow nobody else's routine"),
                );
            }
            (routine.report_to, routine.private_to) = (Some(owner.clone()), Some(owner));
        }
    }
}
