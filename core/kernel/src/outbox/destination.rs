//! Addresses other than a trigger's own, which are reached only by naming them.

use crate::people;
use crate::runtime::lease::DOWN_AFTER;
use baton_config::{Role, Room};
use baton_protocol::{Address, Name, UserId};
use baton_protocol::{Author, Platform};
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
    } else if let Some(name) = fleet.people.keys().find(|known| known.eq_ignore_ascii_case(name)) {
        match to_person(tx, bot, name).await? {
            None => return Ok(Err(format!("The fleet has no account that can send {name} a DM."))),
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

/// The room's first channel that one of its bots has an account for, else its chat in the API.
async fn in_room(tx: &mut EngineTx, bot: &Name, room: &Room) -> Result<ReplyTo> {
    let fleet = tx.snapshot.fleet.clone();
    for (channel, owner) in fleet.ways_into(room, bot) {
        let id = ConnectionId { platform: channel.platform.clone(), bot: owner.clone() };
        if let Some(Connection { account: Some(account), .. }) = signed_in(tx, &id).await? {
            return at(tx, &Address::channel(id.platform.clone(), account.workspace, &channel.id), Some(id))
                .await;
        }
    }
    at(tx, &api_chat::address(room.name.as_str(), MAIN_THREAD), None).await
}

/// Someone in `people`: their DM, or else their chat with the bot in the console, which a guest lacks.
pub async fn to_person(tx: &mut EngineTx, bot: &Name, name: &str) -> Result<Option<ReplyTo>> {
    if let Some(found) = in_direct(tx, bot, name).await? {
        return Ok(Some(found));
    }
    match tx.snapshot.fleet.people.get(name).map(|person| person.role) {
        Some(Role::Admin) => in_admins_chat(tx, bot, vec![name.to_owned()]).await.map(Some),
        Some(Role::Member) => in_own_chat(tx, bot, name).await.map(Some),
        _ => Ok(None),
    }
}

/// The same, but never where another admin reads.
pub async fn in_private(tx: &mut EngineTx, bot: &Name, name: &str) -> Result<ReplyTo> {
    match in_direct(tx, bot, name).await? {
        Some(found) => Ok(found),
        None => in_own_chat(tx, bot, name).await,
    }
}

async fn in_own_chat(tx: &mut EngineTx, bot: &Name, name: &str) -> Result<ReplyTo> {
    let found = at(tx, &api_chat::of_member(name, bot.as_str()).in_thread(MAIN_THREAD), None).await?;
    Ok(ReplyTo { audience: Some(name.to_owned()), ..found }.for_people(vec![name.to_owned()]))
}

async fn in_admins_chat(tx: &mut EngineTx, bot: &Name, people: Vec<String>) -> Result<ReplyTo> {
    Ok(at(tx, &api_chat::address(bot.as_str(), MAIN_THREAD), None).await?.for_people(people))
}

/// Through the best of the fleet's accounts that is up, or else the best that has ever signed in.
pub(super) async fn in_direct(tx: &mut EngineTx, bot: &Name, name: &str) -> Result<Option<ReplyTo>> {
    let fleet = tx.snapshot.fleet.clone();
    let Some(person) = fleet.people.get(name) else { return Ok(None) };
    let mut known = Vec::new();
    for (platform, owner) in fleet.ways_to(person, bot) {
        let found = signed_in(tx, &ConnectionId { platform, bot: owner.clone() }).await?;
        known.extend(found.filter(|connection| connection.account.is_some()));
    }
    let best =
        known.into_iter().min_by_key(|connection| !connection.live && connection.failures >= DOWN_AFTER);
    match best.and_then(|best| Some((person.accounts.get(&best.id.platform)?, best.id))) {
        Some((user, id)) => with_user(tx, id, user, name).await,
        None => Ok(None),
    }
}

/// A new mail to any address, from the bot's own account or else another of the fleet's.
pub async fn by_mail(tx: &mut EngineTx, bot: &Name, address: &str) -> Result<Option<ReplyTo>> {
    let (fleet, platform) = (tx.snapshot.fleet.clone(), Platform::new("email"));
    let owner = [bot].into_iter().chain(fleet.bots.keys()).find(|owner| fleet.has_account(owner, &platform));
    let Some(owner) = owner else { return Ok(None) };
    let person = people::identify(&fleet, &platform, &Author::person(address, address)).person;
    let found =
        with_user(tx, ConnectionId { platform, bot: owner.clone() }, &address.into(), &person).await?;
    Ok(found.map(|found| ReplyTo { is_news: fleet.people.contains_key(&person), ..found }))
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
    Ok(Some(ReplyTo { audience: Some(person.to_owned()), ..found }.for_people(vec![person.to_owned()])))
}

async fn signed_in(tx: &mut EngineTx, id: &ConnectionId) -> Result<Option<Connection>> {
    if tx.snapshot.fleet.has_account(&id.bot, &id.platform) { tx.connection(id).await } else { Ok(None) }
}

async fn at(tx: &mut EngineTx, address: &Address, arrived: Option<ConnectionId>) -> Result<ReplyTo> {
    Ok(ReplyTo::at(tx.open_thread(address).await?, arrived))
}

/// The first admin's DM, or else the bot's own chat in the terminal and the console.
pub async fn to_admin(tx: &mut EngineTx, bot: &Name) -> Result<ReplyTo> {
    to_approver(tx, bot, true).await
}

/// The same, with the first person who may approve.
pub async fn to_approver(tx: &mut EngineTx, bot: &Name, admins_only: bool) -> Result<ReplyTo> {
    let approvers = people::approvers(&tx.snapshot.fleet, admins_only);
    for name in &approvers {
        if let Some(found) = in_direct(tx, bot, name).await? {
            return Ok(found.for_people(approvers));
        }
    }
    in_admins_chat(tx, bot, approvers).await
}

/// The person whose DM an address stands in for.
pub fn awaited_direct(address: &Address) -> Option<UserId> {
    address.channel.strip_prefix(STAND_IN).filter(|_| address.is_direct()).map(UserId::new)
}
