//! The sentences that a bot says in its own voice: no code, no quotations, no drafts for others to send.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use crate::script;

/// Only so much is read at each end of a reply's prose, which bounds the work.
const END_BYTES: usize = 6000;
/// Only so much of a sentence is read.
const WORDS_CHARS: usize = 400;
/// Stands in for each byte of code and of a quotation.
const MASK: &str = "_";
/// The line that stands in for a code block or a block quote.
const SET_APART: &str = ">";
const RULE: &str = "---";

static OPENS_A_DRAFT: LazyLock<Option<Regex>> = LazyLock::new(|| any_of(include_str!("patterns/drafts.txt")));
static GREETS: LazyLock<Option<Regex>> = LazyLock::new(|| any_of(include_str!("patterns/greetings.txt")));
static QUOTATION: LazyLock<Option<Regex>> = LazyLock::new(|| any_of(include_str!("patterns/quotations.txt")));
static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| any_of(include_str!("patterns/tags.txt")));

fn any_of(file: &str) -> Option<Regex> {
    Regex::new(&file.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("|")).ok()
}

fn matches(pattern: &Option<Regex>, words: &str) -> bool {
    pattern.as_ref().is_some_and(|it| it.is_match(words))
}

pub(super) struct Sentence {
    /// As written, without markup.
    pub text: String,
    /// In lower case and narrow forms, with code and quotations masked and no final stop or "okay?".
    pub words: String,
    /// Nothing follows it in the reply.
    pub closes: bool,
}

/// A draft that is not set apart runs to the next rule, or to the end of the reply.
enum Draft {
    Outside,
    Announced,
    Inside,
}

pub(super) fn sentences(reply: &str) -> Vec<Sentence> {
    let [text, masked] = prose(reply);
    let mut found: Vec<Sentence> = Vec::new();
    let mut draft = Draft::Outside;
    let lines = text.split('\n').zip(masked.split('\n'));
    for (text, masked) in lines.filter(|&(text, _)| has_words(text) || [SET_APART, RULE].contains(&text)) {
        let masked = QUOTATION.as_ref().map_or(masked.into(), |it| it.replace_all(masked, mask));
        if let Some(last) = found.last_mut() {
            last.closes = false;
        }
        draft = match draft {
            Draft::Outside => split_into(&mut found, text, &masked),
            Draft::Announced if text != RULE && !has_words(&masked) => Draft::Outside,
            Draft::Inside if text == RULE => Draft::Outside,
            _ => Draft::Inside,
        };
    }
    found
}

/// The reply's lines without markup, and the same with code masked byte for byte.
fn prose(reply: &str) -> [String; 2] {
    let [mut text, mut masked] = [String::new(), String::new()];
    let mut apart = 0_usize;
    for event in Parser::new(reply) {
        let piece = match &event {
            Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_)) => {
                apart += 1;
                "\n"
            }
            Event::End(TagEnd::CodeBlock | TagEnd::BlockQuote(_)) => {
                apart = apart.saturating_sub(1);
                &format!("{SET_APART}\n")
            }
            _ if apart > 0 => "",
            Event::Text(piece) | Event::Code(piece) => piece,
            Event::Rule => &format!("\n{RULE}\n"),
            // In chat, a line break ends a thought.
            Event::SoftBreak | Event::HardBreak | Event::Start(Tag::Item) => "\n",
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => "\n",
            _ => "",
        };
        text += piece;
        masked += &if matches!(event, Event::Code(_)) { MASK.repeat(piece.len()) } else { piece.to_owned() };
    }
    // Cut after parsing, since a cut through a code block would turn what follows it into code.
    let tail = text.floor_char_boundary(text.len().saturating_sub(END_BYTES));
    let middle = text.floor_char_boundary(END_BYTES)..tail;
    if !middle.is_empty() {
        text.replace_range(middle.clone(), "\n");
        masked.replace_range(middle, "\n");
    }
    [text, masked]
}

/// Stops at a sentence that announces a draft.
fn split_into(found: &mut Vec<Sentence>, mut line: &str, masked: &str) -> Draft {
    let mut previous = ' ';
    // The wide stops take no space after them.
    let pieces = masked.split_inclusive(|c: char| {
        let stopped = matches!(std::mem::replace(&mut previous, c), '.' | '!' | '?');
        (stopped && c.is_whitespace()) || matches!(c, '。' | '！' | '？')
    });
    let pieces = pieces.map_while(|masked| {
        let text;
        (text, line) = line.split_at_checked(masked.len())?;
        Some((text, words(masked)))
    });
    for (text, words) in pieces.filter(|(text, _)| has_words(text)) {
        if let Some(last) = found.last_mut() {
            last.closes = false;
            if last.words.ends_with([':', '?']) && matches(&GREETS, &words) {
                return Draft::Inside;
            }
        }
        let announces = matches(&OPENS_A_DRAFT, &words);
        found.push(Sentence { text: text.to_owned(), words, closes: true });
        if announces {
            return Draft::Announced;
        }
    }
    Draft::Outside
}

fn has_words(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}

/// A quotation that ends with its own full stop still ends the sentence.
fn mask(quotation: &Captures) -> String {
    let ends = quotation[0].chars().rev().nth(1).is_some_and(|c| matches!(c, '.' | '!' | '?'));
    MASK.repeat(quotation[0].len().saturating_sub(1)) + if ends { "." } else { MASK }
}

pub(super) fn words(masked: &str) -> String {
    let mut plain: Vec<char> = masked.chars().flat_map(char::to_lowercase).map(script::narrow).collect();
    plain.dedup_by(|a, b| a == b && matches!(a, '_' | ' '));
    let plain = plain.into_iter().take(WORDS_CHARS).collect::<String>().replace('’', "'");
    let plain = plain.trim().trim_end_matches(['.', '!', '…']);
    TAG.as_ref().map_or(plain.into(), |tag| tag.replace(plain, "")).into_owned()
}
