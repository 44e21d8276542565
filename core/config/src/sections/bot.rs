//! A bot's file.

use super::rooms::RoomSection;
use crate::yaml::Named;
use std::collections::{BTreeMap, BTreeSet};

use super::names::RESERVED;
use crate::Zone;
use baton_protocol::Name;

use super::Models;
use super::budget::{CapsSection, caps};
use super::computers::{Folder, computer_of};
use super::connections::{Accounts, ConnectionEntry};
use super::mcp::mcp_grants;
use super::names::Roster;
use super::routine::{RoutineSection, routines};
use super::tools::ToolName;
use super::triage::examples;
use crate::problem::Report;
use crate::yaml::{Count, Field, List, Prose, choice, section};
use crate::{Bot, BotKind, Effort, Evidence, OpenTo};

const WEB_TOOLS: [&str; 2] = ["browse", "search"];
const MAX_DISPLAY_NAME: usize = 32;
const MENTION_MAX_REPLY: u32 = 550;

choice!(BotKind { "assistant" => Assistant, "mention" => Mention, "research" => Research });
choice!(Effort { "low" => Low, "medium" => Medium, "high" => High });
choice!(OpenTo { "members" => Members, "anyone" => Anyone });
choice!(Evidence { "claims" => Claims, "after_search" => AfterSearch, "always" => Always });

section! {
    /// One bot. Only `name` and `instructions` are needed.
    pub(crate) struct BotFile {
        /// What people call it: lower-case letters, digits, - and _.
        pub name: String,
        /// Another name, in any script, which people see and can mention it by. Default: its name.
        display_name: String,
        /// What other bots see of it.
        description: Prose,
        /// Its standing instructions.
        instructions: Prose,
        /// `mention` is the verified short answerer, and `research` answers with a panel's report. Default: assistant.
        kind: BotKind,
        /// A model named in fleet.yaml, or PROVIDER/MODEL. Default: default.
        model: String,
        /// `anyone` admits guests, with read-only tools and a rate limit. Default: members.
        open_to: OpenTo,
        /// Whether it needs a mention even in a thread where only it and one member have spoken. Default: false.
        mention_only: bool,
        /// The tools that it is granted. The mention and research kinds always have search and browse.
        tools: List<ToolName>,
        /// The MCP tools that it is granted: SERVER, SERVER/TOOL, or a pattern such as SERVER/get_*.
        pub mcp: List<String>,
        /// The coding agents in fleet.yaml that it may delegate to.
        pub agents: List<String>,
        /// A computer named in fleet.yaml. Default: shared.
        pub computer: String,
        /// Folders of the workspace that no other bot may write.
        pub owns: List<Folder>,
        /// In characters. Default: 4000; for the mention agent 550, which is also its most.
        max_reply: Count<1, 1_000_000>,
        /// Its own caps, within the fleet's.
        budget: CapsSection,
        /// The bots that may delegate to it. Default: any bot.
        accepts_from: List<String>,
        /// The size of its research panels. Default: medium.
        effort: Effort,
        /// When the mention agent must quote a page. Default: claims.
        evidence: Evidence,
        /// A model that checks whether the quotes in an answer or a report support its text.
        checker: String,
        /// Its accounts, at most one per platform.
        connections: List<ConnectionEntry>,
        /// What it does on a schedule or when something happens.
        pub routines: List<RoutineSection>,
        /// Rooms that it leads, as in fleet.yaml. For a room that is there too, the keys given here win.
        pub rooms: Named<RoomSection>,
        /// Folders in skills/, and approved drafts as stored:NAME.
        pub skills: List<String>,
        /// Messages that it should take. Needs `triage` in fleet.yaml.
        pub examples: List<Prose>,
    }
    required: [name, instructions]
}

pub(crate) fn bots(
    files: &[Field<BotFile>],
    roster: &Roster,
    models: &mut Models<'_>,
    zone: Zone,
    report: &mut Report,
) -> BTreeMap<Name, Bot> {
    let mut accounts = Accounts::default();
    let bots = files.iter().filter_map(|file| bot(file.get()?, roster, models, &mut accounts, zone, report));
    let bots = bots.map(|bot| (bot.name.clone(), bot)).collect();
    refuse_namesakes(files, report);
    bots
}

/// A mention must mean one bot.
fn refuse_namesakes(files: &[Field<BotFile>], report: &mut Report) {
    let files: Vec<&BotFile> = files.iter().filter_map(Field::get).collect();
    for (index, file) in files.iter().enumerate() {
        let Some(shown) = file.display_name.get().map(|name| name.to_lowercase()) else { continue };
        let is_it = |name: &Field<String>| name.get().is_some_and(|name| name.to_lowercase() == shown);
        let is_taken = |(at, other): (usize, &&BotFile)| {
            (at != index && is_it(&other.name)) || (at < index && is_it(&other.display_name))
        };
        let place = &file.display_name.place;
        if !(1..=MAX_DISPLAY_NAME).contains(&shown.trim().chars().count()) || shown.contains(['@', '＠']) {
            report.refuse(
                place,
                "cannot be a bot's name",
                format!("use 1 to {MAX_DISPLAY_NAME} characters, and no @"),
            );
        } else if RESERVED.contains(&shown.as_str()) || files.iter().enumerate().any(is_taken) {
            report.refuse(place, "is the name of another", "choose another");
        }
    }
}

fn bot(
    file: &BotFile,
    roster: &Roster,
    models: &mut Models<'_>,
    accounts: &mut Accounts,
    zone: Zone,
    report: &mut Report,
) -> Option<Bot> {
    let name = file.name.require(report, "every YAML file but fleet.yaml is a bot, and needs a name");
    let instructions = file.instructions.require(report, "say what this bot is for");
    if instructions.as_ref().is_some_and(|text| text.0.is_empty()) {
        report.refuse(&file.instructions.place, "is empty", "say what this bot is for");
    }

    let kind = file.kind.or(BotKind::Assistant);
    let tools = tools(file, kind, report);
    let max_reply =
        file.max_reply.or(Count(if kind == BotKind::Mention { MENTION_MAX_REPLY } else { 4000 })).0;
    if kind == BotKind::Mention && max_reply > MENTION_MAX_REPLY {
        let message = format!("the mention agent's replies have at most {MENTION_MAX_REPLY} characters");
        report.refuse(&file.max_reply.place, message, "lower it, or remove it");
    }
    // A refused `kind` or tool must not set off the checks that depend on it.
    let grant_is_known = file.kind.written == file.kind.value.is_some()
        && file.tools.written == file.tools.value.is_some()
        && file.tools.value.iter().flatten().all(|tool| tool.value.is_some());
    if grant_is_known {
        forbid_strays(file, kind, &tools, report);
    }

    let routines = routines(
        &file.routines,
        name.as_deref().unwrap_or_default(),
        grant_is_known.then_some(&tools),
        zone,
        report,
    );
    let accepts_from =
        file.accepts_from.items().map(|(name, place)| roster.bot(name, place, report)).collect();
    let examples = examples(&file.examples, report);
    let model = models.refer_or_default(&file.model, report);
    let checker = models.refer(&file.checker, report);
    let connections =
        accounts.connect(name.as_deref().unwrap_or(&file.name.place.file), &file.connections, report);
    Some(Bot {
        name: Name::new(name?),
        display_name: file.display_name.get().map(|name| name.trim().to_owned()),
        mention_only: file.mention_only.or(false),
        description: file.description.get().map(|text| text.0.clone()).unwrap_or_default(),
        instructions: instructions?.0,
        kind,
        model: model?,
        open_to: file.open_to.or(OpenTo::Members),
        tools: tools.into_iter().map(str::to_owned).collect(),
        mcp: mcp_grants(&file.mcp, report),
        agents: file.agents.items().map(|(name, _)| name.to_lowercase()).collect(),
        computer: computer_of(file),
        owns: file.owns.items().map(|(folder, _)| folder.0.clone()).collect(),
        max_reply: max_reply as usize,
        budget: caps(&file.budget),
        accepts_from: file.accepts_from.written.then_some(accepts_from),
        effort: file.effort.or(Effort::Medium),
        evidence: file.evidence.or(Evidence::Claims),
        checker,
        connections,
        routines,
        skills: file.skills.items().map(|(name, _)| name.clone()).collect(),
        examples,
    })
}

fn tools(file: &BotFile, kind: BotKind, report: &mut Report) -> BTreeSet<&'static str> {
    let mut tools = BTreeSet::new();
    for (ToolName(tool), place) in file.tools.items() {
        if kind == BotKind::Mention && !WEB_TOOLS.contains(tool) {
            let hint = "it has only search and browse; remove it, or use `kind: assistant`";
            report.refuse(place, format!("the mention agent cannot have `{tool}`"), hint);
        }
        if *tool == "mcp" && !file.mcp.written {
            report.refuse(place, "`mcp` grants nothing by itself", "name the servers, as in `mcp: [github]`");
        }
        tools.insert(*tool);
    }
    if kind == BotKind::Mention {
        file.mcp.forbid(report, "with `kind: mention`");
    } else if file.mcp.items().next().is_some() {
        tools.insert("mcp");
    }
    if kind != BotKind::Assistant {
        file.agents.forbid(report, "without `kind: assistant`");
        tools.extend(WEB_TOOLS);
    } else if file.agents.items().next().is_some() {
        tools.insert("delegate");
    }
    tools
}

fn forbid_strays(file: &BotFile, kind: BotKind, tools: &BTreeSet<&str>, report: &mut Report) {
    let researches = kind == BotKind::Research || tools.contains("research");
    if kind != BotKind::Mention {
        file.evidence.forbid(report, "without `kind: mention`");
    }
    if kind != BotKind::Mention && !researches {
        file.checker.forbid(report, "without `kind: mention`, `kind: research` or the research tool");
    }
    if !researches {
        file.effort.forbid(report, "without `kind: research` or the research tool");
    }
}
