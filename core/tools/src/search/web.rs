//! The wire formats of the general web engines.

use baton_protocol::Money;
use reqwest::Method;
use serde_json::{Value, json};

use super::engine::{Engine, Failure, Found, items, text, without_tags};
use super::merge::Hit;
use crate::arguments::line;

/// The most that Exa's base price covers.
const COUNT: u8 = 10;

pub(super) async fn searxng(engine: &Engine, query: &str) -> Result<Found, Failure> {
    let parameters = [("q", query), ("format", "json")];
    let reply = engine.ask(Method::GET, "search", |request| request.query(&parameters)).await?;
    let hits = hits(items(&reply, "/results")?, "/content", "/publishedDate");
    // It answers 200 even when every engine behind it has failed.
    let failed = items(&reply, "/unresponsive_engines").unwrap_or_default();
    if hits.is_empty() && !failed.is_empty() {
        let names: Vec<_> = failed.iter().map(|engine| text(engine, "/0")).collect();
        return Err(Failure::Empty(format!(
            "no results, and no answer from {}",
            line(&names.join(", "), 100)
        )));
    }
    Ok(Found { hits, cost: Money::ZERO })
}

pub(super) async fn brave(engine: &Engine, query: &str) -> Result<Found, Failure> {
    let parameters = json!({"q": query, "count": COUNT, "text_decorations": false});
    let reply = engine
        .ask(Method::GET, "res/v1/web/search", |request| {
            request.header("X-Subscription-Token", engine.key()).query(&parameters)
        })
        .await?;
    // `web` is absent when nothing was found.
    let mut hits = hits(items(&reply, "/web/results").unwrap_or_default(), "/description", "/page_age");
    hits.iter_mut().for_each(|hit| hit.snippet = without_tags(&hit.snippet));
    Ok(Found { hits, cost: engine.worst_case() })
}

pub(super) async fn tavily(engine: &Engine, query: &str) -> Result<Found, Failure> {
    let body = json!({"query": query, "max_results": COUNT, "search_depth": "basic"});
    let reply = engine
        .ask(Method::POST, "search", |request| match engine.key() {
            "" => request.header("X-Tavily-Access-Mode", "keyless").json(&body),
            key => request.bearer_auth(key).json(&body),
        })
        .await?;
    Ok(Found {
        hits: hits(items(&reply, "/results")?, "/content", "/published_date"),
        cost: engine.worst_case(),
    })
}

pub(super) async fn exa(engine: &Engine, query: &str) -> Result<Found, Failure> {
    let body = json!({"query": query, "numResults": COUNT, "contents": {"highlights": true}});
    let reply = engine
        .ask(Method::POST, "search", |request| request.header("x-api-key", engine.key()).json(&body))
        .await?;
    let billed =
        reply.pointer("/costDollars/total").and_then(Value::as_f64).filter(|dollars| *dollars >= 0.0);
    let hits = hits(items(&reply, "/results")?, "/highlights/0", "/publishedDate");
    Ok(Found { hits, cost: billed.map_or(engine.worst_case(), Money::from_dollars) })
}

fn hits(results: &[Value], snippet: &str, date: &str) -> Vec<Hit> {
    let hit = |result| {
        Hit::new(text(result, "/url"), text(result, "/title"), text(result, snippet), text(result, date))
    };
    results.iter().filter_map(hit).collect()
}
