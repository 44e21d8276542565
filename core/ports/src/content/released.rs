//! Stores up to migration 11 hold content as it was rendered. This reads it back into parts that render the same.

use serde::Deserialize;

use super::{Content, FENCE_END, Origin, Part};

const FENCE_START: &str = "<data from=\"";
const RECALLED: [&str; 4] =
    ["earlier messages", "attachments", "your workspace", "your tools' earlier results here"];

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Stored {
    Parts(Vec<Part>),
    Rendered(String),
}

impl From<Stored> for Content {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Parts(parts) => Self(parts),
            Stored::Rendered(text) => {
                let content = parts_of(&text);
                // A person may have typed what only looks like a fence.
                if content.render() == text { content } else { text.into() }
            }
        }
    }
}

fn parts_of(text: &str) -> Content {
    let (mut content, mut rest) = (Content::default(), text);
    while let Some((before, name, data, after)) = next_fence(rest) {
        content.extend(before.strip_suffix('\n'));
        content.push(Content::data(origin(name), data));
        rest = after.strip_prefix('\n').unwrap_or(after);
    }
    content.extend(Some(rest).filter(|rest| !rest.is_empty()));
    content
}

fn next_fence(text: &str) -> Option<(&str, &str, &str, &str)> {
    let (before, rest) = text.split_once(FENCE_START)?;
    let (name, rest) = rest.split_once("\">\n")?;
    let (data, after) = rest.split_once(FENCE_END)?;
    Some((before, name, data, after))
}

fn origin(name: &str) -> Origin {
    if let Some(origin) = name.strip_prefix("your memory, from ") {
        Origin::Memory(origin.to_owned())
    } else if let Some(file) = name.strip_prefix("the file ") {
        Origin::File(file.to_owned())
    } else if let Some((name, Ok(at))) = name.rsplit_once(", ").map(|(name, at)| (name, at.parse())) {
        Origin::Sender { name: name.to_owned(), at }
    } else if RECALLED.contains(&name) {
        Origin::Recalled(name.to_owned())
    } else {
        Origin::Tool(name.to_owned())
    }
}
