//! The mention agent on a model without tools: code searches, and the reply quotes the best passage.
//! A model that small can get a fact-check backwards, so it does not get to reword the passage.

use std::sync::Arc;

use baton_config::Evidence;
use baton_store::{Body, ChargeId};
use serde_json::{Value, json};

use super::step::Scene;
use super::{Halt, Step, act, deliver};
use crate::builtin::answer;
use crate::gate::{Judge, Pass};
use crate::mention;
use crate::outbox::Speech;
use crate::runtime::Runtime;
use crate::tool::{Intent, Tool, ToolContext, ToolOutput};

const PAGES: usize = 3;

pub(crate) struct Lookup {
    search: Arc<dyn Tool>,
    browse: Arc<dyn Tool>,
    queries: Value,
    context: ToolContext,
    charge: Option<ChargeId>,
    judge: Judge,
}

pub(super) struct Found {
    lookup: Lookup,
    searched: ToolOutput,
    browsed: ToolOutput,
}

/// `None` for small talk, which the model answers.
pub(super) async fn plan(step: &mut Step<'_>, pass: &Pass<'_>) -> Result<Option<Lookup>, Halt> {
    let question = step.question().await?;
    let terms = mention::search_terms(&question);
    let tool = |name: &str| step.crew.tools.get(name).cloned();
    let (Some(search), Some(browse)) = (tool("search"), tool("browse")) else { return Ok(None) };
    if mention::is_small_talk(&question) && pass.bot.evidence == Evidence::AfterSearch {
        return Ok(None);
    }
    let queries = json!({ "queries": [terms] });
    let charge = act::reserve(step, &*search, "search", &queries).await?;
    let (context, judge) = (step.tool_context(pass, 2000).await?, Judge::of(step).await?);
    Ok(Some(Lookup { search, browse, queries, context, charge, judge }))
}

impl Lookup {
    pub(super) async fn make(self, runtime: &Runtime, scene: &Scene) -> Found {
        let searched = self.call(runtime, scene, &*self.search, self.queries.clone()).await;
        let urls: Vec<&String> = searched.links.iter().take(PAGES).collect();
        let browsed = match urls.is_empty() {
            true => ToolOutput::default(),
            false => self.call(runtime, scene, &*self.browse, json!({ "urls": urls })).await,
        };
        Found { lookup: self, searched, browsed }
    }

    async fn call(&self, runtime: &Runtime, scene: &Scene, tool: &dyn Tool, arguments: Value) -> ToolOutput {
        let intent = Intent::new(tool.spec().name, arguments.clone(), tool.effect());
        match self.judge.objection(&intent) {
            Some(objection) => ToolOutput::error(objection),
            None => act::invoke(runtime, scene, tool, &intent, arguments, &self.context).await,
        }
    }
}

pub(super) async fn record(step: &mut Step<'_>, pass: &Pass<'_>, found: Found) -> Result<(), Halt> {
    let Found { lookup, searched, browsed } = found;
    act::settle(step, lookup.charge, searched.cost).await?;
    if step.is_redirected().await? {
        return Ok(());
    }
    if let Some(failed) = [&searched, &browsed].into_iter().find(|output| output.is_error) {
        return Err(Halt::failed(crate::text::line(&failed.text, 300)));
    }
    let text = match mention::best_passage(&lookup.context.question, &browsed.pages) {
        Some((page, passage)) => {
            step.tx.add_page(step.run.id, page).await?;
            mention::compose(
                &format!("The best passage I found: “{passage}”"),
                Some(page),
                answer::shape(step, pass),
            )
            .text
        }
        None => "I searched, but found no page that answers this.".to_owned(),
    };
    let body = Body::Assistant { text: step.crew.scrub(&text), calls: Vec::new(), opaque: None };
    step.tx.add_entry(&step.run, None, &body).await?;
    Err(Halt::End(deliver(step, pass, Speech::plain(text)).await?))
}
