//! `/v1/routines`. A routine is named as `BOT/NAME`, or by a name that only one has.

use axum::extract::Request;
use axum::http::Method;
use baton_service::api::{
    DecisionId, EventView, FiringId, FiringView, Replay, RoutineOrder, RoutinePreview, RoutineSketch,
    RoutineView,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::route::{Body, Caller, Json, Path, Query, Result, Route, Scope};

const PREFIX: &str = "/v1/routines/";

pub(crate) fn routes() -> Vec<Route> {
    let (read, write) = (Scope::FleetRead, Scope::FleetWrite);
    vec![
        Route::get("/v1/routines", read, "List routines", list),
        Route::delete("/v1/routines/{routine}", write, "Delete a routine that was made in a chat", delete),
        Route::post("/v1/routines/{routine}/pause", write, "Pause a routine, or `all`", pause),
        Route::post("/v1/routines/{routine}/resume", write, "Resume a routine, or `all`", resume),
        Route::post("/v1/routines/{routine}/run", write, "Run a routine now", run),
        Route::get("/v1/routines/{routine}/history", read, "List a routine's firings", history),
        Route::get("/v1/routines/{routine}/events", read, "List what a routine made of each event", events),
        Route::post("/v1/routines/{routine}/replay", read, "Try a filter on stored events", replay),
        Route::post(
            "/v1/routine-previews",
            read,
            "Show when a routine that is not saved would fire",
            preview,
        ),
    ]
}

/// Runs before the router, so that the slash in `BOT/NAME` may be written as it is.
pub(crate) async fn join_name(mut request: Request) -> Request {
    let Some(rest) = request.uri().path().strip_prefix(PREFIX) else { return request };
    let verb = if request.method() != Method::DELETE { rest.rfind('/') } else { None };
    let (name, verb) = rest.split_at(verb.unwrap_or(rest.len()));
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    if let Ok(joined) = format!("{PREFIX}{}{verb}{query}", name.replace('/', "%2F")).parse() {
        *request.uri_mut() = joined;
    }
    request
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Paging {
    before: Option<i64>,
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Replayed {
    /// CEL. By default, the filter in force.
    when: Option<String>,
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct RoutineList {
    routines: Vec<RoutineView>,
}

#[derive(Serialize, JsonSchema)]
struct Ordered {
    /// Those that it was carried out on.
    routines: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct FiringPage {
    history: Vec<FiringView>,
    next: Option<FiringId>,
}

#[derive(Serialize, JsonSchema)]
struct EventPage {
    events: Vec<EventView>,
    next: Option<DecisionId>,
}

async fn list(caller: Caller) -> Result<Json<RoutineList>> {
    Ok(Json(RoutineList { routines: caller.engine.routines().await? }))
}

async fn history(
    caller: Caller,
    Path(name): Path<String>,
    Query(page): Query<Paging>,
) -> Result<Json<FiringPage>> {
    let history = caller.engine.routine_history(&name, page.before.map(FiringId), page.limit).await?;
    Ok(Json(FiringPage { next: history.last().map(|firing| firing.id), history }))
}

async fn events(
    caller: Caller,
    Path(name): Path<String>,
    Query(page): Query<Paging>,
) -> Result<Json<EventPage>> {
    let events = caller.engine.routine_events(&name, page.before.map(DecisionId), page.limit).await?;
    Ok(Json(EventPage { next: events.last().map(|event| event.id), events }))
}

async fn replay(
    caller: Caller,
    Path(name): Path<String>,
    Body(with): Body<Replayed>,
) -> Result<Json<Replay>> {
    Ok(Json(caller.engine.replay(&name, with.when.as_deref(), with.limit).await?))
}

async fn preview(caller: Caller, Body(sketch): Body<RoutineSketch>) -> Result<Json<RoutinePreview>> {
    Ok(Json(caller.engine.preview_routine(&sketch).await?))
}

async fn pause(caller: Caller, Path(name): Path<String>) -> Result<Json<Ordered>> {
    order(&caller, RoutineOrder::Pause, &name).await
}

async fn resume(caller: Caller, Path(name): Path<String>) -> Result<Json<Ordered>> {
    order(&caller, RoutineOrder::Resume, &name).await
}

async fn run(caller: Caller, Path(name): Path<String>) -> Result<Json<Ordered>> {
    order(&caller, RoutineOrder::Run, &name).await
}

async fn delete(caller: Caller, Path(name): Path<String>) -> Result<Json<Ordered>> {
    order(&caller, RoutineOrder::Delete, &name).await
}

async fn order(caller: &Caller, order: RoutineOrder, name: &str) -> Result<Json<Ordered>> {
    Ok(Json(Ordered { routines: caller.engine.order_routine(order, name).await? }))
}
