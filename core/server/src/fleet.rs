//! How the fleet is doing, and who is in it.

use axum::extract::State;
use axum::http::StatusCode;
use baton_config::Fleet;
use baton_protocol::Name;
use baton_service::api::{Diagnosis, SettingChange, SettingsView, Spend, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::App;
use crate::route::{Access, Body, Caller, Json, Query, Refusal, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/healthz", Access::Open, "Say that the process serves", health),
        Route::get("/readyz", Access::Open, "Say that the store answers too", ready),
        Route::get("/v1/fleet", Access::Anyone, "List the bots and rooms", roster),
        Route::get("/v1/settings", Scope::FleetRead, "Show the people, the rooms and the budget", settings),
        // It can make someone an admin.
        Route::patch("/v1/settings", Scope::All, "Change a person, a room or the budget", change_setting),
        Route::get("/v1/status", Scope::FleetRead, "Show how the fleet is doing", status),
        Route::get("/v1/spend", Scope::FleetRead, "Show where the money went", spend),
        Route::get("/v1/doctor", Scope::FleetRead, "Test each platform connection and MCP server", doctor),
    ]
}

/// Whom a message can be sent to, in the fleet that is in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Roster {
    pub rooms: Vec<Member>,
    pub bots: Vec<Member>,
}

/// A bot or a room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    #[schemars(with = "String")]
    pub name: Name,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Of a room.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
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

#[derive(Serialize, JsonSchema)]
struct Health {
    name: &'static str,
    status: &'static str,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wanted {
    pub period: Option<Period>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Period {
    Today,
    Month,
}

async fn health() -> Json<Health> {
    Json(Health { name: "baton", status: "ok" })
}

/// A platform that is down does not count: taking the replica out of service would not mend it.
async fn ready(State(app): State<App>) -> Result<Json<Health>> {
    if app.stopping.is_cancelled() {
        return Err(Refusal::stopping());
    }
    app.engine.ready().await.map_err(|why| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why))?;
    Ok(Json(Health { name: "baton", status: "ready" }))
}

async fn roster(caller: Caller) -> Json<Roster> {
    Json(Roster::of(&caller.engine.fleet()))
}

async fn settings(caller: Caller) -> Result<Json<SettingsView>> {
    Ok(Json(caller.engine.settings().await?))
}

async fn change_setting(caller: Caller, Body(change): Body<SettingChange>) -> Result<Json<SettingsView>> {
    Ok(Json(caller.engine.change_setting(change).await?))
}

async fn status(caller: Caller) -> Result<Json<Status>> {
    Ok(Json(caller.engine.status().await?))
}

async fn spend(caller: Caller, Query(Wanted { period }): Query<Wanted>) -> Result<Json<Spend>> {
    Ok(Json(match period {
        None | Some(Period::Today) => caller.engine.spend().await?,
        Some(Period::Month) => caller.engine.spend_this_month().await?,
    }))
}

async fn doctor(caller: Caller) -> Result<Json<Vec<Diagnosis>>> {
    caller.engine.require_admin()?;
    let (connections, tools) =
        tokio::join!(caller.engine.diagnose_connections(), caller.engine.diagnose_tools());
    Ok(Json([connections, tools].concat()))
}
