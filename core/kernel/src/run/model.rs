//! A model call: clearing it with the gate, making it, and acting on the reply.

use std::sync::Arc;
use std::time::Duration;

use super::stream::{Showing, Streaming};
use crate::gate::{self, Cleared};
use async_trait::async_trait;
use baton_config::{ModelConfig, Role};
use baton_language::tidy::Live;
use baton_ports::model::{Model, ModelError, ModelErrorKind, Reply, Request, Stop, ToolChoice, Usage};
use baton_ports::price;
use baton_protocol::Money;
use baton_store::{ChargeId, Retry, Tokens, Wait, reads};

use super::conclude::NO_ROOM;
use super::reply::{self, Received};
use super::stream::Stream;
use super::{refusal, retry};
use crate::context::{self, Prompt, Rendered, Size, View};
use crate::runtime::{
    Call, CallContext, Callable, FleetSnapshot, Outcome, OutputKind, Permit, Recipient, RunKind, Runtime,
    Step, StepExit,
};
use crate::{ledger, people, policy, spans};

/// How long a run waits for a thread's earlier posts and files, before it goes on without them.
const FETCH_WAIT: Duration = Duration::from_secs(60);
/// Charged for the reply of a call whose usage never came.
const TYPICAL_REPLY_TOKENS: u32 = 300;
/// How many times its `max_output` a model gets at most, after it has thought past that.
const MORE_ROOM: u32 = 4;

pub struct ModelCall {
    model: Result<Arc<dyn Model>, ModelError>,
    prompt: Prompt,
    terms: Terms,
}

/// What the step that records the reply needs to know of the call.
struct Terms {
    config: ModelConfig,
    /// The model that its chain of fallbacks starts from.
    first: String,
    charge: ChargeId,
    purpose: Purpose,
}

struct Answered {
    terms: Terms,
    sent: Rendered,
    result: Result<Reply, ModelError>,
    stream: Stream,
}

pub(super) async fn plan(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Call, StepExit> {
    if step.run.connection.is_some()
        && let Some(since) = step.tx.fetching_since(step.thread.id).await?
        && step.tx.now() < since + FETCH_WAIT
    {
        return Err(StepExit::Wait(Wait::Platform, since + FETCH_WAIT));
    }
    let snapshot = step.snapshot.clone();
    // A guest's redirects do count, or they would be a way round the limit on guests' answers.
    let is_member = step.trigger.requester.role > Role::Guest;
    if is_member && step.run.progress.redirects < step.run.progress.steps && step.is_redirected().await? {
        step.run.progress.redirects += 1;
    }
    // A reply that is still to be judged may be the answer.
    if step.run.progress.checks.held.is_none() {
        within_steps(step)?;
    }
    let first = ledger::model_for(step.tx, permit.bot, people::priority(&step.trigger)).await?;
    let (name, config) = current_model(&snapshot, step, &first)?;
    let mut conversation = step.tx.conversation(step.run.conversation).await?;
    let unseen = context::Unseen::of(step, permit, &conversation).await?;
    for feature in snapshot.features.iter().filter(|_| !unseen.files.is_empty()) {
        if let Some(call) = feature.before_files(step, permit, &unseen.files).await? {
            return Ok(call);
        }
    }
    for feature in snapshot.features {
        feature.add_context(step, permit).await?;
    }
    let before = conversation.clone();
    step.tx.expect(reads![entries(conversation.id, conversation.prefix.first)]);
    context::catch_up(step, permit, &mut conversation, config, unseen).await?;
    step.run.progress.added_tools.clone_from(&conversation.prefix.added_tools);
    if conversation != before {
        // What it was shown stays shown, even if the call is not cleared.
        step.tx.save_conversation(&conversation).await?;
    }
    for feature in snapshot.features {
        if let Some(call) = feature.before_request(step, permit, config).await? {
            return Ok(call);
        }
    }
    within_steps(step)?;
    let choice = tool_choice(step, permit, config).await?;
    let mut view = context::view_of_turn(step, permit, &mut conversation, config).await?;
    view.prompt.request.choice = choice;
    view.prompt.request.max_output = config.max_output.min(step.assignment.max_output.unwrap_or(u32::MAX));
    for feature in snapshot.features {
        feature.on_request(step, permit, config, view.size.likely);
    }
    // Any other text is unchecked, or is not meant for the thread.
    let delivered = permit.kind == RunKind { recipient: Recipient::Person, output: OutputKind::Text }
        && !step.checks_text(permit);
    let stream = gate::clear(step, Streaming(if delivered { permit.bot.max_reply } else { 0 })).await?;
    let charge = if step.run.progress.retry.more_room {
        reserve_more_room(step, config, &mut view).await?
    } else {
        reserve(step, config, view.size, view.prompt.request.max_output).await?
    };
    let prompt = view.record(step, conversation, charge).await?;
    Ok(ModelCall::cleared(&snapshot, &first, (name, config), prompt, charge, Purpose::Turn { stream }))
}

async fn tool_choice(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    model: &ModelConfig,
) -> Result<ToolChoice, StepExit> {
    for feature in step.snapshot.features {
        if let Some(choice) = feature.tool_choice(step, permit, model).await? {
            return Ok(choice);
        }
    }
    Ok(ToolChoice::Auto)
}

fn within_steps(step: &Step<'_>) -> Result<(), StepExit> {
    let (progress, limit) = (&step.run.progress, step.snapshot.fleet.limits.steps);
    if progress.steps.saturating_sub(progress.redirects + progress.task_steps) < limit {
        return Ok(());
    }
    Err(StepExit::failed(format!("it reached the limit of {limit} steps without an answer (limits.steps)")))
}

/// `first`, or the fallback that the run has come to.
fn current_model<'a>(
    snapshot: &'a FleetSnapshot,
    step: &Step<'_>,
    first: &str,
) -> Result<(&'a String, &'a ModelConfig), StepExit> {
    let fallback = step.run.progress.retry.fallbacks.get(first).copied().unwrap_or_default();
    let reached = snapshot.chain(first).take(fallback + 1).last();
    reached.ok_or_else(|| StepExit::failed(format!("the fleet has no model named {first}")))
}

async fn reserve(
    step: &mut Step<'_>,
    config: &ModelConfig,
    size: Size,
    max_output: u32,
) -> Result<ChargeId, StepExit> {
    let most = price::worst_case(&config.price, size.most, max_output);
    let likely =
        Usage { input: size.likely, output: max_output.min(TYPICAL_REPLY_TOKENS).into(), ..Usage::default() };
    let estimate = price::cost(&config.price, &likely).min(most);
    policy::reserve(step, &format!("model:{}", config.name), most, estimate).await
}

/// Raises the request's `max_output` as far as the context and the budget allow.
async fn reserve_more_room(
    step: &mut Step<'_>,
    config: &ModelConfig,
    view: &mut View,
) -> Result<ChargeId, StepExit> {
    let usual = config.max_output;
    let free = config.context.saturating_sub(view.size.likely.try_into().unwrap_or(u32::MAX));
    let mut extra = usual.saturating_mul(MORE_ROOM).min(free).saturating_sub(usual);
    // With hardly more room, it would be paid for and lost again.
    while extra > usual / 4 {
        view.prompt.request.max_output = usual + extra;
        match reserve(step, config, view.size, view.prompt.request.max_output).await {
            Err(StepExit::End(_)) => extra /= 2,
            reserved => return reserved,
        }
    }
    Err(StepExit::failed(NO_ROOM))
}

impl ModelCall {
    fn cleared(
        snapshot: &FleetSnapshot,
        first: &str,
        (name, config): (&String, &ModelConfig),
        prompt: Prompt,
        charge: ChargeId,
        purpose: Purpose,
    ) -> Call {
        let missing = || Err(ModelError::new(ModelErrorKind::Permanent, "the model is not set up"));
        let model = snapshot.models.get(name).cloned().unwrap_or_else(missing);
        let terms = Terms { config: config.clone(), first: first.to_owned(), charge, purpose };
        Box::new(Self { model, prompt, terms })
    }

    /// A call that stands apart from the run's conversation.
    pub async fn aside(
        step: &mut Step<'_>,
        model: &str,
        system: &str,
        text: String,
        aside: impl Aside + 'static,
    ) -> Result<Call, StepExit> {
        let snapshot = step.snapshot.clone();
        let (name, config) = current_model(&snapshot, step, model)?;
        let size = Size::of_bytes(system.len() + text.len());
        let request = Request {
            system: system.to_owned(),
            max_output: config.max_output,
            cache_key: format!("baton-{}", step.run.bot),
            ..Request::default()
        };
        let charge = reserve(step, config, size, request.max_output).await?;
        let prompt = Prompt::single(request, text.into());
        Ok(Self::cleared(&snapshot, model, (name, config), prompt, charge, Purpose::Aside(Box::new(aside))))
    }
}

#[async_trait]
impl Callable for ModelCall {
    async fn make(self: Box<Self>, runtime: &Arc<Runtime>, call_context: &CallContext) -> Box<dyn Outcome> {
        let Self { mut model, prompt, terms } = *self;
        let sent = prompt.render(&runtime.store).await.unwrap_or_else(|error| {
            model = Err(ModelError::new(
                ModelErrorKind::Transient,
                format!("an image could not be read: {error}"),
            ));
            Rendered::default()
        });
        let showing = match &terms.purpose {
            Purpose::Turn { stream } => Some(stream),
            Purpose::Aside(_) => None,
        };
        let stream = Stream::new(runtime, call_context, showing);
        let tools: Vec<&str> = sent.request.tools.iter().map(|tool| tool.name.as_str()).collect();
        let mut live = Live::new(&[call_context.speaker.bot.as_str(), &call_context.requester], &tools);
        let mut show = |text: &str| {
            if !stream.is_full() {
                stream.push(live.push(text));
            }
        };
        let span = spans::model(&terms.config, &sent.request);
        let result = match model {
            Ok(model) => {
                stream.during(call_context, model.status(), model.call(&sent.request, &mut show)).await
            }
            Err(error) => Err(error),
        };
        spans::answered(&span, &result);
        Box::new(Answered { terms, sent, result, stream })
    }
}

async fn record(step: &mut Step<'_>, permit: &Permit<'_>, answered: &Answered) -> Result<(), StepExit> {
    let Answered { terms, sent, result, stream } = answered;
    let (cost, tokens) = match result {
        Ok(Reply { usage: Some(usage), .. }) => {
            (Some(price::cost(&terms.config.price, usage)), ledger::tokens(usage))
        }
        Err(ModelError { maybe_billed: false, .. }) => (Some(Money::ZERO), Tokens::default()),
        _ => (None, Tokens::default()),
    };
    step.tx.expect(reads![reserved_by(step.run.id)]);
    ledger::settle(step.tx, terms.charge, cost, tokens).await?;
    let is_turn = matches!(terms.purpose, Purpose::Turn { .. });
    if is_turn {
        context::answered(step, terms.charge, sent, tokens.input).await?;
    }
    let reply = match result.clone() {
        Ok(reply) => reply,
        Err(mut error) => {
            if let Purpose::Aside(aside) = &terms.purpose
                && aside.on_failure(step, &error)?
            {
                return Ok(());
            }
            // Only a conversation can be shortened.
            if error.kind == ModelErrorKind::Rejected && !is_turn {
                error.kind = ModelErrorKind::Permanent;
            }
            return retry::after(step, &terms.first, &sent.request, error).await;
        }
    };
    let is_redirected = step.is_redirected().await?;
    if is_turn && reply.stop == Stop::Refused && !is_redirected && refusal::try_fallback(step, &terms.first) {
        return Ok(step.retract_draft().await?);
    }
    // The run stays with a fallback that works, rather than wait for the first model at every step.
    let retry = &mut step.run.progress.retry;
    let had_more_room = retry.more_room;
    *retry = Retry {
        fallbacks: std::mem::take(&mut retry.fallbacks),
        outage: retry.outage.take(),
        ..Retry::default()
    };
    if is_redirected {
        // It was written without the person's latest message, so nothing in it is acted on.
        step.run.progress.steps += 1;
        return Ok(step.retract_draft().await?);
    }
    match &terms.purpose {
        Purpose::Aside(aside) => aside.on_reply(step, &reply).await,
        Purpose::Turn { .. } => {
            reply::take(step, permit, Received { request: &sent.request, reply, stream, had_more_room }).await
        }
    }
}

enum Purpose {
    /// The conversation's next turn, which may be shown as it comes.
    Turn {
        stream: Cleared<Showing>,
    },
    Aside(Box<dyn Aside>),
}

/// Takes the reply of a call that is no turn of the conversation.
#[async_trait]
pub trait Aside: Send + Sync {
    async fn on_reply(&self, step: &mut Step<'_>, reply: &Reply) -> Result<(), StepExit>;

    /// True if the failure is dealt with. Otherwise the call is tried again, as a turn would be.
    fn on_failure(&self, _step: &mut Step<'_>, _error: &ModelError) -> Result<bool, StepExit> {
        Ok(false)
    }
}

/// An aside that sends the conversation's own prefix, as `adapt` leaves it, and adds nothing to it.
pub async fn plan_view(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    adapt: impl FnOnce(&Step<'_>, &mut View, &ModelConfig) -> Result<Box<dyn Aside>, StepExit>,
) -> Result<Call, StepExit> {
    let snapshot = step.snapshot.clone();
    let first = ledger::model_for(step.tx, permit.bot, people::priority(&step.trigger)).await?;
    let (name, config) = current_model(&snapshot, step, &first)?;
    let conversation = step.tx.conversation(step.run.conversation).await?;
    let mut view = context::view(step, permit, &conversation, config).await?;
    let purpose = Purpose::Aside(adapt(step, &mut view, config)?);
    let charge = reserve(step, config, view.size, view.prompt.request.max_output).await?;
    Ok(ModelCall::cleared(&snapshot, &first, (name, config), view.prompt, charge, purpose))
}

#[async_trait]
impl Outcome for Answered {
    async fn record(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<(), StepExit> {
        self.stream.settling(record(step, permit, self)).await
    }
}
