//! How well triage does on the operator's own examples, and what it has advised.

use baton_config::{Examples, Role};
use baton_features::triage::{Payer, consult, questions};
use baton_kernel::error::{Error, Result};
use baton_ports::classifier::{Question, Verdict};
use baton_protocol::Name;
use baton_store::{Priority, RunId, Tags};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::engine::Engine;

const NOBODY: &str = "nobody";

/// One room's routing, or one routine's wakes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TriageScore {
    /// `room NAME` or `routine BOT/NAME`.
    pub subject: String,
    pub examples: usize,
    pub right: usize,
    /// The default route would have applied.
    pub unsure: usize,
    pub mistakes: Vec<Mistake>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mistake {
    pub text: String,
    pub expected: String,
    /// An option, `nobody`, `unsure`, or why there was no advice.
    pub got: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AdviceView {
    pub time: String,
    pub run: RunId,
    pub question: String,
    pub verdict: String,
    /// False in shadow mode, and on doubt.
    pub followed: bool,
}

impl Engine {
    /// Asks about each example with that example left out. A model as the back end is paid for each.
    pub async fn score_triage(&self) -> Result<Vec<TriageScore>> {
        self.require_admin()?;
        let fleet = self.fleet();
        if fleet.triage.is_none() {
            return Err(Error::invalid(
                "triage",
                "is not in fleet.yaml. Add `triage: { model: embedded }` and some examples",
            ));
        }
        let mut subjects = Vec::new();
        for room in fleet.rooms.values() {
            subjects.push((
                format!("room {}", room.name),
                &room.lead,
                questions::route(&fleet, room, Role::Admin, ""),
            ));
        }
        for bot in fleet.bots.values() {
            for routine in &bot.routines {
                let question =
                    routine.triage.as_ref().map(|examples: &Examples| questions::wake(routine, examples, ""));
                subjects.extend(
                    question.map(|question| {
                        (format!("routine {}/{}", bot.name, routine.name), &bot.name, question)
                    }),
                );
            }
        }
        let mut scores = Vec::new();
        for (subject, bot, question) in subjects {
            scores.push(self.score(subject, bot, &question).await);
        }
        Ok(scores)
    }

    async fn score(&self, subject: String, bot: &Name, whole: &Question) -> TriageScore {
        let tags = Tags {
            bot: bot.clone(),
            room: None,
            routine: None,
            person: None,
            trigger: None,
            run: None,
            connection: None,
        };
        let payer = Payer { tags, priority: Priority::Background, patient: true };
        let labelled = whole
            .options
            .iter()
            .flat_map(|option| option.examples.iter().map(|text| (text, option.name.as_str())));
        let mut score = TriageScore { subject, examples: 0, right: 0, unsure: 0, mistakes: Vec::new() };
        for (text, expected) in
            labelled.chain(whole.nobody.iter().map(|text| (text, NOBODY))).collect::<Vec<_>>()
        {
            let mut question = Question { text: text.clone(), ..whole.clone() };
            question.nobody.retain(|other| other != text);
            question.options.iter_mut().for_each(|option| option.examples.retain(|other| other != text));
            let got = match consult(&self.runtime, &payer, &question).await.map(|advice| advice.verdict) {
                Ok(Verdict::Chosen(name)) => name,
                Ok(Verdict::Nobody) => NOBODY.to_owned(),
                Ok(Verdict::Unsure) => "unsure".to_owned(),
                Err(cause) => format!("no advice: {cause}"),
            };
            score.examples += 1;
            score.unsure += usize::from(got == "unsure");
            if got == expected {
                score.right += 1
            } else {
                score.mistakes.push(Mistake { text: text.clone(), expected: expected.to_owned(), got })
            }
        }
        score
    }

    /// What triage has advised in real traffic, newest first.
    pub async fn advice(&self, limit: Option<u32>) -> Result<Vec<AdviceView>> {
        self.require_admin()?;
        let advice = self.runtime.store.read().await?.advice(page_size(limit)?).await?.into_iter();
        let view = |given: baton_store::AdviceRecord| {
            let (time, run, followed) = (given.created_at.to_string(), given.run, given.followed);
            AdviceView { time, run, question: given.question, verdict: given.verdict, followed }
        };
        Ok(advice.map(view).collect())
    }
}
