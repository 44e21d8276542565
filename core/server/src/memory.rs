//! `/v1/memory`.

use baton_service::api::{
    Hit, MemoryChange, MemoryDetail, MemoryId, MemoryListing, MemoryView, NewMemory, RevisionId, RevisionView,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::route::{Body, Caller, Created, Json, Path, Query, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/memory", Scope::MemoryRead, "List what bots remember, newest first", list),
        Route::post("/v1/memory", Scope::MemoryWrite, "Add a memory", add),
        Route::get(
            "/v1/memory/changes",
            Scope::MemoryRead,
            "List revisions of memory, newest first",
            changes,
        ),
        Route::get(
            "/v1/memory/search",
            Scope::MemoryRead,
            "Search memory, conversations and attachments",
            search,
        ),
        Route::get("/v1/memory/{id}", Scope::MemoryRead, "Show a memory with its revisions", one),
        Route::patch(
            "/v1/memory/{id}",
            Scope::MemoryWrite,
            "Correct, move, confirm or share a memory",
            change,
        ),
        Route::post("/v1/memory/{id}/revert", Scope::MemoryWrite, "Bring back an earlier version", revert),
        Route::delete("/v1/memory/{id}", Scope::MemoryWrite, "Erase a memory for good", erase),
    ]
}

#[derive(Serialize, JsonSchema)]
struct MemoryPage {
    memories: Vec<MemoryView>,
    /// The `before` that reads on from here.
    next: Option<MemoryId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WantedRevisions {
    bot: Option<String>,
    before: Option<i64>,
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct RevisionPage {
    changes: Vec<RevisionView>,
    /// The `before` that reads on from here.
    next: Option<RevisionId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sought {
    /// Plain words.
    query: String,
    bot: Option<String>,
    /// Of each kind; 10 unless given.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Hits {
    hits: Vec<Hit>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reverted {
    /// The latest version. If it no longer is, the revert is refused.
    version: u32,
    /// By default, the version before.
    to: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Erased {
    erased: MemoryId,
}

async fn list(caller: Caller, Query(listing): Query<MemoryListing>) -> Result<Json<MemoryPage>> {
    let memories = caller.engine.memories(&listing).await?;
    Ok(Json(MemoryPage { next: memories.last().map(|memory| memory.id), memories }))
}

async fn add(caller: Caller, Body(new): Body<NewMemory>) -> Result<Created<MemoryDetail>> {
    Ok(Created(caller.engine.add_memory(&new).await?))
}

async fn changes(caller: Caller, Query(wanted): Query<WantedRevisions>) -> Result<Json<RevisionPage>> {
    let changes = caller.engine.memory_changes(wanted.bot.as_deref(), wanted.before, wanted.limit).await?;
    Ok(Json(RevisionPage { next: changes.last().map(|revision| revision.id), changes }))
}

async fn search(caller: Caller, Query(Sought { query, bot, limit }): Query<Sought>) -> Result<Json<Hits>> {
    Ok(Json(Hits { hits: caller.engine.search(bot.as_deref(), &query, limit).await? }))
}

async fn one(caller: Caller, Path(id): Path<MemoryId>) -> Result<Json<MemoryDetail>> {
    Ok(Json(caller.engine.memory(id).await?))
}

async fn change(
    caller: Caller,
    Path(id): Path<MemoryId>,
    Body(change): Body<MemoryChange>,
) -> Result<Json<MemoryDetail>> {
    Ok(Json(caller.engine.change_memory(id, &change).await?))
}

async fn revert(
    caller: Caller,
    Path(id): Path<MemoryId>,
    Body(back): Body<Reverted>,
) -> Result<Json<MemoryDetail>> {
    Ok(Json(caller.engine.revert_memory(id, back.version, back.to).await?))
}

async fn erase(caller: Caller, Path(id): Path<MemoryId>) -> Result<Json<Erased>> {
    caller.engine.erase_memory(id).await?;
    Ok(Json(Erased { erased: id }))
}
