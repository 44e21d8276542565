//! Turns Slack's messages into Baton's events.

use std::collections::HashMap;

use crate::extras;
use baton_protocol::{AdapterError, Attachment, Author, Choice, Event, Mention, Post, StateChange};

use crate::adapter::Slack;
use crate::api::Failure;
use crate::markup;
use crate::message::{FileStub, Message, Ts};
use crate::payload::Signal;

/// Each name may cost a call. Later mentions in one post show as ids.
const MAX_NAMES: usize = 20;

impl Slack {
    /// Commits what is in the spool, now and as it comes.
    pub async fn hear_spool(&self, first_start: &Ts) -> Result<(), AdapterError> {
        loop {
            for (key, signal) in self.spool.entries().await? {
                let mut changes = vec![StateChange::delete(key)];
                let mut events = Vec::new();
                match signal {
                    // Slack retries for five minutes, which may reach back before the first start.
                    Some(Signal::Posted { message, .. }) if message.ts <= *first_start => {}
                    Some(signal) => events.extend(self.translate(signal, &mut changes).await?),
                    None => self.spool.skip_malformed(),
                }
                self.host.commit(events, changes).await?;
            }
        }
    }

    pub async fn translate(
        &self,
        signal: Signal,
        changes: &mut Vec<StateChange>,
    ) -> Result<Option<Event>, AdapterError> {
        Ok(Some(match signal {
            Signal::Posted { channel, message } => {
                if self.is_mentioned_in(&message) {
                    changes.push(self.follow(&channel, message.root()));
                }
                Event::Posted(self.to_post(&channel, &message).await?)
            }
            Signal::Edited { channel, message } => {
                let mut post = self.to_post(&channel, &message).await?;
                post.sent_at = post.edited_at.unwrap_or(post.sent_at);
                Event::Edited(post)
            }
            Signal::Deleted { channel, ts } => {
                Event::Deleted { address: self.address(&channel), post: ts.as_str().into() }
            }
            Signal::Clicked { channel, ts, user, index } => {
                let author = self.author(&user).await?;
                Event::Chosen(Choice::new(self.address(&channel), ts.as_str(), index, author))
            }
            Signal::Stopped { channel, thread, user, ts } => {
                let address = self.address(&channel).in_thread(thread.as_str());
                let mut post =
                    Post::new(ts.as_str(), address, self.author(&user).await?, "!stop answer", ts.time());
                post.mentions.push(Mention::new(self.me.user_id.as_str(), ""));
                Event::Posted(post)
            }
            Signal::Home(visit) => {
                self.show_home(visit).await?;
                return Ok(None);
            }
            Signal::Spoke { channel, thread } => {
                changes.push(self.follow(&channel, &thread));
                return Ok(None);
            }
        }))
    }

    pub fn is_mentioned_in(&self, message: &Message) -> bool {
        markup::mentioned(message.text()).contains(&self.me.user_id.as_str())
    }

    pub async fn to_post(&self, channel: &str, message: &Message) -> Result<Post, Failure> {
        let mut address = self.address(channel);
        if message.is_reply() || !address.is_direct() {
            address = address.in_thread(message.root().as_str());
        }
        let mut names = HashMap::new();
        let mut mentions = Vec::new();
        for user in markup::mentioned(message.text()) {
            let name = if names.len() < MAX_NAMES { self.author(user).await?.name } else { user.to_owned() };
            mentions.push(Mention::new(user, &name));
            names.insert(user, name);
        }
        let author = self.author_of(message).await?;
        let text = markup::decode(message.text(), &names);

        let mut post = Post::new(message.ts.as_str(), address, author, text, message.ts.time());
        post.mentions = mentions;
        post.extras = extras::of(message, &post.text);
        // What is said in a forwarded clip is somebody else's.
        let forwarded = extras::forwarded_files(message).map(|file| FileStub { subtype: None, ..file });
        post.attachments =
            message.files.iter().cloned().chain(forwarded).filter_map(|file| attachment(&file)).collect();
        post.edited_at = message.edited.as_ref().map(|edit| edit.ts.time());
        post.continues = message.is_reply();
        Ok(post)
    }

    async fn author_of(&self, message: &Message) -> Result<Author, Failure> {
        let Some(user) = &message.user else {
            let bot = message.bot_id.as_deref().unwrap_or_default();
            return Ok(Author::bot(bot, message.username.as_deref().unwrap_or(bot)));
        };
        let author = self.author(user).await?;
        // An app that posts in a person's name is still not that person.
        Ok(if message.bot_id.is_some() { Author::bot(author.id, author.name) } else { author })
    }
}

fn attachment(file: &FileStub) -> Option<Attachment> {
    if matches!(file.mode.as_deref(), Some("tombstone" | "hidden_by_limit")) {
        return None;
    }
    let media_type = file.mimetype.as_deref().unwrap_or("application/octet-stream");
    let mut attachment = Attachment::new(file.name.as_ref().unwrap_or(&file.id), media_type, &file.id);
    attachment.size = file.size;
    attachment.is_voice = file.subtype.as_deref() == Some("slack_audio");
    Some(attachment)
}
