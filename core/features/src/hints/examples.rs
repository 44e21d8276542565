//! Examples for a small model, which follows those far better than it follows rules.
//!
//! Two are not in English, since it would otherwise take a message in another language for chat.

use baton_config::{Bot, Room};
use baton_kernel::runtime::{FleetSnapshot, OutputKind, Permit, Recipient};
use baton_ports::text;
use serde_json::{Value, json};

use crate::tasks;

/// Of each other bot's own `examples`.
const PER_BOT: usize = 2;
const MAX_BOTS: usize = 5;
const GREETING: &str = "Message: Hi, how are you?\nReply: Hello! Fine, thank you.";
const SUM: &str = "Message: What is 9 times 8?\nReply: That is 72.";
const FROM_MEMORY: &str = "[memory 1] Our printer is on the second floor.\nMessage: Where is our printer?\nReply: It is \
on the second floor.";

pub(super) fn for_small_model(
    snapshot: &FleetSnapshot,
    permit: &Permit<'_>,
    room: Option<&Room>,
) -> Option<String> {
    let has = |tool: &str| permit.grant.tools.contains(tool);
    let own = own_tools().into_iter().filter(|(_, tool, _)| has(tool));
    let mut lines: Vec<String> = own.chain(other_bots(snapshot, permit, room)).map(example).collect();
    if permit.kind.output == OutputKind::Text
        && permit.kind.recipient == Recipient::Person
        && !lines.is_empty()
    {
        lines.insert(0, GREETING.to_owned());
        lines.extend(has("remember").then(|| FROM_MEMORY.to_owned()));
        lines.push(SUM.to_owned());
    }
    (!lines.is_empty()).then(|| format!("Examples of a message and your reply:\n\n{}", lines.join("\n\n")))
}

/// A message, and the tool and the arguments of the call that it needs.
type Example<'a> = (&'a str, &'static str, Value);

fn own_tools() -> Vec<Example<'static>> {
    vec![
        ("Remember that I take my coffee black.", "remember", json!({ "text": "I take my coffee black." })),
        (
            "The printer is on the third floor now. Please remember that.",
            "remember",
            json!({ "text": "The printer is on the third floor." }),
        ),
        ("What did we say about the logo last week?", "recall", json!({ "query": "logo" })),
        (
            "Tell me in an hour to water the plants.",
            "follow_up",
            json!({ "note": "Water the plants.", "deadline": "1h" }),
        ),
        (
            "Onthoud dat de sleutel bij de receptie ligt.",
            "remember",
            json!({ "text": "De sleutel ligt bij de receptie." }),
        ),
        ("When did the Korvath tunnel open?", "search", json!({ "queries": ["Korvath tunnel opening"] })),
        ("Quanto è alto il Monte Tersa?", "search", json!({ "queries": ["Monte Tersa altezza"] })),
        (
            "What have we written about the new logo?",
            "files",
            json!({ "action": "search", "query": "(?i)logo" }),
        ),
        (
            "Write down that the logo will be green.",
            "files",
            json!({ "action": "write", "path": "notes/logo.md", "text": "The logo will be green." }),
        ),
    ]
}

/// Each bot's `examples`, handed to it in the room and delegated to it elsewhere.
fn other_bots<'a>(snapshot: &'a FleetSnapshot, permit: &Permit<'_>, room: Option<&Room>) -> Vec<Example<'a>> {
    let has = |tool: &str| permit.grant.tools.contains(tool);
    let to_bot = |bot: &'a Bot| -> Vec<Example<'a>> {
        let examples = bot.examples.iter().take(PER_BOT).map(String::as_str);
        if has("handoff") && room.is_some_and(|room| room.bots.contains(&bot.name)) {
            examples.map(|message| (message, "handoff", json!({ "to": bot.name, "note": message }))).collect()
        } else if has("delegate")
            && tasks::accepts(&snapshot.fleet, bot.name.as_str(), Some(&permit.bot.name))
        {
            examples
                .map(|message| (message, "delegate", json!({ "goal": message, "to": bot.name })))
                .collect()
        } else {
            Vec::new()
        }
    };
    let others = snapshot.fleet.bots.values().filter(|bot| bot.name != permit.bot.name);
    others.map(to_bot).filter(|examples| !examples.is_empty()).take(MAX_BOTS).flatten().collect()
}

fn example((message, tool, arguments): Example<'_>) -> String {
    let fields =
        arguments.as_object().into_iter().flatten().map(|(name, value)| format!("\"{name}\": {value}"));
    let arguments = fields.collect::<Vec<_>>().join(", ");
    format!("Message: {}\n{{\"name\": \"{tool}\", \"arguments\": {{{arguments}}}}}", text::line(message, 200))
}
