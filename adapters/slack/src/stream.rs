//! Shows an answer as it is written, with its steps, in one message that only grows.
//!
//! What has been sent of a stream is known only in memory. Where that is lost, or the answer does not go on
//! from it, the stream is stopped and its message is replaced whole.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use baton_protocol::{Address, Delivery, Part, PostId};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::adapter::Slack;
use crate::api::Failure;

/// More than can be under way. One that is taken down is never finished.
const MAX_KEPT: usize = 256;

#[derive(Default)]
pub struct Streams(Mutex<HashMap<(String, PostId), Sent>>);

#[derive(Default)]
struct Sent {
    words: String,
    /// Each with whether it is complete.
    steps: Vec<(String, bool)>,
}

impl Sent {
    /// What a stream shows once it has had `part`.
    fn after(&self, part: &Part) -> Option<Self> {
        let words = part.rich.clone()?;
        let titles = part.draft.as_ref().map_or_else(
            || self.steps.iter().map(|(title, _)| title.clone()).collect(),
            |draft| draft.steps.clone(),
        );
        let last = titles.len().saturating_sub(1);
        let steps = titles
            .into_iter()
            .enumerate()
            .map(|(index, title)| (title, index < last || !words.is_empty()))
            .collect();
        words.starts_with(&self.words).then_some(Self { words, steps })
    }

    fn chunks_since(&self, before: &Self) -> Vec<Value> {
        let changed =
            self.steps.iter().enumerate().filter(|(index, step)| before.steps.get(*index) != Some(step));
        let steps = changed.map(|(index, (title, is_done))| {
            let status = if *is_done { "complete" } else { "in_progress" };
            json!({ "type": "task_update", "id": format!("step-{index}"), "title": title, "status": status })
        });
        let more = self.words.strip_prefix(&before.words).filter(|more| !more.is_empty());
        steps.chain(more.map(|more| json!({ "type": "markdown_text", "text": more }))).collect()
    }
}

impl Slack {
    /// Where Slack will not stream, the draft is an ordinary post.
    pub async fn start_stream(&self, delivery: &Delivery) -> Result<PostId, Failure> {
        #[derive(Deserialize)]
        struct Started {
            ts: PostId,
        }
        let Delivery { address, part, .. } = delivery;
        let recipient = part.draft.as_ref().and_then(|draft| draft.recipient.as_ref());
        let (Some(thread), Some(recipient), Some(sent)) =
            (&address.thread, recipient, Sent::default().after(part))
        else {
            return self.post(delivery).await;
        };
        let chunks = Value::from(sent.chunks_since(&Sent::default())).to_string();
        let form = [
            ("channel", address.channel.as_str()),
            ("thread_ts", thread),
            ("recipient_user_id", recipient.as_str()),
            ("recipient_team_id", &self.me.team_id),
            ("chunks", &chunks),
        ];
        match self.api.call::<Started>("chat.startStream", &form).await {
            Ok(Started { ts }) => {
                self.keep_stream(address, &ts, sent);
                Ok(ts)
            }
            Err(Failure::Refused { .. } | Failure::RateLimited(_)) => self.post(delivery).await,
            Err(failure) => Err(failure),
        }
    }

    /// Makes one of our posts show `part`, whether or not it is a stream.
    pub async fn revise(&self, address: &Address, post: &PostId, part: &Part) -> Result<(), Failure> {
        let before = self.streams().remove(&(address.channel.clone(), post.clone()));
        if let Some(before) = before {
            match (before.after(part), part.draft.is_some()) {
                (Some(after), _) => match self.append(address, post, part, after.chunks_since(&before)).await
                {
                    Ok(()) if part.draft.is_none() => return Ok(()),
                    Ok(()) => {
                        self.keep_stream(address, post, after);
                        return Ok(());
                    }
                    Err(failure @ (Failure::RateLimited(_) | Failure::Unsent(_))) => {
                        self.keep_stream(address, post, before);
                        return Err(failure);
                    }
                    Err(_) => {}
                },
                // The whole answer may yet go on from what was sent.
                (None, true) => {
                    self.keep_stream(address, post, before);
                    return Ok(());
                }
                (None, false) => {}
            }
        }
        self.unless_streaming(address, post, || self.update(address, post, part)).await
    }

    /// Makes the call, and if the post turns out to be a stream, stops that and makes it again.
    pub async fn unless_streaming<Call>(
        &self,
        address: &Address,
        post: &PostId,
        call: impl Fn() -> Call,
    ) -> Result<(), Failure>
    where
        Call: Future<Output = Result<(), Failure>>,
    {
        match call().await {
            Err(failure) if failure.is("streaming_state_conflict") => {
                let form = [("channel", address.channel.as_str()), ("ts", post.as_str())];
                self.api.call::<IgnoredAny>("chat.stopStream", &form).await?;
                call().await
            }
            done => done,
        }
    }

    async fn append(
        &self,
        address: &Address,
        post: &PostId,
        part: &Part,
        chunks: Vec<Value>,
    ) -> Result<(), Failure> {
        let method = match &part.draft {
            Some(_) if chunks.is_empty() => return Ok(()),
            Some(_) => "chat.appendStream",
            None => "chat.stopStream",
        };
        let chunks = (!chunks.is_empty()).then(|| Value::from(chunks).to_string());
        let mut form = vec![("channel", address.channel.as_str()), ("ts", post.as_str())];
        form.extend(chunks.as_deref().map(|chunks| ("chunks", chunks)));
        self.api.call::<IgnoredAny>(method, &form).await.map(drop)
    }

    fn keep_stream(&self, address: &Address, post: &PostId, sent: Sent) {
        let mut streams = self.streams();
        if streams.len() >= MAX_KEPT {
            streams.clear();
        }
        streams.insert((address.channel.clone(), post.clone()), sent);
    }

    fn streams(&self) -> MutexGuard<'_, HashMap<(String, PostId), Sent>> {
        self.streams.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
