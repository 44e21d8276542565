//! JSON from outside. A limit in bytes does not bound its memory: as a tree, 7 bytes can take 700.

use serde::de::{DeserializeOwned, IgnoredAny};

/// Twice what 2 MiB of an ordinary webhook holds, at 40 bytes to a field.
const MAX_VALUES: usize = 100_000;

#[derive(Debug, thiserror::Error)]
#[error("holds more than {MAX_VALUES} JSON values")]
pub struct TooWide;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    TooWide(#[from] TooWide),
    #[error(transparent)]
    Invalid(#[from] serde_json::Error),
}

/// Text that is no JSON is [`Error::Invalid`], however many commas it has.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    if let Err(too_wide) = check_width(text.as_bytes()) {
        serde_json::from_str::<IgnoredAny>(text)?;
        return Err(too_wide.into());
    }
    Ok(serde_json::from_str(text)?)
}

/// Counts the marks that a value follows, and builds nothing.
pub fn check_width(text: &[u8]) -> Result<(), TooWide> {
    if text.len() <= MAX_VALUES {
        return Ok(());
    }
    let (mut values, mut is_quoted, mut bytes) = (0, false, text.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if is_quoted => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b',' | b'[' | b'{' if !is_quoted && values == MAX_VALUES => return Err(TooWide),
            b',' | b'[' | b'{' if !is_quoted => values += 1,
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_values_count_and_not_the_marks_in_text() {
        let list = |length| json!(vec![r#"\",[{\"#; length]).to_string();
        assert!(parse::<Value>(&list(MAX_VALUES)).is_ok());
        assert!(matches!(parse::<Value>(&list(MAX_VALUES + 1)), Err(Error::TooWide(_))));
        assert!(matches!(parse::<Value>(&"a,b\n".repeat(MAX_VALUES + 1)), Err(Error::Invalid(_))));
    }
}
