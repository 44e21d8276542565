//! Reads the channels for what Slack never delivered.
//!
//! Live events come in no order and may not come at all, so they move no cursor. Only this reading
//! does, and it commits again whatever was heard live since the last one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use baton_protocol::{AdapterError, HostError, StateChange};

use crate::adapter::Slack;
use crate::api::Failure;
use crate::history::Pages;
use crate::message::{Message, Ts};
use crate::payload::Signal;

const FIRST_START: &str = "first-start";
/// The cursor of any channel that has none yet.
const ALL_READ: &str = "all-read";
const CURSORS: &str = "cursor/";
/// Threads that the bot takes part in, each with when it last did.
const THREADS: &str = "thread/";

/// Covers an uncorrected difference between the clocks, and posts that history shows late.
const OVERLAP: Duration = Duration::from_secs(15);
const FOLLOW_FOR: Duration = Duration::from_secs(14 * 24 * 3600);
/// History omits replies, so this many posts from before the cursor are checked for new ones.
const MIN_OLD_ROOTS: usize = 100;
/// More are checked on the way to a followed thread. Beyond this many, it is asked for by itself.
const MAX_OLD_ROOTS: usize = 1000;
const EVENTS_PER_COMMIT: usize = 100;

#[derive(Clone, Copy)]
pub enum Pace {
    Fast,
    /// Leaves half of the 50 calls a minute to reading context and finding lost posts.
    Gentle,
}

impl Pace {
    async fn rest(self) {
        if let Self::Gentle = self {
            tokio::time::sleep(Duration::from_millis(2400)).await;
        }
    }
}

impl Slack {
    /// When this store first connected. Nothing posted until then is ever answered.
    pub async fn first_start(&self) -> Result<Ts, HostError> {
        if let Some(first) = self.host.get(FIRST_START).await?.and_then(stored_ts) {
            return Ok(first);
        }
        let now = Ts::at(self.api.now());
        self.host.commit(Vec::new(), vec![StateChange::put(FIRST_START, now.as_str())]).await?;
        Ok(now)
    }

    pub fn follow(&self, channel: &str, root: &Ts) -> StateChange {
        StateChange::put(format!("{THREADS}{channel}/{}", root.as_str()), Ts::at(self.api.now()).as_str())
    }

    pub async fn catch_up(&self, first_start: &Ts, pace: Pace) -> Result<(), AdapterError> {
        let reached = Ts::at(self.api.now() - OVERLAP).max(first_start.clone());
        let all_read = self.host.get(ALL_READ).await?.and_then(stored_ts).unwrap_or(first_start.clone());
        let cursors = self.stored_times(CURSORS).await?;
        let followed = self.followed_threads().await?;

        let cursor_of = |channel: &String| cursors.get(channel).unwrap_or(&all_read).clone();
        let mut channels = self.channels().await?;
        // Those furthest behind go first, so that an interrupted reading still gets everywhere.
        channels.sort_by_cached_key(cursor_of);
        for channel in &channels {
            let threads = followed.get(channel).cloned().unwrap_or_default();
            let signals = match self.missed(channel, &cursor_of(channel), threads, pace).await {
                Err(Failure::Refused { reason, .. }) => {
                    tracing::warn!(%channel, %reason, "cannot catch up on a Slack channel");
                    continue;
                }
                signals => signals?,
            };
            self.commit_missed(signals, StateChange::put(format!("{CURSORS}{channel}"), reached.as_str()))
                .await?;
        }

        let left = cursors.keys().filter(|channel| !channels.contains(channel));
        let mut changes: Vec<_> =
            left.map(|channel| StateChange::delete(format!("{CURSORS}{channel}"))).collect();
        changes.push(StateChange::put(ALL_READ, reached.as_str()));
        changes.extend(self.expired_threads().await?);
        changes.extend(self.expired_uploads().await?);
        Ok(self.host.commit(Vec::new(), changes).await?)
    }

    /// What happened in `channel` after `cursor`, oldest first.
    async fn missed(
        &self,
        channel: &str,
        cursor: &Ts,
        mut unchecked: BTreeSet<Ts>,
        pace: Pace,
    ) -> Result<Vec<Signal>, Failure> {
        let (mut messages, mut moved) = (Vec::new(), Vec::new());
        let mut old_roots = 0;
        let mut pages = Pages::new(self, "conversations.history", &[("channel", channel)]);
        while let Some(page) = pages.next_messages().await? {
            pace.rest().await;
            for root in &page {
                old_roots += usize::from(root.ts <= *cursor);
                unchecked.remove(&root.ts);
                let only_ours = root.reply_users == [self.me.user_id.as_str()];
                if root.latest_reply.as_ref().is_some_and(|latest| latest > cursor) && !only_ours {
                    moved.push(root.ts.clone());
                }
            }
            let further = page.last().zip(unchecked.first()).is_some_and(|(last, oldest)| *oldest < last.ts);
            messages.extend(page);
            if old_roots >= if further { MAX_OLD_ROOTS } else { MIN_OLD_ROOTS } {
                break;
            }
        }
        for root in moved.iter().chain(&unchecked) {
            let form = [("channel", channel), ("ts", root.as_str()), ("oldest", cursor.as_str())];
            messages.extend(Pages::new(self, "conversations.replies", &form).all_messages().await?);
            pace.rest().await;
        }
        messages.sort_by(|a, b| a.ts.cmp(&b.ts));
        messages.dedup_by(|a, b| a.ts == b.ts);
        Ok(self.news(channel, cursor, messages))
    }

    fn news(&self, channel: &str, cursor: &Ts, messages: Vec<Message>) -> Vec<Signal> {
        let is_our_join = |note: &&Message| {
            matches!(note.subtype.as_deref(), Some("channel_join" | "group_join")) && self.me.wrote(note)
        };
        let joined = messages.iter().rfind(is_our_join).map(|note| note.ts.clone());
        let signals = messages.into_iter().filter(Message::is_post).filter_map(|message| {
            let channel = channel.to_owned();
            // Of what was said before the bot was invited, only the mention that led to it is news.
            if joined.as_ref().is_some_and(|joined| message.ts < *joined) && !self.is_mentioned_in(&message) {
                return None;
            }
            match (message.ts > *cursor, self.me.wrote(&message)) {
                (true, true) => Some(Signal::Spoke { channel, thread: message.root().clone() }),
                (true, false) => Some(Signal::Posted { channel, message }),
                (false, false) if message.edited.as_ref().is_some_and(|edit| edit.ts > *cursor) => {
                    Some(Signal::Edited { channel, message })
                }
                (false, _) => None,
            }
        });
        signals.collect()
    }

    /// The cursor goes with the last of the events.
    async fn commit_missed(&self, signals: Vec<Signal>, cursor: StateChange) -> Result<(), AdapterError> {
        let (mut events, mut changes) = (Vec::new(), Vec::new());
        for signal in signals {
            if events.len() == EVENTS_PER_COMMIT {
                self.host.commit(std::mem::take(&mut events), std::mem::take(&mut changes)).await?;
            }
            events.extend(self.translate(signal, &mut changes).await?);
        }
        changes.push(cursor);
        Ok(self.host.commit(events, changes).await?)
    }

    async fn followed_threads(&self) -> Result<BTreeMap<String, BTreeSet<Ts>>, HostError> {
        let mut threads = BTreeMap::<_, BTreeSet<_>>::new();
        for key in self.stored_times(THREADS).await?.into_keys() {
            if let Some((channel, root)) = key.split_once('/') {
                threads.entry(channel.to_owned()).or_default().extend(Ts::try_from(root.to_owned()));
            }
        }
        Ok(threads)
    }

    async fn expired_threads(&self) -> Result<Vec<StateChange>, HostError> {
        let threads = self.stored_times(THREADS).await?.into_iter();
        let expired = threads.filter(|(_, active)| self.api.now().since(active.time()) > FOLLOW_FOR);
        Ok(expired.map(|(key, _)| StateChange::delete(format!("{THREADS}{key}"))).collect())
    }

    /// The times stored under `prefix`, by the rest of their key.
    async fn stored_times(&self, prefix: &str) -> Result<BTreeMap<String, Ts>, HostError> {
        let entries = self.host.scan(prefix).await?.into_iter();
        let read =
            |(key, value): (String, _)| Some((key.strip_prefix(prefix)?.to_owned(), stored_ts(value)?));
        Ok(entries.filter_map(read).collect())
    }
}

fn stored_ts(value: Vec<u8>) -> Option<Ts> {
    String::from_utf8(value).ok()?.try_into().ok()
}
