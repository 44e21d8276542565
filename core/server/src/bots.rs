//! `/v1/bots`: managing bots.

use baton_service::api::{
    BotChange, BotDetail, BotEdit, BotRevisionId, BotRevisionView, BotView, Deletion, NewBot, Removal,
    Reversal,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::route::{Body, Caller, Created, Json, Path, Query, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    let (read, write) = (Scope::FleetRead, Scope::FleetWrite);
    vec![
        Route::get("/v1/bots", read, "List the bots, and which definition of each is in force", list),
        Route::post("/v1/bots", write, "Create a bot", create),
        Route::get("/v1/bots/{bot}", read, "Show a bot's definition", one),
        Route::patch("/v1/bots/{bot}", write, "Edit a bot", edit),
        Route::delete("/v1/bots/{bot}", write, "Delete a bot", delete),
        Route::get("/v1/bots/{bot}/deletion", read, "Show what deleting a bot would do", deletion),
        Route::get("/v1/bots/{bot}/history", read, "List a bot's changes", history),
        Route::post("/v1/bots/{bot}/pause", write, "Pause a bot", pause),
        Route::post("/v1/bots/{bot}/resume", write, "Resume a bot", resume),
        Route::post("/v1/bots/{bot}/duplicate", write, "Duplicate a bot", duplicate),
        Route::post("/v1/bots/{bot}/undo", write, "Take back a change to a bot", undo),
        Route::post("/v1/bots/{bot}/reset", write, "Put a bot's file in force again", reset),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RevisionPaging {
    before: Option<i64>,
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Duplicated {
    /// The copy's name.
    to: String,
}

#[derive(Serialize, JsonSchema)]
struct BotList {
    bots: Vec<BotView>,
}

#[derive(Serialize, JsonSchema)]
struct BotHistory {
    /// Newest first.
    revisions: Vec<BotRevisionView>,
}

async fn list(caller: Caller) -> Result<Json<BotList>> {
    Ok(Json(BotList { bots: caller.engine.bots().await? }))
}

async fn create(caller: Caller, Body(new): Body<NewBot>) -> Result<Created<BotChange>> {
    Ok(Created(caller.engine.create_bot(&new).await?))
}

async fn one(caller: Caller, Path(bot): Path<String>) -> Result<Json<BotDetail>> {
    Ok(Json(caller.engine.bot(&bot).await?))
}

async fn edit(caller: Caller, Path(bot): Path<String>, Body(edit): Body<BotEdit>) -> Result<Json<BotChange>> {
    Ok(Json(caller.engine.edit_bot(&bot, &edit).await?))
}

async fn delete(
    caller: Caller,
    Path(bot): Path<String>,
    Query(removal): Query<Removal>,
) -> Result<Json<Deletion>> {
    Ok(Json(caller.engine.delete_bot(&bot, &removal).await?))
}

async fn deletion(caller: Caller, Path(bot): Path<String>) -> Result<Json<Deletion>> {
    Ok(Json(caller.engine.bot_deletion(&bot).await?))
}

async fn history(
    caller: Caller,
    Path(bot): Path<String>,
    Query(paging): Query<RevisionPaging>,
) -> Result<Json<BotHistory>> {
    let revisions = caller.engine.bot_history(&bot, paging.before.map(BotRevisionId), paging.limit).await?;
    Ok(Json(BotHistory { revisions }))
}

async fn pause(caller: Caller, Path(bot): Path<String>) -> Result<Json<BotView>> {
    Ok(Json(caller.engine.pause_bot(&bot, true).await?))
}

async fn resume(caller: Caller, Path(bot): Path<String>) -> Result<Json<BotView>> {
    Ok(Json(caller.engine.pause_bot(&bot, false).await?))
}

async fn duplicate(
    caller: Caller,
    Path(bot): Path<String>,
    Body(body): Body<Duplicated>,
) -> Result<Created<BotChange>> {
    Ok(Created(caller.engine.duplicate_bot(&bot, &body.to).await?))
}

async fn undo(
    caller: Caller,
    Path(bot): Path<String>,
    Body(undo): Body<Reversal>,
) -> Result<Json<BotChange>> {
    Ok(Json(caller.engine.undo_bot(&bot, &undo).await?))
}

async fn reset(
    caller: Caller,
    Path(bot): Path<String>,
    Body(reset): Body<Reversal>,
) -> Result<Json<BotChange>> {
    Ok(Json(caller.engine.reset_bot(&bot, &reset).await?))
}
