//! A `!` command, which works in any chat and calls no model.

use baton_config::Role;
use baton_language::script::{ends_name, narrow};
use baton_store::{ConnectionId, EventId, MessageId, Requester, Thread};
use futures::future::BoxFuture;

use super::tx::EngineTx;
use crate::error;

/// Who gave a command, and where.
pub struct CommandContext<'a> {
    pub event: EventId,
    pub thread: &'a Thread,
    pub by: &'a Requester,
    pub via: Option<&'a ConnectionId>,
    pub message: MessageId,
}

impl CommandContext<'_> {
    /// Who gave it, unless they are an admin. A member is not told what is another's.
    pub fn member(&self) -> Option<&str> {
        (self.by.role < Role::Admin).then_some(&self.by.person)
    }
}

/// A word in Latin letters also ends where a script without spaces begins.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let is_latin = text.starts_with(|c: char| narrow(c).is_ascii_alphanumeric());
    let (first, rest) = text
        .split_at(text.find(|c: char| c.is_whitespace() || (is_latin && ends_name(c))).unwrap_or(text.len()));
    (first, rest.trim_start())
}

pub struct Command {
    /// Without the `!`.
    pub names: &'static [&'static str],
    /// Its place in `!help`, and its line there.
    pub help: Option<(u8, &'static str)>,
    /// It is given the text that follows its name, and gives the answer. The transaction commits even
    /// if it refuses, so it must check before it writes.
    pub run: RunCommand,
    pub for_guests: bool,
    /// Whether, with this text, it concerns only the conversation that it is given in.
    pub is_talk: fn(&str) -> bool,
}

pub type RunCommand =
    for<'a> fn(&'a mut EngineTx, &'a CommandContext<'_>, &'a str) -> BoxFuture<'a, error::Result<String>>;

impl Command {
    pub const fn new(names: &'static [&'static str], place: u8, help: &'static str, run: RunCommand) -> Self {
        Self { names, help: Some((place, help)), run, for_guests: false, is_talk: |_| false }
    }
}
