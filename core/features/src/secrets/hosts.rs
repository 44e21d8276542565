//! The hosts that a secret is bound to: `api.example.org`, `*.example.org`, `example.org:8443`, or
//! `http://wiki.corp` where it may travel in clear.

use baton_config::HostPattern;
use baton_ports::text;
use url::{Host, Url};

const MAX_HOSTS: usize = 20;

struct Binding {
    in_clear: bool,
    host: HostPattern,
}

/// `written` as it is stored and shown. The error follows the field's name.
pub fn tidy(written: &[String]) -> Result<Vec<String>, String> {
    let mut hosts = Vec::new();
    for entry in written {
        let Binding { in_clear, host } = parse(entry).ok_or_else(|| {
            format!(
                "holds {:?}, which is no host; write api.example.org or *.example.org",
                text::line(entry, 60)
            )
        })?;
        hosts.push(format!("{}{host}", if in_clear { "http://" } else { "" }));
    }
    hosts.sort();
    hosts.dedup();
    if hosts.len() > MAX_HOSTS { Err(format!("may name at most {MAX_HOSTS} hosts")) } else { Ok(hosts) }
}

pub(super) fn allow(hosts: &[String], url: &Url) -> bool {
    hosts.iter().filter_map(|entry| parse(entry)).any(|binding| {
        let is_safe = match url.scheme() {
            "https" => true,
            "http" => binding.in_clear || is_loopback(url),
            _ => false,
        };
        is_safe && binding.host.covers(url)
    })
}

/// Whether a secret that is bound to `hosts` may go wherever `entry` says.
pub(super) fn include(hosts: &[String], entry: &str) -> bool {
    let origin = if entry.contains("://") { entry.to_owned() } else { format!("https://{entry}") };
    hosts.iter().any(|host| host == entry) || Url::parse(&origin).is_ok_and(|url| allow(hosts, &url))
}

fn parse(entry: &str) -> Option<Binding> {
    let entry = entry.trim();
    let (in_clear, rest) = match entry.split_once("://") {
        Some(("http", rest)) => (true, rest),
        Some(("https", rest)) => (false, rest),
        Some(_) => return None,
        None => (false, entry),
    };
    Some(Binding { in_clear, host: HostPattern::parse(rest)? })
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_goes_to_its_hosts_alone() {
        for (entry, url, allowed) in [
            ("api.example.org", "https://API.example.org./v1", true),
            ("api.example.org", "http://api.example.org/", false),
            ("api.example.org", "https://api.example.org.other.test/", false),
            ("api.example.org", "https://api.example.org@other.test/", false),
            ("api.example.org", "https://x.api.example.org/", false),
            ("*.example.org", "https://a.b.example.org/", true),
            ("*.example.org", "https://badexample.org/", false),
            ("*.example.org", "https://example.org/", false),
            ("example.org:443", "https://example.org/", true),
            ("example.org:443", "https://example.org:8443/", false),
            ("http://wiki.corp", "http://wiki.corp/", true),
            ("127.0.0.1", "http://127.0.0.1:8080/", true),
            ("[::1]:80", "http://[::1]/", true),
            ("example.org", "ftp://example.org/", false),
        ] {
            let hosts = tidy(&[entry.to_owned()]).unwrap();
            assert_eq!(allow(&hosts, &url.parse().unwrap()), allowed, "{entry} {url}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused_and_a_look_alike_shows() {
        for entry in
            ["", "*", "*.com", "a*.example.org", "example.org/path", "a b", "a@b.org", "a.org:x", "a\0"]
        {
            assert!(tidy(&[entry.to_owned()]).is_err(), "{entry}");
        }
        assert_eq!(tidy(&["https://exаmple.org/".to_owned()]).unwrap(), ["xn--exmple-4nf.org"]);
    }
}
