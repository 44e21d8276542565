//! Slack's two markups. A model's answer goes as the Markdown that it is, wherever that fits one post. All else
//! is written in mrkdwn, and messages are read from it.

use std::collections::{HashMap, HashSet};

use baton_markup::{Dialect, Document, Emphasis};
use baton_protocol::Draft;
use baton_protocol::{Outgoing, Part};

/// The most that `chat.update` takes. Counted in bytes, which is safe however Slack counts.
const MAX_TEXT: usize = 4000;
/// A post with buttons shows its text in a section block.
const MAX_SECTION: usize = 3000;
/// Of Markdown in one message, in characters.
const MAX_MARKDOWN: usize = 12_000;
const MAX_NOTIFIED: usize = 20;
const MAX_LABEL: usize = 75;
/// mrkdwn has no escape for its marks, but a mark opens nothing in the middle of a word.
const SOFT_HYPHEN: char = '\u{ad}';

pub fn render(message: &Outgoing) -> Vec<Part> {
    if let Some(draft) = &message.draft {
        return Vec::from_iter(stream_part(message, draft));
    }
    let mut document =
        if message.markdown { Document::markdown(&message.text) } else { Document::plain(&message.text) };
    let mut choices = message.choices.clone();
    let fits_button = |label: &String| !label.trim().is_empty() && escape(label).len() <= MAX_LABEL;
    if !choices.is_empty() && (document.is_empty() || !choices.iter().all(fits_button)) {
        document = document.with_choices(&choices);
        choices = (1..=choices.len()).map(|number| number.to_string()).collect();
    }
    let signed = |document: Document| match &message.speaker {
        Some(speaker) => document.spoken_by(speaker),
        None => document,
    };

    let pings: String = message
        .notify
        .iter()
        .take(MAX_NOTIFIED)
        .map(|user| format!("<@{}> ", escape(user.as_str())))
        .collect();
    let limit = if choices.is_empty() { MAX_TEXT } else { MAX_SECTION } - pings.len();
    let mut texts = Vec::new();
    if !document.is_empty() {
        let pieces = signed(document).render_split(&Mrkdwn, |text| text.len() <= limit);
        let is_one_post = message.markdown
            && pings.is_empty()
            && (choices.is_empty() || (choices == message.choices && pieces.len() == 1));
        match markdown(message, &message.text).filter(|_| is_one_post) {
            Some(markdown) => {
                let mut part = Part::text(pieces.join("\n"));
                part.rich = Some(markdown);
                texts.push(part);
            }
            None => texts.extend(pieces.into_iter().map(Part::text)),
        }
    }
    let mut files: Vec<_> = message.files.iter().cloned().map(Part::file).collect();
    for file in &mut files {
        file.text = signed(Document::default()).render(&Mrkdwn);
    }
    if let Some(first) = texts.first_mut().or(files.first_mut()).filter(|_| !pings.is_empty()) {
        first.text.insert_str(0, &format!("{}\n", pings.trim_end()));
    }
    match texts.last_mut() {
        // The buttons come last, below all that there is to decide on.
        Some(last) if !choices.is_empty() => {
            last.choices = choices;
            [files, texts].concat()
        }
        _ => [texts, files].concat(),
    }
}

fn stream_part(message: &Outgoing, draft: &Draft) -> Option<Part> {
    // An unfinished word may yet become an address or a ping, which would change what has been sent.
    let settled = message.text.trim_end_matches(|c: char| c.is_ascii_graphic()).trim_end();
    let words = if settled.is_empty() { draft.steps.last()? } else { settled };
    let mut part = Part::text(escape(&format!("{words} …")));
    part.rich = Some(if settled.is_empty() { String::new() } else { markdown(message, settled)? });
    part.draft = Some(draft.clone());
    Some(part)
}

/// `None` if it is too long. A space of no width breaks up whatever would ping.
fn markdown(message: &Outgoing, text: &str) -> Option<String> {
    let speaker = message.speaker.as_ref().map(|name| format!("**{}:**\n\n", name.replace('*', "")));
    let mut written = speaker.unwrap_or_default() + text;
    for ping in ["<@", "<!", "<#", "(@", "@here", "@channel", "@everyone"] {
        let (mark, rest) = ping.split_at(1);
        written = written.replace(ping, &format!("{mark}\u{200b}{rest}"));
    }
    (written.chars().count() <= MAX_MARKDOWN).then_some(written)
}

/// As much as any call takes.
pub fn start_of(text: &str) -> &str {
    text.split_at(text.floor_char_boundary(MAX_TEXT)).0
}

struct Mrkdwn;

impl Dialect for Mrkdwn {
    fn text(&self, text: &str) -> String {
        let last_marks = ['*', '_', '~', '`'].map(|mark| (mark, text.rfind(mark)));
        let mut written = String::new();
        let mut previous = ' ';
        let mut characters = text.char_indices().peekable();
        while let Some((at, character)) = characters.next() {
            let closed_later = last_marks.iter().any(|(mark, last)| *mark == character && *last > Some(at));
            let before_word = characters.peek().is_some_and(|(_, next)| !next.is_whitespace());
            if closed_later && before_word && !previous.is_alphanumeric() {
                written.push(SOFT_HYPHEN);
            }
            written.push(character);
            previous = character;
        }
        escape(&written)
    }

    fn emphasis(&self, emphasis: Emphasis, inner: &str) -> String {
        let mark = match emphasis {
            Emphasis::Bold => '*',
            Emphasis::Italic => '_',
            Emphasis::Strike => '~',
        };
        format!("{mark}{inner}{mark}")
    }

    fn link(&self, label: Option<&str>, target: &str) -> String {
        match label {
            // Links do not nest, and a bracket left in a label would end this one early.
            Some(label) => format!("<{}|{}>", escape(target), label.replace(['<', '>'], "")),
            None => format!("<{}>", escape(target)),
        }
    }

    fn code(&self, code: &str) -> String {
        if code.contains('`') { self.text(code) } else { format!("`{}`", escape(code)) }
    }

    /// Slack would show the language as the first line of the code.
    fn code_block(&self, _language: &str, code: &str) -> String {
        format!("```\n{}\n```", escape(code).replace("```", "`\u{200b}`\u{200b}`\u{200b}"))
    }
}

/// Every ping needs an angle bracket, so escaped text pings nobody.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// The users that `text` mentions, in order and each once.
pub fn mentioned(text: &str) -> Vec<&str> {
    let mut seen = HashSet::new();
    let users = tokens(text).filter_map(|(_, tag)| tag?.target.strip_prefix('@'));
    users.filter(|user| !user.is_empty() && seen.insert(*user)).collect()
}

/// Undoes Slack's escapes and tags, calling users by their `names`.
pub fn decode(text: &str, names: &HashMap<&str, String>) -> String {
    let mut decoded = String::new();
    for (words, tag) in tokens(text) {
        decoded += &unescape(words);
        let Some(tag) = tag else { continue };
        let (target, label) = (unescape(tag.target), tag.label.map(unescape));
        decoded += &match (target.split_at_checked(1), label) {
            (Some(("@", user)), label) => {
                format!("@{}", names.get(user).or(label.as_ref()).map_or(user, String::as_str))
            }
            (Some(("#", channel)), label) => format!("#{}", label.as_deref().unwrap_or(channel)),
            (Some(("!", group @ ("here" | "channel" | "everyone"))), _) | (Some(("!", group)), None) => {
                format!("@{group}")
            }
            (Some(("!", _)), Some(label)) => label,
            (_, Some(label)) if target.strip_prefix("mailto:") == Some(&label) => label,
            (_, Some(label)) if label != target => format!("[{label}]({target})"),
            _ => target,
        };
    }
    decoded
}

/// `<target>` or `<target|label>`.
struct Tag<'a> {
    target: &'a str,
    label: Option<&'a str>,
}

/// Each stretch of words, with the tag that follows it.
fn tokens(text: &str) -> impl Iterator<Item = (&str, Option<Tag<'_>>)> {
    text.split_inclusive('>').map(|stretch| {
        let Some((words, tag)) = stretch.strip_suffix('>').and_then(|stretch| stretch.rsplit_once('<'))
        else {
            return (stretch, None);
        };
        let (target, label) = tag.split_once('|').unwrap_or((tag, ""));
        (words, Some(Tag { target, label: Some(label).filter(|label| !label.is_empty()) }))
    })
}

#[cfg(test)]
mod tests {
    use baton_protocol::Address;

    use super::*;

    fn message(text: &str) -> Outgoing {
        Outgoing::markdown(Address::channel("slack", "T1", "C1"), text)
    }

    #[test]
    fn markdown_becomes_mrkdwn() {
        for (markdown, mrkdwn) in [
            ("**https://example.com/a/**", "*<https://example.com/a/>*"),
            ("# Title\n\n*a* ~~b~~ `c<d`", "*Title*\n\n_a_ ~b~ `c&lt;d`"),
            ("[a > b](https://example.com/?x=1&y=2)", "<https://example.com/?x=1&amp;y=2|a &gt; b>"),
            ("snake_case_name is 2 * 3 * 4", "snake_case_name is 2 * 3 * 4"),
            (r"\*not bold\*", "\u{ad}*not bold*"),
            ("````\n```\n````", "```\n`\u{200b}`\u{200b}`\u{200b}\n```"),
        ] {
            assert_eq!(
                render(&message(markdown)).into_iter().map(|part| part.text).collect::<Vec<_>>(),
                [mrkdwn]
            );
        }
    }

    #[test]
    fn a_choice_too_long_for_a_button_is_listed_in_full() {
        let mut question = message("Which?");
        question.choices = vec!["short".into(), "long ".repeat(20) + "end"];
        let [part] = &render(&question)[..] else { panic!("expected one part") };
        assert_eq!(part.text, format!("Which?\n\n1. short\n2. {}", question.choices[1]));
        assert_eq!(part.choices, ["1", "2"]);
    }

    #[test]
    fn tags_and_escapes_are_undone() {
        let names = HashMap::from([("U1", "scout".to_owned())]);
        for (mrkdwn, text) in [
            ("<@U1> <@U2|old> <@U3> &lt;@U4&gt; &amp;lt;", "@scout @old @U3 <@U4> &lt;"),
            ("<#C1|ops> <#C2|> <!here|here> <!subteam^S1|@team>", "#ops #C2 @here @team"),
            (
                "<https://a.example/?b&amp;c> <https://a.example|A>",
                "https://a.example/?b&c [A](https://a.example)",
            ),
            ("<mailto:a@b.example|a@b.example> <語> <> > <", "a@b.example 語  > <"),
        ] {
            assert_eq!(decode(mrkdwn, &names), text);
        }
        assert_eq!(mentioned("<@U2> &lt;@U4&gt; <@U1|x> <@U2>"), ["U2", "U1"]);
    }
}
