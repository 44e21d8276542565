//! Where a model is served, and with which key.

use baton_protocol::Secret;
use url::{Host, Url};

use super::ModelSection;
use crate::catalog::{self, OLLAMA, PROVIDERS, Provider};
use crate::problem::{Place, Problem, Report};
use crate::yaml::base_url;
use crate::{Environment, ModelApi, Vendor};

const OLLAMA_PORT: u16 = 11434;

pub(crate) fn provider_url(
    provider: &Provider,
    environment: &Environment,
    place: &Place,
) -> Result<Url, Problem> {
    let unusable = |hint| place.problem(format!("{} is not a usable address", provider.url_variable), hint);
    let text = environment.get(provider.url_variable).unwrap_or(provider.url).trim();
    let ollama = provider.prefix == OLLAMA.prefix;
    let mut url = if ollama { base_url(&ollama_address(text)) } else { base_url(text) }.map_err(unusable)?;
    // By custom these two variables leave out the version, and the others include it.
    if (ollama || provider.api == ModelApi::Anthropic) && !url.path().ends_with("/v1") {
        url.set_path(&format!("{}/v1", url.path().trim_end_matches('/')));
    }
    Ok(url)
}

pub(crate) fn ollama_url(environment: &Environment) -> Option<Url> {
    provider_url(&OLLAMA, environment, &Place::default()).ok()
}

pub(super) fn vendor(provider: &Provider, url: &Url) -> Vendor {
    let by_port = (url.port() == Some(OLLAMA_PORT)).then_some(Vendor::Ollama);
    catalog::vendor_at(url.host_str().unwrap_or_default()).or(by_port).unwrap_or(provider.vendor)
}

/// `OLLAMA_HOST` also tells the server where to listen, so it may be as bare as `0.0.0.0` or `:8000`.
fn ollama_address(text: &str) -> String {
    let text = text.replace("[::]", "[::1]");
    let address = match text.rsplit_once(':') {
        _ if text.contains("://") => text,
        Some(("", port)) => format!("http://127.0.0.1:{port}"),
        Some((_, port)) if !port.ends_with(']') => format!("http://{text}"),
        _ => format!("http://{}:{OLLAMA_PORT}", text.trim_end_matches('/')),
    };
    address.replace("://0.0.0.0", "://127.0.0.1")
}

/// A provider's variable is sent only to that provider's address, never to some other `url`.
pub(super) fn key(
    section: &ModelSection,
    url: &Url,
    provider: &'static Provider,
    environment: &Environment,
    report: &mut Report,
) -> Option<Secret> {
    if section.key.written {
        return section.key.value.clone();
    }
    let is_home =
        |provider: &Provider| Url::parse(provider.url).is_ok_and(|home| home.origin() == url.origin());
    let owner =
        if section.url.written { PROVIDERS.into_iter().find(|other| is_home(other))? } else { provider };
    let variable = owner.key_variable?;
    let key = environment.get(variable).map(|key| Secret::new(key.trim()));
    if key.is_none() && is_home(owner) {
        let hint = format!("set {variable} in the environment, or in a `.env` file in the fleet's folder");
        report.refuse(&section.key.place, format!("there is no key for {}", owner.prefix), hint);
    }
    key
}

/// Judged from the address alone. A named host that wants a key may be a gateway to a paid model.
pub(super) fn is_private(url: &Url, has_key: bool) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => {
            // 100.64.0.0/10, which mesh VPNs hand out.
            let shared = matches!(ip.octets(), [100, 64..=127, ..]);
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_unspecified() || shared
        }
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
        Some(Host::Domain(host)) => match host.trim_end_matches('.').rsplit_once('.') {
            None if host.trim_end_matches('.') == "localhost" => true,
            Some((_, "localhost")) => true,
            None | Some((_, "local" | "internal" | "svc")) => !has_key,
            Some(_) => false,
        },
        None => false,
    }
}
