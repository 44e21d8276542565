//! The namespace that bots and rooms share.

use std::collections::{BTreeMap, BTreeSet};

use baton_protocol::Name;

use super::BotFile;
use crate::problem::{Place, Report, excerpt, suggest};
use crate::yaml::Field;

/// `baton` signs the fleet's own notices, and `all` reads as everyone in a mention.
pub(super) const RESERVED: [&str; 2] = ["baton", "all"];
const MAX_LENGTH: usize = 32;

/// The bots' names, including those of bots that have some other problem.
pub(crate) struct Roster {
    files: BTreeMap<String, String>,
    deleted: BTreeSet<String>,
    /// False when a bot's name could not be read, so that any name might be a bot's.
    complete: bool,
}

pub(crate) fn roster(bots: &[Field<BotFile>], deleted: &BTreeSet<String>, report: &mut Report) -> Roster {
    let mut roster = Roster { files: BTreeMap::new(), deleted: deleted.clone(), complete: true };
    for file in bots {
        let Some((name, place)) = file.get().and_then(|bot| Some((bot.name.get()?, &bot.name.place))) else {
            roster.complete = false;
            continue;
        };
        check(name, place, report);
        if roster.is_free(name, place, report) {
            roster.files.insert(name.to_lowercase(), place.file.clone());
        }
    }
    roster
}

impl Roster {
    /// Refuses `name` if a bot has it.
    pub fn is_free(&self, name: &str, place: &Place, report: &mut Report) -> bool {
        let Some(file) = self.files.get(&name.to_lowercase()) else { return true };
        report.refuse(
            place,
            format!("`{}` is already the name of the bot in {file}", excerpt(name)),
            "rename one",
        );
        false
    }

    /// The bot that `name` refers to, in any letter case.
    pub fn bot(&self, name: &str, place: &Place, report: &mut Report) -> Name {
        let name = name.to_lowercase();
        if self.deleted.contains(&name) {
            let hint = format!("remove it here, or bring it back with `baton bots undo {name}`");
            report.warn(place, format!("`{name}` is deleted, and is left out"), hint);
        } else if self.complete && !self.files.contains_key(&name) {
            let hint = suggest(&name, self.files.keys().map(String::as_str));
            report.refuse(place, format!("no bot is named `{}`", excerpt(&name)), hint);
        }
        Name::new(name)
    }
}

/// Refuses a name that would not be safe in a URL or a mention.
pub(super) fn check(name: &str, place: &Place, report: &mut Report) {
    if RESERVED.contains(&name) {
        report.refuse(place, format!("the name `{name}` is reserved"), "choose another");
    } else if !is_valid(name) {
        let tidied = name.to_lowercase().replace(' ', "-");
        let hint = if is_valid(&tidied) {
            format!("names are lower case, without spaces; did you mean `{tidied}`?")
        } else {
            format!(
                "use up to {MAX_LENGTH} of a-z, 0-9, - and _; start with a letter, end with a letter or digit"
            )
        };
        report.refuse(place, format!("`{}` cannot be a name", excerpt(name)), hint);
    }
}

fn is_valid(name: &str) -> bool {
    name.len() <= MAX_LENGTH
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with(['-', '_'])
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'))
}
