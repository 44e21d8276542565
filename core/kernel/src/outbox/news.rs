//! Sees to it that a person hears of what is for them, wherever it was said.

use std::time::Duration;

use baton_protocol::{Name, UserId};
use baton_store::{Action, MessageId, Result, Sending, Thread, Timer};

use super::destination;
use crate::people;
use crate::runtime::EngineTx;

/// How long news may lie unread where nothing notifies, before it is sent to a DM.
const UNREAD_FOR: Duration = Duration::from_secs(30);

/// Puts a message in these people's inboxes, and gives the accounts that its post has to mention.
pub(super) async fn record(
    tx: &mut EngineTx,
    people: &[String],
    (message, thread): (MessageId, &Thread),
    has_choices: bool,
    is_unposted: bool,
) -> Result<Vec<UserId>> {
    let (fleet, address) = (tx.snapshot.fleet.clone(), &thread.address);
    // Where the admin's token stands for nobody by name, it is shown what is for all of them.
    let is_for_all_admins =
        fleet.admins().count() > 1 && fleet.admins().all(|admin| people.iter().any(|it| it == admin));
    for person in people.iter().cloned().chain(is_for_all_admins.then(|| people::admin().person)) {
        tx.add_news(&person, message, thread.id, has_choices).await?;
    }
    let has_account = |person: &String| fleet.people.get(person).is_some_and(|it| !it.accounts.is_empty());
    if is_unposted && people.iter().any(has_account) {
        let due = tx.now() + UNREAD_FOR;
        tx.set_timer(&Timer::Unread(message), due).await?;
    }
    let accounts = people.iter().filter_map(|person| people::account_on(&fleet, person, &address.platform));
    Ok(accounts.filter(|_| !address.is_direct()).collect())
}

pub(crate) async fn forward_unread(tx: &mut EngineTx, message: MessageId) -> Result<()> {
    let is_settled = tx.approval_asked_in(message).await?.is_some_and(|approval| approval.ended_at.is_some());
    for person in tx.yet_to_read(message).await?.into_iter().filter(|_| !is_settled) {
        let said = tx.message(message).await?;
        if let Some(there) =
            destination::in_direct(tx, &Name::new(&said.author), &person).await?.filter(|_| !said.erased)
        {
            tx.move_news(message, there.thread.id).await?;
            there.quietly().repeat(tx, &said).await?;
        }
    }
    Ok(())
}

/// A platform will not take a message. Its people find it in their inboxes, and what was meant for a channel in
/// their DMs.
pub(super) async fn undelivered(tx: &mut EngineTx, send: &Sending) -> Result<()> {
    let Action::Say { message, .. } = send.action else { return Ok(()) };
    let Some(trigger) = tx.message(message).await?.trigger_id else { return Ok(()) };
    let (trigger, thread) = (tx.trigger(trigger).await?, tx.thread(send.thread).await?);
    let people = people::concerned(&tx.snapshot.fleet, &trigger);
    // One that may have arrived is not said a second time.
    let is_unposted = !thread.address.is_direct() && send.unknown_since.is_none();
    record(tx, &people, (message, &thread), false, is_unposted).await.map(drop)
}
