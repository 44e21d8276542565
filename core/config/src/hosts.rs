//! Hosts as people list them: `api.example.org`, `*.example.org` or `example.org:8443`.

use std::fmt;

use url::{Host, Url};

const MAX_BYTES: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    /// It stands for the names below `host`, and not for `host` itself.
    below: bool,
    /// An international name is in punycode, so that none can pose as another.
    host: String,
    /// Any, if `None`.
    port: Option<u16>,
}

impl HostPattern {
    pub fn parse(written: &str) -> Option<Self> {
        let written = Some(written.trim()).filter(|written| written.len() <= MAX_BYTES)?;
        let (below, rest) = written.strip_prefix("*.").map_or((false, written), |rest| (true, rest));
        let rest = rest.trim_end_matches('/');
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (rest, None),
        };
        let host = Host::parse(host.trim_end_matches('.')).ok()?;
        let is_usable = match &host {
            // `*.com` would be everyone.
            Host::Domain(name) => {
                name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
                    && (!below || name.contains('.'))
            }
            _ => !below,
        };
        is_usable.then(|| Self { below, host: host.to_string(), port })
    }

    pub fn covers(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let is_named = if self.below {
            host.strip_suffix(&self.host).is_some_and(|start| start.ends_with('.'))
        } else {
            host == self.host
        };
        is_named && self.port.is_none_or(|port| Some(port) == url.port_or_known_default())
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.below { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}
