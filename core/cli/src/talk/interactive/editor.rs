//! The line editor, and printing above it. Both block, so each has a thread.

use std::io::{self, IsTerminal as _};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use anyhow::{Context as _, Result};
use baton_protocol::Name;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Config, ExternalPrinter};
use tokio::sync::mpsc;

use super::screen::{Screen, Stroke};
use super::typing::Watcher;
use crate::talk::session::Session;

const HISTORY_LINES: usize = 1000;
const MIN_WIDTH: usize = 10;

pub enum Input {
    Line(String),
    /// A message has been begun.
    Typing,
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-D.
    Leave,
}

pub struct Editor {
    lines: rustyline::Editor<Watcher, DefaultHistory>,
    printer: Box<dyn ExternalPrinter + Send>,
    history: PathBuf,
    canvas: Canvas,
    strokes: mpsc::UnboundedReceiver<Stroke>,
}

#[derive(Clone)]
pub struct Canvas {
    strokes: mpsc::UnboundedSender<Stroke>,
    prompt: Arc<Prompt>,
}

pub struct Keyboard {
    inputs: mpsc::UnboundedReceiver<rustyline::Result<Input>>,
    #[cfg(unix)]
    _modes: Option<modes::Saved>,
}

/// Names whoever holds the baton, even if that changes in the middle of a line. The editor
/// measures a prompt once, so all of them are padded to one width.
struct Prompt {
    owners: Vec<(Name, String)>,
    /// For a bot's own chat, and for a bot that has joined the room since.
    plain: String,
    owner: AtomicUsize,
    /// A line has been entered since the last frame.
    entered: AtomicBool,
}

impl Editor {
    /// `None` unless a terminal that can edit lines is at both ends.
    pub fn open(session: &Session) -> Option<Self> {
        if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
            return None;
        }
        let config = Config::builder().auto_add_history(true).history_ignore_space(true);
        let mut lines = rustyline::Editor::<Watcher, DefaultHistory>::with_config(
            config.max_history_size(HISTORY_LINES).ok()?.build(),
        )
        .ok()?;
        let printer = Box::new(lines.create_external_printer().ok()?);
        // A chat works without its history.
        let history = session.flags.data_folder().join("history");
        lines.load_history(&history).ok();
        let (sender, strokes) = mpsc::unbounded_channel();
        let canvas =
            Canvas { strokes: sender, prompt: Arc::new(Prompt::new(&session.to.name, &session.to.bots)) };
        Some(Self { lines, printer, history, canvas, strokes })
    }

    pub fn canvas(&self) -> Canvas {
        self.canvas.clone()
    }

    pub fn start(self) -> Keyboard {
        let Self { mut lines, mut printer, history, canvas, mut strokes } = self;
        let (sender, inputs) = mpsc::unbounded_channel();
        lines.set_helper(Some(Watcher::new(sender.clone())));
        let keyboard = Keyboard {
            inputs,
            #[cfg(unix)]
            _modes: modes::Saved::now(),
        };
        let (prompt, mut screen) = (canvas.prompt.clone(), Screen::default());
        // The greeting, before the editor has the terminal.
        if let Ok(first) = strokes.try_recv() {
            printer.print(paint(&mut screen, first, &mut strokes)).ok();
        }
        thread::spawn(move || {
            while let Some(first) = strokes.blocking_recv() {
                if prompt.entered.swap(false, Ordering::SeqCst) {
                    screen.freeze();
                }
                printer.print(paint(&mut screen, first, &mut strokes)).ok();
            }
        });
        let prompt = canvas.prompt;
        thread::spawn(move || {
            loop {
                let read = lines.readline(&*prompt);
                prompt.entered.store(true, Ordering::SeqCst);
                lines.append_history(&history).ok();
                let input = match read {
                    Ok(line) if line.trim().is_empty() => continue,
                    Ok(line) => Ok(Input::Line(line)),
                    Err(ReadlineError::Interrupted) => Ok(Input::Interrupt),
                    Err(ReadlineError::Eof) => Ok(Input::Leave),
                    Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => continue,
                    Err(error) => Err(error),
                };
                let is_last = matches!(input, Ok(Input::Leave) | Err(_));
                if sender.send(input).is_err() || is_last {
                    return;
                }
            }
        });
        keyboard
    }
}

/// One frame for all the strokes that wait, so that a slow terminal never falls behind.
fn paint(screen: &mut Screen, first: Stroke, more: &mut mpsc::UnboundedReceiver<Stroke>) -> String {
    let width = usize::from(console::Term::stdout().size().1).max(MIN_WIDTH);
    for stroke in std::iter::once(first).chain(std::iter::from_fn(|| more.try_recv().ok())) {
        screen.draw(stroke, width);
    }
    screen.frame(width)
}

impl Keyboard {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Input> {
        self.inputs.recv().await.unwrap_or(Ok(Input::Leave)).context("cannot read the terminal")
    }
}

impl Canvas {
    pub fn draw(&self, stroke: Stroke) {
        self.strokes.send(stroke).ok();
    }

    pub fn set_owner(&self, owner: &Name) {
        let index = self.prompt.owners.iter().position(|(bot, _)| bot == owner).unwrap_or(usize::MAX);
        if self.prompt.owner.swap(index, Ordering::SeqCst) != index {
            // Any frame draws the prompt again.
            self.draw(Stroke::Text(String::new()));
        }
    }
}

impl Prompt {
    fn new(to: &Name, bots: &[Name]) -> Self {
        let labels = bots.iter().map(|bot| (bot.clone(), format!("{to}/{bot}")));
        let width = labels.clone().map(|(_, label)| label.chars().count()).max().unwrap_or_default();
        Self {
            owners: labels.map(|(bot, label)| (bot, format!("{label:width$} > "))).collect(),
            plain: format!("{to:width$} > "),
            owner: AtomicUsize::new(usize::MAX),
            entered: AtomicBool::new(false),
        }
    }
}

impl rustyline::Prompt for Prompt {
    fn raw(&self) -> &str {
        self.owners.get(self.owner.load(Ordering::SeqCst)).map_or(&self.plain, |(_, prompt)| prompt)
    }
}

/// A signal ends the chat while the editor's thread still has the terminal in raw mode.
#[cfg(unix)]
mod modes {
    use std::io;

    use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};

    const PASTE_MODE_OFF: &str = "\x1b[?2004l";

    pub struct Saved(Termios);

    impl Saved {
        pub fn now() -> Option<Self> {
            tcgetattr(io::stdin()).ok().map(Self)
        }
    }

    impl Drop for Saved {
        fn drop(&mut self) {
            tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0).ok();
            crate::terminal::out(PASTE_MODE_OFF).ok();
        }
    }
}
