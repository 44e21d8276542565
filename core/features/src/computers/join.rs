//! Admits a remote computer by its token, and keeps its link for as long as both are good.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use baton_kernel::backoff::pause_after;
use baton_kernel::ledger;
use baton_kernel::runtime::Runtime;
use baton_ports::computer::Order;
use baton_ports::text;
use baton_store::{Reader, Result, Wait};
use futures::{Sink, SinkExt as _, Stream, StreamExt as _};
use sha2::{Digest as _, Sha256};
use tokio::sync::mpsc;

use super::Links;
use super::link::Link;
use super::relay::{self, Relaying};

const PING_EVERY: Duration = Duration::from_secs(5);
const PARTING_TIME: Duration = Duration::from_secs(2);
const ABOUT_CHARS: usize = 200;

/// A remote computer that has shown a good token.
pub struct Admission {
    pub computer: String,
    digest: String,
    runtime: Arc<Runtime>,
}

/// Tokens are long and random, so one round is enough.
pub fn digest(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

/// The computer that a token belongs to. One in `fleet.yaml` takes the place of any other.
async fn bearer(runtime: &Runtime, reader: &mut Reader, shown: &str) -> Result<Option<String>> {
    let stored = reader.computer_token(shown).await?;
    if stored.as_ref().is_some_and(|token| token.revoked_at.is_some()) {
        return Ok(None);
    }
    let snapshot = runtime.snapshot();
    let bearer = snapshot.fleet.computers.values().find(|computer| {
        computer.remote.as_ref().is_some_and(|remote| match &remote.token {
            Some(written) => digest(written.expose()) == shown,
            None => stored.as_ref().is_some_and(|token| token.computer == computer.name),
        })
    });
    Ok(bearer.map(|computer| computer.name.clone()))
}

impl Admission {
    /// Carries calls over a socket's text messages, until either side ends it.
    pub async fn serve(self, about: &str, incoming: impl Stream<Item = String>, outgoing: impl Sink<String>) {
        let (_at_work, computer) = (self.runtime.loops.token(), &self.computer);
        let (held, mut orders) = match self.open(about).await {
            Ok(opened) => opened,
            Err(error) => return tracing::warn!(computer, %error, "a computer could not join"),
        };
        tracing::info!(computer, "a computer has joined");
        let (link, mut incoming, mut outgoing) = (held.link.clone(), pin!(incoming), pin!(outgoing));
        let hearing = async {
            while let Some(Ok(answer)) = incoming.next().await.map(|text| serde_json::from_str(&text)) {
                link.deliver(answer);
            }
        };
        let sending = async {
            while let Some(order) = orders.recv().await {
                if outgoing.send(encode(&order)).await.is_err() {
                    break;
                }
            }
        };
        let pinging = async {
            while link.is_awake().await {
                tokio::time::sleep(PING_EVERY).await;
            }
        };
        let dismissal = tokio::select! {
            reason = self.tend(&link) => Some(reason),
            () = hearing => None,
            () = sending => None,
            () = pinging => None,
            () = link.ended.cancelled() => None,
            () = self.runtime.stopping.cancelled() => None,
        };
        drop(held);
        tracing::info!(computer, dismissal, "a computer has left");
        let parting = async {
            if let Some(reason) = dismissal {
                outgoing.send(encode(&Order::Dismiss { reason: reason.to_owned() })).await.ok();
            }
            outgoing.close().await.ok();
        };
        tokio::time::timeout(PARTING_TIME, parting).await.ok();
        // Until this is stored, other replicas would relay to a link that is gone.
        while let Err(error) = self.close(&link).await {
            if self.runtime.stopping.is_cancelled() || self.runtime.store.is_closed() {
                break;
            }
            pause_after("a computer's link", &error).await;
        }
    }

    async fn open(&self, about: &str) -> Result<(OfferedLink<'_>, mpsc::UnboundedReceiver<Order>)> {
        let mut tx = self.runtime.begin("computer").await?;
        let id = tx.open_computer_link(&self.computer, &text::line(about, ABOUT_CHARS)).await?;
        let (link, orders) = Link::new(id);
        // Before the commit, so that the runs that it wakes find the link.
        let held = OfferedLink { admission: self, link: Arc::new(link) };
        self.runtime.local().of::<Links>().insert(self.computer.clone(), held.link.clone());
        ledger::wake(&mut tx, Wait::Computer).await?;
        tx.commit().await?;
        Ok((held, orders))
    }

    async fn close(&self, link: &Link) -> Result<()> {
        let mut tx = self.runtime.begin("computer").await?;
        tx.close_computer_link(link.id).await?;
        tx.commit().await
    }

    /// Makes the calls that other replicas relay, until there is a reason to dismiss the computer.
    async fn tend(&self, link: &Arc<Link>) -> &'static str {
        let mut changed = self.runtime.signals.computers.subscribe();
        let mut reloaded = self.runtime.snapshot.subscribe();
        let mut relaying = Relaying::new(&self.runtime, link);
        loop {
            match self.look(link, &mut relaying).await {
                Ok(Some(reason)) => return reason,
                Ok(None) => tokio::select! {
                    () = relay::news(&self.runtime, &mut changed) => {}
                    _ = reloaded.changed() => {}
                },
                Err(error) => pause_after("a computer's link", &error).await,
            }
        }
    }

    async fn look(&self, link: &Link, relaying: &mut Relaying) -> Result<Option<&'static str>> {
        let mut reader = self.runtime.store.read().await?;
        if bearer(&self.runtime, &mut reader, &self.digest).await?.as_ref() != Some(&self.computer) {
            return Ok(Some("its token was revoked, or the fleet no longer has this computer"));
        }
        if reader.computer_link(&self.computer).await?.is_none_or(|stored| stored.id != link.id) {
            return Ok(Some("another machine has joined with the same token"));
        }
        relaying.follow(&reader.relayed_to(link.id).await?);
        Ok(None)
    }
}

fn encode(order: &Order) -> String {
    serde_json::to_string(order).unwrap_or_default()
}

/// A link that this process offers to its callers. Dropping it ends the calls under way.
struct OfferedLink<'a> {
    admission: &'a Admission,
    link: Arc<Link>,
}

impl Drop for OfferedLink<'_> {
    fn drop(&mut self) {
        self.link.ended.cancel();
        self.admission.runtime.local().of::<Links>().retain(|_, link| link.id != self.link.id);
    }
}

pub async fn admit_computer(runtime: &Arc<Runtime>, token: &str) -> Result<Option<Admission>> {
    let (digest, runtime) = (digest(token), runtime.clone());
    let computer = bearer(&runtime, &mut runtime.store.read().await?, &digest).await?;
    Ok(computer.map(|computer| Admission { computer, digest, runtime }))
}
