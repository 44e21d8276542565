//! `!hold` and `!release`.

use baton_kernel::error::Result;
use baton_kernel::runtime::command::first_word;
use baton_kernel::runtime::{Command, CommandContext, EngineTx, FleetSnapshot};
use baton_store::{Hold, HoldScope, HoldTarget};

use super::hold;
use super::views::NewHold;

const HELP: &str = "\
!hold: list the holds
!hold no merges until the check is fixed: every call with outside effects needs approval
!hold rule NAME, !hold tool NAME: matching calls wait until it is released
Start with `bot NAME`, `room NAME` or `here` to narrow it, or with `name:NAME` to name it.
!release NAME: let the work go on";
pub(super) const HOLD: Command = Command::new(
    &["hold", "holds"],
    40,
    "!hold, !release: hold work back, and let it go on (!hold help)",
    |tx, given, rest| Box::pin(place(tx, given, rest)),
);
pub(super) const RELEASE: Command = Command {
    names: &["release"],
    help: None,
    run: |tx, given, rest| Box::pin(release(tx, given, rest)),
    ..HOLD
};

async fn place(tx: &mut EngineTx, given: &CommandContext<'_>, rest: &str) -> Result<String> {
    if rest.eq_ignore_ascii_case("help") {
        return Ok(HELP.to_owned());
    }
    if rest.is_empty() {
        let holds = tx.holds().await?;
        let lines: Vec<String> =
            holds.iter().map(|held| format!("Hold {}: {}.", held.name, hold::describe(held))).collect();
        return Ok(if lines.is_empty() {
            "Nothing is on hold. !hold help says how.".to_owned()
        } else {
            lines.join("\n")
        });
    }
    let snapshot = tx.snapshot.clone();
    let new = read(&snapshot, given, rest);
    Ok(confirmation(&hold::place(tx, given.by, new).await?))
}

/// `KEY:NAME` is always a setting. `KEY NAME` is one only if the name exists, since a sentence may
/// start with "tool" or "room" too.
fn read(snapshot: &FleetSnapshot, given: &CommandContext<'_>, mut rest: &str) -> NewHold {
    let fleet = &snapshot.fleet;
    let is_rule = |name: &str| fleet.rules.iter().any(|rule| rule.name.eq_ignore_ascii_case(name));
    let is_tool = |name: &str| {
        hold::tools(snapshot).any(|tool| tool.eq_ignore_ascii_case(name))
            || snapshot.tools.values().any(|tool| tool.stands_for(name))
    };
    let bare = |word: &str| word.trim_matches(['@', '#', '`', ':', ',', '.']).to_owned();
    let mut new = NewHold::default();
    loop {
        let (word, after) = first_word(rest);
        let (next, after_next) = first_word(after);
        let (key, name) = (bare(word).to_lowercase(), bare(next));
        // A last word cannot be the start of a sentence, so it is a name, even a misspelt one.
        let exists = (after_next.is_empty() && !name.is_empty())
            || match key.as_str() {
                "bot" => fleet.bots.contains_key(name.to_lowercase().as_str()),
                "room" => fleet.rooms.contains_key(name.to_lowercase().as_str()),
                "rule" => is_rule(&name),
                _ => is_tool(&name),
            };
        let room_here = if key == "here" { snapshot.room_at(&given.thread.address) } else { None };
        let (key, name, left) = match (word.split_once(':').filter(|(_, name)| !name.is_empty()), room_here) {
            (Some((key, name)), _) => (key.to_lowercase(), bare(name), after),
            (None, Some(room)) => ("room".to_owned(), room.name.to_string(), after),
            _ if exists && ["bot", "room", "rule", "tool"].contains(&key.as_str()) => (key, name, after_next),
            _ if is_rule(&key) => ("rule".to_owned(), key, after),
            _ if after.is_empty() && is_tool(&key) => ("tool".to_owned(), key, after),
            _ => break,
        };
        let setting = match key.as_str() {
            "bot" => &mut new.bot,
            "room" => &mut new.room,
            "rule" => &mut new.rule,
            "tool" => &mut new.tool,
            "name" => &mut new.name,
            _ => break,
        };
        if setting.is_some() {
            break;
        }
        (*setting, rest) = (Some(name), left);
    }
    NewHold { reason: rest.to_owned(), ..new }
}

/// Says what was understood, since the command is close to a sentence.
pub(crate) fn confirmation(hold: &Hold) -> String {
    let scope = match &hold.scope {
        HoldScope::Fleet => "In the whole fleet".to_owned(),
        HoldScope::Room(room) => format!("In the room {room}"),
        HoldScope::Bot(bot) => format!("For {bot} and whoever works for it"),
    };
    let effect = match &hold.target {
        HoldTarget::Rule(rule) => format!("calls that match the rule {rule} wait"),
        HoldTarget::Tool(tool) => format!("calls to {tool} wait"),
        HoldTarget::Words | HoldTarget::Everything => {
            "every call with outside effects needs approval".to_owned()
        }
    };
    format!("{scope}, {effect} until !release {}.", hold.name)
}

async fn release(tx: &mut EngineTx, given: &CommandContext<'_>, rest: &str) -> Result<String> {
    let name = Some(first_word(rest).0.trim_matches(['#', '`', '.'])).filter(|name| !name.is_empty());
    let released = hold::release(tx, given.by, name).await?;
    let left: Vec<String> = tx.holds().await?.into_iter().map(|hold| hold.name).collect();
    let left = if left.is_empty() { String::new() } else { format!(" Still in force: {}.", left.join(", ")) };
    Ok(format!("Hold {} is released.{left}", released.name))
}
