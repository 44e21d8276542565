//! Appends to a conversation what has happened since its model last looked.

use std::collections::BTreeSet;

use crate::gate::addresses;
use baton_config::ModelConfig;
use baton_config::Role;
use baton_ports::content::{Content, Origin, Speaker};
use baton_ports::text;
use baton_store::Voucher;
use baton_store::{Body, Conversation, FileId, FileInfo, Message, MessageId, Result, Source};

use super::listing;
use crate::runtime::{Permit, Recipient, Step};

/// How much of a thread a bot is shown when it joins in.
const CONTEXT_MESSAGES: u32 = 100;
const CONTEXT_MESSAGE_BYTES: usize = 16 * 1024;
const TEXT_FILE_BYTES: usize = 32 * 1024;
/// The strictest provider takes 5 MB, counted after base64.
const IMAGE_BYTES: u64 = 3_750_000;
const MISSED: &str = "An earlier turn ended before you read this:";

impl Step<'_> {
    /// Tells the model something, as the fleet.
    pub async fn add_note(&mut self, note: impl Into<Content>) -> Result<()> {
        self.tx.add_entry(&self.run, None, &Body::user(Content::note(note))).await.map(drop)
    }
}

pub(crate) async fn catch_up(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    conversation: &mut Conversation,
    model: &ModelConfig,
) -> Result<()> {
    if model.tools {
        listing::catch_up(step, permit, conversation).await?;
    }
    let mut context = match permit.kind.recipient {
        Recipient::Person => step.tx.unseen_messages(conversation, CONTEXT_MESSAGES).await?,
        _ => Vec::new(),
    };
    conversation.seen = context.last().map_or(conversation.seen, |last| last.id);
    let missed = missed(step, permit).await?;
    let missed_ids: Vec<MessageId> = missed.iter().map(|message| message.id).collect();
    context.extend(missed);
    // Posts that were read back from a platform are stored after the one that asked for them.
    context.sort_by_key(|message| (message.sent_at, message.id));
    let inputs = step.tx.unread_inputs(step.run.id).await?;
    // A request that ends with the assistant's turn is refused, or taken for the start of the reply.
    let closing = context.last().filter(|_| inputs.is_empty()).map(|last| last.id);
    let mut follows_user = false;
    for mut message in context {
        let preface = missed_ids.contains(&message.id).then(|| MISSED.into());
        if preface.is_none() {
            message.text = text::clip(&message.text, CONTEXT_MESSAGE_BYTES).into_owned();
        }
        // What it wrote elsewhere after reading outside text must not pass for its own thought.
        let own = message.source == Source::Bot
            && message.author == step.run.bot.as_str()
            && message.outside.is_none();
        follows_user = if own && follows_user && closing != Some(message.id) {
            let body = Body::Assistant { text: message.text.clone(), calls: Vec::new(), opaque: None };
            step.tx.add_entry(&step.run, Some(message.id), &body).await.map(|_| false)?
        } else {
            show(step, &message, preface).await.map(|()| true)?
        };
    }
    if inputs.is_empty() {
        return Ok(());
    }
    for input in inputs {
        match input.message {
            Some(message) => {
                let message = step.tx.message(message).await?;
                show(step, &message, input.note).await?;
            }
            None => step.add_note(input.note.unwrap_or_default()).await?,
        }
    }
    step.run.progress.forget_question();
    step.tx.mark_inputs_read(step.run.id).await
}

/// What earlier runs were given and never read, because they failed or were stopped first.
async fn missed(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Vec<Message>> {
    if permit.kind.recipient != Recipient::Person || step.run.progress.steps > 0 {
        return Ok(Vec::new());
    }
    let inputs = step.tx.missed_inputs(step.run.conversation).await?;
    for input in &inputs {
        step.tx.mark_input_read(input).await?;
    }
    let ids: BTreeSet<MessageId> = inputs.iter().filter_map(|input| input.message).collect();
    let mut messages = Vec::new();
    for id in ids.into_iter().rev().take(CONTEXT_MESSAGES as usize) {
        messages.push(step.tx.message(id).await?);
    }
    Ok(messages)
}

/// Only the words of the person whom the run works for reach the model unfenced.
async fn show(step: &mut Step<'_>, message: &Message, preface: Option<Content>) -> Result<()> {
    let Message { author, sent_at, text, source, person, .. } = message;
    let (name, at, thread) = (author.clone(), *sent_at, step.thread.id);
    let is_asker = *source == Source::Person && person.as_ref() == Some(&step.trigger.requester.person);
    let mut outside = message.outside.clone().filter(|_| !is_asker || step.role() == Role::Guest);
    let mut content = preface.map(Content::note).unwrap_or_default();
    content.push(match source {
        _ if text.is_empty() => Content::note(format!("From {author}:")),
        _ if is_asker => Content::of(Speaker::Requester { name, at }, text),
        Source::Person => Content::quoted(Origin::Sender { name, at }, text, outside.is_some()),
        _ => {
            Content::quoted(Origin::Sender { name: format!("the bot {author}"), at }, text, outside.is_some())
        }
    });
    // What the fleet's own bots write vouches for nothing.
    if matches!(source, Source::Person | Source::Outsider) {
        let voucher = if outside.is_none() { Voucher::Given } else { Voucher::Linked };
        addresses::vouch_in(step.tx, thread, text, voucher).await?;
    }
    let mut images: Vec<FileId> = Vec::new();
    for file in step.tx.files_of(message.id).await? {
        let FileInfo { id, name, media_type, size, problem, .. } = &file;
        let name = text::line(name, 100);
        let bytes = step.tx.file(*id).await?.map(|file| file.bytes).unwrap_or_default();
        let readable =
            std::str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0') && !text.starts_with("%PDF"));
        outside.get_or_insert_with(|| format!("the file {name}"));
        if let Some(text) = readable.filter(|_| *source != Source::Bot) {
            addresses::vouch_in(step.tx, thread, &text::clip(text, TEXT_FILE_BYTES), Voucher::Linked).await?;
        }
        content.push(match (problem, image_type(&bytes), readable) {
            (Some(problem), ..) => {
                Content::note(format!("The file {name:?} could not be fetched: {problem}"))
            }
            (_, Some(_), _) if *size <= IMAGE_BYTES => {
                images.push(*id);
                Content::note(format!("Attached image: {name:?}"))
            }
            (_, None, Some(text)) => {
                Content::data(Origin::File(name), text::clip(&step.snapshot.scrub(text), TEXT_FILE_BYTES))
            }
            _ => Content::note(format!(
                "Attached, but not readable here: {name:?} ({}, {size} bytes)",
                text::line(media_type, 60)
            )),
        });
    }
    step.tx
        .add_entry_from(&step.run, Some(message.id), &Body::User { content, images }, outside)
        .await
        .map(drop)
}

/// Whether every provider takes these bytes as an image.
pub(crate) fn is_showable(bytes: &[u8]) -> bool {
    bytes.len() as u64 <= IMAGE_BYTES && image_type(bytes).is_some()
}

/// From the bytes, since providers refuse an image whose declared type is wrong.
pub(super) fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
