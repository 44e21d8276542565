//! How the fleet is doing, and who is in it.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use baton_config::Fleet;
use baton_engine::api::{Diagnosis, Spend, Status};
use baton_protocol::Name;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::refusal::{Refusal, Result};
use crate::{App, request};

/// Whom a message can be sent to, in the fleet that is in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    pub rooms: Vec<Member>,
    pub bots: Vec<Member>,
}

/// A bot or a room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub name: Name,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Of a room.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bots: Vec<Name>,
}

impl Roster {
    pub fn of(fleet: &Fleet) -> Self {
        let rooms = fleet.rooms.values().map(|room| Member {
            name: room.name.clone(),
            description: String::new(),
            bots: room.bots.clone(),
        });
        let bots = fleet.bots.values().map(|bot| Member {
            name: bot.name.clone(),
            description: bot.description.clone(),
            bots: Vec::new(),
        });
        Self { rooms: rooms.collect(), bots: bots.collect() }
    }

    /// Rooms first.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.rooms.iter().chain(&self.bots)
    }
}

pub(crate) async fn health() -> Json<Value> {
    Json(json!({ "name": "baton", "status": "ok" }))
}

/// A platform that is down does not count: taking the replica out of service would not mend it.
pub(crate) async fn ready(State(app): State<App>) -> Result<Json<Value>> {
    if app.stopping.is_cancelled() {
        return Err(Refusal::stopping());
    }
    app.engine.status().await.map_err(|error| {
        // This route needs no token, so the cause goes only to the log.
        tracing::warn!(%error, "not ready");
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the store cannot be reached")
    })?;
    Ok(Json(json!({ "status": "ready" })))
}

pub(crate) async fn roster(State(app): State<App>) -> Json<Roster> {
    Json(Roster::of(&app.engine.fleet()))
}

pub(crate) async fn status(State(app): State<App>) -> Result<Json<Status>> {
    Ok(Json(app.engine.status().await?))
}

pub(crate) async fn spend(State(app): State<App>, uri: Uri) -> Result<Json<Spend>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wanted {
        period: Option<String>,
    }
    match request::query::<Wanted>(&uri)?.period.as_deref() {
        None | Some("today") => Ok(Json(app.engine.spend().await?)),
        Some("month") => Ok(Json(app.engine.spend_this_month().await?)),
        Some(_) => Err(Refusal::invalid("period", "must be today or month")),
    }
}

pub(crate) async fn doctor(State(app): State<App>) -> Json<Vec<Diagnosis>> {
    Json(app.engine.diagnose_connections().await)
}
