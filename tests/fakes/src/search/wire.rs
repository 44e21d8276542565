//! What each engine accepts and what it answers.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::{Api, Entry, Index, KEY, Request};

const DATE: &str = "2026-03-01T12:00:00.000Z";

/// A status and a body.
type Refusal = (u16, Value);

pub(super) fn answer(index: &mut Index, request: &Request) -> Result<Value, Refusal> {
    match (index.api, request.route.as_str()) {
        (Api::Searxng, "GET /search") => searxng(index, request),
        (Api::Brave, "GET /res/v1/web/search") => brave(index, request),
        (Api::Tavily, "POST /search") => tavily(index, request),
        (Api::Exa, "POST /search") => exa(index, request),
        (Api::Wikipedia, "GET /w/rest.php/v1/search/page") => wikipedia(index, request),
        (Api::Wikipedia, "GET /w/api.php") => Ok(extract(index, request)),
        (Api::X | Api::XSayingPost, route) if route.starts_with("GET /2/tweets/") => x(index, request),
        _ => Err((404, json!({}))),
    }
}

fn searxng(index: &mut Index, request: &Request) -> Result<Value, Refusal> {
    let is_valid = request.has_only("q format categories language pageno time_range safesearch");
    require(is_valid && request.text("format") == "json" && !request.text("q").is_empty(), 400, json!({}))?;
    let result = |entry: &Entry| json!({"url": entry.source, "title": entry.title, "content": entry.text, "publishedDate": null});
    Ok(json!({"results": index.find(request.text("q"), result), "unresponsive_engines": []}))
}

fn brave(index: &mut Index, request: &Request) -> Result<Value, Refusal> {
    let error = |detail| json!({"error": {"detail": detail}});
    require(request.header("x-subscription-token") == KEY, 422, error("The subscription token is invalid"))?;
    let query = request.text("q");
    let is_valid = request
        .has_only("q count offset freshness country search_lang extra_snippets text_decorations")
        && (1..=400).contains(&query.chars().count())
        && query.split(' ').count() <= 50
        && request.is_within("count", 1..=20);
    require(is_valid, 422, error("Unable to validate request parameters"))?;
    let result = |entry: &Entry| json!({"url": entry.source, "title": entry.title, "description": escaped(&entry.text), "page_age": DATE});
    let results = index.find(query, result);
    Ok(if results.is_empty() {
        json!({"query": {}})
    } else {
        json!({"query": {}, "web": {"results": results}})
    })
}

fn tavily(index: &mut Index, request: &Request) -> Result<Value, Refusal> {
    let error = |error: &str| json!({"detail": {"error": error}});
    let given = request.header("authorization");
    let is_keyless = given.is_empty() && request.header("x-tavily-access-mode") == "keyless";
    // Echoes the key, as some services do.
    require(is_keyless || request.has_bearer(), 401, error(&format!("Unauthorized: {given}")))?;
    let is_valid = request.has_only("query max_results search_depth topic time_range include_usage")
        && !request.text("query").is_empty()
        && ["", "basic", "advanced", "fast", "ultra-fast"].contains(&request.text("search_depth"))
        && request.is_within("max_results", 0..=20);
    require(is_valid, 400, error("Invalid parameters"))?;
    let result = |entry: &Entry| json!({"url": entry.source, "title": entry.title, "content": entry.text, "score": 0.5});
    Ok(json!({"results": index.find(request.text("query"), result)}))
}

fn exa(index: &mut Index, request: &Request) -> Result<Value, Refusal> {
    require(
        request.header("x-api-key") == KEY || request.has_bearer(),
        401,
        json!({"error": "Invalid API key"}),
    )?;
    let is_valid = request.has_only("query type numResults includeDomains startPublishedDate contents")
        && !request.text("query").is_empty()
        && request.is_within("numResults", 1..=100);
    require(is_valid, 400, json!({"error": "Invalid request body"}))?;
    let highlights = request.parameters.get("contents").and_then(|contents| contents.get("highlights"));
    let result = |entry: &Entry| json!({"url": entry.source, "title": entry.title, "publishedDate": DATE, "highlights": highlights.map(|_| [&entry.text])});
    let results = index.find(request.text("query"), result);
    // Below the list price when there is nothing to send, so that a test can tell the bill from the estimate.
    let total = if results.is_empty() { 0.005 } else { 0.007 };
    Ok(json!({"results": results, "costDollars": {"total": total}}))
}

fn wikipedia(index: &mut Index, request: &Request) -> Result<Value, Refusal> {
    require(!request.header("user-agent").is_empty(), 403, json!({}))?;
    let query = request.text("q");
    require(
        request.has_only("q limit") && !query.is_empty() && request.is_within("limit", 1..=100),
        400,
        json!({}),
    )?;
    let page = |entry: &Entry| {
        let all = format!("{} {}", entry.title, entry.text).to_lowercase();
        let start: String = entry.text.chars().take(80).collect();
        let excerpt = format!("<span class=\"searchmatch\">{}</span>", escaped(&start));
        let matches = query.to_lowercase().split(' ').all(|word| all.contains(word.trim_end_matches('?')));
        matches
            .then(|| json!({"key": entry.title.replace(' ', "_"), "title": entry.title, "excerpt": excerpt}))
    };
    Ok(json!({"pages": index.find(query, page).into_iter().flatten().collect::<Vec<_>>()}))
}

/// This route reports its errors with HTTP 200.
fn extract(index: &Index, request: &Request) -> Value {
    let needed = [
        ("action", "query"),
        ("prop", "extracts"),
        ("explaintext", "1"),
        ("format", "json"),
        ("formatversion", "2"),
    ];
    if needed.iter().any(|(name, value)| request.text(name) != *value) {
        return json!({"error": {"code": "badvalue"}});
    }
    let title = request.text("titles").replace('_', " ");
    let page = match index.entries.iter().find(|entry| entry.title == title) {
        Some(entry) => json!({"title": title, "extract": entry.text}),
        None => json!({"title": title, "missing": true}),
    };
    json!({"query": {"pages": [page]}})
}

fn x(index: &mut Index, request: &Request) -> Result<Value, Refusal> {
    require(request.has_bearer(), 401, json!({"title": "Unauthorized"}))?;
    let (fields, note) =
        if index.api == Api::X { ("tweet.fields", "note_tweet") } else { ("post.fields", "note_post") };
    let invalid = || json!({"title": "Invalid Request", "detail": "One or more parameters to your request was invalid."});
    let asked: Vec<_> = request.text(fields).split_terminator(',').collect();
    require(asked.iter().all(|field| ["created_at", "author_id", note].contains(field)), 400, invalid())?;
    let post = |(id, entry): (u64, &Entry)| {
        let start: String = entry.text.chars().take(280).collect();
        let mut post = json!({"id": id.to_string(), "text": escaped(&start)});
        if asked.contains(&"created_at") {
            post["created_at"] = DATE.into();
        }
        if asked.contains(&note) && start != entry.text {
            post[note] = json!({"text": escaped(&entry.text)});
        }
        post
    };
    let mut posts = (1..).zip(&index.entries);
    if let Ok(id) = request.route.trim_start_matches("GET /2/tweets/").parse::<u64>() {
        require(request.has_only(&format!("expansions {fields}")), 400, invalid())?;
        let Some((_, entry)) = posts.find(|(known, _)| *known == id) else {
            return Ok(json!({"errors": [{"title": "Not Found Error"}]}));
        };
        let mut reply = json!({"data": post((id, entry))});
        if request.text("expansions") == "author_id" {
            reply["includes"] =
                json!({"users": [{"id": hex::encode(&entry.source), "username": entry.source}]});
        }
        return Ok(reply);
    }
    require(request.route == "GET /2/tweets/search/recent", 404, json!({}))?;
    let is_valid = request.has_only(&format!("query max_results sort_order expansions {fields}"))
        && (1..=512).contains(&request.text("query").chars().count())
        && request.is_within("max_results", 10..=100);
    require(is_valid, 400, invalid())?;
    let data: Vec<_> = posts.map(post).collect();
    index.queries.push(request.text("query").into());
    let meta = json!({"result_count": data.len()});
    Ok(if data.is_empty() { json!({"meta": meta}) } else { json!({"data": data, "meta": meta}) })
}

fn require(holds: bool, status: u16, body: Value) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err((status, body)) }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Index {
    fn find<T>(&mut self, query: &str, result: impl Fn(&Entry) -> T) -> Vec<T> {
        self.queries.push(query.into());
        self.entries.iter().map(result).collect()
    }
}

impl Request {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn has_bearer(&self) -> bool {
        self.header("authorization").strip_prefix("Bearer ") == Some(KEY)
    }

    fn text(&self, name: &str) -> &str {
        self.parameters.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    fn has_only(&self, names: &str) -> bool {
        self.parameters.keys().all(|given| names.split(' ').any(|name| name == given))
    }

    fn is_within(&self, name: &str, range: RangeInclusive<u64>) -> bool {
        let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
        self.parameters
            .get(name)
            .is_none_or(|value| number(value).is_some_and(|number| range.contains(&number)))
    }
}
