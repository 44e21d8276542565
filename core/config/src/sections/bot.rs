//! A bot's file.

use std::collections::{BTreeMap, BTreeSet};

use baton_protocol::{Money, Name};
use schemars::{Schema, json_schema};

use super::Models;
use super::connections::{Accounts, ConnectionEntry};
use crate::problem::{Place, Report, suggest};
use crate::yaml::{Count, Field, List, Node, Prose, Reader, Setting, choice, section};
use crate::{Bot, BotKind, Evidence, OpenTo};

/// The tools that a bot can be granted.
pub const TOOLS: &[&str] = &["browse", "search"];
const LATER_TOOLS: &[&str] = &["delegate", "follow_up", "recall", "remember", "shell"];
const BUILT_IN_TOOLS: &[&str] = &["answer", "handoff", "send"];
const MENTION_TOOLS: [&str; 2] = ["browse", "search"];
const MENTION_MAX_REPLY: u32 = 550;

choice!(BotKind { "assistant" => Assistant, "mention" => Mention });
choice!(OpenTo { "members" => Members, "anyone" => Anyone });
choice!(Evidence { "after_search" => AfterSearch, "always" => Always });

section! {
    /// One bot. Only `name` and `instructions` are needed.
    pub(crate) struct BotFile {
        /// What people call it: lower-case letters, digits, - and _.
        pub name: String,
        /// What other bots see of it.
        description: Prose,
        /// Its standing instructions.
        instructions: Prose,
        /// `mention` is the verified short answerer. Default: assistant.
        kind: BotKind,
        /// A model named in fleet.yaml, or PROVIDER/MODEL. Default: default.
        model: String,
        /// `anyone` admits guests, with read-only tools and a rate limit. Default: members.
        open_to: OpenTo,
        /// The tools that it is granted. The mention agent always has search and browse.
        tools: List<ToolName>,
        /// In characters. Default: 4000; for the mention agent 550, which is also its most.
        max_reply: Count<1, 1_000_000>,
        /// Its own cap, within the fleet's.
        budget: BotBudget,
        /// When the mention agent must quote a page. Default: after_search.
        evidence: Evidence,
        /// A model that checks whether the mention agent's quotes support its text.
        checker: String,
        /// Its accounts, at most one per platform.
        connections: List<ConnectionEntry>,
    }
    required: [name, instructions]
    later: [routines, skills, mcp, computer, owns, accepts_from]
}

section! {
    struct BotBudget {
        /// In US dollars.
        per_day: Money,
    }
}

pub(crate) fn bots(
    files: &[Field<BotFile>],
    models: &mut Models<'_>,
    report: &mut Report,
) -> BTreeMap<Name, Bot> {
    let mut accounts = Accounts::default();
    let bots = files.iter().filter_map(|file| bot(file.get()?, models, &mut accounts, report));
    bots.map(|bot| (bot.name.clone(), bot)).collect()
}

fn bot(file: &BotFile, models: &mut Models<'_>, accounts: &mut Accounts, report: &mut Report) -> Option<Bot> {
    let name = file.name.require(report, "every YAML file but fleet.yaml is a bot, and needs a name");
    let instructions = file.instructions.require(report, "say what this bot is for");
    if instructions.as_ref().is_some_and(|text| text.0.is_empty()) {
        report.refuse(&file.instructions.place, "is empty", "say what this bot is for");
    }

    let kind = file.kind.or(BotKind::Assistant);
    let mut tools: BTreeSet<_> = file.tools.items().map(|(tool, _)| tool.0).collect();
    let max_reply =
        file.max_reply.or(Count(if kind == BotKind::Mention { MENTION_MAX_REPLY } else { 4000 })).0;
    if kind == BotKind::Mention {
        tools.extend(MENTION_TOOLS);
        if max_reply > MENTION_MAX_REPLY {
            let message = format!("the mention agent's replies have at most {MENTION_MAX_REPLY} characters");
            report.refuse(&file.max_reply.place, message, "lower it, or remove it");
        }
    } else if file.kind.written == file.kind.value.is_some() {
        // The test above keeps a refused `kind` from setting these off too.
        file.evidence.forbid(report, "without `kind: mention`");
        file.checker.forbid(report, "without `kind: mention`");
    }

    let model = models.refer_or_default(&file.model, report);
    let checker = models.refer(&file.checker, report);
    let connections =
        accounts.connect(name.as_deref().unwrap_or(&file.name.place.file), &file.connections, report);
    Some(Bot {
        name: Name::new(name?),
        description: file.description.get().map(|text| text.0.clone()).unwrap_or_default(),
        instructions: instructions?.0,
        kind,
        model: model?,
        open_to: file.open_to.or(OpenTo::Members),
        tools: tools.into_iter().map(str::to_owned).collect(),
        max_reply: max_reply as usize,
        per_day: file.budget.get().and_then(|budget| budget.per_day.value),
        evidence: file.evidence.or(Evidence::AfterSearch),
        checker,
        connections,
    })
}

#[derive(Clone, Copy)]
struct ToolName(&'static str);

impl Setting for ToolName {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        reader.scalar(node, place, "a tool that can be granted", |text| {
            let name = text.to_lowercase().replace('-', "_");
            match TOOLS.iter().find(|tool| **tool == name) {
                Some(tool) => Ok(Self(tool)),
                None if LATER_TOOLS.contains(&name.as_str()) => {
                    Err(format!("this version of Baton does not have `{name}`; remove it"))
                }
                None if BUILT_IN_TOOLS.contains(&name.as_str()) => {
                    Err(format!("a bot has `{name}` whenever it applies; remove it"))
                }
                None => Err(suggest(&name, TOOLS.iter().copied())),
            }
        })
    }

    fn schema() -> Schema {
        json_schema!({ "enum": TOOLS })
    }
}
