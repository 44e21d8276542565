//! Everything that the fleet says. A message is logged and queued in the transaction that causes
//! it, and delivered afterwards: in order per thread, and once.

mod cut;
mod delivery;
mod destination;
mod news;
mod post;
mod reply;
mod speak;

use std::time::Duration;

use baton_protocol::{Address, Name};
use baton_store::{Action, ConnectionId, NewSend, Result, SendId, SendState, Timer};

use crate::api_chat::PLATFORM;
use crate::runtime::{DOWN_AFTER, EngineTx};

pub use self::cut::{CUT_SIGN, with_ellipsis};
pub(crate) use self::delivery::deliver;
pub use self::destination::{
    awaited_direct, by_mail, destination, direct, in_private, to_admin, to_approver, to_person,
};
pub(crate) use self::news::forward_unread;
pub(crate) use self::reply::CHOSEN_BY;
pub use self::reply::{ReplyTo, Speech};

/// As long as Synapse remembers a transaction id.
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// The connection that a bot speaks through at an address: its own account, else the room's lead's,
/// else the one that the trigger `arrived` on.
pub async fn voice(
    tx: &mut EngineTx,
    address: &Address,
    bot: &Name,
    arrived: Option<&ConnectionId>,
) -> Result<Option<ConnectionId>> {
    if address.platform == PLATFORM || address.is_direct() {
        return Ok(arrived.cloned());
    }
    let snapshot = tx.snapshot.clone();
    for name in [Some(bot), snapshot.room_at(address).map(|room| &room.lead)].into_iter().flatten() {
        let id = ConnectionId { platform: address.platform.clone(), bot: name.clone() };
        if Some(&id) == arrived {
            break;
        }
        let configured = snapshot.fleet.has_account(name, &address.platform);
        let Some(known) = tx.connection(&id).await?.filter(|_| configured) else { continue };
        let workspace = known.account.map(|account| account.workspace);
        let belongs = workspace
            .is_some_and(|own| own.is_empty() || address.workspace.is_empty() || own == address.workspace);
        // Where only the summoned account may reply, no other can stand in while it is down.
        let irreplaceable = known.capabilities.is_some_and(|platform| platform.one_reply);
        if belongs && (known.live || known.failures < DOWN_AFTER || irreplaceable) {
            return Ok(Some(id));
        }
    }
    Ok(arrived.cloned())
}

async fn queue(tx: &mut EngineTx, send: NewSend<'_>) -> Result<SendId> {
    let id = tx.add_send(send).await?;
    let deadline = tx.now() + GIVE_UP_AFTER;
    tx.set_timer(&Timer::Expiry(id), deadline).await?;
    Ok(id)
}

async fn retract(tx: &mut EngineTx, draft: SendId) -> Result<()> {
    let shown = tx.send(draft).await?;
    let (thread, action, connection) = (shown.thread, Action::Retract { draft }, &shown.connection);
    queue(tx, NewSend { thread, action, bot: None, connection, fallback: None, in_reply_to: None })
        .await
        .map(drop)
}

pub(crate) async fn retry(tx: &mut EngineTx, send: SendId) -> Result<()> {
    let mut send = tx.send(send).await?;
    send.state = SendState::Ready;
    tx.save_send(&send).await
}

/// Frees the thread for later messages. The failure shows in the status.
pub(crate) async fn expire(tx: &mut EngineTx, send: SendId) -> Result<()> {
    let mut send = tx.send(send).await?;
    if send.ended_at.is_some() {
        return Ok(());
    }
    let cause = send.problem.take().unwrap_or_else(|| "the connection was down".to_owned());
    tracing::error!(connection = %send.connection, %cause, "a message was given up after a day");
    (send.state, send.problem) = (SendState::Failed, Some(format!("given up after a day: {cause}")));
    news::undelivered(tx, &send).await?;
    tx.save_send(&send).await
}
