//! A YAML document as a tree that knows where in the text each value lies.

use std::ops::Range;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, Span, StrInput, StructureStyle};

/// The loader's own limit.
const MAX_DEPTH: usize = 32;

pub struct Node {
    /// In bytes, without the white space and comments that follow.
    pub span: Range<usize>,
    /// Written in brackets or braces.
    pub is_flow: bool,
    pub shape: Shape,
}

pub enum Shape {
    Nothing,
    Text(String),
    /// Never followed, since an edit there would change another place too.
    Alias,
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// `None` if `text` is not YAML, which the loader explains better.
    pub fn parse(text: &str) -> Option<Self> {
        let mut reader = Reader { parser: Parser::new_from_str(text), text };
        let (event, span) = reader.next()?;
        reader.node(&event, span, 0)
    }

    pub fn text(&self) -> Option<&str> {
        if let Shape::Text(text) = &self.shape { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Self] {
        if let Shape::List(items) = &self.shape { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Self, Self)] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    pub fn entry(&self, key: &str) -> Option<&(Self, Self)> {
        self.entries().iter().find(|(name, _)| name.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|(_, value)| value)
    }

    /// What it says, apart from how it is laid out.
    pub fn meaning(&self) -> Value {
        match &self.shape {
            Shape::Nothing => Value::Null,
            Shape::Text(text) => text.trim_end().into(),
            Shape::Alias => true.into(),
            Shape::List(items) => items.iter().map(Self::meaning).collect(),
            Shape::Map(entries) => {
                entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), value.meaning())).collect()
            }
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
}

impl<'a> Reader<'a> {
    /// The next event that starts a node or ends a collection.
    fn next(&mut self) -> Option<(Event<'a>, Span)> {
        self.parser.by_ref().map_while(Result::ok).find(|(event, _)| event.is_node() || is_end(event))
    }

    fn node(&mut self, event: &Event<'_>, span: Span, depth: usize) -> Option<Node> {
        let (start, end) = (span.start.byte_offset()?, span.end.byte_offset()?);
        let written = self.text.get(start..end)?.trim_end();
        let leaf = |shape| Some(Node { span: start..start + written.len(), is_flow: false, shape });
        let is_flow = match event {
            Event::Scalar { .. } if matches!(written, "~" | "null" | "Null" | "NULL") => {
                return leaf(Shape::Nothing);
            }
            Event::Scalar { value, .. } if written.is_empty() || is_omitted(value, written) => {
                return Some(Node { span: start..start, is_flow: false, shape: Shape::Nothing });
            }
            Event::Scalar { value, .. } => return leaf(Shape::Text(value.to_string())),
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } if depth < MAX_DEPTH => {
                *style == StructureStyle::Flow
            }
            Event::Alias { .. } => return leaf(Shape::Alias),
            _ => return None,
        };

        let mut children = Vec::new();
        let close = loop {
            match self.next()? {
                (event, span) if is_end(&event) => break span.start.byte_offset()? + 1,
                (event, span) => children.push(self.node(&event, span, depth + 1)?),
            }
        };
        let shape = if matches!(event, Event::SequenceStart { .. }) {
            Shape::List(children)
        } else {
            let mut children = children.into_iter();
            Shape::Map(std::iter::from_fn(|| self.pair(children.next()?, children.next()?)).collect())
        };
        let mut node = Node { span: start..close, is_flow, shape };
        if !is_flow {
            node.span.end = node.items().last().or(node.entries().last().map(|(_, value)| value))?.span.end;
        }
        Some(node)
    }

    /// An omitted value has no place of its own, so it gets the one behind the colon.
    fn pair(&self, key: Node, mut value: Node) -> Option<(Node, Node)> {
        if value.span.is_empty() {
            let behind = key.span.end + self.text.get(key.span.end..)?.find(':')? + 1;
            value.span = behind..behind;
        }
        Some((key, value))
    }
}

fn is_end(event: &Event<'_>) -> bool {
    matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. })
}

/// The parser lends an omitted value the span of a neighbouring mark.
fn is_omitted(value: &str, written: &str) -> bool {
    matches!(value, "" | "~") && !written.starts_with(['"', '\''])
}
