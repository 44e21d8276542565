//! `research`: makes a task of a question, for a leader and its panel.

use baton_config::Effort;
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, Permit, Refusal, Step};
use baton_store::{Owner, TaskKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::panel;
use crate::tasks;
use crate::tasks::delegate::{admit, launch};

pub(super) const RESEARCH: Builtin = Builtin {
    brings_news: false,
    ..Builtin::new(
        "research",
        |_| research_spec(),
        |it| it.may_promise() && it.lists("research"),
        |step, permit, _, arguments| Box::pin(research(step, permit, arguments)),
    )
};

#[derive(Deserialize)]
struct Research {
    question: String,
    effort: Option<String>,
    deadline: Option<String>,
}

fn research_spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "question": { "type": "string" },
            "effort": { "type": "string", "enum": ["low", "medium", "high"] },
            "deadline": { "type": "string" },
        },
        "required": ["question"],
    });
    ("Start a research panel. Its report, with checked sources, is posted here when it is ready.", parameters)
}

async fn research(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Research { question, effort, deadline } = parse(arguments)?;
    let effort = match effort.as_deref() {
        None => permit.bot.effort,
        Some("low") => Effort::Low,
        Some("medium") => Effort::Medium,
        Some("high") => Effort::High,
        Some(_) => return Err("`effort` is low, medium or high.".to_owned().into()),
    };
    let mut task =
        tasks::draft_task(step, TaskKind::Research, &question, Owner::Helper(permit.bot.name.clone()));
    task.brief.panel = panel::size(effort);
    task.brief.tools = Some(panel::tools(step, permit));
    if let Some(deadline) = deadline {
        task.deadline = tasks::deadline(&deadline, step.now())?;
    }
    admit(step, &task).await?;
    launch(step, &task, &[]).await
}
