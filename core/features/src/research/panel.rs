//! `panel`: a research leader's helpers. They are ordinary tasks, and the call stays open, holding
//! no worker, until all have ended.

use std::collections::BTreeSet;

use baton_config::Effort;
use baton_kernel::context;
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, OutputKind, Permit, Refusal, Step, StepExit};
use baton_language::evidence;
use baton_ports::content::{Content, Origin, fence};
use baton_ports::{price, text};
use baton_protocol::Money;
use baton_store::{Owner, Panel, Task, TaskEnding, TaskId, TaskKind, ToolCall, Wait};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tasks;

const SMALLEST: usize = 2;
/// The leader's instructions, question and tools, in tokens at most.
const LEADER_TOKENS: u64 = 6000;
/// How much of a page stands in for a passage, when none matches the question well.
const OPENING_BYTES: usize = 600;
const BRIEF: &str = "Search, open the best pages, and reply with your findings in under 200 words. Give each \
finding its page's URL and a sentence copied exactly from that page.";
const CHALLENGE: &str = "These are the panel's findings. Challenge what conflicts with your own or looks \
wrong, opening pages if you must. Reply with corrections only, each with a URL and an exact quote.";
pub(super) const PANEL: Builtin = Builtin {
    goes_last: true,
    is_under_way: |step, call| {
        step.run.progress.panel.as_ref().is_some_and(|panel| !panel.over && panel.call == call.id)
    },
    ..Builtin::new(
        "panel",
        |_| spec(),
        |it| it.kind.output == OutputKind::Report,
        |step, permit, call, arguments| Box::pin(run(step, permit, call, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    questions: Vec<String>,
    #[serde(default)]
    challenge: bool,
}

pub(super) fn size(effort: Effort) -> usize {
    match effort {
        Effort::Low | Effort::Medium => 4,
        Effort::High => 16,
    }
}

/// The most helpers that this leader may have.
pub(super) fn largest(step: &Step<'_>, permit: &Permit<'_>) -> usize {
    tasks::own_task(step)
        .map(|task| task.brief.panel)
        .filter(|size| *size > 0)
        .unwrap_or(size(permit.bot.effort))
}

/// A panel has the tools that reach outside, and gives out no further work.
pub(super) fn tools(step: &Step<'_>, permit: &Permit<'_>) -> BTreeSet<String> {
    permit.grant.tools.iter().filter(|tool| step.snapshot.tools.contains_key(*tool)).cloned().collect()
}

fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "questions": { "type": "array", "items": { "type": "string" }, "description": "One per helper, each complete in itself" },
            "challenge": { "type": "boolean", "description": "Add a round in which they check each other" },
        },
        "required": ["questions"],
    });
    ("Have helpers research parts of the question in parallel, once. Gives their findings.", parameters)
}

async fn run(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    call: &ToolCall,
    arguments: Value,
) -> Result<Done, Refusal> {
    let Arguments { questions, challenge } = parse(arguments)?;
    let mut panel = match step.run.progress.panel.clone() {
        Some(panel) if panel.call == call.id && !panel.over => panel,
        Some(_) => return Err("The panel has met. Write the report with `answer`.".to_owned().into()),
        None => {
            let largest = largest(step, permit);
            if !(SMALLEST..=largest).contains(&questions.len())
                || questions.iter().any(|question| question.trim().is_empty())
            {
                return Err(format!("Give {SMALLEST} to {largest} questions.").into());
            }
            let briefs = questions.iter().map(|question| (format!("{question}\n\n{BRIEF}"), None)).collect();
            let first_round = convene(step, permit, briefs).await?;
            Panel { call: call.id.clone(), first_round, ..Panel::default() }
        }
    };
    step.run.progress.panel = Some(panel.clone());
    let room = context::room_for_results(&step.snapshot, permit.bot);
    let first = ended(step, &panel.first_round).await?;
    let finished: Vec<&Task> = first.iter().filter(|task| task.ending == Some(TaskEnding::Done)).collect();
    if challenge && panel.second_round.is_empty() && finished.len() >= SMALLEST {
        let all = fence("the panel", &findings(step, &first, &questions, room / 2).await?);
        let briefs = finished.iter().map(|task| (format!("{CHALLENGE}\n{all}"), Some(task.id))).collect();
        // With no tasks left to give out, the report is written without the second round.
        match convene(step, permit, briefs).await {
            Ok(second_round) => panel.second_round = second_round,
            Err(Refusal::Error(_)) => {}
            Err(exit) => return Err(exit),
        }
        step.run.progress.panel = Some(panel.clone());
    }
    let mut second = ended(step, &panel.second_round).await?;
    second.retain(|task| task.ending == Some(TaskEnding::Done));

    let mut report =
        findings(step, &first, &questions, if second.is_empty() { room } else { room * 2 / 3 }).await?;
    if !second.is_empty() {
        report += &format!("\n\nChallenges:\n{}", findings(step, &second, &[], room / 3).await?);
    }
    step.run.progress.panel = Some(Panel { over: true, ..panel });
    step.run.progress.checks.searched = true;
    Ok(Done::ok(Content::data(Origin::Tool("the panel".to_owned()), report)))
}

async fn convene(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    briefs: Vec<(String, Option<TaskId>)>,
) -> Result<Vec<TaskId>, Refusal> {
    let mut template =
        tasks::draft_task(step, TaskKind::Panelist, "", Owner::Helper(permit.bot.name.clone()));
    // The panel is one link of the chain, and must leave its leader time to write.
    template.depth = template.depth.min(step.snapshot.fleet.limits.depth);
    template.deadline = step.tx.now() + template.deadline.since(step.tx.now()) * 3 / 4;
    template.brief.tools = Some(tools(step, permit));
    template.brief.keep = report_money(step, permit);
    tasks::may_give_out(step, &template, briefs.len() as u32).await??;
    let mut members = Vec::new();
    for (goal, continues) in briefs {
        let mut member = Task { goal: step.snapshot.scrub(&goal), ..template.clone() };
        member.brief.continues = continues;
        let mut member = tasks::give_out(step, &member).await?;
        tasks::start(step.tx, &mut member).await?;
        members.push(member.id);
    }
    Ok(members)
}

/// What the helpers must leave unspent: the leader's report at its dearest, and half again for a
/// second attempt, whose prompt the provider will have counted.
fn report_money(step: &Step<'_>, permit: &Permit<'_>) -> Money {
    let Some(model) = step.snapshot.fleet.models.get(&permit.bot.model) else { return Money::ZERO };
    let prompt = LEADER_TOKENS + context::room_for_results(&step.snapshot, permit.bot) as u64;
    Money::from_nanos(price::worst_case(&model.price, prompt, model.max_output).nanos() / 2) * 3
}

/// The tasks, once all of them have ended.
async fn ended(step: &mut Step<'_>, members: &[TaskId]) -> Result<Vec<Task>, Refusal> {
    let mut tasks = Vec::new();
    for member in members {
        match step.tx.task(*member).await? {
            Some(task) if task.ending.is_none() => {
                return Err(StepExit::Wait(Wait::Tasks, task.deadline).into());
            }
            task => tasks.extend(task),
        }
    }
    Ok(tasks)
}

async fn findings(
    step: &mut Step<'_>,
    members: &[Task],
    questions: &[String],
    bytes: usize,
) -> Result<String, Refusal> {
    let share = bytes / members.len().max(1);
    let mut parts = Vec::new();
    for (index, member) in members.iter().enumerate() {
        let question = questions.get(index).map_or("", String::as_str);
        let mut found = member.result.clone().unwrap_or_default();
        if member.ending != Some(TaskEnding::Done) {
            found = format!("Unfinished: {}", text::line(&found, 120));
            // What it had opened before the money or the time ran out is still evidence.
            let pages = step.tx.pages_of(member.run.unwrap_or_default()).await?;
            let opening =
                || pages.first().map(|page| (page, text::clip(&page.text, OPENING_BYTES).into_owned()));
            if let Some((page, passage)) = evidence::best_passage(question, &pages).or_else(opening) {
                found += &format!("\nIt had opened {}, which says: {passage}", page.url);
            }
        }
        let part = format!("Helper {}. {}\n{found}", index + 1, text::line(question, 100));
        parts.push(text::clip(&part, share.saturating_sub(32)).into_owned());
    }
    Ok(parts.join("\n\n"))
}
