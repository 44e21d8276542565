//! `rules` and `approvers`.

use super::names;
use super::people::PersonSection;
use crate::problem::{Place, Report, excerpt, suggest};
use crate::yaml::{Field, List, Named, section};
use crate::{Condition, Role, Rule, RuleAction};

const ONE_OF: &str = "give one of `deny`, `require` and `allow`";

section! {
    pub(crate) struct RuleSection {
        /// What holds and approvals call it. Default: rule-1, rule-2 and so on.
        name: String,
        /// A CEL condition over bot, tool, args, requester, computer and routine. Such calls are refused.
        deny: Condition,
        /// Such calls need approval, unless a rule denies them.
        require: Condition,
        /// Such calls need no approval, unless a rule requires it or denies them.
        allow: Condition,
    }
}

pub(crate) fn rules(field: &Field<List<RuleSection>>, report: &mut Report) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    for (number, (section, place)) in (1..).zip(field.items()) {
        let name = section.name.or(format!("rule-{number}"));
        names::check(&name, &section.name.place, report);
        if rules.iter().any(|rule| rule.name == name) {
            report.refuse(place, format!("a second rule is named `{}`", excerpt(&name)), "rename one");
        }
        rules.extend(rule(name, section, place, report));
    }
    rules
}

fn rule(name: String, section: &RuleSection, place: &Place, report: &mut Report) -> Option<Rule> {
    let keys = [
        (RuleAction::Deny, &section.deny),
        (RuleAction::Require, &section.require),
        (RuleAction::Allow, &section.allow),
    ];
    let mut written = keys.into_iter().filter(|(_, condition)| condition.written);
    match (written.next(), written.next()) {
        (Some((action, condition)), None) => {
            return Some(Rule { name, action, condition: condition.value.clone()? });
        }
        (Some((first, _)), Some((_, second))) => {
            let message = format!("cannot stand beside `{}`", first.word());
            report.refuse(&second.place, message, format!("{ONE_OF}, or write two rules"));
        }
        (None, _) => report.refuse(place, "this rule has no condition", ONE_OF),
    }
    None
}

/// Their keys in `people`.
pub(crate) fn approvers(
    field: &Field<List<String>>,
    people: &Field<Named<PersonSection>>,
    report: &mut Report,
) -> Vec<String> {
    let mut approvers = Vec::new();
    for (name, place) in field.items() {
        match people.entries().find(|(known, ..)| known.eq_ignore_ascii_case(name)) {
            Some((known, person, _)) if person.role.value == Some(Role::Guest) => {
                report.refuse(place, format!("`{}` is a guest", excerpt(known)), "make them a member");
            }
            Some((known, ..)) => approvers.push(known.to_owned()),
            None => {
                let hint = suggest(name, people.entries().map(|(known, ..)| known));
                report.refuse(place, format!("nobody in `people` is named `{}`", excerpt(name)), hint);
            }
        }
    }
    approvers
}
