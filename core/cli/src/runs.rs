//! `baton runs`: the list, and one run step by step.

use std::process::ExitCode;

use anyhow::Result;
use baton_service::api::{ChargeState, RunDetail, RunId, RunStep, RunView};
use clap::Args;
use reqwest::Method;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, Paging, line, money, table};

const WHY_CHARS: usize = 100;

#[derive(Args)]
pub struct Runs {
    /// Show this run, step by step
    id: Option<i64>,
    /// List only this bot's
    #[arg(long, env = "BATON_BOT", value_name = "NAME")]
    bot: Option<String>,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

impl Runs {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { id, bot, paging, output, flags } = self;
        if let Some(id) = id {
            let run = Access::with(&flags, async |access| {
                access.get(&format!("/v1/runs/{id}"), async |engine| engine.run(RunId(id)).await).await
            });
            return output.show(&run.await?, story);
        }
        let mut query = paging.query();
        query.push(("bot", bot.clone()));
        let runs = Access::with(&flags, async |access| {
            access
                .list(Method::GET, "/v1/runs", &query, "runs", async |engine| {
                    engine.runs(bot.as_deref(), paging.before.map(RunId), Some(paging.limit)).await
                })
                .await
        });
        output.show(&runs.await?, |runs| list(runs) + paging.hint(runs.iter().map(|run| run.id.0)).as_str())
    }
}

fn list(runs: &[RunView]) -> String {
    if runs.is_empty() {
        return "No runs.".to_owned();
    }
    let rows = runs.iter().map(|run| {
        let note = run.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        [
            run.id.to_string(),
            run.created.clone(),
            run.bot.to_string(),
            run.state.word().to_owned(),
            run.steps.to_string(),
            money(run.cost),
            line(&format!("{}{note}", run.why), WHY_CHARS),
        ]
    });
    table(["ID", "TIME", "BOT", "STATE", "STEPS", "COST", "WHY"], rows).join("\n")
}

fn story(detail: &RunDetail) -> String {
    let RunDetail { run, instructions, tools, label, timeline, pages, children } = detail;
    let note = run.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    let thread = run.thread.thread.as_ref().map(|thread| format!(", thread {thread}")).unwrap_or_default();
    let ended = run.ended.as_ref().map(|ended| format!(" to {ended}")).unwrap_or_default();
    let mut head = vec![
        format!("Run {} of {}: {}{note}", run.id, run.bot, run.state.word()),
        format!("Why: {}", run.why),
        format!("Where: {} {}{thread}", run.thread.platform, run.thread.to),
        format!("When: {}{ended}", run.created),
        format!("Cost: {}", money(run.cost)),
    ];
    head.extend(label.audience.as_ref().map(|audience| format!("Readable by: {audience}")));
    head.push(format!("Outside text: {}", label.outside.as_deref().unwrap_or("none")));
    head.extend(run.parent.map(|parent| format!("Parent: run {parent}")));
    head.extend((!tools.is_empty()).then(|| format!("Tools: {}", tools.join(", "))));

    let mut parts = vec![head.iter().map(|text| line(text, usize::MAX)).collect::<Vec<_>>().join("\n")];
    parts.extend(instructions.as_ref().map(|text| quoted("Instructions", text)));
    for step in timeline {
        parts.extend(told(step, timeline));
    }
    parts.extend((!pages.is_empty()).then(|| quoted("Pages opened", &pages.join("\n"))));
    parts.extend((!children.is_empty()).then(|| quoted("Runs that it set off", &list(children))));
    parts.join("\n\n")
}

fn told(step: &RunStep, timeline: &[RunStep]) -> Vec<String> {
    match step {
        RunStep::Told { text } => vec![quoted("Was sent", text)],
        RunStep::Outside { source } => vec![quoted("From here on it has read outside text", source)],
        RunStep::Replied { text, calls } => {
            let said = (!text.is_empty() || calls.is_empty()).then(|| quoted("Replied", text));
            let called = calls.iter().map(|call| quoted(&format!("Called {}", call.name), &call.arguments));
            said.into_iter().chain(called).collect()
        }
        RunStep::Result { call, text, is_error } => {
            let tool = timeline.iter().find_map(|step| match step {
                RunStep::Replied { calls, .. } => calls.iter().find(|made| made.id == *call),
                _ => None,
            });
            let (kind, tool) =
                (if *is_error { "Error" } else { "Result" }, tool.map_or(call, |tool| &tool.name));
            vec![quoted(&format!("{kind} of {tool}"), text)]
        }
        RunStep::Charge { item, cost, state, input_tokens, cached_tokens, output_tokens, new_prefix } => {
            let verb = match state {
                ChargeState::Reserved => "Reserved",
                ChargeState::Settled => "Paid",
                ChargeState::Estimated => "Paid an estimated",
            };
            let mut parts = vec![format!("{verb} {} for {item}", money(*cost))];
            if *input_tokens > 0 || *output_tokens > 0 {
                parts.push(format!("{input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out"));
            }
            parts.extend(new_prefix.map(|why| format!("new prefix: {}", why.word())));
            vec![parts.join("; ")]
        }
    }
}

/// Indented, so that no text can pass for a step.
fn quoted(heading: &str, text: &str) -> String {
    let lines = text.lines().map(|line| format!("\n    {line}"));
    format!("{}:{}", line(heading, usize::MAX), lines.collect::<String>())
}
