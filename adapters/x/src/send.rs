//! Posts a reply, and finds one whose answer was lost. X has no idempotency key.

use std::time::Duration;

use baton_protocol::{Delivery, PostId, Time};
use serde_json::{Map, Value, json};

use crate::adapter::X;
use crate::api::Listing;
use crate::fees::{self, Resource};
use crate::held::Held;
use crate::http::Failure;
use crate::wire::{DmEvent, Fields, Page, Tweet, order};
use crate::{media, text};

/// The longest wait for a new post to show in its author's timeline.
const MAX_LAG: Duration = Duration::from_secs(30);
/// How far X's clock may be behind ours.
const CLOCK_SKEW: Duration = Duration::from_secs(5);

pub(crate) async fn send(x: &X, delivery: &Delivery) -> Result<PostId, Failure> {
    let sent =
        if delivery.address.is_direct() { send_dm(x, delivery).await } else { reply(x, delivery).await };
    match sent {
        // Either an earlier try did land, or the same words went to someone else.
        Err(Failure::Refused(detail)) if detail.contains("duplicate content") => {
            match find(x, delivery).await {
                Ok(found) => found.ok_or(Failure::Refused(detail)),
                Err(failure) => Err(Failure::Unknown(format!("{detail}; then {failure}"))),
            }
        }
        sent => sent,
    }
}

async fn reply(x: &X, delivery: &Delivery) -> Result<PostId, Failure> {
    let mention = mention(x, delivery).await?;
    let mut reply = Map::from_iter([("in_reply_to_tweet_id".to_owned(), json!(mention.latest()))]);
    if !mention.bystanders.is_empty() {
        reply.insert("exclude_reply_user_ids".into(), json!(mention.bystanders));
    }
    let mut body = with_text(delivery);
    body.insert("reply".into(), reply.into());
    if let media_ids @ [_, ..] = upload(x, delivery).await?.as_slice() {
        body.insert("media".into(), json!({ "media_ids": media_ids }));
    }
    let price = if text::links(&delivery.part.text).is_empty() { fees::REPLY } else { fees::REPLY_WITH_LINK };
    let page = x.api.write(price, |client| client.post(x.api.url(&["tweets"])).json(&body)).await?;
    created(&page, "id")
}

async fn send_dm(x: &X, delivery: &Delivery) -> Result<PostId, Failure> {
    let mut body = with_text(delivery);
    if let Some(media_id) = upload(x, delivery).await?.first() {
        body.insert("attachments".into(), json!([{ "media_id": media_id }]));
    }
    let url = x.api.url(&["dm_conversations", &delivery.address.channel, "messages"]);
    let page = x.api.write(fees::SEND_DM, |client| client.post(url.clone()).json(&body)).await?;
    created(&page, "dm_event_id")
}

/// An image may go without words, but not with empty ones.
fn with_text(delivery: &Delivery) -> Map<String, Value> {
    let text = Some(&delivery.part.text).filter(|text| !text.is_empty());
    text.map(|text| ("text".to_owned(), json!(text))).into_iter().collect()
}

async fn upload(x: &X, delivery: &Delivery) -> Result<Vec<String>, Failure> {
    let mut ids = Vec::new();
    for file in &delivery.part.files {
        ids.push(media::upload(&x.api, file, delivery.address.is_direct()).await?);
    }
    Ok(ids)
}

fn created(page: &Page, field: &str) -> Result<PostId, Failure> {
    page.field(field).map(PostId::from).ok_or_else(|| Failure::Unknown("it names no new post".into()))
}

async fn mention(x: &X, delivery: &Delivery) -> Result<Held, Failure> {
    let id = delivery.address.thread.as_deref().or(delivery.in_reply_to.as_ref().map(PostId::as_str));
    let id = id.ok_or_else(|| Failure::Refused("a bot may post only in reply to a mention".into()))?;
    Ok(Held::get(&*x.api.host, id).await?)
}

/// Looks twice, since a new post can take a while to show.
pub(crate) async fn find(x: &X, delivery: &Delivery) -> Result<Option<PostId>, Failure> {
    let look = || async {
        let found =
            if delivery.address.is_direct() { dms(x, delivery).await? } else { replies(x, delivery).await? };
        Ok(found.into_iter().map(PostId::from).rfind(|id| !delivery.already_sent.contains(id)))
    };
    match look().await {
        Ok(None) => tokio::time::sleep(x.api.settings.poll.saturating_mul(2).min(MAX_LAG)).await,
        settled => return settled,
    }
    look().await
}

/// The account's replies to the mention, newest first. Text is no guide, as X rewrites it.
async fn replies(x: &X, delivery: &Delivery) -> Result<Vec<String>, Failure> {
    let mention = mention(x, delivery).await?;
    let listing = Listing {
        path: &["users", &x.me.id, "tweets"],
        items: Resource::Post,
        fields: Fields::references(x.api.settings.spelling),
        since_id: Some(&mention.id),
    };
    let replies = |page: &Page| -> Vec<String> {
        let posts = page.items::<Tweet>(&*x.api.host).into_iter();
        posts.filter(|post| post.parent().is_some_and(|id| mention.has_id(id))).map(|post| post.id).collect()
    };
    let pages = x.api.pages(listing, |page| !replies(page).is_empty()).await?;
    Ok(pages.iter().flat_map(replies).collect())
}

/// The account's messages in the conversation since the first try, newest first.
async fn dms(x: &X, delivery: &Delivery) -> Result<Vec<String>, Failure> {
    let query = &[
        ("event_types", "MessageCreate"),
        ("dm_event.fields", "dm_conversation_id,created_at"),
        ("expansions", "sender_id"),
    ];
    let listing = Listing {
        path: &["dm_conversations", &delivery.address.channel, "dm_events"],
        items: Resource::Dm,
        fields: Fields { query, most: fees::READ_DM },
        since_id: None,
    };
    let is_earlier = |event: &DmEvent| {
        let time = event.created_at.as_deref().and_then(|time| time.parse::<Time>().ok());
        time.is_some_and(|time| time < delivery.first_tried - CLOCK_SKEW)
            || delivery.in_reply_to.as_ref().is_some_and(|cause| order(&event.id) <= order(cause.as_str()))
    };
    let events = |page: &Page| page.items::<DmEvent>(&*x.api.host);
    let pages = x.api.pages(listing, |page| events(page).iter().any(is_earlier)).await?;
    let own = pages.iter().flat_map(events).filter(|event| event.sender_id == x.me.id && !is_earlier(event));
    Ok(own.map(|event| event.id).collect())
}
