//! `/v1/runs`.

use baton_service::api::{Recording, RunDetail, RunId, RunView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::route::{Caller, Json, Path, Query, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/runs", Scope::FleetRead, "List runs, newest first", list),
        Route::get("/v1/runs/{id}", Scope::FleetRead, "Show a run step by step", one),
        Route::get(
            "/v1/runs/{id}/recording",
            Scope::FleetRead,
            "Give what is needed to play a run again",
            recording,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    bot: Option<String>,
    before: Option<RunId>,
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct RunPage {
    runs: Vec<RunView>,
    /// The `before` that reads on from here.
    next: Option<RunId>,
}

async fn list(caller: Caller, Query(Wanted { bot, before, limit }): Query<Wanted>) -> Result<Json<RunPage>> {
    let runs = caller.engine.runs(bot.as_deref(), before, limit).await?;
    Ok(Json(RunPage { next: runs.last().map(|run| run.id), runs }))
}

async fn one(caller: Caller, Path(id): Path<RunId>) -> Result<Json<RunDetail>> {
    Ok(Json(caller.engine.run(id).await?))
}

async fn recording(caller: Caller, Path(id): Path<RunId>) -> Result<Json<Recording>> {
    Ok(Json(caller.engine.recording(id).await?))
}
