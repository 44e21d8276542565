use crate::Condition;

/// What the gate does with the calls that a condition picks.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// As written, or else `rule-N` by its place in the list.
    pub name: String,
    pub action: RuleAction,
    pub condition: Condition,
}

/// Ordered by strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleAction {
    Allow,
    Require,
    Deny,
}

impl RuleAction {
    pub fn word(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Require => "require",
            Self::Deny => "deny",
        }
    }
}
