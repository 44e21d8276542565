//! `people`.

use super::mail::{self, MailboxSection};
use std::collections::BTreeMap;

use crate::Zone;
use baton_protocol::{Platform, UserId};

use super::budget::{CapsSection, caps};
use super::connections::PlatformName;
use super::names::{RESERVED, Roster};
use crate::problem::{Place, Report, excerpt};
use crate::yaml::{Field, Named, choice, section};
use crate::{Caps, Person, Role};

choice!(Role { "admin" => Admin, "member" => Member, "guest" => Guest });

section! {
    pub(crate) struct PersonSection {
        /// Default: member.
        pub role: Role,
        /// Their member id, such as U012AB3CD.
        slack: String,
        /// Their user id, such as "@owner:example.org".
        matrix: String,
        /// Their numeric user id.
        discord: String,
        /// Their numeric user id, which is not their handle.
        x: String,
        /// Their e-mail address.
        email: String,
        /// Their own mailbox, which routines with `mailbox` then read.
        pub mailbox: MailboxSection,
        /// Such as Asia/Shanghai. Default: that of their Slack profile, or else the fleet's.
        timezone: Zone,
        /// Their own caps. Default: `budget.per_person`.
        budget: CapsSection,
    }
}

pub(crate) fn people(
    field: &Field<Named<PersonSection>>,
    roster: &Roster,
    per_person: Caps,
    report: &mut Report,
) -> BTreeMap<String, Person> {
    let mut people = BTreeMap::new();
    let mut holders = BTreeMap::new();
    for (name, section, place) in field.entries() {
        if name.trim().is_empty()
            || name.contains(char::is_control)
            || RESERVED.contains(&&*name.to_lowercase())
        {
            report.refuse(place, format!("`{}` cannot be a person's name", excerpt(name)), "choose another");
        }
        // A message's `from` is a person or a bot, so the two must differ.
        roster.is_free(name, place, report);

        let mut accounts = BTreeMap::new();
        for (platform, account) in [
            (PlatformName::Slack, &section.slack),
            (PlatformName::Matrix, &section.matrix),
            (PlatformName::Discord, &section.discord),
            (PlatformName::X, &section.x),
            (PlatformName::Email, &section.email),
        ] {
            let Some(id) = account.get() else { continue };
            check_user_id(platform, id, &account.place, report);
            let id = if platform == PlatformName::Email { id.to_lowercase() } else { id.clone() };
            if let Some(other) = holders.insert((platform.word(), id.clone()), name) {
                let message = format!("this account is also listed for {}", excerpt(other));
                report.refuse(&account.place, message, "list each account under one person");
            }
            accounts.insert(Platform::new(platform.word()), UserId::new(id));
        }
        let own = caps(&section.budget);
        let budget = Caps {
            per_day: own.per_day.or(per_person.per_day),
            per_month: own.per_month.or(per_person.per_month),
        };
        people.insert(
            name.to_owned(),
            Person {
                role: section.role.or(Role::Member),
                accounts,
                mailbox: section
                    .mailbox
                    .get()
                    .and_then(|it| mail::mailbox(it, &section.email, report))
                    .map(crate::Connection::Mailbox),
                timezone: section.timezone.value,
                budget,
            },
        );
    }
    people
}

/// A handle in place of an id would never match, and its owner would silently be a guest.
pub(super) fn check_user_id(platform: PlatformName, id: &str, place: &Place, report: &mut Report) {
    let numeric = id.chars().all(|c| c.is_ascii_digit());
    let (valid, hint) = match platform {
        PlatformName::Slack => {
            (is_slack_id(id), "copy the member id from their profile; it reads like U012AB3CD")
        }
        PlatformName::Matrix => {
            (matrix_server(id).is_some(), "write it like \"@name:example.org\", in quotes")
        }
        PlatformName::Discord => (numeric, "turn on Developer Mode in Discord, then use Copy User ID"),
        PlatformName::Email => (mail::is_mail_address(id), "write it like owner@example.org"),
        PlatformName::X => (numeric, "give the account's numeric id; a handle can change hands"),
    };
    if !valid {
        report.refuse(place, format!("`{}` is not a user id on {}", excerpt(id), platform.word()), hint);
    }
}

pub(super) fn is_slack_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_uppercase())
        && id.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'))
}

/// The server's name in `@user:server`.
pub(super) fn matrix_server(id: &str) -> Option<&str> {
    let (user, server) = id.strip_prefix('@')?.split_once(':')?;
    (!user.is_empty() && !server.is_empty() && !id.contains(' ') && !server.contains(['/', '@']))
        .then_some(server)
}
