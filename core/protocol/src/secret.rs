use std::fmt;

use serde::{Serialize, Serializer};

const MASK: &str = "********";

/// A credential. Printing or serialising it gives a mask, so only [`Secret::expose`] can leak it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// `text` with this secret masked, for error messages that may echo a request.
    pub fn scrub(&self, text: &str) -> String {
        // Masking a placeholder such as "x" would garble the text and protect nothing.
        if self.0.len() < 6 { text.to_owned() } else { text.replace(&self.0, MASK) }
    }
}

impl From<&str> for Secret {
    fn from(value: &str) -> Self {
        Self::new(value)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(MASK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_shows_only_when_exposed() {
        let secret = Secret::new("xoxb-1234");
        assert_eq!(format!("{secret:?}"), MASK);
        assert_eq!(serde_json::to_value(&secret).unwrap(), MASK);
        assert_eq!(secret.scrub("bad token xoxb-1234"), "bad token ********");
    }
}
