//! Events about an earlier post: an edit, a deletion, a choice made on it.

use baton_protocol::{Address, Choice, Mention, Post, PostId};
use baton_store::{Action, ConnectionId, Result};

use super::{Arrival, MAX_TEXT, accept_post, post_key};
use crate::run::{Ending, Step};
use crate::runtime::Work;
use crate::{gate, people, text};

/// Parts the offering post's id from the rest of a choice's.
pub(crate) const CHOSEN_BY: &str = " chosen by ";

/// An edit starts no run, but one that is still answering the post reads it again.
pub(super) async fn edit(work: &mut Work, post: &Post) -> Result<()> {
    let key = format!("{} edited {}", post_key(&post.address, &post.id), post.sent_at.millis());
    let copies = work.copies_of(&post.address, &post.id).await?;
    if copies.is_empty() || work.event(&key).await?.is_some() {
        return Ok(());
    }
    work.record_event(&key, "edit").await?;
    let editor = people::identify(&work.crew.fleet, &post.address.platform, &post.author).person;
    let text = work.crew.scrub(&text::clip(&post.text, MAX_TEXT));
    for message in copies {
        // Link previews arrive as edits that change nothing.
        if message.erased || message.text == text || message.person.as_ref() != Some(&editor) {
            continue;
        }
        work.edit_message(message.id, &text).await?;
        for run in work.runs_given(message.id).await? {
            let unread =
                work.unread_inputs(run.id).await?.iter().any(|input| input.message == Some(message.id));
            if run.ended_at.is_none() && !unread {
                work.add_input(run.id, Some(message.id), Some("The message was edited. It now reads:"))
                    .await?;
            }
        }
    }
    Ok(())
}

pub(super) async fn delete(work: &mut Work, address: &Address, post: &PostId) -> Result<()> {
    // Through another account or a catch-up, the post itself may still be on its way.
    let key = post_key(address, post);
    if work.event(&key).await?.is_none() {
        work.record_event(&key, "skipped: it was deleted").await?;
    }
    work.erase_payload_of(&key).await?;
    for message in work.copies_of(address, post).await? {
        for run in work.runs_given(message.id).await? {
            let only_input = work.inputs(run.id).await?.iter().all(|input| input.message == Some(message.id));
            if run.ended_at.is_none() && only_input {
                Step::of(work, run)
                    .await?
                    .end(Ending::Stopped("its question was deleted".to_owned()))
                    .await?;
            }
        }
        work.erase_message(message.id).await?;
    }
    Ok(())
}

/// A choice counts as a message from whoever made it, to the bot that offered it.
pub(super) async fn choose(work: &mut Work, via: &ConnectionId, choice: Choice) -> Result<()> {
    let Some(offer) = work.send_of_post(&choice.address, &choice.post).await? else { return Ok(()) };
    let Action::Say { choices, message, .. } = &offer.action else { return Ok(()) };
    let Some(label) = choices.get(choice.index) else { return Ok(()) };
    let thread = work.thread(offer.thread).await?;
    let id = format!("{}{CHOSEN_BY}{}/{}", choice.post, choice.author.id, choice.index);
    let text = match work.approval_asked_in(*message).await? {
        Some(approval) => gate::question::command(approval.id, choice.index),
        // A model wrote the label, so it must not be able to pass for the person's command.
        None => format!("I choose: {label}"),
    };
    let mut post = Post::new(id, thread.address, choice.author, text, work.now());
    let account = work.connection(&offer.connection).await?.and_then(|connection| connection.account);
    post.mentions.extend(account.map(|account| Mention::new(account.user, "")));
    let arrival = Arrival::from_platform(&work.crew, via, post);
    accept_post(work, arrival).await.map(drop)
}
