//! How well triage does on the operator's own examples, what it has advised, and people's corrections.

use baton_config::{Fleet, Role};
use baton_features::triage::questions::{NOBODY, TEXT_CHARS};
use baton_features::triage::{Payer, consult, questions};
use baton_kernel::error::{Error, Result};
use baton_ports::classifier::{Question, Verdict};
use baton_protocol::Name;
use baton_store::{AdviceRecord, Correction, Priority, Reader, RunId, Tags};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::engine::Engine;

/// How many parts the examples are held out in.
const FOLDS: usize = 5;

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
    pub id: i64,
    pub time: String,
    pub run: RunId,
    pub question: String,
    pub verdict: String,
    /// False in shadow mode, and on doubt.
    pub followed: bool,
    /// `room NAME` or `routine BOT/NAME`.
    pub subject: Option<String>,
    /// The message or event that it was about.
    pub text: String,
    /// What it can be corrected to.
    pub choices: Vec<String>,
    pub corrected: Option<String>,
}

impl Engine {
    /// Asks about each example with a fifth of them left out, that one included. A model as the back end is paid for each.
    pub async fn score_triage(&self) -> Result<Vec<TriageScore>> {
        self.require_admin()?;
        let fleet = self.fleet();
        if fleet.triage.is_none() {
            return Err(Error::invalid(
                "triage",
                "is not in fleet.yaml. Add `triage: { model: embedded }` and some examples",
            ));
        }
        let mut scores = Vec::new();
        for (subject, bot, question) in subjects(&fleet) {
            let question =
                questions::with_corrections(&mut self.runtime.store.read().await?, &subject, question)
                    .await?;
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
        let lists = whole.options.iter().map(|option| (&option.examples, option.name.as_str()));
        let mut labelled = Vec::new();
        for (examples, expected) in lists.chain([(&whole.nobody, NOBODY)]) {
            // An example often rewords the one beside it, which would flatter the score. So they go in twos.
            let together = if examples.len() >= 2 * FOLDS { 2 } else { 1 };
            labelled.extend(
                examples.iter().enumerate().map(|(index, text)| (index / together % FOLDS, text, expected)),
            );
        }
        let mut score = TriageScore { subject, examples: 0, right: 0, unsure: 0, mistakes: Vec::new() };
        for &(fold, text, expected) in &labelled {
            let is_kept =
                |example: &String| !labelled.iter().any(|(its, text, _)| *its == fold && *text == example);
            let mut question = Question { text: text.clone(), ..whole.clone() };
            question.nobody.retain(is_kept);
            question.options.iter_mut().for_each(|option| option.examples.retain(is_kept));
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
        let (mut reader, mut views) = (self.runtime.store.read().await?, Vec::new());
        for given in reader.advice(i64::MAX, page_size(limit)?).await? {
            views.push(view(&mut reader, &self.fleet(), given).await?);
        }
        Ok(views)
    }

    /// Makes its text an example of `choice` from now on. With none, it takes a correction back.
    pub async fn correct_advice(&self, id: i64, choice: Option<&str>) -> Result<AdviceView> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("correction").await?;
        let given = tx.advice(id, 1).await?.pop().filter(|given| given.id == id);
        let given = given
            .ok_or_else(|| Error::NotFound { field: "id", problem: format!("There is no advice {id}") })?;
        let (message, shown) = (given.message, view(&mut tx, &self.fleet(), given).await?);
        let subject = shown.subject.clone().unwrap_or_default();
        match choice.map(str::to_owned) {
            None => tx.delete_correction(id).await?,
            Some(choice) if shown.choices.contains(&choice) => {
                let text = shown.text.clone();
                tx.save_correction(&Correction {
                    advice: id,
                    subject: subject.clone(),
                    choice,
                    text,
                    message,
                })
                .await?;
            }
            Some(_) if shown.choices.is_empty() => {
                return Err(Error::invalid("id", "names advice that cannot be corrected"));
            }
            Some(_) => {
                return Err(Error::invalid("choice", format!("must be one of {}", shown.choices.join(", "))));
            }
        }
        tx.audit("triage.corrected", &self.caller.name, &subject, choice.unwrap_or("taken back")).await?;
        tx.commit().await?;
        Ok(AdviceView { corrected: choice.map(str::to_owned), ..shown })
    }
}

/// Each room and routine that triage is asked about, with the bot that pays for a score.
fn subjects(fleet: &Fleet) -> Vec<(String, &Name, Question)> {
    let rooms = fleet.rooms.values();
    let rooms =
        rooms.map(|it| (questions::room_subject(it), &it.lead, questions::route(fleet, it, Role::Admin, "")));
    let routines =
        fleet.bots.values().flat_map(|bot| bot.routines.iter().map(|routine| (&bot.name, routine)));
    let routines = routines.filter_map(|(bot, it)| {
        Some((questions::routine_subject(bot, it), bot, questions::wake(it, it.triage.as_ref()?, "")))
    });
    rooms.chain(routines).collect()
}

async fn view(reader: &mut Reader, fleet: &Fleet, given: AdviceRecord) -> Result<AdviceView> {
    let AdviceRecord { id, run, question, verdict, followed, subject, message, payload, created_at } = given;
    let whole = match (message, payload) {
        (Some(message), _) => reader.message(message).await?.text,
        (_, Some(payload)) => questions::gist(&reader.payload(payload).await?.body),
        _ => String::new(),
    };
    let text = baton_ports::text::line(&whole, TEXT_CHARS);
    let asked =
        subjects(fleet).into_iter().find(|(name, ..)| Some(name) == subject.as_ref() && !text.is_empty());
    let choices = asked
        .into_iter()
        .flat_map(|(.., it)| it.options.into_iter().map(|it| it.name).chain([NOBODY.to_owned()]));
    let (choices, corrected) =
        (choices.collect(), reader.correction(id).await?.map(|correction| correction.choice));
    Ok(AdviceView {
        id,
        time: created_at.to_string(),
        run,
        question,
        verdict,
        followed,
        subject,
        text,
        choices,
        corrected,
    })
}
