//! One command's way to the network: a gateway of its own, which ends with it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use baton_config::HostPattern;
use baton_http::{Gateway, Guard, Turned};
use baton_ports::outflow::site;
use tempfile::TempDir;
use tokio::task::JoinSet;

/// Of those that one command was kept from.
const REPORTED: usize = 5;

pub(super) struct Network {
    /// A socket's path must be short, so this is not beside the workspace.
    folder: TempDir,
    gateway: Arc<Gateway>,
    reaches_loopback: bool,
    serving: JoinSet<()>,
}

impl Network {
    /// With `sites`, it reaches only those.
    pub fn open(allow_private: &[String], sites: Option<&[String]>) -> io::Result<Self> {
        let sites: Option<Vec<HostPattern>> =
            sites.map(|sites| sites.iter().filter_map(|site| HostPattern::parse(site)).collect());
        let guard = Guard::new(allow_private);
        let reaches_loopback = ["127.0.0.1", "::1", "localhost"].iter().any(|host| guard.lists(host));
        let gateway = Gateway::new(guard, move |origin| {
            sites.as_ref().is_none_or(|sites| sites.iter().any(|site| site.covers(origin)))
        });
        let mut network =
            Self { folder: tempfile::tempdir()?, gateway, reaches_loopback, serving: JoinSet::new() };
        network.listen()?;
        Ok(network)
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
    pub fn variables(&self) -> [(&'static str, &'static str); 2] {
        ["NO_PROXY", "no_proxy"]
            .map(|name| (name, if self.reaches_loopback { "" } else { "localhost,127.0.0.1,::1" }))
    }

    /// The sites that its limits kept it from, and what the guard said of others.
    pub fn close(self) -> (Vec<String>, Vec<String>) {
        let (mut unreached, mut refusals) = (Vec::new(), Vec::new());
        for (origin, why) in self.gateway.turned().into_iter().rev().take(REPORTED) {
            match why {
                Turned::NotAdmitted => unreached.push(site(&origin)),
                Turned::Refused(refusal) => refusals.push(refusal),
                Turned::Failed(_) => {}
            }
        }
        (unreached, refusals)
    }
}
