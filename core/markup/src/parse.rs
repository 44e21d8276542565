//! From pulldown-cmark's events to a [`Document`].

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use crate::document::{Builder, Kind};
use crate::{Document, Emphasis, links};

/// Quotes and lists within each other. It bounds every recursion over the tree.
const MAX_NESTING: usize = 8;
const MAX_LANGUAGE: usize = 32;

pub(crate) fn parse(source: &str) -> Document {
    let mut reader = Reader { source, builder: Builder::default(), tags: Vec::new(), read: 0, code: None };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        reader.event(event, range);
    }
    reader.builder.finish()
}

struct Reader<'a> {
    source: &'a str,
    builder: Builder,
    tags: Vec<OpenTag>,
    /// The source is used up to here. A bare URL is read from the source, ahead of the events,
    /// because the parser takes the `__` of `https://host/__init__.py` for emphasis.
    read: usize,
    code: Option<String>,
}

struct OpenTag {
    /// The builder's depth to go back to.
    depth: usize,
    /// Where the tag's content ends in the source, and so any URL in it.
    content_end: usize,
    nesting: usize,
    in_link: bool,
    role: Role,
}

enum Role {
    Other,
    /// With its next item's number.
    List(Option<u64>),
    /// It began inside a bare URL, so it is no markup.
    Literal,
    Link(String),
    /// A link whose target is shown after its label.
    SpeltOut(String),
}

impl<'a> Reader<'a> {
    fn event(&mut self, event: Event<'_>, range: Range<usize>) {
        match event {
            Event::Start(tag) => self.start(tag, range),
            Event::End(_) => self.end(range),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => match &mut self.code {
                Some(code) => code.push_str(&text),
                None => self.text(&text, range),
            },
            Event::Code(code) => self.builder.leaf(Kind::Code, &code),
            Event::SoftBreak | Event::HardBreak => self.words("\n"),
            Event::Rule => {
                self.builder.end_paragraph();
                let depth = self.builder.depth();
                self.builder.open(Kind::Rule);
                self.builder.close_to(depth);
            }
            // The rest belong to extensions that are switched off.
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>, range: Range<usize>) {
        let parent = self.tags.last();
        let mut open = OpenTag {
            depth: 0,
            content_end: parent.map_or(range.end, |parent| parent.content_end.min(range.end)),
            nesting: parent.map_or(0, |parent| parent.nesting),
            in_link: self.in_link(),
            role: Role::Other,
        };
        let kind = match tag {
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. } | Tag::Image { .. } => {
                self.builder.ensure_paragraph();
                self.inline(tag, range, &mut open)
            }
            _ => {
                self.builder.end_paragraph();
                self.block(tag, &mut open)
            }
        };
        open.depth = self.builder.depth();
        if let Some(kind) = kind {
            self.builder.open(kind);
        }
        self.tags.push(open);
    }

    fn block(&mut self, tag: Tag<'_>, open: &mut OpenTag) -> Option<Kind> {
        Some(match tag {
            Tag::Heading { level, .. } => Kind::Heading(level as u8),
            Tag::CodeBlock(kind) => {
                self.code = Some(String::new());
                Kind::CodeBlock { language: language(&kind) }
            }
            Tag::BlockQuote(_) | Tag::List(_) if open.nesting >= MAX_NESTING => return None,
            Tag::BlockQuote(_) => {
                open.nesting += 1;
                Kind::Quote
            }
            Tag::List(first) => {
                open.nesting += 1;
                open.role = Role::List(first);
                Kind::List
            }
            Tag::Item => match &mut self.tags.last_mut()?.role {
                Role::List(next) => Kind::Item(std::mem::replace(next, next.map(|number| number + 1))),
                _ => return None,
            },
            Tag::Table(_) => Kind::Table,
            Tag::TableHead => Kind::Row { heading: true },
            Tag::TableRow => Kind::Row { heading: false },
            Tag::TableCell => Kind::Cell,
            _ => Kind::Paragraph,
        })
    }

    fn inline(&mut self, tag: Tag<'_>, range: Range<usize>, open: &mut OpenTag) -> Option<Kind> {
        if range.start < self.read {
            open.role = Role::Literal;
            return None;
        }
        let (emphasis, marks) = match tag {
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                return link(link_type, dest_url.into_string(), open);
            }
            Tag::Strong => (Emphasis::Bold, 2),
            Tag::Emphasis => (Emphasis::Italic, 1),
            _ => (Emphasis::Strike, if self.slice(range.clone()).starts_with("~~") { 2 } else { 1 }),
        };
        open.content_end = range.end.saturating_sub(marks);
        let kind = Kind::Emphasis(emphasis);
        (!self.builder.is_inside(|outer| *outer == kind)).then_some(kind)
    }

    fn end(&mut self, range: Range<usize>) {
        let Some(tag) = self.tags.pop() else { return };
        if let Some(code) = self.code.take() {
            self.builder.leaf(Kind::Text, code.trim_end_matches('\n'));
        }
        match tag.role {
            Role::Literal => {
                self.words(self.slice(self.read..range.end));
                self.read = self.read.max(range.end);
            }
            Role::Link(target) if !self.builder.has_words_since_open() => self.words(&target),
            Role::SpeltOut(target) => {
                self.words(" (");
                let is_url = links::find(&target) == Some(0) && links::take(&target).1.is_empty();
                self.builder.leaf(if is_url && !self.in_link() { Kind::Url } else { Kind::Text }, &target);
                self.words(")");
            }
            _ => {}
        }
        self.builder.close_to(tag.depth);
    }

    fn text(&mut self, text: &str, range: Range<usize>) {
        if self.slice(range.clone()) != text || self.in_link() {
            // An entity, which differs from its source, or a label, which holds no further link.
            if range.start >= self.read {
                self.words(text);
                self.read = range.end;
            }
            return;
        }
        let limit = self.tags.last().map_or(range.end, |tag| tag.content_end).max(range.end);
        self.read = self.read.max(range.start);
        while let Some(offset) = links::find(self.slice(self.read..range.end)) {
            let start = self.read + offset;
            let (url, _) = links::take(self.slice(start..limit));
            self.words(self.slice(self.read..start));
            self.builder.leaf(Kind::Url, &links::unescape(url));
            self.read = start + url.len();
        }
        self.words(self.slice(self.read..range.end));
        self.read = self.read.max(range.end);
    }

    fn words(&mut self, text: &str) {
        if self.in_link() {
            self.builder.leaf(Kind::Text, &text.replace('\n', " "));
        } else {
            self.builder.leaf(Kind::Text, text);
        }
    }

    fn in_link(&self) -> bool {
        self.tags.last().is_some_and(|tag| tag.in_link)
    }

    fn slice(&self, range: Range<usize>) -> &'a str {
        self.source.get(range).unwrap_or_default()
    }
}

fn link(link_type: LinkType, target: String, open: &mut OpenTag) -> Option<Kind> {
    let nested = std::mem::replace(&mut open.in_link, true);
    if !nested && links::is_safe(&target) {
        open.role = Role::Link(target.clone());
        return Some(Kind::Link { target });
    }
    if !target.is_empty() && !matches!(link_type, LinkType::Autolink | LinkType::Email) {
        open.role = Role::SpeltOut(target);
    }
    None
}

/// Only what is safe to repeat after a fence or in an attribute.
fn language(kind: &CodeBlockKind<'_>) -> String {
    let CodeBlockKind::Fenced(info) = kind else { return String::new() };
    let allowed = |c: &char| c.is_ascii_alphanumeric() || "+-#._".contains(*c);
    info.chars().take_while(allowed).take(MAX_LANGUAGE).collect()
}

impl Document {
    /// Reads CommonMark with tables and strikethrough, as chat does: single line breaks are kept,
    /// bare URLs are links, and raw HTML is text. Nesting beyond 8 levels is flattened.
    pub fn markdown(source: &str) -> Self {
        parse(source)
    }
}
