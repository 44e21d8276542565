//! A post has the text of its latest edit, in whatever order the platform delivers them.

use baton_ports::text;
use baton_protocol::{Extra, Post};
use baton_store::{Edit, EventKind, FileKind, Message, Result};

use super::{MAX_TEXT, post_key};
use crate::people;
use crate::runtime::EngineTx;

/// Of one post.
const MAX_EXTRAS: usize = 20;

/// An edit starts no run, but one that is still answering the post reads it again.
pub(super) async fn edit(tx: &mut EngineTx, post: &Post) -> Result<()> {
    let key = post_key(&post.address, &post.id);
    let copies = tx.copies_of(&post.address, &post.id).await?;
    // Otherwise it was seen, and was none of our business.
    let is_awaited = copies.is_empty() && tx.event(&key).await?.is_none();
    let latest = tx.latest_edit(&key, &post.author.id).await?;
    if (copies.is_empty() && !is_awaited) || latest.is_some_and(|latest| latest.edited_at > post.sent_at) {
        return Ok(());
    }
    let text = tx.snapshot.scrub(&text::clip(&post.text, MAX_TEXT));
    tx.save_edit(
        &key,
        &post.author.id,
        &Edit { edited_at: post.sent_at, text: is_awaited.then(|| text.clone()) },
    )
    .await?;

    let editor = people::identify(&tx.snapshot.fleet, &post.address.platform, &post.author).person;
    for message in copies.iter().filter(|message| !message.erased && message.person.as_ref() == Some(&editor))
    {
        if rewrite(tx, message, text.clone(), extras_of(tx, post)).await? {
            tx.record_event(&format!("{key} edited {}", post.sent_at.millis()), EventKind::Received, "edit")
                .await?;
            show_again(tx, message).await?;
        }
    }
    Ok(())
}

/// True if its words have changed. A link's preview arrives as an edit too, and is only stored.
async fn rewrite(tx: &mut EngineTx, message: &Message, mut text: String, extras: Vec<Extra>) -> Result<bool> {
    let mut before = Vec::new();
    for file in tx.files_of(message.id).await?.into_iter().filter(|file| file.kind != FileKind::File) {
        match (file.kind, tx.readout(file.id).await?.and_then(|read| read.text)) {
            (FileKind::Voice, Some(transcript)) => text = super::with_transcript(&text, &transcript),
            (FileKind::Extra, words) => before.push((file.id, words)),
            _ => {}
        }
    }
    if !before.iter().map(|(_, words)| words.as_ref()).eq(extras.iter().map(|extra| Some(&extra.text))) {
        for (file, _) in before {
            tx.remove_file(file).await?;
        }
        for extra in &extras {
            tx.add_extra(message.id, extra).await?;
        }
    }
    let has_changed = text != message.text;
    if has_changed {
        tx.edit_message(message.id, &text).await?;
    }
    Ok(has_changed)
}

async fn show_again(tx: &mut EngineTx, message: &Message) -> Result<()> {
    for run in tx.runs_given(message.id).await? {
        let unread = tx.unread_inputs(run.id).await?.iter().any(|input| input.message == Some(message.id));
        if run.ended_at.is_none() && !unread {
            tx.add_input(&run, Some(message.id), Some("The message was edited. It now reads:".into()))
                .await?;
        }
    }
    Ok(())
}

/// Gives a post that has just arrived the text of an edit that came first.
pub(super) async fn bring_up_to_date(tx: &mut EngineTx, post: &mut Post) -> Result<()> {
    let key = post_key(&post.address, &post.id);
    let edited_at = match tx.latest_edit(&key, &post.author.id).await? {
        Some(Edit { edited_at, text }) if Some(edited_at) >= post.edited_at => {
            post.text = text.unwrap_or(std::mem::take(&mut post.text));
            Some(edited_at)
        }
        _ => post.edited_at,
    };
    match edited_at {
        Some(edited_at) => tx.save_edit(&key, &post.author.id, &Edit { edited_at, text: None }).await,
        None => Ok(()),
    }
}

/// As they are stored.
pub(super) fn extras_of(tx: &EngineTx, post: &Post) -> Vec<Extra> {
    let stored = |extra: &Extra| {
        Extra::of(tx.snapshot.scrub(&extra.what), [text::clip(&tx.snapshot.scrub(&extra.text), MAX_TEXT)])
    };
    post.extras.iter().take(MAX_EXTRAS).filter_map(stored).collect()
}
