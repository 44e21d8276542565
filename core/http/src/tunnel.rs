//! A guarded connection for the gateway, whose clients speak HTTP and TLS over it by themselves.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};

use http::Uri;
use http::header::PROXY_AUTHORIZATION;
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use rustls::crypto::aws_lc_rs;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tower_service::Service as _;
use url::Url;

use crate::{Guard, Proxies, Refusal, root_cause};

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Debug)]
pub enum Unconnected {
    Refused(Refusal),
    Failed(String),
}

impl Guard {
    /// `host` is a name or an address, without brackets.
    pub async fn connect(&self, host: &str, port: u16) -> Result<Box<dyn Stream>, Unconnected> {
        self.connect_by(Proxies::from_env()?, host, port).await
    }

    pub(crate) async fn connect_by(
        &self,
        proxies: &'static Proxies,
        host: &str,
        port: u16,
    ) -> Result<Box<dyn Stream>, Unconnected> {
        let authority = match host.parse::<IpAddr>() {
            Ok(address) => SocketAddr::new(address, port).to_string(),
            Err(_) => format!("{host}:{port}"),
        };
        // Only the port tells which of the two variables applies.
        let url = Url::parse(&format!("{}://{authority}", if port == 80 { "http" } else { "https" }))?;
        let Some(proxy) = proxies.for_url(&url) else {
            let found = lookup_host((host, port)).await?.collect();
            let permitted = self.permitted(host, found).map_err(Unconnected::Refused)?;
            let stream = TcpStream::connect(permitted.as_slice()).await?;
            stream.set_nodelay(true)?;
            return Ok(Box::new(stream));
        };
        self.admit_by(proxies, &url).await.map_err(Unconnected::Refused)?;
        // The host as it was checked, which is not always as it was written.
        tunnel(proxy, format!("http://{}:{port}", url.host_str().unwrap_or_default()).parse()?).await
    }
}

/// With the connectors that reqwest uses too, but does not lend out.
async fn tunnel(proxy: &Url, target: Uri) -> Result<Box<dyn Stream>, Unconnected> {
    let proxy = Matcher::builder().all(proxy.as_str()).build().intercept(&target);
    let proxy = proxy.ok_or_else(|| Unconnected::Failed("the proxy's URL cannot be read".to_owned()))?;
    let login = proxy.basic_auth().map(|login| (PROXY_AUTHORIZATION, login.clone())).into_iter().collect();
    let (address, mut tcp) = (proxy.uri().clone(), HttpConnector::new());
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    Ok(match proxy.uri().scheme_str() {
        Some("http") => {
            Box::new(Tunnel::new(address, tcp).with_headers(login).call(target).await?.into_inner())
        }
        Some("https") => {
            let tls = HttpsConnectorBuilder::new()
                .with_provider_and_platform_verifier(aws_lc_rs::default_provider())?;
            let tls = tls.https_only().enable_http1().wrap_connector(tcp);
            Box::new(TokioIo::new(Tunnel::new(address, tls).with_headers(login).call(target).await?))
        }
        scheme => {
            let mut socks = SocksV5::new(address, tcp).local_dns(scheme == Some("socks5"));
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            Box::new(socks.call(target).await?.into_inner())
        }
    })
}

impl<E: Error + 'static> From<E> for Unconnected {
    fn from(error: E) -> Self {
        Self::Failed(root_cause(&error).to_string())
    }
}
