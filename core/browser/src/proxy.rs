//! Chromium's only way out: the gateway, on a port that serves Chromium alone.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::{fs, io};

use baton_http::{Gateway, Guard, Turned, is_loopback};
use tokio::net::{TcpListener, TcpStream};

use crate::{Failure, Settings};

pub(crate) fn gateway(settings: &Settings) -> Arc<Gateway> {
    let (guard, internet) = (Guard::new(&settings.allow_private), settings.internet);
    Gateway::new(guard.clone(), move |origin| {
        let host = origin.host_str().unwrap_or_default().trim_matches(['[', ']']);
        // Loopback is not the internet, so it is left to the guard.
        internet || is_loopback(host) || guard.lists(host)
    })
}

/// Why a page's host was lately turned away, if it was.
pub(crate) fn why_not(gateway: &Gateway, url: &str) -> Option<Failure> {
    let url = url::Url::parse(url).ok()?;
    let (origin, why) = gateway.turned().into_iter().find(|(origin, _)| origin.host() == url.host())?;
    Some(match why {
        Turned::NotAdmitted => {
            Failure::Refused(format!("{} is not listed, and this browser has no internet", origin.host()?))
        }
        Turned::Refused(refusal) => Failure::Refused(refusal),
        Turned::Failed(why) => Failure::Page(why),
    })
}

pub(crate) async fn listen() -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await
}

/// Chromium cannot sign in to a SOCKS proxy, so its connections are known by the process that holds them.
pub(crate) async fn serve(gateway: Arc<Gateway>, listener: TcpListener, chromium: u32) {
    let listener = Arc::new(listener);
    gateway.serve(move || accept(listener.clone(), chromium)).await;
}

async fn accept(listener: Arc<TcpListener>, chromium: u32) -> io::Result<TcpStream> {
    loop {
        let (client, from) = listener.accept().await?;
        let to = client.local_addr()?;
        if tokio::task::spawn_blocking(move || is_held_by(chromium, from, to)).await? {
            return client.set_nodelay(true).map(|()| client);
        }
    }
}

/// Whether the process or one of its descendants has the socket at `from`. Only Linux tells.
fn is_held_by(process: u32, from: SocketAddr, to: SocketAddr) -> bool {
    let Ok(table) = fs::read_to_string("/proc/net/tcp") else { return true };
    let ends = [from, to].map(|end| format!(":{:04X}", end.port()));
    let inodes = table.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, remote, _, _, _, _, _, _, inode, ..]
            if local.ends_with(&ends[0]) && remote.ends_with(&ends[1]) =>
        {
            Some(format!("socket:[{inode}]"))
        }
        _ => None,
    });
    let sockets: BTreeSet<String> = inodes.collect();
    let entries =
        |folder: String| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_socket =
        |link| fs::read_link(link).is_ok_and(|target| sockets.contains(&*target.to_string_lossy()));
    let ids = entries("/proc".to_owned()).filter_map(|path| path.file_name()?.to_str()?.parse().ok());
    let mut family =
        ids.filter(|id| std::iter::successors(Some(*id), |id| parent(*id)).any(|id| id == process));
    family.any(|id| entries(format!("/proc/{id}/fd")).any(is_socket))
}

fn parent(process: u32) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
}
