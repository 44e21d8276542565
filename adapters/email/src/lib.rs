//! Baton's e-mail adapter. It reads with IMAP, and never changes a mailbox. It writes with SMTP.
//!
//! A mail thread between one person and the account is a DM with a thread. `listen` finds new mail. `vouch` and
//! `automatic` say whether it may be answered, and `read` and `quoting` make a post of it. `compose` and `send`
//! write one, and `attempts` keeps what `send` needs to do that once. `watch` reads a person's own mailbox.

mod adapter;
mod attempts;
mod automatic;
mod compose;
mod imap;
mod listen;
mod quoting;
mod read;
mod send;
mod vouch;
mod watch;

use std::sync::Arc;

use baton_protocol::{Connector, Secret};
use url::Url;

const PLATFORM: &str = "email";

#[derive(Clone, Debug)]
pub struct Mailbox {
    /// In lower case.
    pub address: String,
    /// `imaps://`, or `imap://` for STARTTLS. Only a server on this machine is spoken to without TLS.
    pub imap: Url,
    pub user: String,
    pub password: Secret,
    pub folder: String,
    /// The receiving server's name in `Authentication-Results`.
    pub vouched_by: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub mailbox: Mailbox,
    /// As [`Mailbox::imap`], with `smtps://` or `smtp://`.
    pub smtp: Url,
    pub max_per_day: u32,
}

/// For a bot's own account.
pub fn connector(settings: Settings) -> Arc<dyn Connector> {
    Arc::new(settings)
}

/// For a person's mailbox, whose new mails become events.
pub fn watcher(mailbox: Mailbox) -> Arc<dyn Connector> {
    Arc::new(mailbox)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tls {
    FromTheStart,
    Started,
    None,
}

/// The host, port and kind of TLS. `ports` are the usual ones with TLS from the start, and without.
fn server(url: &Url, ports: (u16, u16)) -> (&str, u16, Tls) {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback());
    if url.scheme().ends_with('s') {
        (host, url.port().unwrap_or(ports.0), Tls::FromTheStart)
    } else {
        (host, url.port().unwrap_or(ports.1), if is_local { Tls::None } else { Tls::Started })
    }
}
