//! Writes a range of a document in a dialect, at a cost that depends on that range alone.

use std::ops::Range;

use crate::document::{Kind, Node, within};
use crate::{Cell, Dialect, Document, Emphasis, Item, Plain, Row};

/// A stretch of a document that makes one post.
#[derive(Clone, Debug)]
pub struct Piece<'a> {
    document: &'a Document,
    range: Range<usize>,
    formatted: bool,
}

impl<'a> Piece<'a> {
    pub(crate) fn new(document: &'a Document, range: Range<usize>) -> Self {
        Self { document, range, formatted: true }
    }

    /// For text whose formatting alone would exceed the limit.
    pub(crate) fn unformatted(document: &'a Document, range: Range<usize>) -> Self {
        Self { document, range, formatted: false }
    }

    pub fn render(&self, dialect: &dyn Dialect) -> String {
        let writer = Writer { document: self.document, range: &self.range, dialect, bold: false };
        if self.formatted {
            return writer.blocks(&self.document.blocks, false);
        }
        let words = by_line(self.document.words(self.range.clone()), |line| dialect.text(line));
        dialect.blocks(&[dialect.paragraph(&words)], false)
    }
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    document: &'a Document,
    range: &'a Range<usize>,
    dialect: &'a dyn Dialect,
    /// In a heading, which many platforms write as bold, and bold within bold cancels out.
    bold: bool,
}

impl Writer<'_> {
    fn blocks(&self, nodes: &[Node], tight: bool) -> String {
        let blocks: Vec<_> = within(nodes, self.range).iter().filter_map(|node| self.block(node)).collect();
        self.dialect.blocks(&blocks, tight)
    }

    fn block(&self, node: &Node) -> Option<String> {
        let dialect = self.dialect;
        let children = within(&node.children, self.range).iter();
        Some(match &node.kind {
            Kind::Heading(level) => {
                let inner = Self { bold: true, ..*self }.inlines(node).replace('\n', " ");
                dialect.heading(*level, visible(inner.trim())?)
            }
            Kind::CodeBlock { language } => dialect.code_block(language, self.words(node)),
            Kind::Quote => dialect.quote(&self.blocks(&node.children, false)),
            Kind::List => dialect.list(&children.map(|item| self.item(item)).collect::<Vec<_>>()),
            Kind::Table => dialect.table(&children.map(|row| self.row(row)).collect::<Vec<_>>()),
            Kind::Rule => dialect.rule(),
            _ => dialect.paragraph(visible(self.inlines(node).trim_end())?),
        })
    }

    fn item(&self, node: &Node) -> Item {
        Item {
            number: if let Kind::Item(number) = node.kind { number } else { None },
            inner: self.blocks(&node.children, true),
            continued: node.range.start < self.range.start,
            has_code: self.has_code(node),
        }
    }

    fn has_code(&self, node: &Node) -> bool {
        matches!(node.kind, Kind::CodeBlock { .. } | Kind::Table)
            || node.kind.holds_blocks() && within(&node.children, self.range).iter().any(|n| self.has_code(n))
    }

    fn row(&self, node: &Node) -> Row {
        let plain = Self { dialect: &Plain, ..*self };
        let cell = |cell| Cell { inner: self.inlines(cell), plain: plain.inlines(cell) };
        let cells = within(&node.children, self.range).iter().map(cell).collect();
        Row { heading: node.kind == Kind::Row { heading: true }, cells }
    }

    fn inlines(&self, parent: &Node) -> String {
        within(&parent.children, self.range).iter().map(|node| self.inline(node)).collect()
    }

    fn inline(&self, node: &Node) -> String {
        let dialect = self.dialect;
        let words = self.words(node);
        // A part of a URL must not become a link to somewhere else.
        let whole = words.len() == node.range.len();
        match &node.kind {
            Kind::Code => dialect.code(words),
            Kind::Url if whole => dialect.link(None, words),
            Kind::Link { target } if words == target => dialect.link(None, target),
            Kind::Link { target } => wrap(&self.inlines(node), |label| dialect.link(Some(label), target)),
            Kind::Emphasis(Emphasis::Bold) if self.bold => self.inlines(node),
            Kind::Emphasis(emphasis) => {
                by_line(&self.inlines(node), |line| wrap(line, |inner| dialect.emphasis(*emphasis, inner)))
            }
            _ => by_line(words, |line| dialect.text(line)),
        }
    }

    fn words(&self, node: &Node) -> &str {
        self.document.words(node.range.start.max(self.range.start)..node.range.end.min(self.range.end))
    }
}

fn visible(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

fn by_line(text: &str, write: impl Fn(&str) -> String) -> String {
    text.split('\n').map(write).collect::<Vec<_>>().join("\n")
}

/// Keeps white space outside the marks, since `* this *` is not emphasis on most platforms.
fn wrap(text: &str, mark: impl Fn(&str) -> String) -> String {
    let (body, after) = text.split_at(text.trim_end().len());
    let (before, inner) = body.split_at(body.len() - body.trim_start().len());
    if inner.is_empty() { text.to_owned() } else { format!("{before}{}{after}", mark(inner)) }
}

impl Document {
    /// The whole document, however long.
    pub fn render(&self, dialect: &dyn Dialect) -> String {
        Piece::new(self, 0..self.text.len()).render(dialect)
    }
}
