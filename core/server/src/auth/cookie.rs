//! The cookie that holds a sign-in.

use std::time::Duration;

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};

use crate::App;

pub const NAME: &str = "baton_session";
/// Browsers take a cookie of this name only over https, and never from a neighbouring host.
const SECURE_NAME: &str = "__Host-baton_session";

pub fn read<'a>(app: &App, headers: &'a HeaderMap) -> Option<&'a str> {
    let name = if is_https(app, headers) { SECURE_NAME } else { NAME };
    let lines = headers.get_all(COOKIE).into_iter().map(|line| line.as_bytes());
    // Other programs on this host set cookies too, and theirs need not be text.
    let pairs =
        lines.flat_map(|line| line.split(|byte| *byte == b';')).filter_map(|pair| str::from_utf8(pair).ok());
    pairs.filter_map(|pair| pair.trim().split_once('=')).find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// With no `lasting`, it removes the cookie.
pub fn write(app: &App, headers: &HeaderMap, value: &str, lasting: Duration) -> (HeaderName, String) {
    let (name, secure) = if is_https(app, headers) { (SECURE_NAME, "; Secure") } else { (NAME, "") };
    let seconds = lasting.as_secs();
    (SET_COOKIE, format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))
}

/// We speak plain HTTP, so only the public URL or a proxy can say.
fn is_https(app: &App, headers: &HeaderMap) -> bool {
    let forwarded =
        headers.get("x-forwarded-proto").is_some_and(|proto| proto.as_bytes().starts_with(b"https"));
    forwarded || app.engine.link("/").starts_with("https:")
}
