//! `/v1/routines`. A routine's name may hold a slash, so the last segment says what is wanted.

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::Uri;
use baton_engine::api::{DecisionId, FiringId, RoutineOrder};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::refusal::{self, Refusal, Result};
use crate::{App, request};

type Rest = Result<Path<String>, PathRejection>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Paging {
    #[serde(deserialize_with = "request::parsed")]
    before: Option<i64>,
    #[serde(deserialize_with = "request::parsed")]
    limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Replayed {
    when: Option<String>,
    limit: Option<u32>,
}

pub async fn list(State(app): State<App>) -> Result<Json<Value>> {
    Ok(Json(json!({ "routines": app.engine.routines().await? })))
}

pub async fn read(State(app): State<App>, rest: Rest, uri: Uri) -> Result<Json<Value>> {
    let Paging { before, limit } = request::query(&uri)?;
    match text(rest)?.rsplit_once('/') {
        Some((name, "history")) => {
            let history = app.engine.routine_history(name, before.map(FiringId), limit).await?;
            Ok(Json(json!({ "next": history.last().map(|firing| firing.id), "history": history })))
        }
        Some((name, "events")) => {
            let events = app.engine.routine_events(name, before.map(DecisionId), limit).await?;
            Ok(Json(json!({ "next": events.last().map(|event| event.id), "events": events })))
        }
        _ => Err(refusal::no_route().await),
    }
}

pub async fn act(State(app): State<App>, rest: Rest, body: Body) -> Result<Json<Value>> {
    match text(rest)?.rsplit_once('/') {
        Some((name, "pause")) => order(&app, RoutineOrder::Pause, name).await,
        Some((name, "resume")) => order(&app, RoutineOrder::Resume, name).await,
        Some((name, "run")) => order(&app, RoutineOrder::Run, name).await,
        Some((name, "replay")) => {
            let Replayed { when, limit } = request::optional_json(body).await?;
            Ok(Json(json!(app.engine.replay(name, when.as_deref(), limit).await?)))
        }
        _ => Err(refusal::no_route().await),
    }
}

pub async fn delete(State(app): State<App>, rest: Rest) -> Result<Json<Value>> {
    order(&app, RoutineOrder::Delete, &text(rest)?).await
}

async fn order(app: &App, order: RoutineOrder, name: &str) -> Result<Json<Value>> {
    Ok(Json(json!({ "routines": app.engine.order_routine(order, name).await? })))
}

fn text(rest: Rest) -> Result<String> {
    rest.map(|Path(rest)| rest).map_err(|_| Refusal::invalid("routine", "is not UTF-8 text"))
}
