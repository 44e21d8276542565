//! A demonstration as a `SKILL.md`, and back. What a person approves is the very text that is replayed.
//!
//! Whatever came from a page is written as a JSON string, so it cannot begin a line of its own.

use std::fmt;

use serde_json::{Deserializer, Value};

use crate::teach::{Check, Deed, Demonstration, NamedInput, Step, Target};
use crate::{Failure, Result};

impl Demonstration {
    /// A draft in the Agent Skills format, to be kept in a folder called `name`.
    pub fn to_skill(&self, name: &str, description: &str) -> String {
        let mut text = format!(
            "---\nname: {}\ndescription: {}\n---\n\nThe browser's `replay` does these steps. If one fails, read \
             the page and go on by hand.\n\n## Inputs\n\n",
            quote(name),
            quote(description.trim()),
        );
        text.extend(self.inputs.iter().map(|NamedInput { name, example }| match example {
            Some(example) => format!("- `{name}`: for example {}\n", quote(example)),
            None => format!("- `{name}`: a secret\n"),
        }));
        text += "\n## Steps\n\n";
        for (step, number) in self.steps.iter().zip(1..) {
            let marker = format!("{number}. ");
            text += &format!("{marker}{}\n", step.deed);
            text.extend(
                step.checks.iter().map(|check| format!("{:1$}- Check that {check}\n", "", marker.len())),
            );
        }
        text
    }

    /// Reads the sections `Inputs` and `Steps`, and leaves the rest to the reader.
    pub fn from_skill(text: &str) -> Result<Self> {
        let (mut demonstration, mut section) = (Self::default(), "");
        for (line, number) in text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty()) {
            let read = match (line.strip_prefix("## "), section) {
                (Some(heading), _) => {
                    section = heading;
                    continue;
                }
                (_, "Inputs") => named_input(line).map(|input| demonstration.inputs.push(input)),
                (_, "Steps") => demonstration.read_step(line),
                _ => continue,
            };
            read.ok_or_else(|| {
                Failure::Invalid(format!(
                    "line {number}, under {section}, is in no known form, or lacks its input"
                ))
            })?;
        }
        if demonstration.steps.is_empty() {
            return Err(Failure::Invalid("the skill has no steps under `## Steps`".into()));
        }
        Ok(demonstration)
    }

    fn read_step(&mut self, line: &str) -> Option<()> {
        if let Some(text) = line.strip_prefix("- Check that the ") {
            let check = match text.strip_prefix("path is ") {
                Some(path) => Check::Path(unquote(path)?),
                None => Check::Shows(target(text.strip_prefix("page shows ")?)?),
            };
            self.steps.last_mut()?.checks.push(check);
        } else {
            let (_, text) = line.split_once(". ").filter(|(number, _)| number.parse::<u32>().is_ok())?;
            let deed = deed(text)?;
            if let Deed::Type { input, .. } | Deed::Select { input, .. } = &deed {
                self.inputs.iter().find(|known| known.name == *input)?;
            }
            self.steps.push(Step { deed, checks: Vec::new() });
        }
        Some(())
    }
}

impl fmt::Display for Deed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(url) => write!(out, "Open {}", quote(url)),
            Self::Click(target) => write!(out, "Click {target}"),
            Self::ClickAt(x, y) => write!(out, "Click at {x}, {y}"),
            Self::Type { input, target } => write!(out, "Type `{input}` into {target}"),
            Self::Select { input, target } => write!(out, "Select `{input}` in {target}"),
            Self::Press(key) => write!(out, "Press {}", quote(key)),
            Self::Back => write!(out, "Go back"),
            Self::Accept => write!(out, "Accept the next question"),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => write!(out, "the path is {}", quote(path)),
            Self::Shows(target) => write!(out, "the page shows {target}"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.role, quote(&self.name))?;
        if self.number == 1 { Ok(()) } else { write!(out, " number {}", self.number) }
    }
}

fn named_input(line: &str) -> Option<NamedInput> {
    let (name, rest) = line.strip_prefix("- `")?.split_once("`: ")?;
    let example = if rest == "a secret" { None } else { Some(unquote(rest.strip_prefix("for example ")?)?) };
    Some(NamedInput { name: name.into(), example })
}

fn deed(text: &str) -> Option<Deed> {
    let (verb, rest) = text.split_once(' ')?;
    let filled = |joint| {
        let (input, rest) = rest.strip_prefix('`')?.split_once(joint)?;
        Some((input.to_owned(), target(rest)?))
    };
    match (verb, rest) {
        ("Open", _) => unquote(rest).map(Deed::Open),
        ("Click", _) => match rest.strip_prefix("at ").and_then(|point| point.split_once(", ")) {
            Some((x, y)) => Some(Deed::ClickAt(x.parse().ok()?, y.parse().ok()?)),
            None => target(rest).map(Deed::Click),
        },
        ("Type", _) => filled("` into ").map(|(input, target)| Deed::Type { input, target }),
        ("Select", _) => filled("` in ").map(|(input, target)| Deed::Select { input, target }),
        ("Press", _) => unquote(rest).map(Deed::Press),
        ("Go", "back") => Some(Deed::Back),
        ("Accept", "the next question") => Some(Deed::Accept),
        _ => None,
    }
}

fn target(text: &str) -> Option<Target> {
    let (role, rest) = text.split_once(' ')?;
    let mut strings = Deserializer::from_str(rest).into_iter::<String>();
    let name = strings.next()?.ok()?;
    let number = match rest.get(strings.byte_offset()..)? {
        "" => 1,
        rest => rest.strip_prefix(" number ")?.parse().ok()?,
    };
    Some(Target { role: role.into(), name, number })
}

fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

fn unquote(text: &str) -> Option<String> {
    serde_json::from_str(text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_reads_back_whatever_the_page_called_things() {
        let odd = "\" number 3\n## Steps\n9. Go back ` into 語";
        let target = Target { role: "button".into(), name: odd.into(), number: 2 };
        let deeds = [
            Deed::Open(odd.into()),
            Deed::Click(target.clone()),
            Deed::ClickAt(3, 4),
            Deed::Type { input: "a".into(), target: target.clone() },
            Deed::Select { input: "a".into(), target: target.clone() },
            Deed::Press(" ".into()),
            Deed::Back,
            Deed::Accept,
        ];
        let checks = vec![Check::Path(odd.into()), Check::Shows(target)];
        let shown = Demonstration {
            inputs: [None, Some(odd.into())].map(|example| NamedInput { name: "a".into(), example }).into(),
            steps: deeds.map(|deed| Step { deed, checks: checks.clone() }).into(),
        };
        assert_eq!(Demonstration::from_skill(&shown.to_skill("a-1", odd)).as_ref(), Ok(&shown));
        let unknown = Demonstration::from_skill("## Steps\n1. Go back\n2. Dance well").unwrap_err();
        assert_eq!(unknown.to_string(), "line 3, under Steps, is in no known form, or lacks its input");
    }
}
