//! A browser sends our cookie on behalf of other sites' pages too. This tells those requests apart.

use axum::http::header::{HOST, ORIGIN, UPGRADE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use url::Url;

use crate::App;
use crate::refusal::{Refusal, Result};

pub fn check(app: &App, head: &Parts) -> Result<()> {
    if is_forged(&head.method, &head.headers, &app.engine.link("/")) {
        Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "this request came from another site's page. Behind a proxy, set --public-url",
        ))
    } else {
        Ok(())
    }
}

fn is_forged(method: &Method, headers: &HeaderMap, public_url: &str) -> bool {
    // The other page cannot read the answer to a plain GET, but it can use a WebSocket.
    if method.is_safe() && !headers.contains_key(UPGRADE) {
        return false;
    }
    // Another port or subdomain is `same-site`, which the cookie's SameSite lets through.
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    // Every browser sends one of the two, so this is some other program.
    let Some(origin) = headers.get(ORIGIN) else { return false };
    let origin = origin.to_str().unwrap_or_default();
    let asked =
        origin.split_once("://").is_some_and(|(_, host)| headers.get(HOST).is_some_and(|ours| ours == host));
    !asked && !Url::parse(public_url).is_ok_and(|url| url.origin().ascii_serialization() == origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_pages_may_change_things_or_open_a_socket() {
        let cases = [
            ("POST", "sec-fetch-site=same-origin", false),
            ("POST", "sec-fetch-site=same-site origin=http://localhost:7700", true),
            ("DELETE", "sec-fetch-site=cross-site", true),
            ("POST", "origin=http://localhost:7700", false),
            ("POST", "origin=https://baton.example", false),
            ("POST", "origin=http://baton.example", true),
            ("POST", "origin=http://localhost:3000", true),
            ("POST", "origin=null", true),
            ("POST", "", false),
            ("GET", "sec-fetch-site=cross-site", false),
            ("GET", "upgrade=websocket origin=http://localhost:3000", true),
            ("GET", "upgrade=websocket origin=http://localhost:7700", false),
        ];
        for (method, given, forged) in cases {
            let pairs =
                given.split(' ').filter_map(|pair| pair.split_once('=')).chain([("host", "localhost:7700")]);
            let headers =
                pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let found = is_forged(&method.parse().unwrap(), &headers, "https://baton.example/");
            assert_eq!(found, forged, "{method} {given}");
        }
    }
}
