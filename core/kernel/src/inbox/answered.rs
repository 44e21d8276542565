//! The post of ours that a new post answers. One account may carry the words of many bots.

use baton_protocol::{Name, Post, PostId};
use baton_store::{Action, Result, Sending};

use super::Arrival;
use crate::outbox::ReplyTo;
use crate::runtime::EngineTx;

async fn send_of(tx: &mut EngineTx, post: &Post) -> Result<Option<Sending>> {
    // All of a DM's thread answers the post that opened it.
    let opening = post.address.thread.as_ref().filter(|_| post.address.is_direct() && post.continues);
    for ours in post.replies_to.clone().into_iter().chain(opening.map(PostId::new)) {
        if let Some(send) = tx.send_of_post(&post.address, &ours).await? {
            return Ok(Some(send));
        }
    }
    Ok(None)
}

pub(super) async fn author(tx: &mut EngineTx, post: &Post) -> Result<Option<Name>> {
    let author = send_of(tx, post).await?.and_then(|send| send.bot);
    Ok(author.filter(|bot| tx.snapshot.fleet.bots.contains_key(bot)))
}

/// No bot answers this mail. If it answers one that was sent for somebody, they are shown it.
pub(super) async fn pass_on(tx: &mut EngineTx, Arrival { post, .. }: &Arrival) -> Result<()> {
    let Some(Sending { action: Action::Say { message, .. }, .. }) = send_of(tx, post).await? else {
        return Ok(());
    };
    let Some(trigger) = tx.message(message).await?.trigger_id else { return Ok(()) };
    let trigger = tx.trigger(trigger).await?;
    let thread = tx.thread(trigger.thread).await?;
    if thread.address.channel == post.address.channel {
        return Ok(());
    }
    let files =
        post.attachments.iter().map(|file| format!("\n(With {}, which is in the bot's mailbox.)", file.name));
    let report = format!(
        "{} has replied:\n{}{}",
        post.author.id,
        baton_ports::text::clip(&post.text, 3000),
        files.collect::<String>()
    );
    ReplyTo::trigger(tx, &trigger, thread).await?.report(tx, &report).await
}
