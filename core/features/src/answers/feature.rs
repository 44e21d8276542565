//! Where answers meet the kernel.

use async_trait::async_trait;
use baton_config::{Evidence, ModelConfig};
use baton_kernel::runtime::{
    Builtin, Call, Feature, Instructions, OutputKind, Permit, ProposedCall, Step, StepExit,
};
use baton_ports::model::ToolChoice;
use baton_ports::tool::ToolOutput;
use baton_store::Result;

use super::lookup;
use super::tool::ANSWER;

const MENTION: &str = "To answer a question of fact, search with several differing queries at once, so as to \
find other viewpoints too, then browse the best pages. Reply only through `answer`, and say only what the \
numbered passages say; search snippets do not count. Say so where sources disagree or fall short. Write plain \
text without links: the source is added for you.";
const MENTION_WITHOUT_TOOLS: &str = "Say only what the numbered passages say, and end each sentence with the \
number of its passage, such as [3]. Say so where they disagree. Write plain text without links.";

pub struct AnswersFeature;

#[async_trait]
impl Feature for AnswersFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[ANSWER]
    }

    fn instruct(
        &self,
        _: &Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
        instructions: &mut Instructions,
    ) {
        let length = super::checked_length(permit.bot);
        instructions.ending = Some(match (permit.kind.output, permit.bot.evidence) {
            (OutputKind::Answer | OutputKind::Report, _) if !model.tools => {
                format!("{MENTION_WITHOUT_TOOLS} Keep to {length} characters.")
            }
            (OutputKind::Answer, Evidence::Always) => {
                format!("{MENTION} Keep to {length} characters. Every answer needs evidence.")
            }
            (OutputKind::Answer, _) => format!(
                "{MENTION} Keep to {length} characters. Small talk, and what was said in this thread, need no \
                 search and no passage."
            ),
            _ => return,
        });
    }

    async fn before_request(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
    ) -> Result<Option<Call>, StepExit> {
        super::prepare(step, permit, model).await
    }

    async fn tool_choice(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
    ) -> Result<Option<ToolChoice>> {
        Ok(super::choice(step, permit, model))
    }

    async fn on_output(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        proposed: ProposedCall<'_>,
        output: &mut ToolOutput,
    ) -> Result<bool, StepExit> {
        lookup::record(step, permit, &proposed.call.name, proposed.arguments, output).await?;
        Ok(false)
    }

    fn checks_text(&self, step: &Step<'_>, permit: &Permit<'_>) -> bool {
        super::is_checked(step, permit)
    }
}
