//! `mail`: a letter to any address. It is a draft until a person has approved it, who may rewrite it first.

use baton_config::is_mail_address;
use baton_kernel::outbox::{self, Speech};
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, Refusal, Step};
use baton_ports::text;
use baton_store::ToolCall;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::approvals::{self, Ask};
use crate::tasks::{Wanted, files};

const SUBJECT_CHARS: usize = 200;

pub(super) const MAIL: Builtin = Builtin {
    widen: files::take_either,
    ..Builtin::new(
        "mail",
        |_| spec(),
        |it| {
            it.may_promise()
                && (it.lists("mail") || it.snapshot.fleet.has_account(&it.bot.name, &"email".into()))
        },
        |step, _, call, arguments| Box::pin(run(step, call, arguments)),
    )
};

#[derive(Deserialize)]
struct Letter {
    to: String,
    #[serde(default)]
    subject: String,
    text: String,
    #[serde(default)]
    files: Vec<Wanted>,
}

fn spec() -> (&'static str, Value) {
    let text = json!({ "type": "string" });
    let properties = json!({ "to": { "type": "string", "description": "One address" }, "subject": text, "text": text, "files": files::names() });
    (
        "Draft an e-mail to someone else. It is sent once a person has approved it.",
        json!({ "type": "object", "properties": properties, "required": ["to", "subject", "text"] }),
    )
}

async fn run(step: &mut Step<'_>, call: &ToolCall, arguments: Value) -> Result<Done, Refusal> {
    let mut letter: Letter = parse(arguments)?;
    let files = files::gather(step, std::mem::take(&mut letter.files)).await?;
    way_to(step, &letter.to).await?;
    let names: Vec<String> = files.iter().map(|file| text::line(&file.name, 100)).collect();
    let attached = if names.is_empty() { String::new() } else { format!("Attached: {}\n", names.join(", ")) };
    let shown = format!(
        "To: {}\nSubject: {}\n{attached}\n{}",
        letter.to.trim(),
        text::line(&letter.subject, SUBJECT_CHARS),
        letter.text.trim()
    );
    let ask = Ask { reason: "it sends a mail".to_owned(), shown, admins_only: false, is_draft: true };
    let consent = approvals::consent(step, call, ask).await??;
    if let Some(edited) = &consent.edited {
        letter.take_edit(edited);
    }
    let subject = Some(text::line(&letter.subject, SUBJECT_CHARS));
    let speech = Speech { files, subject, ..Speech::plain(letter.text.trim().to_owned()) };
    way_to(step, &letter.to)
        .await?
        .answering(step.trigger.id)
        .post_approved(step.tx, &step.run.bot, speech)
        .await?;
    let changes = consent.edited.map(|text| format!(" They changed it to:\n{text}")).unwrap_or_default();
    Ok(Done::ok(format!("{} approved it, and it is on its way.{changes}", consent.by)))
}

async fn way_to(step: &mut Step<'_>, address: &str) -> Result<outbox::ReplyTo, Refusal> {
    let address = address.trim().to_lowercase();
    if !is_mail_address(&address) {
        return Err(format!("Not sent: {:?} is not one e-mail address.", text::line(&address, 80)).into());
    }
    let way = outbox::by_mail(step.tx, &step.run.bot, &address).await?;
    Ok(way.ok_or_else(|| "Not sent: the fleet has no e-mail account that is connected.".to_owned())?)
}

impl Letter {
    /// The lines of its heading may be left out, and then stay as they were.
    fn take_edit(&mut self, mut edited: &str) {
        loop {
            let (line, rest) = edited.split_once('\n').unwrap_or((edited, ""));
            match line.split_once(':').map(|(key, value)| (key.to_lowercase(), value.trim().to_owned())) {
                Some((key, value)) if key == "to" => self.to = value,
                Some((key, value)) if key == "subject" => self.subject = value,
                Some((key, _)) if key == "attached" => {}
                _ => break,
            }
            edited = rest;
        }
        if !edited.trim().is_empty() {
            edited.clone_into(&mut self.text);
        }
    }
}
