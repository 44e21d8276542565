//! Appends to a conversation what has happened since its model last looked.

use std::collections::BTreeSet;

use crate::gate::addresses;
use crate::runtime::ShownFiles;
use baton_config::ModelConfig;
use baton_config::Role;
use baton_ports::content::{Content, Origin, Speaker};
use baton_ports::text;
use baton_store::Voucher;
use baton_store::{Body, Conversation, FileInfo, Message, MessageId, Result, Source};
use baton_store::{Input, Prefix, reads};

use super::listing;
use crate::runtime::{Permit, Recipient, Step};

/// How much of a thread a bot is shown when it joins in.
const CONTEXT_MESSAGES: u32 = 100;
const CONTEXT_MESSAGE_BYTES: usize = 16 * 1024;
const MISSED: &str = "An earlier turn ended before you read this:";

impl Step<'_> {
    /// Tells the model something, as the fleet.
    pub async fn add_note(&mut self, note: impl Into<Content>) -> Result<()> {
        self.tx.add_entry(&self.run, None, &Body::user(Content::note(note))).await.map(drop)
    }
}

/// What a run's model has yet to be shown.
pub(crate) struct Unseen {
    /// The thread's other messages, oldest first.
    context: Vec<Message>,
    /// What earlier runs were given and never read, because they failed or were stopped first.
    missed: Vec<Input>,
    inputs: Vec<Input>,
    /// Of all those messages.
    pub files: Vec<FileInfo>,
}

impl Unseen {
    /// It changes nothing, so a call may come between this and [`catch_up`].
    pub async fn of(step: &mut Step<'_>, permit: &Permit<'_>, conversation: &Conversation) -> Result<Self> {
        let (mut context, mut missed, mut files) = (Vec::new(), Vec::new(), Vec::new());
        if let (Some(asked), 0) = (step.trigger.message, step.run.progress.steps) {
            step.tx.expect(reads![message(asked), files_of(asked)]);
        }
        if permit.kind.recipient == Recipient::Person {
            context = step.tx.unseen_messages(conversation, CONTEXT_MESSAGES).await?;
            if step.run.progress.steps == 0 {
                missed = step.tx.missed_inputs(step.run.conversation).await?;
            }
        }
        let inputs = step.tx.unread_inputs(step.run.id).await?;
        let given = latest(&missed).chain(inputs.iter().filter_map(|input| input.message));
        for message in BTreeSet::from_iter(context.iter().map(|message| message.id).chain(given)) {
            files.extend(step.tx.files_of(message).await?);
        }
        Ok(Self { context, missed, inputs, files })
    }
}

fn latest(missed: &[Input]) -> impl Iterator<Item = MessageId> + use<> {
    let ids: BTreeSet<MessageId> = missed.iter().filter_map(|input| input.message).collect();
    ids.into_iter().rev().take(CONTEXT_MESSAGES as usize)
}

pub(crate) async fn catch_up(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    conversation: &mut Conversation,
    model: &ModelConfig,
    Unseen { mut context, missed, inputs, files }: Unseen,
) -> Result<()> {
    if model.tools {
        listing::catch_up(step, permit, conversation).await?;
    }
    conversation.seen = context.last().map_or(conversation.seen, |last| last.id);
    for input in &missed {
        step.tx.mark_input_read(input).await?;
    }
    let missed: Vec<MessageId> = latest(&missed).collect();
    for &id in &missed {
        context.push(step.tx.message(id).await?);
    }
    // Posts that were read back from a platform are stored after the one that asked for them.
    context.sort_by_key(|message| (message.sent_at, message.id));
    let mut writer = Writer { permit, prefix: &mut conversation.prefix, files };

    // A request that ends with the assistant's turn is refused, or taken for the start of the reply.
    let closing = context.last().filter(|_| inputs.is_empty()).map(|last| last.id);
    let mut follows_user = false;
    for mut message in context {
        let preface = missed.contains(&message.id).then(|| MISSED.into());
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
            writer.show(step, &message, preface).await.map(|()| true)?
        };
    }
    if inputs.is_empty() {
        return Ok(());
    }
    step.run.progress.forget_question();
    for input in inputs {
        match input.message {
            Some(message) => {
                let message = step.tx.message(message).await?;
                writer.show(step, &message, input.note).await?;
            }
            None => step.add_note(input.note.unwrap_or_default()).await?,
        }
    }
    step.tx.mark_inputs_read(step.run.id).await
}

struct Writer<'a> {
    permit: &'a Permit<'a>,
    prefix: &'a mut Prefix,
    files: Vec<FileInfo>,
}

impl Writer<'_> {
    /// Only the words of the person whom the run works for reach the model unfenced.
    async fn show(&mut self, step: &mut Step<'_>, message: &Message, preface: Option<Content>) -> Result<()> {
        let Message { author, sent_at, text, source, person, .. } = message;
        let (name, at) = (author.clone(), *sent_at);
        let is_asker = *source == Source::Person && person.as_ref() == Some(&step.trigger.requester.person);
        let outside = message.outside.clone().filter(|_| !is_asker || step.role() == Role::Guest);
        let mut content = preface.map(Content::note).unwrap_or_default();
        content.push(match source {
            _ if is_asker => Content::of(Speaker::Requester { name, at, zone: Some(step.now().zone) }, text),
            _ if text.is_empty() => Content::note(format!("From {author}:")),
            Source::Person => Content::quoted(Origin::Sender { name, at }, text, outside.is_some()),
            _ => Content::quoted(
                Origin::Sender { name: format!("the bot {author}"), at },
                text,
                outside.is_some(),
            ),
        });
        // What the fleet's own bots write vouches for nothing.
        if matches!(source, Source::Person | Source::Outsider) {
            let voucher = if outside.is_none() { Voucher::Given } else { Voucher::Linked };
            addresses::vouch_in(step.tx, step.thread.id, text, voucher).await?;
        }

        let files: Vec<FileInfo> =
            self.files.iter().filter(|file| file.message == message.id).cloned().collect();
        let mut shown =
            ShownFiles { message, files: &files, prefix: self.prefix, content, images: Vec::new() };
        for feature in step.snapshot.features.iter().filter(|_| !files.is_empty()) {
            feature.show_files(step, self.permit, &mut shown).await?;
        }
        let ShownFiles { content, images, .. } = shown;
        // A picture may hold words too.
        let pictured = files.iter().find(|file| images.contains(&file.id));
        let outside = outside.or(pictured.map(|file| format!("the file {}", text::line(&file.name, 100))));
        step.tx
            .add_entry_from(&step.run, Some(message.id), &Body::User { content, images }, outside)
            .await
            .map(drop)
    }
}
