//! `/v1/approvals`, `/v1/holds` and `/v1/audit`: what people tell the gate, and its record.

use baton_service::api::{AllowanceId, AllowanceView, Decision, Span};
use baton_service::api::{ApprovalId, ApprovalView, AuditListing, AuditView, Halted, HoldView, NewHold};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::route::{Body, Caller, Created, Json, Path, Query, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/approvals", Scope::Approve, "List the pending approvals", approvals),
        Route::get("/v1/approvals/{id}", Scope::Approve, "Show an approval", approval),
        Route::post("/v1/approvals/{id}/approve", Scope::Approve, "Let a call be made", approve),
        Route::post("/v1/approvals/{id}/deny", Scope::Approve, "Refuse a call", deny),
        Route::get("/v1/allowances", Scope::Approve, "List what is always approved", allowances),
        Route::delete("/v1/allowances/{id}", Scope::Approve, "Have a person asked again", revoke),
        Route::get("/v1/holds", Scope::HoldsRead, "List the holds in force", holds),
        Route::post("/v1/holds", Scope::Approve, "Place a hold", place),
        Route::post("/v1/holds/{name}/release", Scope::Approve, "Release a hold", release),
        Route::post(
            "/v1/stop",
            Scope::Approve,
            "Stop all work, and halt the fleet until the hold `all` is released",
            halt,
        ),
        Route::get("/v1/audit", Scope::FleetRead, "Read the audit trail, newest first", audit),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// The latest 1,000, whatever their state.
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// With an approval, how long it lasts. Default: the approval's own `span`.
    span: Option<Span>,
    /// With a denial, the bot is told this.
    #[serde(default)]
    note: String,
    /// With the approval of a draft, what is sent in its place.
    text: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Approvals {
    approvals: Vec<ApprovalView>,
}

#[derive(Serialize, JsonSchema)]
struct Allowances {
    allowances: Vec<AllowanceView>,
}

#[derive(Serialize, JsonSchema)]
struct Holds {
    holds: Vec<HoldView>,
}

#[derive(Serialize, JsonSchema)]
struct AuditPage {
    audit: Vec<AuditView>,
}

async fn approvals(caller: Caller, Query(Wanted { all }): Query<Wanted>) -> Result<Json<Approvals>> {
    Ok(Json(Approvals { approvals: caller.engine.approvals(all).await? }))
}

async fn approval(caller: Caller, Path(id): Path<ApprovalId>) -> Result<Json<ApprovalView>> {
    Ok(Json(caller.engine.approval(id).await?))
}

async fn approve(
    caller: Caller,
    Path(id): Path<ApprovalId>,
    Body(Answer { span, note, text }): Body<Answer>,
) -> Result<Json<ApprovalView>> {
    Ok(Json(caller.engine.decide_with(id, Decision::Yes(span), &note, text.as_deref()).await?))
}

async fn deny(
    caller: Caller,
    Path(id): Path<ApprovalId>,
    Body(Answer { note, .. }): Body<Answer>,
) -> Result<Json<ApprovalView>> {
    Ok(Json(caller.engine.decide(id, Decision::No, &note).await?))
}

async fn allowances(caller: Caller) -> Result<Json<Allowances>> {
    Ok(Json(Allowances { allowances: caller.engine.allowances().await? }))
}

async fn revoke(caller: Caller, Path(id): Path<AllowanceId>) -> Result<Json<AllowanceView>> {
    Ok(Json(caller.engine.revoke_allowance(id).await?))
}

async fn holds(caller: Caller) -> Result<Json<Holds>> {
    Ok(Json(Holds { holds: caller.engine.holds().await? }))
}

async fn place(caller: Caller, Body(new): Body<NewHold>) -> Result<Created<HoldView>> {
    Ok(Created(caller.engine.place_hold(new).await?))
}

async fn release(caller: Caller, Path(name): Path<String>) -> Result<Json<HoldView>> {
    Ok(Json(caller.engine.release_hold(&name).await?))
}

async fn halt(caller: Caller) -> Result<Json<Halted>> {
    Ok(Json(caller.engine.halt().await?))
}

async fn audit(caller: Caller, Query(listing): Query<AuditListing>) -> Result<Json<AuditPage>> {
    Ok(Json(AuditPage { audit: caller.engine.audit_trail(listing).await? }))
}
