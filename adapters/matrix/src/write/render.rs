//! A message as posts, each with a plain and an HTML body.

use baton_markup::{Dialect, Document, Html};
use baton_protocol::{Outgoing, Part};

use crate::state;

/// Bytes of JSON for both bodies. An event may have 65,536 in all, an edit holds its text twice,
/// and encryption adds a third.
const LARGEST_POST: usize = 20_000;

pub fn render(message: &Outgoing) -> Vec<Part> {
    let mut document =
        if message.markdown { Document::markdown(&message.text) } else { Document::plain(&message.text) };
    if !message.choices.is_empty() {
        document = document.with_choices(&message.choices);
    }
    if let Some(speaker) = &message.speaker {
        document = document.spoken_by(speaker);
    }
    let pieces = document
        .split(|piece| state::encode(&[piece.render(&Body), piece.render(&Html)]).len() <= LARGEST_POST);
    let mut parts: Vec<Part> = pieces
        .iter()
        .map(|piece| {
            let (mut part, html) = (Part::text(piece.render(&Body)), piece.render(&Html));
            part.rich = (html != Html.text(&part.text)).then_some(html);
            part
        })
        .collect();
    if parts.is_empty() && !message.notify.is_empty() {
        parts.push(Part::default());
    }
    if let Some(first) = parts.first_mut().filter(|_| !message.notify.is_empty()) {
        let ids = || message.notify.iter().map(|user| user.as_str());
        let pills: String = ids()
            .map(|id| {
                Html.link(None, &format!("https://matrix.to/#/{id}")).replace(">https://matrix.to/#/", ">")
                    + " "
            })
            .collect();
        first.rich = Some(pills + first.rich.take().unwrap_or_else(|| Html.text(&first.text)).as_str());
        first.text = format!("{} {}", ids().collect::<Vec<_>>().join(" "), first.text);
        first.notify.clone_from(&message.notify);
    }
    if let Some(last) = parts.last_mut() {
        last.choices.clone_from(&message.choices);
    }
    parts.extend(message.files.iter().cloned().map(Part::file));
    parts
}

/// For clients that show no HTML, and for other bots: plain text in which code stays marked.
struct Body;

impl Dialect for Body {
    fn text(&self, text: &str) -> String {
        text.to_owned()
    }

    fn code(&self, code: &str) -> String {
        format!("`{code}`")
    }

    fn code_block(&self, language: &str, code: &str) -> String {
        let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        format!("{fence}{language}\n{code}\n{fence}")
    }
}

#[cfg(test)]
mod tests {
    use baton_protocol::Address;

    use super::*;

    fn parts(text: &str) -> Vec<Part> {
        render(&Outgoing::markdown(Address::channel("matrix", "", "!room:example.org"), text))
    }

    #[test]
    fn html_is_sent_only_where_it_adds_something() {
        assert_eq!(parts("1 < 2"), [Part::text("1 < 2")]);
        assert_eq!(parts("**1** < 2")[0].rich.as_deref(), Some("<strong>1</strong> &lt; 2"));
    }

    #[test]
    fn text_that_swells_when_escaped_still_fits_an_encrypted_edit() {
        let text = "\"<語".repeat(8000);
        let parts = parts(&text);
        assert_eq!(parts.iter().map(|part| part.text.as_str()).collect::<String>(), text);
        assert!(parts.iter().all(|part| state::encode(&(&part.text, &part.rich)).len() * 2 * 4 / 3 < 60_000));
    }
}
