//! Reads what models really send, and keeps replies within their room.

use std::collections::HashSet;

use serde_json::Value;

/// The distinct strings under the first of `names` that has any. One string, or a list written as a string,
/// counts as a list.
pub(crate) fn list(arguments: &Value, names: [&str; 2]) -> Vec<String> {
    let strings = |name| match arguments.get(name) {
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).map(String::from).collect(),
        Some(Value::String(text)) => serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()]),
        _ => Vec::new(),
    };
    let found = names.into_iter().map(strings).find(|items| !items.is_empty()).unwrap_or_default();
    let mut seen = HashSet::new();
    let trimmed = found.iter().map(|item| item.trim());
    trimmed.filter(|item| !item.is_empty() && seen.insert(*item)).map(String::from).collect()
}

/// The first `max` bytes of `text`, cut between characters.
pub fn within(mut text: String, max: usize) -> String {
    text.truncate(text.floor_char_boundary(max));
    text
}

/// `text` on one line of at most `max` characters, so that it cannot pose as another result.
pub fn line(text: &str, max: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(max).collect();
    let joined = words.join(" ");
    match joined.char_indices().nth(max) {
        Some(_) => joined.chars().take(max.saturating_sub(1)).chain(['…']).collect(),
        None => joined,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_may_be_sent_in_any_likely_shape() {
        for arguments in [
            json!({"urls": ["a", " a ", "", 7]}),
            json!({"urls": "a"}),
            json!({"urls": "[\"a\"]"}),
            json!({"urls": null, "url": "a"}),
        ] {
            assert_eq!(list(&arguments, ["urls", "url"]), ["a"], "{arguments}");
        }
    }

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(within("語".repeat(50), 100), "語".repeat(33));
        assert_eq!(line("語\n語 語語", 4), "語 語…");
    }
}
