//! Events about an earlier post: its deletion, or a choice made on it.

use baton_protocol::{Address, Choice, Mention, Post, PostId};
use baton_store::{Action, ConnectionId, EventKind, Result};

use super::post::{Arrival, accept_post};
use super::post_key;
use crate::outbox::CHOSEN_BY;
use crate::runtime::{Ending, EngineTx, Step};

pub(super) async fn delete(tx: &mut EngineTx, address: &Address, post: &PostId) -> Result<()> {
    // Through another account or a catch-up, the post itself may still be on its way.
    let key = post_key(address, post);
    if tx.event(&key).await?.is_none() {
        tx.record_event(&key, EventKind::Received, "skipped: it was deleted").await?;
    }
    tx.erase_payload_of(&key).await?;
    tx.erase_edits(&key).await?;
    for message in tx.copies_of(address, post).await? {
        for run in tx.runs_given(message.id).await? {
            let only_input = tx.inputs(run.id).await?.iter().all(|input| input.message == Some(message.id));
            if run.ended_at.is_none() && only_input {
                Step::of(tx, run).await?.end(Ending::Stopped("its question was deleted".to_owned())).await?;
            }
        }
        tx.erase_message(message.id).await?;
    }
    Ok(())
}

/// A choice counts as a message from whoever made it, to the bot that offered it.
pub(super) async fn choose(tx: &mut EngineTx, via: &ConnectionId, choice: Choice) -> Result<()> {
    let Some(offer) = tx.send_of_post(&choice.address, &choice.post).await? else { return Ok(()) };
    let Action::Say { choices, message, .. } = &offer.action else { return Ok(()) };
    let Some(label) = choices.get(choice.index) else { return Ok(()) };
    let thread = tx.thread(offer.thread).await?;
    let id = format!("{}{CHOSEN_BY}{}/{}", choice.post, choice.author.id, choice.index);
    // A model wrote the label, so it must not be able to pass for the person's command.
    let mut text = format!("I choose: {label}");
    for feature in tx.snapshot.features {
        text = feature.command_for_choice(tx, *message, choice.index).await?.unwrap_or(text);
    }
    let mut post = Post::new(id, thread.address, choice.author, text, tx.now());
    let account = tx.connection(&offer.connection).await?.and_then(|connection| connection.account);
    post.mentions.extend(account.map(|account| Mention::new(account.user, "")));
    let arrival = Arrival::from_platform(&tx.snapshot, via, post);
    accept_post(tx, arrival).await.map(drop)
}
