use std::time::Duration;

use baton_protocol::Secret;
use url::Url;

/// One bot's account on X.
#[derive(Clone, Debug)]
pub struct Settings {
    /// What `/2` is appended to: `https://api.x.com`.
    pub url: Url,
    pub access_token: Secret,
    /// Comes with `client_id`.
    pub refresh_token: Option<Secret>,
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// The app's own token. With it, deleted posts are found by compliance jobs, not paid reads.
    pub bearer_token: Option<Secret>,
    pub premium: bool,
    /// The pause between two looks for mentions. Every other wait is a multiple of it.
    pub poll: Duration,
    /// Whether replies may hold links, which X may bill at twenty times the price.
    pub links: bool,
    /// Whether to poll for DMs, which X bills too.
    pub dms: bool,
    pub spelling: Spelling,
}

/// X's guides and its API description name the same request fields differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Tweet,
    Post,
}

impl Settings {
    /// An account without Premium that is polled every 30 s, posts no links and reads no DMs.
    pub fn new(url: Url, access_token: Secret) -> Self {
        Self {
            url,
            access_token,
            refresh_token: None,
            client_id: None,
            client_secret: None,
            bearer_token: None,
            premium: false,
            poll: Duration::from_secs(30),
            links: false,
            dms: false,
            spelling: Spelling::Tweet,
        }
    }
}
