//! The post that asks for an approval. A model wrote the arguments, so they are shown as plain
//! text, whole, and with nothing hidden in them.

use std::time::Duration;

use baton_kernel::outbox::Speech;
use baton_ports::text;
use baton_protocol::File;
use baton_store::{Approval, ApprovalId, Question};

/// Longer arguments go in a file. With the rest, this fits one post on every platform that can ask.
const SHOWN_CHARS: usize = 1200;
const CHOICES: [&str; 2] = ["Approve", "Deny"];

pub(super) fn speech(asker: &str, approval: &Approval, wait: Duration) -> Speech {
    let Approval { id, requester, question, .. } = approval;
    let Question { tool, computer, reasons, .. } = question;
    let whole = whole(question);
    let (body, files) = if whole.chars().count() > SHOWN_CHARS {
        let name = format!("approval-{id}.txt");
        let body = format!(
            "It is too long to show here. Read all of it in {name}, or with `baton approvals show {id}`."
        );
        (body, vec![File::new(name, "text/plain", whole)])
    } else {
        (whole, Vec::new())
    };
    let on = computer.as_ref().map(|computer| format!(" on the computer {computer}")).unwrap_or_default();
    let text = format!(
        "Approval {id}: {asker} wants to use {}{on}, for {}.\n{body}\nAsked because {}.\n\
         !approve {id} or !deny {id}, within {}.",
        visible(&text::line(tool, 120)),
        requester.name,
        reasons.join("; "),
        text::span(wait)
    );
    Speech { files, choices: CHOICES.map(str::to_owned).into(), ..Speech::plain(text) }
}

pub fn whole(question: &Question) -> String {
    visible(&question.shown.clone().unwrap_or_else(|| format!("{:#}", question.arguments)))
}

/// The command that a button or a numbered reaction stands for.
pub(super) fn command(id: ApprovalId, choice: usize) -> String {
    format!("!{} {id}", if choice == 0 { "approve" } else { "deny" })
}

/// Writes out the characters that could hide or reorder their neighbours.
fn visible(text: &str) -> String {
    let hides = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{AD}' | '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
                | '\u{2060}'..='\u{206F}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}')
    };
    text.chars().map(|c| if hides(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}
