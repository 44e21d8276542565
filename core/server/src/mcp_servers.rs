//! `/v1/mcp`: the MCP servers that the fleet's bots use.

use axum::response::NoContent;
use baton_service::api::{McpLogin, McpServerView};
use schemars::JsonSchema;
use serde::Serialize;

use crate::route::{Body, Caller, Json, Path, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/mcp", Scope::FleetRead, "List the MCP servers, with their tools", list),
        Route::put("/v1/mcp/{name}/login", Scope::FleetWrite, "Keep what `baton mcp login` got", sign_in),
        Route::delete("/v1/mcp/{name}/login", Scope::FleetWrite, "Forget a server's tokens", sign_out),
    ]
}

#[derive(Serialize, JsonSchema)]
struct McpServers {
    servers: Vec<McpServerView>,
}

async fn list(caller: Caller) -> Result<Json<McpServers>> {
    Ok(Json(McpServers { servers: caller.engine.mcp_servers().await? }))
}

async fn sign_in(caller: Caller, Path(name): Path<String>, Body(login): Body<McpLogin>) -> Result<NoContent> {
    caller.engine.sign_in_to_mcp(&name, login).await?;
    Ok(NoContent)
}

async fn sign_out(caller: Caller, Path(name): Path<String>) -> Result<NoContent> {
    caller.engine.sign_out_of_mcp(&name).await?;
    Ok(NoContent)
}
