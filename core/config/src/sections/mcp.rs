//! `mcp`: the fleet's servers, and a bot's grant of them.

use std::collections::BTreeMap;
use std::time::Duration;

use baton_protocol::Secret;
use schemars::Schema;
use url::Url;

use super::{BotFile, names};
use crate::problem::{Place, Report, excerpt, suggest};
use crate::yaml::{Field, List, Named, Node, Reader, Setting, Value, section};
use crate::{McpGrant, McpOauth, McpServer, McpTransport, secret_names};

const TIMEOUT: Duration = Duration::from_secs(120);
/// Variables that are often passed on. Scrubbing their values would garble ordinary text.
const NO_CREDENTIALS: [&str; 7] = ["HOME", "LANG", "LC_ALL", "PATH", "TMPDIR", "TZ", "USER"];

section! {
    pub(crate) struct McpSection {
        /// The program to run, for a server on stdio.
        command: String,
        /// Its arguments.
        args: List<String>,
        /// Its whole environment, besides PATH. A value may hold {{secret:NAME}}.
        env: Named<Passed>,
        /// The folder that it runs in, and may read. Default: a home folder of its own.
        dir: String,
        /// The folders and files that it may read and change. It sees no others besides its programs.
        paths: List<super::computers::Absolute>,
        /// `false` runs it with all of Baton's own rights. Default: true.
        sandbox: bool,
        /// The address of a server on Streamable HTTP.
        url: Endpoint,
        /// A bearer token, which may be {{secret:NAME}}.
        token: Secret,
        /// Sent with every request. A value may hold {{secret:NAME}}.
        headers: Named<Passed>,
        /// For `baton mcp login`, where the defaults do not do.
        oauth: OauthSection,
        /// How long one call may take. Default: 2m.
        timeout: Duration,
        /// Lets bots use, unasked, the tools that the server says only read. Default: false.
        trust_read_only: bool,
    }
}

section! {
    struct OauthSection {
        /// Of a client that you registered. Default: Baton registers itself.
        client_id: String,
        /// That client's secret, if it has one.
        client_secret: Secret,
        /// Default: those that the server asks for.
        scopes: List<String>,
    }
}

/// A value for the server, which counts as a credential if it comes from a variable or a file.
#[derive(Clone)]
pub(super) struct Passed {
    pub value: Secret,
    pub is_credential: bool,
}

impl Setting for Passed {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let is_credential = matches!(&node.value, Value::Text(text) if text.contains("${"));
        Some(Self { value: Secret::read(node, place, reader)?, is_credential })
    }

    fn schema() -> Schema {
        schemars::json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

/// Unlike a base address, it keeps its query and its last slash.
#[derive(Clone)]
struct Endpoint(Url);

impl Setting for Endpoint {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let text = Secret::read(node, place, reader)?;
        let hint = match Url::parse(text.expose()) {
            Ok(url)
                if !url.username().is_empty() || url.password().is_some() || text.expose().contains("{{") =>
            {
                "credentials go in `token` or `headers`"
            }
            Ok(url) if matches!(url.scheme(), "http" | "https") => return Some(Self(url)),
            _ => "write it like https://mcp.example.org/mcp",
        };
        reader.report.refuse(place, "is not a usable address", hint);
        None
    }

    fn schema() -> Schema {
        Url::schema()
    }
}

pub(crate) fn mcp(field: &Field<Named<McpSection>>, report: &mut Report) -> BTreeMap<String, McpServer> {
    let servers = field.entries().filter_map(|(name, section, place)| {
        names::check(name, place, report);
        if section.command.written == section.url.written {
            let hint = "give `command` for a program to run, or `url` for a server that is running";
            report.refuse(place, "needs exactly one of `command` and `url`", hint);
            return None;
        }
        let transport = if section.url.written { http(section, report) } else { stdio(section, report) };
        let (timeout, credentials) = (section.timeout.or(TIMEOUT), credentials(section));
        let trust_read_only = section.trust_read_only.or(false);
        Some((name.to_owned(), McpServer { transport: transport?, timeout, trust_read_only, credentials }))
    });
    servers.collect()
}

fn stdio(section: &McpSection, report: &mut Report) -> Option<McpTransport> {
    section.token.forbid(report, "without `url`");
    section.headers.forbid(report, "without `url`");
    section.oauth.forbid(report, "without `url`");
    for (_, place) in section.args.items().filter(|(argument, _)| !secret_names(argument).is_empty()) {
        report.refuse(place, "holds a secret, which every user could see with `ps`", "pass it in `env`");
    }
    let sandbox = section.sandbox.or(true);
    if !sandbox {
        section.paths.forbid(report, "with `sandbox: false`");
    }
    Some(McpTransport::Stdio(crate::McpProgram {
        command: section.command.get()?.clone(),
        args: section.args.items().map(|(argument, _)| argument.clone()).collect(),
        env: passed(&section.env, '_', report),
        dir: section.dir.get().cloned(),
        sandbox,
        paths: section.paths.items().map(|(path, _)| path.0.clone()).collect(),
    }))
}

fn http(section: &McpSection, report: &mut Report) -> Option<McpTransport> {
    section.args.forbid(report, "without `command`");
    section.env.forbid(report, "without `command`");
    section.dir.forbid(report, "without `command`");
    section.paths.forbid(report, "without `command`");
    section.sandbox.forbid(report, "without `command`");
    if section.token.written {
        section.oauth.forbid(report, "beside `token`");
    }
    let oauth = section.oauth.get().map(|oauth| {
        if !oauth.client_id.written {
            oauth.client_secret.forbid(report, "without `client_id`");
        }
        McpOauth {
            client_id: oauth.client_id.get().cloned(),
            client_secret: oauth.client_secret.get().cloned(),
            scopes: oauth.scopes.items().map(|(scope, _)| scope.clone()).collect(),
        }
    });
    Some(McpTransport::Http {
        headers: passed(&section.headers, '-', report),
        url: section.url.get()?.0.clone(),
        token: section.token.get().cloned(),
        oauth: oauth.unwrap_or_default(),
    })
}

/// `joiner` is what may stand between a name's words, besides `_`.
pub(super) fn passed(
    field: &Field<Named<Passed>>,
    joiner: char,
    report: &mut Report,
) -> BTreeMap<String, Secret> {
    let entries = field.entries().map(|(name, passed, place)| {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == joiner) {
            report.refuse(place, "cannot be a name here", format!("use letters, digits and {joiner}"));
        }
        (name.to_owned(), passed.value.clone())
    });
    entries.collect()
}

pub(super) fn credentials_in(field: &Field<Named<Passed>>) -> impl Iterator<Item = &Secret> {
    let passed =
        field.entries().filter(|(name, passed, _)| passed.is_credential && !NO_CREDENTIALS.contains(name));
    passed.map(|(_, passed, _)| &passed.value)
}

fn credentials(section: &McpSection) -> Vec<Secret> {
    let passed = credentials_in(&section.env).chain(credentials_in(&section.headers));
    let client_secret = section.oauth.get().and_then(|oauth| oauth.client_secret.get());
    let values = passed.chain(section.token.get()).chain(client_secret);
    // In `Bearer TOKEN`, the token may come back alone.
    let words = values.flat_map(|value| [Some(value.expose()), value.expose().rsplit(' ').next()]).flatten();
    // Some services take their key in the query.
    let query = section.url.get().and_then(|url| url.0.query());
    words.chain(query).filter(|word| secret_names(word).is_empty()).map(Secret::from).collect()
}

pub(super) fn mcp_grants(field: &Field<List<String>>, report: &mut Report) -> Vec<McpGrant> {
    let grants = field.items().map(|(text, place)| {
        let grant = grant(text);
        if grant.tools.is_empty() || grant.tools.contains(char::is_whitespace) {
            let hint = "write SERVER, SERVER/TOOL, or a pattern such as SERVER/get_*";
            report.refuse(place, format!("`{}` names no tool", excerpt(text)), hint);
        }
        grant
    });
    grants.collect()
}

fn grant(text: &str) -> McpGrant {
    let (server, tools) = text.split_once('/').unwrap_or((text, "*"));
    McpGrant { server: server.to_lowercase(), tools: tools.to_owned() }
}

/// Refuses grants of servers that `fleet.yaml` does not have.
pub(crate) fn check_mcp_grants(
    servers: &Field<Named<McpSection>>,
    bots: &[Field<BotFile>],
    report: &mut Report,
) {
    if servers.written && servers.value.is_none() {
        return;
    }
    let known: Vec<&str> = servers.value.iter().flatten().map(|(name, _)| name.as_str()).collect();
    for (text, place) in bots.iter().filter_map(Field::get).flat_map(|bot| bot.mcp.items()) {
        let McpGrant { server, .. } = grant(text);
        if !known.contains(&server.as_str()) {
            let hint = if known.is_empty() {
                "add it under `mcp` there".to_owned()
            } else {
                suggest(&server, known.iter().copied())
            };
            report.refuse(place, format!("fleet.yaml has no MCP server named `{}`", excerpt(&server)), hint);
        }
    }
}
