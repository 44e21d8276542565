//! Serves the console's files. They hold no data, so they need no sign-in.

use std::sync::LazyLock;

use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse as _, Response};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use include_dir::{Dir, DirEntry, include_dir};
use sha2::{Digest as _, Sha256};

use crate::route::{Access, Refusal, Result, Route};

static CONSOLE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/console");
static FILES: LazyLock<Vec<(&str, &[u8])>> = LazyLock::new(|| files(&CONSOLE));

/// Only our own files run, nothing is fetched from elsewhere, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// One tag for all the files, the same on every replica of a build.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let digest = FILES
        .iter()
        .fold(Sha256::new(), |digest, (name, bytes)| digest.chain_update(name).chain_update(bytes));
    format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(digest.finalize()))
});

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/", Access::Open, "Open the console", file).unlisted(),
        Route::get("/console/{*file}", Access::Open, "Get one of the console's files", file).unlisted(),
    ]
}

async fn file(uri: Uri, asked: HeaderMap) -> Result<Response> {
    let wanted = uri.path().strip_prefix("/console/").unwrap_or("index.html");
    let (name, bytes) = FILES
        .iter()
        .find(|(name, _)| *name == wanted)
        .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "the console has no such file"))?;
    let headers = [
        (CONTENT_TYPE, media_type(name)),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        // Kept, but checked at each load, so that an upgrade shows at once.
        (CACHE_CONTROL, "no-cache"),
        (ETAG, VERSION.as_str()),
    ];
    // A proxy that compresses marks the tag as weak.
    let known = asked.get(IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    Ok(if known.is_some_and(|tags| tags.contains(VERSION.as_str())) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, *bytes).into_response()
    })
}

/// Passes over hidden files, such as an editor's.
fn files(folder: &'static Dir<'_>) -> Vec<(&'static str, &'static [u8])> {
    let within = |entry: &'static DirEntry<'_>| match (entry.path().to_str(), entry) {
        (Some(name), _) if name.starts_with('.') || name.contains("/.") => Vec::new(),
        (Some(name), DirEntry::File(file)) => vec![(name, file.contents())],
        _ => entry.as_dir().map(files).unwrap_or_default(),
    };
    folder.entries().iter().flat_map(within).collect()
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit_once('.') {
        Some((_, "html")) => "text/html; charset=utf-8",
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "application/octet-stream",
    }
}
