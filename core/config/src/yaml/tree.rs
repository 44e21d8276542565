//! One YAML document as a tree of text, within limits on depth and size.

use std::collections::{BTreeMap, HashMap};

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, Span, StrInput};

use crate::problem::{Place, Problem};

/// These hold sentences, in which `#general` is a word, although YAML takes it for a comment.
const SENTENCES: [&str; 4] = ["description", "instructions", "prompt", "template"];
const MAX_DEPTH: usize = 32;
/// These two count every copy that an anchor or alias makes.
const MAX_VALUES: usize = 100_000;
const MAX_TEXT_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(crate) struct Node {
    /// For a mapping's value, the line of its key.
    pub line: usize,
    pub value: Value,
    /// What follows a value without quotes after one space, and starts with `#`. It may be meant as text.
    pub comment: Option<String>,
}

impl Node {
    pub fn new(line: usize, value: Value) -> Self {
        Self { line, value, comment: None }
    }
}

#[derive(Clone)]
pub(crate) enum Value {
    Nothing,
    /// Any scalar, as written: an id keeps its digits, and `no` is not yet false.
    Text(String),
    List(Vec<Node>),
    Map(BTreeMap<String, Node>),
}

pub(crate) fn parse(text: &str, file: &Place) -> Result<Node, Problem> {
    let mut builder = Builder {
        parser: Parser::new_from_str(text),
        text,
        file,
        anchors: HashMap::new(),
        values: 0,
        text_bytes: 0,
    };
    // A file that is being saved is often empty for a moment, and must not pass for an empty fleet.
    let root = builder.node(0)?.filter(|root| !matches!(root.value, Value::Nothing));
    let root = root.ok_or_else(|| file.on_line(1).problem("is empty", "finish writing it, or delete it"))?;
    while let Some(extra) = builder.node(0)? {
        if !matches!(extra.value, Value::Nothing) {
            let hint = "remove the `---` above; each bot has a file of its own";
            return Err(file.on_line(extra.line).problem("a second YAML document starts here", hint));
        }
    }
    Ok(root)
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    file: &'a Place,
    anchors: HashMap<usize, Node>,
    values: usize,
    text_bytes: usize,
}

impl<'a> Builder<'a> {
    /// The next node, or `None` at the end of the enclosing list, mapping or file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Problem> {
        let Some((event, span)) = self.event()? else { return Ok(None) };
        let line = span.start.line();
        self.admit(0, line, depth)?;
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
            let place = self.file.on_line(line);
            return Err(
                place.problem("YAML takes a value that starts with `!` for a tag", "put it in quotes")
            );
        }
        let value = match &event {
            Event::Scalar { value, style, .. } => match value.as_ref() {
                "" | "~" | "null" | "Null" | "NULL" if matches!(style, ScalarStyle::Plain { .. }) => {
                    Value::Nothing
                }
                text => Value::Text(text.to_owned()),
            },
            Event::SequenceStart { .. } => Value::List(
                std::iter::from_fn(|| self.node(depth + 1).transpose()).collect::<Result<_, _>>()?,
            ),
            Event::MappingStart { .. } => Value::Map(self.entries(depth + 1)?),
            _ => return self.alias(event.alias_id(), line, depth).map(Some),
        };
        let is_plain = matches!(&event, Event::Scalar { style: ScalarStyle::Plain { .. }, .. });
        let node = Node { line, value, comment: self.comment_after(span).filter(|_| is_plain) };
        if let Some(anchor) = event.anchor_id() {
            self.admit_copy(&node, line, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn comment_after(&self, span: Span) -> Option<String> {
        let rest = self.text.get(span.end.byte_offset()?..).filter(|rest| rest.starts_with(" #"))?;
        rest.lines().next().map(|line| line.trim_end().to_owned())
    }

    /// The next event that starts a node.
    fn event(&mut self) -> Result<Option<(Event<'a>, Span)>, Problem> {
        while let Some(next) = self.parser.next() {
            let (event, span) = next.map_err(|error| self.syntax(&error))?;
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ if event.is_node() => return Ok(Some((event, span))),
                _ => {}
            }
        }
        Ok(None)
    }

    fn entries(&mut self, depth: usize) -> Result<BTreeMap<String, Node>, Problem> {
        let mut entries = BTreeMap::new();
        while let Some(Node { line, value: key, .. }) = self.node(depth)? {
            let place = self.file.on_line(line);
            let (Value::Text(key), Some(mut node)) = (key, self.node(depth)?) else {
                return Err(
                    place.problem("expected a key", "put a value that holds `{`, `[` or `: ` in quotes")
                );
            };
            if let (Value::Text(text), Some(rest)) = (&mut node.value, &node.comment)
                && SENTENCES.contains(&key.as_str())
                && rest.chars().nth(2).is_some_and(char::is_alphanumeric)
            {
                text.extend(node.comment.take());
            }
            if let Some(first) = entries.insert(key.clone(), Node { line, ..node }) {
                let hint = format!("remove this one or the one on line {}", first.line);
                return Err(place.child(&key).problem("is written twice", hint));
            }
        }
        // `<<: *anchor` fills in the keys that the mapping lacks.
        let merged = match entries.remove("<<") {
            Some(Node { value: Value::List(nodes), .. }) => nodes,
            other => Vec::from_iter(other),
        };
        for node in merged {
            let Value::Map(defaults) = node.value else {
                return Err(self
                    .file
                    .on_line(node.line)
                    .problem("`<<` needs a mapping", "write `<<: *anchor`"));
            };
            for (key, value) in defaults {
                entries.entry(key).or_insert(value);
            }
        }
        Ok(entries)
    }

    fn alias(&mut self, anchor: Option<usize>, line: usize, depth: usize) -> Result<Node, Problem> {
        let Some(node) = anchor.and_then(|anchor| self.anchors.get(&anchor)).cloned() else {
            return Err(self
                .file
                .on_line(line)
                .problem("this alias lies inside its own anchor", "remove it"));
        };
        self.admit_copy(&node, line, depth)?;
        Ok(Node { line, ..node })
    }

    fn admit_copy(&mut self, node: &Node, line: usize, depth: usize) -> Result<(), Problem> {
        match &node.value {
            Value::Nothing => {}
            Value::Text(text) => return self.admit(text.len(), line, depth),
            Value::List(items) => items.iter().try_for_each(|item| self.admit_copy(item, line, depth + 1))?,
            Value::Map(entries) => entries.iter().try_for_each(|(key, entry)| {
                self.admit(key.len(), line, depth + 1)?;
                self.admit_copy(entry, line, depth + 1)
            })?,
        }
        self.admit(0, line, depth)
    }

    fn admit(&mut self, text_bytes: usize, line: usize, depth: usize) -> Result<(), Problem> {
        self.values += 1;
        self.text_bytes += text_bytes;
        let (message, hint) = if depth > MAX_DEPTH {
            (format!("is nested more than {MAX_DEPTH} levels deep"), "check the indentation and brackets")
        } else if self.values > MAX_VALUES || self.text_bytes > MAX_TEXT_BYTES {
            (
                format!("grows past {MAX_VALUES} values or 8 MiB, counting aliases"),
                "use fewer values or aliases",
            )
        } else {
            return Ok(());
        };
        Err(self.file.on_line(line).problem(message, hint))
    }

    /// Guesses the cause from the line, but never shows it: it may hold a secret.
    fn syntax(&self, error: &ScanError) -> Problem {
        let number = error.marker().line();
        let line = self.text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
        let mut indentation = line.chars().take_while(|c| c.is_whitespace());
        let hint = if indentation.any(|c| c != ' ') {
            "indent with plain spaces, not tabs or non-breaking spaces"
        } else if line.starts_with("```") {
            "remove the Markdown fence around the file"
        } else if self.text.contains(":\u{a0}") {
            "a colon in this file is followed by a non-breaking space; type a plain one"
        } else if line.contains(": *") || line.contains("- *") {
            "put a value that starts with `*` in quotes, unless it is an alias"
        } else if line.contains('"') && line.contains('\\') {
            "put text that holds a backslash in single quotes"
        } else if line.contains("${") {
            "inside brackets or braces, put a variable in quotes: \"${NAME}\""
        } else if line.contains(" @") {
            "put a value that starts with `@` in quotes"
        } else if line.matches(": ").count() > 1 && !line.contains('{') {
            "put text that holds `: ` in quotes, or indent it below a `|`"
        } else {
            "check the indentation, and that every quote and bracket is closed"
        };
        self.file.on_line(number).problem(format!("is not valid YAML: {}", error.kind()), hint)
    }
}
