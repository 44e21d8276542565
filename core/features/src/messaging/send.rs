//! `send`: the one way to a person, other than the final text of a turn that they wait on.

use baton_config::Role;
use baton_kernel::api_chat::PLATFORM;
use baton_kernel::outbox::{self, Speech};
use baton_kernel::runtime::builtin::{bare_name, leave_out, parse};
use baton_kernel::runtime::{Builtin, Done, OutputKind, Permit, Recipient, Refusal, Step};
use baton_ports::text;
use baton_ports::tool::Caution;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tasks::{Wanted, files};

/// As many as there are numbered reactions.
const MAX_CHOICES: usize = 9;
/// The shortest limit on a button's label.
const CHOICE_CHARS: usize = 75;
/// The longest emoji, a family or a flag, has this many code points.
const EMOJI_CHARS: usize = 11;
pub(super) const SEND: Builtin = Builtin {
    brings_news: false,
    widen: files::take_either,
    caution: Some(|step, arguments| Box::pin(caution(step, arguments))),
    simplify: |schema| leave_out(schema, &["files", "choices", "reaction"]),
    ..Builtin::new(
        "send",
        |_| spec(),
        |it| {
            it.kind.recipient != Recipient::Parent
                && matches!(it.kind.output, OutputKind::Text | OutputKind::Report)
                && !it.one_reply
        },
        |step, permit, _, arguments| Box::pin(run(step, permit, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    #[serde(default)]
    text: String,
    to: Option<String>,
    #[serde(default)]
    files: Vec<Wanted>,
    #[serde(default)]
    choices: Vec<String>,
    reaction: Option<String>,
}

fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "text": { "type": "string" },
            "to": { "type": "string", "description": "A room or person, if not this thread" },
            "files": files::schema(),
            "choices": { "type": "array", "items": { "type": "string" } },
            "reaction": { "type": "string", "description": "An emoji for the message you answer" },
        },
        "required": ["text"],
    });
    ("Post a message now, and go on working.", parameters)
}

async fn run(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { text, to, files, choices, reaction } = parse(arguments)?;
    let (text, limit) = (text.trim().to_owned(), permit.bot.max_reply);
    if text.chars().count() > limit {
        return Err(
            format!("Not sent: the limit is {limit} characters. Shorten it, or put it in a file.").into()
        );
    }
    if choices.len() > MAX_CHOICES || choices.iter().any(|choice| choice.trim().is_empty()) {
        return Err(format!("Not sent: give at most {MAX_CHOICES} choices, none of them empty.").into());
    }
    if reaction.as_ref().is_some_and(|emoji| emoji.is_ascii() || emoji.chars().count() > EMOJI_CHARS) {
        return Err("Not sent: `reaction` must be one emoji, such as 👍.".to_owned().into());
    }
    let files = files::gather(step, files).await?;
    let has_message = !text.is_empty() || !files.is_empty() || !choices.is_empty();
    if !has_message && reaction.is_none() {
        return Err("Not sent: give `text`.".to_owned().into());
    }
    let here = step.reply_to().await?;
    let elsewhere = match to.map(|name| bare_name(&name)).filter(|name| !names_this_thread(step, name)) {
        Some(_) if is_for_guest(step) => {
            return Err("Not sent: for a guest you can post only in this thread. Leave out `to`."
                .to_owned()
                .into());
        }
        Some(name) if baton_config::is_mail_address(&name) && permit.grant.tools.contains("mail") => {
            return Err("Not sent: write to an e-mail address with `mail`.".to_owned().into());
        }
        Some(name) => {
            Some(outbox::destination(step.tx, &step.run.bot, &name).await??.answering(step.trigger.id))
        }
        None => None,
    };

    if let Some(emoji) = &reaction {
        here.react(step.tx, &step.run, emoji).await?;
        step.run.progress.sent.push(emoji.clone());
    }
    if has_message {
        let choices = choices.iter().map(|choice| text::line(choice, CHOICE_CHARS)).collect();
        let speech = Speech { choices, files, ..Speech::markdown(text.clone()) };
        match elsewhere {
            Some(there) => there.say(step.tx, &step.run, speech).await?,
            None => {
                step.say(speech).await?;
                step.run.progress.sent.push(text);
            }
        }
    }
    Ok(Done::ok("Sent."))
}

/// A name that leads nowhere is not worth a person's time: the call fails by itself.
async fn caution(step: &mut Step<'_>, arguments: &Value) -> baton_store::Result<Option<Caution>> {
    let name = arguments["to"].as_str().map(bare_name).filter(|name| !names_this_thread(step, name));
    let (Some(name), false) = (name, is_for_guest(step)) else { return Ok(None) };
    let there = outbox::destination(step.tx, &step.run.bot, &name).await?;
    let is_elsewhere = there.is_ok_and(|there| there.place().0.id != step.thread.id);
    Ok(is_elsewhere.then(|| Caution::new("it posts to another address", name)))
}

fn is_for_guest(step: &Step<'_>) -> bool {
    step.role() == Role::Guest
}

/// Naming the room that it is in, or the person whose chat this is, must not move a reply out of
/// its thread.
fn names_this_thread(step: &Step<'_>, name: &str) -> bool {
    let address = &step.thread.address;
    let private = address.is_direct() || address.platform == PLATFORM;
    step.snapshot.room_at(address).is_some_and(|room| room.name == name)
        || (private && step.trigger.requester.name.eq_ignore_ascii_case(name))
}
