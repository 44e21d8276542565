//! Stores each event once, together with all that follows from it. Adapters acknowledge only after.

mod admit;
mod amend;
mod answered;
mod command;
mod edits;
mod partner;
mod post;

use baton_protocol::{Address, Event, Platform, PostId, UserId};
use baton_store::{ConnectionId, Result};

use crate::api_chat::PLATFORM;
use crate::runtime::EngineTx;

pub use self::post::{Arrival, accept_post, is_wide_command};
pub(crate) use self::post::{accept_command, log};

/// In bytes. Well above any platform's limit, so only the API can meet it.
pub const MAX_TEXT: usize = 256 * 1024;

pub(crate) async fn accept(tx: &mut EngineTx, via: &ConnectionId, event: Event) -> Result<()> {
    match event {
        Event::Posted(post) => {
            let arrival = Arrival::from_platform(&tx.snapshot, via, post);
            accept_post(tx, arrival).await.map(drop)
        }
        Event::Edited(post) => edits::edit(tx, &post).await,
        Event::Deleted { address, post } => amend::delete(tx, &address, &post).await,
        Event::Chosen(choice) => amend::choose(tx, via, choice).await,
        Event::Consent { user, given: true } => tx.unmark(&opt_out_mark(&via.platform, &user)).await,
        Event::Consent { user, given: false } => {
            tx.mark(&opt_out_mark(&via.platform, &user), std::time::Duration::MAX).await.map(drop)
        }
        Event::Observed { id, body } => observe(tx, via, &id, &body).await,
        _ => Ok(()),
    }
}

/// Stores an event from a source that is only watched, for the routines.
pub async fn observe(
    tx: &mut EngineTx,
    via: &ConnectionId,
    id: &str,
    body: &serde_json::Value,
) -> Result<()> {
    let key = format!("{via}/{id}");
    if tx.event(&key).await?.is_some() {
        return Ok(());
    }
    let event = tx.record_event(&key, baton_store::EventKind::Received, "stored").await?;
    let body = serde_json::from_str(&tx.snapshot.scrub(&body.to_string())).unwrap_or_default();
    let payload = tx.add_payload(event, &via.to_string(), serde_json::json!({}), body).await?;
    tx.publish(crate::runtime::FleetEvent::Payload(&payload)).await
}

/// What is said in a voice note follows what was typed beside it.
pub fn with_transcript(typed: &str, transcript: &str) -> String {
    format!("{typed}\n{transcript}").trim().to_owned()
}

/// Leaves out the account, so that a post is routed once however many of ours receive it.
pub fn post_key(address: &Address, post: &PostId) -> String {
    // The API's clients choose their own ids, which are unique only within a thread.
    let thread = if address.platform == PLATFORM { address.thread.as_ref() } else { None };
    let key = serde_json::json!([address.platform, address.channel, thread, post]);
    // Each member has threads of their own, under the same names.
    let member = thread.and(address.is_direct().then_some(address.workspace.as_str()));
    format!("{key}{}", member.unwrap_or_default())
}

fn opt_out_mark(platform: &Platform, user: &UserId) -> String {
    format!("opted-out/{platform}/{user}")
}
