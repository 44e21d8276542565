//! What `baton bots` prints.

use baton_service::api::{BotChange, BotDetail, BotRevisionView, BotView, Deletion, InForce};

use crate::output::{line, or_dash, table};

/// Starts the comment by which an edit says what it was made to.
pub const VERSION_LINE: &str = "# baton: version";
const HEADING: &str = "# baton: ";
const DESCRIPTION_CHARS: usize = 50;

pub fn listing(bots: &[BotView]) -> String {
    if bots.is_empty() {
        return "No bots. `baton bots create NAME --instructions TEXT` makes one.".to_owned();
    }
    let rows = bots.iter().map(|bot| {
        let state = match (bot.in_force, &bot.paused) {
            (InForce::Deleted, _) => "deleted",
            (_, Some(_)) => "paused",
            _ => "active",
        };
        let description = line(&bot.description, DESCRIPTION_CHARS);
        [bot.name.to_string(), state.to_owned(), origin(bot), or_dash(bot.model.as_ref()), description]
    });
    let mut lines = table(["NAME", "STATE", "IN FORCE", "MODEL", "DESCRIPTION"], rows);
    lines.extend(bots.iter().filter_map(hidden_change).map(|note| format!("\n{note}")));
    lines.join("\n")
}

fn origin(bot: &BotView) -> String {
    match (bot.in_force, &bot.file) {
        (InForce::File, file) => or_dash(file.as_ref()),
        (_, Some(file)) => format!("store (revision {}), over {file}", or_dash(bot.revision)),
        (_, None) => format!("store (revision {})", or_dash(bot.revision)),
    }
}

fn hidden_change(bot: &BotView) -> Option<String> {
    let (name, file) = (&bot.name, bot.file.as_ref().filter(|_| bot.file_changed)?);
    Some(format!(
        "{file} has changed, to no effect. `baton bots reset {name} --dry-run` shows how it differs."
    ))
}

/// YAML that `edit --yaml` takes back.
pub fn definition(BotDetail { bot, yaml, .. }: &BotDetail) -> String {
    let mut heading =
        vec![format!("{VERSION_LINE} {}", bot.version), format!("{HEADING}in force: {}", origin(bot))];
    heading.extend(hidden_change(bot).map(|note| format!("{HEADING}{note}")));
    heading.extend(yaml.is_none().then(|| format!("{HEADING}{} is deleted", bot.name)));
    format!("{}\n{}", heading.join("\n"), yaml.as_deref().unwrap_or_default())
}

/// The version that the heading names, and the YAML without the heading.
pub fn without_heading(text: &str) -> (Option<String>, String) {
    let version =
        text.lines().find_map(|line| line.strip_prefix(VERSION_LINE)).map(|rest| rest.trim().to_owned());
    (version, text.split_inclusive('\n').filter(|line| !line.starts_with(HEADING)).collect())
}

pub fn change(BotChange { bot, revision, diff, notes }: &BotChange) -> String {
    let outcome = match revision {
        Some(id) => format!("Saved as revision {id}. `baton bots undo {bot}` goes a step back."),
        None if diff.is_empty() => "There is nothing to change.".to_owned(),
        None => "Nothing was saved.".to_owned(),
    };
    let notes: String = notes.iter().map(|note| format!("{note}\n")).collect();
    format!("{diff}\n{notes}{outcome}").trim_start().to_owned()
}

pub fn history(revisions: &[BotRevisionView]) -> String {
    let each = revisions.iter().map(|BotRevisionView { id, action, by, proposed_by, at, diff, .. }| {
        let proposed = proposed_by.as_ref().map(|bot| format!(", as {bot} proposed")).unwrap_or_default();
        format!("Revision {id}: {} by {by}{proposed}, at {at}\n{diff}", action.word())
    });
    Some(each.collect::<Vec<_>>().join("\n"))
        .filter(|text| !text.is_empty())
        .unwrap_or("No changes.".to_owned())
}

pub fn deletion(deletion: &Deletion) -> String {
    let tasks = deletion.tasks.iter().map(|task| format!("{}: {}", task.id, line(&task.goal, 100)));
    let touched = deletion.touched.iter().map(ToString::to_string);
    let parts: [(&str, Vec<String>); 4] = [
        ("Goes", deletion.goes.clone()),
        ("Stays", deletion.stays.clone()),
        ("Open tasks, which are stopped and reported to whoever waits on them", tasks.collect()),
        ("Shared files and logins that it touched", touched.collect()),
    ];
    let parts = parts.iter().filter(|(_, items)| !items.is_empty());
    parts
        .map(|(heading, items)| format!("{heading}:\n- {}", items.join("\n- ")))
        .collect::<Vec<_>>()
        .join("\n\n")
}
