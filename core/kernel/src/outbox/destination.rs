//! Addresses other than a trigger's own, which are reached only by naming them.

use baton_config::{Person, Role, Room};
use baton_protocol::{Address, Name, UserId};
use baton_store::{Connection, ConnectionId, Requester, Result};

use super::reply::ReplyTo;
use crate::api_chat::{self, MAIN_THREAD};
use crate::runtime::EngineTx;

/// Starts the channel of a DM that is yet to be opened.
const STAND_IN: &str = "to ";

/// One of the bot's rooms, or someone in `people`. The error says what would work.
pub async fn destination(tx: &mut EngineTx, bot: &Name, name: &str) -> Result<Result<ReplyTo, String>> {
    let fleet = tx.snapshot.fleet.clone();
    let rooms = fleet.rooms.values().filter(|room| room.bots.contains(bot));
    let found = if let Some(room) = rooms.clone().find(|room| room.name == name) {
        Some(in_room(tx, bot, room).await?)
    } else if let Some((name, person)) =
        fleet.people.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
    {
        match with_person(tx, bot, name, person).await? {
            None => return Ok(Err(format!("You and {name} share no platform that has DMs."))),
            found => found,
        }
    } else {
        None
    };
    Ok(found.ok_or_else(|| {
        let names: Vec<&str> =
            rooms.map(|room| room.name.as_str()).chain(fleet.people.keys().map(String::as_str)).collect();
        match names.as_slice() {
            [] => format!("You cannot reach {name:?}. Leave out `to`."),
            names => {
                format!("You cannot reach {name:?}. Leave out `to`, or choose one of: {}.", names.join(", "))
            }
        }
    }))
}

/// The room's first channel that the bot or its lead has an account for, else its chat in the API.
async fn in_room(tx: &mut EngineTx, bot: &Name, room: &Room) -> Result<ReplyTo> {
    for channel in &room.channels {
        for owner in [&room.lead, bot] {
            let id = ConnectionId { platform: channel.platform.clone(), bot: owner.clone() };
            if let Some(Connection { account: Some(account), .. }) = signed_in(tx, &id).await? {
                return at(
                    tx,
                    &Address::channel(id.platform.clone(), account.workspace, &channel.id),
                    Some(id),
                )
                .await;
            }
        }
    }
    at(tx, &api_chat::address(room.name.as_str(), MAIN_THREAD), None).await
}

async fn with_person(tx: &mut EngineTx, bot: &Name, name: &str, person: &Person) -> Result<Option<ReplyTo>> {
    for (platform, user) in &person.accounts {
        let id = ConnectionId { platform: platform.clone(), bot: bot.clone() };
        if let Some(found) = with_user(tx, id, user, name).await? {
            return Ok(Some(found));
        }
    }
    match person.role {
        Role::Admin => at(tx, &api_chat::address(bot.as_str(), MAIN_THREAD), None).await.map(Some),
        _ => Ok(None),
    }
}

/// The DM with someone who wrote on this connection's platform, whether or not they are in `people`.
pub async fn direct(tx: &mut EngineTx, id: &ConnectionId, person: &Requester) -> Result<Option<ReplyTo>> {
    match person.account.as_ref().filter(|(platform, _)| *platform == id.platform) {
        Some((_, author)) => with_user(tx, id.clone(), &author.id, &person.person).await,
        None => Ok(None),
    }
}

async fn with_user(
    tx: &mut EngineTx,
    id: ConnectionId,
    user: &UserId,
    person: &str,
) -> Result<Option<ReplyTo>> {
    let Some(Connection { account: Some(account), capabilities, .. }) = signed_in(tx, &id).await? else {
        return Ok(None);
    };
    if capabilities.is_some_and(|platform| platform.one_reply) {
        return Ok(None);
    }
    // The platform names the DM only once it is opened, so the message waits at this stand-in.
    let stand_in = Address::channel(id.platform.clone(), account.workspace, format!("{STAND_IN}{user}"))
        .direct_to(account.user);
    let found = at(tx, &stand_in, Some(id)).await?;
    Ok(Some(ReplyTo { audience: Some(person.to_owned()), ..found }))
}

async fn signed_in(tx: &mut EngineTx, id: &ConnectionId) -> Result<Option<Connection>> {
    let bot = tx.snapshot.fleet.bots.get(&id.bot);
    if bot.is_some_and(|bot| bot.connections.iter().any(|connection| connection.platform() == id.platform)) {
        tx.connection(id).await
    } else {
        Ok(None)
    }
}

async fn at(tx: &mut EngineTx, address: &Address, arrived: Option<ConnectionId>) -> Result<ReplyTo> {
    Ok(ReplyTo::at(tx.open_thread(address).await?, arrived))
}

/// The bot's own chat with the admin: their DM where both have an account, else the terminal's.
pub async fn to_admin(tx: &mut EngineTx, bot: &Name) -> Result<ReplyTo> {
    to_approver(tx, bot, true).await
}

/// The same, with the first person who may approve.
pub async fn to_approver(tx: &mut EngineTx, bot: &Name, admins_only: bool) -> Result<ReplyTo> {
    let fleet = tx.snapshot.fleet.clone();
    let approves = |(name, person): &(&String, &Person)| {
        if admins_only || fleet.approvers.is_empty() {
            person.role == Role::Admin
        } else {
            fleet.approvers.contains(name)
        }
    };
    for (name, person) in fleet.people.iter().filter(approves) {
        if let Some(found) = with_person(tx, bot, name, person).await?.filter(|found| found.arrived.is_some())
        {
            return Ok(found);
        }
    }
    at(tx, &api_chat::address(bot.as_str(), MAIN_THREAD), None).await
}

/// The person whose DM an address stands in for.
pub fn awaited_direct(address: &Address) -> Option<UserId> {
    address.channel.strip_prefix(STAND_IN).filter(|_| address.is_direct()).map(UserId::new)
}
