//! The tools that reach outside: `search`, `browse` and `request`.

mod arguments;
mod browse;
mod fetch;
mod http;
mod pause;
mod request;
mod search;

use std::sync::Arc;
use std::time::Duration;

use baton_config::{Fleet, SearchEngine, Web};
use baton_ports::host::WeakHost;
use baton_ports::tool::Tool;

pub use arguments::{line, within};
pub use http::contact;

/// `search` and `browse`. Does no I/O.
pub fn web(fleet: &Fleet) -> Vec<Arc<dyn Tool>> {
    web_with(&fleet.search, &fleet.web, Deadlines::default())
}

/// `request`, which asks `engine` for the secrets that it fills in. Does no I/O.
pub fn request(fleet: &Fleet, host: &WeakHost) -> Arc<dyn Tool> {
    Arc::new(request::Requests::new(&fleet.web, host))
}

/// As [`web`], with deadlines of the caller's choosing.
pub fn web_with(engines: &[SearchEngine], web: &Web, deadlines: Deadlines) -> Vec<Arc<dyn Tool>> {
    // Where other engines can answer, their results are not held up for one that asks for a long pause.
    let patience = if engines.len() == 1 { pause::LONG } else { pause::SHORT };
    let engines: Arc<[_]> =
        engines.iter().map(|engine| search::Engine::new(engine, deadlines.search, patience)).collect();
    let fetcher = fetch::Fetcher::new(baton_http::Guard::new(&web.allow_private), deadlines.fetch);
    let pages = Arc::new(search::pages::Pages::new(
        fetcher,
        baton_files::Reader::new(deadlines.read),
        engines.clone(),
    ));
    vec![Arc::new(search::Search { engines: engines.clone() }), Arc::new(browse::Browse { engines, pages })]
}

#[derive(Clone, Copy, Debug)]
pub struct Deadlines {
    /// For one engine to answer one query.
    pub search: Duration,
    /// For one page to arrive, redirects included.
    pub fetch: Duration,
    /// For one page to become text.
    pub read: Duration,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { search: Duration::from_secs(8), fetch: Duration::from_secs(15), read: Duration::from_secs(30) }
    }
}
