//! Where a run's last word goes.

use baton_store::Wait;

use super::stream::Stream;
use super::{Ending, Halt, Step};
use crate::gate::Pass;
use crate::grant::Serves;
use crate::model::Stop;
use crate::outbox::Speech;

pub(super) const DECLINED: &str = "the model declined to answer";
pub(super) const NO_ROOM: &str = "the model used up its max_output before it wrote an answer";

/// The model has written a final `text`, which may be empty. `Ok` means that the run goes on.
pub(super) async fn with_text(
    step: &mut Step<'_>,
    pass: &Pass<'_>,
    text: &str,
    stop: Stop,
    stream: Stream,
) -> Result<(), Halt> {
    let progress = &step.run.progress;
    let silent_by_choice = !progress.sent.is_empty() || progress.promised || step.is_telling();
    if text.is_empty() && (!silent_by_choice || stop != Stop::Finished) {
        return Err(Halt::failed(match stop {
            Stop::Refused => DECLINED,
            Stop::Length => NO_ROOM,
            Stop::Finished => "the model's reply was empty",
        }));
    }
    if pass.job.serves != Serves::Person {
        match stop {
            Stop::Length => {
                return Err(Halt::failed("the model used up its max_output before it had finished"));
            }
            Stop::Refused => return Err(Halt::failed(DECLINED)),
            Stop::Finished => {}
        }
        let last = Some(text).filter(|text| !text.is_empty()).or(progress.sent.last().map(String::as_str));
        step.run.progress.concluded =
            last.map(str::to_owned).or(step.run.progress.concluded.take()).or(Some(String::new()));
        step.run.progress.resting = true;
        return rest(step).await;
    }
    let last = progress.sent.last().cloned().unwrap_or_default();
    if text.is_empty() || progress.sent.iter().any(|sent| crate::text::same_words(text, sent)) {
        step.keep_promise(&last).await?;
        return Err(Halt::End(Ending::Done));
    }
    // A provider's filter may stop a reply in the middle of a sentence.
    let broke_off = stop == Stop::Length || (stop == Stop::Refused && text.ends_with(char::is_alphanumeric));
    let text = if broke_off { format!("{text}…") } else { text.to_owned() };
    step.keep_promise(&text).await?;
    step.say(step.within(&text, pass.bot.max_reply)).await?;
    stream.delivered(&text);
    Err(Halt::End(Ending::Done))
}

/// Posts a finished answer, or makes it the result of the run's task.
pub(crate) async fn deliver(step: &mut Step<'_>, pass: &Pass<'_>, speech: Speech) -> Result<Ending, Halt> {
    match pass.job.serves {
        Serves::Person => step.say(speech).await.map(|()| Ending::Done).map_err(Halt::from),
        Serves::Task | Serves::Parent | Serves::Routine => Ok(Ending::Result(speech.text)),
    }
}

/// A task's run that has had its last word still owes an account of the tasks that it gave out. It
/// goes on when there is news, and ends once there can be none.
pub(super) async fn rest(step: &mut Step<'_>) -> Result<(), Halt> {
    if !step.run.progress.resting {
        return Ok(());
    }
    if !step.tx.unread_inputs(step.run.id).await?.is_empty() {
        step.run.progress.resting = false;
        return Ok(());
    }
    let own = step.own_task().map(|task| task.id).unwrap_or_default();
    if let Some(next) = step.tx.open_children(own).await?.iter().map(|child| child.deadline).max() {
        return Err(Halt::Wait(Wait::Tasks, next));
    }
    match step.run.progress.concluded.take().filter(|result| !result.is_empty()) {
        Some(result) => Err(Halt::End(Ending::Result(result))),
        None => Err(Halt::failed("the model's reply was empty")),
    }
}
