//! Who someone is to the fleet.

use baton_config::RoutineId;
use baton_config::Zone;
use baton_config::{Bot, Fleet, OpenTo, Person, Role};
use baton_ports::text;
use baton_protocol::UserId;
use baton_protocol::{Author, Platform};
use baton_store::{Priority, Requester, Trigger};

use crate::api_chat::PLATFORM;

const MAX_NAME: usize = 60;

/// Whoever has the terminal or the admin's token. Where `people` lists one admin, that is who they are.
pub fn operator(fleet: &Fleet) -> Requester {
    fleet.sole_admin().map_or_else(admin, |name| Requester {
        person: name.to_owned(),
        name: name.to_owned(),
        ..admin()
    })
}

/// The fleet itself, and an operator who is not known by name.
pub fn admin() -> Requester {
    Requester { person: "admin".to_owned(), name: "admin".to_owned(), role: Role::Admin, account: None }
}

/// The admin, or an admin or a member in `people`, as the API knows them.
pub fn named(fleet: &Fleet, name: &str) -> Option<Requester> {
    Some(if name == admin().person { admin() } else { listed(fleet, name) })
        .filter(|found| found.role >= Role::Member)
}

/// Someone in `people`, whatever their role.
pub fn listed(fleet: &Fleet, name: &str) -> Requester {
    identify(fleet, &PLATFORM.into(), &Author::person(name, name))
}

pub(crate) fn identify(fleet: &Fleet, platform: &Platform, author: &Author) -> Requester {
    let account = Some((platform.clone(), author.clone()));
    let is_theirs = |(name, person): &(&String, &Person)| match platform.as_str() {
        PLATFORM => author.id == name.as_str(),
        _ => person.accounts.get(platform) == Some(&author.id),
    };
    match fleet.people.iter().find(is_theirs) {
        Some((name, person)) => {
            Requester { person: name.clone(), name: name.clone(), role: person.role, account }
        }
        None => {
            let name = text::line(&author.name, MAX_NAME);
            // Anyone can call themselves anything, but not pass for someone whom the fleet knows.
            let name = if name.is_empty() || is_taken(fleet, &name) {
                format!("{name} ({})", author.id)
            } else {
                name
            };
            Requester {
                person: format!("{platform}:{}", author.id),
                name: name.trim().to_owned(),
                role: if author.is_member { Role::Member } else { Role::Guest },
                account,
            }
        }
    }
}

fn is_taken(fleet: &Fleet, name: &str) -> bool {
    let known = fleet
        .people
        .keys()
        .map(String::as_str)
        .chain(fleet.bots.values().flat_map(|bot| [bot.name.as_str(), bot.shown_name()]));
    known.chain(["admin", "baton"]).any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether they have the terminal or the admin's token.
pub fn is_operator(who: &Requester) -> bool {
    who.account.is_none() && who.role == Role::Admin
}

/// Their id on a platform, if the fleet knows one.
pub(crate) fn account_on(fleet: &Fleet, person: &str, platform: &Platform) -> Option<UserId> {
    match fleet.people.get(person) {
        Some(listed) => listed.accounts.get(platform).cloned(),
        None => person.split_once(':').filter(|(on, _)| *on == platform.as_str()).map(|(_, id)| id.into()),
    }
}

/// Those who are told what concerns the fleet as a whole.
pub fn admins(fleet: &Fleet) -> Vec<String> {
    let listed: Vec<String> = fleet.admins().map(str::to_owned).collect();
    if listed.is_empty() { vec![admin().person] } else { listed }
}

/// Those who may approve.
pub fn approvers(fleet: &Fleet, admins_only: bool) -> Vec<String> {
    if admins_only || fleet.approvers.is_empty() { admins(fleet) } else { fleet.approvers.clone() }
}

/// Whom a chain's news is for.
pub(crate) fn concerned(fleet: &Fleet, trigger: &Trigger) -> Vec<String> {
    match trigger.routine.as_ref().and_then(|id| id.parse::<RoutineId>().ok()) {
        Some(id) if trigger.requester == admin() => told_by(fleet, &id),
        _ => vec![trigger.requester.person.clone()],
    }
}

/// Whom the reports of a routine in the files are for.
pub fn told_by(fleet: &Fleet, id: &RoutineId) -> Vec<String> {
    let routine = fleet.bots.get(&id.bot).and_then(|bot| bot.routines.iter().find(|it| it.name == id.name));
    let person = routine.and_then(|it| it.report_to.clone()).filter(|name| fleet.people.contains_key(name));
    let named = person.map(|person| vec![person]).or_else(|| routine?.notify.clone());
    named.unwrap_or_else(|| admins(fleet))
}

/// A chain never gains trust, but loses it when its requester is demoted.
pub fn role_now(fleet: &Fleet, requester: &Requester) -> Role {
    match &requester.account {
        Some((platform, author)) => identify(fleet, platform, author).role.min(requester.role),
        None => requester.role,
    }
}

pub fn may_talk_to(bot: &Bot, role: Role) -> bool {
    role >= Role::Member || bot.open_to == OpenTo::Anyone
}

/// How a chain ranks, both in the queue and for the day's money.
pub fn priority(trigger: &Trigger) -> Priority {
    match (&trigger.routine, trigger.requester.role) {
        (Some(_), _) => Priority::Background,
        (None, Role::Guest) => Priority::Guest,
        (None, _) => Priority::Member,
    }
}

/// Theirs in `people`, else that of their profile, else the fleet's.
pub fn zone(fleet: &Fleet, requester: &Requester) -> Zone {
    let listed = fleet.people.get(&requester.person).and_then(|person| person.timezone);
    let of_profile = || requester.account.as_ref()?.1.timezone.as_ref()?.parse().ok();
    listed.or_else(of_profile).unwrap_or(fleet.timezone)
}
