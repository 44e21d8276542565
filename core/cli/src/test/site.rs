//! A folder of pages on loopback, with a search engine over them, for the real `search` and `browse`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context as _, Result, ensure};
use axum::extract::{Path as UrlPath, Query, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use baton_config::{Fleet, SearchApi, SearchEngine};
use baton_language::evidence::{excerpt, relevance};
use regex::Regex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

const MAX_PAGES: usize = 1000;
const PAGE_MIB: usize = 4;
const RESULTS: usize = 5;
const SNIPPET_BYTES: usize = 200;

static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>]*>").expect("a fixed pattern"));
static TITLE: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i)<title>([^<]*)").expect("a fixed pattern"));

/// Serves until it is dropped.
pub struct Site {
    url: Url,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

struct Pages {
    url: Url,
    /// By file name.
    html: BTreeMap<String, String>,
}

impl Site {
    pub async fn serve(folder: &Path) -> Result<Self> {
        let html = read(folder).with_context(|| format!("cannot serve the pages in {}", folder.display()))?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url: Url = format!("http://{}", listener.local_addr()?).parse()?;
        let routes = Router::new().route("/search", get(search)).route("/{name}", get(page));
        let server = axum::serve(listener, routes.with_state(Arc::new(Pages { url: url.clone(), html })));
        Ok(Self { url, _server: AbortOnDropHandle::new(tokio::spawn(server.into_future())) })
    }

    /// Makes this the fleet's only search engine.
    pub fn stand_in(&self, fleet: &mut Fleet) {
        fleet.search = vec![SearchEngine { api: SearchApi::Searxng, url: self.url.clone(), key: None }];
        fleet.web.allow_private = vec!["127.0.0.1".to_owned()];
    }

    /// Whether all the addresses in a call to `browse` are this site's.
    pub fn holds(&self, arguments: &Value) -> bool {
        let is_own = |url: &Value| {
            url.as_str()
                .and_then(|url| Url::parse(url).ok())
                .is_some_and(|url| url.origin() == self.url.origin())
        };
        arguments["urls"].as_array().is_some_and(|urls| !urls.is_empty() && urls.iter().all(is_own))
    }
}

fn read(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut pages = BTreeMap::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.to_lowercase().ends_with(".html") && !name.starts_with('.') {
            let text = baton_config::read_text(std::fs::File::open(&path)?, PAGE_MIB);
            let text = text.map_err(|problem| anyhow::anyhow!("{name} {}", problem.message))?;
            pages.insert(name, text);
        }
        ensure!(pages.len() <= MAX_PAGES, "it has more than {MAX_PAGES} of them");
    }
    ensure!(!pages.is_empty(), "it has no .html file");
    Ok(pages)
}

async fn page(State(pages): State<Arc<Pages>>, UrlPath(name): UrlPath<String>) -> Response {
    pages
        .html
        .get(&name)
        .map_or(StatusCode::NOT_FOUND.into_response(), |html| Html(html.clone()).into_response())
}

/// Answers as SearXNG does, with every page that has any of the query's words, the best first.
async fn search(
    State(pages): State<Arc<Pages>>,
    Query(asked): Query<HashMap<String, String>>,
) -> Json<Value> {
    let query = asked.get("q").map_or("", String::as_str);
    let texts: Vec<_> = pages.html.values().map(|html| TAG.replace_all(html, " ")).collect();
    let scores = relevance(query, texts.iter().map(AsRef::as_ref));
    let mut found: Vec<_> = scores.into_iter().zip(pages.html.iter().zip(&texts)).collect();
    found.retain(|(score, _)| *score > 0.0);
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let results = found.into_iter().take(RESULTS).map(|(_, ((name, html), text))| {
        let title = TITLE.captures(html).map_or(name.as_str(), |found| found.extract::<1>().1[0]);
        let mut url = pages.url.clone();
        url.set_path(name);
        json!({ "url": url, "title": title, "content": excerpt(text, query, SNIPPET_BYTES) })
    });
    Json(json!({ "results": results.collect::<Vec<_>>() }))
}
