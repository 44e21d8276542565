//! Everything that the fleet says. A message is logged and queued in the transaction that causes
//! it, and delivered afterwards: in order per thread, and once.

mod cut;
mod delivery;
mod destination;
mod reply;

use std::time::Duration;

use baton_protocol::{Address, Capabilities, Name};
use baton_store::{Action, Alarm, ConnectionId, NewSend, Result, SendId, SendState};

use crate::runtime::Work;
pub use cut::CUT_SIGN;
pub(crate) use cut::with_ellipsis;
pub(crate) use delivery::deliver;
pub(crate) use destination::{awaited_direct, destination, direct, to_admin, to_approver};
pub(crate) use reply::{ReplyTo, Speech};

/// As long as Synapse remembers a transaction id.
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// The connection that a bot speaks through at an address: its own account, else the room's lead's,
/// else the one that the trigger `arrived` on.
pub(crate) async fn voice(
    work: &mut Work,
    address: &Address,
    bot: &Name,
    arrived: Option<&ConnectionId>,
) -> Result<Option<ConnectionId>> {
    if address.platform == crate::api::PLATFORM || address.is_direct() {
        return Ok(arrived.cloned());
    }
    let crew = work.crew.clone();
    for name in [Some(bot), crew.room_at(address).map(|room| &room.lead)].into_iter().flatten() {
        let id = ConnectionId { platform: address.platform.clone(), bot: name.clone() };
        if Some(&id) == arrived {
            break;
        }
        let configured = crew.fleet.bots.get(name).is_some_and(|bot| {
            bot.connections.iter().any(|connection| connection.platform() == address.platform)
        });
        let Some(known) = work.connection(&id).await?.filter(|_| configured) else { continue };
        let workspace = known.account.map(|account| account.workspace);
        let belongs = workspace
            .is_some_and(|own| own.is_empty() || address.workspace.is_empty() || own == address.workspace);
        // Where only the summoned account may reply, no other can stand in while it is down.
        let irreplaceable = known.capabilities.is_some_and(|platform| platform.one_reply);
        if belongs && (known.live || known.failures < crate::connection::DOWN_AFTER || irreplaceable) {
            return Ok(Some(id));
        }
    }
    Ok(arrived.cloned())
}

pub(crate) async fn capabilities(work: &mut Work, connection: Option<&ConnectionId>) -> Result<Capabilities> {
    let Some(connection) = connection else { return Ok(Capabilities::default()) };
    Ok(work.connection(connection).await?.and_then(|known| known.capabilities).unwrap_or_default())
}

async fn queue(work: &mut Work, send: NewSend<'_>) -> Result<SendId> {
    let id = work.add_send(send).await?;
    let deadline = work.now() + GIVE_UP_AFTER;
    work.set_timer(&Alarm::Expiry(id), deadline).await?;
    Ok(id)
}

pub(crate) async fn retract(work: &mut Work, draft: SendId) -> Result<()> {
    let shown = work.send(draft).await?;
    let (thread, action, connection) = (shown.thread, Action::Retract { draft }, &shown.connection);
    queue(work, NewSend { thread, action, bot: None, connection, fallback: None, in_reply_to: None })
        .await
        .map(drop)
}

pub(crate) async fn retry(work: &mut Work, send: SendId) -> Result<()> {
    let mut send = work.send(send).await?;
    send.state = SendState::Ready;
    work.save_send(&send).await
}

/// Frees the thread for later messages. The failure shows in the status.
pub(crate) async fn expire(work: &mut Work, send: SendId) -> Result<()> {
    let mut send = work.send(send).await?;
    if send.ended_at.is_some() {
        return Ok(());
    }
    let cause = send.problem.take().unwrap_or_else(|| "the connection was down".to_owned());
    tracing::error!(connection = %send.connection, %cause, "a message was given up after a day");
    (send.state, send.problem) = (SendState::Failed, Some(format!("given up after a day: {cause}")));
    work.save_send(&send).await
}
