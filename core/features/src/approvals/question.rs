//! The post that asks for an approval. A model wrote the arguments, so they are shown as plain
//! text, whole, and with nothing hidden in them.

use std::time::Duration;

use super::allowance;
use baton_kernel::outbox::Speech;
use baton_ports::text;
use baton_protocol::File;
use baton_protocol::{AgendaItem, Time};
use baton_store::Span;
use baton_store::{Approval, Question};

/// Longer arguments go in a file. With the rest, this fits one post on every platform that can ask.
const SHOWN_CHARS: usize = 1200;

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
        "Approval {id}: {asker} wants to use {}{on}, for {}.\n{}{body}\nAsked because {}.\n\
         !approve {id} or !deny {id}, within {}.{}",
        visible(&text::line(tool, 120)),
        requester.name,
        circumstances(question).into_iter().map(|line| line + "\n").collect::<String>(),
        reasons.join("; "),
        text::span(wait),
        spans(approval)
    );
    let choices = choices(question).into_iter().map(|(label, ..)| label.to_owned()).collect();
    Speech { files, choices, ..Speech::plain(text) }
}

/// One that is too long to show has no buttons, since nobody should approve what they have not read.
pub(super) fn agenda_item(approval: &Approval, now: Time) -> AgendaItem {
    let left = Duration::from_secs(approval.deadline.since(now).as_secs().div_ceil(60) * 60);
    let Speech { text, choices, files, .. } = speech(approval.bot.as_str(), approval, left);
    let offered = choices.into_iter().enumerate().filter(|_| files.is_empty());
    AgendaItem::new(
        "Approvals",
        text,
        offered.map(|(choice, label)| (label, command(approval, choice))).collect(),
    )
}

/// What a person needs to know besides the arguments. A page wrote some of it, so each is one quoted line.
pub fn circumstances(question: &Question) -> Vec<String> {
    let Question { page, element, outside, .. } = question;
    let lines = [("Page", page), ("Element", element), ("It has read", outside)];
    let line = |(name, value): (&str, &Option<String>)| {
        value.as_ref().map(|value| format!("{name}: {}", visible(&text::line(value, 200))))
    };
    lines.into_iter().filter_map(line).collect()
}

/// Says how long a plain yes lasts, and how to give another.
fn spans(Approval { id, question, .. }: &Approval) -> String {
    if question.is_draft {
        return format!("\nTo change it, say !approve {id} edit and then the whole new text.");
    }
    let Some(lasting) = lasting(question) else { return String::new() };
    match question.span {
        Span::Once => format!(
            "\n!approve {id} task lets it use {lasting} for this task. An admin can say !approve {id} always."
        ),
        _ => format!(
            "\nA yes lets it use {lasting} for this task. Or say !approve {id} once; an admin can say !approve {id} always."
        ),
    }
}

/// What a lasting yes would let the bot use.
pub fn lasting(question: &Question) -> Option<String> {
    let scopes: Vec<String> =
        question.subjects.iter().map(|it| allowance::scope(&question.tool, it)).collect();
    (!scopes.is_empty()).then(|| scopes.join(" and "))
}

/// Each with its command, and the word that follows the approval's number.
fn choices(question: &Question) -> Vec<(&'static str, &'static str, &'static str)> {
    let mut choices = vec![("Approve", "approve", ""), ("Deny", "deny", "")];
    if !question.subjects.is_empty() {
        let is_once = question.span == Span::Once;
        choices.push(if is_once {
            ("For this task", "approve", " task")
        } else {
            ("Once", "approve", " once")
        });
        choices.push(("Always", "approve", " always"));
    }
    choices
}

pub fn whole(question: &Question) -> String {
    visible(
        &question
            .edited
            .clone()
            .or(question.shown.clone())
            .unwrap_or_else(|| format!("{:#}", question.arguments)),
    )
}

/// The command that a button or a numbered reaction stands for.
pub(super) fn command(approval: &Approval, choice: usize) -> String {
    let (_, verb, span) = choices(&approval.question).get(choice).copied().unwrap_or(("", "deny", ""));
    format!("!{verb} {}{span}", approval.id)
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
