//! What a message shows besides its text: blocks, and the cards that Slack calls attachments.

use std::collections::HashMap;

use baton_protocol::Extra;
use serde::Deserialize;
use serde_json::Value;

use crate::markup;
use crate::message::{FileStub, Message};

/// In the order in which Slack shows them. New kinds of block are made of the same parts.
const PARTS: [&str; 17] = [
    "pretext",
    "author_name",
    "title",
    "title_link",
    "label",
    "text",
    "value",
    "description",
    "alt_text",
    "url",
    "fields",
    "elements",
    "accessory",
    "message_blocks",
    "message",
    "blocks",
    "footer",
];

/// `text` is the message's own, which its blocks often only repeat.
pub fn of(message: &Message, text: &str) -> Vec<Extra> {
    // A person's rich text is what they typed, and Slack has made `text` of it.
    let is_typed = |block: &&Value| block["type"] == "rich_text" && message.bot_id.is_none();
    let mut shown: Vec<String> =
        message.blocks.iter().filter(|block| !is_typed(block)).flat_map(lines).collect();
    shown.retain(|line| !text.contains(line.trim()));
    Extra::of("the message's blocks", shown)
        .into_iter()
        .chain(message.attachments.iter().filter_map(card))
        .collect()
}

pub fn forwarded_files(message: &Message) -> impl Iterator<Item = FileStub> {
    let files = message.attachments.iter().filter_map(|card| card["files"].as_array()).flatten();
    files.filter_map(|file| FileStub::deserialize(file).ok())
}

fn card(card: &Value) -> Option<Extra> {
    let mut shown = lines(card);
    // A forward has its words twice: as text, and as blocks.
    shown.dedup();
    if shown.is_empty() {
        shown = lines(&card["fallback"]);
    }
    let is_forward = card["is_share"] == true || card["is_msg_unfurl"] == true;
    Extra::of(if is_forward { "a forwarded message" } else { "a card in the message" }, shown)
}

fn lines(part: &Value) -> Vec<String> {
    let joined = |parts: &Value, with: &str| lines(parts).join(with);
    match (part, part["type"].as_str()) {
        (Value::String(text), _) => vec![markup::decode(text, &HashMap::new())],
        (Value::Array(parts), _) => parts.iter().flat_map(lines).collect(),
        (_, Some("table")) => {
            let cells = |row: &Value| {
                Vec::from_iter(row.as_array().into_iter().flatten().map(|cell| joined(cell, " ")))
            };
            part["rows"].as_array().into_iter().flatten().map(|row| cells(row).join(" | ")).collect()
        }
        (_, Some("rich_text_section" | "rich_text_quote" | "rich_text_preformatted")) => {
            vec![joined(&part["elements"], "")]
        }
        // These are not escaped.
        (_, Some("text" | "raw_text")) => Vec::from_iter(part["text"].as_str().map(str::to_owned)),
        (_, Some("user")) => vec![format!("@{}", joined(&part["user_id"], ""))],
        (_, Some("emoji")) => vec![format!(":{}:", joined(&part["name"], ""))],
        (_, Some("link")) if part["text"].is_string() => {
            vec![format!("{} ({})", joined(&part["text"], ""), joined(&part["url"], ""))]
        }
        // Its value is not shown.
        (_, Some("button")) => vec![format!("[{}]", joined(&part["text"], ""))],
        (Value::Object(_), None) if part["value"].is_string() && part["title"].is_string() => {
            vec![format!("{}: {}", joined(&part["title"], ""), joined(&part["value"], ""))]
        }
        (Value::Object(_), _) => PARTS.iter().flat_map(|name| lines(&part[name])).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(mut message: Value) -> Vec<String> {
        message["ts"] = "1.0".into();
        let message: Message = serde_json::from_value(message).unwrap();
        of(&message, message.text()).into_iter().map(|extra| extra.text).collect()
    }

    #[test]
    fn an_alert_is_read_from_its_blocks_and_from_its_card() {
        let section = json!({"type": "section", "text": {"type": "mrkdwn", "text": "Disk &gt; 90% on <https://ops.example/db|db1>"},
            "fields": [{"type": "mrkdwn", "text": "Since 09:00"}], "accessory": {"type": "button", "text": {"type": "plain_text", "text": "Mute"}, "value": "x1"}});
        let card = json!({"pretext": "Firing", "fallback": "unseen", "fields": [{"title": "Host", "value": "db1"}], "footer": "Monitor"});
        assert_eq!(
            shown(
                json!({"bot_id": "B1", "text": "Alert", "blocks": [{"type": "header", "text": {"type": "plain_text", "text": "Alert"}}, section], "attachments": [card, {"fallback": "Only this"}]})
            ),
            [
                "Disk > 90% on [db1](https://ops.example/db)\nSince 09:00\n[Mute]",
                "Firing\nHost: db1\nMonitor",
                "Only this"
            ]
        );
    }

    #[test]
    fn what_a_person_typed_is_not_given_twice() {
        let typed = json!({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [{"type": "text", "text": "hello there"}]}]});
        assert_eq!(shown(json!({"user": "U1", "text": "*hello* there", "blocks": [typed]})), [""; 0]);
    }
}
