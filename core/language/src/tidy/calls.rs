//! Calls that a server left in the text, in the notations that models are trained on.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::prose::{ends_line, is_mid_sentence, is_narration, is_quoted};
use super::{MAX_TAGS, Tidied, Written, find_tag};

/// What opens a call, and what closes it, if anything does.
const TAGS: [(&str, &str); 17] = [
    ("<tool_call>", "</tool_call>"),
    ("<tool_calls>", "</tool_calls>"),
    ("<tools>", "</tools>"),
    ("<tool>", "</tool>"),
    ("<tool_use>", "</tool_use>"),
    ("<TOOLCALL>", "</TOOLCALL>"),
    ("<function_call>", "</function_call>"),
    ("<function_calls>", "</function_calls>"),
    ("<function=", "</function>"),
    ("<invoke name=", "</invoke>"),
    ("[TOOL_CALLS]", ""),
    ("[TOOL_REQUEST]", "[END_TOOL_REQUEST]"),
    ("<|python_tag|>", "<|eom_id|>"),
    ("<|tool_call|>", "<|/tool_call|>"),
    ("<|tool_call_start|>", "<|tool_call_end|>"),
    ("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
    ("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"),
];
const NAME_KEYS: [&str; 4] = ["name", "tool", "tool_name", "function"];
const ARGUMENT_KEYS: [&str; 5] = ["arguments", "parameters", "args", "input", "tool_input"];

type Pattern = LazyLock<Option<Regex>>;

/// `<function=NAME>` or `<invoke name="NAME">`, and what it encloses.
static ELEMENT: Pattern = LazyLock::new(|| {
    Regex::new(r#"(?s)<(?:function=|invoke name=)"?([\w./-]+)"?>?(.*?)(?:</function>|</invoke>|$)"#).ok()
});
static PARAMETER: Pattern =
    LazyLock::new(|| Regex::new(r#"(?s)<parameter(?:=| name=)"?([\w.-]+)"?>\n?(.*?)\n?</parameter>"#).ok());
/// The start of a call in JSON, however it goes on.
static JSON_START: Pattern = LazyLock::new(|| {
    let (names, arguments) = (NAME_KEYS.join("|"), ARGUMENT_KEYS.join("|"));
    Regex::new(&format!(
        r#"^[\[\s]*\{{\s*["']?(?:{names})["']?\s*:\s*["']([\w./-]+)["']\s*,?\s*["']?(?:{arguments})\b"#
    ))
    .ok()
});

pub(super) fn tags() -> impl Iterator<Item = &'static str> + Clone {
    TAGS.into_iter().map(|(open, _)| open)
}

pub(super) fn extract(reply: &str, tools: &[&str]) -> Tidied {
    // A code block is an example, unless nothing stands beside it but an announcement.
    if let Some((before, code)) = closing_block(reply).filter(|(before, _)| is_narration(before)) {
        let inside = outside_code(code, tools);
        let is_granted = inside.calls.iter().all(|call| tools.contains(&call.name.as_str()));
        if inside.text.trim().is_empty() && is_granted && (inside.broken || !inside.calls.is_empty()) {
            return Tidied { text: before.to_owned(), ..inside };
        }
    }
    outside_code(reply, tools)
}

/// What precedes the code block that ends `reply`, and its code.
fn closing_block(reply: &str) -> Option<(&str, &str)> {
    let (before, block) = reply.split_once("```")?;
    let code = block.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').trim();
    Some((before, code.strip_suffix("```").unwrap_or(code)))
}

fn outside_code(reply: &str, tools: &[&str]) -> Tidied {
    let mut tidied = tagged(reply, tools);
    let lines = tidied.text.match_indices('\n').map(|(at, _)| at + 1);
    let starts = std::iter::once(0).chain(lines).map(|at| tidied.text.split_at(at));
    let mut candidates =
        starts.filter(|(before, rest)| before.is_empty() || rest.starts_with(['{', '['])).take(MAX_TAGS);
    let found = candidates.find_map(|(before, rest)| {
        if is_quoted(before) { None } else { Some((before.len(), untagged(rest.trim(), tools)?)) }
    });
    if let Some((at, calls)) = found {
        tidied.text.truncate(at);
        tidied.broken |= calls.is_empty();
        tidied.calls.extend(calls);
    }
    tidied
}

fn tagged(reply: &str, tools: &[&str]) -> Tidied {
    let (mut tidied, mut rest) = (Tidied::default(), reply);
    for _ in 0..MAX_TAGS {
        let Some((at, open)) = find_tag(rest, tags()) else { break };
        let (before, from_tag) = rest.split_at(at);
        let (_, inside) = from_tag.split_at(open.len());
        tidied.text.push_str(before);
        let (calls, after) = read_tag(open, from_tag);
        let is_granted = !calls.is_empty() && calls.iter().all(|call| tools.contains(&call.name.as_str()));
        let is_last =
            after.trim().is_empty() || find_tag(after.trim_start(), tags()).is_some_and(|(at, _)| at == 0);
        let stands_apart = ends_line(after) || !is_mid_sentence(&tidied.text);
        let is_call = if calls.is_empty() {
            is_attempt(open, inside, &tidied.text, tools) && (is_last || tidied.text.trim().is_empty())
        } else {
            let is_example = is_mid_sentence(&tidied.text) && !is_narration(&tidied.text);
            if is_granted {
                is_last || stands_apart
            } else {
                (is_last && !is_example) || tidied.text.trim().is_empty()
            }
        };
        if is_call && !is_quoted(&tidied.text) {
            tidied.broken |= calls.is_empty();
            tidied.calls.extend(calls);
            rest = after;
        } else {
            tidied.text.push_str(open);
            rest = inside;
        }
    }
    tidied.text.push_str(rest);
    tidied
}

/// Whether what follows a tag was meant as a call, and is not a sentence about the tag.
fn is_attempt(open: &str, inside: &str, before: &str, tools: &[&str]) -> bool {
    let (name, _) = split_name(inside.trim_start().trim_start_matches('"'));
    let is_sentence =
        inside.starts_with([' ', ',', '.']) && !inside.trim_start().starts_with(['{', '[', '<']);
    let is_word_of_sentence = is_mid_sentence(before) && !inside.trim_start().starts_with('{');
    (tools.contains(&name) && !open.ends_with('=') && !is_sentence) || !(is_sentence || is_word_of_sentence)
}

/// The calls in the tag that `text` starts with, or none if it is broken, and what follows it.
fn read_tag<'a>(open: &str, text: &'a str) -> (Vec<Written>, &'a str) {
    let close = TAGS.iter().find(|(tag, _)| *tag == open).map_or("", |(_, close)| close);
    let (_, inside) = text.split_at(open.len());
    // Before the closing tag is looked for, since one of the arguments may hold it.
    if let Some((calls, after)) = json_calls(inside).or_else(|| named_json(inside)) {
        return (calls, after.trim_start().strip_prefix(close).unwrap_or(after));
    }
    let closed = if close.is_empty() { None } else { text.split_once(close) };
    let (body, after) = closed.unwrap_or((text, ""));
    let is_whole = closed.is_some() || body.contains("</function>");
    (if is_whole { elements(body).unwrap_or_default() } else { Vec::new() }, after)
}

/// The calls that make up all of `text`, or none if it is a broken one. `None` if it is anything else.
fn untagged(text: &str, tools: &[&str]) -> Option<Vec<Written>> {
    if let Some((calls, after)) = json_calls(text) {
        let is_granted = calls.iter().all(|call| tools.contains(&call.name.as_str()));
        // With no tag to mark it, a record that merely has a tool's name must not pass for a call.
        let has_arguments = ARGUMENT_KEYS.iter().any(|key| text.contains(&format!("\"{key}\"")));
        let is_all = after.trim_matches(|c: char| c.is_whitespace() || "}]".contains(c)).is_empty()
            || after.trim_start().starts_with("</");
        return (is_granted && has_arguments && is_all).then_some(calls);
    }
    let in_json =
        JSON_START.as_ref()?.captures(text).and_then(|start| start.get(1)).map(|name| name.as_str());
    let (name, rest) = split_name(text.trim_start_matches('['));
    let is_code = rest.starts_with('(') && rest.trim_end_matches(']').ends_with(')');
    let name = if is_code { name } else { in_json? };
    tools.contains(&name).then(Vec::new)
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && !"_-/".contains(c)).unwrap_or(text.len()))
}

/// The object or list that `text` starts with, and what follows it.
fn leading_json(text: &str) -> Option<(Value, &str)> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    baton_ports::json::check_width(text.as_bytes()).ok()?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    Some((value, text.get(values.byte_offset()..)?))
}

/// One or more calls in JSON, and what follows them.
fn json_calls(text: &str) -> Option<(Vec<Written>, &str)> {
    let (mut calls, mut rest) = (Vec::new(), text);
    for _ in 0..MAX_TAGS {
        let Some((value, after)) = leading_json(rest.trim_start_matches([',', ';'])) else { break };
        match value.get("tool_calls").unwrap_or(&value) {
            Value::Array(items) => calls.extend(items.iter().map(json_call).collect::<Option<Vec<_>>>()?),
            one => calls.push(json_call(one)?),
        }
        rest = after;
    }
    (!calls.is_empty()).then_some((calls, rest))
}

fn json_call(value: &Value) -> Option<Written> {
    let wrapped =
        ["function", "function_call", "tool_call"].iter().find_map(|key| value.get(key)?.as_object());
    let mut fields = wrapped.or(value.as_object())?.clone();
    let name_key = NAME_KEYS.into_iter().find(|key| fields.get(*key).is_some_and(Value::is_string))?;
    let name = fields.shift_remove(name_key)?.as_str()?.trim_start_matches("functions.").to_owned();
    // A tool's definition has a name and parameters too.
    if fields.contains_key("description") && fields.contains_key("parameters") {
        return None;
    }
    let arguments = match ARGUMENT_KEYS.iter().find_map(|key| fields.get(*key)) {
        Some(Value::String(written)) => written.clone(),
        Some(Value::Null) => "{}".to_owned(),
        Some(arguments) => arguments.to_string(),
        None => Value::Object(fields).to_string(),
    };
    Some(Written { name, arguments })
}

/// `NAME{…}`, `NAME[ARGS]{…}` or `NAME>{…}`, and what follows it.
fn named_json(text: &str) -> Option<(Vec<Written>, &str)> {
    let (name, rest) = split_name(text.trim_start());
    let (arguments, after) = leading_json(rest.trim_start_matches("[ARGS]").trim_start_matches('>'))?;
    let call = Written { name: name.to_owned(), arguments: arguments.to_string() };
    (!name.is_empty() && arguments.is_object()).then(|| (vec![call], after))
}

/// Calls in XML. Every value is text, which the tool's schema converts later.
fn elements(text: &str) -> Option<Vec<Written>> {
    let (element, parameter) = (ELEMENT.as_ref()?, PARAMETER.as_ref()?);
    let call = |(_, [name, body]): (&str, [&str; 2])| {
        let pairs = parameter.captures_iter(body).map(|found| found.extract());
        let fields: Map<_, _> = pairs.map(|(_, [key, value])| (key.to_owned(), value.into())).collect();
        let rest = parameter.replace_all(body, "");
        let arguments = match leading_json(&rest) {
            Some((arguments, _)) => arguments,
            None if rest.trim().is_empty() => Value::Object(fields),
            None => return None,
        };
        Some(Written { name: name.to_owned(), arguments: arguments.to_string() })
    };
    element.captures_iter(text).map(|found| call(found.extract())).collect()
}
