//! Teach by showing: what a person did, in words that hold on another day and with other values.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Demonstration {
    pub inputs: Vec<NamedInput>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedInput {
    pub name: String,
    /// What the person typed, unless it was a secret.
    pub example: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub deed: Deed,
    /// What must hold afterwards.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    Open(String),
    Click(Target),
    /// Where there was nothing with a role or a name.
    ClickAt(u32, u32),
    Type {
        input: String,
        target: Target,
    },
    Select {
        input: String,
        target: Target,
    },
    Press(String),
    Back,
    Accept,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub role: String,
    pub name: String,
    /// Among those with this role and name, from 1.
    pub number: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Path(String),
    Shows(Target),
}

pub(crate) fn path(url: &str) -> String {
    url::Url::parse(url).map(|url| url.path().to_owned()).unwrap_or_default()
}
