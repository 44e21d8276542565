//! What the page client and the search clients have in common.

use baton_http::{Guard, SetupError};
use baton_ports::files::Cut;
use reqwest::header::HeaderValue;
use reqwest::{Client, Response};
use tokio::time::{Instant, timeout_at};
use url::Url;

/// For the addresses that a model or a page names.
pub(crate) async fn guarded_client(guard: &Guard) -> Result<Client, String> {
    let resolver = guard.resolver();
    build(|| baton_http::client(|builder| builder.user_agent(user_agent()).dns_resolver(resolver))).await
}

/// For an address that the operator chose.
pub(crate) async fn client_for(url: Url) -> Result<Client, String> {
    build(move || baton_http::client_for(&url, |builder| builder.user_agent(user_agent()))).await
}

/// Off the async threads, since it reads the system's certificates.
async fn build(
    build: impl FnOnce() -> Result<Client, SetupError> + Send + 'static,
) -> Result<Client, String> {
    let built = tokio::task::spawn_blocking(build).await.map_err(|error| error.to_string())?;
    built.map_err(|error| error.to_string())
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

/// Reads on until `body` has `max` bytes, counted after decompression, or until the deadline.
pub(crate) async fn read_body(
    response: &mut Response,
    body: &mut Vec<u8>,
    max: impl Fn(&[u8]) -> usize,
    deadline: Instant,
) -> Option<Cut> {
    match timeout_at(deadline, baton_http::read_up_to(response, body, max)).await {
        Ok(Ok(true)) => None,
        Ok(Ok(false)) => Some(Cut::Size),
        Ok(Err(_)) => Some(Cut::Connection),
        Err(_) => Some(Cut::Time),
    }
}
