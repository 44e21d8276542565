//! CEL expressions over a tool call.

use serde_json::{Value, json};

use super::{Filter, truth};

const VARIABLES: &[&str] = &["bot", "tool", "args", "requester", "computer", "routine"];

#[derive(Clone, Debug, PartialEq)]
pub struct Condition(Filter);

/// What a condition sees. What a call lacks is empty, so that comparing it is no error.
pub struct CallFacts<'a> {
    pub bot: &'a str,
    pub tool: &'a str,
    pub args: &'a Value,
    pub requester: &'a str,
    pub role: crate::Role,
    pub computer: &'a str,
    pub routine: &'a str,
}

impl Condition {
    pub fn parse(source: &str) -> Result<Self, String> {
        Filter::over(VARIABLES, source).map(Self)
    }

    pub fn source(&self) -> &str {
        self.0.source()
    }

    /// A missing key, or a result that is no boolean, is an error.
    pub fn matches(&self, call: &CallFacts<'_>) -> Result<bool, String> {
        truth(self.0.evaluate(&[
            ("bot", &call.bot.into()),
            ("tool", &call.tool.into()),
            ("args", call.args),
            ("requester", &json!({ "name": call.requester, "role": call.role })),
            ("computer", &call.computer.into()),
            ("routine", &call.routine.into()),
        ])?)
    }
}
