//! Posts, edits and finds again the bot's own messages.

use std::time::Duration;

use crate::markup;
use crate::message::Message;
use baton_protocol::{Address, Delivery, Part, PostId};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::abandoned::Attempt;
use crate::adapter::Slack;
use crate::api::Failure;
use crate::history::Pages;
use crate::markup::escape;
use crate::message::Ts;

/// A button's `action_id` is this, then the index of its choice.
pub const CHOICE_ACTION: &str = "baton_choice_";
pub const THREAD_GONE: &str = "the thread has been deleted";
/// How far before its first attempt a lost post is looked for, in case the clocks differ.
const SEARCH_MARGIN: Duration = Duration::from_secs(60);

impl Slack {
    pub async fn post(&self, delivery: &Delivery) -> Result<PostId, Failure> {
        #[derive(Deserialize)]
        struct Posted {
            ts: String,
            message: Option<Value>,
        }
        let Delivery { address, part, key, .. } = delivery;
        // Slack has no idempotency key, so the post carries one by which to find it.
        let metadata = json!({"event_type": "baton_post", "event_payload": {"key": key}}).to_string();
        let mut form = vec![
            ("channel", address.channel.as_str()),
            ("metadata", &metadata),
            // A preview has Slack fetch a URL that a model chose, with whatever the model put in it.
            ("unfurl_links", "false"),
            ("unfurl_media", "false"),
        ];
        form.extend(address.thread.as_deref().map(|thread| ("thread_ts", thread)));
        let attempt = Attempt::begin(self, delivery);
        let posted = self.write("chat.postMessage", form, part).await;
        attempt.end();
        let posted: Posted = posted?;

        // A reply to a post that has been deleted may land at the top level, for all to see.
        if address.thread.is_some() && posted.message.is_some_and(|message| message["thread_ts"].is_null()) {
            if let Err(failure) = self.remove(address, &posted.ts).await {
                tracing::warn!(?failure, "a reply whose thread is gone is left in the channel");
            }
            return Err(Failure::refused(THREAD_GONE));
        }
        Ok(posted.ts.into())
    }

    pub async fn update(&self, address: &Address, post: &PostId, part: &Part) -> Result<(), Failure> {
        // Unlike posting, updating parses names unless told not to.
        let form = vec![("channel", address.channel.as_str()), ("ts", post.as_str()), ("parse", "none")];
        self.write::<IgnoredAny>("chat.update", form, part).await.map(drop)
    }

    pub async fn remove(&self, address: &Address, ts: &str) -> Result<(), Failure> {
        let form = [("channel", address.channel.as_str()), ("ts", ts)];
        self.ensure("chat.delete", &form, "message_not_found").await
    }

    /// Slack turns Markdown into blocks, and refuses what makes too many. Its own markup then has to do.
    async fn write<T: DeserializeOwned>(
        &self,
        method: &str,
        form: Vec<(&str, &str)>,
        part: &Part,
    ) -> Result<T, Failure> {
        let attempt = async |text: &str, markdown: Option<&str>| {
            // An update keeps the blocks unless it is given none.
            let blocks = blocks(part, markdown).to_string();
            self.api.call(method, &[&form[..], &[("text", text), ("blocks", &blocks)]].concat()).await
        };
        let Some(markdown) = part.rich.as_deref().filter(|markdown| !markdown.is_empty()) else {
            return attempt(&part.text, None).await;
        };
        // Beside blocks, the text shows only in notifications.
        match attempt(markup::start_of(&part.text), Some(markdown)).await {
            Err(failure) if failure.is("invalid_blocks") || failure.is("msg_blocks_too_long") => {
                attempt(&part.text, None).await
            }
            answer => answer,
        }
    }

    /// No copy of the post can be older.
    pub fn earliest(&self, delivery: &Delivery) -> Ts {
        Ts::at(self.api.slack_time(delivery.first_tried) - SEARCH_MARGIN)
    }

    pub fn pages_since<'a>(&'a self, address: &'a Address, oldest: &'a Ts) -> Pages<'a> {
        let mut form = vec![
            ("channel", address.channel.as_str()),
            ("oldest", oldest.as_str()),
            ("include_all_metadata", "true"),
        ];
        form.extend(address.thread.as_deref().map(|thread| ("ts", thread)));
        let method = if address.thread.is_some() { "conversations.replies" } else { "conversations.history" };
        Pages::new(self, method, &form)
    }

    pub async fn find_post(&self, delivery: &Delivery) -> Result<Option<PostId>, Failure> {
        let oldest = self.earliest(delivery);
        let mut pages = self.pages_since(&delivery.address, &oldest);
        while let Some(page) = pages.next_messages().await? {
            // A stream carries no key, so it is the one post of ours that nobody knows of.
            let is_lost_stream = |message: &Message| {
                let is_known = delivery.already_sent.iter().any(|post| *post == message.ts.as_str());
                delivery.part.draft.is_some()
                    && message.metadata.is_null()
                    && message.files.is_empty()
                    && !is_known
            };
            let mut ours = page.iter().filter(|message| self.me.wrote(message));
            if let Some(found) = ours.find(|message| has_key(message, delivery) || is_lost_stream(message)) {
                return Ok(Some(found.ts.as_str().into()));
            }
        }
        Ok(None)
    }
}

pub fn has_key(message: &Message, delivery: &Delivery) -> bool {
    message.metadata["event_payload"]["key"] == delivery.key.as_str()
}

fn blocks(part: &Part, markdown: Option<&str>) -> Value {
    let markdown = markdown.map(|text| json!({"type": "markdown", "text": text}));
    if part.choices.is_empty() {
        return markdown.into_iter().collect();
    }
    let buttons = part.choices.iter().enumerate().map(|(index, label)| {
        json!({
            "type": "button",
            "action_id": format!("{CHOICE_ACTION}{index}"),
            "text": {"type": "plain_text", "text": escape(label)},
        })
    });
    json!([
        // Without `verbatim`, a bare @here becomes a ping.
        markdown.unwrap_or_else(|| json!({"type": "section", "text": {"type": "mrkdwn", "text": part.text, "verbatim": true}})),
        {"type": "actions", "elements": buttons.collect::<Vec<_>>()},
    ])
}
