//! The part of a `recall` that searches the bot's workspace, which cannot wait in a transaction.

use baton_ports::outflow::Limits;
use std::sync::Arc;

use async_trait::async_trait;
use baton_kernel::runtime::{CallContext, Callable, Outcome, Permit, Runtime, Step, StepExit};
use baton_ports::computer::FileHit;
use baton_protocol::Name;
use baton_store::{ToolCall, keywords};

use super::recall;
use crate::computers;

/// More than are shown, since a rule may keep some from the bot.
const CANDIDATES: usize = 20;

pub struct WorkspaceSearch {
    pub call: ToolCall,
    pub bot: Name,
    pub query: String,
    pub limits: Limits,
    pub found: Vec<FileHit>,
}

#[async_trait]
impl Callable for WorkspaceSearch {
    async fn make(mut self: Box<Self>, runtime: &Arc<Runtime>, _: &CallContext) -> Box<dyn Outcome> {
        // A file must have every word that it is searched for, so the common ones are left out.
        let words: Vec<&str> =
            self.query.split_whitespace().filter(|word| !keywords(word).is_empty()).collect();
        if !words.is_empty() {
            self.found =
                computers::search_files(runtime, &self.bot, &words.join(" "), CANDIDATES, &self.limits).await;
        }
        self
    }
}

#[async_trait]
impl Outcome for WorkspaceSearch {
    async fn record(self: Box<Self>, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<(), StepExit> {
        recall::searched(step, permit, *self).await
    }
}
