//! One message and its answer, written for a script to read: what the bots say goes to standard
//! output, and everything else to standard error.

use std::collections::HashSet;
use std::io::{self, IsTerminal as _};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result};
use baton_protocol::Name;
use baton_server::{Event, Streamed};
use baton_service::CUT_SIGN;
use baton_service::api::{Activity, MessageView, Outcome, Receipt, Source};
use serde_json::Value;

use super::session::{MAX_RECOVERIES, Session};
use super::tool_line;
use crate::client::Unavailable;
use crate::signals::{Signal, Signals};
use crate::terminal::{self, note, printable};

const LOOK_AGAIN: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// The answer alone.
    Answer,
    /// Every message, after its author's name.
    Transcript,
}

pub enum End {
    Answered,
    Unanswered,
    Signalled(Signal),
}

impl End {
    pub fn exit_code(self) -> ExitCode {
        match self {
            Self::Answered => ExitCode::SUCCESS,
            Self::Unanswered => ExitCode::FAILURE,
            Self::Signalled(signal) => signal.status().into(),
        }
    }
}

pub async fn exchange(
    session: &mut Session,
    text: &str,
    layout: Layout,
    signals: &mut Signals,
) -> Result<End> {
    let mut printer = Printer::new(layout, session.to.bots.clone());
    let followed = tokio::select! {
        outcome = follow(session, session.message(text), &mut printer) => Ok(outcome),
        signal = signals.next() => Err(signal),
    };
    printer.end_stream()?;
    let outcome = match followed {
        Ok(outcome) => outcome?,
        Err(signal) => {
            // Nobody is left to read the answer, so nobody should pay for it.
            session.client.post::<Receipt>("/v1/messages", &session.message("!stop")).await.ok();
            return Ok(End::Signalled(signal));
        }
    };
    match outcome {
        Outcome::Done => return Ok(End::Answered),
        Outcome::Failed => {}
        Outcome::Stopped => note("The work was stopped."),
        Outcome::Waiting => note(&format!(
            "The work goes on whenever the fleet runs. To see its answer: baton chat {} --thread {}",
            session.to.name, session.thread
        )),
    }
    Ok(End::Unanswered)
}

/// The same message again is stored once, and takes up the same exchange.
async fn follow(session: &mut Session, message: Value, printer: &mut Printer) -> Result<Outcome> {
    let (mut recoveries, mut waits) = (0, HashSet::new());
    loop {
        match attempt(session, &message, printer).await {
            Err(error) if error.is::<Unavailable>() && recoveries < MAX_RECOVERIES => {
                recoveries += 1;
                printer.end_stream()?;
                session.recover().await?;
            }
            // The answer is yet to come, from helpers. A provider that is down brings a notice.
            Ok(Outcome::Waiting) if printer.layout == Layout::Answer && !printer.has_notice => {
                for task in session.tasks().await.unwrap_or_default() {
                    let wait =
                        task.waiting.map(|what| format!("· task {} ({}): {what}", task.id, task.owner));
                    wait.filter(|wait| waits.insert(wait.clone())).inspect(|wait| note(wait));
                }
                tokio::time::sleep(LOOK_AGAIN).await;
            }
            outcome => return outcome,
        }
    }
}

async fn attempt(session: &Session, message: &Value, printer: &mut Printer) -> Result<Outcome> {
    let mut events = session.client.stream("/v1/messages", Some(message)).await?;
    loop {
        match events.next().await? {
            Event::Receipt(receipt) => printer.is_command = receipt.trigger.is_none(),
            Event::Activity(activity) => {
                printer.show(&activity).context("cannot write the answer")?;
                if let Activity::Message { message, .. } = &activity {
                    show_rest(session, message).await?;
                }
            }
            Event::Lagged { .. } => {}
            Event::Error { message } => return Err(Unavailable(message).into()),
            Event::End { outcome } => return Ok(outcome),
        }
    }
}

/// The fleet may end with this command, and the file that has all of a cut reply is then out of reach.
async fn show_rest(session: &Session, message: &MessageView) -> Result<()> {
    if let (Some(kept), Some(file)) = (message.text.strip_suffix(CUT_SIGN), message.files.first()) {
        let whole = session.client.text(&format!("/v1/files/{}", file.id)).await?;
        let rest = whole.strip_prefix(kept.trim_end_matches('…')).unwrap_or(&whole);
        note(&format!("· The rest of {}:\n{}", file.name, rest.trim_start()));
    }
    Ok(())
}

struct Printer {
    layout: Layout,
    /// The room's bots.
    room: Vec<Name>,
    /// Streamed text may be retracted, so a pipe gets only whole messages.
    streams: bool,
    streamed: Option<Streamed>,
    /// A command's answer is a notice.
    is_command: bool,
    has_notice: bool,
    shown: HashSet<String>,
    has_written: bool,
}

impl Printer {
    fn new(layout: Layout, room: Vec<Name>) -> Self {
        let streams = io::stdout().is_terminal();
        Self {
            layout,
            room,
            streams,
            streamed: None,
            is_command: false,
            has_notice: false,
            shown: HashSet::new(),
            has_written: false,
        }
    }

    fn show(&mut self, activity: &Activity) -> io::Result<()> {
        match activity {
            Activity::Text { by, text, .. } if self.streams => {
                if !self.streamed.as_ref().is_some_and(|streamed| streamed.is_by(by)) {
                    self.open(by.bot.as_str())?;
                }
                write(self.streamed.get_or_insert_with(|| Streamed::new(by)).push(text))
            }
            Activity::Retract { .. } => self.end_stream(),
            Activity::Status { by, text } if self.streamed.is_none() => {
                terminal::status(&format!("{} is {text}…", by.bot));
                Ok(())
            }
            Activity::Tool { by, name, arguments } => {
                self.end_stream()?;
                tool_line(by.bot.as_str(), name, arguments).inspect(|line| note(line));
                Ok(())
            }
            Activity::Message { message, .. } if self.shown.insert(message.id.clone()) => {
                self.message(message)
            }
            _ => Ok(()),
        }
    }

    fn message(&mut self, message: &MessageView) -> io::Result<()> {
        if let Some(rest) = self.streamed.as_ref().and_then(|streamed| streamed.rest(message)) {
            write(rest)?;
            return self.end_stream();
        }
        self.has_notice |= message.source == Source::Notice;
        let is_handoff = self.room.iter().any(|bot| message.text.starts_with(&format!("→ {bot}: ")));
        let is_answer = self.is_command || (message.source == Source::Bot && !is_handoff);
        if self.layout == Layout::Answer && !is_answer {
            note(&format!("{}: {}", message.from, message.text));
            return Ok(());
        }
        self.open(&message.from)?;
        write(&format!("{}\n", message.text))
    }

    fn open(&mut self, from: &str) -> io::Result<()> {
        self.end_stream()?;
        match (self.layout, std::mem::replace(&mut self.has_written, true)) {
            (Layout::Transcript, _) => write(&format!("{from}: ")),
            (Layout::Answer, true) => write("\n"),
            (Layout::Answer, false) => Ok(()),
        }
    }

    fn end_stream(&mut self) -> io::Result<()> {
        self.streamed.take().map_or(Ok(()), |_| write("\n"))
    }
}

fn write(text: &str) -> io::Result<()> {
    terminal::out(&printable(text))
}
