//! The one place where a client is built.

#![allow(clippy::disallowed_methods, reason = "this is what the other crates call instead")]

use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Proxy};
use url::Url;

use crate::{Proxies, SetupError};

/// A client that follows the proxy variables. Unless `adjust` says otherwise it follows no redirect,
/// which would hand a key or a prompt to whoever it names.
pub fn client(adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<Client, SetupError> {
    Ok(adjust(Proxies::from_env()?.builder()).build()?)
}

/// As [`client`], for one that never leaves the origin of `url`.
pub fn client_for(
    url: &Url,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client, SetupError> {
    Ok(adjust(Proxies::from_env()?.builder_for(url)).build()?)
}

/// For a thread outside the runtime.
pub fn blocking_client(timeout: Duration) -> Result<reqwest::blocking::Client, SetupError> {
    let builder = Proxies::from_env()?.builder().redirect(Policy::default());
    Ok(reqwest::blocking::ClientBuilder::from(builder).timeout(timeout).build()?)
}

impl Proxies {
    fn builder(&'static self) -> ClientBuilder {
        Client::builder()
            .user_agent(concat!("baton/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .proxy(Proxy::custom(|url| self.for_url(url).cloned()))
    }

    /// Loading the system's certificates is slow and fails where there are none, so plain HTTP does without.
    pub(crate) fn builder_for(&'static self, url: &Url) -> ClientBuilder {
        let needs_tls = [url].into_iter().chain(self.for_url(url)).any(|hop| hop.scheme() == "https");
        if needs_tls { self.builder() } else { self.builder().tls_certs_only([]) }
    }
}
