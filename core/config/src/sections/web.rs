//! `search`, `web` and `browser`.

use std::net::IpAddr;

use baton_protocol::Secret;
use url::{Host, Url};

use crate::problem::{Report, excerpt};
use crate::yaml::{Field, List, choice, section};
use crate::{Browser, Environment, HostPattern, SearchApi, SearchEngine, Web};

choice!(SearchApi {
    "searxng" => Searxng, "brave" => Brave, "tavily" => Tavily, "exa" => Exa, "wikipedia" => Wikipedia, "x" => X,
});

section! {
    pub(crate) struct SearchSection {
        /// Which engine.
        api: SearchApi,
        /// Its base address. Only SearXNG has no default.
        url: Url,
        /// Default: the engine's usual variable, such as BRAVE_API_KEY.
        key: Secret,
    }
    required: [api]
}

section! {
    pub(crate) struct WebSection {
        /// Addresses, CIDR ranges and host names that may be opened although they are private.
        allow_private: List<String>,
        /// Hosts that may be sent whatever a bot holds, unasked, such as wiki.example.org or *.corp.example.
        trusted: List<String>,
    }
}

section! {
    pub(crate) struct BrowserSection {
        /// Chromium's or Chrome's program. Default: the one on PATH.
        executable: String,
        /// With `false`, pages reach only what web.allow_private lists. Default: true.
        internet: bool,
    }
}

pub(crate) fn browser(field: &Field<BrowserSection>) -> Browser {
    let section = field.or(BrowserSection::default());
    Browser { executable: section.executable.get().map(Into::into), internet: section.internet.or(true) }
}

pub(crate) fn search(
    field: &Field<List<SearchSection>>,
    environment: &Environment,
    report: &mut Report,
) -> Vec<SearchEngine> {
    let mut sections: Vec<_> = field.items().map(|(section, _)| section.clone()).collect();
    if sections.is_empty() {
        let api = Field { value: Some(SearchApi::Wikipedia), written: true, ..Field::default() };
        sections.push(SearchSection { api, ..SearchSection::default() });
    }
    sections.iter().filter_map(|section| engine(section, environment, report)).collect()
}

fn engine(section: &SearchSection, environment: &Environment, report: &mut Report) -> Option<SearchEngine> {
    let api = section.api.require(report, "choose from: searxng, brave, tavily, exa, wikipedia, x")?;
    let (home, variables): (_, &[&str]) = match api {
        SearchApi::Searxng => (None, &[]),
        SearchApi::Brave => {
            (Some("https://api.search.brave.com"), &["BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"])
        }
        SearchApi::Tavily => (Some("https://api.tavily.com"), &["TAVILY_API_KEY"]),
        SearchApi::Exa => (Some("https://api.exa.ai"), &["EXA_API_KEY"]),
        SearchApi::Wikipedia => (Some("https://en.wikipedia.org"), &[]),
        SearchApi::X => (Some("https://api.x.com"), &["X_BEARER_TOKEN"]),
    };
    let usual = variables.iter().find_map(|name| environment.get(name)).map(|key| Secret::new(key.trim()));
    let key = match variables.first() {
        None => {
            section.key.forbid(report, &format!("for {}", api.word()));
            None
        }
        // Tavily also serves callers who have no key.
        Some(variable) if usual.is_none() && api != SearchApi::Tavily => {
            section.key.require(report, format!("write `key`, or set {variable}"))
        }
        Some(_) => section.key.value.clone().or(usual),
    };
    let url = match home {
        Some(home) => section.url.or(Url::parse(home).ok()?),
        None => section.url.require(report, "give your server's address, such as http://127.0.0.1:8888")?,
    };
    Some(SearchEngine { api, url, key })
}

pub(crate) fn web(field: &Field<WebSection>, report: &mut Report) -> Web {
    let mut allow_private = Vec::new();
    for (entry, place) in field.get().into_iter().flat_map(|section| section.allow_private.items()) {
        if is_range_or_host(entry) {
            allow_private.push(entry.to_lowercase());
        } else {
            let message = format!("`{}` is not an address, a range or a host name", excerpt(entry));
            report.refuse(
                place,
                message,
                "write it like 127.0.0.1, 10.0.0.0/8 or wiki.internal, with no port",
            );
        }
    }
    let mut trusted = Vec::new();
    for (entry, place) in field.get().into_iter().flat_map(|section| section.trusted.items()) {
        match HostPattern::parse(entry) {
            Some(host) => trusted.push(host),
            None => report.refuse(
                place,
                format!("`{}` is not a host", excerpt(entry)),
                "write it like wiki.example.org, \"*.example.org\" or example.org:8443, with no scheme",
            ),
        }
    }
    Web { allow_private, trusted }
}

fn is_range_or_host(entry: &str) -> bool {
    if let Some((address, prefix)) = entry.split_once('/') {
        let (Ok(address), Ok(prefix)) = (address.parse::<IpAddr>(), prefix.parse::<u8>()) else {
            return false;
        };
        return prefix <= if address.is_ipv4() { 32 } else { 128 };
    }
    entry.parse::<IpAddr>().is_ok()
        || (matches!(Host::parse(entry), Ok(Host::Domain(_))) && !entry.contains(['*', ',']))
}
