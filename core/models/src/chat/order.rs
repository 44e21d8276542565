//! Fits a history to servers that insist on the order of roles or the form of ids.
//!
//! Nothing that the assistant has answered is changed by what follows, so a cached prefix holds.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::value::{items, text};

const AFTER_RESULTS: &str = "(I have read the results.)";
const AFTER_ANSWER: &str = "[Baton] Go on.";
const ID_LENGTH: usize = 9;
const ID_ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Joins the user's turns that follow one another, and puts a short turn where the other side's is missing.
pub fn alternate(messages: Vec<Value>) -> Vec<Value> {
    let mut ordered: Vec<Value> = Vec::with_capacity(messages.len());
    for message in messages {
        if let Some(last) = ordered.last_mut() {
            match (text(&last["role"]), text(&message["role"])) {
                ("user", "user") => {
                    last["content"] = joined(&last["content"], &message["content"]);
                    continue;
                }
                ("tool", "user") => ordered.push(json!({"role": "assistant", "content": AFTER_RESULTS})),
                ("assistant", "assistant") => ordered.push(json!({"role": "user", "content": AFTER_ANSWER})),
                _ => {}
            }
        }
        ordered.push(message);
    }
    ordered
}

fn joined(first: &Value, second: &Value) -> Value {
    let parts = |content: &Value| match content {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        parts => items(parts).to_vec(),
    };
    match (first, second) {
        (Value::String(first), Value::String(second)) => format!("{first}\n\n{second}").into(),
        _ => [parts(first), parts(second)].concat().into(),
    }
}

/// Mistral's form. The same id always gives the same one.
pub fn short_id(id: &str) -> String {
    if id.len() == ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return id.to_owned();
    }
    let letter = |byte: &u8| char::from(ID_ALPHABET[usize::from(*byte) % ID_ALPHABET.len()]);
    Sha256::digest(id).iter().take(ID_LENGTH).map(letter).collect()
}
