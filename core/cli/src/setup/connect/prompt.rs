//! Gets each value from its flag, else from the terminal, else from the next line of input.

use std::io::{self, BufRead as _, IsTerminal as _, Read as _};

use anyhow::{Context as _, Result, bail, ensure};
use console::Term;

/// Far longer than any token or redirected address.
const MAX_ANSWER_BYTES: u64 = 16 << 10;

pub struct Question<'a> {
    /// Completes "give the".
    pub label: &'a str,
    /// The flag that answers it, and what that was given.
    pub flag: Option<(&'a str, Option<&'a str>)>,
    pub is_secret: bool,
}

impl<'a> Question<'a> {
    pub fn open(label: &'a str, flag: &'a str, given: Option<&'a str>) -> Self {
        Self { label, flag: Some((flag, given)), is_secret: false }
    }

    pub fn secret(label: &'a str, flag: &'a str, given: Option<&'a str>) -> Self {
        Self { is_secret: true, ..Self::open(label, flag, given) }
    }

    pub fn ask(&self) -> Result<String> {
        self.ask_optional()?.with_context(|| match self.flag {
            Some((flag, _)) => format!("no {} was given: type it, pipe it in, or pass {flag}", self.label),
            None => format!("no {} was given", self.label),
        })
    }

    /// `None` for an empty answer.
    pub fn ask_optional(&self) -> Result<Option<String>> {
        let answer = match self.flag {
            Some((_, Some(given))) => given.to_owned(),
            _ => self.read().with_context(|| format!("cannot read the {}", self.label))?,
        };
        let answer = answer.trim_start_matches('\u{feff}').trim();
        ensure!(
            !answer.contains(char::is_control),
            "the {} holds a line break or control character",
            self.label
        );
        Ok(Some(answer.to_owned()).filter(|answer| !answer.is_empty()))
    }

    fn read(&self) -> Result<String> {
        if !is_interactive() {
            return line();
        }
        let Some(terminal) = [Term::stderr(), Term::stdout()].into_iter().find(Term::is_term) else {
            bail!("there is no terminal to ask on");
        };
        let hidden = if self.is_secret { " (hidden)" } else { "" };
        terminal.write_str(&format!("Enter the {}{hidden}: ", self.label))?;
        if self.is_secret { Ok(terminal.read_secure_line()?) } else { line() }
    }
}

/// On a terminal, lets the person mend something elsewhere without losing what they have entered.
pub fn try_again(question: &str) -> bool {
    if !is_interactive() || !io::stderr().is_terminal() {
        return false;
    }
    eprint!("{} [Y/n] ", crate::terminal::printable(question));
    // At the end of input there is not even a line ending.
    line().is_ok_and(|answer| !answer.is_empty() && !answer.trim().to_lowercase().starts_with('n'))
}

fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

fn line() -> Result<String> {
    let mut line = String::new();
    let length = io::stdin().lock().take(MAX_ANSWER_BYTES).read_line(&mut line)?;
    ensure!((length as u64) < MAX_ANSWER_BYTES, "it is longer than 16 KiB");
    Ok(line)
}
