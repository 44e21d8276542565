//! `/v1/triage`.

use axum::Json;
use axum::extract::State;
use axum::http::Uri;
use baton_config::{Fleet, Mode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::refusal::Result;
use crate::{App, request};

/// Whether each decision is `off`, in `shadow` or `on`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TriageModes {
    pub wake: String,
    pub route: String,
    pub topic: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Wanted {
    #[serde(deserialize_with = "request::parsed")]
    limit: Option<u32>,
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

pub(crate) async fn modes(State(app): State<App>) -> Json<TriageModes> {
    Json(TriageModes::of(&app.engine.fleet()))
}

pub(crate) async fn advice(State(app): State<App>, uri: Uri) -> Result<Json<Value>> {
    let Wanted { limit } = request::query(&uri)?;
    Ok(Json(json!({ "advice": app.engine.advice(limit).await? })))
}

/// A POST, since a model as the back end is paid for each example.
pub(crate) async fn score(State(app): State<App>) -> Result<Json<Value>> {
    Ok(Json(json!({ "scores": app.engine.score_triage().await? })))
}
