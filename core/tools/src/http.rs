//! What the page client and the search clients have in common.

use std::error::Error;

use reqwest::header::HeaderValue;
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Response};
use tokio::time::{Instant, timeout_at};

/// Builds a client that follows no redirect by itself, off the async threads: it reads the system's certificates.
pub(crate) async fn client(builder: ClientBuilder) -> Result<Client, String> {
    let builder = builder.user_agent(user_agent()).redirect(Policy::none());
    let built = tokio::task::spawn_blocking(|| builder.build()).await.map_err(|error| error.to_string())?;
    built.map_err(cause)
}

/// In the form that Wikimedia's policy asks for: the client, how to reach its operator, and the library.
fn user_agent() -> String {
    let contact = contact().unwrap_or_else(|| "self-hosted chat bot".to_owned());
    format!("Baton/{} ({contact}) reqwest", env!("CARGO_PKG_VERSION"))
}

/// The operator's email or web address. Wikipedia allows twenty times the requests to a client that gives one.
pub fn contact() -> Option<String> {
    let contact = std::env::var("BATON_CONTACT").ok()?.trim().to_owned();
    (!contact.is_empty() && HeaderValue::from_str(&contact).is_ok()).then_some(contact)
}

/// Why less than the whole of something was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub(crate) enum Cut {
    #[error("cut at the size limit")]
    Size,
    #[error("cut at the time limit")]
    Time,
    #[error("cut where the connection broke")]
    Connection,
    #[error("cut where it is damaged")]
    Damage,
}

/// Reads on until `body` has `max` bytes, counted after decompression, or until the deadline.
pub(crate) async fn read_body(
    response: &mut Response,
    body: &mut Vec<u8>,
    max: impl Fn(&[u8]) -> usize,
    deadline: Instant,
) -> Option<Cut> {
    loop {
        match timeout_at(deadline, response.chunk()).await {
            Ok(Ok(Some(chunk))) => body.extend_from_slice(&chunk),
            Ok(Ok(None)) => return None,
            Ok(Err(_)) => return Some(Cut::Connection),
            Err(_) => return Some(Cut::Time),
        }
        if body.len() > max(body) {
            body.truncate(max(body));
            return Some(Cut::Size);
        }
    }
}

/// The innermost reason, such as "connection refused". The outer ones only repeat the address.
pub(crate) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut innermost: &dyn Error = &error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }
    innermost.to_string()
}
