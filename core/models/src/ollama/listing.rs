//! Asks an Ollama server what it has.

use std::time::Duration;

use baton_config::OllamaModel;
use baton_protocol::Secret;
use reqwest::{Method, RequestBuilder, Url};
use serde_json::{Value, json};

use crate::http::new_client;
use crate::value::{items, text};

/// A command waits this long for a server that is silent.
const LIST_TIME: Duration = Duration::from_secs(3);
/// The server reads each model's file to describe it.
const SHOW_TIME: Duration = Duration::from_secs(10);
const MAX_MODELS: usize = 100;
const MAX_BYTES: u64 = 4 << 20;

/// Those that can chat, newest first, as the server lists them. `None` if no Ollama answers there.
pub async fn models(url: &Url, key: Option<&Secret>) -> Option<Vec<OllamaModel>> {
    // Not a shared one, whose connections would outlive the caller's runtime.
    let client = new_client(url).ok()?;
    let request = |method: Method, name: &str| {
        let mut route = url.clone();
        route.set_path(&super::route(url.path(), name));
        key.iter()
            .fold(client.request(method, route), |request, key| request.bearer_auth(key.expose().trim()))
    };
    let listing = read(request(Method::GET, "tags").timeout(LIST_TIME)).await?;
    let asked = listing["models"].as_array()?.iter().take(MAX_MODELS).map(|listed| {
        let show = request(Method::POST, "show").json(&json!({"model": listed["name"]}));
        (listed, tokio::spawn(read(show.timeout(SHOW_TIME))))
    });
    let mut models = Vec::new();
    for (listed, shown) in Vec::from_iter(asked) {
        models.extend(shown.await.ok().flatten().and_then(|shown| described(listed, &shown)));
    }
    Some(models)
}

async fn read(request: RequestBuilder) -> Option<Value> {
    let response = request.send().await.ok().filter(|response| response.status().is_success())?;
    serde_json::from_slice(&baton_http::read_body(response, MAX_BYTES).await.ok()??).ok()
}

fn described(listed: &Value, shown: &Value) -> Option<OllamaModel> {
    // An old server names no capabilities.
    let can = |what: &str| shown.get("capabilities").map(|all| items(all).iter().any(|one| one == what));
    let info = &shown["model_info"];
    let trained = &info[format!("{}.context_length", text(&info["general.architecture"]))];
    let own = text(&shown["parameters"]).lines().find_map(|line| line.strip_prefix("num_ctx"));
    can("completion").unwrap_or(true).then_some(OllamaModel {
        name: listed["name"].as_str()?.to_owned(),
        tools: can("tools").unwrap_or(true),
        thinks: can("thinking").unwrap_or(false),
        is_remote: !text(&listed["remote_host"]).is_empty(),
        parameters: info["general.parameter_count"].as_u64(),
        most_context: trained.as_u64().and_then(|tokens| tokens.try_into().ok()),
        own_context: own.and_then(|tokens| tokens.trim().parse().ok()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_that_only_embeds_is_left_out_and_a_hosted_one_is_marked() {
        assert_eq!(described(&json!({"name": "e:latest"}), &json!({"capabilities": ["embedding"]})), None);
        let listed = json!({"name": "m:cloud", "remote_host": "https://example.org"});
        let model = described(&listed, &json!({"capabilities": ["completion", "thinking"]})).unwrap();
        assert_eq!((model.is_remote, model.thinks, model.tools), (true, true, false));
    }
}
