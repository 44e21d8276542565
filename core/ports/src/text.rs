//! Cutting text on its way to a model.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::Value;

/// The start of `text`, within `bytes`, with a note of how much is missing.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let (kept, rest) = text.split_at(text.floor_char_boundary(bytes));
    format!("{kept}\n[cut: {} more bytes]", rest.len()).into()
}

/// One line of at most `chars` characters, for names and previews.
pub fn line(text: &str, chars: usize) -> String {
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
    let joined = words.join(" ");
    if joined.chars().count() <= chars {
        return joined;
    }
    joined.chars().take(chars.saturating_sub(1)).chain(['…']).collect()
}

/// Compact JSON within about `bytes`. What is deep, long or a mere link is left out before anything is cut.
pub fn json_within(value: &Value, bytes: usize) -> String {
    let thinned = [6, 4, 3, 2].into_iter().map(|depth| thin(value, depth).to_string());
    let fitting = std::iter::once(value.to_string()).chain(thinned).find(|text| text.len() <= bytes);
    fitting.unwrap_or_else(|| clip(&thin(value, 1).to_string(), bytes).into_owned())
}

fn thin(value: &Value, depth: u32) -> Value {
    let is_noise = |key: &str| (key.ends_with("_url") && key != "html_url") || key == "node_id";
    match value {
        Value::Object(_) | Value::Array(_) if depth == 0 => "…".into(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, field)| !is_noise(key) && !field.is_null());
            kept.map(|(key, field)| (key.clone(), thin(field, depth - 1))).collect()
        }
        Value::Array(items) => {
            let more = items
                .len()
                .checked_sub(10)
                .filter(|more| *more > 0)
                .map(|more| format!("… {more} more").into());
            items.iter().take(10).map(|item| thin(item, depth - 1)).chain(more).collect()
        }
        Value::String(text) => clip(text, 200 * (depth as usize + 1)).into(),
        other => other.clone(),
    }
}

/// The same words, whatever the spacing, punctuation and emphasis.
pub fn same_words(text: &str, other: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    text == other || (!words(text).is_empty() && words(text) == words(other))
}

/// `15m`, `1h 30m`: to the second, as fleets write them.
pub fn span(duration: Duration) -> String {
    humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(clip(&"語".repeat(50), 100), format!("{}\n[cut: 51 more bytes]", "語".repeat(33)));
    }

    #[test]
    fn a_large_body_keeps_its_top_and_stays_json() {
        let body = serde_json::json!({ "action": "opened", "repo": { "keys_url": "x".repeat(500), "name": "baton" } });
        assert_eq!(json_within(&body, 100), r#"{"action":"opened","repo":{"name":"baton"}}"#);
    }
}
