//! One configured engine: its client, its deadline, its price and its failures.

use std::time::Duration;

use baton_config::{SearchApi, SearchEngine};
use baton_protocol::{Money, Secret};
use reqwest::header::ACCEPT;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, timeout};
use url::Url;

use super::merge::Hit;
use super::{web, wikipedia, x};
use crate::arguments::line;
use crate::http;
use crate::pause::{Pause, retry_after};

const MAX_REPLY: usize = 2 << 20;
/// Brave's limits, which are the tightest.
const MAX_QUERY_WORDS: usize = 50;
const MAX_QUERY_CHARACTERS: usize = 400;

pub(crate) struct Engine {
    pub(super) config: SearchEngine,
    pub(super) account: x::Account,
    pub(crate) pause: Pause,
    time: Duration,
    client: OnceCell<Client>,
    turns: Semaphore,
}

pub(super) struct Found {
    pub hits: Vec<Hit>,
    pub cost: Money,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("no answer within {0:?}")]
    Slow(Duration),
    #[error("{0}")]
    Unreachable(String),
    #[error("HTTP {}{detail}", .status.as_u16())]
    Refused { status: StatusCode, detail: String },
    #[error("it is limiting the rate of requests, for another {} s", .0.as_secs() + 1)]
    Limited(Duration),
    #[error("its reply was not in the expected form")]
    Malformed,
    #[error("{0}")]
    Empty(String),
}

impl Failure {
    /// Whether the engine may have done the work all the same.
    pub(super) fn may_be_billed(&self) -> bool {
        matches!(self, Self::Slow(_) | Self::Malformed)
    }
}

impl Engine {
    pub(crate) fn new(config: &SearchEngine, time: Duration, patience: Duration) -> Self {
        let at_once =
            if config.api == SearchApi::Wikipedia { wikipedia::MAX_AT_ONCE } else { Semaphore::MAX_PERMITS };
        let (account, turns) = (x::Account::default(), Semaphore::new(at_once));
        Self {
            config: config.clone(),
            account,
            pause: Pause::new(patience),
            time,
            client: OnceCell::new(),
            turns,
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match self.config.api {
            SearchApi::Searxng => "SearXNG",
            SearchApi::Brave => "Brave",
            SearchApi::Tavily => "Tavily",
            SearchApi::Exa => "Exa",
            SearchApi::Wikipedia => "Wikipedia",
            SearchApi::X => "X",
        }
    }

    /// The list price of one query. Free monthly allowances are not counted.
    pub(super) fn worst_case(&self) -> Money {
        match self.config.api {
            SearchApi::Brave => Money::from_dollars(0.005),
            SearchApi::Tavily if self.config.key.is_some() => Money::from_dollars(0.008),
            SearchApi::Exa => Money::from_dollars(0.007),
            SearchApi::X => x::POST * x::PAGE,
            SearchApi::Searxng | SearchApi::Tavily | SearchApi::Wikipedia => Money::ZERO,
        }
    }

    pub(super) async fn search(&self, query: &str) -> Result<Found, Failure> {
        let words: Vec<_> = query.split_whitespace().take(MAX_QUERY_WORDS).collect();
        let query: String = words.join(" ").chars().take(MAX_QUERY_CHARACTERS).collect();
        let attempt = || {
            self.in_time(async {
                match self.config.api {
                    SearchApi::Searxng => web::searxng(self, &query).await,
                    SearchApi::Brave => web::brave(self, &query).await,
                    SearchApi::Tavily => web::tavily(self, &query).await,
                    SearchApi::Exa => web::exa(self, &query).await,
                    SearchApi::Wikipedia => wikipedia::search(self, &query).await,
                    SearchApi::X => x::search(self, &query).await,
                }
            })
        };
        let asked = |failure: &Failure| if let Failure::Limited(wait) = failure { Some(*wait) } else { None };
        self.pause.around(attempt, asked).await.map_err(Failure::Limited)?
    }

    /// Whether it allows so few requests that none may be made on the off chance.
    pub(crate) fn is_scarce(&self) -> bool {
        self.config.api == SearchApi::Wikipedia && http::contact().is_none()
    }

    pub(super) async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.client().await?;
        timeout(self.time, work).await.unwrap_or(Err(Failure::Slow(self.time)))
    }

    /// `path` under the engine's base address, which may have a path of its own.
    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.config.url.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        url
    }

    pub(super) fn key(&self) -> &str {
        self.config.key.as_ref().map_or("", Secret::expose)
    }

    /// Makes the request that `build` completes, and gives the JSON of a successful reply.
    pub(super) async fn ask(
        &self,
        method: Method,
        path: &str,
        build: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Failure> {
        let request = self.client().await?.request(method, self.url(path)).header(ACCEPT, "application/json");
        let _turn = self.turns.acquire().await;
        let mut response =
            build(request).send().await.map_err(|error| Failure::Unreachable(baton_http::cause(error)))?;
        if let Some(wait) = retry_after(&response) {
            return Err(Failure::Limited(wait));
        }
        let mut body = Vec::new();
        http::read_body(&mut response, &mut body, |_| MAX_REPLY, Instant::now() + self.time).await;
        let reply = baton_ports::json::parse(&String::from_utf8_lossy(&body)).ok().filter(Value::is_object);
        match response.status() {
            status if status.is_success() => reply.ok_or(Failure::Malformed),
            status => {
                Err(Failure::Refused { status, detail: self.detail(status, &reply.unwrap_or_default()) })
            }
        }
    }

    fn detail(&self, status: StatusCode, reply: &Value) -> String {
        let places = [
            "/detail/error",
            "/error/detail",
            "/error/message",
            "/error/code",
            "/error",
            "/detail",
            "/title",
        ];
        let said = places.iter().find_map(|place| reply.pointer(place)?.as_str());
        let detail = match said {
            None if self.config.api == SearchApi::Searxng && status == StatusCode::FORBIDDEN => {
                "add json to search.formats in its settings.yml"
            }
            said => said.or(status.canonical_reason()).unwrap_or("refused"),
        };
        let detail = self.config.key.as_ref().map_or_else(|| detail.to_owned(), |key| key.scrub(detail));
        format!(" ({})", line(&detail, 160))
    }

    /// The operator chose this address, so the guard does not apply.
    async fn client(&self) -> Result<&Client, Failure> {
        let build = || http::client_for(self.config.url.clone());
        self.client.get_or_try_init(build).await.map_err(Failure::Unreachable)
    }
}

/// The string at a JSON pointer, or an empty one: a missing title should not cost a result.
pub(super) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub(super) fn items<'a>(value: &'a Value, pointer: &str) -> Result<&'a [Value], Failure> {
    value.pointer(pointer).and_then(Value::as_array).map(Vec::as_slice).ok_or(Failure::Malformed)
}

/// The text of a snippet that comes as HTML.
pub(super) fn without_tags(html: &str) -> String {
    dom_query::Document::fragment(line(html, 2000)).text().to_string()
}
