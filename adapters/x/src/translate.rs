//! From X's posts and DMs to Baton's. Does no I/O.

use baton_protocol::Extra;
use baton_protocol::{Address, Attachment, Author, Event, Mention, Post, Time, UserId};

use crate::wire::{Attachments, DmEvent, Entities, Includes, Tweet, User};
use crate::{PLATFORM, PUBLIC_CHANNEL, media};

/// What may stand around the words of an opt-out, and the stems of what a person may ask the bot not to do.
const FILLERS: &str = "please pls just now it to me my posts tweets again anymore ever bot from this thanks";
const CONTACT: &str = "repl respon answer messag tag mention contact dm talk bother spam tweet comment";

/// What a post in the mentions timeline means. Nothing, if it does not address the bot.
pub(crate) fn mention(tweet: &Tweet, includes: &Includes, me: &User, now: Time) -> Vec<Event> {
    let address = Address::channel(PLATFORM, "", PUBLIC_CHANNEL).in_thread(tweet.first_id());
    let mut post = post(tweet, includes, address, me, now);
    if tweet.author_id == me.id || tweet.is_repost() {
        return Vec::new();
    }
    if !post.mentions.iter().any(|mention| mention.user == me.id.as_str()) {
        // Of the handles that a reply inherits, only the one that it answers is being spoken to.
        if tweet.in_reply_to_user_id.as_ref() != Some(&me.id) {
            return Vec::new();
        }
        post.mentions.insert(0, Mention::new(me.id.as_str(), &me.username));
    }
    match consent(&post) {
        Some(consent) => vec![consent],
        // The first version may never have been seen. If it was, Baton drops this one as a duplicate.
        None if tweet.id != tweet.first_id() => vec![Event::Posted(post.clone()), Event::Edited(post)],
        None => vec![Event::Posted(post)],
    }
}

pub(crate) fn post(tweet: &Tweet, includes: &Includes, address: Address, me: &User, now: Time) -> Post {
    let inherited: String =
        tweet.text.chars().take(tweet.display_text_range.map_or(0, |range| range.0)).collect();
    let (text, entities) = match &tweet.note_post {
        Some(note) => (&note.text, &note.entities),
        None => (&tweet.text, &tweet.entities),
    };
    // A long post's full text may come with the inherited handles or without them.
    let (text, start) =
        text.strip_prefix(&inherited).map_or((text.as_str(), 0), |own| (own, inherited.chars().count()));
    let author = author(&tweet.author_id, includes, me);
    let mut post =
        Post::new(tweet.first_id(), address, author, readable(text, entities), time(&tweet.created_at, now));
    let written = (tweet.entities.mentions.iter().filter(|handle| handle.start >= inherited.chars().count()))
        .chain(entities.mentions.iter().filter(|handle| handle.start >= start));
    for handle in written {
        let id = if handle.username.eq_ignore_ascii_case(&me.username) { &me.id } else { &handle.id };
        if !id.is_empty() && !post.mentions.iter().any(|mention| mention.user == id.as_str()) {
            post.mentions.push(Mention::new(id.as_str(), &handle.username));
        }
    }
    post.attachments = images(&tweet.attachments, includes);
    let polls = includes.polls.iter().filter(|poll| tweet.attachments.poll_ids.contains(&poll.id));
    post.extras
        .extend(polls.filter_map(|poll| Extra::poll("", poll.options.iter().map(|option| &option.label))));
    post.continues = tweet.parent().or(tweet.quoted()).is_some();
    post
}

/// Nothing for the bot's own DMs, or for a group's, where the bot would answer every line.
pub(crate) fn direct_message(event: &DmEvent, includes: &Includes, me: &User, now: Time) -> Option<Event> {
    let is_one_to_one = event.dm_conversation_id.contains('-');
    if event.sender_id == me.id || !is_one_to_one {
        return None;
    }
    let address = Address::channel(PLATFORM, "", &event.dm_conversation_id).direct_to(UserId::new(&me.id));
    let (author, text) = (author(&event.sender_id, includes, me), readable(&event.text, &event.entities));
    let mut post = Post::new(event.id.as_str(), address, author, text, time(&event.created_at, now));
    post.attachments = images(&event.attachments, includes);
    Some(consent(&post).unwrap_or(Event::Posted(post)))
}

/// Only a post that says nothing else counts: "stop signs are red" is a claim to be checked.
fn consent(post: &Post) -> Option<Event> {
    let text = post.text.to_lowercase().replace(['\'', '’'], "");
    let words =
        text.split_whitespace().filter(|word| !word.starts_with('@')).flat_map(|word| word.split('-'));
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let words: Vec<&str> =
        words.filter(|word| !word.is_empty() && !FILLERS.split(' ').any(|it| it == *word)).collect();
    let is_contact = |verb: &str| CONTACT.split(' ').any(|stem| verb.starts_with(stem));
    let given = match words.as_slice() {
        ["stop" | "unsubscribe" | "optout"] | ["opt", "out"] | ["leave", "alone"] | ["go", "away"] => false,
        ["stop" | "quit" | "dont" | "never", verb] | ["do", "not", verb] | ["no", "more", verb]
            if is_contact(verb) =>
        {
            false
        }
        ["start"] | ["opt", "in"] => true,
        _ => return None,
    };
    Some(Event::Consent { user: post.author.id.clone(), given })
}

fn author(id: &str, includes: &Includes, me: &User) -> Author {
    if id == me.id {
        return Author::bot(id, &me.username);
    }
    Author::person(id, includes.users.iter().find(|user| user.id == id).map_or(id, |user| &user.username))
}

fn time(created_at: &Option<String>, now: Time) -> Time {
    created_at.as_deref().and_then(|time| time.parse().ok()).unwrap_or(now)
}

/// Undoes X's escapes and its short links. The link that stands for an image goes.
fn readable(text: &str, entities: &Entities) -> String {
    let mut text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    for link in entities.urls.iter().filter(|link| !link.url.is_empty()) {
        let target = if link.media_key.is_some() { Some("") } else { link.expanded_url.as_deref() };
        text = text.replacen(&link.url, target.unwrap_or(&link.url), 1);
    }
    text.trim().to_owned()
}

/// A video is represented by its still.
fn images(attachments: &Attachments, includes: &Includes) -> Vec<Attachment> {
    let image = |key: &String| {
        let media = includes.media.iter().find(|media| media.media_key == *key)?;
        media::attachment(media.url.as_ref().or(media.preview_image_url.as_ref())?)
    };
    attachments.media_keys.iter().filter_map(image).collect()
}
