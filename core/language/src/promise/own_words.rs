//! The sentences that a bot says in its own voice: no code, no quotations, no drafts for others to send.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::{Pattern, pattern};

/// Only so much of a sentence is matched, which keeps the work linear in the reply's length.
const WORDS_BYTES: usize = 600;
/// Stands in for each byte of code and of a quotation.
const MASK: &str = "_";

static OPENS_A_DRAFT: Pattern = pattern!(
    r"\b(draft|template|wording|script|reply|response|message|email|note|version|translation)\b.*:$",
    r"\b(you (could|can|might) (say|send|write|reply|use)|something like|try this)\b.*:$",
    r"^(subject:|dear )",
);

pub(super) struct Sentence {
    /// As written, without markup.
    pub text: String,
    /// Lower-case ASCII, single spaces, code and quotations masked, and no punctuation but `' , ; : .`
    pub words: String,
    /// It is a question.
    pub asks: bool,
    /// Nothing follows it in the reply.
    pub closes: bool,
}

pub(super) fn sentences(reply: &str) -> Vec<Sentence> {
    let mut found: Vec<Sentence> = Vec::new();
    let mut draft = Draft::Outside;
    for block in blocks(reply) {
        if let Some(last) = found.last_mut() {
            last.closes = false;
        }
        draft = match (draft, block) {
            (Draft::Outside, Block::Prose(line)) => line.split_into(&mut found),
            (Draft::Announced, Block::Prose(line)) if line.is_quotation() => Draft::Outside,
            (Draft::Announced, Block::SetApart) | (Draft::Inside, Block::Rule) => Draft::Outside,
            (Draft::Announced, _) => Draft::Inside,
            (unchanged, _) => unchanged,
        };
    }
    found
}

/// A draft that is not set apart runs to the next rule, or to the end of the reply.
enum Draft {
    Outside,
    Announced,
    Inside,
}

enum Block {
    Prose(Line),
    /// A code block or a block quote.
    SetApart,
    Rule,
}

/// `masked` has the length of `text`, byte for byte.
#[derive(Default)]
struct Line {
    text: String,
    masked: String,
}

fn blocks(reply: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut line = Line::default();
    let mut apart = 0_usize;
    for event in Parser::new(reply) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_)) => {
                line.end(&mut blocks);
                apart += 1;
            }
            Event::End(TagEnd::CodeBlock | TagEnd::BlockQuote(_)) => {
                apart = apart.saturating_sub(1);
                blocks.push(Block::SetApart);
            }
            _ if apart > 0 => {}
            Event::Text(text) => line.push(&text, &text),
            Event::Code(code) => line.push(&code, &MASK.repeat(code.len())),
            Event::Rule => blocks.push(Block::Rule),
            // In chat, a line break ends a thought.
            Event::SoftBreak
            | Event::HardBreak
            | Event::Start(Tag::Item)
            | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => line.end(&mut blocks),
            _ => {}
        }
    }
    blocks
}

impl Line {
    fn push(&mut self, text: &str, masked: &str) {
        self.text.push_str(text);
        self.masked.push_str(masked);
    }

    fn end(&mut self, blocks: &mut Vec<Block>) {
        static QUOTATION: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#""[^"]*"|“[^”]*”|«[^»]*»|\B['‘]\b.*?\S['’]\B"#).ok());
        let Line { text, mut masked } = std::mem::take(self);
        if let Some(quotation) = QUOTATION.as_ref() {
            masked = quotation.replace_all(&masked, |found: &regex::Captures| mask(&found[0])).into_owned();
        }
        if text.chars().any(char::is_alphanumeric) {
            blocks.push(Block::Prose(Line { text, masked }));
        }
    }

    fn is_quotation(&self) -> bool {
        !self.masked.chars().any(char::is_alphanumeric)
    }

    /// Stops at a sentence that announces a draft.
    fn split_into(&self, found: &mut Vec<Sentence>) -> Draft {
        let mut rest = self.text.as_str();
        for masked in self.pieces() {
            let Some((text, after)) = rest.split_at_checked(masked.len()) else { break };
            rest = after;
            if !text.chars().any(char::is_alphanumeric) {
                continue;
            }
            if let Some(last) = found.last_mut() {
                last.closes = false;
            }
            let words = words(masked);
            let announces = OPENS_A_DRAFT.is_in(&words);
            let asks = masked.trim_end().ends_with('?');
            found.push(Sentence { text: text.to_owned(), words, asks, closes: true });
            if announces {
                return Draft::Announced;
            }
        }
        Draft::Outside
    }

    /// Cuts at each space that follows `.`, `!` or `?`.
    fn pieces(&self) -> impl Iterator<Item = &str> {
        let mut previous = ' ';
        self.masked.split_inclusive(move |c: char| {
            matches!(std::mem::replace(&mut previous, c), '.' | '!' | '?') && c.is_whitespace()
        })
    }
}

/// A quotation that ends with its own full stop still ends the sentence.
fn mask(quotation: &str) -> String {
    let ends = quotation.chars().rev().nth(1).is_some_and(|c| matches!(c, '.' | '!' | '?'));
    MASK.repeat(quotation.len().saturating_sub(1)) + if ends { "." } else { MASK }
}

fn words(masked: &str) -> String {
    let plain: String =
        (masked.replace(" - ", ", ").replace(['—', '…', '('], ", ").replace(" – ", ", ").chars())
            .map(|c| match c {
                '’' => '\'',
                '\'' | ',' | ';' | ':' | '.' | '_' => c,
                _ if c.is_ascii_alphanumeric() => c.to_ascii_lowercase(),
                _ => ' ',
            })
            .collect();
    let mut words = plain.split_whitespace().collect::<Vec<_>>().join(" ").replace(" ,", ",");
    words.truncate(WORDS_BYTES);
    words.trim_end_matches(['.', ',', ' ']).to_owned()
}
