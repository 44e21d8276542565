//! Ids are text, kept exactly as their source wrote them: a Slack `ts` is not a float.

use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self::new(text)
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }
    };
}

text_id! {
    /// The name of a bot or a room. The two share one namespace.
    Name
}

text_id! {
    /// A platform, as a fleet's files spell it: `slack`, `matrix`, `discord`, `x`.
    Platform
}

text_id! {
    /// A platform's id for a person or a bot account.
    UserId
}

text_id! {
    /// A platform's id for a post, unique within its channel.
    PostId
}

text_id! {
    /// Names one part of one outgoing message, the same on every attempt and across restarts.
    /// At most 25 ASCII letters and digits, so that it fits any platform's idempotency key.
    DeliveryKey
}
