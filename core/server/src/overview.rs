//! `/v1/threads`, `/v1/spend/days` and `/v1/funnel`.

use baton_service::api::{DaySpend, Funnel, ThreadFilter, ThreadView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fleet::{Period, Wanted};
use crate::route::{Caller, Json, Query, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/threads", Scope::Chat, "List the threads with a bot or a room", threads),
        Route::get("/v1/spend/days", Scope::FleetRead, "Show spending day by day", days),
        Route::get("/v1/funnel", Scope::FleetRead, "Count events, wakes and messages", funnel),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WantedDays {
    /// 30, unless given.
    #[schemars(range(min = 1, max = 366))]
    days: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Threads {
    threads: Vec<ThreadView>,
}

#[derive(Serialize, JsonSchema)]
struct Days {
    days: Vec<DaySpend>,
}

async fn threads(caller: Caller, Query(wanted): Query<ThreadFilter>) -> Result<Json<Threads>> {
    Ok(Json(Threads { threads: caller.engine.threads(&wanted).await? }))
}

async fn days(caller: Caller, Query(wanted): Query<WantedDays>) -> Result<Json<Days>> {
    Ok(Json(Days { days: caller.engine.spend_by_day(wanted.days).await? }))
}

async fn funnel(caller: Caller, Query(Wanted { period }): Query<Wanted>) -> Result<Json<Funnel>> {
    Ok(Json(match period {
        None | Some(Period::Today) => caller.engine.funnel().await?,
        Some(Period::Month) => caller.engine.funnel_this_month().await?,
    }))
}
