//! Talking to a bot, for a client that gets one result and no stream.

use std::time::Duration;

use baton_service::api::{Activity, Listing, MessageView, Outcome, Page, Submission};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tools::PAGE;
use crate::route::{Caller, Refusal, Result, Scope};

/// Not `main`, which is a person's own chat.
const THREAD: &str = "mcp";
/// In seconds. Clients commonly give a tool a minute.
const WAIT: u64 = 45;
const LONGEST_WAIT: u64 = 600;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Message {
    /// A bot or a room.
    to: String,
    text: String,
    /// Each thread has its own history. By default `mcp`.
    thread: Option<String>,
    /// The same id again in this thread is stored once, and waits for the same answer.
    id: Option<String>,
    /// The most seconds to wait, up to 600. By default 45.
    wait: Option<u64>,
}

#[derive(Serialize)]
pub(super) struct Answer {
    id: String,
    thread: String,
    outcome: Outcome,
    replies: Vec<MessageView>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Thread {
    /// A bot or a room.
    to: String,
    /// By default `mcp`.
    thread: Option<String>,
    /// A message's id, or a page's `next`.
    after: Option<String>,
    limit: Option<u32>,
}

pub(super) async fn send(caller: Caller, message: Message) -> Result<Answer> {
    let Message { to, text, thread, id, wait } = message;
    let wait = Some(wait.unwrap_or(WAIT)).filter(|wait| *wait <= LONGEST_WAIT);
    let wait = wait.ok_or_else(|| Refusal::invalid("wait", format!("may be at most {LONGEST_WAIT}")))?;
    let (thread, talk_only) =
        (thread.unwrap_or_else(|| THREAD.to_owned()), !caller.credential.allows(Scope::All));
    let submission = Submission { to, thread, id, text, talk_only, ..Submission::default() };
    let (mut exchange, mut replies) = (caller.engine.exchange(submission).await?, Vec::new());
    let hearing = async {
        while let Some(activity) = exchange.next().await? {
            if let Activity::Message { message, .. } = activity {
                replies.push(message);
            }
        }
        Result::<()>::Ok(())
    };
    // Running out of time is the outcome `waiting`.
    tokio::time::timeout(Duration::from_secs(wait), hearing).await.unwrap_or(Ok(()))?;
    let outcome = exchange.outcome();
    Ok(Answer { id: exchange.receipt.id.clone(), thread: exchange.receipt.thread.clone(), outcome, replies })
}

pub(super) async fn read(caller: Caller, Thread { to, thread, after, limit }: Thread) -> Result<Page> {
    let (thread, limit) = (thread.or_else(|| Some(THREAD.to_owned())), limit.or(Some(PAGE)));
    Ok(caller.engine.messages(Listing { to, thread, after, limit }).await?)
}
