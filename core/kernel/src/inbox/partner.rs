//! A thread in which only one member and one bot have spoken is their conversation, and needs no mentions.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use baton_config::Role;
use baton_protocol::{Name, Time, UserId};
use baton_store::{ConnectionId, Requester, Result, Source, Spoke, Thread};

use crate::baton;
use crate::runtime::{EngineTx, lease};

/// After the bot's last word. The member's own posts do not count, or two notes to self would wake it.
const WITHIN: Duration = Duration::from_secs(15 * 60);

/// The bot that a post which names nobody is meant for, if any.
pub(super) async fn of(
    tx: &mut EngineTx,
    thread: &Thread,
    (from, via): (&Requester, Option<&ConnectionId>),
    sent_at: Time,
    accounts: &HashMap<UserId, Name>,
) -> Result<Option<Name>> {
    let may_be = from.role > Role::Guest && via.is_some() && thread.address.thread.is_some();
    if !may_be || lease::capabilities(tx, via).await?.one_reply {
        return Ok(None);
    }
    let at_work = tx.open_runs_in(thread.id).await?.into_iter().filter(baton::is_turn);
    let mut bots: BTreeSet<Name> = at_work.map(|run| run.bot).collect();
    let is_at_work = !bots.is_empty();
    let speakers = tx.speakers_in(thread.id).await?;
    for Spoke { source, who, .. } in &speakers {
        // A post of ours that was read back from the platform is logged under its account.
        let account = who.split_once(':').and_then(|(_, id)| accounts.get(&UserId::from(id)));
        match (source, account) {
            (Source::Bot, _) => drop(bots.insert(who.as_str().into())),
            (_, Some(bot)) => drop(bots.insert(bot.clone())),
            (Source::Person, _) if *who == from.person => {}
            _ => return Ok(None),
        }
    }
    let has_spoken = speakers.iter().any(|spoke| spoke.source == Source::Person);
    let is_recent = is_at_work
        || speakers.iter().any(|spoke| spoke.who != from.person && sent_at.since(spoke.last_at) <= WITHIN);
    let only = bots.pop_first().filter(|_| bots.is_empty() && has_spoken && is_recent);
    Ok(only.filter(|name| tx.snapshot.fleet.bots.get(name).is_some_and(|bot| !bot.mention_only)))
}
