//! From a message to a mail.

use baton_markup::{Document, Html};
use baton_protocol::{Delivery, Outgoing, Part, Time};
use mail_builder::MessageBuilder;
use mail_builder::headers::date::Date;
use mail_builder::headers::raw::Raw;

use crate::read;

const OWN_ID: &str = "baton.";
const SUBJECT_CHARS: usize = 70;

/// Always one part. Its plain text is the Markdown as it was written.
pub fn render(message: &Outgoing) -> Vec<Part> {
    let choices = (1..).zip(&message.choices).map(|(number, choice)| format!("\n{number}. {choice}"));
    // A choice is answered in words, and a notice says in its text which command stands for each.
    let choices: String = choices.filter(|_| message.markdown).collect();
    let speaker = message.speaker.as_ref().map(|name| format!("{name}:\n\n")).unwrap_or_default();
    let mut part = Part::text(format!("{speaker}{}\n{choices}", message.text).trim_end());
    if message.markdown {
        let pieces = Document::markdown(&part.text).render_split(&Html, |_| true);
        part.rich = Some(pieces.concat());
    }
    let first_line =
        message.text.lines().map(|line| line.trim_matches(['#', '*', ' '])).find(|line| !line.is_empty());
    let opening = first_line.unwrap_or_default().chars().take(SUBJECT_CHARS).collect();
    (part.speaker, part.subject) =
        (message.speaker.clone(), Some(message.subject.clone().unwrap_or(opening)));
    part.files.clone_from(&message.files);
    vec![part]
}

/// The same for every attempt at a delivery, so that the mail can be looked for.
pub fn id(delivery: &Delivery, account: &str) -> String {
    let domain = account.rsplit('@').next().filter(|domain| domain.is_ascii());
    format!("{OWN_ID}{}@{}", delivery.key, domain.unwrap_or("baton.invalid"))
}

pub fn is_own_id(id: &str) -> bool {
    id.starts_with(OWN_ID)
}

/// `subject` is that of its thread, if it has one.
pub fn mail(
    delivery: &Delivery,
    account: &str,
    subject: Option<&str>,
    now: Time,
) -> std::io::Result<Vec<u8>> {
    let Delivery { address, part, in_reply_to, .. } = delivery;
    let one_line = |text: &str| text.replace(char::is_control, " ");
    let name = part.speaker.as_deref().or(account.split('@').next()).map(one_line).unwrap_or_default();
    let subject = one_line(subject.or(part.subject.as_deref()).unwrap_or_default());
    let mut mail = MessageBuilder::new()
        .from((name, account.to_owned()))
        .to(read::person(address))
        .message_id(id(delivery, account))
        .date(Date::new(now.millis() / 1000))
        // These keep other machines from answering it.
        .header(
            "Auto-Submitted",
            Raw::new(if address.thread.is_some() { "auto-replied" } else { "auto-generated" }),
        )
        .header("X-Auto-Response-Suppress", Raw::new("All"))
        .text_body(part.text.as_str());
    mail = match address.thread.as_deref() {
        Some(root) => {
            let parent = in_reply_to.as_ref().map_or(root, |post| post.as_str());
            let mut references = vec![root, parent];
            references.dedup();
            let is_marked = subject.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("re:"));
            mail.in_reply_to(parent).references(references).subject(if is_marked {
                subject
            } else {
                format!("Re: {subject}")
            })
        }
        None => mail.subject(subject),
    };
    if let Some(html) = &part.rich {
        mail = mail.html_body(html.as_str());
    }
    for file in &part.files {
        let is_plain = file.media_type.chars().all(|c| c.is_ascii_alphanumeric() || "/.+-".contains(c));
        let kind = if is_plain { file.media_type.as_str() } else { "application/octet-stream" };
        mail = mail.attachment(kind, one_line(&file.name), &file.bytes[..]);
    }
    mail.write_to_vec()
}
