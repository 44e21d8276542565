//! Builds the answer to a read: only the fields that were asked for, and every item billed.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::IntoResponse;
use baton_protocol::{Money, UserId};
use serde_json::{Map, Value, json};

use super::server::{Answer, Call, Problem};
use super::world::{World, handles, now};

/// Past this, a post's `text` is cut and the whole is in its note.
const SHORT_POST: usize = 280;
const POST_FIELDS: [&str; 5] =
    ["conversation_id", "created_at", "entities", "display_text_range", "attachments"];
const DM_FIELDS: [&str; 4] = ["dm_conversation_id", "created_at", "entities", "attachments"];

pub(super) struct View<'a> {
    world: &'a mut World,
    reader: &'a UserId,
    fields: Vec<&'a str>,
    expansions: Vec<&'a str>,
    media_fields: Vec<&'a str>,
    includes: BTreeMap<String, Vec<Value>>,
}

impl<'a> View<'a> {
    /// Refuses parameters other than `own` and the fields of the spelling in force.
    pub fn new(
        world: &'a mut World,
        reader: &'a UserId,
        call: &'a Call,
        own: &[&str],
    ) -> Result<Self, Problem> {
        let noun = world.noun;
        let (fields_key, note) = (format!("{noun}.fields"), format!("note_{noun}"));
        let references =
            ["author_id", "in_reply_to_user_id", &format!("referenced_{noun}s")].map(String::from);
        let is_reference = |name: &str| references.iter().any(|reference| reference == name);
        let mut view = Self {
            world,
            reader,
            fields: vec![],
            expansions: vec![],
            media_fields: vec![],
            includes: BTreeMap::new(),
        };
        for (key, value) in &call.query {
            for name in value.split(',') {
                let (list, is_known) = match key.as_str() {
                    key if own.contains(&key) => continue,
                    key if key == fields_key => (
                        &mut view.fields,
                        POST_FIELDS.contains(&name)
                            || name == note
                            || (noun == "tweet" && is_reference(name)),
                    ),
                    "dm_event.fields" => (&mut view.fields, DM_FIELDS.contains(&name)),
                    "media.fields" => (&mut view.media_fields, ["url", "preview_image_url"].contains(&name)),
                    "expansions" => (
                        &mut view.expansions,
                        ["sender_id", "attachments.media_keys", "attachments.poll_ids"].contains(&name)
                            || (noun == "post" && name == "edit_history_post_ids")
                            || (is_reference(name) && name != "referenced_tweets"),
                    ),
                    _ => return Err(Problem::invalid(format!("The query parameter [{key}] is unknown"))),
                };
                if !is_known {
                    return Err(Problem::invalid(format!(
                        "The `{key}` query parameter value [{name}] is unknown"
                    )));
                }
                list.push(name);
            }
        }
        Ok(view)
    }

    pub fn tweet(&mut self, id: u64) -> Option<Value> {
        let tweet = self.world.tweets.get(&id)?.clone();
        let noun = self.world.noun;
        let inherited: String =
            tweet.inherited.iter().map(|id| format!("@{} ", self.world.users[id].handle)).collect();
        let short: String = tweet.text.chars().take(SHORT_POST).collect();
        let (mut text, mut entities) = self.entities(&format!("{inherited}{short}"));
        let range = [inherited.len(), text.chars().count()];
        if let Some(media) = tweet.media.first() {
            text += " https://t.co/media";
            let link = json!({ "url": "https://t.co/media", "expanded_url": "https://x.com/photo/1", "media_key": format!("3_{media}") });
            entities["urls"].as_array_mut()?.push(link);
        }
        let note = (short != tweet.text).then(|| self.entities(&tweet.text));
        let answered =
            tweet.parent.and_then(|id| self.world.tweets.get(&id)).map(|parent| parent.author.clone());
        let references = [("replied_to", tweet.parent), ("quoted", tweet.quote)].into_iter();
        let references: Vec<_> = references.filter_map(|(kind, id)| Some((kind, id?))).collect();
        let listed = references.iter().map(|(kind, id)| json!({ "type": kind, "id": id.to_string() }));

        let mut item = self.pick(json!({
            "author_id": tweet.author,
            "conversation_id": tweet.conversation.to_string(),
            "created_at": tweet.created.to_string(),
            "in_reply_to_user_id": answered,
            "display_text_range": range,
            "entities": entities,
            "attachments": tweet.poll.as_ref().map_or(json!(media_keys(&tweet.media)), |_| json!({ "poll_ids": [id.to_string()] })),
            format!("note_{noun}"): note.map(|(text, entities)| json!({ "text": text, "entities": entities })),
            format!("referenced_{noun}s"): (!references.is_empty()).then(|| listed.collect::<Vec<_>>()),
        }));
        let history: Vec<String> = tweet.history.iter().map(u64::to_string).collect();
        item.extend([("id".into(), id.to_string().into()), ("text".into(), text.into())]);
        item.insert(format!("edit_history_{noun}_ids"), history.into());
        self.charge(format!("post {id}"), 0.005);

        self.expand_user("author_id", Some(&tweet.author));
        self.expand_user("in_reply_to_user_id", answered.as_ref());
        self.expand_media(&tweet.media, None);
        if let Some(label) = tweet.poll.as_ref().filter(|_| self.expansions.contains(&"attachments.poll_ids"))
        {
            self.include(
                "polls",
                json!({ "id": id.to_string(), "options": [{ "position": 1, "label": label, "votes": 0 }] }),
            );
        }
        for (_, id) in references {
            if let (true, Some(post)) =
                (self.expansions.contains(&"referenced_posts"), self.world.tweets.get(&id))
            {
                self.include("posts", json!({ "id": id.to_string(), "text": post.text }));
                self.charge(format!("post {id}"), 0.005);
            }
        }
        Some(item.into())
    }

    pub fn dm(&mut self, id: u64) -> Value {
        let dm = &self.world.dms[&id];
        let (sender, media, (text, entities)) =
            (dm.sender.clone(), dm.media.clone(), self.entities(&dm.text));
        let mut item = Value::from(self.pick(json!({
            "sender_id": sender,
            "dm_conversation_id": dm.conversation,
            "created_at": dm.created.to_string(),
            "entities": entities,
            "attachments": media_keys(&media),
        })));
        (item["id"], item["text"], item["event_type"]) =
            (id.to_string().into(), text.into(), "MessageCreate".into());
        self.charge(format!("dm {id}"), 0.010);
        self.expand_user("sender_id", Some(&sender));
        self.expand_media(&media, Some(id));
        item
    }

    pub fn user(&mut self, id: &UserId) -> Value {
        self.charge(format!("user {id}"), 0.010);
        let handle = &self.world.users[id].handle;
        json!({ "id": id, "username": handle, "name": handle.to_uppercase() })
    }

    /// Empty members are left out, as X leaves them out.
    pub fn answer(self, mut body: Value) -> Answer {
        body["includes"] = json!(self.includes);
        let is_empty = |value: &Value| [json!(null), json!([]), json!({})].contains(value);
        body.as_object_mut().unwrap().retain(|_, value| !is_empty(value));
        Ok(Json(body).into_response())
    }

    fn pick(&self, all: Value) -> Map<String, Value> {
        let Value::Object(mut all) = all else { panic!("fields come as an object") };
        let asked = || self.fields.iter().chain(&self.expansions).filter_map(|name| name.split('.').next());
        all.retain(|name, value| !value.is_null() && asked().any(|asked| asked == name));
        all
    }

    /// The text with X's escapes and short links, and its entities.
    fn entities(&self, text: &str) -> (String, Value) {
        let mut urls = Vec::new();
        let words = text.split(' ').map(|word| {
            if !word.starts_with("https://") {
                return word.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            }
            let short = format!("https://t.co/{:010}", urls.len());
            urls.push(json!({ "url": short, "expanded_url": word }));
            short
        });
        let text = words.collect::<Vec<_>>().join(" ");
        let mentions = handles(&text).into_iter().filter_map(|(start, handle)| {
            let (id, end) = (self.world.by_handle(&handle)?, start + 1 + handle.len());
            Some(json!({ "start": start, "end": end, "username": handle, "id": id }))
        });
        let entities = json!({ "mentions": mentions.collect::<Vec<_>>(), "urls": urls });
        (text, entities)
    }

    fn expand_user(&mut self, expansion: &str, id: Option<&UserId>) {
        if let Some(id) = id.filter(|_| self.expansions.contains(&expansion)) {
            let user = self.user(id);
            self.include("users", user);
        }
    }

    fn expand_media(&mut self, media: &[u64], dm: Option<u64>) {
        if !self.expansions.contains(&"attachments.media_keys") {
            return;
        }
        for id in media {
            let mut item = json!({ "media_key": format!("3_{id}"), "type": "photo" });
            if self.media_fields.contains(&"url") {
                let extension = self.world.media[id].file.media_type.trim_start_matches("image/");
                item["url"] = match dm {
                    Some(dm) => {
                        format!("https://ton.twitter.com/1.1/ton/data/dm/{dm}/{id}/image.{extension}")
                    }
                    None => format!("{}/media/{id}.{extension}", self.world.url),
                }
                .into();
            }
            self.include("media", item);
            self.charge(format!("media {id}"), 0.005);
        }
    }

    fn include(&mut self, list: &str, item: Value) {
        let list = self.includes.entry(list.to_owned()).or_default();
        if !list.contains(&item) {
            list.push(item);
        }
    }

    /// Once per item and UTC day.
    fn charge(&mut self, item: String, dollars: f64) {
        let reader = self.world.user(self.reader);
        if reader.paid.insert(format!("{} {item}", now().millis() / 86_400_000)) {
            reader.bill += Money::from_dollars(dollars);
        }
    }
}

fn media_keys(media: &[u64]) -> Option<Value> {
    let keys: Vec<String> = media.iter().map(|id| format!("3_{id}")).collect();
    (!keys.is_empty()).then(|| json!({ "media_keys": keys }))
}
