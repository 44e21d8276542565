//! The endpoints that write.

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use baton_protocol::{File, Money, UserId};
use serde_json::{Value, json};

use super::server::{Answer, Call, Problem, no_answer};
use super::world::{Draft, User, World, now, number};
use crate::stage::Fault;

/// Enough of the real list for tests. The adapter's own counting is tested against X's cases.
const TLDS: [&str; 9] = ["com", "org", "net", "gov", "edu", "io", "co", "to", "rs"];

pub(super) fn post(world: &mut World, me: &UserId, call: &Call) -> Answer {
    let body = call.json()?;
    let text = body["text"].as_str().unwrap_or_default();
    let media = uploads(world, list(&body["media"]["media_ids"]), "tweet", 4)?;
    if text.trim().is_empty() && (media.is_empty() || body.get("text").is_some()) {
        return Err(Problem::invalid("Please include either text or media in your Tweet."));
    }
    if weight(text) > if world.user(me).premium { 25_000 } else { 280 } {
        return Err(Problem::forbidden("Your Tweet text is too long."));
    }
    let is_cashtag =
        |word: &&str| word.strip_prefix('$').is_some_and(|it| it.starts_with(char::is_alphabetic));
    if text.split_whitespace().filter(is_cashtag).count() > 1 {
        return Err(Problem::forbidden("Posts are limited to one cashtag."));
    }
    let parent = body["reply"]["in_reply_to_tweet_id"].as_str();
    let excluded = list(&body["reply"]["exclude_reply_user_ids"]);
    if let Some(parent) = parent {
        check_summoned(world, me, number(parent), &excluded)?;
    }
    if !text.is_empty() && world.tweets.values().any(|tweet| tweet.author == *me && tweet.text == text) {
        return Err(Problem::forbidden("You are not allowed to create a Tweet with duplicate content."));
    }

    let id = world.publish(me, Draft { reply_to: parent.map(Into::into), ..Draft::new(text) });
    let tweet = world.tweets.get_mut(&number(&id)).unwrap();
    tweet.inherited.retain(|user| !excluded.contains(&user.as_str()));
    (tweet.media, tweet.through_api) = (media, true);
    let price = match (text.split_whitespace().any(is_link), parent) {
        (true, _) => 0.200,
        (false, Some(_)) => 0.010,
        (false, None) => 0.015,
    };
    created(world.user(me), price, json!({ "id": id, "text": text }))
}

fn check_summoned(world: &World, me: &UserId, parent: u64, excluded: &[&str]) -> Result<(), Problem> {
    let parent =
        world.tweets.get(&parent).ok_or(Problem::forbidden("The post is deleted or not visible to you."))?;
    if excluded.contains(&parent.author.as_str()) {
        return Err(Problem::invalid("The author of the post replied to cannot be excluded."));
    }
    let is_mine =
        |id: Option<u64>| id.and_then(|id| world.tweets.get(&id)).is_some_and(|it| it.author == *me);
    if world.written_in(&parent.text).contains(me) || is_mine(parent.quote) || is_mine(parent.parent) {
        return Ok(());
    }
    Err(Problem::forbidden("You may reply only where the author has mentioned or quoted you."))
}

pub(super) fn dm(world: &mut World, me: &UserId, conversation: &str, call: &Call) -> Answer {
    let body = call.json()?;
    let text = body["text"].as_str().unwrap_or_default();
    let attached =
        body["attachments"].as_array().into_iter().flatten().filter_map(|it| it["media_id"].as_str());
    let media = uploads(world, attached.collect(), "dm", 1)?;
    if (text.is_empty() && media.is_empty()) || text.chars().count() > 10_000 {
        return Err(Problem::invalid("A message needs media or 1 to 10,000 characters."));
    }
    let was_invited = world.dms.values().any(|dm| dm.conversation == conversation && dm.sender != *me);
    if !was_invited || !conversation.split('-').any(|member| *me == member) {
        return Err(Problem::forbidden("You cannot send messages to this user."));
    }
    let id = world.send_dm(conversation, me, text, media).to_string();
    created(world.user(me), 0.015, json!({ "dm_conversation_id": conversation, "dm_event_id": id }))
}

pub(super) fn upload(world: &mut World, call: &Call) -> Answer {
    let part =
        |name: &str| call.parts.get(name).cloned().ok_or(Problem::invalid(format!("`{name}` is missing")));
    let (bytes, category) = (part("media")?, String::from_utf8_lossy(&part("media_category")?).into_owned());
    let (media_type, limit) = match (category.as_str(), &bytes[..]) {
        ("tweet_image" | "dm_image", [0x89, b'P', b'N', b'G', ..]) => ("image/png", 5 << 20),
        ("tweet_image" | "dm_image", [0xFF, 0xD8, ..]) => ("image/jpeg", 5 << 20),
        ("tweet_image" | "dm_image", [b'R', b'I', b'F', b'F', ..]) => ("image/webp", 5 << 20),
        ("tweet_gif" | "dm_gif", [b'G', b'I', b'F', ..]) => ("image/gif", 15 << 20),
        _ => return Err(Problem::invalid("media type unrecognized")),
    };
    if bytes.len() > limit {
        return Err(Problem::invalid("the file is too large"));
    }
    let id = world.store_media(File::new("image", media_type, bytes), &category);
    Ok(Json(json!({ "data": { "id": id.to_string(), "media_key": format!("3_{id}") } })).into_response())
}

pub(super) fn delete(world: &mut World, me: &UserId, id: &str) -> Answer {
    if world.tweets.get(&number(id)).is_some_and(|tweet| tweet.author != *me) {
        return Err(Problem::forbidden("You are not authorized to delete this Tweet."));
    }
    world.delete(number(id));
    world.user(me).bill += Money::from_dollars(0.010);
    Ok(Json(json!({ "data": { "deleted": true } })).into_response())
}

/// Refuses a send if a test asked for that, and every send until the wait is over.
pub(super) fn strike_rate_limit(user: &mut User) -> Result<(), Problem> {
    if let Some(Fault::RateLimitNextSend(wait)) =
        user.send_faults.front().filter(|_| user.blocked_until <= now())
    {
        user.blocked_until = now() + *wait;
        user.send_faults.pop_front();
    } else if user.blocked_until <= now() {
        return Ok(());
    }
    Err(Problem::rate_limited(user.blocked_until))
}

fn created(user: &mut User, dollars: f64, data: Value) -> Answer {
    user.bill += Money::from_dollars(dollars);
    if user.send_faults.pop_front_if(|fault| *fault == Fault::LoseNextResponse).is_some() {
        return Ok(no_answer());
    }
    Ok((StatusCode::CREATED, Json(json!({ "data": data }))).into_response())
}

fn uploads(world: &World, ids: Vec<&str>, place: &str, most: usize) -> Result<Vec<u64>, Problem> {
    let ids: Vec<u64> = ids.into_iter().map(number).collect();
    let is_usable = |id| world.media.get(id).is_some_and(|media| media.category.starts_with(place));
    if ids.len() <= most && ids.iter().all(is_usable) {
        Ok(ids)
    } else {
        Err(Problem::invalid("Invalid media ids."))
    }
}

fn list(value: &Value) -> Vec<&str> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn is_link(word: &str) -> bool {
    let word = word.trim_matches(|c: char| c.is_ascii_punctuation());
    let host =
        word.rsplit("://").next().and_then(|rest| rest.split(['/', ':', '?']).next()).unwrap_or_default();
    !host.contains('@') && host.rsplit_once('.').is_some_and(|(_, tld)| TLDS.contains(&tld))
}

/// Counted word by word, apart from the adapter's own way. Emoji sequences count for too much.
fn weight(text: &str) -> usize {
    let of_character = |c| match c {
        '\0'..='\u{10FF}' | '\u{2000}'..='\u{200D}' | '\u{2010}'..='\u{201F}' | '\u{2032}'..='\u{2037}' => 1,
        _ => 2,
    };
    let of_word = |word: &str| if is_link(word) { 23 } else { word.chars().map(of_character).sum() };
    let spaces: usize = text.chars().filter(|c| c.is_whitespace()).map(of_character).sum();
    spaces + text.split_whitespace().map(of_word).sum::<usize>()
}
