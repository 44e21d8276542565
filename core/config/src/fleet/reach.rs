//! Which accounts can carry a bot's words to a person or a room.

use baton_protocol::{Name, Platform};

use super::{Channel, Connection, Fleet, Person, Room};
use crate::Role;

impl Fleet {
    /// The person whom the terminal and the admin's token stand for, where there is no doubt who that is.
    pub fn sole_admin(&self) -> Option<&str> {
        let mut admins = self.admins();
        admins.next().filter(|_| admins.next().is_none())
    }

    pub fn admins(&self) -> impl Iterator<Item = &str> {
        self.people.iter().filter(|(_, person)| person.role == Role::Admin).map(|(name, _)| name.as_str())
    }

    pub fn has_account(&self, bot: &Name, platform: &Platform) -> bool {
        self.bots.get(bot).is_some_and(|bot| bot.connections.iter().any(|it| it.platform() == *platform))
    }

    /// The accounts that can send `person` a DM, each by its platform and bot. The best come first: `bot`'s own,
    /// then a chat before mail, then a lead's.
    pub fn ways_to(&self, person: &Person, bot: &Name) -> Vec<(Platform, &Name)> {
        let accounts =
            self.bots.values().flat_map(|owner| owner.connections.iter().map(move |it| (it, &owner.name)));
        let mut ways: Vec<_> = accounts
            .filter(|(it, _)| !matches!(it, Connection::X(_)) && person.accounts.contains_key(&it.platform()))
            .collect();
        let leads = |owner: &Name| self.rooms.values().any(|room| room.lead == *owner);
        ways.sort_by_key(|(it, owner)| {
            (*owner != bot, matches!(it, Connection::Email(_)), !leads(owner), it.platform())
        });
        ways.into_iter().map(|(it, owner)| (it.platform(), owner)).collect()
    }

    /// The room's channels, each with the bots that have an account for it: its lead, `bot`, and then the others.
    pub fn ways_into<'a>(&self, room: &'a Room, bot: &'a Name) -> Vec<(&'a Channel, &'a Name)> {
        let owners = [&room.lead, bot].into_iter().chain(&room.bots);
        let ways = room.channels.iter().flat_map(|channel| owners.clone().map(move |owner| (channel, owner)));
        ways.filter(|(channel, owner)| self.has_account(owner, &channel.platform)).collect()
    }
}
