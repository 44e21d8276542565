//! Triage, as a run's first step. In shadow mode its advice is recorded and no more; on doubt, an
//! error or a time-out, the run goes on as it would have.

use std::sync::Arc;
use std::time::Duration;

use baton_config::{Mode, TriageConfig};
use baton_protocol::Name;
use baton_store::{Cause, Decided, Decision, FiringId, Source};

use super::{Call, Ending, Halt, Step, begin};
use crate::people;
use crate::runtime::Runtime;
use crate::triage::{Advice, Payer, Question, Verdict, consult, questions};

/// A conversation that is still warm keeps its history, whatever the topic.
const COLD: Duration = Duration::from_secs(10 * 60);
const TOPIC_MESSAGES: u32 = 7;

pub(crate) struct Screening {
    about: About,
    mode: Mode,
    question: Question,
    payer: Payer,
}

enum About {
    Wake(Decision),
    /// With `may_ignore`, nobody has addressed a bot in this thread.
    Route {
        may_ignore: bool,
    },
    Topic,
}

pub(super) struct Screened {
    screening: Screening,
    advice: Result<Advice, String>,
}

pub(super) async fn plan(step: &mut Step<'_>) -> Result<Option<Call>, Halt> {
    let crew = step.crew.clone();
    let progress = &step.run.progress;
    let Some(config) = crew.fleet.triage.as_ref().filter(|_| progress.steps == 0 && !progress.briefed) else {
        return Ok(None);
    };
    let next = match step.run.cause {
        Cause::Routine { firing } => about_event(step, config, firing).await?,
        Cause::Addressed | Cause::ToOwner => about_message(step, config).await?,
        _ => None,
    };
    let payer = Payer { tags: step.tags(), priority: people::priority(&step.trigger), patient: false };
    Ok(next.map(|(about, mode, question)| Call::Triage(Box::new(Screening { about, mode, question, payer }))))
}

type Next = Option<(About, Mode, Question)>;

/// Each question is asked once, even if a crash swallows its answer.
fn first_time(step: &mut Step<'_>, question: String, mode: Mode) -> bool {
    let asked = &mut step.run.progress.triaged;
    let first = mode != Mode::Off && !asked.contains(&question);
    asked.extend(first.then_some(question));
    first
}

async fn about_event(step: &mut Step<'_>, config: &TriageConfig, firing: FiringId) -> Result<Next, Halt> {
    let Some(routine) = step.routine.as_ref().map(|known| known.routine.clone()) else { return Ok(None) };
    let Some(examples) = &routine.triage else { return Ok(None) };
    for event in step.tx.decisions_of(firing).await? {
        if first_time(step, format!("wake/{}", event.id), config.wake) {
            let gist = questions::gist(&step.tx.payload(event.payload).await?.body);
            return Ok(Some((About::Wake(event), config.wake, questions::wake(&routine, examples, &gist))));
        }
    }
    Ok(None)
}

async fn about_message(step: &mut Step<'_>, config: &TriageConfig) -> Result<Next, Halt> {
    let crew = step.crew.clone();
    let mut earlier = step.tx.latest_messages(&step.thread, TOPIC_MESSAGES).await?;
    earlier.retain(|message| Some(message.id) < step.trigger.message);
    let answered = earlier.iter().any(|message| message.source == Source::Bot);
    let cold = earlier.first().is_some_and(|last| step.tx.now().since(last.sent_at) >= COLD);
    let text = step.question().await?;
    if answered && cold && first_time(step, "topic".to_owned(), config.topic) {
        let question = questions::topic(earlier.iter().map(|message| message.text.as_str()), &text);
        return Ok(Some((About::Topic, config.topic, question)));
    }
    let unclaimed = step.run.cause == Cause::ToOwner && (!answered || step.run.progress.new_topic);
    match crew.room_at(&step.thread.address).filter(|_| unclaimed) {
        Some(room) if first_time(step, "route".to_owned(), config.route) => {
            let question = questions::route(&crew.fleet, room, step.trigger.requester.role, &text);
            let may_ignore = earlier.is_empty() && step.trigger.connection.is_some();
            Ok(Some((About::Route { may_ignore }, config.route, question)))
        }
        _ => Ok(None),
    }
}

impl Screening {
    pub(super) async fn make(self, runtime: &Arc<Runtime>) -> Screened {
        let advice = consult(runtime, &self.payer, &self.question).await;
        Screened { screening: self, advice }
    }
}

pub(super) async fn record(step: &mut Step<'_>, screened: Screened) -> Result<(), Halt> {
    let Screened { screening: Screening { about, mode, .. }, advice } = screened;
    let said = match &advice {
        Ok(Advice { verdict: Verdict::Chosen(name), score }) => format!("{name} ({score:.2})"),
        Ok(Advice { verdict: Verdict::Nobody, score }) => {
            format!("{} ({score:.2})", if matches!(about, About::Topic) { "new" } else { "nobody" })
        }
        Ok(Advice { verdict: Verdict::Unsure, score }) => format!("unsure ({score:.2})"),
        Err(cause) => format!("no advice: {}", step.crew.scrub(cause)),
    };
    let verdict = advice.ok().filter(|_| mode == Mode::On).map_or(Verdict::Unsure, |advice| advice.verdict);
    let question = match about {
        About::Wake(_) => "wake",
        About::Route { .. } => "route",
        About::Topic => "topic",
    };
    step.tx.add_advice(step.run.id, question, &said, verdict != Verdict::Unsure).await?;
    match (about, verdict) {
        (About::Wake(mut event), verdict) => {
            event.why +=
                &format!("; triage{}: {said}", if mode == Mode::Shadow { ", in shadow mode" } else { "" });
            event.outcome = if verdict == Verdict::Nobody { Decided::Triaged } else { event.outcome };
            step.tx.save_decision(&event).await?;
        }
        (About::Topic, Verdict::Nobody) => step.run.progress.new_topic = true,
        (About::Route { .. }, Verdict::Chosen(bot)) => begin::pass_to(step, Name::new(bot)).await?,
        // A second message from the person has not been judged, so it gets its answer.
        (About::Route { may_ignore: true }, Verdict::Nobody)
            if step.tx.inputs(step.run.id).await?.len() == 1 =>
        {
            step.tx.restart_thread(step.thread.id, step.thread.floor, None).await?;
            return Err(Halt::End(Ending::Skipped("triage found that it is for no bot".to_owned())));
        }
        _ => {}
    }
    Ok(())
}
