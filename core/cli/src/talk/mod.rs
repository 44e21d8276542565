//! `baton chat` and `baton ask`. Both speak the HTTP API, even to a fleet that they started.

pub(crate) mod first_try;
mod interactive;
mod plain;
mod session;

use std::io::{self, Read as _};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use baton_service::api::MAIN_THREAD;
use clap::Args;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, BufReader};

use self::plain::Layout;
use self::session::Session;
use crate::flags::Flags;
use crate::signals::Signals;

/// Above the fleet's own limit on a message, so that the refusal which states it comes from there.
const MAX_INPUT: u64 = 1024 * 1024;

#[derive(Args)]
pub struct Chat {
    /// A bot or a room [default: the first room, else the first bot]
    name: Option<String>,
    /// Each thread has a history of its own
    #[arg(long, env = "BATON_THREAD", default_value = MAIN_THREAD)]
    thread: String,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
pub struct Ask {
    /// A bot or a room
    name: String,
    /// The question, or `-` to read it from standard input
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

impl Chat {
    /// Plain `baton`.
    pub fn with(flags: Flags) -> Self {
        let thread = crate::flags::variable("BATON_THREAD").unwrap_or_else(|| MAIN_THREAD.to_owned());
        Self { name: None, thread, flags }
    }

    pub async fn run(self) -> Result<ExitCode> {
        let mut session = Session::open(self.flags, self.name.as_deref(), self.thread).await?;
        let mut signals = Signals::listen()?;
        let outcome = match interactive::Editor::open(&session) {
            Some(editor) => interactive::run(&mut session, editor, &mut signals).await,
            None => piped(&mut session, &mut signals).await,
        };
        session.close().await;
        outcome
    }
}

impl Ask {
    pub async fn run(self) -> Result<ExitCode> {
        let mut text = self.text.join(" ");
        if text == "-" {
            let mut bytes = Vec::new();
            io::stdin().take(MAX_INPUT).read_to_end(&mut bytes).context("cannot read standard input")?;
            text = String::from_utf8_lossy(&bytes).into_owned();
        }
        let thread = format!("ask-{:012x}", rand::random::<u64>() >> 16);
        let mut session = Session::open(self.flags, Some(&self.name), thread).await?;
        let outcome = plain::exchange(&mut session, &text, Layout::Answer, &mut Signals::listen()?).await;
        session.close().await;
        Ok(outcome?.exit_code())
    }
}

/// Sends each line once the one before it is answered.
async fn piped(session: &mut Session, signals: &mut Signals) -> Result<ExitCode> {
    let (mut input, mut code) = (BufReader::new(tokio::io::stdin()), ExitCode::SUCCESS);
    loop {
        let (mut line, mut limited) = (Vec::new(), (&mut input).take(MAX_INPUT));
        let read = tokio::select! {
            read = limited.read_until(b'\n', &mut line) => read.context("cannot read standard input")?,
            signal = signals.next() => return Ok(signal.status().into()),
        };
        if read == 0 {
            return Ok(code);
        }
        let line = String::from_utf8_lossy(&line);
        if line.trim().is_empty() {
            continue;
        }
        match plain::exchange(session, line.trim_end(), Layout::Transcript, signals).await? {
            plain::End::Answered => {}
            plain::End::Unanswered => code = ExitCode::FAILURE,
            plain::End::Signalled(signal) => return Ok(signal.status().into()),
        }
    }
}

/// One line about a tool call. `None` for the tools whose work shows as a message.
fn tool_line(bot: &str, tool: &str, arguments: &Value) -> Option<String> {
    const MAX_CHARS: usize = 160;
    fn words(value: &Value) -> Vec<String> {
        match value {
            Value::String(text) => vec![text.split_whitespace().collect::<Vec<_>>().join(" ")],
            Value::Array(items) => items.iter().flat_map(words).collect(),
            Value::Object(fields) => fields.values().flat_map(words).collect(),
            Value::Null => Vec::new(),
            other => vec![other.to_string()],
        }
    }
    let line = match tool {
        "send" | "handoff" => return None,
        // Its text is not verified yet, and may be withheld.
        "answer" => format!("· {bot} checks its quotes"),
        _ => format!("· {bot} {tool}: {}", words(arguments).join(", ")),
    };
    Some(match line.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", line.get(..end)?),
        None => line,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_call_is_one_line_that_never_shows_an_unverified_answer() {
        let line = |tool, arguments| tool_line("ask", tool, &arguments).unwrap();
        assert_eq!(line("search", json!({ "queries": ["a\nb", "c"] })), "· ask search: a b, c");
        assert_eq!(line("answer", json!({ "text": "made up" })), "· ask checks its quotes");
    }
}
