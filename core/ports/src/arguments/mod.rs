//! Gives a call's arguments the types that its tool's schema names, since models write `"3"` for `3`.
//! It checks types alone, and leaves whatever the schema does not describe as it is.

#[cfg(test)]
mod tests;

use serde_json::{Map, Number, Value};

use crate::{json, text};

/// An MCP server's schema may refer to itself, or branch without end. Past these, values stay as they are.
const MAX_DEPTH: usize = 32;
const MAX_VISITS: usize = 100_000;
/// Beyond this, a fraction's whole part is no longer exact.
const LARGEST_EXACT: f64 = 9e15;

/// The error is a sentence for the model, which names the argument.
pub fn convert(schema: &Value, arguments: Value) -> Result<Value, String> {
    Walk { root: schema, visits: 0 }.value(schema, arguments, "", 0)
}

struct Walk<'a> {
    root: &'a Value,
    visits: usize,
}

impl Walk<'_> {
    fn value(&mut self, schema: &Value, mut value: Value, path: &str, depth: usize) -> Result<Value, String> {
        self.visits += 1;
        // Tools take `null` for an argument that is left out.
        if value.is_null() || depth > MAX_DEPTH || self.visits > MAX_VISITS {
            return Ok(value);
        }
        let root = self.root;
        let referred = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
        for part in referred.into_iter().chain(list(&schema["allOf"])) {
            value = self.value(part, value, path, depth + 1)?;
        }
        for key in ["anyOf", "oneOf"] {
            value = self.one_of(list(&schema[key]), value, path, depth + 1)?;
        }
        match as_type(schema, value, path)? {
            Value::Object(fields) => self.fields(schema, fields, path, depth + 1).map(Value::Object),
            Value::Array(items) => {
                let each = |(index, item)| {
                    self.value(&schema["items"], item, &format!("{path}[{index}]"), depth + 1)
                };
                items.into_iter().enumerate().map(each).collect()
            }
            scalar => Ok(as_listed(list(&schema["enum"]), scalar)),
        }
    }

    /// A value that one of the choices takes as it is must not be converted for another.
    fn one_of(&mut self, choices: &[Value], value: Value, path: &str, depth: usize) -> Result<Value, String> {
        let mut best = None;
        for choice in choices {
            match self.value(choice, value.clone(), path, depth) {
                Ok(same) if same == value => return Ok(value),
                Ok(converted) if !matches!(best, Some(Ok(_))) => best = Some(Ok(converted)),
                other => best = best.or(Some(other)),
            }
        }
        best.unwrap_or(Ok(value))
    }

    fn fields(
        &mut self,
        schema: &Value,
        fields: Map<String, Value>,
        path: &str,
        depth: usize,
    ) -> Result<Map<String, Value>, String> {
        let mut converted = Map::new();
        for (name, field) in fields {
            let Some(described) = schema["properties"].get(&name) else {
                converted.insert(name, field);
                continue;
            };
            let is_blank = field.as_str().is_some_and(|text| ["", "null", "None"].contains(&text.trim()));
            let is_required = list(&schema["required"]).iter().any(|required| *required == name);
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            match self.value(described, field, &path, depth) {
                // Models write a blank for an argument that they mean to leave out.
                Ok(Value::Array(_)) | Err(_) if is_blank && !is_required => {}
                field => drop(converted.insert(name, field?)),
            }
        }
        Ok(converted)
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn as_type(schema: &Value, value: Value, path: &str) -> Result<Value, String> {
    let types: Vec<&str> =
        list(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str).collect();
    let Some(first) = types.first() else { return Ok(value) };
    if types.iter().any(|name| is_of_type(name, &value)) {
        return Ok(value);
    }
    types.iter().find_map(|name| to_type(name, &value)).ok_or_else(|| {
        let wanted = match *first {
            "integer" => "a whole number",
            "number" => "a number",
            "boolean" => "true or false",
            "string" => "a string",
            "array" => "a list",
            "object" => "an object",
            other => other,
        };
        let (path, given) = (text::line(path, 100), text::line(&value.to_string(), 60));
        format!("Wrong arguments: `{path}` must be {wanted}, and not {given}.")
    })
}

fn is_of_type(name: &str, value: &Value) -> bool {
    match name {
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        "null" => value.is_null(),
        _ => true,
    }
}

fn to_type(name: &str, value: &Value) -> Option<Value> {
    if is_of_type(name, value) {
        return Some(value.clone());
    }
    match (name, value) {
        ("array", Value::String(text)) => {
            Some(parsed(text).filter(Value::is_array).unwrap_or_else(|| vec![value.clone()].into()))
        }
        ("array", one) => Some(vec![one.clone()].into()),
        (_, Value::Array(items)) if items.len() == 1 => to_type(name, items.first()?),
        ("object", Value::String(text)) => parsed(text).filter(Value::is_object),
        ("integer" | "number", Value::String(text)) => {
            to_type(name, &text.trim().parse::<Number>().ok()?.into())
        }
        ("integer", Value::Number(number)) => number
            .as_f64()
            .filter(|it| it.fract() == 0.0 && it.abs() < LARGEST_EXACT)
            .map(|it| (it as i64).into()),
        ("boolean", Value::String(text)) => flag(text),
        ("boolean", Value::Number(number)) => flag(&number.to_string()),
        // A fraction is refused, since the version 1.10 would become "1.1".
        ("string", Value::Number(number)) if !number.is_f64() => Some(number.to_string().into()),
        ("string", Value::Bool(flag)) => Some(flag.to_string().into()),
        _ => None,
    }
}

/// JSON, or the same with Python's quotes.
fn parsed(text: &str) -> Option<Value> {
    match json::parse(text) {
        Err(_) if !text.contains('"') => json::parse(&text.replace('\'', "\"")).ok(),
        read => read.ok(),
    }
}

fn flag(text: &str) -> Option<Value> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true.into()),
        "false" | "no" | "0" => Some(false.into()),
        _ => None,
    }
}

/// The listed value that is spelt like `value`. Whether any other will do is for the tool to say.
fn as_listed(listed: &[Value], value: Value) -> Value {
    if listed.is_empty() || listed.contains(&value) {
        return value;
    }
    let spelling = |it: &Value| it.as_str().map_or_else(|| it.to_string(), |text| text.trim().to_lowercase());
    listed.iter().find(|one| spelling(one) == spelling(&value)).cloned().unwrap_or(value)
}
