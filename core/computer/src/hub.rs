//! Takes a request to the computer that it names, be that here or far away.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::CookieKey;
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use baton_config::{Bot, Computer, Fleet};
use baton_ports::computer::{Computers, FileHit, Touch, TouchKind, Trace, Unreached};
use baton_ports::host::{ToolHost, WeakHost};
use baton_ports::tool::Caution;
use baton_ports::tool::{Effect, Intent, ToolOutput};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    AgentLaunch, BrowserSettings, FileAction, Machine, Owned, Query, Request, Response, Secrets, Settings,
};
use baton_ports::job::{Assignment, Order, Report, Unserved};
use baton_ports::outflow::Limits;

/// For the requests that no run's gate has given a time limit.
const ERRAND_TIME: Duration = Duration::from_secs(30);

/// The computers on the fleet's own machine. They outlast a reload, and so do their browsers.
pub struct Locals {
    data: PathBuf,
    fleet: Option<PathBuf>,
    machines: Mutex<HashMap<String, Arc<Machine>>>,
}

impl Locals {
    /// They live under `data`. Neither that nor the fleet's folder can be reached from them.
    pub fn new(data: PathBuf, fleet: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self { data, fleet, machines: Mutex::default() })
    }

    pub async fn machine(&self, fleet: &Fleet, computer: &Computer) -> Arc<Machine> {
        let others = fleet.computers.values().filter(|other| other.name != computer.name);
        let others = others.filter_map(|other| other.workspace.as_ref());
        let settings = Settings {
            workspace: computer.workspace.clone(),
            sandbox: computer.sandbox,
            programs: computer.programs.clone(),
            hidden: [&self.data].into_iter().chain(&self.fleet).chain(others).cloned().collect(),
            browser: BrowserSettings {
                executable: fleet.browser.executable.clone(),
                allow_private: fleet.web.allow_private.clone(),
                offline: !fleet.browser.internet,
            },
            ..Settings::new(self.data.join("computers").join(&computer.name))
        };
        let mut machines = self.machines.lock().await;
        match machines.get(&computer.name) {
            Some(machine) if machine.settings == settings => return machine.clone(),
            Some(outdated) => outdated.close().await,
            None => {}
        }
        let machine = Arc::new(Machine::with_keeper(settings));
        machines.insert(computer.name.clone(), machine.clone());
        machine
    }
}

#[derive(Clone)]
pub struct Hub {
    locals: Arc<Locals>,
    engine: WeakHost,
}

/// Why a request had no answer, in words for a model.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("The computer {0} is away.")]
    Away(String),
    #[error(
        "The connection to the computer {0} was lost during this call, which was stopped there. \
         It may or may not have taken effect. Check before you repeat it."
    )]
    Lost(String),
    #[error("{0}")]
    Refused(String),
}

impl Hub {
    pub fn new(locals: Arc<Locals>, engine: WeakHost) -> Self {
        Self { locals, engine }
    }

    /// Dropping the future cancels the request. The caller sets the time limit.
    pub async fn call(&self, computer: &str, request: Request) -> Result<Response, Failure> {
        let engine = self.engine()?;
        let fleet = engine.fleet();
        let found =
            fleet.computers.get(computer).ok_or_else(|| format!("The fleet has no computer {computer}."))?;
        if found.remote.is_none() {
            return Ok(self.locals.machine(&fleet, found).await.serve(request).await?);
        }
        let request = serde_json::to_value(request).map_err(|error| error.to_string())?;
        let answer = engine.call_computer(computer, request).await.map_err(|unreached| match unreached {
            Unreached::Away => Failure::Away(computer.to_owned()),
            Unreached::Lost => Failure::Lost(computer.to_owned()),
            Unreached::Store(error) => {
                format!("The call to {computer} could not be relayed: {error}.").into()
            }
        })?;
        Ok(serde_json::from_value::<Result<Response, String>>(answer)
            .map_err(|_| Failure::misunderstood())??)
    }

    pub(crate) fn engine(&self) -> Result<Arc<dyn ToolHost>, Failure> {
        self.engine.upgrade().ok_or_else(|| "The fleet is shutting down.".to_owned().into())
    }

    /// Without one, the browser's logins last only while it runs.
    pub(crate) fn cookie_key(&self, computer: &str) -> Option<CookieKey> {
        let key = self.engine.upgrade()?.cookie_key(computer);
        let key = key.inspect_err(|problem| tracing::debug!(problem, "cookies cannot be sealed")).ok()?;
        Some(CookieKey(key.expose().to_owned()))
    }

    pub(crate) fn computer_of(&self, bot: &str) -> Result<Computer, Failure> {
        let computer = self.engine()?.fleet().computer_of(bot).cloned();
        computer.ok_or_else(|| format!("{bot} is no longer in the fleet.").into())
    }

    /// A call on the bot's computer, which needs approval if that is a person's own.
    pub(crate) fn intent(&self, tool: &str, arguments: &Value, effect: Effect, bot: &Bot) -> Intent {
        let is_personal =
            self.computer_of(bot.name.as_str()).ok().is_none_or(|computer| computer.is_personal());
        Intent {
            computer: Some(bot.computer.clone()),
            caution: is_personal.then(|| {
                Caution::new(format!("it runs on {}, a person's own machine", bot.computer), &bot.computer)
            }),
            reads_private: true,
            ..Intent::new(tool, arguments.clone(), effect)
        }
    }

    pub(crate) async fn check_browser(&self, fleet: &Fleet, computer: &Computer) -> Result<(), String> {
        let machine = self.locals.machine(fleet, computer).await;
        machine.check_workspace()?;
        crate::browser::check(&machine.settings).await
    }

    /// Such a request can always be made again.
    async fn about_jobs(&self, computer: &str, request: Request) -> Result<Response, Unserved> {
        Ok(tokio::time::timeout(2 * ERRAND_TIME, self.call(computer, request))
            .await
            .map_err(|_| Unserved::Away)??)
    }

    async fn errand(&self, computer: &str, request: Request) -> Result<Response, String> {
        self.errand_within(ERRAND_TIME, computer, request).await
    }

    async fn errand_within(
        &self,
        time: Duration,
        computer: &str,
        request: Request,
    ) -> Result<Response, String> {
        let answer = tokio::time::timeout(time, self.call(computer, request)).await;
        answer
            .map_err(|_| format!("The computer {computer} took too long."))?
            .map_err(|failure| failure.to_string())
    }
}

#[async_trait]
impl Computers for Hub {
    async fn find(
        &self,
        computer: &str,
        words: Vec<String>,
        most: usize,
        limits: &Limits,
    ) -> Result<Vec<FileHit>, String> {
        let action = FileAction::Search { query: Query::Words(words), limit: most };
        match self.errand(computer, Request::File { path: ".".to_owned(), action }.within(limits)).await? {
            Response::Hits { hits, .. } => Ok(hits),
            _ => Err(Failure::misunderstood().to_string()),
        }
    }

    async fn put(&self, computer: &str, path: &str, bytes: &[u8], limits: &Limits) -> Result<(), String> {
        let files = [(path.to_owned(), BASE64_STANDARD.encode(bytes))].into();
        // It may have to wait for a command of another place.
        let fleet = self.engine().map_err(|failure| failure.to_string())?.fleet();
        let patience = ERRAND_TIME + fleet.computers.get(computer).map(|it| it.timeout).unwrap_or_default();
        self.errand_within(patience, computer, Request::Unpack { files }.within(limits)).await.map(drop)
    }

    async fn written(&self, computer: &str, key: &str) -> Result<Vec<String>, String> {
        match self.errand(computer, Request::Written { key: key.to_owned() }).await? {
            Response::Paths(paths) => Ok(paths),
            _ => Err(Failure::misunderstood().to_string()),
        }
    }

    async fn remove(&self, computer: &str, touch: &Touch) -> Result<(), String> {
        let name = touch.name.clone();
        let request = match touch.kind {
            TouchKind::File => Request::File { path: name, action: FileAction::Delete { owned: Vec::new() } },
            TouchKind::Login => Request::Forget { host: name, cookie_key: self.cookie_key(computer) },
        };
        self.errand(computer, request).await.map(drop)
    }

    async fn start_agent(
        &self,
        agent: &str,
        bot: &str,
        work: Assignment,
        limits: &Limits,
    ) -> Result<(), Unserved> {
        let fleet = self.engine()?.fleet();
        let found = fleet
            .agents
            .get(agent)
            .and_then(|agent| Some((agent, fleet.computers.get(&agent.computer)?, limits.job.clone()?)));
        let (agent, computer, slot) =
            found.ok_or_else(|| Unserved::Refused(format!("the fleet has no agent {agent}")))?;
        let launch = AgentLaunch {
            command: agent.command.clone(),
            args: agent.args.clone(),
            env: Secrets(
                agent.env.iter().map(|(name, value)| (name.clone(), value.expose().to_owned())).collect(),
            ),
            paths: agent.paths.clone(),
            hosts: agent.hosts.clone(),
            mode: agent.mode.map(str::to_owned),
            session_options: agent.session_options.and_then(|options| serde_json::from_str(options).ok()),
            caps: computer.into(),
            owned: Owned::on(&fleet, &computer.name, bot),
            work,
            slot,
        };
        self.about_jobs(&computer.name, Request::Agent(Box::new(launch)).within(limits)).await.map(drop)
    }

    async fn tend(&self, computer: &str, orders: Vec<Order>) -> Result<Vec<Report>, Unserved> {
        match self.about_jobs(computer, Request::Tend(orders)).await? {
            Response::Reports(reports) => Ok(reports),
            _ => Err(Failure::misunderstood().into()),
        }
    }

    async fn close(&self) {
        let machines = std::mem::take(&mut *self.locals.machines.lock().await);
        futures::future::join_all(machines.values().map(|machine| machine.close())).await;
    }
}

impl Failure {
    pub(crate) fn misunderstood() -> Self {
        Self::Refused(
            "The computer's answer was not understood. It may run another version of Baton.".to_owned(),
        )
    }
}

impl From<String> for Failure {
    fn from(reason: String) -> Self {
        Self::Refused(reason)
    }
}

impl From<Failure> for Unserved {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Away(_) | Failure::Lost(_) => Self::Away,
            Failure::Refused(reason) => Self::Refused(reason),
        }
    }
}

/// A run waits for a computer that is away, and then makes the call again.
impl From<Failure> for ToolOutput {
    fn from(failure: Failure) -> Self {
        let trace = Trace { away: matches!(failure, Failure::Away(_)), ..Trace::default() };
        Self { trace, ..Self::error(failure.to_string()) }
    }
}
