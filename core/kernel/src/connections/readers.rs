//! Asks a platform who can read a channel, for the runs that wait to know.

use baton_config::Role;
use baton_protocol::{Adapter, AdapterError, OtherReaders, Readers, UserId};
use baton_store::{ChannelId, Readership, Result, Wait};

use super::fetch::patiently;
use crate::runtime::{EngineTx, LeasedConnection};
use crate::{ledger, people};

pub(super) async fn check(held: &LeasedConnection, adapter: &dyn Adapter, id: ChannelId) -> Result<()> {
    let Some(asked) = held.runtime.store.read().await?.channel(id).await? else { return Ok(()) };
    let readers = patiently(held, || adapter.readers(&asked.address)).await;
    let mut tx = held.begin("readers").await?;
    let Some(mut channel) = tx.channel(id).await? else { return Ok(()) };
    // A run that has come since needs a later look.
    channel.checked = channel.checked.max(asked.wanted);
    let found = match readers {
        Ok(readers) => Some(judge(&mut tx, held, &readers).await?),
        Err(error) => {
            tracing::warn!(%error, channel = channel.name, "could not tell who reads a channel");
            matches!(error, AdapterError::Refused(_)).then_some((Readership::Mixed, Vec::new()))
        }
    };
    let (readership, members) = found.unzip();
    if let Some(readership) = readership {
        (channel.readership, channel.checked_at) = (readership, tx.now());
    }
    tx.save_channel(&channel, members).await?;
    ledger::wake(&mut tx, Wait::Platform).await?;
    tx.commit().await
}

/// Also gives the members among them.
async fn judge(
    tx: &mut EngineTx,
    held: &LeasedConnection,
    readers: &Readers,
) -> Result<(Readership, Vec<String>)> {
    let (fleet, platform) = (tx.snapshot.fleet.clone(), &held.lease.id.platform);
    let connections = tx.connections().await?.into_iter().filter(|it| it.id.platform == *platform);
    let ours: Vec<UserId> = connections.filter_map(|it| Some(it.account?.user)).collect();
    let humans = readers.people.iter().filter(|reader| !reader.is_bot && !ours.contains(&reader.id));
    let (members, guests): (Vec<_>, Vec<_>) =
        humans.map(|reader| people::identify(&fleet, platform, reader)).partition(|it| it.role > Role::Guest);
    let readership = match readers.others {
        OtherReaders::Nobody if guests.is_empty() => Readership::Members,
        OtherReaders::Team if guests.is_empty() => Readership::Team,
        _ => Readership::Mixed,
    };
    Ok((readership, members.into_iter().map(|member| member.person).collect()))
}
