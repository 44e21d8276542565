//! Polls for mentions and DMs.

use std::convert::Infallible;
use std::time::Duration;

use baton_protocol::{AdapterError, Event, StateChange};
use tokio::time::sleep;

use crate::adapter::X;
use crate::api::Listing;
use crate::fees::{READ_DM, READ_MEDIA, READ_USER, Resource};
use crate::held::Held;
use crate::http::Failure;
use crate::wire::{DmEvent, Fields, Includes, Page, Tweet, order};
use crate::{erasure, state, translate};

/// A failed poll now and then is no reason to drop a connection on which replies are going out.
const FAILURES_TOLERATED: u32 = 2;
/// X allows 15 reads of DMs in 15 minutes. With the default `poll`, this leaves half for paging.
const POLLS_PER_DM_POLL: u32 = 4;

pub(crate) async fn listen(x: &X) -> Result<(), AdapterError> {
    let dm_pause = if x.api.settings.dms { Some(poll_dms_quietly(x, &mut false).await?) } else { None };
    let Err(failure) = tokio::select! {
        ended = keep_polling_mentions(x) => ended,
        ended = keep_polling_dms(x, dm_pause) => ended,
        ended = erasure::keep_sweeping(x) => ended,
    };
    // Copies must be erased on time even while X refuses every call.
    erasure::sweep_if_overdue(x).await?;
    Err(fatal(failure))
}

/// X refusing to name the account or list its mentions will not pass by itself.
pub(crate) fn fatal(failure: Failure) -> AdapterError {
    match failure {
        Failure::Refused(_) => {
            AdapterError::NeedsOperator(format!("{failure}; `baton doctor` says what to mend"))
        }
        other => other.into(),
    }
}

async fn keep_polling_mentions(x: &X) -> Result<Infallible, Failure> {
    let (host, poll) = (&*x.api.host, x.api.settings.poll);
    let (mut is_ready, mut is_paused, mut failures) = (false, false, 0);
    loop {
        let mut pause = poll;
        match poll_mentions(x).await {
            Ok(()) => (is_paused, failures) = (false, 0),
            Err(Failure::NoMoney) if is_paused => {}
            Err(Failure::NoMoney) => {
                tracing::warn!(
                    account = x.me.username,
                    "no money for X's fees: mentions wait until there is"
                );
                is_paused = true;
            }
            Err(Failure::RateLimited(wait)) => pause = wait,
            Err(Failure::NotSent(_) | Failure::Unknown(_)) if is_ready && failures < FAILURES_TOLERATED => {
                failures += 1
            }
            Err(failure) => return Err(failure),
        }
        // A pause is as caught up as the connection can be. Once there is a cursor, it loses nothing.
        if !is_ready && cursor(x, "mentions").await?.is_some() {
            is_ready = true;
            host.ready();
        }
        sleep(pause).await;
    }
}

async fn poll_mentions(x: &X) -> Result<(), Failure> {
    let host = &*x.api.host;
    let cursor = cursor(x, "mentions").await?;
    let since_id = cursor.filter(|id| *id > 0).map(|id| id.to_string());
    let listing = Listing {
        path: &["users", &x.me.id, "mentions"],
        items: Resource::Post,
        fields: if cursor.is_some() { Fields::everything(x.api.settings.spelling) } else { Fields::IDS },
        since_id: since_id.as_deref(),
    };
    let pages = x.api.pages(listing, |_| cursor.is_none()).await?;
    let (mut events, mut changes) = (Vec::new(), Vec::new());
    for (tweet, includes) in news::<Tweet>(x, &pages, cursor, |tweet| &tweet.id) {
        if tweet.author_id.is_empty() {
            host.skipped("post without an author");
            continue;
        }
        let meaning = translate::mention(&tweet, includes, &x.me, host.now());
        if matches!(meaning.first(), Some(Event::Posted(_))) {
            changes.push(Held::new(&tweet, &x.me.id, host.now()).remember());
        }
        events.extend(meaning);
    }
    commit(x, "mentions", cursor, &pages, events, changes).await
}

async fn keep_polling_dms(x: &X, first_pause: Option<Duration>) -> Result<Infallible, Failure> {
    let Some(mut pause) = first_pause else { return std::future::pending().await };
    let mut has_warned = false;
    loop {
        sleep(pause).await;
        pause = poll_dms_quietly(x, &mut has_warned).await?;
    }
}

/// DMs are best effort, so their failures leave mentions alone. Gives the pause before the next poll.
async fn poll_dms_quietly(x: &X, has_warned: &mut bool) -> Result<Duration, Failure> {
    match poll_dms(x).await {
        Ok(()) => *has_warned = false,
        Err(Failure::RateLimited(wait)) => return Ok(wait),
        Err(failure @ Failure::Host(_)) => return Err(failure),
        // The poll for mentions meets these too, and reports them for the whole connection.
        Err(Failure::Unauthorized(_) | Failure::OutOfCredits(_) | Failure::NoMoney) => {}
        Err(_) if *has_warned => {}
        Err(failure) => {
            tracing::warn!(account = x.me.username, %failure, "DMs on X cannot be read");
            *has_warned = true;
        }
    }
    Ok(x.api.settings.poll.saturating_mul(POLLS_PER_DM_POLL))
}

async fn poll_dms(x: &X) -> Result<(), Failure> {
    let cursor = cursor(x, "dms").await?;
    let listing = Listing { path: &["dm_events"], items: Resource::Dm, fields: dm_fields(), since_id: None };
    let is_known = |id: &str| cursor.is_none_or(|cursor| order(id) <= cursor);
    let pages = x.api.pages(listing, |page| page.ids().any(is_known)).await?;
    let events = news::<DmEvent>(x, &pages, cursor, |event| &event.id)
        .into_iter()
        .filter_map(|(event, includes)| translate::direct_message(&event, includes, &x.me, x.api.host.now()))
        .collect();
    commit(x, "dms", cursor, &pages, events, Vec::new()).await
}

fn dm_fields() -> Fields {
    let query = &[
        ("event_types", "MessageCreate"),
        ("dm_event.fields", "dm_conversation_id,created_at,entities,attachments"),
        ("expansions", "sender_id,attachments.media_keys"),
        ("media.fields", "url,preview_image_url"),
    ];
    Fields { query, most: READ_DM + READ_USER + READ_MEDIA }
}

/// The items after `cursor`, oldest first. With no cursor yet, everything is history.
fn news<'a, T: serde::de::DeserializeOwned>(
    x: &X,
    pages: &'a [Page],
    cursor: Option<u64>,
    id: impl Fn(&T) -> &str,
) -> Vec<(T, &'a Includes)> {
    let Some(cursor) = cursor else { return Vec::new() };
    let items =
        pages.iter().flat_map(|page| page.items(&*x.api.host).into_iter().map(|item| (item, &page.includes)));
    let mut items: Vec<(T, _)> = items.filter(|(item, _)| order(id(item)) > cursor).collect();
    items.sort_by_key(|(item, _)| order(id(item)));
    items
}

/// The newest id committed from `list`: 0 if the list was empty, `None` before the first start.
async fn cursor(x: &X, list: &str) -> Result<Option<u64>, Failure> {
    Ok(state::get(&*x.api.host, &cursor_key(x, list)).await?)
}

fn cursor_key(x: &X, list: &str) -> String {
    format!("cursor/{}/{list}", x.me.id)
}

/// Pages come newest first, so the cursor moves only with all of them.
async fn commit(
    x: &X,
    list: &str,
    cursor: Option<u64>,
    pages: &[Page],
    events: Vec<Event>,
    mut changes: Vec<StateChange>,
) -> Result<(), Failure> {
    let newest = pages.iter().flat_map(Page::ids).map(order).chain(cursor).max().unwrap_or(0);
    if cursor != Some(newest) {
        changes.push(state::put(cursor_key(x, list), &newest));
        x.api.host.commit(events, changes).await?;
    }
    Ok(())
}
