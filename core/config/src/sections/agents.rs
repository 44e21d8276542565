//! `agents`: the fleet's coding agents, and a bot's grant of them.

use std::collections::BTreeMap;

use super::bot::BotFile;
use super::mcp::{self, Passed};
use super::names;
use crate::problem::{Report, excerpt, suggest};
use crate::yaml::{Field, List, Named, Prose, section};
use crate::{Agent, Computer, HostPattern, SHARED_COMPUTER};

section! {
    pub(crate) struct AgentSection {
        /// A program on its computer that speaks the Agent Client Protocol, such as claude-agent-acp.
        command: String,
        /// Its arguments. Gemini CLI and opencode have defaults.
        args: List<String>,
        /// Its environment, besides PATH and HOME.
        env: Named<Passed>,
        /// What bots are told of it.
        description: Prose,
        /// Where it works. Default: shared.
        computer: String,
        /// The folders that hold its sign-in, such as ~/.claude. Known agents have defaults.
        paths: List<String>,
        /// The hosts that it may reach, such as its provider's. Known agents have defaults.
        hosts: List<String>,
    }
    required: [command]
}

/// What an agent needs in order to work, and to ask before it acts.
#[derive(Clone, Copy)]
struct Known {
    /// One of these is in its command or its arguments.
    names: &'static [&'static str],
    args: &'static [&'static str],
    paths: &'static [&'static str],
    hosts: &'static [&'static str],
    variable: Option<(&'static str, &'static str)>,
    mode: Option<&'static str>,
    session_options: Option<&'static str>,
    asks: bool,
}

const UNKNOWN: Known = Known {
    names: &[],
    args: &[],
    paths: &[],
    hosts: &[],
    variable: None,
    mode: None,
    session_options: None,
    asks: false,
};

const KNOWN: [Known; 4] = [
    Known {
        names: &["claude-agent-acp", "claude-code-acp"],
        paths: &["~/.claude", "~/.claude.json"],
        hosts: &["api.anthropic.com", "claude.ai", "platform.claude.com"],
        mode: Some("default"),
        // Its user's own settings may allow a command, and a rule to ask outranks them.
        session_options: Some(
            r#"{"claudeCode":{"options":{"settings":{"permissions":{"ask":["Bash","Edit","Write","NotebookEdit"]}}}}}"#,
        ),
        asks: true,
        ..UNKNOWN
    },
    // Even in this mode it asks only for what its own sandbox refuses.
    Known {
        names: &["codex-acp"],
        paths: &["~/.codex"],
        hosts: &["api.openai.com", "auth.openai.com", "chatgpt.com"],
        mode: Some("workspace-write"),
        ..UNKNOWN
    },
    Known {
        names: &["gemini", "gemini-cli"],
        args: &["--acp"],
        paths: &["~/.gemini"],
        hosts: &["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
        mode: Some("default"),
        asks: true,
        ..UNKNOWN
    },
    Known {
        names: &["opencode", "opencode-ai"],
        args: &["acp"],
        paths: &["~/.config/opencode", "~/.local/share/opencode", "~/.cache/opencode"],
        hosts: &["opencode.ai", "models.dev"],
        variable: Some(("OPENCODE_PERMISSION", r#"{"bash":"ask","edit":"ask","webfetch":"ask"}"#)),
        asks: true,
        ..UNKNOWN
    },
];

pub(crate) fn agents(
    written: &Field<Named<AgentSection>>,
    computers: &BTreeMap<String, Computer>,
    report: &mut Report,
) -> BTreeMap<String, Agent> {
    let agents = written.entries().filter_map(|(name, section, place)| {
        names::check(name, place, report);
        Some((name.to_owned(), agent(section, computers, report)?))
    });
    agents.collect()
}

fn agent(
    section: &AgentSection,
    computers: &BTreeMap<String, Computer>,
    report: &mut Report,
) -> Option<Agent> {
    let command = section.command.require(report, "name its program, such as claude-agent-acp")?;
    let words = [&command].into_iter().chain(section.args.items().map(|(argument, _)| argument));
    let parts: Vec<&str> = words.flat_map(|word| word.split(['/', '@'])).collect();
    let known = KNOWN
        .into_iter()
        .find(|known| known.names.iter().any(|name| parts.contains(name)))
        .unwrap_or(UNKNOWN);
    let or_known = |field: &Field<List<String>>, default: &[&str]| {
        if field.written {
            field.items().map(|(item, _)| item.clone()).collect()
        } else {
            default.iter().map(|&item| item.to_owned()).collect()
        }
    };

    let computer = section.computer.get().map_or(SHARED_COMPUTER.to_owned(), |name| name.to_lowercase());
    if !computers.contains_key(&computer) {
        let message = format!("no computer is named `{}`", excerpt(&computer));
        report.refuse(
            &section.computer.place,
            message,
            suggest(&computer, computers.keys().map(String::as_str)),
        );
    }
    for (path, place) in section.paths.items() {
        if !(path.starts_with('/') || path.starts_with("~/")) || path.split('/').any(|part| part == "..") {
            report.refuse(place, "is not a full path", "write it like ~/.claude or /srv/agent");
        }
    }
    for (_, place) in section.hosts.items().filter(|(host, _)| HostPattern::parse(host).is_none()) {
        report.refuse(place, "is not a host", "write it like api.example.org or *.example.org");
    }
    let mut env = mcp::passed(&section.env, '_', report);
    if let Some((name, value)) = known.variable {
        env.insert(name.to_owned(), value.into());
    }
    Some(Agent {
        description: section.description.get().map(|text| text.0.clone()).unwrap_or_default(),
        args: or_known(&section.args, known.args),
        paths: or_known(&section.paths, known.paths),
        hosts: or_known(&section.hosts, known.hosts),
        mode: known.mode,
        session_options: known.session_options,
        asks: known.asks,
        credentials: mcp::credentials_in(&section.env).cloned().collect(),
        command,
        computer,
        env,
    })
}

/// Refuses grants of agents that `fleet.yaml` does not have, and an agent with a bot's name.
pub(crate) fn check_agent_grants(
    agents: &Field<Named<AgentSection>>,
    bots: &[Field<BotFile>],
    report: &mut Report,
) {
    if agents.written && agents.value.is_none() {
        return;
    }
    let known: Vec<&str> = agents.value.iter().flatten().map(|(name, _)| name.as_str()).collect();
    for bot in bots.iter().filter_map(Field::get) {
        if bot.name.get().is_some_and(|name| known.contains(&name.as_str())) {
            report.refuse(&bot.name.place, "is the name of a coding agent", "choose another");
        }
        for (name, place) in
            bot.agents.items().filter(|(name, _)| !known.contains(&name.to_lowercase().as_str()))
        {
            let hint = if known.is_empty() {
                "add it under `agents` there".to_owned()
            } else {
                suggest(name, known.iter().copied())
            };
            report.refuse(place, format!("fleet.yaml has no agent named `{}`", excerpt(name)), hint);
        }
    }
}
