//! `/v1/inbox`.

use baton_service::api::{Inbox, MessageId, Read};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::route::{Body, Caller, Json, Query, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/inbox", Scope::Chat, "List the caller's news from all bots", inbox),
        Route::post("/v1/inbox/read", Scope::Chat, "Mark news as read", read),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// A page's `next`.
    before: Option<MessageId>,
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

async fn inbox(caller: Caller, Query(Wanted { before, limit }): Query<Wanted>) -> Result<Json<Inbox>> {
    Ok(Json(caller.engine.inbox(before, limit).await?))
}

async fn read(caller: Caller, Body(read): Body<Read>) -> Result<Json<Map<String, Value>>> {
    caller.engine.mark_read(read).await?;
    Ok(Json(Map::new()))
}
