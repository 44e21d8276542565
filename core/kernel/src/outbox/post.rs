//! A post as a way out. Platforms fetch its addresses to preview them, with nobody asked.

use async_trait::async_trait;
use baton_language::addresses;
use baton_store::{Audience, Error, Result, Run, ThreadId};

use super::Speech;
use crate::gate::{self, WayOut};
use crate::runtime::EngineTx;

pub(super) struct Post<'a> {
    pub speech: Speech,
    pub by: Writer<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Writer<'a> {
    Model(&'a Run),
    /// Code, which may quote a model: in an approval, a listing or a task's report.
    Fleet {
        thread: ThreadId,
        is_previewed: bool,
    },
    /// One of the operator's, filled in from an event.
    Template,
    Approver,
    /// Whoever wrote this message, which is posted a second time.
    Earlier(&'a baton_store::Message),
}

pub(super) struct Postable {
    pub speech: Speech,
    /// As in [`baton_store::Message::outside`].
    pub outside: Option<String>,
}

#[async_trait]
impl WayOut<EngineTx> for Post<'_> {
    type Passed = Postable;
    type Stop = Error;

    async fn check(self, tx: &mut EngineTx) -> Result<Postable> {
        let Self { mut speech, by } = self;
        speech.text = tx.snapshot.scrub(&speech.text);
        speech.choices = speech.choices.iter().map(|choice| tx.snapshot.scrub(choice)).collect();
        speech.subject = speech.subject.map(|subject| tx.snapshot.scrub(&subject));
        let (outside, vouched_in) = match by {
            Writer::Model(run) => {
                let outside = tx.outside_of(run.conversation).await?;
                let is_public = run.progress.venue.as_ref().is_some_and(|it| it.audience == Audience::Anyone);
                let is_threatened = outside.is_some() && !is_public;
                (outside, is_threatened.then_some(run.thread))
            }
            Writer::Fleet { thread, is_previewed } => {
                (Some("a report on other work".to_owned()), is_previewed.then_some(thread))
            }
            Writer::Earlier(said) => (said.outside.clone(), said.outside.as_ref().map(|_| said.thread)),
            Writer::Approver => (None, None),
            Writer::Template => (Some("an event".to_owned()), None),
        };
        if let Some(thread) = vouched_in {
            defuse(tx, thread, &mut speech).await?;
        }
        Ok(Postable { speech, outside })
    }
}

async fn defuse(tx: &mut EngineTx, thread: ThreadId, speech: &mut Speech) -> Result<()> {
    let texts: Vec<&str> = [&speech.text].into_iter().chain(&speech.choices).map(String::as_str).collect();
    let harmless = gate::addresses::harmless(tx, thread, &texts).await?;
    let is_harmless = |address: &str| harmless.contains(address) || addresses::is_bare_domain(address);
    let plain = |text: &str| addresses::defuse(text, is_harmless);
    speech.choices = speech.choices.iter().map(|choice| plain(choice)).collect();
    speech.text = if speech.markdown {
        addresses::defuse_markdown(&speech.text, is_harmless)
            .unwrap_or_else(|| addresses::as_code(&plain(&speech.text)))
    } else {
        plain(&speech.text)
    };
    Ok(())
}
