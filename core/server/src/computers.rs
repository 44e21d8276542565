//! `/v1/computers`, and the socket that a remote computer dials.

use std::future::ready;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use baton_ports::computer::{ABOUT_HEADER, JOIN_PATH, MAX_MESSAGE_BYTES};
use baton_service::api::{self, Admission, ComputerToken, ComputerView};
use futures::{SinkExt as _, StreamExt as _};
use schemars::JsonSchema;
use serde::Serialize;

use crate::App;
use crate::route::{Access, Caller, Created, Json, Path, Refusal, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/computers", Scope::FleetRead, "List the computers", list),
        Route::post("/v1/computers/{name}/token", Scope::All, "Make a remote computer's token", new_token),
        Route::delete("/v1/computers/{name}/token", Scope::FleetWrite, "Revoke it, and disconnect", revoke),
        Route::get(JOIN_PATH, Access::Own, "Join as a remote computer", join).unlisted(),
    ]
}

#[derive(Serialize, JsonSchema)]
struct ComputerList {
    computers: Vec<ComputerView>,
}

async fn list(caller: Caller) -> Result<Json<ComputerList>> {
    Ok(Json(ComputerList { computers: caller.engine.computers().await? }))
}

async fn new_token(caller: Caller, Path(name): Path<String>) -> Result<Created<ComputerToken>> {
    Ok(Created(caller.engine.new_computer_token(&name).await?))
}

async fn revoke(caller: Caller, Path(name): Path<String>) -> Result<Json<ComputerView>> {
    Ok(Json(caller.engine.revoke_computer(&name).await?))
}

/// A computer's token opens this route and no other, and no other token opens it.
async fn join(
    State(app): State<App>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let token = header(AUTHORIZATION.as_str()).strip_prefix("Bearer ").unwrap_or_default();
    let admission = app.engine.admit_computer(token).await.map_err(api::Error::from)?;
    let admission =
        admission.ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, "this is not a computer's token"))?;
    let upgrade = upgrade.map_err(|rejection| Refusal::new(rejection.status(), rejection.body_text()))?;
    let about = header(ABOUT_HEADER).to_owned();
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(move |socket| carry(admission, about, socket)))
}

async fn carry(admission: Admission, about: String, socket: WebSocket) {
    let (outgoing, incoming) = socket.split();
    let incoming =
        incoming.take_while(|message| ready(message.is_ok())).filter_map(|message| match message {
            Ok(Message::Text(text)) => ready(Some(text.as_str().to_owned())),
            _ => ready(None),
        });
    let outgoing = outgoing.with(|text: String| ready(Ok::<_, axum::Error>(Message::text(text))));
    admission.serve(&about, incoming, outgoing).await;
}
