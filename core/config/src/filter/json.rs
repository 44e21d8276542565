//! JSON to CEL's values, and back.

use std::collections::{BTreeMap, HashMap};

use cel::Value as Cel;
use cel::objects::{Key, OptionalValue};
use chrono::SecondsFormat;
use serde_json::{Number, Value};

/// As deep as serde_json parses.
const MAX_DEPTH: usize = 128;

pub(super) fn to_cel(value: &Value, depth: usize) -> Result<Cel, String> {
    if depth > MAX_DEPTH {
        return Err(format!("the event is nested more than {MAX_DEPTH} levels deep"));
    }
    Ok(match value {
        Value::Null => Cel::Null,
        Value::Bool(value) => Cel::Bool(*value),
        // Signed where it fits, as a literal is: CEL would not add 1 to an unsigned number.
        Value::Number(number) => (number.as_i64().map(Cel::Int))
            .or(number.as_u64().map(Cel::UInt))
            .or(number.as_f64().map(Cel::Float))
            .unwrap_or(Cel::Null),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => {
            items.iter().map(|item| to_cel(item, depth + 1)).collect::<Result<Vec<_>, _>>()?.into()
        }
        Value::Object(entries) => {
            let entries = entries.iter().map(|(key, entry)| Ok((key.clone(), to_cel(entry, depth + 1)?)));
            entries.collect::<Result<HashMap<_, _>, String>>()?.into()
        }
    })
}

pub(super) fn from_cel(value: &Cel) -> Result<Value, String> {
    let no_form = || "the expression gives a value that JSON cannot hold".to_owned();
    Ok(match value {
        Cel::Null => Value::Null,
        Cel::Bool(value) => (*value).into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) => Number::from_f64(*number).ok_or_else(no_form)?.into(),
        Cel::String(text) => text.as_str().into(),
        Cel::Timestamp(time) => time.to_rfc3339_opts(SecondsFormat::AutoSi, true).into(),
        Cel::Duration(duration) => format!("{}s", duration.as_seconds_f64()).into(),
        Cel::List(items) => items.iter().map(from_cel).collect::<Result<_, _>>()?,
        Cel::Map(map) => {
            let entries = map.map.iter().map(|(key, entry)| Ok((key_text(key), from_cel(entry)?)));
            entries.collect::<Result<BTreeMap<_, _>, String>>()?.into_iter().collect()
        }
        other => match <&OptionalValue>::try_from(other).map_err(|_| no_form())?.value() {
            Some(inner) => from_cel(inner)?,
            None => Value::Null,
        },
    })
}

fn key_text(key: &Key) -> String {
    match key {
        Key::Int(number) => number.to_string(),
        Key::Uint(number) => number.to_string(),
        Key::Bool(value) => value.to_string(),
        Key::String(text) => text.to_string(),
    }
}

pub(super) fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
