//! `/v1/skills` and `/v1/skill-drafts`.

use baton_service::api::{DraftId, DraftView, SkillDetail, Skills};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::route::{Body, Caller, Json, Path, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/skills", Scope::FleetRead, "List the skills, and the drafts that wait", list),
        Route::get("/v1/skills/{name}", Scope::FleetRead, "Show a skill", one),
        Route::put("/v1/skills/{name}", Scope::FleetWrite, "Edit a skill that began as a draft", revise),
        Route::delete("/v1/skills/{name}", Scope::FleetWrite, "Delete a skill that began as a draft", delete),
        Route::get("/v1/skill-drafts/{id}", Scope::FleetRead, "Show a draft", draft),
        Route::put("/v1/skill-drafts/{id}", Scope::FleetWrite, "Edit a draft, which gives it a new id", edit),
        Route::post("/v1/skill-drafts/{id}/approve", Scope::FleetWrite, "Make a skill of a draft", approve),
        Route::post("/v1/skill-drafts/{id}/reject", Scope::FleetWrite, "Drop a draft", reject),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EditedDraft {
    /// The whole `SKILL.md`.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ApprovedDraft {
    /// A whole `SKILL.md`, to approve in place of the draft's.
    text: Option<String>,
}

async fn list(caller: Caller) -> Result<Json<Skills>> {
    Ok(Json(caller.engine.skills().await?))
}

async fn one(caller: Caller, Path(name): Path<String>) -> Result<Json<SkillDetail>> {
    Ok(Json(caller.engine.skill(&name).await?))
}

async fn revise(
    caller: Caller,
    Path(name): Path<String>,
    Body(edited): Body<EditedDraft>,
) -> Result<Json<SkillDetail>> {
    Ok(Json(caller.engine.edit_skill(&name, &edited.text).await?))
}

async fn delete(caller: Caller, Path(name): Path<String>) -> Result<Json<SkillDetail>> {
    Ok(Json(caller.engine.delete_skill(&name).await?))
}

async fn draft(caller: Caller, Path(id): Path<DraftId>) -> Result<Json<DraftView>> {
    Ok(Json(caller.engine.draft(id).await?))
}

async fn edit(
    caller: Caller,
    Path(id): Path<DraftId>,
    Body(edited): Body<EditedDraft>,
) -> Result<Json<DraftView>> {
    Ok(Json(caller.engine.edit_draft(id, &edited.text).await?))
}

async fn approve(
    caller: Caller,
    Path(id): Path<DraftId>,
    Body(approved): Body<ApprovedDraft>,
) -> Result<Json<SkillDetail>> {
    Ok(Json(caller.engine.approve_draft(id, approved.text.as_deref()).await?))
}

async fn reject(caller: Caller, Path(id): Path<DraftId>) -> Result<Json<DraftView>> {
    Ok(Json(caller.engine.reject_draft(id).await?))
}
