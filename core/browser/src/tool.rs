//! The `browser` tool, as a model sees it.

use std::collections::BTreeMap;

use crate::Upload;
use baton_config::{fill_secret_names, secret_names};
use serde_json::{Value, json};

use crate::{Action, Demonstration, Failure, Result, Text};

pub const DESCRIPTION: &str = "A real browser that keeps its logins. Each action answers with the page as lines \
    like `e7 button \"Save\"`; give e7 as `ref`. Only a helper can use screenshot and x, y. `accept` says yes to \
    the dialog that the next action raises. `hand_over` asks a person to get past a captcha or second factor. \
    `replay` runs a skill's recorded steps.";

/// The engine holds a `hand_over` back until the person is done, and then it reads the page.
const ACTIONS: [&str; 14] = [
    "open",
    "read",
    "click",
    "type",
    "select",
    "upload",
    "press",
    "scroll",
    "back",
    "wait",
    "screenshot",
    "accept",
    "hand_over",
    "replay",
];

pub fn schema() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    json!({
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": ACTIONS},
            "url": {"type": "string"},
            "ref": {"type": "string"},
            "text": text("To type ({{secret:NAME}} for a secret), the option to select, the path to upload, the key to press, text to wait for, up/down, or what the person is to do"),
            "submit": {"type": "boolean", "description": "Press Enter after typing"},
            "part": {"type": "integer"},
            "seconds": {"type": "integer"},
            "x": {"type": "number"},
            "y": {"type": "number"},
            "skill": {"type": "string"},
            "step": {"type": "integer", "description": "Where a replay starts"},
            "inputs": {"type": "object", "description": "For replay: the text for each input"},
        },
        "required": ["action"],
    })
}

/// Whether a call only reads, as `browse` does. Any other may change something outside.
pub fn only_reads(arguments: &Value) -> bool {
    let action = arguments["action"].as_str().unwrap_or_default();
    ["open", "read", "scroll", "back", "wait", "screenshot", "hand_over"].contains(&action)
}

/// The name of the skill that a call replays, whose text the caller looks up for [`parse`].
pub fn skill_name(arguments: &Value) -> Option<&str> {
    arguments["skill"].as_str().filter(|name| arguments["action"] == "replay" && !name.is_empty())
}

/// Gives only actions that a model may take: never a person's.
pub fn parse(arguments: &Value, skill: Option<&str>) -> Result<Action> {
    let action = arguments["action"].as_str().unwrap_or_default();
    let lacks = |what: &str| Failure::Invalid(format!("`{action}` needs {what}"));
    // Models send numbers for text and text for numbers, and fill what they do not use with "" or null.
    let text = |name: &str| match &arguments[name] {
        Value::Number(number) => Some(number.to_string()),
        value => value.as_str().filter(|text| !text.is_empty()).map(String::from),
    };
    let needed = |name: &str| text(name).ok_or_else(|| lacks(&format!("`{name}`")));
    let number = |name: &str| text(name)?.parse::<f64>().ok().filter(|number| number.is_finite());
    Ok(match action {
        "open" => Action::Open { url: needed("url")? },
        "read" => Action::Read { part: number("part").map_or(1, |part| (part as usize).max(1)) },
        "click" => match (text("ref"), number("x"), number("y")) {
            (Some(element), ..) => Action::Click { element },
            (None, Some(x), Some(y)) => Action::ClickAt { x, y },
            _ => return Err(lacks("`ref`, or `x` and `y`")),
        },
        "type" => {
            let text = typed(if arguments["text"] == "" { String::new() } else { needed("text")? })?;
            let submit = arguments["submit"] == true || arguments["submit"] == "true";
            Action::Type { element: needed("ref")?, text, submit }
        }
        "select" => Action::Select { element: needed("ref")?, option: needed("text")? },
        "upload" => Action::Upload {
            element: needed("ref")?,
            file: Upload { name: needed("text")?, ..Upload::default() },
        },
        "press" => Action::Press { key: needed("text")? },
        "scroll" => Action::Scroll { element: text("ref"), up: arguments["text"] == "up" },
        "back" => Action::Back,
        "hand_over" => Action::Read { part: 1 },
        "wait" => {
            let usual = if text("text").is_some() { 10.0 } else { 2.0 };
            Action::Wait { text: text("text"), seconds: number("seconds").unwrap_or(usual).ceil() as u64 }
        }
        "screenshot" => Action::Screenshot,
        "accept" => Action::Accept { text: text("text") },
        "replay" => Action::Replay {
            demonstration: Demonstration::from_skill(skill.ok_or_else(|| lacks("`skill`"))?)?,
            inputs: inputs(&arguments["inputs"])?,
            from: number("step").map_or(1, |step| step as usize),
        },
        _ => return Err(Failure::Invalid(format!("`action` must be one of {}", ACTIONS.join(", ")))),
    })
}

fn typed(text: String) -> Result<Text> {
    match secret_names(&text).as_slice() {
        [] => Ok(Text::Plain(text)),
        [name] if fill_secret_names(&text, |_| "*".into()).trim() == "*" => Ok(Text::Secret(name.clone())),
        _ => Err(Failure::Invalid("a secret must be all that is typed in its field".into())),
    }
}

fn inputs(given: &Value) -> Result<BTreeMap<String, Text>> {
    let input = |(name, value): (&String, &Value)| {
        let text = match value {
            Value::String(text) => typed(text.clone())?,
            Value::Number(number) => Text::Plain(number.to_string()),
            _ => return Err(Failure::Invalid(format!("the input `{name}` must be text"))),
        };
        Ok((name.clone(), text))
    };
    given.as_object().into_iter().flatten().map(input).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_read_leniently_and_told_what_it_lacks() {
        let parsed = |arguments| parse(&arguments, None).map_err(|failure| failure.to_string());
        let click = json!({"action": "click", "ref": "", "x": "3", "y": 4, "url": null});
        assert_eq!(parsed(click), Ok(Action::ClickAt { x: 3.0, y: 4.0 }));
        assert_eq!(parsed(json!({"action": "open"})), Err("`open` needs `url`".into()));
        let typed = json!({"action": "type", "ref": "e1", "text": "{{secret:shop}}"});
        assert_eq!(
            parsed(typed),
            Ok(Action::Type { element: "e1".into(), text: Text::Secret("shop".into()), submit: false })
        );
        assert!(parsed(json!({"action": "view"})).is_err() && parsed(json!([7])).is_err());
    }

    #[test]
    fn a_replay_takes_text_and_secrets_by_name() {
        let replay =
            |inputs| parse(&json!({"action": "replay", "inputs": inputs}), Some("## Steps\n1. Go back"));
        let Ok(Action::Replay { inputs, .. }) = replay(json!({"count": 3, "word": "{{secret:shop}}"})) else {
            panic!("no replay")
        };
        assert_eq!(
            Vec::from_iter(inputs.into_values()),
            [Text::Plain("3".into()), Text::Secret("shop".into())]
        );
        assert!(
            replay(json!({"word": "a {{secret:shop}}"}))
                .unwrap_err()
                .to_string()
                .contains("all that is typed")
        );
        assert!(replay(json!({"word": [1]})).unwrap_err().to_string().contains("`word` must be text"));
    }
}
