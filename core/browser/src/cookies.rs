//! Keeps logins across restarts. Chromium itself drops session cookies, and writes the others late.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use chromiumoxide::cdp::browser_protocol::network::{CookieParam, TimeSinceEpoch};
use chromiumoxide::cdp::browser_protocol::storage::{ClearCookiesParams, GetCookiesParams, SetCookiesParams};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::Result;
use crate::cdp::{Cdp, items};

pub(crate) struct Jar {
    file: PathBuf,
    saved: Mutex<Value>,
}

impl Jar {
    pub fn new(profile: &Path) -> Self {
        Self { file: profile.join("baton-cookies.json"), saved: Mutex::default() }
    }

    pub async fn restore(&self, cdp: &Cdp) -> Result<()> {
        let Ok(bytes) = tokio::fs::read(&self.file).await else { return Ok(()) };
        let Ok(cookies) = serde_json::from_slice::<Vec<Value>>(&bytes) else {
            tracing::warn!(file = %self.file.display(), "the saved cookies are unreadable");
            return Ok(());
        };
        // Chromium's own copy may still hold a login that was ended just before a crash.
        cdp.call(ClearCookiesParams::default()).await?;
        *self.saved.lock().await = cookies.clone().into();
        let set = cookies.into_iter().filter_map(|cookie| {
            let session = cookie["session"] == true;
            let mut cookie: CookieParam = serde_json::from_value(cookie).ok()?;
            cookie.expires = cookie.expires.filter(|_| !session);
            // One to a call, so that a cookie which Chromium now refuses does not take the rest with it.
            Some(cdp.call(SetCookiesParams::new(vec![cookie])))
        });
        futures::future::join_all(set).await;
        Ok(())
    }

    /// Gives the sites that have set a cookie which scripts cannot read: the mark of a login.
    pub async fn save(&self, cdp: &Cdp) -> Vec<String> {
        let mut saved = self.saved.lock().await;
        let Ok(mut answer) = cdp.call(GetCookiesParams::default()).await else { return Vec::new() };
        let cookies = answer["cookies"].take();
        if cookies == *saved {
            return Vec::new();
        }
        let sites: BTreeSet<String> =
            logins(&cookies).difference(&logins(&saved)).map(|[site, ..]| (*site).to_owned()).collect();
        match self.write(&cookies).await {
            Ok(()) => *saved = cookies,
            Err(error) => tracing::warn!(file = %self.file.display(), %error, "cannot save cookies"),
        }
        sites.into_iter().collect()
    }

    pub async fn forget(&self, cdp: &Cdp, unwanted: &str) -> Result<()> {
        let answer = cdp.call(GetCookiesParams::default()).await?;
        for cookie in items(&answer["cookies"]).iter().filter(|cookie| site(cookie) == unwanted) {
            let Ok(mut cookie) = serde_json::from_value::<CookieParam>(cookie.clone()) else { continue };
            // Only a page's session can delete a cookie, but any can let one expire.
            cookie.expires = Some(TimeSinceEpoch::new(1.0));
            cdp.call(SetCookiesParams::new(vec![cookie])).await?;
        }
        self.save(cdp).await;
        Ok(())
    }

    async fn write(&self, cookies: &Value) -> io::Result<()> {
        let draft = self.file.with_extension("new");
        tokio::fs::write(&draft, cookies.to_string()).await?;
        tokio::fs::rename(draft, &self.file).await
    }
}

/// Site, name and value.
fn logins(cookies: &Value) -> BTreeSet<[&str; 3]> {
    let hidden = items(cookies).iter().filter(|cookie| cookie["httpOnly"] == true);
    hidden.map(|cookie| [site(cookie), field(cookie, "name"), field(cookie, "value")]).collect()
}

fn site(cookie: &Value) -> &str {
    field(cookie, "domain").trim_start_matches('.')
}

fn field<'a>(cookie: &'a Value, name: &str) -> &'a str {
    cookie[name].as_str().unwrap_or_default()
}
