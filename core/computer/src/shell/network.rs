//! One program's way to the network: a gateway of its own, which ends with it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use baton_config::HostPattern;
use baton_http::{Gateway, Guard, Turned};
use baton_ports::outflow::{site, web_address};
use tempfile::TempDir;
use tokio::sync::watch;
use tokio::task::JoinSet;

/// Of those that one command was kept from.
const REPORTED: usize = 5;
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub(super) struct Network {
    /// A socket's path must be short, so this is not beside the workspace.
    folder: TempDir,
    gateway: Arc<Gateway>,
    sites: watch::Sender<Option<Vec<HostPattern>>>,
    /// The names of loopback that do not lead to the machine's.
    own_loopback: String,
    serving: JoinSet<()>,
}

impl Network {
    /// With `sites`, it reaches only those. It always reaches the `granted` ones, even at a private address.
    pub fn open(allow_private: &[String], sites: Option<&[String]>, granted: &[String]) -> io::Result<Self> {
        let names: Vec<String> = granted
            .iter()
            .filter_map(|site| Some(web_address(&format!("http://{site}")).ok()?.host_str()?.to_owned()))
            .collect();
        let guard = Guard::new(&[allow_private, &names].concat());
        // A coding agent may talk to itself under one name, and to a local model under another.
        let is_own = |name: &&str| match granted {
            [] => !LOOPBACK.iter().any(|host| guard.lists(host)),
            _ => !names.iter().any(|granted| granted.trim_matches(['[', ']']) == *name),
        };
        let own_loopback = Vec::from_iter(LOOPBACK.into_iter().filter(is_own)).join(",");
        let (sites, limited) = watch::channel(sites.map(patterns));
        let (granted, listed) = (patterns(granted), Guard::new(allow_private));
        let gateway = Gateway::new(guard, move |origin| {
            let covers = |sites: &Vec<HostPattern>| sites.iter().any(|site| site.covers(origin));
            // A grant of one port opens no other.
            let is_other_port = origin
                .host_str()
                .is_some_and(|host| names.iter().any(|name| name == host) && !listed.lists(host));
            covers(&granted) || (!is_other_port && limited.borrow().as_ref().is_none_or(covers))
        });
        let mut network =
            Self { folder: tempfile::tempdir()?, gateway, sites, own_loopback, serving: JoinSet::new() };
        network.listen()?;
        Ok(network)
    }

    pub fn limit(&self, sites: Option<&[String]>) {
        self.sites.send_replace(sites.map(patterns));
    }

    #[cfg(unix)]
    fn listen(&mut self) -> io::Result<()> {
        std::fs::set_permissions(self.folder.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let listener = Arc::new(tokio::net::UnixListener::bind(self.socket())?);
        self.serving.spawn(self.gateway.clone().serve(move || {
            let listener = listener.clone();
            async move { listener.accept().await.map(|(client, _)| client) }
        }));
        Ok(())
    }

    #[cfg(not(unix))]
    fn listen(&mut self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("gateway")
    }

    /// Loopback is the command's own, for the servers that it starts, unless the machine's is listed.
    pub fn variables(&self) -> [(&'static str, &str); 2] {
        ["NO_PROXY", "no_proxy"].map(|name| (name, self.own_loopback.as_str()))
    }

    /// The sites that its limits kept it from since this was last asked, and what the guard said of others.
    pub fn turned_away(&self) -> (Vec<String>, Vec<String>) {
        let (mut unreached, mut refusals) = (Vec::new(), Vec::new());
        for (origin, why) in self.gateway.take_turned().into_iter().rev().take(REPORTED) {
            match why {
                Turned::NotAdmitted => unreached.push(site(&origin)),
                Turned::Refused(refusal) => refusals.push(refusal),
                Turned::Failed(_) => {}
            }
        }
        (unreached, refusals)
    }
}

fn patterns(sites: &[String]) -> Vec<HostPattern> {
    sites.iter().filter_map(|site| HostPattern::parse(site)).collect()
}
