//! One server, as its callers see it. Errors are sentences for a model.

use std::sync::{Arc, Once};
use std::time::Duration;

use baton_config::McpServer;
use baton_ports::host::WeakHost;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, Tool};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::connect::{self, START_TIME};
use crate::shared::{self, Shared, State};
use crate::{Supervisors, supervise};

/// A call waits for a restart that is due this soon, and otherwise fails at once.
const SOON: Duration = Duration::from_secs(3);
/// Between the rounds of a call that the server has not finished. It doubles from the first to the second.
const ROUND_PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(2)];
const READY_TIME: Duration = Duration::from_secs(2 * START_TIME.as_secs() + 10);

/// Dropping it ends the server.
pub(crate) struct Server {
    shared: Arc<Shared>,
    started: Once,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Server {
    pub fn new(
        name: &str,
        config: &McpServer,
        engine: &WeakHost,
        folders: &crate::Folders,
        supervisors: &Supervisors,
    ) -> Self {
        let shared = Shared {
            name: name.to_owned(),
            config: config.clone(),
            engine: engine.clone(),
            folders: folders.clone(),
            state: watch::Sender::new(State::Starting),
            recheck: Arc::default(),
        };
        let (tasks, stopping) = (supervisors.tasks.clone(), supervisors.stopping.child_token());
        Self { shared: Arc::new(shared), started: Once::new(), tasks, stopping }
    }

    pub fn name(&self) -> &str {
        &self.shared.name
    }

    pub fn config(&self) -> &McpServer {
        &self.shared.config
    }

    /// With the wait for it to come up, and for its list of tools.
    pub fn longest_call(&self) -> Duration {
        READY_TIME + START_TIME + self.config().timeout
    }

    pub fn start(&self) {
        self.started.call_once(|| {
            self.tasks.spawn(supervise::keep_up(self.shared.clone(), self.stopping.clone()));
        });
    }

    /// One that is down may have any.
    pub fn may_have(&self, name: &str) -> bool {
        match &*self.shared.state.borrow() {
            State::Up(_, tools) => tools.iter().any(|tool| tool.name == name),
            _ => !name.is_empty(),
        }
    }

    /// Of a tool's arguments, as last listed. `None` while the server is down.
    pub fn schema(&self, name: &str) -> Option<Value> {
        let State::Up(_, tools) = &*self.shared.state.borrow() else { return None };
        tools.iter().find(|tool| tool.name == name).map(|tool| Map::clone(&tool.input_schema).into())
    }

    /// Whether it says that the tool only reads, and the operator takes its word for that.
    pub fn only_reads(&self, name: &str) -> bool {
        let State::Up(_, tools) = &*self.shared.state.borrow() else { return false };
        let hints = tools.iter().find(|tool| tool.name == name).and_then(|tool| tool.annotations.as_ref());
        self.config().trust_read_only && hints.is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    /// As the server lists them now.
    pub async fn tools(&self) -> Result<Vec<Tool>, String> {
        let (peer, _) = self.ready().await?;
        self.list(&peer)
            .await
            .map_err(|why| format!("The MCP server {} did not list its tools: {why}.", self.name()))
    }

    pub async fn tool(&self, name: &str) -> Result<Tool, String> {
        let find = |tools: &[Tool]| tools.iter().find(|tool| tool.name == name).cloned();
        let found = match find(&self.ready().await?.1) {
            None => find(&self.tools().await?),
            found => found,
        };
        found.ok_or_else(|| {
            format!("There is no such tool. Give \"{}\" alone to see those that it has.", self.name())
        })
    }

    /// A call that fails is never repeated here, as it may have taken effect.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<CallToolResult, String> {
        let (peer, _) = self.ready().await?;
        let (name, limit) = (self.name(), self.config().timeout);
        // Dropping the request tells the server to cancel it.
        let request = rounds(&peer, CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let answer = timeout(limit, request).await;
        if !matches!(answer, Ok(Ok(_))) {
            self.shared.recheck.notify_one();
        }
        let why = match answer {
            Ok(Ok(CallToolResponse::Complete(result))) => return Ok(result),
            Ok(Ok(_)) => "it needs a person's input, which Baton cannot give it".to_owned(),
            Ok(Err(ServiceError::McpError(error))) => {
                return Err(format!("The MCP server {name} refused the call: {}", error.message));
            }
            Ok(Err(error)) if error.is_authorization_required() => {
                return Err(format!(
                    "The MCP server {name} refused the call: {}.",
                    connect::unauthorised(&self.shared)
                ));
            }
            Ok(Err(ServiceError::TransportClosed)) => {
                format!("{}. It is being restarted", self.cause_of_death().await)
            }
            Ok(Err(error)) => shared::cause(&error),
            Err(_) => format!("there was no answer within {}s", limit.as_secs()),
        };
        Err(format!(
            "The MCP server {name} failed during this call: {why}. The call may or may not have taken effect."
        ))
    }

    /// The version of the protocol that it speaks, and its tools.
    pub async fn test(&self) -> Result<(String, Vec<Tool>), String> {
        let (peer, _) = self.settled(Duration::ZERO).await?;
        let version = peer.peer_info().map(|info| info.protocol_version.to_string()).unwrap_or_default();
        Ok((version, self.list(&peer).await?))
    }

    async fn list(&self, peer: &Peer<RoleClient>) -> Result<Vec<Tool>, String> {
        let listed = connect::list_tools(&self.shared, peer).await;
        if !matches!((&listed, &*self.shared.state.borrow()), (Ok(now), State::Up(_, known)) if **now == **known)
        {
            self.shared.recheck.notify_one();
        }
        listed
    }

    async fn ready(&self) -> Result<(Peer<RoleClient>, Arc<[Tool]>), String> {
        self.settled(SOON).await.map_err(|why| {
            format!(
                "The MCP server {} is down: {why}. Nothing was called. Baton keeps restarting it.",
                self.name()
            )
        })
    }

    /// Waits until it is up, or is down for longer than `patience`.
    async fn settled(&self, patience: Duration) -> Result<(Peer<RoleClient>, Arc<[Tool]>), String> {
        self.start();
        let (mut state, soon) = (self.shared.state.subscribe(), Instant::now() + patience);
        let settled = state.wait_for(|state| match state {
            State::Starting => false,
            State::Up(peer, _) => !peer.is_transport_closed(),
            State::Down { retry_at, .. } => *retry_at > soon,
        });
        match timeout(READY_TIME, settled).await.ok().and_then(Result::ok).map(|state| state.clone()) {
            Some(State::Up(peer, tools)) => Ok((peer, tools)),
            Some(State::Down { why, .. }) => Err(why),
            _ => Err("it is still starting".to_owned()),
        }
    }

    async fn cause_of_death(&self) -> String {
        let mut state = self.shared.state.subscribe();
        let known = timeout(SOON, state.wait_for(|state| !matches!(state, State::Up(..)))).await;
        match known.ok().and_then(Result::ok).as_deref() {
            Some(State::Down { why, .. }) => why.clone(),
            _ => "the connection closed".to_owned(),
        }
    }
}

/// A server that asks for no input, and only hands back its state, wants to be called again with it.
async fn rounds(
    peer: &Peer<RoleClient>,
    mut call: CallToolRequestParams,
) -> Result<CallToolResponse, ServiceError> {
    let ([first, longest], mut round) = (ROUND_PAUSES, 0);
    loop {
        match peer.call_tool_once(call.clone()).await? {
            CallToolResponse::InputRequired(more)
                if more.request_state.is_some()
                    && more.input_requests.as_ref().is_none_or(|asked| asked.is_empty()) =>
            {
                call.request_state = more.request_state;
            }
            response => return Ok(response),
        }
        sleep(baton_http::backoff(first, longest, round)).await;
        round += 1;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}
