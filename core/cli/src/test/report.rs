//! The results: for a person, as JSON, and as JUnit XML.

use std::fmt;

use serde::Serialize;
use serde_saphyr::Spanned;

use crate::output::money;

#[derive(Serialize)]
pub struct Report {
    pub passed: usize,
    pub failed: usize,
    pub scenarios: Vec<Outcome>,
}

#[derive(Serialize)]
pub struct Outcome {
    pub file: String,
    pub name: String,
    pub passed: bool,
    pub failures: Vec<Failure>,
    /// What the fleet posted, in order.
    pub posts: Vec<String>,
    pub seconds: f64,
    /// In dollars.
    pub cost: f64,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    pub line: u64,
    pub message: String,
}

impl Failure {
    pub fn new(line: u64, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }

    pub fn at<T>(place: &Spanned<T>, message: impl Into<String>) -> Self {
        Self::new(place.referenced.line(), message)
    }
}

impl Outcome {
    fn located(&self) -> impl Iterator<Item = String> {
        self.failures.iter().map(|failure| format!("{}:{}: {}", self.file, failure.line, failure.message))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}  {}", if self.passed { "ok  " } else { "FAIL" }, self.name)?;
        self.located().try_for_each(|failure| writeln!(f, "      {failure}"))
    }
}

impl Report {
    pub fn of(scenarios: Vec<Outcome>) -> Self {
        let passed = scenarios.iter().filter(|outcome| outcome.passed).count();
        Self { passed, failed: scenarios.len() - passed, scenarios }
    }

    pub fn summary(&self) -> String {
        let cost: f64 = self.scenarios.iter().map(|outcome| outcome.cost).sum();
        let cost = if cost > 0.0 { format!(", for {}", money(cost)) } else { String::new() };
        format!("\n{} passed, {} failed{cost}", self.passed, self.failed)
    }

    pub fn junit(&self) -> String {
        let seconds: f64 = self.scenarios.iter().map(|outcome| outcome.seconds).sum();
        let counts = format!(
            r#"name="baton" tests="{}" failures="{}" time="{seconds:.3}""#,
            self.scenarios.len(),
            self.failed
        );
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>\n"
        );
        for outcome in &self.scenarios {
            let (name, file, seconds) = (escape(&outcome.name), escape(&outcome.file), outcome.seconds);
            xml.push_str(&format!(
                r#"    <testcase name="{name}" classname="{file}" file="{file}" time="{seconds:.3}">"#
            ));
            if let Some(first) = outcome.failures.first() {
                let all = escape(&outcome.located().collect::<Vec<_>>().join("\n"));
                xml.push_str(&format!(r#"<failure message="{}">{all}</failure>"#, escape(&first.message)));
            }
            xml += "</testcase>\n";
        }
        xml + "  </testsuite>\n</testsuites>\n"
    }
}

fn escape(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '&' | '<' | '>' | '"' | '\n' => format!("&#{};", u32::from(c)),
        // XML has no way to write these.
        '\0'..='\u{1F}' | '\u{FFFE}' | '\u{FFFF}' => " ".to_owned(),
        c => c.to_string(),
    });
    escaped.collect()
}
