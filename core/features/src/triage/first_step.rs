//! Triage, as a run's first step. In shadow mode its advice is recorded and no more; on doubt, an
//! error or a time-out, the run goes on as it would have.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_config::{Mode, TriageConfig};
use baton_kernel::runtime::{Call, CallContext, Callable, Ending, Outcome, Permit, Runtime, Step, StepExit};
use baton_kernel::{people, run};
use baton_ports::classifier::{Advice, Question, Verdict};
use baton_protocol::Name;
use baton_store::{AdviceRecord, Cause, Decided, Decision, FiringId, Source};

use super::consult::{Payer, consult};
use super::questions;
use crate::routines;

/// A conversation that is still warm keeps its history, whatever the topic.
const COLD: Duration = Duration::from_secs(10 * 60);
const TOPIC_MESSAGES: u32 = 7;

pub struct Consultation {
    about: About,
    subject: Option<String>,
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

pub struct Consulted {
    consultation: Consultation,
    advice: Result<Advice, String>,
}

pub(super) async fn plan(step: &mut Step<'_>) -> Result<Option<Call>, StepExit> {
    let snapshot = step.snapshot.clone();
    let progress = &step.run.progress;
    let Some(config) = snapshot.fleet.triage.as_ref().filter(|_| progress.steps == 0 && !progress.briefed)
    else {
        return Ok(None);
    };
    let next = match step.run.cause {
        Cause::Routine { firing } => about_event(step, config, firing).await?,
        Cause::Addressed | Cause::ToOwner => about_message(step, config).await?,
        _ => None,
    };
    let payer = Payer { tags: step.tags(), priority: people::priority(&step.trigger), patient: false };
    let Some((about, mode, mut question)) = next else { return Ok(None) };
    let subject = match about {
        About::Wake(_) => {
            routines::of(step).map(|known| questions::routine_subject(&step.run.bot, &known.routine))
        }
        About::Route { .. } => snapshot.room_at(&step.thread.address).map(questions::room_subject),
        About::Topic => None,
    };
    if let Some(subject) = &subject {
        question = questions::with_corrections(step.tx, subject, question).await?;
    }
    Ok(Some(Box::new(Consultation { about, subject, mode, question, payer })))
}

type Next = Option<(About, Mode, Question)>;

/// Each question is asked once, even if a crash swallows its answer.
fn first_time(step: &mut Step<'_>, question: String, mode: Mode) -> bool {
    let asked = &mut step.run.progress.triaged;
    let first = mode != Mode::Off && !asked.contains(&question);
    asked.extend(first.then_some(question));
    first
}

async fn about_event(step: &mut Step<'_>, config: &TriageConfig, firing: FiringId) -> Result<Next, StepExit> {
    let Some(routine) = routines::of(step).map(|known| known.routine.clone()) else { return Ok(None) };
    let Some(examples) = &routine.triage else { return Ok(None) };
    for event in step.tx.decisions_of(firing).await? {
        if first_time(step, format!("wake/{}", event.id), config.wake) {
            let gist = questions::gist(&step.tx.payload(event.payload).await?.body);
            return Ok(Some((About::Wake(event), config.wake, questions::wake(&routine, examples, &gist))));
        }
    }
    Ok(None)
}

async fn about_message(step: &mut Step<'_>, config: &TriageConfig) -> Result<Next, StepExit> {
    let snapshot = step.snapshot.clone();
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
    match snapshot.room_at(&step.thread.address).filter(|_| unclaimed) {
        Some(room) if first_time(step, "route".to_owned(), config.route) => {
            let question = questions::route(&snapshot.fleet, room, step.trigger.requester.role, &text);
            let may_ignore = earlier.is_empty() && step.trigger.connection.is_some();
            Ok(Some((About::Route { may_ignore }, config.route, question)))
        }
        _ => Ok(None),
    }
}

#[async_trait]
impl Callable for Consultation {
    /// The advice may be that nobody answers.
    fn shows_work(&self) -> bool {
        false
    }

    async fn make(self: Box<Self>, runtime: &Arc<Runtime>, _: &CallContext) -> Box<dyn Outcome> {
        let advice = consult(runtime, &self.payer, &self.question).await;
        Box::new(Consulted { consultation: *self, advice })
    }
}

#[async_trait]
impl Outcome for Consulted {
    async fn record(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<(), StepExit> {
        record(step, self).await
    }
}

async fn record(step: &mut Step<'_>, consulted: &Consulted) -> Result<(), StepExit> {
    let Consulted { consultation: Consultation { about, subject, mode, .. }, advice } = consulted;
    let said = match advice {
        Ok(Advice { verdict: Verdict::Chosen(name), score }) => format!("{name} ({score:.2})"),
        Ok(Advice { verdict: Verdict::Nobody, score }) => {
            format!("{} ({score:.2})", if matches!(about, About::Topic) { "new" } else { "nobody" })
        }
        Ok(Advice { verdict: Verdict::Unsure, score }) => format!("unsure ({score:.2})"),
        Err(cause) => format!("no advice: {}", step.snapshot.scrub(cause)),
    };
    let verdict =
        advice.as_ref().ok().filter(|_| *mode == Mode::On).map_or(Verdict::Unsure, |it| it.verdict.clone());
    let (question, message, payload) = match about {
        About::Wake(event) => ("wake", None, Some(event.payload)),
        About::Route { .. } => ("route", step.trigger.message, None),
        About::Topic => ("topic", step.trigger.message, None),
    };
    let given = AdviceRecord {
        id: 0,
        run: step.run.id,
        question: question.to_owned(),
        verdict: said.clone(),
        followed: verdict != Verdict::Unsure,
        subject: subject.clone(),
        message,
        payload,
        created_at: step.tx.now(),
    };
    step.tx.add_advice(&given).await?;
    match (about, verdict) {
        (About::Wake(event), verdict) => {
            let mut event = event.clone();
            event.why +=
                &format!("; triage{}: {said}", if *mode == Mode::Shadow { ", in shadow mode" } else { "" });
            event.outcome = if verdict == Verdict::Nobody { Decided::Triaged } else { event.outcome };
            step.tx.save_decision(&event).await?;
        }
        (About::Topic, Verdict::Nobody) => step.run.progress.new_topic = true,
        (About::Route { .. }, Verdict::Chosen(bot)) => run::pass_to(step, Name::new(bot)).await?,
        // A second message from the person has not been judged, so it gets its answer.
        (About::Route { may_ignore: true }, Verdict::Nobody)
            if step.tx.inputs(step.run.id).await?.len() == 1 =>
        {
            step.tx.restart_thread(step.thread.id, step.thread.floor, None).await?;
            return Err(StepExit::End(Ending::Skipped("triage found that it is for no bot".to_owned())));
        }
        _ => {}
    }
    Ok(())
}
