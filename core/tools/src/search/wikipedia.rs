//! Wikipedia's search, and its articles as plain text.

use baton_config::SearchApi;
use baton_language::evidence::search_terms;
use baton_ports::files::Document;
use baton_protocol::Money;
use percent_encoding::percent_decode_str;
use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::engine::{Engine, Failure, Found, items, text, without_tags};
use super::merge::Hit;

/// What Wikimedia asks of its clients.
pub(super) const MAX_AT_ONCE: usize = 3;

pub(super) async fn search(engine: &Engine, query: &str) -> Result<Found, Failure> {
    let mut hits = matching(engine, query).await?;
    // Every word must match, so a query in a sentence may find nothing where its keywords do.
    let keywords = search_terms(query);
    if hits.is_empty() && !keywords.is_empty() && keywords != query {
        hits = matching(engine, &keywords).await?;
    }
    Ok(Found { hits, cost: Money::ZERO })
}

async fn matching(engine: &Engine, query: &str) -> Result<Vec<Hit>, Failure> {
    let parameters = [("q", query), ("limit", "5")];
    let reply =
        engine.ask(Method::GET, "w/rest.php/v1/search/page", |request| request.query(&parameters)).await?;
    let hit = |page: &Value| {
        let url = engine.url(&format!("wiki/{}", page.get("key")?.as_str()?.replace('%', "%25")));
        Hit::new(url.as_str(), text(page, "/title"), &without_tags(text(page, "/excerpt")), "")
    };
    Ok(items(&reply, "/pages")?.iter().filter_map(hit).collect())
}

/// Where to get the text of `url`, if it is one of this engine's articles. That is far smaller than its HTML.
pub(crate) fn article_api(engine: &Engine, url: &Url) -> Option<Url> {
    if engine.config.api != SearchApi::Wikipedia || url.query().is_some() {
        return None;
    }
    let key = url.as_str().strip_prefix(engine.url("wiki/").as_str())?;
    let mut api = engine.url("w/api.php");
    api.set_query(Some("action=query&prop=extracts&explaintext=1&redirects=1&format=json&formatversion=2"));
    api.query_pairs_mut().append_pair("titles", &percent_decode_str(key).decode_utf8_lossy());
    Some(api)
}

/// None for a missing article or an error, both of which come with HTTP 200.
pub(crate) fn article(reply: &[u8]) -> Option<Document> {
    let reply: Value = serde_json::from_slice(reply).ok()?;
    let page = reply.pointer("/query/pages/0")?;
    Some(super::document(text(page, "/title"), text(page, "/extract")))
        .filter(|article| !article.text.is_empty())
}
