//! What the three formats share.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Call, Choice, Format, Request, Turn};

/// The error is the message of a 400.
pub type Checked<T = ()> = Result<T, String>;

/// One answer, in both of the ways that it can be sent.
pub struct Rendered {
    pub whole: Value,
    /// The events up to the last piece of text or arguments.
    pub events: Vec<String>,
    pub ending: Vec<String>,
    /// In place of the ending, for a failure after status 200.
    pub error: String,
}

pub fn require(holds: bool, otherwise: &str) -> Checked {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub fn string<'a>(object: &'a Value, field: &str) -> Checked<&'a str> {
    object[field].as_str().ok_or_else(|| format!("Missing required parameter: '{field}'"))
}

/// An absent list is empty, but one that is sent may not be.
pub fn list<'a>(object: &'a Value, field: &str) -> Checked<&'a [Value]> {
    match &object[field] {
        Value::Null => Ok(&[]),
        Value::Array(items) if !items.is_empty() => Ok(items),
        _ => Err(format!("Invalid '{field}': expected an array with minimum length 1")),
    }
}

/// `known` is separated by spaces.
pub fn only_fields(object: &Value, known: &str) -> Checked {
    let mut fields = object.as_object().ok_or("Expected an object")?.keys();
    let unknown = fields.find(|field| known.split_whitespace().all(|name| name != *field));
    unknown.map_or(Ok(()), |field| Err(format!("Unknown parameter: '{field}'")))
}

pub fn identifier<'a>(object: &'a Value, field: &str) -> Checked<&'a str> {
    let name = string(object, field)?;
    let fits = (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    require(fits, &format!("Invalid '{field}': does not match pattern '^[a-zA-Z0-9_-]{{1,64}}$'"))?;
    Ok(name)
}

pub fn offer_tool(request: &mut Request, tool: &Value, schema_field: &str) -> Checked {
    let (name, schema) = (identifier(tool, "name")?, &tool[schema_field]);
    require(!request.offers(name), "Tool names must be unique")?;
    require(schema["type"] == "object", "A tool's schema must have type 'object'")?;
    let plain = ["oneOf", "anyOf", "allOf"].iter().all(|word| schema.get(word).is_none());
    require(plain, "A tool's schema does not support oneOf, allOf, or anyOf at the top level")?;
    if tool["strict"] == true {
        check_strict(schema, request.format)?;
        request.strict.push(name.into());
    }
    request.tools.push(name.into());
    Ok(())
}

fn check_strict(schema: &Value, format: Format) -> Checked {
    let properties = schema["properties"].as_object().into_iter().flatten();
    if schema["type"] == "object" {
        require(
            schema["additionalProperties"] == false,
            "Invalid schema: 'additionalProperties' must be false",
        )?;
        let is_required = |name| schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let is_whole = properties.clone().all(|(name, _)| is_required(name));
        require(
            is_whole || format == Format::Anthropic,
            "Invalid schema: 'required' must include every property",
        )?;
    }
    let is_bounded = ["minimum", "maximum", "minLength", "maxLength", "maxItems"]
        .iter()
        .any(|it| schema.get(it).is_some());
    require(!is_bounded || format != Format::Anthropic, "Invalid schema: bounds are not supported")?;
    let branches = schema["anyOf"].as_array().into_iter().flatten();
    let mut inner = properties.map(|(_, property)| property).chain(schema.get("items")).chain(branches);
    inner.try_for_each(|schema| check_strict(schema, format))
}

/// Reads `tool_choice` in the request's format, once its tools are known.
pub fn choose(request: &mut Request, choice: &Value) -> Checked {
    let kind = if request.format == Format::Anthropic { choice["type"].as_str() } else { choice.as_str() };
    let is_function = choice["type"] == "function";
    request.choice = match (request.format, kind) {
        _ if choice.is_null() => return Ok(()),
        (_, Some("auto")) => Choice::Auto,
        (_, Some("none")) => Choice::None,
        (Format::Anthropic, Some("any")) | (Format::Chat | Format::Responses, Some("required")) => {
            Choice::Required
        }
        (Format::Anthropic, Some("tool")) => Choice::Only(string(choice, "name")?.into()),
        (Format::Responses, None) if is_function => Choice::Only(string(choice, "name")?.into()),
        (Format::Chat, None) if is_function => Choice::Only(string(&choice["function"], "name")?.into()),
        _ => return Err("Invalid value for 'tool_choice'".into()),
    };
    require(!request.tools.is_empty(), "'tool_choice' is only allowed when 'tools' are specified")?;
    let is_offered = !matches!(&request.choice, Choice::Only(name) if !request.offers(name));
    require(is_offered, "'tool_choice' names a tool that is not in 'tools'")?;
    let thinks = ["opus-5", "sonnet-5", "fable-5"].iter().any(|name| request.model.contains(name));
    require(
        !thinks || matches!(request.choice, Choice::Auto | Choice::None),
        "tool_choice: forced tool use is not supported for this model",
    )
}

/// Servers that apply a chat template parse the arguments of earlier calls.
pub fn function_call(id: &str, function: &Value) -> Checked<Call> {
    let arguments = serde_json::from_str(string(function, "arguments")?).ok().filter(Value::is_object);
    let arguments = arguments.ok_or("Failed to parse tool call arguments as a JSON object")?;
    Ok(Call { id: id.into(), name: identifier(function, "name")?.into(), arguments })
}

pub fn image(media_type: &str, base64: &str) -> Checked<(String, Vec<u8>)> {
    let known = ["image/jpeg", "image/png", "image/gif", "image/webp"].contains(&media_type);
    require(known, "Unsupported image media type")?;
    Ok((media_type.into(), BASE64_STANDARD.decode(base64).map_err(|_| "Invalid base64 image")?))
}

/// OpenAI's content: a string, or parts of these types.
pub fn content(content: &Value, text_type: &str, image_type: &str) -> Checked<Turn> {
    let (mut text, mut images) = (content.as_str().unwrap_or_default().to_owned(), Vec::new());
    for part in content.as_array().into_iter().flatten() {
        match string(part, "type")? {
            kind if kind == text_type => text.push_str(string(part, "text")?),
            kind if kind == image_type => {
                let url = if kind == "image_url" { &part["image_url"]["url"] } else { &part["image_url"] };
                let data = url.as_str().and_then(|url| url.strip_prefix("data:")?.split_once(";base64,"));
                let (media_type, data) = data.ok_or("Invalid image URL")?;
                images.push(image(media_type, data)?);
            }
            kind => return Err(format!("Invalid value: '{kind}'. Supported values are: '{text_type}'")),
        }
    }
    Ok(Turn::User { text, images })
}

pub fn unmarked(block: &Value) -> Value {
    let mut block = block.clone();
    block.as_object_mut().and_then(|fields| fields.remove("cache_control"));
    block
}

/// Stands in for a provider's signature.
pub fn digest(value: &impl serde::Serialize) -> String {
    hex::encode(&Sha256::digest(json!(value).to_string())[..8])
}

/// The text in deltas, a few characters each unless it is long.
pub fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks(8.max(characters.len() / 16)).map(String::from_iter).collect()
}

/// An event named for its `type`.
pub fn event(data: Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default())
}
