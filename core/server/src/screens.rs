//! `/v1/screens`, and the same for whoever has a hand-over's link.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use baton_ports::screen::Input;
use baton_service::api::{DraftView, LiveScreen, ScreenView, Seat};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::App;
use crate::route::{Access, Body, Caller, Created, Json, Path, Query, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/screens", Scope::FleetRead, "List the bots' screens, and who has each", list),
        // A page may show whatever the computer is signed in to, which is more than reading the fleet gives.
        Route::get("/v1/screens/{bot}", Scope::FleetWrite, "Look at a screen", look),
        Route::post(
            "/v1/screens/{bot}/take-over",
            Scope::FleetWrite,
            "Take a screen, or start to teach",
            take,
        ),
        Route::post("/v1/screens/{bot}/input", Scope::FleetWrite, "Click and type on a screen", drive),
        Route::post("/v1/screens/{bot}/hand-back", Scope::FleetWrite, "Give a screen back", hand_back),
        Route::post("/v1/screens/{bot}/draft", Scope::FleetWrite, "Make a draft of what was shown", draft),
        Route::get("/v1/hand-over", Access::Own, "Look at the screen of a link", look_by_link).unlisted(),
        Route::post("/v1/hand-over/input", Access::Own, "Click and type on it", drive_by_link).unlisted(),
        Route::post("/v1/hand-over/hand-back", Access::Own, "Give it back", hand_back_by_link).unlisted(),
    ]
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ScreenList {
    screens: Vec<ScreenView>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Looking {
    /// The last answer's `frame`.
    seen: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TakeOver {
    /// Record what is done, for a draft skill.
    #[serde(default)]
    record: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScreenInputs {
    #[schemars(length(max = 100))]
    inputs: Vec<Input>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Taught {
    name: String,
    /// What the skill does, and when to use it.
    description: String,
}

async fn list(caller: Caller) -> Result<Json<ScreenList>> {
    Ok(Json(ScreenList { screens: caller.engine.screens().await? }))
}

async fn look(
    caller: Caller,
    Path(bot): Path<String>,
    Query(looking): Query<Looking>,
) -> Result<Json<LiveScreen>> {
    Ok(Json(caller.engine.look(Seat::Bot(&bot), looking.seen.as_deref()).await?))
}

async fn take(
    caller: Caller,
    Path(bot): Path<String>,
    Body(how): Body<TakeOver>,
) -> Result<Json<ScreenView>> {
    Ok(Json(caller.engine.take_over(&bot, how.record).await?))
}

async fn drive(
    caller: Caller,
    Path(bot): Path<String>,
    Body(done): Body<ScreenInputs>,
) -> Result<Json<ScreenView>> {
    Ok(Json(caller.engine.drive(Seat::Bot(&bot), done.inputs).await?))
}

async fn hand_back(caller: Caller, Path(bot): Path<String>) -> Result<Json<ScreenView>> {
    Ok(Json(caller.engine.hand_back(Seat::Bot(&bot)).await?))
}

async fn draft(
    caller: Caller,
    Path(bot): Path<String>,
    Body(taught): Body<Taught>,
) -> Result<Created<DraftView>> {
    Ok(Created(caller.engine.finish_teaching(&bot, &taught.name, &taught.description).await?))
}

async fn look_by_link(
    State(app): State<App>,
    headers: HeaderMap,
    Query(looking): Query<Looking>,
) -> Result<Json<LiveScreen>> {
    Ok(Json(app.engine.look(link(&headers), looking.seen.as_deref()).await?))
}

async fn drive_by_link(
    State(app): State<App>,
    headers: HeaderMap,
    Body(done): Body<ScreenInputs>,
) -> Result<Json<ScreenView>> {
    Ok(Json(app.engine.drive(link(&headers), done.inputs).await?))
}

async fn hand_back_by_link(State(app): State<App>, headers: HeaderMap) -> Result<Json<ScreenView>> {
    Ok(Json(app.engine.hand_back(link(&headers)).await?))
}

fn link(headers: &HeaderMap) -> Seat<'_> {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let claim = headers.get("baton-claim").and_then(|value| value.to_str().ok()).unwrap_or_default();
    Seat::Link { token: given.and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default(), claim }
}
