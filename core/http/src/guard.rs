//! Keeps `browse` and the browser off private networks, whatever a model or a page asks for.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use ipnet::IpNet;
use reqwest::dns::Resolve;
use url::{Host, Url};

use crate::{Proxies, Refusal};

/// The special-purpose ranges of IANA's registries. IPv6 outside 2000::/3 needs no entry: none of it is public.
const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
                          192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 \
                          198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
                          2001::/23 2001:db8::/32 2002::/16 3fff::/20";
/// Azure serves each machine its own configuration from this public-looking address.
const AZURE_HOST: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);

/// A guarded client has [`Self::resolver`], follows no redirect by itself, and asks [`Self::admit`] before
/// each request.
#[derive(Clone)]
pub struct Guard {
    ranges: Arc<[IpNet]>,
    hosts: Arc<[String]>,
}

impl Guard {
    pub fn new(allow_private: &[String]) -> Self {
        let (mut ranges, mut hosts) = (Vec::new(), Vec::new());
        for entry in allow_private {
            let address = entry.trim_matches(['[', ']']).parse::<IpAddr>();
            match (entry.parse::<IpNet>(), address) {
                (Ok(range), _) => ranges.push(range),
                (_, Ok(address)) => ranges.push(address.to_canonical().into()),
                _ => hosts.extend(Host::parse(entry.trim_end_matches('.')).map(|host| host.to_string())),
            }
        }
        Self { ranges: ranges.into(), hosts: hosts.into() }
    }

    pub fn resolver(&self) -> impl Resolve + use<> {
        let guard = self.clone();
        crate::resolver(move |host, found| guard.permitted(host, found))
    }

    /// Checks all that the resolver will not see: addresses, and names that go to a proxy.
    pub async fn admit(&self, url: &Url) -> Result<(), Refusal> {
        self.admit_by(Proxies::from_env()?, url).await
    }

    pub(crate) async fn admit_by(&self, proxies: &Proxies, url: &Url) -> Result<(), Refusal> {
        self.check(url)?;
        let Some(name) = url.domain().filter(|name| !self.lists(name)) else { return Ok(()) };
        // The resolver passes a proxy's own name, which must not open the proxy's other ports to a page.
        if proxies.is_proxy(name) || (proxies.for_url(url).is_some() && !proxies.resolves) {
            let found = tokio::net::lookup_host((name, 0)).await;
            self.allows_all(name, found.into_iter().flatten().collect())?;
        }
        Ok(())
    }

    /// A proxy may pick any of a name's addresses, and may know a name that we do not.
    fn allows_all(&self, name: &str, found: Vec<SocketAddr>) -> Result<(), Refusal> {
        if found.is_empty() {
            return Err(Refusal::Unchecked(name.to_owned()));
        }
        let is_allowed = found.iter().all(|address| self.allows(address.ip()));
        if is_allowed { Ok(()) } else { Err(Refusal::Private(name.to_owned())) }
    }

    /// Checks what can be seen without DNS. [`Url`] has already read decimal, octal and hex hosts as addresses.
    pub fn check(&self, url: &Url) -> Result<(), Refusal> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Refusal::Scheme);
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Refusal::Credentials);
        }
        let address: IpAddr = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            _ => return Ok(()),
        };
        if self.allows(address) { Ok(()) } else { Err(Refusal::Private(address.to_string())) }
    }

    /// Whether this name or address is listed itself, as far as can be seen without DNS.
    pub fn lists(&self, host: &str) -> bool {
        match host.parse::<IpAddr>() {
            Ok(address) => self.ranges.iter().any(|range| range.contains(&address.to_canonical())),
            Err(_) => self.hosts.iter().any(|listed| listed == host.trim_end_matches('.')),
        }
    }

    /// Those of a name's addresses that may be connected to.
    pub(crate) fn permitted(
        &self,
        host: &str,
        mut found: Vec<SocketAddr>,
    ) -> Result<Vec<SocketAddr>, Refusal> {
        if !self.hosts.iter().any(|listed| listed == host.trim_end_matches('.')) {
            found.retain(|address| self.allows(address.ip()));
        }
        if found.is_empty() { Err(Refusal::Private(host.to_owned())) } else { Ok(found) }
    }

    fn allows(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        is_public(address) || self.ranges.iter().any(|range| range.contains(&address))
    }
}

fn is_public(address: IpAddr) -> bool {
    static RANGES: LazyLock<Vec<IpNet>> =
        LazyLock::new(|| NOT_PUBLIC.split(' ').filter_map(|range| range.parse().ok()).collect());
    if let IpAddr::V6(address) = address {
        match address.segments() {
            // NAT64 carries an IPv4 address in the last 32 bits.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                return is_public(Ipv4Addr::from(address.to_bits() as u32).into());
            }
            [0x2000..=0x3fff, ..] => {}
            _ => return false,
        }
    }
    address != AZURE_HOST && !RANGES.iter().any(|range| range.contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(allowed: &[&str], url: &str) -> Result<(), Refusal> {
        let allowed: Vec<_> = allowed.iter().map(ToString::to_string).collect();
        Guard::new(&allowed).check(&url.parse().unwrap())
    }

    #[test]
    fn a_private_address_is_refused_in_every_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 ①②⑦.0.0.1 0 10.1.2.3 172.31.0.1 192.168.0.1 \
                     100.64.0.1 169.254.169.254 168.63.129.16 198.19.0.1 224.0.0.1 255.255.255.255 [::] [::1] \
                     [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:a00:1::] [2001::1] \
                     [fd00::1] [fe80::1] [ff02::1]";
        for host in hosts.split(' ') {
            assert!(matches!(check(&[], &format!("http://{host}/")), Err(Refusal::Private(_))), "{host}");
        }
        assert!(NOT_PUBLIC.split(' ').all(|range| range.parse::<IpNet>().is_ok()));
    }

    #[test]
    fn public_and_listed_addresses_pass() {
        for host in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "[2606:4700::1]", "[64:ff9b::101:101]"] {
            assert_eq!(check(&[], &format!("https://{host}/")), Ok(()), "{host}");
        }
        let listed = ["10.0.0.0/24", "::1"];
        assert_eq!([check(&listed, "http://10.0.0.9/"), check(&listed, "http://[::1]/")], [Ok(()), Ok(())]);
        assert!(check(&listed, "http://10.0.1.9/").is_err());
    }

    #[test]
    fn other_schemes_and_credentials_are_refused() {
        assert_eq!(check(&[], "file:///notes.txt"), Err(Refusal::Scheme));
        assert_eq!(check(&[], "https://:word@example.org/"), Err(Refusal::Credentials));
    }

    #[test]
    fn a_name_goes_to_a_proxy_only_if_all_its_addresses_are_known_and_allowed() {
        let [public, private] = ["1.1.1.1:0", "10.0.0.1:0"].map(|address| address.parse().unwrap());
        let verdict = |found| Guard::new(&[]).allows_all("a.example", found);
        assert_eq!(verdict(vec![public]), Ok(()));
        assert_eq!(verdict(vec![public, private]), Err(Refusal::Private("a.example".into())));
        assert_eq!(verdict(vec![]), Err(Refusal::Unchecked("a.example".into())));
    }

    #[test]
    fn a_name_keeps_only_its_permitted_addresses() {
        let guard = Guard::new(&["Wiki.Corp".into()]);
        let [public, private] = ["1.1.1.1:0", "10.0.0.1:0"].map(|address| address.parse().unwrap());
        assert_eq!(guard.permitted("mixed.example", vec![private, public]), Ok(vec![public]));
        assert_eq!(guard.permitted("wiki.corp.", vec![private]), Ok(vec![private]));
        assert!(guard.permitted("not.wiki.corp", vec![private]).is_err());
    }
}
