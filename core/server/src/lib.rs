//! The HTTP API. It translates requests into calls on the engine, and holds no state of its own.

mod auth;
mod events;
mod fleet;
mod hooks;
mod messages;
mod openai;
mod refusal;
mod request;
mod routines;
mod runs;
mod sse;
mod streamed;
mod tasks;
mod triage;

use std::io;
use std::time::Duration;

use axum::routing::{any, get, post};
use axum::serve::ListenerExt as _;
use axum::{Router, middleware};
use baton_engine::Engine;
use baton_protocol::Secret;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use events::Event;
pub use fleet::{Member, Roster};
pub use streamed::Streamed;
pub use tasks::TaskFilter;
pub use triage::TriageModes;

/// How long a shutdown waits for a client that neither finishes its request nor reads the answer.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone)]
struct App {
    engine: Engine,
    stopping: CancellationToken,
}

/// Serves until `stopping` is cancelled, which also ends the open streams.
pub async fn serve(
    listener: TcpListener,
    engine: Engine,
    token: Secret,
    stopping: CancellationToken,
) -> io::Result<()> {
    // Streamed text comes in pieces far smaller than a packet.
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap_or_default());
    let routes = routes(token).with_state(App { engine, stopping: stopping.clone() });
    let served = axum::serve(listener, routes).with_graceful_shutdown(stopping.clone().cancelled_owned());
    tokio::select! {
        served = served => served,
        () = async { stopping.cancelled().await; tokio::time::sleep(GRACE).await } => Ok(()),
    }
}

fn routes(token: Secret) -> Router<App> {
    let open = Router::new()
        .route("/healthz", get(fleet::health))
        .route("/readyz", get(fleet::ready))
        .route("/hooks/{*path}", any(hooks::deliver))
        .method_not_allowed_fallback(refusal::wrong_method);
    let guarded = Router::new()
        .route("/v1/messages", post(messages::post).get(messages::list))
        .route("/v1/files/{id}", get(messages::file))
        .route("/v1/events", get(events::follow))
        .route("/v1/typing", post(messages::typing))
        .route("/v1/tasks", get(tasks::list).post(tasks::add))
        .route("/v1/tasks/{id}", get(tasks::one).patch(tasks::change))
        .route("/v1/tasks/{id}/close", post(tasks::close))
        .route("/v1/tasks/{id}/message", post(tasks::message))
        .route("/v1/runs", get(runs::list))
        .route("/v1/runs/{id}", get(runs::one))
        .route("/v1/routines", get(routines::list))
        .route("/v1/routines/{*rest}", get(routines::read).post(routines::act).delete(routines::delete))
        .route("/v1/triage", get(triage::modes))
        .route("/v1/triage/advice", get(triage::advice))
        .route("/v1/triage/score", post(triage::score))
        .route("/v1/fleet", get(fleet::roster))
        .route("/v1/status", get(fleet::status))
        .route("/v1/spend", get(fleet::spend))
        .route("/v1/doctor", get(fleet::doctor))
        .route("/v1/chat/completions", post(openai::complete))
        .route("/v1/models", get(openai::models))
        .route("/v1/models/{model}", get(openai::model))
        .method_not_allowed_fallback(refusal::wrong_method)
        .fallback(refusal::no_route)
        .layer(middleware::from_fn_with_state(token, auth::require_token));
    open.merge(guarded)
}
