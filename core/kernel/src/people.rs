//! Who someone is to the fleet.

use baton_config::Zone;
use baton_config::{Bot, Fleet, OpenTo, Person, Role};
use baton_ports::text;
use baton_protocol::{Author, Platform};
use baton_store::{Priority, Requester, Trigger};

use crate::api_chat::PLATFORM;

const MAX_NAME: usize = 60;

/// The terminal and the admin's token.
pub fn admin() -> Requester {
    Requester { person: "admin".to_owned(), name: "admin".to_owned(), role: Role::Admin, account: None }
}

/// The admin, or an admin or a member in `people`, as the API knows them.
pub fn named(fleet: &Fleet, name: &str) -> Option<Requester> {
    let listed = identify(fleet, &PLATFORM.into(), &Author::person(name, name));
    Some(if name == admin().person { admin() } else { listed }).filter(|found| found.role >= Role::Member)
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
