//! Runs, step by step: why each woke, what it was sent, what it called and what it cost.

use baton_kernel::activity::Place;
use baton_kernel::error::{Error, Result};
use baton_protocol::{Money, Name};
use baton_store::{
    Body, Cause, Charge, ChargeState, NewPrefix, Reader, Run, RunId, RunState, ToolCall, TriggerId,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::engine::Engine;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunView {
    pub id: RunId,
    #[schemars(with = "String")]
    pub bot: Name,
    pub state: RunState,
    /// Why it woke.
    pub why: String,
    /// Why it ended as it did, or what it is waiting for.
    pub note: Option<String>,
    pub trigger: TriggerId,
    pub parent: Option<RunId>,
    pub thread: Place,
    pub steps: u32,
    /// In dollars.
    pub cost: f64,
    /// RFC 3339.
    pub created: String,
    pub ended: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: RunView,
    /// As sent with its last request. For admins only.
    pub instructions: Option<String>,
    pub tools: Vec<String>,
    /// Who may read what it held, and what outside text it had read by its end.
    pub label: LabelView,
    pub timeline: Vec<RunStep>,
    /// The pages that it opened.
    pub pages: Vec<String>,
    /// The runs of the tasks that it gave out.
    pub children: Vec<RunView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LabelView {
    /// Such as `the members`, or a person's name. Absent until the run has begun.
    pub audience: Option<String>,
    /// The source of the first outside text in its conversation.
    pub outside: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RunStep {
    /// What was added to its prompt.
    Told {
        text: String,
    },
    /// The step before this one brought the first outside text, so the gate is stricter from here on.
    Outside {
        source: String,
    },
    /// A call that cost money, or could have.
    Charge {
        item: String,
        cost: f64,
        state: ChargeState,
        input_tokens: u64,
        cached_tokens: u64,
        output_tokens: u64,
        /// Why the request did not extend the one before it.
        new_prefix: Option<NewPrefix>,
    },
    Replied {
        text: String,
        calls: Vec<ToolCall>,
    },
    Result {
        call: String,
        text: String,
        is_error: bool,
    },
}

impl Engine {
    /// Newest first. `before` pages.
    pub async fn runs(
        &self,
        bot: Option<&str>,
        before: Option<RunId>,
        limit: Option<u32>,
    ) -> Result<Vec<RunView>> {
        let (limit, bot) = (page_size(limit)?, bot.map(Name::new));
        let mut reader = self.runtime.store.read().await?;
        let before = before.unwrap_or(RunId(i64::MAX));
        let runs = match self.member() {
            Some(person) => reader.runs_for(person, bot.as_ref(), before, limit).await?,
            None => reader.runs(bot.as_ref(), before, limit).await?,
        };
        Ok(views(&mut reader, &runs).await?)
    }

    pub async fn run(&self, id: RunId) -> Result<RunDetail> {
        let mut reader = self.runtime.store.read().await?;
        let run = match reader.run(id).await? {
            Some(run) if self.sees_trigger(&mut reader, run.trigger_id).await? => run,
            _ => return Err(Error::NotFound { field: "id", problem: format!("There is no run {id}") }),
        };
        let (requests, mut charges) = (reader.requests_of(id).await?, reader.charges_of(id).await?);
        let mut timeline = Vec::new();
        let mut pending = requests.iter().peekable();
        let (conversation, entries) =
            (reader.conversation(run.conversation).await?, reader.entries_of(&run).await?);
        let has_read = entries.last().is_some_and(|last| conversation.outside_entry <= last.id);
        let label = LabelView {
            audience: run.progress.venue.as_ref().map(|venue| venue.audience.to_string()),
            outside: conversation.outside.filter(|_| has_read),
        };
        for entry in entries {
            // Charges are in order too, so a tool's comes up just before the next request's.
            while let Some(request) = pending.next_if(|request| request.last_entry < entry.id) {
                let due = charges.extract_if(.., |charge| charge.id <= request.charge);
                timeline.extend(due.map(|charge| {
                    charged(request.new_prefix.filter(|_| charge.id == request.charge), charge)
                }));
            }
            timeline.push(match entry.body {
                Body::User { content, .. } => RunStep::Told { text: content.render() },
                Body::Assistant { text, calls, .. } => RunStep::Replied { text, calls },
                Body::ToolResult { call_id, content, is_error, .. } => {
                    RunStep::Result { call: call_id, text: content.render(), is_error }
                }
            });
            let source = label.outside.clone().filter(|_| entry.id == conversation.outside_entry);
            timeline.extend(source.map(|source| RunStep::Outside { source }));
        }
        let new_prefix =
            |charge: &Charge| requests.iter().find(|request| request.charge == charge.id)?.new_prefix;
        timeline.extend(charges.into_iter().map(|charge| charged(new_prefix(&charge), charge)));
        let instructions = match requests.last() {
            Some(request) if self.member().is_none() => Some(reader.head(&request.head).await?.instructions),
            _ => None,
        };
        let children = reader.children_of(id).await?;
        Ok(RunDetail {
            instructions,
            tools: run.granted.tools.iter().cloned().collect(),
            label,
            timeline,
            pages: reader.pages_of(id).await?.into_iter().map(|page| page.url).collect(),
            children: views(&mut reader, &children).await?,
            run: view(&mut reader, &run).await?,
        })
    }
}

fn charged(new_prefix: Option<NewPrefix>, charge: Charge) -> RunStep {
    let Charge { item, amount, state, input_tokens, cached_tokens, output_tokens, .. } = charge;
    RunStep::Charge {
        item,
        cost: amount.dollars(),
        state,
        input_tokens,
        cached_tokens,
        output_tokens,
        new_prefix,
    }
}

async fn views(reader: &mut Reader, runs: &[Run]) -> baton_store::Result<Vec<RunView>> {
    let mut views = Vec::new();
    for run in runs {
        views.push(view(reader, run).await?);
    }
    Ok(views)
}

async fn view(reader: &mut Reader, run: &Run) -> baton_store::Result<RunView> {
    let person = reader.trigger(run.trigger_id).await?.requester.name;
    let why = match &run.cause {
        Cause::Addressed => format!("{person} addressed it"),
        Cause::ToOwner => format!("{person} wrote, and it held the baton"),
        Cause::AlsoNamed => format!("{person} named it too"),
        Cause::Handoff { from } => format!("{from} handed it the baton"),
        Cause::Task { task } => format!("to work on task {task}"),
        Cause::Verify { task } => format!("to verify task {task}"),
        Cause::Routine { firing } => match reader.firing(*firing).await? {
            Some(firing) => format!("the routine {}: {}", firing.routine, firing.why),
            None => "a routine".to_owned(),
        },
        Cause::Compact => "to sum up a long conversation".to_owned(),
        Cause::Warm => format!("to warm the cache while {person} typed"),
        Cause::TaskEnded { task } => format!("task {task} ended"),
    };
    let charges =
        reader.charges_of(run.id).await?.into_iter().filter(|charge| charge.state != ChargeState::Reserved);
    Ok(RunView {
        id: run.id,
        bot: run.bot.clone(),
        state: run.state,
        why,
        note: run.reason.clone().or(run.waiting_for.map(|_| run.doing().to_owned())),
        trigger: run.trigger_id,
        parent: run.parent,
        cost: charges.map(|charge| charge.amount).sum::<Money>().dollars(),
        thread: Place::of(&reader.thread(run.thread).await?.address),
        steps: run.progress.steps,
        created: run.created_at.to_string(),
        ended: run.ended_at.map(|time| time.to_string()),
    })
}
