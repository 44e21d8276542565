//! Opens a session with a server, in whichever era of the protocol it speaks.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use baton_config::McpTransport;
use baton_ports::host::{Destination, ToolHost};
use baton_ports::tool::ToolContext;
use baton_protocol::Secret;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use rmcp::model::{ClientCapabilities, ClientConfig, ErrorCode, Implementation, ProtocolVersion, Tool};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt as _,
    NotificationContext, RunningService,
};
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::oauth;
use crate::process::Process;
use crate::shared::{Shared, cause};

/// `npx` and `uvx` may have to download a server first.
pub(crate) const START_TIME: Duration = Duration::from_secs(60);
const CONNECT_TIME: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 5;
const MAX_PAGES: usize = 100;
const MAX_TOOLS: usize = 2000;
const MAX_NAME: usize = 128;

pub(crate) type Session = RunningService<RoleClient, Client>;
type Greeted = Result<Session, ClientInitializeError>;

/// It offers a server nothing: no sampling, roots or elicitation.
pub(crate) struct Client {
    recheck: Arc<Notify>,
}

impl ClientHandler for Client {
    async fn on_tool_list_changed(&self, _context: NotificationContext<RoleClient>) {
        self.recheck.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("baton", env!("CARGO_PKG_VERSION")),
        )
    }
}

/// A process that this starts is left in `process`, for the caller to end however this does.
pub(crate) async fn connect(shared: &Shared, process: &mut Option<Process>) -> Result<Session, String> {
    let preferred_versions = vec![ProtocolVersion::LATEST];
    let legacy_version = Some(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let either_era =
        ClientLifecycleMode::Auto { preferred_versions: preferred_versions.clone(), legacy_version };
    let mut opened = open_in_time(shared, process, either_era).await?;
    // rmcp gives its probe 10 seconds. A server that starts more slowly finds both the probe and the
    // handshake waiting, settles on the new era, and refuses the handshake.
    if matches!(&opened, Err(ClientInitializeError::JsonRpcError(error)) if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION)
    {
        if let Some(process) = process.take() {
            process.end().await;
        }
        opened = open_in_time(shared, process, ClientLifecycleMode::Discover { preferred_versions }).await?;
    }
    let session = opened.map_err(|error| match error {
        error if error.is_authorization_required() => unauthorised(shared),
        ClientInitializeError::TransportError { error, .. } => cause(&error),
        ClientInitializeError::ConnectionClosed(_) => "the connection closed".to_owned(),
        error => error.to_string(),
    })?;
    // A list from the cache would pass for a sign of life.
    session.set_response_cache_config(ClientCacheConfig::disabled()).await;
    Ok(session)
}

async fn open_in_time(
    shared: &Shared,
    process: &mut Option<Process>,
    mode: ClientLifecycleMode,
) -> Result<Greeted, String> {
    let opened = timeout(START_TIME, open(shared, process, mode)).await;
    opened.map_err(|_| format!("it did not start within {}s", START_TIME.as_secs()))?
}

/// The outer error says why the server was never spoken to.
async fn open(
    shared: &Shared,
    process: &mut Option<Process>,
    mode: ClientLifecycleMode,
) -> Result<Greeted, String> {
    let engine = shared.engine.upgrade().ok_or("Baton is stopping")?;
    match &shared.config.transport {
        McpTransport::Stdio(program) => {
            let env = filled(&*engine, shared, &program.env).await?;
            let (started, pipes) = Process::start(shared, program, &env)?;
            *process = Some(started);
            Ok(greet(shared, pipes, mode).await)
        }
        McpTransport::Http { url, token, headers, oauth } => {
            let mut custom = HashMap::new();
            for (name, value) in filled(&*engine, shared, headers).await? {
                let unfit = || format!("the header {name} holds what HTTP cannot carry");
                let mut value = HeaderValue::from_str(value.expose()).map_err(|_| unfit())?;
                value.set_sensitive(true);
                custom.insert(HeaderName::try_from(&name).map_err(|_| unfit())?, value);
            }
            let mut config =
                StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(custom);
            let http = baton_http::client_for(url, |builder| {
                builder.redirect(Policy::custom(redirect)).connect_timeout(CONNECT_TIME)
            });
            let http = http.map_err(|error| error.to_string())?;
            if let Some(token) = token {
                let token = fill(&*engine, shared, token).await?;
                config = config.auth_header(token.expose().trim_start_matches("Bearer "));
            } else if let Some(manager) = oauth::resume(&shared.engine, &shared.name, url, oauth).await? {
                let http = AuthClient::new(http, manager);
                return Ok(
                    greet(shared, StreamableHttpClientTransport::with_client(http, config), mode).await
                );
            }
            Ok(greet(shared, StreamableHttpClientTransport::with_client(http, config), mode).await)
        }
    }
}

async fn greet<E, A>(
    shared: &Shared,
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
) -> Greeted
where
    E: Error + Send + Sync + 'static,
{
    let greeted = Client { recheck: shared.recheck.clone() }.serve_with_lifecycle(transport, mode).await;
    greeted.map_err(|error| match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => *fallback,
        error => error,
    })
}

/// Sorted, and without those whose names could not safely stand in a prompt.
pub(crate) async fn list_tools(shared: &Shared, peer: &Peer<RoleClient>) -> Result<Vec<Tool>, String> {
    let mut tools = match timeout(START_TIME, peer.list_all_tools_with_max_pages(MAX_PAGES)).await {
        Ok(Ok(list)) => list.items,
        Ok(Err(error)) if error.is_authorization_required() => return Err(unauthorised(shared)),
        Ok(Err(error)) => return Err(cause(&error)),
        Err(_) => return Err(format!("it did not list its tools within {}s", START_TIME.as_secs())),
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:".contains(c);
    tools.retain(|tool| (1..=MAX_NAME).contains(&tool.name.len()) && tool.name.chars().all(is_plain));
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    tools.dedup_by(|a, b| a.name == b.name);
    match tools.len() {
        count if count > MAX_TOOLS => Err(format!("it has {count} tools, and the limit is {MAX_TOOLS}")),
        _ => Ok(tools),
    }
}

pub(crate) fn unauthorised(shared: &Shared) -> String {
    match &shared.config.transport {
        McpTransport::Http { token: Some(_), .. } => "it does not accept its `token`".to_owned(),
        _ => format!("it needs an admin to run `baton mcp login {}`", shared.name),
    }
}

async fn filled(
    engine: &dyn ToolHost,
    shared: &Shared,
    settings: &BTreeMap<String, Secret>,
) -> Result<BTreeMap<String, Secret>, String> {
    let mut filled = BTreeMap::new();
    for (name, value) in settings {
        filled.insert(name.clone(), fill(engine, shared, value).await?);
    }
    Ok(filled)
}

async fn fill(engine: &dyn ToolHost, shared: &Shared, setting: &Secret) -> Result<Secret, String> {
    engine.fill_secrets(&ToolContext::default(), setting.expose(), Destination::Server(&shared.name)).await
}

/// Credentials go along, so only within the origin, and only where the request stays a POST.
fn redirect(attempt: Attempt) -> Action {
    let is_same_origin =
        attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    if !is_same_origin || !matches!(attempt.status().as_u16(), 307 | 308) {
        attempt.error("it redirects elsewhere; set its `url` to the final address")
    } else if attempt.previous().len() > MAX_REDIRECTS {
        attempt.error(format!("it redirects more than {MAX_REDIRECTS} times"))
    } else {
        attempt.follow()
    }
}
