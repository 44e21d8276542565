//! Text with `{{ CEL }}` holes, which a routine posts without a model.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Filter;
use crate::filter::{position, shorten};
use crate::problem::excerpt;

const MAX_LENGTH: usize = 10_000;
const MAX_HOLES: usize = 50;
const MAX_FILLING: usize = 10_000;

/// Stored as its source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Template {
    source: String,
    /// Each hole, with the text before it.
    holes: Vec<(String, Filter)>,
    tail: String,
}

impl Template {
    /// Fails with the fault and its position.
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.trim().is_empty() {
            return Err("the template is empty".to_owned());
        }
        if source.chars().count() > MAX_LENGTH {
            return Err(format!("the template is longer than {MAX_LENGTH} characters"));
        }
        let mut holes = Vec::new();
        let mut rest = source;
        while let Some((before, inside)) = rest.split_once("{{") {
            if holes.len() == MAX_HOLES {
                return Err(format!("the template has more than {MAX_HOLES} holes"));
            }
            let start = position(source.get(..source.len() - rest.len() + before.len()).unwrap_or_default());
            let (expression, after) =
                close(inside).ok_or_else(|| format!("the `{{{{` at {start} is never closed"))?;
            let filter =
                Filter::parse(expression).map_err(|fault| format!("in the hole at {start}, {fault}"))?;
            holes.push((before.to_owned(), filter));
            rest = after;
        }
        Ok(Self { source: source.to_owned(), holes, tail: rest.to_owned() })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Text fills a hole as it is, null as nothing, and anything else as JSON. A long filling is cut.
    pub fn render(&self, event: &Value, headers: &Value) -> Result<String, String> {
        let mut text = String::new();
        for (before, hole) in &self.holes {
            let filling = match hole.value(event, headers) {
                Ok(Value::String(text)) => text,
                Ok(Value::Null) => String::new(),
                Ok(other) => other.to_string(),
                Err(fault) => return Err(format!("in `{}`: {fault}", excerpt(hole.source()))),
            };
            text.push_str(before);
            text.push_str(&shorten(&filling, MAX_FILLING));
        }
        Ok(text + &self.tail)
    }
}

/// Splits at the first `}}` that is outside CEL's own quotes and braces.
fn close(text: &str) -> Option<(&str, &str)> {
    let (mut quote, mut braces) = (None, 0_usize);
    let mut chars = text.char_indices();
    while let Some((index, c)) = chars.next() {
        match (quote, c) {
            (Some(_), '\\') => drop(chars.next()),
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, '{') => braces += 1,
            (None, '}') if braces > 0 => braces -= 1,
            (None, '}') => {
                let (expression, rest) = text.split_at_checked(index)?;
                return Some((expression, rest.strip_prefix("}}")?));
            }
            _ => {}
        }
    }
    None
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        Self::parse(&source)
    }
}

impl From<Template> for String {
    fn from(template: Template) -> Self {
        template.source
    }
}
