//! Keeps logins across restarts. They are sealed under a key that the fleet sends, and that is never stored here.

use crate::{Shared, lock};
use chacha20poly1305::aead::Aead;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::network::{CookieParam, TimeSinceEpoch};
use chromiumoxide::cdp::browser_protocol::storage::{GetCookiesParams, SetCookiesParams};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::Result;
use crate::cdp::{Cdp, items};

const SEALED: &str = "baton-cookies.sealed";
/// Where the first release kept them.
const IN_CLEAR: &str = "baton-cookies.json";
const NONCE_BYTES: usize = 24;

pub(crate) struct Jar {
    shared: Arc<Shared>,
    saved: Mutex<Value>,
}

pub(crate) fn cipher(key: &str) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new(&Sha256::digest(key))
}

impl Jar {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, saved: Mutex::default() }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.shared.settings.profile.join(name)
    }

    async fn read(&self) -> Option<Vec<Value>> {
        if let Ok(bytes) = tokio::fs::read(self.file(IN_CLEAR)).await {
            let cookies: Vec<Value> = serde_json::from_slice(&bytes).ok()?;
            self.write(&cookies.clone().into()).await.ok();
            return Some(cookies);
        }
        let sealed = tokio::fs::read(self.file(SEALED)).await.ok()?;
        let opened = sealed.split_first_chunk::<NONCE_BYTES>().and_then(|(nonce, sealed)| {
            lock(&self.shared.cookie_cipher).as_ref()?.decrypt(nonce.into(), sealed).ok()
        });
        let cookies = opened.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if cookies.is_none() {
            tracing::warn!(
                "the saved cookies were sealed with another secret key, so the browser is signed out"
            );
        }
        cookies
    }

    pub async fn restore(&self, cdp: &Cdp) -> Result<()> {
        let Some(cookies) = self.read().await else { return Ok(()) };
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
        if let Err(error) = self.write(&cookies).await {
            tracing::warn!(%error, "the cookies cannot be saved, so logins end with this browser");
        }
        *saved = cookies;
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
        let (nonce, plain) = (rand::random::<[u8; NONCE_BYTES]>(), cookies.to_string());
        let cipher = lock(&self.shared.cookie_cipher).clone();
        let sealed = cipher.and_then(|cipher| cipher.encrypt(&nonce.into(), plain.as_bytes()).ok());
        let sealed =
            sealed.ok_or_else(|| io::Error::other("the fleet has no secret key; set BATON_SECRET_KEY"))?;
        let draft = self.file(SEALED).with_extension("new");
        tokio::fs::write(&draft, [nonce.as_slice(), &sealed].concat()).await?;
        tokio::fs::rename(draft, self.file(SEALED)).await?;
        tokio::fs::remove_file(self.file(IN_CLEAR)).await.ok();
        Ok(())
    }
}

/// Whether a page of `host` is sent any cookie.
pub(crate) async fn has_any(cdp: &Cdp, host: &str) -> Result<bool> {
    let answer = cdp.call(GetCookiesParams::default()).await?;
    let covers =
        |site: &str| host.strip_suffix(site).is_some_and(|start| start.is_empty() || start.ends_with('.'));
    Ok(items(&answer["cookies"]).iter().map(site).any(covers))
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
