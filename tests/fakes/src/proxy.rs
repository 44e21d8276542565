//! A proxy on loopback that speaks both HTTP and SOCKS5, and wants a login.
//!
//! It finds every name under `.test` at 127.0.0.1, and connects nowhere else.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const LOGIN: &str = "ada:p@ss";
const TLS_HANDSHAKE: u8 = 22;

type Caller = BufReader<TcpStream>;
type Asked = Arc<Mutex<Vec<String>>>;

/// Stops when dropped.
pub struct FakeProxy {
    address: SocketAddr,
    asked: Asked,
    _server: JoinSet<()>,
}

impl FakeProxy {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let (address, asked) = (listener.local_addr().expect("a bound address"), Asked::default());
        let (mut server, record) = (JoinSet::new(), asked.clone());
        server.spawn(async move {
            let mut callers = JoinSet::new();
            while let Ok((caller, _)) = listener.accept().await {
                callers.spawn(serve(BufReader::new(caller), record.clone()));
            }
        });
        Self { address, asked, _server: server }
    }

    /// With the login.
    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}@{}", LOGIN.replace('@', "%40"), self.address)
    }

    /// The host of each connection that was asked for with the right login, or `TLS` for one that began so.
    pub fn asked(&self) -> Vec<String> {
        self.asked.lock().expect("no holder panics").clone()
    }
}

async fn serve(mut caller: Caller, asked: Asked) -> io::Result<()> {
    let note = |host: &str| asked.lock().expect("no holder panics").push(host.to_owned());
    let dial = async |host: &str, port: u16| {
        note(host);
        if !host.ends_with(".test") && host != "127.0.0.1" {
            return Err(io::Error::other("an unknown host"));
        }
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await
    };
    let mut server = match caller.fill_buf().await?.first() {
        Some(5) => {
            let (host, port) = socks_request(&mut caller).await?;
            let server = dial(&host, port).await?;
            caller.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
            server
        }
        Some(&TLS_HANDSHAKE) => {
            note("TLS");
            return Ok(());
        }
        _ => {
            let head = http_request(&mut caller).await?;
            let target = head.split(' ').nth(1).unwrap_or_default().trim_start_matches("http://");
            let authority = target.split('/').next().unwrap_or_default();
            let (host, port) = authority.rsplit_once(':').ok_or(io::ErrorKind::InvalidData)?;
            let mut server = dial(host, port.parse().map_err(io::Error::other)?).await?;
            if head.starts_with("CONNECT ") {
                caller.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?
            } else {
                server.write_all(head.as_bytes()).await?
            }
            server
        }
    };
    copy_bidirectional(&mut caller, &mut server).await.map(drop)
}

/// The request's head, without the login.
async fn http_request(caller: &mut Caller) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && caller.read_line(&mut head).await? > 0 {}
    let login = format!("proxy-authorization: Basic {}\r\n", BASE64_STANDARD.encode(LOGIN));
    let Some(line) = head.split_inclusive('\n').find(|line| line.eq_ignore_ascii_case(&login)) else {
        caller.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n").await?;
        return Err(io::ErrorKind::PermissionDenied.into());
    };
    Ok(head.replace(line, ""))
}

/// RFC 1928, with the login of RFC 1929.
async fn socks_request(caller: &mut Caller) -> io::Result<(String, u16)> {
    caller.read_u8().await?;
    counted(caller).await?;
    caller.write_all(&[5, 2]).await?;
    caller.read_u8().await?;
    let is_known = format!("{}:{}", counted(caller).await?, counted(caller).await?) == LOGIN;
    caller.write_all(&[1, u8::from(!is_known)]).await?;
    let host = match caller.read_u32().await?.to_be_bytes() {
        [5, 1, 0, 1] if is_known => Ipv4Addr::from(caller.read_u32().await?).to_string(),
        [5, 1, 0, 3] if is_known => counted(caller).await?,
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    Ok((host, caller.read_u16().await?))
}

async fn counted(caller: &mut Caller) -> io::Result<String> {
    let mut bytes = vec![0; caller.read_u8().await?.into()];
    caller.read_exact(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
