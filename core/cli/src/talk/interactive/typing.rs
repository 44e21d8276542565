//! Notices that a message has been begun. The editor asks for a hint after every key.

use std::cell::Cell;

use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};
use tokio::sync::mpsc::UnboundedSender;

use super::editor::Input;

pub struct Watcher {
    inputs: UnboundedSender<rustyline::Result<Input>>,
    begun: Cell<bool>,
}

impl Watcher {
    pub fn new(inputs: UnboundedSender<rustyline::Result<Input>>) -> Self {
        Self { inputs, begun: Cell::new(false) }
    }
}

impl Hinter for Watcher {
    type Hint = String;

    fn hint(&self, line: &str, _position: usize, _context: &Context<'_>) -> Option<String> {
        // A command calls no model.
        let is_message = !line.is_empty() && !line.starts_with('!');
        if !self.begun.replace(is_message) && is_message {
            self.inputs.send(Ok(Input::Typing)).ok();
        }
        None
    }
}

impl Completer for Watcher {
    type Candidate = String;
}

impl Highlighter for Watcher {}
impl Validator for Watcher {}
impl Helper for Watcher {}
