//! Reads the proxy variables, and says which proxy an address goes through.

use std::net::IpAddr;
use std::sync::LazyLock;

use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use crate::SetupError;

const SOCKS_PORT: u16 = 1080;

/// It has no `Debug`, since a proxy's URL may hold a password.
pub struct Proxies {
    http: Option<Url>,
    https: Option<Url>,
    /// Intercepts whatever `NO_PROXY` does not list.
    unlisted: Matcher,
    /// The operator leaves it to the proxy to keep names off private addresses.
    pub(crate) resolves: bool,
}

impl Proxies {
    /// The variables are read once.
    pub fn from_env() -> Result<&'static Self, SetupError> {
        static READ: LazyLock<Result<Proxies, SetupError>> = LazyLock::new(|| {
            Proxies::read(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
        });
        READ.as_ref().map_err(Clone::clone)
    }

    /// reqwest can read them too, but it passes over a malformed one in silence, and then connects directly.
    pub(crate) fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, SetupError> {
        let set = |name: String| {
            let value = variable(&name)?.trim().to_owned();
            (!value.is_empty()).then_some((name, value))
        };
        let either_case = |name: &str| set(name.to_owned()).or_else(|| set(name.to_lowercase()));
        let proxy = |name| either_case(name).or_else(|| either_case("ALL_PROXY")).map(parse).transpose();
        let listed = either_case("NO_PROXY").map(|(_, list)| list).unwrap_or_default();
        // The matcher takes a star for every name, but for no address.
        let listed = if listed == "*" { "*,0.0.0.0/0,::/0" } else { &listed };
        let resolves = match set("BATON_PROXY_RESOLVES".to_owned()) {
            Some((name, value)) => {
                value.parse().map_err(|_| SetupError(format!("{name} must be true or false")))?
            }
            None => false,
        };
        Ok(Self {
            http: proxy("HTTP_PROXY")?,
            https: proxy("HTTPS_PROXY")?,
            unlisted: Matcher::builder().all("http://any").no(listed).build(),
            resolves,
        })
    }

    /// A proxy cannot reach this machine's loopback, and would be shown the tokens that are meant for it.
    pub(crate) fn for_url(&self, url: &Url) -> Option<&Url> {
        let proxy = if url.scheme() == "https" { self.https.as_ref() } else { self.http.as_ref() }?;
        let host = url.host_str().filter(|host| !is_loopback(host))?;
        self.unlisted.intercept(&format!("http://{host}").parse().ok()?).map(|_| proxy)
    }

    pub(crate) fn is_proxy(&self, host: &str) -> bool {
        let mut hosts = self.http.iter().chain(&self.https).filter_map(Url::host_str);
        hosts.any(|proxy| proxy.eq_ignore_ascii_case(host))
    }
}

/// The error does not quote the value, which may hold a password.
fn parse((name, value): (String, String)) -> Result<Url, SetupError> {
    let wrong = |why: &str| SetupError(format!("{name} is not a proxy's URL: {why}"));
    let value = if value.contains("://") { value } else { format!("http://{value}") };
    let mut url = Url::parse(&value).map_err(|error| wrong(&error.to_string()))?;
    match url.scheme() {
        "http" | "https" => {}
        "socks5" | "socks5h" => {
            url.set_port(url.port().or(Some(SOCKS_PORT))).map_err(|()| wrong("empty host"))?
        }
        _ => return Err(wrong("it must begin with http://, https://, socks5:// or socks5h://")),
    }
    // reqwest parses it again, more strictly, and would connect directly if that failed.
    url.as_str().parse::<http::Uri>().map_err(|error| wrong(&error.to_string()))?;
    Ok(url)
}

/// Whether a URL's host is this machine, as far as can be seen without DNS.
pub fn is_loopback(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.') == "localhost",
    }
}
