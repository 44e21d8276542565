//! What a run was asked, and what else stands in its thread.

use baton_kernel::runtime::Step;
use baton_language::evidence;
use baton_ports::content::{Content, Origin};
use baton_ports::text;
use baton_store::{Cause, Message, Result, Source};

use crate::tasks;

/// How much of a thread is read.
const THREAD_MESSAGES: u32 = 1000;
/// A message of this many bytes brings a text of its own, which may be what it asks about.
const PASTED: usize = 400;
/// A question with fewer keywords, such as "Is that true?", is about the message before it.
const STANDS_ALONE: usize = 2;
const RESTATED_CHARS: usize = 400;

pub struct Question {
    /// Every message that the run was given, so that "thanks" cannot hide the question before it.
    pub text: String,
    /// What people and bots said in the thread besides, oldest first.
    pub earlier: Vec<Message>,
    has_files: bool,
}

impl Question {
    pub async fn of(step: &mut Step<'_>) -> Result<Self> {
        let inputs = step.tx.inputs(step.run.id).await?;
        let mut asked: Vec<_> = inputs.iter().filter_map(|input| input.message).collect();
        if matches!(step.run.cause, Cause::Handoff { .. }) {
            asked.splice(..0, step.trigger.message);
        }
        let (mut texts, mut has_files) = (Vec::new(), false);
        for &id in &asked {
            texts.push(step.tx.message(id).await?.text);
            has_files |= !step.tx.files_of(id).await?.is_empty();
        }
        if texts.is_empty() || tasks::own_task(step).is_some() {
            texts.insert(0, step.question().await?);
        }
        let mut earlier = step.tx.thread_log(step.thread.id, step.thread.floor, THREAD_MESSAGES).await?;
        earlier.retain(|message| {
            matches!(message.source, Source::Person | Source::Bot) && !asked.contains(&message.id)
        });
        Ok(Self { text: texts.join("\n"), earlier, has_files })
    }

    /// The message that it makes no sense without, if any.
    pub fn refers_to(&self) -> Option<&str> {
        let before = self.earlier.last().map(|message| message.text.as_str());
        if self.subject().len() < STANDS_ALONE { before } else { None }
    }

    /// Its keywords, less those that only say what to do.
    pub fn subject(&self) -> Vec<String> {
        let mut keywords = evidence::keywords(&self.text);
        keywords.retain(|word| !evidence::doubts(word) && !evidence::asks_for_summary(word));
        keywords
    }

    pub fn restated(&self) -> Content {
        let asked = text::line(&self.text, RESTATED_CHARS);
        let Some(before) = self.refers_to() else { return format!("The question is: {asked}").into() };
        let before =
            Content::data(Origin::Other("the thread".to_owned()), text::line(before, RESTATED_CHARS));
        Content::from("The question is:").and(before).and(asked)
    }

    /// Whether there is anything that it could ask to have retold.
    pub fn has_material(&self) -> bool {
        !self.earlier.is_empty() || self.has_files || self.text.len() >= PASTED
    }
}
