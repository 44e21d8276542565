//! `/v1/runs`.

use axum::Json;
use axum::extract::State;
use axum::http::Uri;
use baton_engine::api::{RunDetail, RunId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::App;
use crate::refusal::Result;
use crate::request::{self, Id};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Wanted {
    bot: Option<String>,
    #[serde(deserialize_with = "request::parsed")]
    before: Option<i64>,
    #[serde(deserialize_with = "request::parsed")]
    limit: Option<u32>,
}

pub async fn list(State(app): State<App>, uri: Uri) -> Result<Json<Value>> {
    let Wanted { bot, before, limit } = request::query(&uri)?;
    let runs = app.engine.runs(bot.as_deref(), before.map(RunId), limit).await?;
    Ok(Json(json!({ "next": runs.last().map(|run| run.id), "runs": runs })))
}

pub async fn one(State(app): State<App>, Id(id): Id) -> Result<Json<RunDetail>> {
    Ok(Json(app.engine.run(RunId(id)).await?))
}
