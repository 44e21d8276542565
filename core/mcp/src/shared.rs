//! What a server's callers and its supervisor share.

use baton_config::McpServer;
use baton_ports::host::WeakHost;
use rmcp::model::Tool;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{Peer, RoleClient};
use std::error::Error;
use std::sync::Arc;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

/// Between a server's callers and its supervisor.
pub(crate) struct Shared {
    pub name: String,
    pub config: McpServer,
    pub engine: WeakHost,
    pub folders: crate::Folders,
    pub state: watch::Sender<State>,
    /// Has the supervisor list the tools again, which also shows whether the server still answers.
    pub recheck: Arc<Notify>,
}

#[derive(Clone)]
pub(crate) enum State {
    Starting,
    Up(Peer<RoleClient>, Arc<[Tool]>),
    Down { why: String, retry_at: Instant },
}

/// The innermost reason, such as "connection refused". The outer ones name types and addresses.
pub(crate) fn cause(error: &(dyn Error + 'static)) -> String {
    let innermost = baton_http::root_cause(error);
    match innermost.downcast_ref() {
        // It does not give its source.
        Some(StreamableHttpError::<reqwest::Error>::Client(error)) => cause(error),
        _ => innermost.to_string(),
    }
}
