//! Posts, edits and finds again the bot's own messages.

use std::time::Duration;

use baton_protocol::{Address, Delivery, Part, PostId};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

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
        let blocks = blocks(part).to_string();
        let mut form = vec![
            ("channel", address.channel.as_str()),
            ("text", &part.text),
            ("metadata", &metadata),
            // A preview has Slack fetch a URL that a model chose, with whatever the model put in it.
            ("unfurl_links", "false"),
            ("unfurl_media", "false"),
        ];
        form.extend(address.thread.as_deref().map(|thread| ("thread_ts", thread)));
        form.extend((!part.choices.is_empty()).then_some(("blocks", blocks.as_str())));
        let posted: Posted = self.api.call("chat.postMessage", &form).await?;

        // A reply to a post that has been deleted may land at the top level, for all to see.
        if address.thread.is_some() && posted.message.is_some_and(|message| message["thread_ts"].is_null()) {
            let form = [("channel", address.channel.as_str()), ("ts", &posted.ts)];
            if let Err(failure) = self.api.call::<IgnoredAny>("chat.delete", &form).await {
                tracing::warn!(?failure, "a reply whose thread is gone is left in the channel");
            }
            return Err(Failure::refused(THREAD_GONE));
        }
        Ok(posted.ts.into())
    }

    pub async fn update(&self, address: &Address, post: &PostId, part: &Part) -> Result<(), Failure> {
        // Unlike posting, updating parses names unless told not to, and keeps blocks unless given none.
        let form = [
            ("channel", address.channel.as_str()),
            ("ts", post.as_str()),
            ("text", &part.text),
            ("parse", "none"),
            ("blocks", &blocks(part).to_string()),
        ];
        self.api.call::<IgnoredAny>("chat.update", &form).await.map(drop)
    }

    pub async fn find_post(&self, delivery: &Delivery) -> Result<Option<PostId>, Failure> {
        let Delivery { address, key, first_tried, .. } = delivery;
        let oldest = Ts::at(self.api.slack_time(*first_tried) - SEARCH_MARGIN);
        let mut form = vec![
            ("channel", address.channel.as_str()),
            ("oldest", oldest.as_str()),
            ("include_all_metadata", "true"),
        ];
        form.extend(address.thread.as_deref().map(|thread| ("ts", thread)));
        let method = if address.thread.is_some() { "conversations.replies" } else { "conversations.history" };

        let mut pages = Pages::new(self, method, &form);
        while let Some(page) = pages.next_messages().await? {
            let mut ours = page.iter().filter(|message| self.me.wrote(message));
            if let Some(found) = ours.find(|message| message.metadata["event_payload"]["key"] == key.as_str())
            {
                return Ok(Some(found.ts.as_str().into()));
            }
        }
        Ok(None)
    }
}

/// Only choices need blocks. With blocks, Slack shows `text` in notifications alone.
fn blocks(part: &Part) -> Value {
    if part.choices.is_empty() {
        return json!([]);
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
        {"type": "section", "text": {"type": "mrkdwn", "text": part.text, "verbatim": true}},
        {"type": "actions", "elements": buttons.collect::<Vec<_>>()},
    ])
}
