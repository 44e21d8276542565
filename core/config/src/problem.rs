//! What is wrong with a fleet, where, and how to mend it.

use std::fmt;

use serde::Serialize;

/// More than anyone reads at once. A file that is no fleet file could yield thousands.
const MAX_PROBLEMS: usize = 100;

/// One fault or warning. It never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// Relative to the fleet's folder.
    pub file: String,
    /// From 1. `None` when the whole file is meant.
    pub line: Option<usize>,
    /// Such as `connections[0].token`. Empty when the whole file is meant.
    pub key: String,
    pub message: String,
    pub hint: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if !self.key.is_empty() {
            write!(f, ": {}", self.key)?;
        }
        write!(f, ": {}\n  hint: {}", self.message, self.hint)
    }
}

/// Why a fleet was refused, in order of file and line. Never empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Problems(Vec<Problem>);

impl std::ops::Deref for Problems {
    type Target = [Problem];

    fn deref(&self) -> &[Problem] {
        &self.0
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Problems {}

/// Where a value is written, or where it would be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub file: String,
    pub line: Option<usize>,
    pub key: String,
}

impl Place {
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), ..Self::default() }
    }

    pub fn on_line(&self, line: usize) -> Self {
        Self { line: Some(line), ..self.clone() }
    }

    pub fn child(&self, key: &str) -> Self {
        let dot = if self.key.is_empty() { "" } else { "." };
        Self { key: format!("{}{dot}{}", self.key, excerpt(key)), ..self.clone() }
    }

    pub fn item(&self, index: usize) -> Self {
        Self { key: format!("{}[{index}]", self.key), ..self.clone() }
    }

    pub fn problem(&self, message: impl Into<String>, hint: impl Into<String>) -> Problem {
        let Self { file, line, key } = self.clone();
        Problem { file, line, key, message: message.into(), hint: hint.into() }
    }
}

/// Gathers problems, so that reading goes on past each one.
#[derive(Default)]
pub(crate) struct Report {
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
    pub sightings: Vec<Sighting>,
}

impl Report {
    pub fn add(&mut self, problem: Problem) {
        if self.problems.len() < MAX_PROBLEMS && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    pub fn refuse(&mut self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.add(place.problem(message, hint));
    }

    pub fn warn(&mut self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.warnings.push(place.problem(message, hint));
    }

    /// The value, or `None` with its problem noted.
    pub fn take<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.add(problem)).ok()
    }

    /// The warnings, if nothing was refused.
    pub fn finish(mut self) -> Result<Vec<Problem>, Problems> {
        self.problems.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        if self.problems.is_empty() { Ok(self.warnings) } else { Err(Problems(self.problems)) }
    }
}

/// A hint that names the choice nearest to `word`, or else lists the choices.
pub(crate) fn suggest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<_> = choices.into_iter().collect();
    match nearest(word, &choices) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None if choices.is_empty() => "none is defined yet".to_owned(),
        None => format!("choose from: {}", choices.join(", ")),
    }
}

pub(crate) fn nearest<'a>(word: &str, choices: &[&'a str]) -> Option<&'a str> {
    let word = excerpt(word).to_lowercase();
    let distances = choices.iter().map(|choice| (strsim::osa_distance(&word, choice), *choice));
    let (distance, choice) = distances.min()?;
    (distance <= (word.len() / 3).max(1)).then_some(choice)
}

/// Enough of `text` to recognise it by, and nothing that a terminal would act on. What a copy from a
/// chat or a page brings along unseen is spelt out, since it is likely to be the fault.
pub(crate) fn excerpt(text: &str) -> String {
    const LENGTH: usize = 60;
    let shown = text.chars().take(LENGTH).map(|c| match c {
        '\u{a0}'
        | '\u{ad}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202f}'
        | '\u{2060}'..='\u{2069}'
        | '\u{feff}' => {
            format!("<U+{:04X}>", u32::from(c))
        }
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    });
    shown.chain(text.chars().nth(LENGTH).map(|_| "…".to_owned())).collect()
}

/// A value that is a credential, or that refers to the environment.
pub(crate) struct Sighting {
    pub place: Place,
    /// As it stands in the file.
    pub written: String,
    pub is_credential: bool,
}

impl Sighting {
    /// Each `NAME` and `file:PATH`.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        let parts = || self.written.split("${");
        let opened = parts().zip(parts().skip(1)).filter(|(before, _)| !before.ends_with('$'));
        opened.map(|(_, rest)| rest.split('}').next().unwrap_or_default().trim())
    }
}
