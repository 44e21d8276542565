//! Who may read a piece of context, and where it came from.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a conversation holds, and so what its model writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub audience: Audience,
    /// The first text in it that neither the operator nor a member wrote, named by its source.
    pub outside: Option<String>,
}

impl Label {
    /// That source, if the model also holds something that it could be misled into giving away.
    pub fn threat(&self) -> Option<&str> {
        self.outside.as_deref().filter(|_| self.audience != Audience::Anyone)
    }
}

/// Who may read something. The widest comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Audience {
    Anyone,
    /// The fleet's.
    Members,
    /// Those who are in a channel, given as `PLATFORM:ID`.
    Channel(String),
    /// By their key in `people`, else `PLATFORM:ID`.
    Person(String),
}

impl Audience {
    /// Whether some of the members may not read it.
    pub fn is_private(&self) -> bool {
        self.private_to().is_some()
    }

    /// The person, or the channel after a `#`.
    pub fn private_to(&self) -> Option<String> {
        match self {
            Self::Anyone | Self::Members => None,
            Self::Channel(channel) => Some(format!("#{channel}")),
            Self::Person(person) => Some(person.clone()),
        }
    }
}

/// Completes "it may be read by".
impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anyone => f.write_str("anyone"),
            Self::Members => f.write_str("the members"),
            Self::Channel(channel) => write!(f, "those in {channel}"),
            Self::Person(person) => f.write_str(person),
        }
    }
}

/// As it is stored.
impl From<Audience> for String {
    fn from(audience: Audience) -> Self {
        match audience {
            Audience::Anyone => "anyone".to_owned(),
            Audience::Members => "members".to_owned(),
            Audience::Channel(channel) => format!("#{channel}"),
            Audience::Person(person) => format!("@{person}"),
        }
    }
}

impl TryFrom<String> for Audience {
    type Error = String;

    fn try_from(stored: String) -> Result<Self, String> {
        match stored.split_at_checked(1) {
            _ if stored == "anyone" => Ok(Self::Anyone),
            _ if stored == "members" => Ok(Self::Members),
            Some(("#", channel)) => Ok(Self::Channel(channel.to_owned())),
            Some(("@", person)) => Ok(Self::Person(person.to_owned())),
            _ => Err(format!("{stored:?} is no audience")),
        }
    }
}
