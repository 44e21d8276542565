//! The proxy conventions, against a proxy on loopback that alone knows the names under `.test`.

use axum::extract::ws::WebSocketUpgrade;
use baton_fakes::proxy::FakeProxy;
use baton_fakes::site::{Reply, Site};
use futures::{SinkExt as _, StreamExt as _};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use url::Url;

use super::*;

fn read(variables: &[(&str, &str)]) -> Result<Proxies, SetupError> {
    Proxies::read(|name| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string()))
}

fn proxies(variables: &[(&str, &str)]) -> &'static Proxies {
    Box::leak(Box::new(read(variables).unwrap()))
}

fn url(text: &str) -> Url {
    text.parse().unwrap()
}

fn named(address: &str) -> Url {
    url(&address.replace("127.0.0.1", "site.test"))
}

async fn get(proxies: &'static Proxies, url: Url) -> reqwest::Result<String> {
    proxies.builder_for(&url).build()?.get(url).send().await?.error_for_status()?.text().await
}

#[test]
fn each_address_takes_the_proxy_that_the_variables_name() {
    let all = ("all_proxy", "socks5h://all.test");
    let listed = [all, ("no_proxy", "corp.test, 10.0.0.0/8")];
    let cases: [(&[_], _, _); 12] = [
        (&[], "https://a.test", None),
        (&[("HTTP_PROXY", "plain.test:3128")], "http://a.test", Some("http://plain.test:3128/")),
        (&[("HTTP_PROXY", "plain.test:3128")], "https://a.test", None),
        (&[("https_proxy", "https://tls.test"), all], "https://a.test", Some("https://tls.test/")),
        (&[("HTTPS_PROXY", ""), all], "https://a.test", Some("socks5h://all.test:1080")),
        (
            &[("HTTP_PROXY", "upper.test"), ("http_proxy", "lower.test")],
            "http://a.test",
            Some("http://upper.test/"),
        ),
        (
            &[("HTTP_PROXY", "p.test"), ("HTTPS_PROXY", "p.test"), ("ALL_PROXY", "?://")],
            "http://a.test",
            Some("http://p.test/"),
        ),
        (&listed, "https://wiki.corp.test:8443", None),
        (&listed, "https://10.1.2.3", None),
        (&listed, "https://notcorp.test", Some("socks5h://all.test:1080")),
        (&[all, ("NO_PROXY", "*")], "https://a.test", None),
        (&[all, ("NO_PROXY", "*")], "https://[2001:db8::1]", None),
    ];
    for (variables, to, expected) in cases {
        assert_eq!(proxies(variables).for_url(&url(to)).map(Url::as_str), expected, "{variables:?} {to}");
    }
    for host in
        ["localhost", "LOCALHOST.", "127.0.0.1", "127.9.9.9", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"]
    {
        assert_eq!(proxies(&[all]).for_url(&url(&format!("http://{host}:1"))), None, "{host}");
    }
}

#[test]
fn a_malformed_variable_is_named_and_not_quoted() {
    for (name, value, why) in [
        ("https_proxy", "ftp://ada:hunter2@a.test", "it must begin with http://"),
        ("HTTP_PROXY", "http://ada:hunter2@a.test:port", "invalid port"),
        ("ALL_PROXY", "socks5://", "empty host"),
        ("BATON_PROXY_RESOLVES", "hunter2", "true or false"),
    ] {
        let error = read(&[(name, value)]).err().unwrap().to_string();
        assert!(error.starts_with(name) && error.contains(why) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_request_signs_in_to_the_proxy_and_one_to_loopback_passes_it_by() {
    let site = Site::start().await;
    let page = site.page("/", "Hello");
    for scheme in ["http", "socks5h"] {
        let proxy = FakeProxy::start().await;
        let right = proxies(&[("ALL_PROXY", &proxy.url(scheme))]);
        assert_eq!(get(right, named(&page)).await.unwrap(), "Hello");
        assert_eq!(get(right, url(&page)).await.unwrap(), "Hello");
        let wrong = proxies(&[("ALL_PROXY", &proxy.url(scheme).replace("ada", "eve"))]);
        assert!(get(wrong, named(&page)).await.is_err());
        assert_eq!(proxy.asked(), ["site.test"], "{scheme}");
    }
}

#[tokio::test]
async fn socks5_is_given_the_address_that_was_found_here() {
    let (site, proxy) = (Site::start().await, FakeProxy::start().await);
    let page = named(&site.page("/", "Hello"));
    let builder = proxies(&[("ALL_PROXY", &proxy.url("socks5"))]).builder_for(&page);
    let client = builder.resolve("site.test", ([127, 0, 0, 1], 0).into()).build().unwrap();
    assert_eq!(client.get(page).send().await.unwrap().text().await.unwrap(), "Hello");
    assert_eq!(proxy.asked(), ["127.0.0.1"]);
}

/// The fakes have no certificates, so neither exchange gets beyond the first words of TLS.
#[tokio::test]
async fn https_is_tunnelled_and_an_https_proxy_is_spoken_to_in_tls() {
    let (site, proxy) = (Site::start().await, FakeProxy::start().await);
    let tunnelled = named(&site.url("/").replace("http:", "https:"));
    assert!(get(proxies(&[("HTTPS_PROXY", &proxy.url("http"))]), tunnelled).await.is_err());
    let encrypted = proxies(&[("ALL_PROXY", &proxy.url("https"))]);
    assert!(get(encrypted, named(&site.url("/"))).await.is_err());
    assert!(Guard::new(&["site.test".into()]).connect_by(encrypted, "site.test", 443).await.is_err());
    assert_eq!(proxy.asked(), ["site.test", "TLS", "TLS"]);
}

#[tokio::test]
async fn a_socket_goes_through_the_proxy_and_keeps_to_its_limit() {
    let echo = async |upgrade: WebSocketUpgrade| {
        upgrade.on_upgrade(async |socket| {
            let (outgoing, incoming) = socket.split();
            incoming.forward(outgoing).await.ok();
        })
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = named(&format!("ws://{}/", listener.local_addr().unwrap()));
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/", axum::routing::get(echo))).into_future(),
    );

    for scheme in ["http", "socks5h"] {
        let proxy = FakeProxy::start().await;
        let proxies = proxies(&[("ALL_PROXY", &proxy.url(scheme))]);
        let mut socket = proxies.open_socket(&address, Default::default(), 5).await.unwrap();
        socket.send(Message::text("Hello")).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), Message::text("Hello"));
        socket.send(Message::text("Hello!")).await.unwrap();
        assert!(matches!(socket.next().await, Some(Err(FrameError::Capacity(_)))));
        assert_eq!(proxy.asked(), ["site.test"], "{scheme}");

        let missing = proxies.open_socket(&address.join("/none").unwrap(), Default::default(), 5).await;
        assert_eq!(missing.unwrap_err().to_string(), "HTTP 404 Not Found");
    }
}

#[tokio::test]
async fn the_browser_is_tunnelled_only_where_the_guard_allows() {
    let site = Site::start().await;
    let port = url(&site.page("/", "Hello")).port().unwrap();
    for scheme in ["http", "socks5h"] {
        let proxy = FakeProxy::start().await;
        let (proxies, guard) =
            (proxies(&[("ALL_PROXY", &proxy.url(scheme))]), Guard::new(&["site.test".into()]));
        let mut stream = guard.connect_by(proxies, "site.test", port).await.unwrap();
        stream.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        assert!(answer.ends_with("Hello"), "{answer}");

        for host in ["other.test", "127.0.0.1"] {
            assert!(
                matches!(guard.connect_by(proxies, host, port).await, Err(Unconnected::Refused(_))),
                "{host}"
            );
        }
        assert_eq!(proxy.asked(), ["site.test"], "{scheme}");
    }
}

#[tokio::test]
async fn a_proxy_that_is_left_the_names_is_still_given_no_private_address() {
    let proxies = proxies(&[("ALL_PROXY", "localhost:1"), ("BATON_PROXY_RESOLVES", "true")]);
    let admit = async |to| Guard::new(&[]).admit_by(proxies, &url(to)).await;
    assert_eq!(admit("http://site.test").await, Ok(()));
    assert_eq!(admit("http://10.0.0.1").await, Err(Refusal::Private("10.0.0.1".into())));
    assert_eq!(admit("http://localhost:2").await, Err(Refusal::Private("localhost".into())));
}

#[tokio::test]
async fn a_body_is_read_up_to_its_limit_and_no_further() {
    let site = Site::start().await;
    let (page, endless) = (site.page("/", "Hello"), site.serve("/endless", Reply::Endless("more")));
    let client = proxies(&[]).builder_for(&url(&page)).build().unwrap();
    for (address, max, expected) in
        [(&page, 5, Some(b"Hello".to_vec())), (&page, 4, None), (&endless, 9, None)]
    {
        assert_eq!(read_body(client.get(address).send().await.unwrap(), max).await.unwrap(), expected);
    }
}
