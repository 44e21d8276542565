//! Giving a call its result.

use baton_ports::content::Content;
use baton_ports::tool::{Image, ToolContext};
use baton_store::MessageId;
use baton_store::{Body, Result, ToolCall};

use super::unposted;
use crate::context;
use crate::runtime::{Call, Done, Permit, Recipient, Step, StepExit};

/// In one call's result.
const MAX_IMAGES: usize = 4;

impl Step<'_> {
    /// Tells the model why one of its calls was not made.
    pub async fn refuse(&mut self, call: &ToolCall, reason: String) -> Result<()> {
        self.resolve(call, Err(reason.into())).await
    }

    /// Gives one of the model's calls its result.
    async fn resolve(&mut self, call: &ToolCall, result: Result<Content, Content>) -> Result<()> {
        self.resolve_from(call, result, &[], None, None).await
    }

    /// `source` names the outside text in it better than the tool's name does.
    pub(super) async fn resolve_from(
        &mut self,
        call: &ToolCall,
        result: Result<Content, Content>,
        shown: &[Image],
        source: Option<String>,
        quoted: Option<MessageId>,
    ) -> Result<()> {
        let mut images = Vec::new();
        for image in shown.iter().filter(|image| context::is_showable(&image.bytes)).take(MAX_IMAGES) {
            images.push(self.tx.add_picture(&self.run, &image.bytes).await?);
        }
        self.run.progress.calls.retain(|open| open.id != call.id);
        self.run.progress.started.retain(|id| *id != call.id);
        for feature in self.snapshot.features {
            feature.on_result(self, call).await?;
        }
        let is_error = result.is_err();
        let mut content = result.unwrap_or_else(|error| error).map_text(|text| self.snapshot.scrub(text));
        unposted::note_in(&mut content, is_error, &mut self.run.progress);
        let body = Body::ToolResult { call_id: call.id.clone(), content, is_error, images };
        let source = source.map(|source| self.snapshot.scrub(&source));
        self.tx.add_entry_from(&self.run, quoted, &body, source).await.map(drop)
    }

    pub async fn tool_context(&mut self, permit: &Permit<'_>, max_text: usize) -> Result<ToolContext> {
        Ok(ToolContext {
            bot: self.run.bot.clone(),
            run: self.run.id,
            is_helper: permit.kind.recipient == Recipient::Parent,
            person: self.trigger.requester.person.clone(),
            role: self.role(),
            question: self.question().await?,
            max_text,
            limits: baton_ports::outflow::Limits::default(),
        })
    }
}

impl Done {
    /// Gives the call its result, and ends the run if it is to end. If another call must come first, it gives that.
    pub async fn conclude(self, step: &mut Step<'_>, call: &ToolCall) -> Result<Option<Call>, StepExit> {
        match self {
            Self::Ok(result) => step.resolve(call, Ok(result)).await?,
            Self::Quote(result, message) => {
                step.resolve_from(call, Ok(result), &[], None, Some(message)).await?
            }
            Self::Error(reason) => step.resolve(call, Err(reason)).await?,
            Self::End(result, ending) => {
                step.resolve(call, Ok(result.into())).await?;
                return Err(StepExit::End(ending));
            }
            Self::Needs(first) => return Ok(Some(first)),
        }
        Ok(None)
    }
}
