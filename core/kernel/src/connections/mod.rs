//! Keeps each platform connection up, under its own lease and in its own task, so that one's
//! failure touches no other.

mod fetch;
mod host;
mod readers;
mod session;

use std::collections::BTreeMap;
use std::sync::Arc;

use baton_config::{Connection, Fleet};
use baton_store::ConnectionId;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument as _;

use crate::runtime::Runtime;

pub use self::host::ConnectionHost;

pub fn configured(fleet: &Fleet) -> BTreeMap<ConnectionId, &Connection> {
    let of_bots =
        fleet.bots.values().flat_map(|bot| bot.connections.iter().map(move |settings| (bot, settings)));
    // A mailbox goes by its person's name, and is opened only while a routine watches it.
    let watched = fleet.bots.values().flat_map(|bot| &bot.routines).filter_map(|routine| match &routine.on {
        baton_config::On::Mailbox(person) => {
            Some((person.as_str().into(), fleet.people.get(person)?.mailbox.as_ref()?))
        }
        _ => None,
    });
    let all = of_bots.map(|(bot, settings)| (bot.name.clone(), settings)).chain(watched);
    all.map(|(bot, settings)| (ConnectionId { platform: settings.platform(), bot }, settings)).collect()
}

struct Open {
    settings: Connection,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

/// Opens and closes connections as the fleet changes. Those whose settings are the same stay up.
pub(crate) async fn supervise(runtime: Arc<Runtime>) {
    let mut reloaded = runtime.snapshot.subscribe();
    let mut open: BTreeMap<ConnectionId, Open> = BTreeMap::new();
    loop {
        let fleet = runtime.snapshot().fleet.clone();
        let wanted = if runtime.hanging_up.is_cancelled() { BTreeMap::new() } else { configured(&fleet) };
        let stale: Vec<_> = open.extract_if(.., |id, open| wanted.get(id) != Some(&&open.settings)).collect();
        stale.iter().for_each(|(_, open)| open.stop.cancel());
        for (_, open) in stale {
            open.task.await.ok();
        }
        if runtime.hanging_up.is_cancelled() && open.is_empty() {
            return;
        }
        for (id, settings) in wanted {
            open.entry(id.clone()).or_insert_with(|| {
                let (stop, span) = (CancellationToken::new(), tracing::info_span!("connection", %id));
                let keeping = session::keep_up(runtime.clone(), id, settings.clone(), stop.clone());
                Open { settings: settings.clone(), stop, task: tokio::spawn(keeping.instrument(span)) }
            });
        }
        runtime.hanging_up.run_until_cancelled(reloaded.changed()).await;
    }
}
