//! Chromium's only way out: a SOCKS5 proxy that makes each connection through the guard.

use std::collections::VecDeque;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use baton_http::{Guard, Stream, Unconnected, is_loopback};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::{Failure, Result, Shared, lock};

const CONNECT_TIME: Duration = Duration::from_secs(20);
const MAX_CONNECTIONS: usize = 512;
const REMEMBERED: usize = 100;

/// The hosts lately turned away, with the reason, for which SOCKS has no room.
#[derive(Default)]
pub(crate) struct Turned(Mutex<VecDeque<(String, Failure)>>);

impl Turned {
    pub fn hosts(&self) -> Vec<String> {
        lock(&self.0).iter().map(|(host, _)| host.clone()).collect()
    }

    pub fn why(&self, url: &str) -> Option<Failure> {
        let url = url::Url::parse(url).ok()?;
        let wanted = url.host_str()?.trim_matches(['[', ']']);
        lock(&self.0).iter().find(|(host, _)| host == wanted).map(|(_, why)| why.clone())
    }

    fn add(&self, host: String, why: Failure) {
        let mut all = lock(&self.0);
        all.retain(|(known, _)| *known != host);
        all.push_front((host, why));
        all.truncate(REMEMBERED);
    }
}

/// Gives the port, on loopback.
pub(crate) async fn start(shared: Arc<Shared>, tasks: &mut JoinSet<()>) -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    let guard = Guard::new(&shared.settings.allow_private);
    tasks.spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let accepted = listener.accept().await;
            while connections.try_join_next().is_some() {}
            match accepted {
                Ok((client, _)) if connections.len() < MAX_CONNECTIONS => {
                    connections.spawn(relay(client, guard.clone(), shared.clone()));
                }
                _ => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    });
    Ok(port)
}

async fn relay(mut client: TcpStream, guard: Guard, shared: Arc<Shared>) -> io::Result<()> {
    let (host, port) = timeout(CONNECT_TIME, destination(&mut client)).await??;
    let connected = timeout(CONNECT_TIME, connect(&host, port, &guard, shared.settings.internet)).await;
    let reply = |code| [5, code, 0, 1, 0, 0, 0, 0, 0, 0];
    match connected.unwrap_or_else(|_| Err(Failure::Page(format!("{host} did not answer")))) {
        Ok(mut server) => {
            client.set_nodelay(true)?;
            client.write_all(&reply(0)).await?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
        Err(why) => {
            shared.turned.add(host, why);
            client.write_all(&reply(2)).await
        }
    }
}

/// RFC 1928, as far as Chromium uses it: no login, CONNECT, and every host sent as a name.
async fn destination(client: &mut TcpStream) -> io::Result<(String, u16)> {
    let unknown = || io::Error::from(io::ErrorKind::InvalidData);
    if client.read_u8().await? != 5 {
        return Err(unknown());
    }
    counted(client).await?;
    client.write_all(&[5, 0]).await?;
    if client.read_u32().await?.to_be_bytes() != [5, 1, 0, 3] {
        return Err(unknown());
    }
    let host = String::from_utf8(counted(client).await?).map_err(|_| unknown())?;
    Ok((host, client.read_u16().await?))
}

async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn connect(host: &str, port: u16, guard: &Guard, internet: bool) -> Result<Box<dyn Stream>> {
    // Loopback is not the internet, so it is left to the guard.
    if !internet && !is_loopback(host) && !guard.lists(host) {
        return Err(Failure::Refused(format!("{host} is not listed, and this browser has no internet")));
    }
    guard.connect(host, port).await.map_err(|unconnected| match unconnected {
        Unconnected::Refused(refusal) => Failure::Refused(refusal.to_string()),
        Unconnected::Failed(why) => Failure::Page(format!("cannot reach {host}: {why}")),
    })
}
