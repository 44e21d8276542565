//! The model's tool calls. Built-in tools act within the step's transaction; the others are called
//! between transactions, all at once.

use std::sync::Arc;

use baton_protocol::Money;
use baton_store::{Cause, ChargeId, Tokens, ToolCall};
use serde_json::Value;

use super::step::Scene;
use super::{Call, Halt, Step};
use crate::api::Activity;
use crate::builtin::{Builtin, Done, history};
use crate::crew::Crew;
use crate::gate::{self, Clearance, Judge, Pass};
use crate::runtime::Runtime;
use crate::telemetry::spans;
use crate::tool::{Effect, Intent, Tool, ToolContext, ToolOutput};
use crate::{answers, budget, prompt, screen, text};

/// More calls than this in one reply are refused.
const MAX_CALLS: usize = 16;
/// Of one output that is too long for the prompt.
const KEPT_OUTPUT_BYTES: usize = 8 * 1024 * 1024;

pub(crate) struct ToolUse {
    call: ToolCall,
    tool: Arc<dyn Tool>,
    arguments: Value,
    intent: Intent,
    context: ToolContext,
    charge: Option<ChargeId>,
}

enum Callee {
    Builtin(Builtin),
    Outside(Arc<dyn Tool>),
}

impl Callee {
    fn named(crew: &Crew, name: &str) -> Result<Self, String> {
        let outside = || crew.tools.get(name).cloned().map(Self::Outside);
        Builtin::named(name)
            .map(Self::Builtin)
            .or_else(outside)
            .ok_or_else(|| "This tool is not available.".to_owned())
    }
}

pub(super) struct Used {
    tool_use: ToolUse,
    output: ToolOutput,
}

/// Works through the open calls. `None` once each has its result.
pub(crate) async fn plan(step: &mut Step<'_>, pass: &Pass<'_>) -> Result<Option<Call>, Halt> {
    if step.run.progress.calls.is_empty() {
        return Ok(None);
    }
    let redirected = step.is_redirected().await?;
    let judge = Judge::of(step).await?;
    let (mut outside, mut last, mut waits) = (Vec::new(), Vec::new(), None);
    let (mut at_computer, mut put_off) = (false, false);
    for (index, mut call) in step.run.progress.calls.clone().into_iter().enumerate() {
        let vetted = vet(step, pass, &call, index, redirected);
        let found = vetted.and_then(|written| {
            let callee = Callee::named(&step.crew, &call.name)?;
            let arguments = convert(step, pass, &callee, &mut call, written)?;
            Ok((callee, arguments))
        });
        let (callee, arguments) = match found {
            Ok(found) => found,
            Err(reason) => {
                step.resolve(&call, Err(reason)).await?;
                continue;
            }
        };
        let intent = match &callee {
            Callee::Builtin(builtin) => builtin.intent(step, &arguments).await?,
            Callee::Outside(tool) => tool.intent(&arguments, pass.bot),
        };
        // A command may need the file that the call before it writes, so these go in order.
        if intent.computer.is_some() && std::mem::replace(&mut at_computer, true) {
            put_off = true;
            continue;
        }
        let clearance = match gate::clear(step, &judge, &call, &intent).await? {
            Clearance::Go if call.name == screen::TOOL => {
                screen::turn::clear(step, pass, &call, &arguments).await?
            }
            clearance => clearance,
        };
        match (clearance, callee) {
            (Clearance::Refused(reason), _) => step.resolve(&call, Err(reason)).await?,
            (Clearance::Wait(wait, deadline), _) => waits = waits.or(Some(Halt::Wait(wait, deadline))),
            (Clearance::Review, _) => return gate::review::plan(step, &call).await.map(Some),
            // What ends or suspends the turn waits for the other calls, which it would cut off.
            (Clearance::Go, Callee::Builtin(builtin)) if builtin.goes_last() => {
                last.push((builtin, call, arguments))
            }
            (Clearance::Go, Callee::Builtin(builtin)) => {
                drop(Box::pin(use_builtin(step, pass, builtin, &call, arguments)).await?)
            }
            (Clearance::Go, Callee::Outside(tool)) => outside.push((tool, call, arguments, intent)),
        }
    }
    if !outside.is_empty() {
        return clear(step, pass, outside).await.map(Some);
    }
    if let Some(wait) = waits {
        return Err(wait);
    }
    // The first of the computer's calls was refused, and the next has yet to be looked at.
    if put_off {
        return Box::pin(plan(step, pass)).await;
    }
    for (builtin, call, arguments) in last {
        if let Some(call) = Box::pin(use_builtin(step, pass, builtin, &call, arguments)).await? {
            return Ok(Some(call));
        }
    }
    Ok(None)
}

/// The call's arguments, or why it is not run.
fn vet(
    step: &Step<'_>,
    pass: &Pass<'_>,
    call: &ToolCall,
    index: usize,
    redirected: bool,
) -> Result<Value, String> {
    if step.run.progress.started.contains(&call.id) {
        return Err("Baton was restarted during this call, so it may or may not have taken effect. \
                    Check before you repeat it."
            .to_owned());
    }
    // A panel at work is a call under way, and not a next action.
    if redirected && step.run.progress.panel.as_ref().is_none_or(|panel| panel.over || panel.call != call.id)
    {
        return Err("Not run: a new message came first.".to_owned());
    }
    if index >= MAX_CALLS {
        return Err(format!("Not run: at most {MAX_CALLS} calls are made at once."));
    }
    if !pass.grant.tools.contains(&call.name) {
        let tools: Vec<&str> = pass.grant.tools.iter().map(String::as_str).collect();
        return Err(format!(
            "You have no tool named {:?}. You have: {}.",
            text::line(&call.name, 64),
            tools.join(", ")
        ));
    }
    let written = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
    match crate::json::parse(written) {
        Ok(arguments @ Value::Object(_)) => Ok(arguments),
        Ok(_) => Err("Not run: the arguments must be a JSON object.".to_owned()),
        Err(crate::json::Error::TooWide(why)) => Err(format!("Not run: the call {why}.")),
        Err(error) => Err(format!("Not run: the arguments are not valid JSON ({error}).")),
    }
}

/// Converts the arguments by the tool's schema. The open call is rewritten too, since reviewers and
/// approvers read that, while the history keeps what the model wrote.
fn convert(
    step: &mut Step<'_>,
    pass: &Pass<'_>,
    callee: &Callee,
    call: &mut ToolCall,
    written: Value,
) -> Result<Value, String> {
    let arguments = match callee {
        Callee::Builtin(builtin) => builtin.convert(written.clone(), &pass.grant)?,
        Callee::Outside(tool) => tool.convert(written.clone(), pass.bot)?,
    };
    if arguments != written {
        call.arguments = arguments.to_string();
        for open in step.run.progress.calls.iter_mut().filter(|open| open.id == call.id) {
            open.arguments.clone_from(&call.arguments);
        }
    }
    Ok(arguments)
}

async fn use_builtin(
    step: &mut Step<'_>,
    pass: &Pass<'_>,
    builtin: Builtin,
    call: &ToolCall,
    arguments: Value,
) -> Result<Option<Call>, Halt> {
    let span = spans::tool(call);
    let done = builtin.run(step, pass, call, arguments).await?;
    spans::used(&span, matches!(done, Done::Error(_)));
    match done {
        Done::Needs(further) => Ok(Some(further)),
        done => done.conclude(step, call).await.map(|()| None),
    }
}

/// Reserves the calls' money. Any that must wait stay open for the next step.
async fn clear(
    step: &mut Step<'_>,
    pass: &Pass<'_>,
    calls: Vec<(Arc<dyn Tool>, ToolCall, Value, Intent)>,
) -> Result<Call, Halt> {
    let max_text = prompt::room_for_results(&step.crew, pass.bot) / calls.len();
    let context = step.tool_context(pass, max_text).await?;
    let mut uses: Vec<ToolUse> = Vec::new();
    for (tool, call, arguments, intent) in calls {
        let charge = match reserve(step, &*tool, &call.name, &arguments).await {
            Ok(charge) => charge,
            // It may be waiting on the reservations just made, so those calls go first.
            Err(Halt::Wait(..)) if !uses.is_empty() => break,
            Err(halt) => {
                for cleared in &uses {
                    settle(step, cleared.charge, Money::ZERO).await?;
                }
                return Err(halt);
            }
        };
        uses.push(ToolUse { call, tool, arguments, intent, context: context.clone(), charge });
    }
    let effectful = uses.iter().filter(|cleared| cleared.intent.effect == Effect::Effectful);
    step.run.progress.started.extend(effectful.map(|cleared| cleared.call.id.clone()));
    // Noted before the calls, since one that a crash cuts off may have taken effect too.
    if let Some(task) = step.task.as_ref().filter(|_| matches!(step.run.cause, Cause::Task { .. }))
        && let Some(mut stored) = step.tx.task(task.id).await?
    {
        stored.brief.used.extend(uses.iter().map(|cleared| cleared.call.name.clone()));
        step.tx.save_task(&stored).await?;
    }
    Ok(Call::Tools(uses))
}

/// A free call leaves nothing in the ledger.
async fn reserve(
    step: &mut Step<'_>,
    tool: &dyn Tool,
    name: &str,
    arguments: &Value,
) -> Result<Option<ChargeId>, Halt> {
    match tool.worst_case(arguments) {
        Money::ZERO => Ok(None),
        most => gate::reserve(step, &format!("tool:{name}"), most, most).await.map(Some),
    }
}

async fn settle(step: &mut Step<'_>, charge: Option<ChargeId>, cost: Money) -> baton_store::Result<()> {
    match charge {
        Some(charge) => budget::settle(step.tx, charge, Some(cost), Tokens::default()).await,
        None => Ok(()),
    }
}

pub(super) async fn make(runtime: &Runtime, scene: &Scene, uses: Vec<ToolUse>) -> Vec<Used> {
    let calls = uses.into_iter().map(|tool_use| async move {
        let ToolUse { call, tool, arguments, intent, context, .. } = &tool_use;
        let span = spans::tool(call);
        let output = invoke(runtime, scene, &**tool, intent, arguments.clone(), context).await;
        spans::used(&span, output.is_error);
        Used { tool_use, output }
    });
    futures::future::join_all(calls).await
}

async fn invoke(
    runtime: &Runtime,
    scene: &Scene,
    tool: &dyn Tool,
    intent: &Intent,
    arguments: Value,
    context: &ToolContext,
) -> ToolOutput {
    runtime.announce(Activity::Tool {
        by: scene.speaker.clone(),
        name: intent.tool.clone(),
        arguments: intent.arguments.clone(),
    });
    let most = tool.worst_case(&arguments);
    tokio::time::timeout(intent.time, tool.call(arguments, context)).await.unwrap_or_else(|_| ToolOutput {
        cost: most,
        ..ToolOutput::error(format!(
            "No result within {}. It may still have taken effect.",
            text::span(intent.time)
        ))
    })
}

pub(super) async fn record(step: &mut Step<'_>, pass: &Pass<'_>, used: Vec<Used>) -> Result<(), Halt> {
    for Used { tool_use: ToolUse { call, arguments, context, charge, .. }, mut output } in used {
        settle(step, charge, output.cost).await?;
        if crate::computer::record(step, &call, &output.trace).await? {
            continue;
        }
        // Scrubbed before the cut, which could otherwise leave half of a secret behind.
        output.text = step.crew.scrub(&output.text);
        for page in &mut output.pages {
            page.text = step.crew.scrub(&page.text);
        }
        let unnumbered = output.text.len();
        answers::lookup::record(step, pass, &call.name, &arguments, &mut output).await?;
        for page in &output.pages {
            step.tx.add_page(step.run.id, page).await?;
        }
        let (whole, max_text) =
            (&output.text, context.max_text + output.text.len().saturating_sub(unnumbered));
        let text = match whole.len() > max_text && step.run.granted.tools.contains(Builtin::ReadOn.name()) {
            true => {
                let kept = text::clip(whole, KEPT_OUTPUT_BYTES);
                history::page(&call.name, step.tx.add_output(&step.run, &kept).await?, &kept, 0, max_text)
            }
            false => text::fence(&call.name, &text::clip(whole, max_text)),
        };
        step.resolve_showing(&call, if output.is_error { Err(text) } else { Ok(text) }, &output.images)
            .await?;
    }
    Ok(())
}
