//! `SKILL.md`, and the keys that name skills.
//!
//! Skills are written for many programs, few of which hold them to the specification. So a file is refused
//! only if it cannot be used, and unknown keys are left alone.

use std::collections::BTreeMap;

use super::BotFile;
use crate::Skill;
use crate::fleet::split;
use crate::problem::{Place, Problem, Report, excerpt, suggest};
use crate::source::SkillFolders;
use crate::yaml::{self, Field, Node, Value};

const DESCRIBING_WORDS: usize = 30;

pub(crate) fn skills(
    found: &SkillFolders,
    bots: &[Field<BotFile>],
    report: &mut Report,
) -> BTreeMap<String, Skill> {
    for Problem { file, message, hint, .. } in &found.warnings {
        report.warn(&Place::file(file), message, hint);
    }
    let mut skills = BTreeMap::new();
    for (name, folder) in &found.folders {
        let place = &folder.place;
        let Some(text) = report.take(folder.text.clone()) else { continue };
        let mut skill = read(text.clone(), place).unwrap_or_else(|Problem { message, hint, .. }| {
            report.warn(place, format!("{message}, so its first words describe it"), hint);
            described_by_its_text(name, text)
        });
        if !Skill::is_name(name) {
            report.warn(place, "its folder's name is not a valid one", format!("use {}", Skill::NAME_RULE));
        } else if skill.name != *name {
            report.warn(
                &place.child("name"),
                "is not the folder's name, which counts",
                format!("write `name: {name}`"),
            );
        }
        if let Some((end, _)) = skill.description.char_indices().nth(Skill::MAX_DESCRIPTION) {
            skill.description.truncate(end);
            report.warn(&place.child("description"), "is cut at 1024 characters", "shorten it");
        }
        skills.insert(name.clone(), Skill { name: name.clone(), files: folder.files.clone(), ..skill });
    }
    for bot in bots.iter().filter_map(Field::get) {
        check_grants(bot, found, report);
    }
    skills
}

fn check_grants(bot: &BotFile, found: &SkillFolders, report: &mut Report) {
    let of_routines =
        || bot.routines.items().filter_map(|(routine, _)| Some((routine.skill.get()?, &routine.skill.place)));
    for (name, place) in bot.skills.items().chain(of_routines()) {
        match name.strip_prefix(Skill::STORED) {
            Some(stored) if Skill::is_name(stored) => {}
            Some(_) => report.refuse(place, "is not a skill's name", format!("it has {}", Skill::NAME_RULE)),
            None if !found.folders.contains_key(name) => {
                let (name, nearest) =
                    (excerpt(name), suggest(name, found.folders.keys().map(String::as_str)));
                let hint = format!("{nearest} (for an approved draft, write `{}{name}`)", Skill::STORED);
                report.refuse(place, format!("there is no skills/{name}/SKILL.md"), hint);
            }
            None if bot.skills.items().all(|(granted, _)| granted != name) => {
                report.refuse(
                    place,
                    format!("this bot does not have `{name}`"),
                    "add it to the bot's `skills`",
                );
            }
            None => {}
        }
    }
}

impl Skill {
    /// A `SKILL.md` that has no folder, held to the specification. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if text.contains('\0') {
            return Err("holds zero bytes".to_owned());
        }
        let skill = read(text, &Place::default()).map_err(|it| format!("{}: {}", it.message, it.hint))?;
        if !Self::is_name(&skill.name) {
            return Err(format!("needs a `name` of {}", Self::NAME_RULE));
        }
        if skill.description.chars().count() > Self::MAX_DESCRIPTION {
            return Err(format!("needs a `description` of at most {} characters", Self::MAX_DESCRIPTION));
        }
        Ok(skill)
    }

    /// The text of a `SKILL.md`.
    pub fn compose(name: &str, description: &str, body: &str) -> String {
        let [name, description] = [name, description].map(|text| serde_json::Value::from(one_line(text)));
        format!("---\nname: {name}\ndescription: {description}\n---\n\n{}\n", body.trim())
    }
}

fn read(text: String, place: &Place) -> Result<Skill, Problem> {
    let hint = "start it with a `name` and a `description` between two lines of `---`";
    let (front, _) = split(&text).ok_or_else(|| place.on_line(1).problem("has no front matter", hint))?;
    let parsed = yaml::parse(front, place).map(|root| root.value);
    let field = |key: &str| match &parsed {
        Ok(Value::Map(entries)) => {
            // Lower case sorts last, and wins.
            match entries.iter().rfind(|(written, _)| written.eq_ignore_ascii_case(key)) {
                Some((_, Node { value: Value::Text(text), .. })) => one_line(text),
                _ => String::new(),
            }
        }
        _ => as_written(front, key),
    };
    // What stands above the front matter may be YAML too.
    let field = |key| {
        Some(field(key))
            .filter(|found| !found.is_empty() || front.trim_start().starts_with("---"))
            .unwrap_or_else(|| as_written(front, key))
    };
    let (name, description) = (field("name"), field("description"));
    if description.is_empty() {
        return Err(place.on_line(1).problem("has no `description`", "say what it does and when to use it"));
    }
    Ok(Skill { name, description, text, files: BTreeMap::new() })
}

fn described_by_its_text(name: &str, text: String) -> Skill {
    let mut skill = Skill { name: name.to_owned(), description: String::new(), text, files: BTreeMap::new() };
    let words = skill.body().split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
    skill.description = one_line(&words.take(DESCRIBING_WORDS).collect::<Vec<_>>().join(" "));
    skill
}

/// For front matter that is not YAML, mostly because of a line like `description: Use when: …`.
fn as_written(front: &str, key: &str) -> String {
    let mut lines = front.lines();
    let is_key = |(written, _): &(&str, &str)| written.eq_ignore_ascii_case(key);
    let Some((_, first)) = lines.find_map(|line| line.split_once(':').filter(is_key)) else {
        return String::new();
    };
    let first = Some(first).filter(|first| !first.trim_start().starts_with(['|', '>']));
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with(char::is_whitespace));
    let value = one_line(&first.into_iter().chain(rest).collect::<Vec<_>>().join(" "));
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.unwrap_or(&value).to_owned()
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
