//! Keeps logins across restarts. Chromium itself drops session cookies, and writes the others late.

use std::io;
use std::path::{Path, PathBuf};

use chromiumoxide::cdp::browser_protocol::network::CookieParam;
use chromiumoxide::cdp::browser_protocol::storage::{ClearCookiesParams, GetCookiesParams, SetCookiesParams};
use serde_json::Value;
use tokio::sync::Mutex;

use super::Result;
use super::cdp::Cdp;

pub(super) struct Jar {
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

    pub async fn save(&self, cdp: &Cdp) {
        let mut saved = self.saved.lock().await;
        let Ok(mut answer) = cdp.call(GetCookiesParams::default()).await else { return };
        let cookies = answer["cookies"].take();
        if cookies != *saved {
            match self.write(&cookies).await {
                Ok(()) => *saved = cookies,
                Err(error) => tracing::warn!(file = %self.file.display(), %error, "cannot save cookies"),
            }
        }
    }

    async fn write(&self, cookies: &Value) -> io::Result<()> {
        let draft = self.file.with_extension("new");
        tokio::fs::write(&draft, cookies.to_string()).await?;
        tokio::fs::rename(draft, &self.file).await
    }
}
