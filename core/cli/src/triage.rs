//! `baton triage`: how it does on the operator's examples, and what it has advised.

use std::process::ExitCode;

use anyhow::Result;
use baton_server::TriageModes;
use baton_service::api::{AdviceView, TriageScore};
use clap::Args;
use reqwest::Method;
use serde::Serialize;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, line, table};

const RECENT: u32 = 20;
const TEXT_CHARS: usize = 80;

#[derive(Args)]
pub struct Triage {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Serialize)]
struct Report {
    scores: Vec<TriageScore>,
    advice: Vec<AdviceView>,
    modes: TriageModes,
}

impl Triage {
    pub async fn run(self) -> Result<ExitCode> {
        let report = Access::with(&self.flags, async |access| {
            let recent = [("limit", Some(RECENT.to_string()))];
            let scores = access
                .list(Method::POST, "/v1/triage/score", &[], "scores", async |engine| {
                    engine.score_triage().await
                })
                .await?;
            let advice = access
                .list(Method::GET, "/v1/triage/advice", &recent, "advice", async |engine| {
                    engine.advice(Some(RECENT)).await
                })
                .await?;
            let modes = access.get("/v1/triage", async |engine| Ok(TriageModes::of(&engine.fleet()))).await?;
            Ok(Report { scores, advice, modes })
        });
        self.output.show(&report.await?, |report| {
            [scores(&report.scores), advice(&report.advice), switches(&report.modes)].join("\n\n")
        })
    }
}

fn scores(scores: &[TriageScore]) -> String {
    let mut lines = Vec::new();
    for TriageScore { subject, examples, right, unsure, mistakes } in
        scores.iter().filter(|score| score.examples > 0)
    {
        lines.push(format!("{subject}: {right} of {examples} right, {unsure} unsure"));
        if !mistakes.is_empty() {
            let rows = mistakes.iter().map(|mistake| {
                [&mistake.expected, &mistake.got, &mistake.text].map(|cell| line(cell, TEXT_CHARS))
            });
            lines.extend(table(["EXPECTED", "GOT", "EXAMPLE"], rows).iter().map(|row| format!("    {row}")));
        }
    }
    if lines.is_empty() {
        return "There is nothing to score. Give `examples` to a room's bots, or `triage` to a routine."
            .to_owned();
    }
    lines.join("\n")
}

fn advice(advice: &[AdviceView]) -> String {
    if advice.is_empty() {
        return "It has not advised on a chat message yet.".to_owned();
    }
    let rows = advice.iter().map(|AdviceView { time, run, question, verdict, followed, .. }| {
        let followed = if *followed { "yes" } else { "no" };
        [time.clone(), run.to_string(), question.clone(), line(verdict, TEXT_CHARS), followed.to_owned()]
    });
    format!("Recent advice:\n{}", table(["TIME", "RUN", "QUESTION", "VERDICT", "FOLLOWED"], rows).join("\n"))
}

fn switches(modes: &TriageModes) -> String {
    let modes = [("wake", &modes.wake), ("route", &modes.route), ("topic", &modes.topic)];
    let stands = modes.map(|(decision, mode)| format!("{decision}: {mode}")).join(", ");
    match modes.iter().find(|(_, mode)| *mode != "on") {
        Some((decision, _)) => format!(
            "{stands}\nIn shadow, advice is recorded and not followed. To switch a decision on, set it under \
             `triage` in fleet.yaml, as in `{decision}: on`."
        ),
        None => stands,
    }
}
