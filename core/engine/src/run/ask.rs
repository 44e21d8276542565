//! A model call: clearing it with the gate, making it, and acting on the reply.

use std::sync::Arc;
use std::time::Duration;

use baton_config::{ModelConfig, Role};
use baton_protocol::Money;
use baton_store::{ChargeId, EntryId, Retry, Tokens, Wait};

use super::reply::{self, Received};
use super::step::Scene;
use super::stream::Stream;
use super::{Call, Halt, Step, chores, conclude, refusal, retry};
use crate::crew::Crew;
use crate::gate::{self, Pass};
use crate::grant::{Ends, Job, Serves};
use crate::model::{Model, ModelError, ModelErrorKind, Reply, Request, Stop, ToolChoice, Usage};
use crate::prompt::{self, Size, View};
use crate::runtime::Runtime;
use crate::telemetry::spans;
use crate::tidy::Live;
use crate::{answers, budget, people};

/// How long a run waits for a thread's earlier posts and files, before it goes on without them.
const FETCH_WAIT: Duration = Duration::from_secs(60);
/// Charged for the reply of a call whose usage never came.
const TYPICAL_REPLY_TOKENS: u32 = 300;
/// How many times its `max_output` a model gets at most, after it has thought past that.
const MORE_ROOM: u32 = 4;

pub(crate) struct ModelCall {
    model: Result<Arc<dyn Model>, ModelError>,
    config: ModelConfig,
    /// The model that its chain of fallbacks starts from.
    first: String,
    request: Request,
    charge: ChargeId,
    purpose: Purpose,
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// The conversation's next turn, of which up to `stream` characters are shown as they come.
    Turn { stream: usize },
    /// A second opinion on the answer that the run is about to give.
    Check,
    /// Which kind of question the run was asked.
    Sort,
    /// The reviewing model's reading of a shell command.
    Review,
    /// A summary, after which the entries from `keep_from` stay; or a call that only warms the cache.
    Chore { keep_from: EntryId },
}

pub(super) struct Answered {
    call: ModelCall,
    result: Result<Reply, ModelError>,
    stream: Stream,
}

pub(super) async fn plan(step: &mut Step<'_>, pass: &Pass<'_>) -> Result<Call, Halt> {
    if step.run.connection.is_some()
        && let Some(since) = step.tx.fetching_since(step.thread.id).await?
        && step.tx.now() < since + FETCH_WAIT
    {
        return Err(Halt::Wait(Wait::Platform, since + FETCH_WAIT));
    }
    let crew = step.crew.clone();
    // A guest's redirects do count, or they would be a way round the limit on guests' answers.
    let is_member = step.trigger.requester.role > Role::Guest;
    if is_member && step.run.progress.redirects < step.run.progress.steps && step.is_redirected().await? {
        step.run.progress.redirects += 1;
    }
    // A reply that is still to be judged may be the answer.
    if step.run.progress.checks.held.is_none() {
        within_steps(step)?;
    }
    let first = budget::model_for(step.tx, pass.bot, people::priority(&step.trigger)).await?;
    let (name, config) = current_model(&crew, step, &first)?;
    let mut conversation = step.tx.conversation(step.run.conversation).await?;
    if chores::is_chore(&step.run.cause) {
        let mut view = prompt::view(step, pass, &conversation, config).await?;
        let purpose = Purpose::Chore { keep_from: chores::adapt(step, &mut view, config)? };
        let charge = reserve(step, config, view.size, view.request.max_output).await?;
        return Ok(ModelCall::cleared(&crew, &first, (name, config), view.request, charge, purpose));
    }
    crate::memory::notes::catch_up(step, pass).await?;
    let before = conversation.clone();
    prompt::catch_up(step, pass, &mut conversation, config).await?;
    if conversation != before {
        // What it was shown stays shown, even if the call is not cleared.
        step.tx.save_conversation(&conversation).await?;
    }
    if let Some(call) = Box::pin(answers::prepare(step, pass, config)).await? {
        return Ok(call);
    }
    within_steps(step)?;
    let choice = match answers::choice(step, pass, config) {
        Some(choice) => choice,
        None if config.small && config.tools => prompt::steer(step).await?,
        None => ToolChoice::Auto,
    };
    let mut view = prompt::view(step, pass, &conversation, config).await?;
    view.request.choice = choice;
    if pass.job.serves == Serves::Person {
        step.run.progress.compact_after = chores::compact_after(step, config, view.size.likely);
    }
    // Any other text is unchecked, or is not meant for the thread.
    let delivered =
        pass.job == Job { serves: Serves::Person, ends: Ends::Text } && !answers::is_checked(step, pass);
    let stream = if delivered { pass.bot.max_reply } else { 0 };
    let charge = if step.run.progress.retry.more_room {
        reserve_more_room(step, config, &mut view).await?
    } else {
        reserve(step, config, view.size, view.request.max_output).await?
    };
    let request = view.record(step, conversation, charge).await?;
    Ok(ModelCall::cleared(&crew, &first, (name, config), request, charge, Purpose::Turn { stream }))
}

fn within_steps(step: &Step<'_>) -> Result<(), Halt> {
    let (progress, limit) = (&step.run.progress, step.crew.fleet.limits.steps);
    if progress.steps.saturating_sub(progress.redirects) < limit {
        return Ok(());
    }
    Err(Halt::failed(format!("it reached the limit of {limit} steps without an answer (limits.steps)")))
}

/// `first`, or the fallback that the run has come to.
fn current_model<'a>(
    crew: &'a Crew,
    step: &Step<'_>,
    first: &str,
) -> Result<(&'a String, &'a ModelConfig), Halt> {
    let fallback = step.run.progress.retry.fallbacks.get(first).copied().unwrap_or_default();
    let reached = crew.chain(first).take(fallback + 1).last();
    reached.ok_or_else(|| Halt::failed(format!("the fleet has no model named {first}")))
}

async fn reserve(
    step: &mut Step<'_>,
    config: &ModelConfig,
    size: Size,
    max_output: u32,
) -> Result<ChargeId, Halt> {
    let most = budget::worst_case(&config.price, size.most, max_output);
    let likely =
        Usage { input: size.likely, output: max_output.min(TYPICAL_REPLY_TOKENS).into(), ..Usage::default() };
    let estimate = budget::cost(&config.price, &likely).min(most);
    gate::reserve(step, &format!("model:{}", config.name), most, estimate).await
}

/// Raises the request's `max_output` as far as the context and the budget allow.
async fn reserve_more_room(
    step: &mut Step<'_>,
    config: &ModelConfig,
    view: &mut View,
) -> Result<ChargeId, Halt> {
    let usual = config.max_output;
    let free = config.context.saturating_sub(view.size.likely.try_into().unwrap_or(u32::MAX));
    let mut extra = usual.saturating_mul(MORE_ROOM).min(free).saturating_sub(usual);
    // With hardly more room, it would be paid for and lost again.
    while extra > usual / 4 {
        view.request.max_output = usual + extra;
        match reserve(step, config, view.size, view.request.max_output).await {
            Err(Halt::End(_)) => extra /= 2,
            reserved => return reserved,
        }
    }
    Err(Halt::failed(conclude::NO_ROOM))
}

impl ModelCall {
    fn cleared(
        crew: &Crew,
        first: &str,
        (name, config): (&String, &ModelConfig),
        request: Request,
        charge: ChargeId,
        purpose: Purpose,
    ) -> Call {
        let missing = || Err(ModelError::new(ModelErrorKind::Permanent, "the model is not set up"));
        let model = crew.models.get(name).cloned().unwrap_or_else(missing);
        Call::Model(Box::new(Self {
            model,
            config: config.clone(),
            first: first.to_owned(),
            request,
            charge,
            purpose,
        }))
    }

    /// A call that stands apart from the run's conversation.
    pub async fn aside(
        step: &mut Step<'_>,
        model: &str,
        system: &str,
        text: String,
        purpose: Purpose,
    ) -> Result<Call, Halt> {
        let crew = step.crew.clone();
        let (name, config) = current_model(&crew, step, model)?;
        let size = Size::of_bytes(system.len() + text.len());
        let request = Request {
            system: system.to_owned(),
            turns: vec![crate::model::Turn::User { text, images: Vec::new() }],
            max_output: config.max_output,
            cache_key: format!("baton-{}", step.run.bot),
            ..Request::default()
        };
        let charge = reserve(step, config, size, request.max_output).await?;
        Ok(Self::cleared(&crew, model, (name, config), request, charge, purpose))
    }

    pub(super) async fn make(self, runtime: &Arc<Runtime>, scene: &Scene) -> Answered {
        let limit = match self.purpose {
            Purpose::Turn { stream } => stream,
            Purpose::Check | Purpose::Sort | Purpose::Review | Purpose::Chore { .. } => 0,
        };
        let stream = Stream::new(runtime, scene, limit);
        let tools: Vec<&str> = self.request.tools.iter().map(|tool| tool.name.as_str()).collect();
        let mut live = Live::new(&[scene.speaker.bot.as_str(), &scene.requester], &tools);
        let mut show = |text: &str| {
            if !stream.is_full() {
                stream.push(live.push(text));
            }
        };
        let span = spans::model(&self.config, &self.request);
        let result = match &self.model {
            Ok(model) => stream.during(scene, model.status(), model.call(&self.request, &mut show)).await,
            Err(error) => Err(error.clone()),
        };
        spans::answered(&span, &result);
        Answered { call: self, result, stream }
    }
}

pub(super) async fn record(step: &mut Step<'_>, pass: &Pass<'_>, answered: Answered) -> Result<(), Halt> {
    let Answered { call, result, stream } = answered;
    let (cost, tokens) = match &result {
        Ok(Reply { usage: Some(usage), .. }) => {
            (Some(budget::cost(&call.config.price, usage)), budget::tokens(usage))
        }
        Err(ModelError { maybe_billed: false, .. }) => (Some(Money::ZERO), Tokens::default()),
        _ => (None, Tokens::default()),
    };
    budget::settle(step.tx, call.charge, cost, tokens).await?;
    let is_turn = matches!(call.purpose, Purpose::Turn { .. });
    let reply = match result {
        Err(error) if matches!(call.purpose, Purpose::Review) => {
            gate::review::record(step, Err(&error.message));
            return Ok(());
        }
        Ok(reply) => reply,
        Err(error) if chores::is_chore(&step.run.cause) => return Err(Halt::failed(error.message)),
        Err(mut error) => {
            // Only a conversation can be shortened.
            if error.kind == ModelErrorKind::Rejected && !is_turn {
                error.kind = ModelErrorKind::Permanent;
            }
            return retry::after(step, &call.first, &call.request, error).await;
        }
    };
    let is_redirected = step.is_redirected().await?;
    if is_turn && reply.stop == Stop::Refused && !is_redirected && refusal::try_fallback(step, &call.first) {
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
    match call.purpose {
        Purpose::Chore { keep_from } => chores::record(step, &reply, keep_from).await,
        Purpose::Check => {
            answers::verdict::record_judgement(step, &reply.text);
            Ok(())
        }
        Purpose::Sort => Ok(answers::need::record(step, &reply.text).await?),
        Purpose::Review => {
            gate::review::record(step, Ok(&reply.text));
            Ok(())
        }
        Purpose::Turn { .. } => {
            reply::take(step, pass, Received { request: &call.request, reply, tokens, stream, had_more_room })
                .await
        }
    }
}
