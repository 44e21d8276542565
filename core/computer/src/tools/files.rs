//! `files`: one tool for all that is done to files, which keeps the prompt short.

use async_trait::async_trait;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use baton_config::Bot;
use baton_ports::computer::{FileHit, Touch, Trace};
use baton_ports::tool::Image;
use baton_ports::tool::{Effect, Intent, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::File;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{owned, parse};
use crate::workspace::tidy;
use crate::{Entry, Excerpt, Failure, FileAction, Hub, Query, Request, Response};

const HITS: usize = 50;
/// For the line that says which part of a file is shown.
const NOTE_BYTES: usize = 100;

pub(crate) struct Files(pub Hub);

#[derive(Deserialize)]
struct Arguments {
    action: Action,
    #[serde(default)]
    path: String,
    text: Option<String>,
    old: Option<String>,
    query: Option<String>,
    line: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Read,
    Write,
    Edit,
    Delete,
    List,
    Search,
    Attach,
}

#[async_trait]
impl Tool for Files {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "files".to_owned(),
            description:
                "Your computer's workspace, which other bots may share. Read a file before you change it. \
                          `edit` puts `text` in place of `old`. After `attach`, a message can carry the file."
                    .to_owned(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "action": { "type": "string", "enum": ["read", "write", "edit", "delete", "list", "search", "attach"] },
                    "path": { "type": "string" },
                    "text": { "type": "string" },
                    "old": { "type": "string" },
                    "query": { "type": "string", "description": "A regex to search, or a glob to list" },
                    "line": { "type": "integer", "description": "The first to read" },
                },
                "required": ["action"],
            }),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    fn intent(&self, arguments: &Value, bot: &Bot) -> Intent {
        let effect = match Action::deserialize(&arguments["action"]) {
            Ok(Action::Read | Action::List | Action::Search | Action::Attach) => Effect::ReadOnly,
            _ => Effect::Effectful,
        };
        let mut intent = self.0.intent("files", arguments, effect, bot);
        // A rule about a path must not be got round by another spelling of it.
        if let (Some(arguments), Ok(path)) =
            (intent.arguments.as_object_mut(), tidy(arguments["path"].as_str().unwrap_or_default()))
        {
            arguments.insert("path".to_owned(), path.into());
        }
        intent
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.act(arguments, context).await.unwrap_or_else(ToolOutput::from)
    }
}

impl Files {
    async fn act(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, Failure> {
        let Arguments { action, path, text, old, query, line } = parse(arguments)?;
        let (path, computer) = (tidy(&path)?, self.0.computer_of(context.bot.as_str())?);
        let needed =
            |name: &str, value: Option<String>| value.ok_or_else(|| format!("This action needs `{name}`."));
        let given = |value: Option<String>| value.filter(|value| !value.is_empty());
        if path == "." && !matches!(action, Action::List | Action::Search) {
            return Err("This action needs `path`.".to_owned().into());
        }
        let seen = self.0.engine()?.seen_version(context.run, &computer.name, &path).await;
        let seen = seen.map_err(|error| format!("Nothing was done: {error}."))?;
        let (owned, from_line) = (owned(&self.0, &computer, context)?, line.unwrap_or(1).max(1));
        let action = match action {
            Action::Read => {
                FileAction::Read { from_line, max_bytes: context.max_text.saturating_sub(NOTE_BYTES) }
            }
            Action::Write => FileAction::Write { text: needed("text", text)?, seen, owned },
            Action::Edit => {
                FileAction::Edit { old: needed("old", given(old))?, new: needed("text", text)?, seen, owned }
            }
            Action::Delete => FileAction::Delete { owned },
            Action::List => FileAction::List { glob: given(query) },
            Action::Search => {
                FileAction::Search { query: Query::Regex(needed("query", given(query))?), limit: HITS }
            }
            Action::Attach => FileAction::Fetch,
        };
        let request = Request::File { path: path.clone(), action }.within(&context.limits);
        to_output(path, from_line, self.0.call(&computer.name, request).await?)
    }
}

fn to_output(path: String, from_line: usize, response: Response) -> Result<ToolOutput, Failure> {
    let mut trace = Trace::default();
    let is_own_word = matches!(response, Response::Written { .. } | Response::Done);
    let text = match response {
        Response::Text(excerpt) => {
            trace.seen = Some((path, excerpt.version.clone())).filter(|(_, version)| !version.is_empty());
            show(excerpt, from_line)
        }
        Response::Written { version } => {
            (trace.touched, trace.seen) = (vec![Touch::file(&path)], Some((path.clone(), version)));
            trace.written.push(path.clone());
            format!("Saved {path}.")
        }
        Response::Done => {
            trace.removed.push(Touch::file(&path));
            format!("{path} is gone.")
        }
        Response::Bytes { base64 } => {
            let bytes = BASE64_STANDARD.decode(base64).map_err(|_| Failure::misunderstood())?;
            let name = path.rsplit('/').next().unwrap_or_default();
            let media_type = mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream");
            trace.fetched = Some(File::new(name, media_type, bytes));
            format!(
                "Ready, but not yet sent: name {name:?} in the `files` of a message. A task's result takes it along."
            )
        }
        Response::Picture { media_type, base64 } => {
            let bytes = BASE64_STANDARD.decode(base64).map_err(|_| Failure::misunderstood())?.into();
            return Ok(ToolOutput {
                images: vec![Image { media_type, bytes }],
                ..ToolOutput::text("It is this image.")
            });
        }
        Response::Entries { entries, more } => {
            let line =
                |Entry { path, bytes }| bytes.map_or(path.clone(), |bytes| format!("{path} ({bytes} bytes)"));
            lines(entries.into_iter().map(line).collect(), more)
        }
        Response::Hits { hits, more } => lines(
            hits.iter().map(|FileHit { path, line, text, .. }| format!("{path}:{line}: {text}")).collect(),
            more,
        ),
        _ => return Err(Failure::misunderstood()),
    };
    Ok(ToolOutput { trace, is_own_word, ..ToolOutput::text(text) })
}

fn show(Excerpt { text, last_line, lines, cut, .. }: Excerpt, from_line: usize) -> String {
    let cut = if cut { ", cut short" } else { "" };
    match (from_line, last_line < lines) {
        _ if lines == 0 => "(The file is empty.)".to_owned(),
        (1, false) if cut.is_empty() => text,
        (_, false) => format!("(Lines {from_line} to {last_line} of {lines}{cut}.)\n{text}"),
        (_, true) => {
            format!("(Lines {from_line} to {last_line} of {lines}{cut}. Give `line` to read on.)\n{text}")
        }
    }
}

fn lines(mut lines: Vec<String>, more: bool) -> String {
    if lines.is_empty() {
        lines.push("Nothing was found.".to_owned());
    }
    lines.extend(more.then(|| "(There may be more. Narrow `path` or `query`.)".to_owned()));
    lines.join("\n")
}
