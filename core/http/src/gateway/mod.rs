//! The one way to the network for a browser and for a command: a proxy that makes each connection through the
//! guard. A host that is not admitted is not even looked up, since its name may be the message.

mod greeting;

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use url::Url;

use self::greeting::Greeting;
use crate::{Guard, Stream, Unconnected};

const CONNECT_TIME: Duration = Duration::from_secs(20);
const MAX_CONNECTIONS: usize = 512;
const REMEMBERED: usize = 100;

pub struct Gateway {
    guard: Guard,
    admits: Box<dyn Fn(&Url) -> bool + Send + Sync>,
    /// Newest first. The protocols have little room for a reason.
    turned: Mutex<VecDeque<(Url, Turned)>>,
}

/// Why a connection was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Turned {
    #[error("the host is not among those that are allowed now")]
    NotAdmitted,
    /// By the guard.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

impl Gateway {
    pub fn new(guard: Guard, admits: impl Fn(&Url) -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { guard, admits: Box::new(admits), turned: Mutex::default() })
    }

    /// Serves each client that `accept` gives, in SOCKS5 or HTTP. Dropping the future closes them all.
    pub async fn serve<Client, Accepted>(self: Arc<Self>, mut accept: impl FnMut() -> Accepted)
    where
        Client: Stream + 'static,
        Accepted: Future<Output = io::Result<Client>>,
    {
        let mut connections = JoinSet::new();
        loop {
            let accepted = accept().await;
            while connections.try_join_next().is_some() {}
            match accepted {
                Ok(client) if connections.len() < MAX_CONNECTIONS => {
                    connections.spawn(self.clone().relay(client));
                }
                _ => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    /// The origins lately turned away, newest first.
    pub fn turned(&self) -> Vec<(Url, Turned)> {
        self.record().iter().cloned().collect()
    }

    /// As [`Self::turned`], each of them once.
    pub fn take_turned(&self) -> Vec<(Url, Turned)> {
        self.record().drain(..).collect()
    }

    fn record(&self) -> MutexGuard<'_, VecDeque<(Url, Turned)>> {
        self.turned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn relay(self: Arc<Self>, client: impl Stream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let greeting = timeout(CONNECT_TIME, Greeting::read(&mut client)).await??;
        match self.connect(&greeting.origin).await {
            Ok(mut server) => {
                client.write_all(greeting.acceptance()).await?;
                server.write_all(&greeting.forwarded).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
            }
            Err(why) => {
                let refusal = greeting.refusal(&why);
                self.remember(greeting.origin, why);
                client.write_all(&refusal).await
            }
        }
    }

    async fn connect(&self, origin: &Url) -> Result<Box<dyn Stream>, Turned> {
        self.guard.check(origin).map_err(|refusal| Turned::Refused(refusal.to_string()))?;
        if !(self.admits)(origin) {
            return Err(Turned::NotAdmitted);
        }
        let host = origin.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let port = origin.port_or_known_default().unwrap_or_default();
        match timeout(CONNECT_TIME, self.guard.connect(host, port)).await {
            Ok(Ok(server)) => Ok(server),
            Ok(Err(Unconnected::Refused(refusal))) => Err(Turned::Refused(refusal.to_string())),
            Ok(Err(Unconnected::Failed(why))) => Err(Turned::Failed(format!("cannot reach {host}: {why}"))),
            Err(_) => Err(Turned::Failed(format!("{host} did not answer"))),
        }
    }

    fn remember(&self, origin: Url, why: Turned) {
        let mut all = self.record();
        all.retain(|(known, _)| *known != origin);
        all.push_front((origin, why));
        all.truncate(REMEMBERED);
    }
}
