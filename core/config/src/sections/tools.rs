//! The names of the tools that can be granted.

use schemars::{Schema, json_schema};

use crate::problem::{Place, suggest};
use crate::yaml::{Node, Reader, Setting};

/// The tools that a bot can be granted.
pub const TOOLS: &[&str] = &[
    "ask_secret",
    "board",
    "browse",
    "browser",
    "configure",
    "delegate",
    "desktop",
    "draft_skill",
    "files",
    "fleet",
    "follow_up",
    "mail",
    "mcp",
    "recall",
    "remember",
    "request",
    "research",
    "routines",
    "search",
    "shell",
];
const BUILT_IN_TOOLS: &[&str] = &["answer", "handoff", "send", "skill"];

#[derive(Clone, Copy)]
pub(super) struct ToolName(pub &'static str);

impl Setting for ToolName {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        reader.scalar(node, place, "a tool that can be granted", |text| {
            let name = text.to_lowercase().replace('-', "_");
            match TOOLS.iter().find(|tool| **tool == name) {
                Some(tool) => Ok(Self(tool)),
                None if BUILT_IN_TOOLS.contains(&name.as_str()) => {
                    Err(format!("a bot has `{name}` whenever it applies; remove it"))
                }
                None if name.contains(',') => Err("put the list in brackets: [search, browse]".to_owned()),
                None => Err(suggest(&name, TOOLS.iter().copied())),
            }
        })
    }

    fn schema() -> Schema {
        json_schema!({ "enum": TOOLS })
    }
}
