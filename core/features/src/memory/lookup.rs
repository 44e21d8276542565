//! What `recall` and `remember` need that cannot wait in a transaction: a text's meaning, and files in the workspace.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_kernel::runtime::{CallContext, Callable, Done, Outcome, Permit, Refusal, Runtime, Step, StepExit};
use baton_ports::computer::FileHit;
use baton_ports::outflow::Limits;
use baton_protocol::Name;
use baton_store::{ToolCall, keywords};
use futures::future::BoxFuture;
use serde_json::Value;

use super::search::Meaning;
use crate::computers;

/// More than are shown, since a rule may keep some from the bot.
const CANDIDATES: usize = 20;
/// An encoder that is still loading does not hold up a turn for longer.
const PATIENCE: Duration = Duration::from_secs(2);

/// The rest of the tool.
type Then =
    for<'a> fn(&'a mut Step<'_>, &'a Permit<'_>, Value, LookedUp) -> BoxFuture<'a, Result<Done, Refusal>>;

pub(super) struct Lookup {
    pub call: ToolCall,
    pub arguments: Value,
    pub text: String,
    /// Whose workspace is searched, if any.
    pub workspace: Option<(Name, Limits)>,
    pub then: Then,
}

#[derive(Clone, Default)]
pub(super) struct LookedUp {
    pub meaning: Option<Meaning>,
    pub files: Vec<FileHit>,
}

impl Lookup {
    /// Goes on within this step, if there is nothing to look up.
    pub async fn begin(self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Done, Refusal> {
        if self.workspace.is_some() || step.snapshot.encoder.is_some() {
            return Ok(Done::Needs(Box::new(self)));
        }
        (self.then)(step, permit, self.arguments, LookedUp::default()).await
    }
}

#[async_trait]
impl Callable for Lookup {
    async fn make(self: Box<Self>, runtime: &Arc<Runtime>, _: &CallContext) -> Box<dyn Outcome> {
        let mut found =
            LookedUp { meaning: Meaning::of(runtime, &self.text, PATIENCE).await, files: Vec::new() };
        // A file must have every word that it is searched for, so the common ones are left out.
        let words: Vec<&str> =
            self.text.split_whitespace().filter(|word| !keywords(word).is_empty()).collect();
        if let Some((bot, limits)) = self.workspace.as_ref().filter(|_| !words.is_empty()) {
            found.files = computers::search_files(runtime, bot, &words.join(" "), CANDIDATES, limits).await;
        }
        Box::new(Made(*self, found))
    }
}

struct Made(Lookup, LookedUp);

#[async_trait]
impl Outcome for Made {
    async fn record(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<(), StepExit> {
        let Self(Lookup { call, arguments, then, .. }, found) = self;
        let done = match then(step, permit, arguments.clone(), found.clone()).await {
            Ok(done) => done,
            Err(Refusal::Error(reason)) => Done::error(reason),
            Err(Refusal::Exit(exit)) => return Err(exit),
        };
        done.conclude(step, call).await.map(drop)
    }
}
