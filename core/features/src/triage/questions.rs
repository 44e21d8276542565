//! The three questions, built from the operator's descriptions and examples.

use baton_config::{Examples, Fleet, Role, Room, Routine, RoutineAction};
use baton_kernel::people;
use baton_ports::classifier::{Candidate, Question};
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{Correction, Reader, Result};
use serde_json::Value;

pub const NOBODY: &str = "nobody";
pub const TEXT_CHARS: usize = 1000;
/// The fields in which senders of webhooks put words that a person wrote.
const PROSE: &[&str] = &["action", "title", "subject", "summary", "text", "message", "body", "description"];

pub fn wake(routine: &Routine, examples: &Examples, text: &str) -> Question {
    let description = match &routine.action {
        RoutineAction::Prompt(prompt) => text::line(prompt, TEXT_CHARS),
        RoutineAction::Template(_) => String::new(),
    };
    let option = Candidate { name: "wake".to_owned(), description, examples: examples.wake.clone() };
    Question { text: text::line(text, TEXT_CHARS), options: vec![option], nobody: examples.skip.clone() }
}

/// Only the bots that may work for `role` are options, so no advice can reach another.
pub fn route(fleet: &Fleet, room: &Room, role: Role, text: &str) -> Question {
    let bots =
        room.bots.iter().filter_map(|name| fleet.bots.get(name)).filter(|bot| people::may_talk_to(bot, role));
    let options = bots.map(|bot| Candidate {
        name: bot.name.to_string(),
        description: bot.description.clone(),
        examples: bot.examples.clone(),
    });
    Question { text: text::line(text, TEXT_CHARS), options: options.collect(), nobody: room.ignore.clone() }
}

/// The name under which a room's or a routine's advice and corrections are kept.
pub fn room_subject(room: &Room) -> String {
    format!("room {}", room.name)
}

pub fn routine_subject(bot: &Name, routine: &Routine) -> String {
    format!("routine {bot}/{}", routine.name)
}

/// Adds what people have corrected to the examples. They come first, since a model is shown only some.
pub async fn with_corrections(
    reader: &mut Reader,
    subject: &str,
    mut question: Question,
) -> Result<Question> {
    for Correction { choice, text, .. } in reader.corrections(subject).await?.into_iter().rev() {
        question.nobody.retain(|example| *example != text);
        question.options.iter_mut().for_each(|option| option.examples.retain(|example| *example != text));
        match question.options.iter_mut().find(|option| option.name == choice) {
            Some(option) => option.examples.insert(0, text),
            None if choice == NOBODY => question.nobody.insert(0, text),
            None => {}
        }
    }
    Ok(question)
}

pub(super) fn topic<'a>(earlier: impl Iterator<Item = &'a str>, text: &str) -> Question {
    let option = Candidate {
        name: "same".to_owned(),
        description: String::new(),
        examples: earlier.map(|message| text::line(message, TEXT_CHARS)).collect(),
    };
    Question { text: text::line(text, TEXT_CHARS), options: vec![option], nobody: Vec::new() }
}

/// An event in words: its prose fields, down to the second level, or else its JSON.
pub fn gist(event: &Value) -> String {
    // The same event must get the same advice, in whatever order its sender wrote the keys.
    let mut event = event.clone();
    event.sort_all_objects();
    let event = &event;
    let inner = event
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| *key != "repository" && *key != "organization");
    let levels = std::iter::once(event).chain(inner.map(|(_, value)| value));
    let prose: Vec<&str> =
        levels.flat_map(|level| PROSE.iter().filter_map(|key| level.get(key)?.as_str())).collect();
    if prose.is_empty() { text::json_within(event, TEXT_CHARS) } else { prose.join(". ") }
}
