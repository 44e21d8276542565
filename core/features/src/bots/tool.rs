//! `configure`: a bot proposes a new bot or a change, and nothing changes until an admin has
//! approved the diff. It can never allow a credential to go anywhere new.

use baton_kernel::error::Error;
use baton_kernel::runtime::builtin::{bare_name, parse};
use baton_kernel::runtime::{Builtin, Done, Recipient, Refusal, Step};
use baton_store::ToolCall;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::changes::{BotEdit, NewBot};
use super::draft::Draft;
use super::sources::BotSources;
use crate::approvals::{self, Ask};

const KEYS: &str = "Keys: description, instructions, model, tools (a list), max_reply, budget ({per_day}), routines \
                    ([{name, cron, prompt, report_to}]), and for a room's lead rooms ({NAME: {bots, channels}})";

pub(super) const CONFIGURE: Builtin = Builtin::new(
    "configure",
    |_| spec(),
    |it| it.may_promise() && it.kind.recipient == Recipient::Person && it.lists("configure"),
    |step, _, call, arguments| Box::pin(run(step, call, arguments)),
);

#[derive(Deserialize)]
struct Arguments {
    action: String,
    #[serde(default)]
    bot: String,
    #[serde(default)]
    set: Map<String, Value>,
}

fn spec() -> (&'static str, Value) {
    let set = "Keys of a bot's file, whole; null removes. `list` names them";
    let parameters = json!({
        "type": "object",
        "properties": {
            "action": { "enum": ["list", "show", "create", "change", "undo"] },
            "bot": { "type": "string" },
            "set": { "type": "object", "description": set },
        },
        "required": ["action"],
    });
    ("Propose new or changed bots, rooms and routines, for an admin to approve.", parameters)
}

async fn run(step: &mut Step<'_>, call: &ToolCall, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { action, bot, mut set } = parse(arguments)?;
    let (bot, snapshot, runtime) = (bare_name(&bot), step.snapshot.clone(), step.tx.runtime.clone());
    let sources = BotSources::read(&runtime, step.tx).await?;
    let draft = match action.as_str() {
        "list" => return Ok(Done::ok(list(step))),
        "show" => return Ok(Done::ok(sources.living(&bot)?.1.text().to_owned())),
        "create" => {
            set.entry("name").or_insert(bot.into());
            Draft::create(&sources, &snapshot, &NewBot { set, ..NewBot::default() })
        }
        "change" => {
            keep_others(&mut set, &sources.living(&bot)?.1);
            Draft::edit(&sources, &snapshot, &bot, &BotEdit { set, ..BotEdit::default() })
        }
        "undo" => Draft::undo(step.tx, &sources, &bot).await,
        _ => return Err("`action` is list, show, create, change or undo.".to_owned().into()),
    };
    let draft = draft.map_err(|error| match error {
        Error::Invalid { field: "allow", .. } => Refusal::from(
            "Only an admin can give a bot a credential or change its account, with `baton bots edit`."
                .to_owned(),
        ),
        error => error.into(),
    })?;
    if draft.removes_the_bot() {
        return Err("That would delete the bot, which an admin does with `baton bots delete`."
            .to_owned()
            .into());
    }
    let checked = draft.check(step.tx, &sources)?;
    if checked.changes_nothing() {
        return Ok(Done::ok("It is so already. Nothing was changed."));
    }

    // This runs again after the yes. If the bot has changed meanwhile, so has this, and it is asked anew.
    let (preview, version) = (checked.preview(), checked.draft.before.version());
    let heading = match checked.draft.before.definition() {
        Some(_) => format!("A change to {} (version {version}):", preview.bot),
        None => format!("A new bot, {}:", preview.bot),
    };
    let shown = format!("{heading}\n{}{}", preview.diff, preview.notes.join("\n")).trim_end().to_owned();
    let ask = Ask { reason: "it changes the fleet".to_owned(), shown, admins_only: true, is_draft: false };
    let approver = approvals::consent(step, call, ask).await??.by;

    let proposer = step.run.bot.clone();
    let change = checked.commit(step.tx, &approver, Some(&proposer)).await?;
    let (name, revision) = (change.bot, change.revision.unwrap_or_default());
    Ok(Done::ok(format!(
        "{approver} approved it, and it is in force as revision {revision} of {name}. `baton bots undo {name}` takes it back."
    )))
}

/// A new room must not cost a bot the rooms that it has.
fn keep_others(set: &mut Map<String, Value>, current: &baton_config::Definition) {
    if let (Some(Value::Object(new)), Some(Value::Object(mut rooms))) =
        (set.get_mut("rooms"), current.get("rooms"))
    {
        rooms.append(new);
        rooms.retain(|_, room| !room.is_null());
        *new = rooms;
    }
}

fn list(step: &Step<'_>) -> String {
    let fleet = &step.snapshot.fleet;
    let mut lines: Vec<String> =
        fleet.bots.values().map(|bot| format!("{}: {}", bot.name, bot.description)).collect();
    lines.extend(
        fleet
            .rooms
            .values()
            .map(|room| format!("The room {}: {}, led by {}", room.name, json!(room.bots), room.lead)),
    );
    lines.push(KEYS.to_owned());
    lines.push(format!("Models: {}", fleet.models.keys().cloned().collect::<Vec<_>>().join(", ")));
    lines.push(format!("Tools: {}", baton_config::TOOLS.join(", ")));
    lines.join("\n")
}
