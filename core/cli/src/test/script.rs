//! The model and the outside tools, as a scenario scripts them. Nothing here reaches outside, except
//! the fleet's own model when it is asked for.

use baton_config::EncoderConfig;
use baton_ports::encoder::Encoder;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use baton_config::{Bot, Connection, Fleet, ModelConfig};
use baton_ports::classifier::Classifier;
use baton_ports::computer::Computers;
use baton_ports::files::FileReader;
use baton_ports::host::WeakHost;
use baton_ports::model::{self, Model, ModelError, ModelErrorKind, OnText, Request, ToolCall, Turn, Usage};
use baton_ports::tool::{Effect, Intent, Page, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Connector;
use baton_service::Wiring;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::scenario::{Reply, Step, ToolResult};
use super::site::Site;
use crate::wiring::Parts;

/// Who answers the model's requests.
pub enum Mode {
    Scripted,
    Real,
    /// A stored run's conversations, each with its bot.
    Stored(Vec<StoredConversation>),
}

pub struct StoredConversation {
    pub bot: String,
    pub replies: VecDeque<Reply>,
    /// The cache key of the conversation that has taken it over.
    pub taken_by: Option<String>,
}

/// What was asked of the script in one step.
#[derive(Default)]
pub struct Asked {
    /// The text of each request.
    pub prompts: Vec<String>,
    /// The replies that were given, each with its bot.
    pub given: Vec<Reply>,
    /// The step's replies that are yet to be asked for.
    pub left: Vec<Spanned<Reply>>,
    /// What the script had no answer to.
    pub gaps: Vec<String>,
}

/// The tools that really run where a step gives them no result, on what the scenario brings.
pub struct RealTools {
    /// For `search` and `browse`.
    pub site: Option<Site>,
    pub files: bool,
}

#[derive(Clone)]
pub struct Script {
    state: Arc<Mutex<State>>,
    parts: Arc<Parts>,
    real: Arc<RealTools>,
}

struct State {
    mode: Mode,
    bots: Vec<String>,
    results: BTreeMap<String, VecDeque<ToolResult>>,
    calls_made: usize,
    asked: Asked,
}

impl Script {
    pub fn new(parts: Parts, fleet: &Fleet, mode: Mode, real: RealTools) -> Self {
        let bots = fleet.bots.keys().map(ToString::to_string).collect();
        let state = State { mode, bots, results: BTreeMap::new(), calls_made: 0, asked: Asked::default() };
        Self { state: Arc::new(Mutex::new(state)), parts: Arc::new(parts), real: Arc::new(real) }
    }

    /// A tool's results hold until a later step gives others.
    pub fn begin(&self, step: &Step) {
        let mut state = self.state();
        let replies = if matches!(state.mode, Mode::Scripted) { step.model.clone() } else { None };
        state.asked.left = replies.unwrap_or_default();
        state.results.extend(
            step.tools.iter().flatten().map(|(tool, results)| (tool.clone(), results.0.clone().into())),
        );
    }

    pub fn end(&self) -> Asked {
        std::mem::take(&mut self.state().asked)
    }

    pub fn has_stored_replies(&self) -> bool {
        matches!(&self.state().mode, Mode::Stored(stored) if stored.iter().any(|one| !one.replies.is_empty()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wiring for Script {
    fn model(&self, config: &ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
        let is_real = matches!(self.state().mode, Mode::Real);
        let real = is_real.then(|| self.parts.model(config)).transpose()?;
        Ok(Arc::new(ScriptedModel { script: self.clone(), real }))
    }

    fn tools(&self, fleet: &Fleet, engine: &WeakHost) -> Vec<Arc<dyn Tool>> {
        let scripted = |real| Arc::new(ScriptedTool { script: self.clone(), real }) as Arc<dyn Tool>;
        self.parts.tools(fleet, engine).into_iter().map(scripted).collect()
    }

    fn computers(&self, engine: &WeakHost) -> Option<Arc<dyn Computers>> {
        if self.real.files { self.parts.computers(engine) } else { None }
    }

    fn triage(&self, encoder: &EncoderConfig) -> Option<Arc<dyn Classifier>> {
        self.parts.triage(encoder)
    }

    fn encoder(&self, encoder: &EncoderConfig) -> Option<Arc<dyn Encoder>> {
        self.parts.encoder(encoder)
    }

    fn reader(&self) -> Option<Arc<dyn FileReader>> {
        self.parts.reader()
    }

    fn connector(&self, _connection: &Connection) -> Result<Arc<dyn Connector>, String> {
        Err("a scenario connects to no platform".to_owned())
    }
}

struct ScriptedModel {
    script: Script,
    real: Option<Arc<dyn Model>>,
}

#[async_trait]
impl Model for ScriptedModel {
    async fn call(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<model::Reply, ModelError> {
        let turns = request.turns.iter().map(|turn| {
            let (Turn::User { text, .. } | Turn::Assistant { text, .. } | Turn::ToolResult { text, .. }) =
                turn;
            text.as_str()
        });
        let prompt = [request.system.as_str()].into_iter().chain(turns).collect::<Vec<_>>().join("\n");
        self.script.state().asked.prompts.push(prompt);
        match &self.real {
            Some(real) => real.call(request, on_text).await,
            None => self.script.state().answer(request),
        }
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Result<model::Reply, ModelError> {
        // A conversation's key is `baton-BOT-NUMBER`. A second opinion, which stands apart, has no number.
        let key = request.cache_key.strip_prefix("baton-").unwrap_or_default();
        let apart = request.tools.is_empty() && self.bots.iter().any(|bot| bot == key);
        let bot = key.rsplit_once('-').filter(|_| !apart).map_or(key, |(bot, _)| bot);
        let reply = match &mut self.mode {
            // These are not stored, so a checker or a reviewer is taken to have agreed.
            Mode::Stored(_) if apart => {
                let agrees = if request.system.contains("SUPPORTED") { "SUPPORTED" } else { "OK" };
                Some(Reply { says: Some(agrees.to_owned()), ..Reply::default() })
            }
            Mode::Stored(stored) => Some(stored_reply(stored, bot, key)),
            _ => {
                let next = self
                    .asked
                    .left
                    .iter()
                    .position(|reply| reply.value.bot.as_ref().is_none_or(|named| named == bot));
                next.map(|at| self.asked.left.remove(at).value)
            }
        };
        let failed = |why| ModelError::new(ModelErrorKind::Permanent, why);
        let Some(reply) = reply else {
            self.asked
                .gaps
                .push(format!("{bot} asked its model, but this step's `model` has no reply left for it"));
            return Err(failed("no reply is scripted".to_owned()));
        };
        self.asked.given.push(Reply { bot: Some(bot.to_owned()), ..reply.clone() });
        if let Some(why) = reply.fails {
            return Err(failed(why));
        }
        let calls = reply.calls.into_iter().flat_map(|calls| calls.0).flatten().map(|(name, arguments)| {
            self.calls_made += 1;
            let arguments = match arguments {
                // As a model might write them, JSON or not.
                Value::String(written) => written,
                Value::Null => "{}".to_owned(),
                arguments => arguments.to_string(),
            };
            ToolCall { id: format!("call-{}", self.calls_made), name, arguments }
        });
        let (text, usage) = (reply.says.unwrap_or_default(), Some(Usage::default()));
        Ok(model::Reply { text, calls: calls.collect(), usage, ..model::Reply::default() })
    }
}

/// Each new conversation of a bot takes over the next of that bot's stored ones.
fn stored_reply(stored: &mut [StoredConversation], bot: &str, key: &str) -> Reply {
    let own = stored.iter().position(|one| one.taken_by.as_deref() == Some(key));
    let free =
        || stored.iter().position(|one| one.bot == bot && one.taken_by.is_none() && !one.replies.is_empty());
    let reply = own.or_else(free).and_then(|at| {
        let conversation = stored.get_mut(at)?;
        conversation.taken_by = Some(key.to_owned());
        conversation.replies.pop_front()
    });
    reply.unwrap_or_else(|| Reply { says: Some(String::new()), ..Reply::default() })
}

/// To the model and the gate it is the real tool. Only the call is not made, unless it is
/// one of the [`RealTools`].
struct ScriptedTool {
    script: Script,
    real: Arc<dyn Tool>,
}

#[async_trait]
impl Tool for ScriptedTool {
    fn spec(&self) -> ToolSpec {
        self.real.spec()
    }

    fn effect(&self) -> Effect {
        self.real.effect()
    }

    fn convert(&self, arguments: Value, bot: &Bot) -> Result<Value, String> {
        self.real.convert(arguments, bot)
    }

    fn intent(&self, arguments: &Value, bot: &Bot) -> Intent {
        self.real.intent(arguments, bot)
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let name = self.real.spec().name;
        let is_scripted = self.script.state().results.contains_key(&name);
        match (name.as_str(), &*self.script.real) {
            _ if is_scripted => self.scripted(&name, context),
            ("browse", RealTools { site: Some(site), .. }) if !site.holds(&arguments) => {
                ToolOutput::error("Only the pages that `search` finds can be opened here.")
            }
            ("search" | "browse", RealTools { site: Some(_), .. })
            | ("files", RealTools { files: true, .. }) => self.real.call(arguments, context).await,
            _ => self.scripted(&name, context),
        }
    }
}

impl ScriptedTool {
    fn scripted(&self, name: &str, context: &ToolContext) -> ToolOutput {
        let mut state = self.script.state();
        // The last result stands for all that follow.
        let next = |results: &mut VecDeque<ToolResult>| {
            if results.len() > 1 { results.pop_front() } else { results.front().cloned() }
        };
        match state.results.get_mut(name).and_then(next) {
            Some(ToolResult::Text(text)) if name == "search" => {
                // Free text stands for whatever results lead to the scenario's pages.
                let pages =
                    state.results.get("browse").into_iter().flatten().flat_map(|result| match result {
                        ToolResult::Pages { pages, .. } => pages.as_slice(),
                        _ => &[],
                    });
                let named = baton_language::addresses::find(&text).into_iter().map(str::to_owned);
                let mut links: Vec<String> = named.collect();
                for page in pages {
                    links.extend((!links.contains(&page.url)).then(|| page.url.clone()));
                }
                ToolOutput { links, ..ToolOutput::text(text) }
            }
            Some(ToolResult::Text(text)) => ToolOutput::text(text),
            Some(ToolResult::Error { error }) => ToolOutput::error(error),
            Some(ToolResult::Pages { text, pages }) => {
                let whole = || {
                    pages
                        .iter()
                        .map(|page| format!("{}\n{}\n{}\n", page.url, page.title, page.text))
                        .collect()
                };
                let (text, links) =
                    (text.unwrap_or_else(whole), pages.iter().map(|page| page.url.clone()).collect());
                let pages = pages.into_iter().map(|page| Page {
                    requested: page.url.clone(),
                    url: page.url,
                    title: page.title,
                    text: page.text,
                });
                ToolOutput { links, pages: pages.collect(), ..ToolOutput::text(text) }
            }
            None => {
                state
                    .asked
                    .gaps
                    .push(format!("{} called `{name}`, but `tools` gives it no result", context.bot));
                ToolOutput::error("No result is scripted.")
            }
        }
    }
}
