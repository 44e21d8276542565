//! The HTTP API. It translates requests into calls on the engine, and holds no state of its own.

mod auth;
mod bots;
mod computers;
mod connections;
mod console;
mod events;
mod fleet;
mod gate;
mod hooks;
mod inbox;
mod mcp;
mod mcp_servers;
mod memory;
mod messages;
mod metrics;
mod openai;
mod openapi;
mod overview;
mod refusal;
mod request;
mod route;
mod routines;
mod runs;
mod screens;
mod secrets;
mod skills;
mod sse;
mod streamed;
mod tasks;
mod tokens;
mod triage;

use axum::{Router, middleware};
use baton_service::Engine;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::route::Route;
pub use auth::Keys;
pub use events::Event;
pub use fleet::{Member, Roster};
pub use streamed::Streamed;
pub use triage::TriageModes;

/// Every route there is.
const TABLE: &[fn() -> Vec<Route>] = &[
    // One to a line, in the order of the modules.
    bots::routes,
    computers::routes,
    console::routes,
    events::routes,
    fleet::routes,
    hooks::routes,
    inbox::routes,
    memory::routes,
    mcp_servers::routes,
    mcp::routes,
    messages::routes,
    metrics::routes,
    openai::routes,
    openapi::routes,
    overview::routes,
    routines::routes,
    runs::routes,
    screens::routes,
    skills::routes,
    secrets::form::routes,
    secrets::routes,
    tasks::routes,
    gate::routes,
    tokens::routes,
    triage::routes,
];

#[derive(Clone)]
struct App {
    /// It acts as an admin. A route that has a caller uses theirs.
    engine: Engine,
    keys: Keys,
    stopping: CancellationToken,
}

/// Serves until `stopping` is cancelled, which also ends the open streams.
pub async fn serve(listener: TcpListener, engine: Engine, keys: Keys, stopping: CancellationToken) {
    let routes = route::router(routes(), &App { engine, keys, stopping: stopping.clone() });
    let routes = Router::new().fallback_service(routes).layer(middleware::map_request(routines::join_name));
    connections::serve(listener, routes, stopping).await;
}

fn routes() -> Vec<Route> {
    TABLE.iter().flat_map(|routes| routes()).collect()
}
