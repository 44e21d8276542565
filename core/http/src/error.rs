//! Why a request was not made, or failed.

use std::error::Error;

/// No request can be made until the operator mends a proxy variable or the system's certificates.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);

impl From<reqwest::Error> for SetupError {
    fn from(error: reqwest::Error) -> Self {
        Self(cause(error))
    }
}

/// Why the guard keeps a request from an address.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("only http and https addresses can be opened")]
    Scheme,
    #[error("an address may not hold a user name or password")]
    Credentials,
    #[error("{0} is a private address that web.allow_private does not list")]
    Private(String),
    #[error(
        "{0} cannot be looked up here, so the proxy might find it at a private address; \
         list it in web.allow_private, or set BATON_PROXY_RESOLVES=true"
    )]
    Unchecked(String),
    #[error(transparent)]
    Setup(#[from] SetupError),
}

/// The innermost reason, such as "connection refused". It leaves out the URL, which may hold
/// a ticket or a signature.
pub fn cause(error: reqwest::Error) -> String {
    root_cause(&error.without_url()).to_string()
}

pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
