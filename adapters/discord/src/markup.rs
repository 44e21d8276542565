//! Discord's Markdown, and how a message becomes posts.

use baton_markup::{Dialect, Document, Emphasis};
use baton_protocol::{Outgoing, Part};

const MAX_CONTENT: usize = 2000;
const MAX_NOTIFIED: usize = 20;
const MAX_LABEL: usize = 80;

pub(crate) fn render(message: &Outgoing) -> Vec<Part> {
    let mut document =
        if message.markdown { Document::markdown(&message.text) } else { Document::plain(&message.text) };
    // Nobody should have to pick a choice that its button cuts short.
    let numbered =
        message.choices.iter().any(|choice| length(choice) > MAX_LABEL || choice.trim().is_empty());
    if numbered {
        document = document.with_choices(&message.choices);
    }
    if let Some(speaker) = &message.speaker {
        document = document.spoken_by(speaker);
    }
    let notify: Vec<_> = message.notify.iter().take(MAX_NOTIFIED).cloned().collect();
    let pings: String = notify.iter().map(|user| format!("<@{user}> ")).collect();
    let texts = document.render_split(&DiscordMarkdown, |text| pings.len() + length(text) <= MAX_CONTENT);
    let mut parts: Vec<Part> = texts.into_iter().map(Part::text).collect();
    if !notify.is_empty() {
        parts.resize_with(parts.len().max(1), Part::default);
        parts[0].text.insert_str(0, &format!("{}\n", pings.trim_end()));
        parts[0].notify = notify;
    }

    if !message.choices.is_empty() {
        let mut last = parts.pop().unwrap_or_default();
        let label = |(number, choice): (usize, &String)| {
            if numbered { shorten(&format!("{number}. {choice}"), MAX_LABEL) } else { choice.clone() }
        };
        last.choices = (1..).zip(&message.choices).map(label).collect();
        parts.push(last);
    }
    // Each file goes alone, so that one that is too large takes nothing else with it.
    parts.extend(message.files.iter().cloned().map(Part::file));
    parts
}

/// One line of at most `max` characters.
pub(crate) fn shorten(text: &str, max: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if length(&line) <= max {
        return line;
    }
    let start = Document::plain(&line).render_split(&baton_markup::Plain, |start| length(start) < max);
    start.into_iter().next().unwrap_or_default() + "…"
}

/// Discord does not say what it counts as a character. UTF-16 is the strictest reading.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

struct DiscordMarkdown;

impl Dialect for DiscordMarkdown {
    fn text(&self, text: &str) -> String {
        let mut escaped = String::new();
        // Whether only spaces and digits came before, so that a mark could begin a block.
        let mut leading = true;
        for c in text.chars() {
            if "\\*_~|`[<".contains(c)
                || leading && "#>-+".contains(c)
                || leading && c == '.' && is_number(&escaped)
            {
                escaped.push('\\');
            }
            leading &= c == ' ' || c.is_ascii_digit();
            escaped.push(c);
        }
        escaped
    }

    fn emphasis(&self, emphasis: Emphasis, inner: &str) -> String {
        let mark = match emphasis {
            Emphasis::Bold => "**",
            Emphasis::Italic => "*",
            Emphasis::Strike => "~~",
        };
        format!("{mark}{inner}{mark}")
    }

    /// Angle brackets keep the marks around a URL from being read as part of it.
    fn link(&self, label: Option<&str>, target: &str) -> String {
        match label {
            None => format!("<{target}>"),
            // Discord hides only web addresses behind a label, and never behind another address.
            Some(label) if !target.starts_with("http") || label.contains("://") => {
                format!("{label} (<{target}>)")
            }
            Some(label) => format!("[{label}](<{target}>)"),
        }
    }

    fn code(&self, code: &str) -> String {
        if code.contains('`') { format!("`` {} ``", part_backticks(code, "``")) } else { format!("`{code}`") }
    }

    fn code_block(&self, language: &str, code: &str) -> String {
        format!("```{language}\n{}\n```", part_backticks(code, "```"))
    }

    fn heading(&self, level: u8, inner: &str) -> String {
        match level {
            1..=3 => format!("{} {inner}", "#".repeat(level.into())),
            _ => self.emphasis(Emphasis::Bold, inner),
        }
    }

    fn bullet(&self) -> &str {
        "-"
    }
}

fn is_number(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_digit())
}

/// Code has no escapes and Discord no longer fences, so zero-width spaces break up a `fence` in it.
fn part_backticks(code: &str, fence: &str) -> String {
    code.replace(fence, &fence.replace('`', "`\u{200b}"))
}

#[cfg(test)]
mod tests {
    use baton_protocol::Address;

    use super::*;

    fn markdown(text: &str) -> Outgoing {
        Outgoing::markdown(Address::channel("discord", "1", "2"), text)
    }

    fn texts(message: &Outgoing) -> Vec<String> {
        render(message).into_iter().map(|part| part.text).collect()
    }

    #[test]
    fn markdown_is_written_as_discord_reads_it() {
        for (source, written) in [
            ("__bold__ _it_ ~~no~~", "**bold** *it* ~~no~~"),
            ("**https://example.com/a_b/**", "**<https://example.com/a_b/>**"),
            ("[docs](https://example.com)", "[docs](<https://example.com>)"),
            ("## Two\n#### **Four**", "## Two\n\n**Four**"),
            ("<@1> a||b||", "\\<@1> a\\|\\|b\\|\\|"),
            ("|a|b|\n|-|-|\n|1|2|", "```\na | b\n--+--\n1 | 2\n```"),
            ("````\n```\n````", "```\n`\u{200b}`\u{200b}`\u{200b}\n```"),
        ] {
            assert_eq!(texts(&markdown(source)), [written]);
        }
    }

    #[test]
    fn literal_text_starts_no_block() {
        let mut message = markdown("# a\n- b - c\n1. d.\n> *e*");
        message.markdown = false;
        assert_eq!(texts(&message), ["\\# a\n\\- b - c\n1\\. d.\n\\> \\*e\\*"]);
    }

    #[test]
    fn a_choice_too_long_for_its_button_is_written_out() {
        let mut message = markdown("Which?");
        let long = "word ".repeat(20) + "end";
        message.choices = vec![long.clone(), "No".to_owned()];
        let [part] = &render(&message)[..] else { panic!("one part") };
        assert_eq!(part.text, format!("Which?\n\n1. {long}\n2. No"));
        assert_eq!(part.choices, [format!("1. {}…", "word ".repeat(15).trim_end()), "2. No".to_owned()]);
    }
}
