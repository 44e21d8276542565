//! A model's Markdown as plain text with no link in it.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let label = r"(?:\b(?:sources?|see|link|via):\s*)?";
    let address = r"(?:[a-z][a-z0-9+]*://|(?-u:\b)www\.|mailto:)";
    let rest = r#"(?:\([^\s()]*\)|[^\s()<>"。、，）])*(?:\([^\s()]*\)|[^\s()<>"。、，）.,;:!?'])"#;
    Regex::new(&format!(r"(?i) *(?:[(<]{label}{address}{rest}[)>]|{label}{address}{rest})"))
        .expect("a fixed pattern")
});
static HOST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"((?:[\w-]+\.)+)([A-Za-z]{2,})(/\w)?").expect("a fixed pattern"));

pub(super) fn plain(markdown: &str) -> String {
    let text = without_links(&without_marks(markdown));
    let mut lines: Vec<_> = text.lines().map(str::trim_end).collect();
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    lines.join("\n").trim().to_owned()
}

/// The web addresses in `text`.
pub fn links(text: &str) -> Vec<String> {
    let address = |found: &str| {
        let from = found.get(found.find("http")?..)?;
        let is_wrapped = found.trim_start().starts_with(['(', '<']);
        Some(if is_wrapped { from.get(..from.len() - 1)? } else { from }.to_owned())
    };
    LINK.find_iter(text).filter_map(|found| address(found.as_str())).collect()
}

/// Addresses are removed. A bare host may be the subject of the sentence, so it stays, as `example[.]com`.
pub(super) fn without_links(text: &str) -> String {
    // Whatever the pattern missed, or its removals joined up, is no address without its scheme.
    let text = LINK.replace_all(text, "").replace("://", ":\u{2060}//");
    let unlink = |host: &Captures| {
        let [name, ending, path] = [1, 2, 3].map(|group| host.get(group).map_or("", |part| part.as_str()));
        let is_host = crate::addresses::is_host(ending, !path.is_empty());
        format!("{}{ending}{path}", if is_host { name.replace('.', "[.]") } else { name.to_owned() })
    };
    HOST.replace_all(&text, unlink).into_owned()
}

fn without_marks(markdown: &str) -> String {
    let mut text = String::new();
    let mut lists: Vec<Option<u64>> = Vec::new();
    // The end of a span that was copied as written, whose inner events are skipped.
    let mut copied_to = 0;
    for (event, span) in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        if span.end <= copied_to && !matches!(event, Event::End(_)) {
            continue;
        }
        let written = markdown.get(span.clone()).unwrap_or_default();
        let before = markdown.get(..span.start).unwrap_or_default();
        match event {
            Event::Start(tag) if only_looks_like_markup(&tag, before, written) => {
                text.push_str(written);
                copied_to = span.end;
            }
            Event::Text(part) => {
                // The parser drops the backslash of `\d+\.`; only before a Markdown mark is it an escape.
                let lost = before.ends_with('\\')
                    && !text.ends_with('\\')
                    && !part.starts_with(['*', '_', '`', '#']);
                text.push_str(if lost { "\\" } else { "" });
                text.push_str(&part);
            }
            Event::Code(part) | Event::Html(part) | Event::InlineHtml(part) => text.push_str(&part),
            Event::SoftBreak | Event::HardBreak => text.push('\n'),
            Event::Start(Tag::List(first)) => lists.push(first),
            Event::End(TagEnd::List(_)) => {
                lists.pop();
                text.push_str(if lists.is_empty() { "\n\n" } else { "" });
            }
            Event::Start(Tag::Item) => {
                text.push_str(if text.ends_with('\n') { "" } else { "\n" });
                if let Some(Some(number)) = lists.last_mut() {
                    text.push_str(&format!("{number}. "));
                    *number += 1;
                } else {
                    text.push_str("- ");
                }
            }
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::HtmlBlock) => {
                text.push_str("\n\n");
            }
            _ => {}
        }
    }
    text
}

/// `__init__`, `2*3*4` and `handlers[0](event)` are valid Markdown, but nobody means them so.
fn only_looks_like_markup(tag: &Tag, before: &str, written: &str) -> bool {
    let follows_a_name = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ')' || c == '/');
    match tag {
        Tag::Strong if written.starts_with("__") => !written.contains(' '),
        Tag::Strong | Tag::Emphasis | Tag::Strikethrough => follows_a_name,
        Tag::Link { dest_url, .. } => follows_a_name && !dest_url.contains([':', '/', '.']),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_links_are_taken_out() {
        for (markdown, text) in [
            (
                "# Yes\n\nIt is **very** _old_, `x`.\n\n* a\n* b\n\nEnd",
                "Yes\n\nIt is very old, x.\n\n- a\n- b\n\nEnd",
            ),
            ("```py\nif a:\n    b()\n```", "if a:\n    b()"),
            ("Read [the manual](https://a.example/x_(y)).", "Read the manual."),
            ("It is so (see: https://a.example/x_(y)). Source: <HTTP://b.example>", "It is so."),
            ("Try www.a.example/x, or https&#58;//b.example.", "Try, or."),
            ("Buy at evil.com or bit.zz/abc", "Buy at evil[.]com or bit[.]zz/abc"),
        ] {
            assert_eq!(plain(markdown), text);
        }
    }

    #[test]
    fn code_and_arithmetic_are_left_alone() {
        for text in [
            "Define __init__ and snake_case_name.",
            "a * b * c, 2*3*4 and 2**3**4",
            "Vec<T>, a < b && c > d, handlers[0](event)",
            "f(*args, **kwargs) in C# or main.py",
            r"Node.js/Deno, ASP.NET, os.path.join, \d+\.\d and C:\dir",
        ] {
            assert_eq!(plain(text), text);
        }
    }
}
