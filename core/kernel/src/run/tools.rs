//! The model's tool calls. Built-in tools act within the step's transaction; the others are called
//! between transactions, all at once.

use std::sync::Arc;

use super::clearing::{LimitedCall, Proposal};
use crate::gate::{self, Cleared};
use async_trait::async_trait;
use baton_ports::content::{Content, Origin};
use baton_ports::tool::{Effect, Tool, ToolContext, ToolOutput};
use baton_ports::{json, text};
use baton_protocol::Money;
use baton_store::{ChargeId, Tokens, ToolCall};
use serde_json::Value;

use crate::activity::Activity;
use crate::context::{self, READ_ON, paging};
use crate::runtime::{
    Builtin, Call, CallContext, Callable, Clearance, Done, FleetSnapshot, Outcome, Permit, ProposedCall,
    Refusal, Runtime, Step, StepExit,
};
use crate::{ledger, policy, spans};

/// More calls than this in one reply are refused.
const MAX_CALLS: usize = 16;
/// Of one output that is too long for the prompt.
const KEPT_OUTPUT_BYTES: usize = 8 * 1024 * 1024;

pub struct ToolUse {
    cleared: Cleared<LimitedCall>,
    tool: Arc<dyn Tool>,
    context: ToolContext,
    charge: Option<ChargeId>,
}

enum Callee {
    Builtin(&'static Builtin),
    Outside(Arc<dyn Tool>),
}

impl Callee {
    fn named(snapshot: &FleetSnapshot, name: &str) -> Result<Self, String> {
        let outside = || snapshot.tools.get(name).cloned().map(Self::Outside);
        snapshot
            .builtins
            .get(name)
            .copied()
            .map(Self::Builtin)
            .or_else(outside)
            .ok_or_else(|| "This tool is not available.".to_owned())
    }
}

pub struct Used {
    tool_use: ToolUse,
    output: ToolOutput,
}

/// Works through the open calls. `None` once each has its result.
pub async fn plan_calls(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<Call>, StepExit> {
    if step.run.progress.calls.is_empty() {
        return Ok(None);
    }
    let redirected = step.is_redirected().await?;

    let (mut outside, mut last, mut waits) = (Vec::new(), Vec::new(), None);
    let (mut at_computer, mut put_off) = (false, false);
    for (index, mut call) in step.run.progress.calls.clone().into_iter().enumerate() {
        let vetted = vet(step, permit, &call, index, redirected);
        let found = vetted.and_then(|written| {
            let callee = Callee::named(&step.snapshot, &call.name)?;
            let arguments = convert(step, permit, &callee, &mut call, written)?;
            Ok((callee, arguments))
        });
        let (callee, arguments) = match found {
            Ok(found) => found,
            Err(reason) => {
                step.refuse(&call, reason).await?;
                continue;
            }
        };
        let intent = match &callee {
            Callee::Builtin(builtin) => builtin.intent(step, &arguments).await?,
            Callee::Outside(tool) => tool.intent(&arguments, permit.bot),
        };
        // A command may need the file that the call before it writes, so these go in order.
        if intent.computer.is_some() && std::mem::replace(&mut at_computer, true) {
            put_off = true;
            continue;
        }
        let proposal = Proposal { permit, call: call.clone(), arguments, intent };
        match (gate::clear(step, proposal).await, callee) {
            (Ok(cleared), Callee::Builtin(builtin)) if builtin.goes_last => last.push((builtin, cleared)),
            (Ok(cleared), Callee::Builtin(builtin)) => {
                if let Some(first) = use_builtin(step, permit, builtin, cleared).await? {
                    return Ok(Some(first));
                }
            }
            (Ok(cleared), Callee::Outside(tool)) => outside.push((tool, cleared)),
            (Err(stop), _) => match stop? {
                Clearance::Refused(reason) => step.refuse(&call, reason).await?,
                Clearance::Wait(wait, deadline) => waits = waits.or(Some(StepExit::Wait(wait, deadline))),
                Clearance::After(first) => return Ok(Some(first)),
                Clearance::Go => {}
            },
        }
    }
    if !outside.is_empty() {
        return reserve_all(step, permit, outside).await.map(Some);
    }
    if let Some(wait) = waits {
        return Err(wait);
    }
    // The first of the computer's calls was refused, and the next has yet to be looked at.
    if put_off {
        return Box::pin(plan_calls(step, permit)).await;
    }
    for (builtin, cleared) in last {
        if let Some(call) = use_builtin(step, permit, builtin, cleared).await? {
            return Ok(Some(call));
        }
    }
    Ok(None)
}

/// The call's arguments, or why it is not run.
fn vet(
    step: &Step<'_>,
    permit: &Permit<'_>,
    call: &ToolCall,
    index: usize,
    redirected: bool,
) -> Result<Value, String> {
    if step.run.progress.started.contains(&call.id) {
        return Err("Baton was restarted during this call, so it may or may not have taken effect. \
                    Check before you repeat it."
            .to_owned());
    }
    let is_under_way = |builtin: &&Builtin| (builtin.is_under_way)(step, call);
    // Only an answer settles a call that a person has been asked about.
    let is_asked = step.run.progress.gate.approvals.keys().any(|key| key.split(' ').next() == Some(&call.id));
    if redirected && !is_asked && !step.snapshot.builtins.get(call.name.as_str()).is_some_and(is_under_way) {
        return Err("Not run: a new message came first.".to_owned());
    }
    if index >= MAX_CALLS {
        return Err(format!("Not run: at most {MAX_CALLS} calls are made at once."));
    }
    if !permit.grant.tools.contains(&call.name) {
        let tools: Vec<&str> = permit.grant.tools.iter().map(String::as_str).collect();
        return Err(format!(
            "You have no tool named {:?}. You have: {}.",
            text::line(&call.name, 64),
            tools.join(", ")
        ));
    }
    let written = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
    match json::parse(written) {
        Ok(arguments @ Value::Object(_)) => Ok(arguments),
        Ok(_) => Err("Not run: the arguments must be a JSON object.".to_owned()),
        Err(json::Error::TooWide(why)) => Err(format!("Not run: the call {why}.")),
        Err(error) => Err(format!("Not run: the arguments are not valid JSON ({error}).")),
    }
}

/// Converts the arguments by the tool's schema. The open call is rewritten too, since reviewers and
/// approvers read that, while the history keeps what the model wrote.
fn convert(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    callee: &Callee,
    call: &mut ToolCall,
    written: Value,
) -> Result<Value, String> {
    let arguments = match callee {
        Callee::Builtin(builtin) => builtin.convert(written.clone(), &permit.grant)?,
        Callee::Outside(tool) => tool.convert(written.clone(), permit.bot)?,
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
    permit: &Permit<'_>,
    builtin: &Builtin,
    cleared: Cleared<LimitedCall>,
) -> Result<Option<Call>, StepExit> {
    let LimitedCall { call, arguments, .. } = cleared.into_inner();
    let call = &call;
    let span = spans::tool(call);
    let done = match (builtin.run)(step, permit, call, arguments).await {
        Ok(done) => done,
        Err(Refusal::Error(reason)) => Done::error(reason),
        Err(Refusal::Exit(exit)) => return Err(exit),
    };
    spans::used(&span, matches!(done, Done::Error(_)));
    done.conclude(step, call).await
}

/// Reserves the calls' money. Any that must wait stay open for the next step.
async fn reserve_all(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    calls: Vec<(Arc<dyn Tool>, Cleared<LimitedCall>)>,
) -> Result<Call, StepExit> {
    let max_text = context::room_for_results(&step.snapshot, permit.bot) / calls.len();
    let context = step.tool_context(permit, max_text).await?;
    let mut uses: Vec<ToolUse> = Vec::new();
    for (tool, cleared) in calls {
        let charge = match reserve(step, &*tool, &cleared.call.name, &cleared.arguments).await {
            Ok(charge) => charge,
            // It may be waiting on the reservations just made, so those calls go first.
            Err(StepExit::Wait(..)) if !uses.is_empty() => break,
            Err(exit) => {
                for reserved in &uses {
                    settle(step, reserved.charge, Money::ZERO).await?;
                }
                return Err(exit);
            }
        };
        let context = ToolContext { limits: cleared.limits.clone(), ..context.clone() };
        uses.push(ToolUse { cleared, tool, context, charge });
    }
    let cleared = uses.iter().map(|tool_use| &tool_use.cleared);
    let effectful = cleared.clone().filter(|cleared| cleared.intent.effect == Effect::Effectful);
    step.run.progress.started.extend(effectful.map(|cleared| cleared.call.id.clone()));
    let tools: Vec<&str> = cleared.map(|cleared| cleared.call.name.as_str()).collect();
    for feature in step.snapshot.features {
        feature.before_calls(step, &tools).await?;
    }
    step.show_steps(&tools).await?;
    Ok(Box::new(uses))
}

/// A free call leaves nothing in the ledger.
async fn reserve(
    step: &mut Step<'_>,
    tool: &dyn Tool,
    name: &str,
    arguments: &Value,
) -> Result<Option<ChargeId>, StepExit> {
    match tool.worst_case(arguments) {
        Money::ZERO => Ok(None),
        most => policy::reserve(step, &format!("tool:{name}"), most, most).await.map(Some),
    }
}

async fn settle(step: &mut Step<'_>, charge: Option<ChargeId>, cost: Money) -> baton_store::Result<()> {
    match charge {
        Some(charge) => ledger::settle(step.tx, charge, Some(cost), Tokens::default()).await,
        None => Ok(()),
    }
}

#[async_trait]
impl Callable for Vec<ToolUse> {
    async fn make(self: Box<Self>, runtime: &Arc<Runtime>, call_context: &CallContext) -> Box<dyn Outcome> {
        let calls = self.into_iter().map(|tool_use| async move {
            let span = spans::tool(&tool_use.cleared.call);
            let output = invoke(runtime, call_context, &tool_use).await;
            spans::used(&span, output.is_error);
            Used { tool_use, output }
        });
        Box::new(futures::future::join_all(calls).await)
    }
}

async fn invoke(runtime: &Runtime, call_context: &CallContext, tool_use: &ToolUse) -> ToolOutput {
    let ToolUse { cleared, tool, context, .. } = tool_use;
    let (intent, arguments) = (&cleared.intent, cleared.arguments.clone());
    runtime.announce(Activity::Tool {
        by: call_context.speaker.clone(),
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

#[async_trait]
impl Outcome for Vec<Used> {
    async fn record(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<(), StepExit> {
        for used in self {
            record(step, permit, used).await?;
        }
        Ok(())
    }
}

async fn record(step: &mut Step<'_>, permit: &Permit<'_>, used: &Used) -> Result<(), StepExit> {
    let (ToolUse { cleared, context, charge, .. }, mut output) = (&used.tool_use, used.output.clone());
    let LimitedCall { call, arguments, intent, .. } = &**cleared;
    settle(step, *charge, output.cost).await?;
    // Scrubbed before the cut, which could otherwise leave half of a secret behind.
    output.text = step.snapshot.scrub(&output.text);
    for page in &mut output.pages {
        page.text = step.snapshot.scrub(&page.text);
    }
    let as_given = output.text.len();
    let proposed = ProposedCall { call, arguments, intent };
    for feature in step.snapshot.features {
        if feature.on_output(step, permit, proposed, &mut output).await? {
            return Ok(());
        }
    }
    for page in &output.pages {
        step.tx.add_page(step.run.id, page).await?;
    }
    // What a feature has added does not count against the tool's room.
    let (whole, max_text) = (&output.text, context.max_text + output.text.len().saturating_sub(as_given));
    let content = if whole.len() > max_text && step.run.granted.tools.contains(READ_ON) {
        let kept = text::clip(whole, KEPT_OUTPUT_BYTES);
        paging::page(&call.name, step.tx.add_output(&step.run, &kept).await?, &kept, 0, max_text)
    } else {
        Content::quoted(Origin::Tool(call.name.clone()), text::clip(whole, max_text), !output.is_own_word)
    };
    let source = output.pages.first().map(|page| format!("the page {}", page.url));
    let result = if output.is_error { Err(content) } else { Ok(content) };
    Ok(step.resolve_from(call, result, &output.images, source, None).await?)
}
