//! Reads channels and threads, page by page.

use baton_protocol::{Address, PostId};
use serde::Deserialize;
use serde_json::Value;

use crate::adapter::Slack;
use crate::api::{Failure, Form, patiently};
use crate::message::{Id, Message};

/// The most that Slack recommends.
const PAGE_SIZE: &str = "200";
const MAX_PAGES: usize = 50;

/// One listing. A 429 is waited out, since starting over could hit the limit at the same page for ever.
pub struct Pages<'a> {
    slack: &'a Slack,
    method: &'static str,
    form: Vec<(&'a str, &'a str)>,
    /// Empty before the first page, and `None` after the last.
    cursor: Option<String>,
    read: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Page {
    messages: Vec<Value>,
    channels: Vec<Id>,
    response_metadata: Value,
}

impl<'a> Pages<'a> {
    pub fn new(slack: &'a Slack, method: &'static str, form: &Form<'a>) -> Self {
        Self { slack, method, form: form.to_vec(), cursor: Some(String::new()), read: 0 }
    }

    pub async fn next_messages(&mut self) -> Result<Option<Vec<Message>>, Failure> {
        let Some(page) = self.next().await? else { return Ok(None) };
        // One unreadable message must not hide the rest of its page.
        let read =
            |message| serde_json::from_value(message).map_err(|_| self.slack.spool.skip_malformed()).ok();
        Ok(Some(page.messages.into_iter().filter_map(read).collect()))
    }

    /// Oldest first and each once, although Slack may repeat a thread's root on every page.
    pub async fn all_messages(mut self) -> Result<Vec<Message>, Failure> {
        let mut messages = Vec::new();
        while let Some(page) = self.next_messages().await? {
            messages.extend(page);
        }
        messages.sort_by(|a, b| a.ts.cmp(&b.ts));
        messages.dedup_by(|a, b| a.ts == b.ts);
        Ok(messages)
    }

    async fn next(&mut self) -> Result<Option<Page>, Failure> {
        let Some(cursor) = self.cursor.take() else { return Ok(None) };
        if self.read == MAX_PAGES {
            tracing::warn!(method = self.method, "stopped reading after {MAX_PAGES} pages");
            self.slack.host.skipped("too_many_pages");
            return Ok(None);
        }
        let mut form = [&self.form[..], &[("limit", PAGE_SIZE)]].concat();
        form.extend((!cursor.is_empty()).then_some(("cursor", cursor.as_str())));
        let page: Page = match patiently(|| self.slack.api.call(self.method, &form)).await {
            Err(failure) if failure.is("thread_not_found") => Page::default(),
            page => page?,
        };
        let next = page.response_metadata["next_cursor"].as_str().filter(|next| !next.is_empty());
        self.cursor = next.map(str::to_owned);
        self.read += 1;
        Ok(Some(page))
    }
}

impl Slack {
    /// The channels and DMs that the bot is in, of the kinds that its scopes let it list.
    pub async fn channels(&self) -> Result<Vec<String>, Failure> {
        let kinds = [
            ("public_channel", "channels:read"),
            ("private_channel", "groups:read"),
            ("im", "im:read"),
            ("mpim", "mpim:read"),
        ];
        let allowed = kinds.into_iter().filter(|(_, scope)| !self.me.lacks(scope)).map(|(kind, _)| kind);
        let types = allowed.collect::<Vec<_>>().join(",");
        let mut pages =
            Pages::new(self, "users.conversations", &[("types", &types), ("exclude_archived", "true")]);
        let mut channels = Vec::new();
        while !types.is_empty()
            && let Some(page) = pages.next().await?
        {
            channels.extend(page.channels.into_iter().map(|channel| channel.id));
        }
        Ok(channels)
    }

    /// Up to `limit` posts before `post`: the thread's opening one, and the latest.
    pub async fn context(
        &self,
        address: &Address,
        post: &PostId,
        limit: usize,
    ) -> Result<Vec<Message>, Failure> {
        let Some(thread) = address.thread.as_deref().filter(|_| limit > 0) else { return Ok(Vec::new()) };
        let form = [("channel", address.channel.as_str()), ("ts", thread), ("latest", post.as_str())];
        let mut messages = Pages::new(self, "conversations.replies", &form).all_messages().await?;
        if let Some(own) = messages.iter().position(|message| *post == message.ts.as_str()) {
            messages.truncate(own);
        }
        messages.retain(Message::is_post);
        if messages.len() > limit {
            messages.drain(1..=messages.len() - limit);
        }
        Ok(messages)
    }
}
