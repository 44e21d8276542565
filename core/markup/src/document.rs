//! A message's words as one string, and its structure as a tree of ranges in that string. Any
//! range of the words can thus be rendered with the formatting that surrounds it.

use std::ops::Range;

use crate::{Emphasis, links};

/// A message, free of any platform's markup.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub(crate) text: String,
    pub(crate) blocks: Vec<Node>,
}

impl Document {
    /// Takes every character literally. Bare URLs are still links.
    pub fn plain(text: &str) -> Self {
        let mut builder = Builder::default();
        builder.literal(text.trim_matches(['\r', '\n']));
        builder.finish()
    }

    /// Puts the speaker's name in front, in bold.
    #[must_use]
    pub fn spoken_by(mut self, name: &str) -> Self {
        let label = format!("{}: ", one_line(name));
        self.text.insert_str(0, &label);
        self.blocks.iter_mut().for_each(|block| block.shift(label.len()));

        let words = vec![Node::leaf(Kind::Text, 0..label.len())];
        let bold = Node { kind: Kind::Emphasis(Emphasis::Bold), range: 0..label.len(), children: words };
        match self.blocks.first_mut() {
            Some(first) if first.kind == Kind::Paragraph => {
                first.range.start = 0;
                first.children.insert(0, bold);
            }
            _ => {
                let range = 0..label.len();
                self.blocks.insert(0, Node { kind: Kind::Paragraph, range, children: vec![bold] });
            }
        }
        self
    }

    /// Puts the choices behind, numbered from 1 and taken literally.
    #[must_use]
    pub fn with_choices(self, choices: &[String]) -> Self {
        let mut builder = Builder { document: self, open: Vec::new() };
        builder.open(Kind::List);
        for (number, choice) in (1..).zip(choices) {
            builder.open(Kind::Item(Some(number)));
            builder.literal(&one_line(choice));
            builder.close_to(1);
        }
        builder.finish()
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub(crate) fn words(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub kind: Kind,
    /// Never empty. Siblings are in order and do not overlap.
    pub range: Range<usize>,
    pub children: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Paragraph,
    Heading(u8),
    CodeBlock { language: String },
    Quote,
    List,
    Item(Option<u64>),
    Rule,
    Table,
    Row { heading: bool },
    Cell,
    Text,
    Code,
    Url,
    Link { target: String },
    Emphasis(Emphasis),
}

impl Kind {
    pub fn is_inline(&self) -> bool {
        matches!(self, Self::Text | Self::Code | Self::Url | Self::Link { .. } | Self::Emphasis(_))
    }

    pub fn holds_blocks(&self) -> bool {
        matches!(self, Self::Quote | Self::List | Self::Item(_))
    }
}

impl Node {
    fn leaf(kind: Kind, range: Range<usize>) -> Self {
        Self { kind, range, children: Vec::new() }
    }

    fn shift(&mut self, by: usize) {
        self.range = self.range.start + by..self.range.end + by;
        self.children.iter_mut().for_each(|child| child.shift(by));
    }
}

/// The siblings that overlap `range`, found without visiting the others.
pub(crate) fn within<'a>(nodes: &'a [Node], range: &Range<usize>) -> &'a [Node] {
    let first = nodes.partition_point(|node| node.range.end <= range.start);
    let last = nodes.partition_point(|node| node.range.start < range.end);
    nodes.get(first..last).unwrap_or_default()
}

/// Appends to a document, keeping the nodes that are not yet closed.
#[derive(Default)]
pub(crate) struct Builder {
    document: Document,
    open: Vec<Node>,
}

impl Builder {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn is_inside(&self, test: impl Fn(&Kind) -> bool) -> bool {
        self.open.iter().any(|node| test(&node.kind))
    }

    pub fn open(&mut self, kind: Kind) {
        if kind.is_inline() {
            self.ensure_paragraph();
        } else if kind != Kind::Cell && !self.document.text.is_empty() && !self.document.text.ends_with('\n')
        {
            self.document.text.push('\n');
        }
        let at = self.document.text.len();
        self.open.push(Node::leaf(kind, at..at));
    }

    /// Ends the paragraph that loose text, such as a tight list item's, has opened.
    pub fn end_paragraph(&mut self) {
        if let Some(depth) = self.open.iter().position(|node| node.kind == Kind::Paragraph) {
            self.close_to(depth);
        }
    }

    pub fn ensure_paragraph(&mut self) {
        if self.open.last().is_none_or(|node| node.kind.holds_blocks()) {
            self.open(Kind::Paragraph);
        }
    }

    pub fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth {
            let Some(mut node) = self.open.pop() else { return };
            match node.kind {
                // These show even when empty (the answer "42." is an empty item), so they take up room.
                Kind::Item(_) | Kind::Rule if node.children.is_empty() => self.document.text.push('-'),
                Kind::Cell => self.document.text.push(' '),
                _ => {}
            }
            node.range.end = self.document.text.len();
            if !node.range.is_empty() {
                self.siblings().push(node);
            }
        }
    }

    /// Adds a node that holds nothing but `words`.
    pub fn leaf(&mut self, kind: Kind, words: &str) {
        if words.is_empty() {
            return;
        }
        self.ensure_paragraph();
        let start = self.document.text.len();
        self.document.text.push_str(words);
        let end = self.document.text.len();
        match self.siblings().last_mut() {
            Some(last) if last.kind == Kind::Text && kind == Kind::Text => last.range.end = end,
            _ => self.siblings().push(Node::leaf(kind, start..end)),
        }
    }

    pub fn has_words_since_open(&self) -> bool {
        self.open
            .last()
            .is_some_and(|node| !self.document.words(node.range.start..self.len()).trim().is_empty())
    }

    fn len(&self) -> usize {
        self.document.text.len()
    }

    fn literal(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n");
        let mut rest = text.as_str();
        while let Some((before, from_url)) = links::find(rest).and_then(|at| rest.split_at_checked(at)) {
            let (url, after) = links::take(from_url);
            self.leaf(Kind::Text, before);
            self.leaf(Kind::Url, url);
            rest = after;
        }
        self.leaf(Kind::Text, rest);
    }

    fn siblings(&mut self) -> &mut Vec<Node> {
        self.open.last_mut().map_or(&mut self.document.blocks, |parent| &mut parent.children)
    }

    pub fn finish(mut self) -> Document {
        self.close_to(0);
        self.document
    }
}
