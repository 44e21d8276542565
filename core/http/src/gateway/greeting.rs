//! How a client tells a proxy where it wants to go: SOCKS5, HTTP's `CONNECT`, or a request with a whole address.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use url::{Position, Url};

use super::Turned;
use crate::Stream;

const MAX_HEAD_BYTES: u64 = 64 * 1024;
const MAX_HEADERS: usize = 100;
const SOCKS: u8 = 5;

pub(super) struct Greeting {
    protocol: Protocol,
    pub origin: Url,
    /// The start of a plain HTTP request, for the server.
    pub forwarded: Vec<u8>,
}

enum Protocol {
    Socks,
    Connect,
    Plain,
}

impl Greeting {
    pub async fn read(client: &mut BufReader<impl Stream>) -> io::Result<Self> {
        if client.fill_buf().await?.first() == Some(&SOCKS) {
            socks(client).await
        } else {
            http(client).await
        }
    }

    pub fn acceptance(&self) -> &'static [u8] {
        match self.protocol {
            Protocol::Socks => &[SOCKS, 0, 0, 1, 0, 0, 0, 0, 0, 0],
            Protocol::Connect => b"HTTP/1.1 200 Connection established\r\n\r\n",
            Protocol::Plain => b"",
        }
    }

    pub fn refusal(&self, why: &Turned) -> Vec<u8> {
        if matches!(self.protocol, Protocol::Socks) {
            return vec![SOCKS, 2, 0, 1, 0, 0, 0, 0, 0, 0];
        }
        let status = if matches!(why, Turned::Failed(_)) { "502 Bad Gateway" } else { "403 Forbidden" };
        let body = format!("Baton did not connect: {why}.\n");
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .into()
    }
}

fn unknown<T>(_: T) -> io::Error {
    io::ErrorKind::InvalidData.into()
}

/// Only the port tells the scheme.
fn origin(host: &str, port: u16) -> io::Result<Url> {
    let mut origin = Url::parse(if port == 80 { "http://host" } else { "https://host" }).map_err(unknown)?;
    let is_bare_ipv6 = host.parse::<Ipv6Addr>().is_ok();
    origin
        .set_host(Some(&if is_bare_ipv6 { format!("[{host}]") } else { host.to_owned() }))
        .map_err(unknown)?;
    origin.set_port(Some(port)).map_err(unknown)?;
    Ok(origin)
}

/// RFC 1928, with no login and only `CONNECT`.
async fn socks(client: &mut BufReader<impl Stream>) -> io::Result<Greeting> {
    client.read_u8().await?;
    counted(client).await?;
    client.write_all(&[SOCKS, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [SOCKS, 1, 0, 1] => Ipv4Addr::from(client.read_u32().await?).to_string(),
        [SOCKS, 1, 0, 3] => String::from_utf8(counted(client).await?).map_err(unknown)?,
        [SOCKS, 1, 0, 4] => Ipv6Addr::from(client.read_u128().await?).to_string(),
        other => return Err(unknown(other)),
    };
    let origin = origin(&host, client.read_u16().await?)?;
    Ok(Greeting { protocol: Protocol::Socks, origin, forwarded: Vec::new() })
}

async fn counted(client: &mut BufReader<impl Stream>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn http(client: &mut BufReader<impl Stream>) -> io::Result<Greeting> {
    let (mut head, mut limited) = (Vec::new(), client.take(MAX_HEAD_BYTES));
    while limited.read_until(b'\n', &mut head).await? > "\r\n".len() {}
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let is_whole = request.parse(&head).map_err(unknown)?.is_complete();
    let (method, target) =
        request.method.zip(request.path).filter(|_| is_whole).ok_or_else(|| unknown(()))?;
    if method == "CONNECT" {
        let (host, port) = target.rsplit_once(':').ok_or_else(|| unknown(()))?;
        let origin = origin(host, port.parse().map_err(unknown)?)?;
        return Ok(Greeting { protocol: Protocol::Connect, origin, forwarded: Vec::new() });
    }
    let url = Url::parse(target).ok().filter(|url| url.scheme() == "http").ok_or_else(|| unknown(()))?;
    let (path, version) = (&url[Position::BeforePath..Position::AfterQuery], request.version.unwrap_or(1));
    // The connection leads to one server, so it must not be used for a second request.
    let mut forwarded = format!("{method} {path} HTTP/1.{version}\r\nConnection: close\r\n").into_bytes();
    for header in request.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if name != "connection" && !name.starts_with("proxy-") {
            forwarded.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    forwarded.extend(b"\r\n");
    let origin = origin(url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())?;
    Ok(Greeting { protocol: Protocol::Plain, origin, forwarded })
}
