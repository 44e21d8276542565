//! What a message shows besides its text.

use baton_protocol::Extra;
use serde_json::Value;

use crate::message::{Body, Message};

pub(crate) fn of(message: &Message) -> Vec<Extra> {
    let forwarded = message.message_snapshots.iter().filter_map(|snapshot| {
        let rest = of_body(&snapshot.message).into_iter().map(|extra| extra.text);
        Extra::of("a forwarded message", [snapshot.message.content.clone()].into_iter().chain(rest))
    });
    forwarded.chain(of_body(&message.body)).collect()
}

fn of_body(Body { embeds, components, poll, sticker_items, .. }: &Body) -> Vec<Extra> {
    let mut extras: Vec<Option<Extra>> = items(embeds).map(embed).collect();
    let answers = items(&poll["answers"]).map(|answer| words(&answer["poll_media"]["text"]));
    extras.push(Extra::poll(words(&poll["question"]["text"]), answers));
    extras.push(Extra::of("the message's components", component(components)));
    extras.push(Extra::of("a sticker", items(sticker_items).map(|sticker| words(&sticker["name"]))));
    extras.into_iter().flatten().collect()
}

fn embed(embed: &Value) -> Option<Extra> {
    let head = [&embed["author"]["name"], &embed["title"], &embed["url"], &embed["description"]];
    let fields =
        items(&embed["fields"]).map(|field| format!("{}: {}", words(&field["name"]), words(&field["value"])));
    let lines = head.into_iter().map(|part| words(part).to_owned()).chain(fields);
    Extra::of("an embed", lines.chain([words(&embed["footer"]["text"]).to_owned()]))
}

/// Since Components V2 they nest, and may hold all of a message's words.
fn component(part: &Value) -> Vec<String> {
    if part.is_null() {
        return Vec::new();
    } else if part.is_array() {
        return items(part).flat_map(component).collect();
    }
    let own = ["content", "description"].map(|name| words(&part[name]).to_owned());
    let label = part["label"].as_str().map(|label| format!("[{label}]"));
    let within =
        ["components", "accessory", "items", "options"].into_iter().flat_map(|name| component(&part[name]));
    own.into_iter().chain(label).chain(within).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn words(text: &Value) -> &str {
    text.as_str().unwrap_or_default()
}
