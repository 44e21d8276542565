//! `/v1/triage`.

use baton_config::{Fleet, Mode};
use baton_service::api::{AdviceView, TriageScore};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::route::{Body, Caller, Json, Path, Query, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/triage", Scope::FleetRead, "Show which of triage's decisions are on", modes),
        Route::get("/v1/triage/advice", Scope::FleetRead, "List what triage has advised", advice),
        Route::post(
            "/v1/triage/advice/{id}/correction",
            Scope::FleetWrite,
            "Say what triage should have advised",
            correct,
        ),
        // A model as the back end is paid for each example.
        Route::post("/v1/triage/score", Scope::FleetWrite, "Score triage on the fleet's examples", score),
    ]
}

/// Whether each decision is `off`, in `shadow` or `on`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TriageModes {
    pub wake: String,
    pub route: String,
    pub topic: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Wanted {
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Correction {
    /// One of the advice's `choices`. Without it, a correction is taken back.
    choice: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct AdviceList {
    advice: Vec<AdviceView>,
}

#[derive(Serialize, JsonSchema)]
struct Scores {
    scores: Vec<TriageScore>,
}

impl TriageModes {
    pub fn of(fleet: &Fleet) -> Self {
        let modes = fleet.triage.as_ref().map(|triage| [triage.wake, triage.route, triage.topic]);
        let [wake, route, topic] = modes.unwrap_or([Mode::Off; 3]).map(|mode| match mode {
            Mode::Off => "off".to_owned(),
            Mode::Shadow => "shadow".to_owned(),
            Mode::On => "on".to_owned(),
        });
        Self { wake, route, topic }
    }
}

async fn modes(caller: Caller) -> Json<TriageModes> {
    Json(TriageModes::of(&caller.engine.fleet()))
}

async fn advice(caller: Caller, Query(Wanted { limit }): Query<Wanted>) -> Result<Json<AdviceList>> {
    Ok(Json(AdviceList { advice: caller.engine.advice(limit).await? }))
}

async fn score(caller: Caller) -> Result<Json<Scores>> {
    Ok(Json(Scores { scores: caller.engine.score_triage().await? }))
}

async fn correct(
    caller: Caller,
    Path(id): Path<i64>,
    Body(Correction { choice }): Body<Correction>,
) -> Result<Json<AdviceView>> {
    Ok(Json(caller.engine.correct_advice(id, choice.as_deref()).await?))
}
