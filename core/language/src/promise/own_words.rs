//! The sentences that a bot says in its own voice: no code, no quotations, no drafts for others to send.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use crate::script;

/// Only so much of a sentence is read.
const WORDS_CHARS: usize = 400;
/// Stands in for each byte of code and of a quotation.
const MASK: &str = "_";

/// A line that names a text and ends in a colon, or the start of a letter.
static OPENS_A_DRAFT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = concat!(
        r"(\b(draft|template|wording|script|reply|response|message|e-?mail|version|translation|",
        r"(could|can|might) (say|send|write|use)|something like|(try|about) this|",
        r"\w*(entwurf|vorlage|vorschlag)|formulier\w+|antwort(en)?|nachricht|schreiben|übersetzung|wäre es \w+|",
        r"prueba con \w+|algo así|",
        r"borrador|plantilla|respuesta|mensaje|correo|texto|versión|traducción|responder\w*|escribir\w*|",
        r"brouillon|rascunho|bozza|черновик)\b|草稿|模板|範本|文案|话术|译文|[这這][样樣么麼][回写寫说說发]|",
        r"回复|回覆|邮件|郵件|翻译|翻譯|试试这|いかがで|こんな感じ|초안).*:$|(下書き|文案|文面|例文|返信[案例文]|テンプレート).*(:|です|どうぞ)$|",
        r"^(subject:|dear |betreff:|sehr geehrte|asunto:|estimad[oa]|件名:|主[题旨]:|尊敬的)",
    );
    Regex::new(pattern).ok()
});

/// After a colon or a question, a greeting starts a text that is meant for someone else.
static GREETS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r"^(hi|hello|hey|hallo|liebe[rs]?|guten tag|hola|buenos días)\b|^.{0,8}([您你]好|お世話にな|お疲れ[様さ])";
    Regex::new(pattern).ok()
});

/// No quotation runs past the next opening mark, so unclosed ones cost one pass.
static QUOTATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = concat!(
        r#""[^"]*"|„[^„“”"]*[“”"]|“[^“”]*”|«[^«»]*»|»[^«»]*«|「[^「」]*」|『[^『』]*』|"#,
        r"\B['‘]\b([^'‘’]|\b['’]\b)*['’]\B",
    );
    Regex::new(pattern).ok()
});

pub(super) struct Sentence {
    /// As written, without markup.
    pub text: String,
    /// In lower case and narrow forms, with code and quotations masked and no final stop.
    pub words: String,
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
            let introduced = found.last().is_some_and(|last| last.words.ends_with([':', '?']));
            if introduced && GREETS.as_ref().is_some_and(|greets| greets.is_match(&words)) {
                return Draft::Inside;
            }
            let announces = OPENS_A_DRAFT.as_ref().is_some_and(|opens| opens.is_match(&words));
            found.push(Sentence { text: text.to_owned(), words, closes: true });
            if announces {
                return Draft::Announced;
            }
        }
        Draft::Outside
    }

    /// Cuts at each space that follows `.`, `!` or `?`, and after their wide forms, which take no space.
    fn pieces(&self) -> impl Iterator<Item = &str> {
        let mut previous = ' ';
        self.masked.split_inclusive(move |c: char| {
            let stopped = matches!(std::mem::replace(&mut previous, c), '.' | '!' | '?');
            (stopped && c.is_whitespace()) || matches!(c, '。' | '！' | '？')
        })
    }
}

/// A quotation that ends with its own full stop still ends the sentence.
fn mask(quotation: &str) -> String {
    let ends = quotation.chars().rev().nth(1).is_some_and(|c| matches!(c, '.' | '!' | '?'));
    MASK.repeat(quotation.len().saturating_sub(1)) + if ends { "." } else { MASK }
}

pub(super) fn words(masked: &str) -> String {
    let mut plain: Vec<char> = masked.chars().flat_map(char::to_lowercase).map(script::narrow).collect();
    plain.dedup_by(|a, b| a == b && matches!(a, '_' | ' '));
    let plain: String = plain.into_iter().take(WORDS_CHARS).collect();
    plain.replace('’', "'").trim().trim_end_matches(['.', '!', '…']).to_owned()
}
