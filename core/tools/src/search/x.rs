//! X's search of the last seven days, and its posts as pages.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use baton_config::SearchApi;
use baton_ports::files::Document;
use baton_protocol::Money;
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::Url;

use super::engine::{Engine, Failure, Found, items, text};
use super::merge::Hit;

pub(crate) const POST: Money = Money::from_dollars(0.005);
pub(crate) const USER: Money = Money::from_dollars(0.01);
/// The smallest page that X serves.
pub(super) const PAGE: u64 = 10;
/// Past this many in a day, whatever is read counts as new.
const MAX_REMEMBERED: usize = 100_000;
const SITES: [&str; 2] = ["x.com", "twitter.com"];

/// What has been learnt about the account behind the key.
#[derive(Default)]
pub(super) struct Account {
    /// X's guides say `tweet.fields` and its API description says `post.fields`. The server decides.
    says_post: AtomicBool,
    /// The UTC day, and what was paid for in it.
    paid: Mutex<(u64, HashSet<String>)>,
}

impl Account {
    /// X charges for each post and user once per UTC day.
    fn charge(&self, price: Money, item: String, now: SystemTime) -> Money {
        let today = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 86_400;
        let (day, paid) = &mut *self.paid.lock().unwrap_or_else(PoisonError::into_inner);
        if *day != today || paid.len() >= MAX_REMEMBERED {
            *day = today;
            paid.clear();
        }
        if paid.insert(item) { price } else { Money::ZERO }
    }
}

/// Asks for no authors, who would treble the price. Opening a post names its author.
pub(super) async fn search(engine: &Engine, query: &str) -> Result<Found, Failure> {
    let (query, page) = (format!("{query} -is:retweet"), PAGE.to_string());
    let parameters = [("query", query.as_str()), ("max_results", &page), ("sort_order", "relevancy")];
    let reply = ask(engine, "2/tweets/search/recent", &parameters).await?;
    let mut found = Found { hits: Vec::new(), cost: Money::ZERO };
    // `data` is absent when nothing was found.
    for post in items(&reply, "/data").unwrap_or_default() {
        let Ok(id) = text(post, "/id").parse() else { continue };
        found.cost += engine.account.charge(POST, format!("post {id}"), SystemTime::now());
        found.hits.extend(Hit::new(
            link(engine, id).as_str(),
            "Post on X",
            &body(post),
            text(post, "/created_at"),
        ));
    }
    Ok(found)
}

/// The post's own address, its text and what reading it cost.
pub(crate) async fn open(engine: &Engine, id: u64) -> Result<(Url, Document, Money), Failure> {
    let reply =
        engine.in_time(ask(engine, &format!("2/tweets/{id}"), &[("expansions", "author_id")])).await?;
    let post = reply.get("data").ok_or_else(|| Failure::Empty("the post is deleted or protected".into()))?;
    let mut cost = engine.account.charge(POST, format!("post {id}"), SystemTime::now());
    let mut title = String::from("Post on X");
    if let Some(author) = reply.pointer("/includes/users/0") {
        cost += engine.account.charge(USER, format!("user {}", text(author, "/id")), SystemTime::now());
        title += &format!(" by @{}", text(author, "/username"));
    }
    let page = format!("{title}, {}\n\n{}", text(post, "/created_at"), body(post));
    // Not the address that was asked for, which can name any user beside any id.
    Ok((link(engine, id), super::document(&title, &page), cost))
}

/// The post that `url` names, if `engine` can open it.
pub(crate) fn post_id(engine: &Engine, url: &Url) -> Option<u64> {
    let host = url.host_str()?.trim_start_matches("www.").trim_start_matches("mobile.");
    let is_x = SITES.contains(&host) || url.origin() == engine.config.url.origin();
    let id = url.path_segments()?.skip_while(|segment| *segment != "status").nth(1)?;
    id.parse().ok().filter(|_| is_x && engine.config.api == SearchApi::X)
}

/// On X's site, unless the engine is some other server, whose ids would mean nothing there.
fn link(engine: &Engine, id: u64) -> Url {
    let path = format!("i/status/{id}");
    let is_x = engine
        .config
        .url
        .host_str()
        .and_then(|host| host.strip_prefix("api."))
        .is_some_and(|site| SITES.contains(&site));
    Url::parse(&format!("https://x.com/{path}")).ok().filter(|_| is_x).unwrap_or_else(|| engine.url(&path))
}

async fn ask(engine: &Engine, path: &str, parameters: &[(&str, &str)]) -> Result<Value, Failure> {
    let spelt = |says_post| {
        let fields = if says_post {
            ("post.fields", "created_at,note_post")
        } else {
            ("tweet.fields", "created_at,note_tweet")
        };
        engine.ask(Method::GET, path, move |request| {
            request.bearer_auth(engine.key()).query(parameters).query(&[fields])
        })
    };
    let says_post = engine.account.says_post.load(Ordering::Relaxed);
    match spelt(says_post).await {
        Err(refusal @ Failure::Refused { status: StatusCode::BAD_REQUEST, .. }) => {
            let reply = spelt(!says_post).await.map_err(|_| refusal)?;
            engine.account.says_post.store(!says_post, Ordering::Relaxed);
            Ok(reply)
        }
        answer => answer,
    }
}

/// A long post's whole text is in its note.
fn body(post: &Value) -> String {
    let texts = ["/note_tweet/text", "/note_post/text", "/text"].map(|place| text(post, place));
    let escaped = texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
    escaped.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use baton_config::SearchEngine;

    use super::*;

    #[test]
    fn a_post_is_known_by_any_of_its_addresses() {
        let config = SearchEngine { api: SearchApi::X, url: "https://api.x.com".parse().unwrap(), key: None };
        let engine = Engine::new(&config, Duration::ZERO, Duration::ZERO);
        let id = |url: &str| post_id(&engine, &url.parse().unwrap());
        assert_eq!(link(&engine, 20).as_str(), "https://x.com/i/status/20");
        assert_eq!(id("https://x.com/i/status/20"), Some(20));
        assert_eq!(id("https://mobile.twitter.com/someone/status/20/photo/1?s=1"), Some(20));
        assert_eq!(
            [id("https://example.org/a/status/20"), id("https://x.com/a/status/..%2Fme")],
            [None, None]
        );
    }

    #[test]
    fn a_post_is_paid_for_again_after_midnight() {
        let account = Account::default();
        let charge =
            |hour: u64| account.charge(POST, "post 1".into(), UNIX_EPOCH + Duration::from_secs(hour * 3600));
        assert_eq!([charge(1), charge(23), charge(24)], [POST, Money::ZERO, POST]);
    }
}
