//! Code's own calls to `search` and `browse`, for a model that does not make them.

use baton_kernel::gate::addresses;
use baton_kernel::run;
use baton_kernel::runtime::{Call, Permit, Step, StepExit};
use baton_language::evidence;
use baton_ports::tool::ToolOutput;
use baton_store::Voucher;
use baton_store::{Body, Lookup, ToolCall};
use serde_json::{Value, json};

use super::question::Question;
use super::{passages, verdict};

const PAGES: usize = 3;
/// Starts the id of each call that code makes.
const OWN_CALL: &str = "baton";

/// Has code open pages before the model's next request. It does so once for a question.
pub(super) fn order(step: &mut Step<'_>) {
    let lookup = &mut step.run.progress.checks.lookup;
    if *lookup == Lookup::NotOrdered {
        *lookup = Lookup::Search;
    }
}

pub fn is_own(call: &ToolCall) -> bool {
    call.id.starts_with(OWN_CALL)
}

/// Notes what a call to `search` or `browse` came to, and rewrites its text for a run that can cite. A small
/// model is spared a search's snippets, which are no evidence, and is shown the best pages instead.
pub(super) async fn record(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    tool: &str,
    arguments: &Value,
    output: &mut ToolOutput,
) -> Result<(), StepExit> {
    if !["search", "browse"].contains(&tool) {
        return Ok(());
    }
    let checks = &mut step.run.progress.checks;
    (checks.searched, checks.tool_failed) = (true, output.is_error);
    if !super::can_answer(&permit.grant) {
        return Ok(());
    }
    if tool == "browse" {
        checks.links.clear();
        checks.has_new_pages |= !output.pages.is_empty();
        output.text = passages::number(step, &output.text, &output.pages).await?;
    } else if !output.links.is_empty() {
        checks.links = output.links.iter().take(PAGES).cloned().collect();
        let queries = arguments["queries"].as_array().into_iter().flatten().filter_map(Value::as_str);
        checks.queries = step.snapshot.scrub(&queries.collect::<Vec<_>>().join(" "));
        if step.snapshot.is_small(permit.bot) && permit.grant.tools.contains("browse") {
            checks.lookup = Lookup::Browse;
            output.text = format!("{} results.", output.links.len());
        }
    }
    Ok(())
}

/// The next of code's calls, if a lookup is under way.
pub(super) async fn plan(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<Call>, StepExit> {
    while let Some((name, arguments)) = next_call(step).await? {
        let id = format!("{OWN_CALL}-{}-{}-{name}", step.run.id, step.run.progress.steps);
        let calls = vec![ToolCall { id, name: name.to_owned(), arguments: arguments.to_string() }];
        let body = Body::Assistant { text: String::new(), calls: calls.clone(), opaque: None };
        step.tx.add_entry(&step.run, None, &body).await?;
        // Until a result says otherwise, since a rule may refuse the call.
        (step.run.progress.calls, step.run.progress.checks.tool_failed) = (calls, true);
        if let Some(call) = run::plan_calls(step, permit).await? {
            return Ok(Some(call));
        }
    }
    // There is nothing for the model to write from.
    if step.run.progress.checks.lookup == Lookup::Done && step.tx.pages_of(step.run.id).await?.is_empty() {
        return Err(StepExit::End(verdict::nothing_found(step, permit).await?));
    }
    Ok(None)
}

async fn next_call(step: &mut Step<'_>) -> Result<Option<(&'static str, Value)>, StepExit> {
    let stage = step.run.progress.checks.lookup;
    if matches!(stage, Lookup::NotOrdered | Lookup::Done) {
        return Ok(None);
    }
    let question = Question::of(step).await?;
    let mut urls = Vec::new();
    // A question that a bot wrote may hold an address of its own making, for which the whole call would be refused.
    for link in evidence::links(&question.text) {
        if addresses::voucher(step.tx, step.thread.id, &link).await? != Voucher::Nobody {
            urls.push(link);
        }
    }
    let checks = &mut step.run.progress.checks;
    if stage == Lookup::Search && checks.links.is_empty() {
        checks.lookup = Lookup::Browse;
        return Ok(Some(("search", json!({ "queries": queries(&question) }))));
    }
    checks.lookup = Lookup::Done;
    urls.append(&mut checks.links);
    urls.truncate(PAGES);
    let focus = format!("{} {}", evidence::search_terms(&question.text), checks.queries);
    Ok((!urls.is_empty()).then(|| ("browse", json!({ "urls": urls, "focus": focus.trim() }))))
}

fn queries(question: &Question) -> Vec<String> {
    let own = evidence::search_terms(&question.text);
    let Some(about) = question.refers_to().map(evidence::search_terms) else { return vec![own] };
    if question.subject().is_empty() {
        return vec![about];
    }
    vec![format!("{about} {own}"), own]
}
