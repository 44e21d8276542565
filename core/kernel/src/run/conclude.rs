//! Where a run's last word goes.

use baton_ports::model::Stop;
use baton_ports::text;

use super::stream::Stream;
use crate::outbox::Speech;
use crate::runtime::{Ending, Permit, Recipient, Step, StepExit};

pub(super) const DECLINED: &str = "the model declined to answer";
pub(super) const NO_ROOM: &str = "the model used up its max_output before it wrote an answer";

/// The model has written a final `text`, which may be empty.
pub(super) async fn with_text(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    text: &str,
    stop: Stop,
    stream: &Stream,
) -> Result<(), StepExit> {
    require_text(step, text, stop)?;
    if permit.kind.recipient != Recipient::Person {
        return Err(match stop {
            Stop::Length => StepExit::failed("the model used up its max_output before it had finished"),
            Stop::Refused => StepExit::failed(DECLINED),
            Stop::Finished => StepExit::End(Ending::Result(text.to_owned())),
        });
    }
    let progress = &step.run.progress;
    let last = progress.sent.last().cloned().unwrap_or_default();
    if text.is_empty() || progress.sent.iter().any(|sent| text::same_words(text, sent)) {
        announce_last_word(step, &last).await?;
        return Err(StepExit::End(Ending::Done));
    }
    // A provider's filter may stop a reply in the middle of a sentence.
    let broke_off = stop == Stop::Length || (stop == Stop::Refused && text.ends_with(char::is_alphanumeric));
    let text = if broke_off { format!("{text}…") } else { text.to_owned() };
    announce_last_word(step, &text).await?;
    step.say(step.within(&text, permit.bot.max_reply)).await?;
    stream.delivered(&text);
    Err(StepExit::End(Ending::Done))
}

/// Posts a finished answer, or makes it the run's result.
pub async fn deliver(step: &mut Step<'_>, permit: &Permit<'_>, speech: Speech) -> Result<Ending, StepExit> {
    match permit.kind.recipient {
        Recipient::Person => step.say(speech).await.map(|()| Ending::Done).map_err(StepExit::from),
        Recipient::Waiter | Recipient::Parent | Recipient::Log => Ok(Ending::Result(speech.text)),
    }
}

/// Fails a run whose final text is empty, unless it has reason to be silent.
pub fn require_text(step: &Step<'_>, text: &str, stop: Stop) -> Result<(), StepExit> {
    let progress = &step.run.progress;
    let silent_by_choice = !progress.sent.is_empty() || progress.promised || step.assignment.is_relay;
    if !text.is_empty() || (silent_by_choice && stop == Stop::Finished) {
        return Ok(());
    }
    Err(StepExit::failed(match stop {
        Stop::Refused => DECLINED,
        Stop::Length => NO_ROOM,
        Stop::Finished => "the model's reply was empty",
    }))
}

async fn announce_last_word(step: &mut Step<'_>, text: &str) -> baton_store::Result<()> {
    for feature in step.snapshot.features {
        feature.on_last_word(step, text).await?;
    }
    Ok(())
}
