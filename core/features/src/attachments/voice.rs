//! Transcripts. That of a voice note joins its message's text. It comes long after the message was routed, so
//! it is never taken for a command, and never approves anything.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_kernel::runtime::{Call, CallContext, Callable, Ending, Outcome, Permit, Runtime, Step, StepExit};
use baton_kernel::{inbox, ledger, policy};
use baton_ports::files::{Sound, Transcriber};
use baton_protocol::Money;
use baton_store::{ChargeId, FileInfo, FileKind, NewReading, Tokens};

pub(super) const OFF: &str =
    "listening is turned off. An admin can turn it on with `transcription: embedded` in fleet.yaml";
/// Each file is told of once.
const TOLD_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What the reader has just decoded. If the run has to wait for money, it is decoded again.
#[derive(Clone)]
pub(super) struct Recording {
    pub file: FileInfo,
    pub sound: Sound,
}

struct Listening {
    transcriber: Arc<dyn Transcriber>,
    recording: Recording,
    charge: ChargeId,
    price: Money,
}

struct Heard(Listening, Result<String, String>);

pub(super) async fn plan(step: &mut Step<'_>) -> Result<Option<Call>, StepExit> {
    let Some(recording) = step.state.remove::<Recording>() else { return Ok(None) };
    let snapshot = step.snapshot.clone();
    let Some((transcriber, config)) = snapshot.transcriber.clone().zip(snapshot.fleet.transcription.as_ref())
    else {
        return Ok(None);
    };
    let minutes = recording.sound.duration().as_secs_f64().ceil() / 60.0;
    let price = Money::from_dollars(config.per_minute.dollars() * minutes);
    let charge = policy::reserve(step, &format!("speech:{}", config.model.name), price, price).await?;
    Ok(Some(Box::new(Listening { transcriber, recording, charge, price })))
}

#[async_trait]
impl Callable for Listening {
    async fn make(self: Box<Self>, _: &Arc<Runtime>, _: &CallContext) -> Box<dyn Outcome> {
        let transcript = self.transcriber.transcribe(&self.recording.sound).await;
        Box::new(Heard(*self, transcript))
    }
}

#[async_trait]
impl Outcome for Heard {
    async fn record(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<(), StepExit> {
        let Self(Listening { recording: Recording { file, sound }, charge, price, .. }, transcript) = self;
        let cost = if transcript.is_ok() { *price } else { Money::ZERO };
        ledger::settle(step.tx, *charge, Some(cost), Tokens::default()).await?;
        let longest = || format!("cut after {} minutes at most", Sound::LONGEST.as_secs() / 60);
        let (text, remark) =
            match transcript.as_ref().map(|text| step.snapshot.scrub(text.replace('\0', "").trim())) {
                Ok(text) if text.is_empty() => (None, Some("no words could be made out".to_owned())),
                Ok(text) => (Some(text), sound.cut.map(|_| longest())),
                Err(why) => (None, Some(step.snapshot.scrub(why.trim_end_matches('.')))),
            };
        let new = NewReading { text: text.as_deref(), picture: None, remark: remark.as_deref() };
        if step.tx.add_reading(file.id, new).await?
            && let (FileKind::Voice, Some(transcript)) = (file.kind, text)
        {
            let typed = step.tx.message(file.message).await?.text;
            step.tx.edit_message(file.message, &inbox::with_transcript(&typed, &transcript)).await?;
        }
        Ok(())
    }
}

/// Code tells the sender, since a model might pretend to have heard. With nothing else to go on, none is called.
pub(super) async fn tell_if_unheard(step: &mut Step<'_>, files: &[FileInfo]) -> Result<(), StepExit> {
    if files.iter().all(|file| file.kind != FileKind::Voice) {
        return Ok(());
    }
    let (inputs, mut has_more) = (step.tx.unread_inputs(step.run.id).await?, step.run.progress.steps > 0);
    let mut is_unheard = false;
    for input in inputs {
        let Some(message) = input.message else { return Ok(()) };
        has_more |= !step.tx.message(message).await?.text.is_empty();
        for file in files.iter().filter(|file| file.message == message) {
            let read = step.tx.readout(file.id).await?.filter(|read| read.text.is_none());
            let why = file.problem.clone().or(read.and_then(|read| read.remark));
            let Some(why) = why.filter(|_| file.kind == FileKind::Voice) else {
                has_more = true;
                continue;
            };
            is_unheard = true;
            if step.tx.mark(&format!("told-unheard/{}", file.id), TOLD_FOR).await? {
                step.notice(&format!("That voice note was not heard: {why}. Please type it.")).await?;
            }
        }
    }
    if is_unheard && !has_more {
        return Err(StepExit::End(Ending::Skipped("its voice note was not heard".to_owned())));
    }
    Ok(())
}
