//! Polls and forwards, under their names in the specification and under those that clients still use.

use baton_protocol::Extra;
use serde_json::Value;

pub fn poll(content: &Value) -> Option<Extra> {
    let poll = ["m.poll", "org.matrix.msc3381.poll.start"].iter().find_map(|key| content.get(key))?;
    Extra::poll(words(&poll["question"]), poll["answers"].as_array()?.iter().map(words))
}

fn words(part: &Value) -> &str {
    let forms = [&part["m.text"][0]["body"], &part["org.matrix.msc1767.text"], &part["body"]];
    forms.into_iter().find_map(Value::as_str).unwrap_or_default()
}

/// Many clients forward a plain copy, which nothing tells from the sender's own words.
pub fn is_forward(content: &Value) -> bool {
    ["m.forwarded", "com.famedly.app.forwarded"].iter().any(|key| content[key].is_object())
}
