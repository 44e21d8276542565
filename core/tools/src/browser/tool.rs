//! The `browser` tool, as a model sees it.

use serde_json::{Value, json};

use super::{Action, BoundSecret, Failure, Result, Text};

pub const NAME: &str = "browser";
pub const DESCRIPTION: &str = "A real browser that keeps its logins, for when `browse` will not do. Each action \
    answers with the page as lines like `e7 button \"Save\"`; give e7 as `ref`. Use screenshot and x, y only if \
    the lines fail you. `accept` says yes to the dialog that the next action raises.";

const ACTIONS: [&str; 11] =
    ["open", "read", "click", "type", "select", "press", "scroll", "back", "wait", "screenshot", "accept"];

pub fn schema() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    json!({
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": ACTIONS},
            "url": {"type": "string"},
            "ref": {"type": "string"},
            "text": text("To type, the option to select, the key to press, text to wait for, or up/down"),
            "secret": text("The name of a secret to type in place of text"),
            "submit": {"type": "boolean", "description": "Press Enter after typing"},
            "part": {"type": "integer"},
            "seconds": {"type": "integer"},
            "x": {"type": "number"},
            "y": {"type": "number"},
        },
        "required": ["action"],
    })
}

/// The name of the secret that a call wants, which the caller looks up for [`parse`].
pub fn secret_name(arguments: &Value) -> Option<&str> {
    arguments["secret"].as_str().filter(|name| arguments["action"] == "type" && !name.is_empty())
}

/// Gives only actions that a model may take: never a person's.
pub fn parse(arguments: &Value, secret: Option<BoundSecret>) -> Result<Action> {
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
            let text = match secret_name(arguments) {
                Some(_) => Text::Secret(secret.ok_or_else(|| lacks("a secret that you were granted"))?),
                None if arguments["text"] == "" => Text::Plain(String::new()),
                None => Text::Plain(needed("text")?),
            };
            let submit = arguments["submit"] == true || arguments["submit"] == "true";
            Action::Type { element: needed("ref")?, text, submit }
        }
        "select" => Action::Select { element: needed("ref")?, option: needed("text")? },
        "press" => Action::Press { key: needed("text")? },
        "scroll" => Action::Scroll { element: text("ref"), up: arguments["text"] == "up" },
        "back" => Action::Back,
        "wait" => {
            let usual = if text("text").is_some() { 10.0 } else { 2.0 };
            Action::Wait { text: text("text"), seconds: number("seconds").unwrap_or(usual).ceil() as u64 }
        }
        "screenshot" => Action::Screenshot,
        "accept" => Action::Accept { text: text("text") },
        _ => return Err(Failure::Invalid(format!("`action` must be one of {}", ACTIONS.join(", ")))),
    })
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
        let typed = json!({"action": "type", "ref": "e1", "text": "x", "secret": "shop"});
        assert_eq!(parsed(typed), Err("`type` needs a secret that you were granted".into()));
        assert!(parsed(json!({"action": "hand_over"})).is_err() && parsed(json!([7])).is_err());
    }
}
