//! One person's news from all bots and all platforms.

use baton_kernel::activity::{MessageView, Place};
use baton_kernel::error::Result;
use baton_kernel::people;
use baton_store::{ApprovalId, MessageId, NewsItem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::messages::with_files;
use super::page_size;
use crate::Engine;

/// What is unread or needs an answer is looked for among this many of the newest.
const RECENT: u32 = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    /// On the first page, all that need an answer come first. The rest are newest first.
    pub items: Vec<InboxItem>,
    /// Among the newest 1,000.
    pub unread: usize,
    /// The `before` of the next page, if there is one.
    pub next: Option<MessageId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InboxItem {
    pub id: MessageId,
    pub unread: bool,
    /// It asks for an approval, or offers choices.
    pub needs_answer: bool,
    /// The approval that it asks for, while that is pending.
    pub approval: Option<ApprovalId>,
    /// Where it was posted.
    pub place: Place,
    pub message: MessageView,
}

/// With no field, all of the inbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Read {
    /// Only this item.
    pub id: Option<MessageId>,
    /// No item that is newer than this one.
    pub through: Option<MessageId>,
    /// Only what is in the caller's chat with this bot or room.
    pub to: Option<String>,
    /// With `to`. By default `main`.
    pub thread: Option<String>,
}

impl Engine {
    pub async fn inbox(&self, before: Option<MessageId>, limit: Option<u32>) -> Result<Inbox> {
        let (limit, names, mut reader) =
            (page_size(limit)?, self.inbox_names(), self.runtime.store.read().await?);
        let (names, newest) = (names.each_ref().map(String::as_str), MessageId(i64::MAX));
        let recent = reader.news(names, newest, RECENT).await?;
        let unread = recent.iter().filter(|item| item.is_unread).count();
        let mut page = reader.news(names, before.unwrap_or(newest), limit).await?;
        let next = page.last().map(|last| last.message).filter(|_| page.len() == limit as usize);
        let mut asking: Vec<NewsItem> = recent.into_iter().filter(|item| item.needs_answer).collect();
        page.retain(|item| asking.iter().all(|first| first.message != item.message));
        asking.retain(|_| before.is_none());
        let mut items = Vec::new();
        for NewsItem { message: id, approval, needs_answer, is_unread } in asking.into_iter().chain(page) {
            let (message, files) = (reader.message(id).await?, reader.files_of(id).await?);
            let place = Place::of(&reader.thread(message.thread).await?.address);
            items.push(InboxItem {
                id,
                unread: is_unread,
                needs_answer,
                approval,
                place,
                message: with_files(message, &files),
            });
        }
        Ok(Inbox { items, unread, next })
    }

    pub async fn mark_read(&self, Read { id, through, to, thread }: Read) -> Result<()> {
        let (names, mut tx) = (self.inbox_names(), self.runtime.begin("read").await?);
        let name = thread.as_deref().unwrap_or(baton_kernel::api_chat::MAIN_THREAD);
        let thread = match to {
            Some(to) => match tx.thread_at(&self.channel(&to).in_thread(name)).await? {
                Some(thread) => Some(thread.id),
                None => return Ok(()),
            },
            None => None,
        };
        let span = (id.unwrap_or_default(), id.or(through).unwrap_or(MessageId(i64::MAX)));
        tx.mark_news_read(names.each_ref().map(String::as_str), span, thread).await?;
        Ok(tx.commit().await?)
    }

    /// The only admin also gets what was for the admin's token.
    fn inbox_names(&self) -> [String; 2] {
        let own = self.caller.person.clone();
        [if self.fleet().sole_admin() == Some(&own) { people::admin().person } else { own.clone() }, own]
    }
}
