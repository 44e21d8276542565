//! `/v1/secrets`. A value goes in, and never comes out.

pub(crate) mod form;

use baton_protocol::Secret;
use baton_service::api::{Grants, SecretAskView, SecretChange, SecretView, Secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::route::{Body, Caller, Json, Path, Refusal, Result, Route, Scope};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/secrets", Scope::FleetRead, "List the secrets, and those that bots ask for", list),
        Route::put("/v1/secrets/{name}", Scope::FleetWrite, "Set a secret, or change where it may go", set),
        Route::delete("/v1/secrets/{name}", Scope::FleetWrite, "Delete a secret", delete),
        Route::post("/v1/secrets/{name}/decline", Scope::FleetWrite, "Decline a bot's request", decline),
    ]
}

/// What is left out stays as it is. A new secret needs `value`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChangedSecret {
    // The parser's complaint about another type would quote the value.
    #[schemars(with = "Option<String>")]
    value: Option<Value>,
    /// The bots that may use it.
    bots: Option<Vec<String>>,
    /// Where it may be sent, such as `api.example.org` or `*.example.org`.
    hosts: Option<Vec<String>>,
    /// Whether a shell may be given it, which can send it anywhere.
    shell: Option<bool>,
    /// The grants that this change was made from. If they have changed since, the answer is 409.
    seen: Option<Grants>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Asker {
    /// Default: every bot that asks for the secret.
    bot: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Declined {
    declined: Vec<SecretAskView>,
}

async fn list(caller: Caller) -> Result<Json<Secrets>> {
    Ok(Json(caller.engine.secrets().await?))
}

async fn set(
    caller: Caller,
    Path(name): Path<String>,
    Body(changed): Body<ChangedSecret>,
) -> Result<Json<SecretView>> {
    let ChangedSecret { value, bots, hosts, shell, seen } = changed;
    let value = match value {
        Some(Value::String(value)) => Some(Secret::new(value)),
        Some(_) => return Err(Refusal::invalid("value", "must be a string")),
        None => None,
    };
    Ok(Json(caller.engine.set_secret(&name, SecretChange { value, bots, hosts, shell, seen }).await?))
}

async fn delete(caller: Caller, Path(name): Path<String>) -> Result<Json<SecretView>> {
    Ok(Json(caller.engine.delete_secret(&name).await?))
}

async fn decline(
    caller: Caller,
    Path(name): Path<String>,
    Body(asker): Body<Asker>,
) -> Result<Json<Declined>> {
    Ok(Json(Declined { declined: caller.engine.decline_secret(&name, asker.bot.as_deref()).await? }))
}
