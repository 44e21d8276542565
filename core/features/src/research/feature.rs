//! Where research meets the kernel.

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_kernel::runtime::{Builtin, Feature, GrantFacts, Instructions, OutputKind, Permit, Step};
use baton_store::{Grant, Result, TaskEnding};

use super::panel::{self, PANEL};
use super::tool::RESEARCH;
use crate::tasks::{self, Telling};

const REPORT: &str = "Answer a question by splitting it into parts for a `panel` of helpers, then write one report \
through `answer`. Its `text` is Markdown with headings and without links. After each claim put the number of the \
quote in `evidence` that backs it, as in [2]; the helpers copied those from their pages. Say where sources disagree, \
and what stayed open. Its `summary` gives the finding in three sentences.";

pub struct ResearchFeature;

#[async_trait]
impl Feature for ResearchFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[RESEARCH, PANEL]
    }

    fn extend_grant(&self, facts: &GrantFacts<'_>, grant: &mut Grant) {
        // A panel cannot cite what it cannot open.
        if facts.lists("research") {
            grant.tools.extend(
                ["search", "browse"].into_iter().filter(|tool| facts.may_reach(tool)).map(str::to_owned),
            );
        }
    }

    fn instruct(
        &self,
        step: &Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
        instructions: &mut Instructions,
    ) {
        if model.tools && permit.kind.output == OutputKind::Report {
            // The quotes and the model's thinking share its output with the text.
            let (helpers, length) = (panel::largest(step, permit), model.max_output.min(20_000));
            instructions.ending = Some(format!(
                "{REPORT} Use {helpers} helpers, or fewer for a narrow question. Keep to {length} characters."
            ));
        }
    }

    async fn release(&self, step: &mut Step<'_>) -> Result<()> {
        // A panel works for its leader's run alone.
        let Some(panel) = step.run.progress.panel.clone().filter(|panel| !panel.over) else { return Ok(()) };
        for member in panel.first_round.into_iter().chain(panel.second_round) {
            if let Some(member) = step.tx.task(member).await? {
                tasks::end(step.tx, member, TaskEnding::Stopped, "its leader has ended", Telling::Done)
                    .await?;
            }
        }
        Ok(())
    }
}
