//! `rooms`.

use super::BotFile;
use std::collections::BTreeMap;

use baton_protocol::{Name, Platform};

use super::budget::{CapsSection, caps};
use super::names::{self, Roster};
use super::people::is_slack_id;
use super::triage::examples;
use crate::problem::{Place, Problem, Report, excerpt, suggest};
use crate::yaml::{Count, Field, List, Named, Prose, choice, section};
use crate::{Bot, Channel, Listen, Room};

choice!(Listen { "mentions" => Mentions, "all" => All });

section! {
    pub(crate) struct RoomSection {
        /// The names of 2 to 6 bots.
        pub bots: List<String>,
        /// Who answers when nobody holds the baton. Default: the first of `bots`.
        lead: String,
        /// Per trigger. Default: 6.
        max_handoffs: Count<0, 100>,
        /// With `all`, a channel post that names no bot also starts a thread. Default: mentions.
        listen: Listen,
        /// The channels that are this room, each as PLATFORM:ID.
        channels: List<String>,
        /// Its own caps, within the fleet's.
        budget: CapsSection,
        /// Messages that should wake nobody. Needs `triage` in fleet.yaml.
        pub ignore: List<Prose>,
    }
}

/// Lays the rooms in bots' files over those in fleet.yaml.
pub(crate) fn adopt_rooms(
    rooms: &mut Field<Named<RoomSection>>,
    bots: &[Field<BotFile>],
    report: &mut Report,
) {
    fn lay<T: Clone>(beneath: &mut Field<T>, over: &Field<T>) {
        if over.written {
            beneath.clone_from(over);
        }
    }
    let mut leads = BTreeMap::new();
    let is_unreadable = rooms.written && rooms.value.is_none();
    for bot in bots.iter().filter_map(Field::get).filter(|_| !is_unreadable) {
        for (name, over, place) in bot.rooms.entries() {
            if let Some(other) = leads.insert(name, bot.name.or(String::new())) {
                report.refuse(place, format!("is in {other}'s file too"), "keep it in one bot's file");
            }
            rooms.written = true;
            let new = || {
                let room = RoomSection { lead: bot.name.clone(), ..over.clone() };
                Field { place: place.clone(), written: true, value: Some(room) }
            };
            let Some(room) =
                &mut rooms.value.get_or_insert_default().entry(name.to_owned()).or_insert_with(new).value
            else {
                continue;
            };
            let RoomSection { bots, lead, max_handoffs, listen, channels, budget, ignore } = over;
            lay(&mut room.bots, bots);
            lay(&mut room.lead, lead);
            lay(&mut room.max_handoffs, max_handoffs);
            lay(&mut room.listen, listen);
            lay(&mut room.channels, channels);
            lay(&mut room.budget, budget);
            lay(&mut room.ignore, ignore);
        }
    }
}

pub(crate) fn rooms(
    field: &Field<Named<RoomSection>>,
    roster: &Roster,
    bots: &BTreeMap<Name, Bot>,
    report: &mut Report,
) -> BTreeMap<Name, Room> {
    let mut rooms = BTreeMap::new();
    let mut bound = BTreeMap::new();
    for (name, section, place) in field.entries() {
        names::check(name, place, report);
        roster.is_free(name, place, report);
        let members = members(section, roster, report);

        let mut channels = Vec::new();
        for (text, place) in section.channels.items() {
            let Some(channel) = report.take(channel(text, place)) else { continue };
            if let Some(other) = bound.insert((channel.platform.clone(), channel.id.clone()), name) {
                let message = format!("this channel is already bound to the room `{other}`");
                report.refuse(place, message, "list each channel once, in one room");
            }
            let mut connections =
                members.iter().filter_map(|name| bots.get(name)).flat_map(|bot| &bot.connections);
            if !connections.any(|connection| connection.platform() == channel.platform) {
                let message = format!("no bot in this room is connected to {}", channel.platform);
                report.warn(place, message, "add a connection to the lead's file");
            }
            channels.push(channel);
        }

        let Some(lead) = lead(section, &members, report) else { continue };
        let room = Room {
            name: Name::new(name),
            bots: members,
            lead,
            max_handoffs: section.max_handoffs.or(Count(6)).0,
            listen: section.listen.or(Listen::Mentions),
            channels,
            budget: caps(&section.budget),
            ignore: examples(&section.ignore, report),
        };
        rooms.insert(room.name.clone(), room);
    }
    rooms
}

fn members(section: &RoomSection, roster: &Roster, report: &mut Report) -> Vec<Name> {
    let Some(listed) = section.bots.require(report, "list 2 to 6 bots, like [lead, scout]") else {
        return Vec::new();
    };
    if !(2..=6).contains(&listed.len()) {
        let message = format!("a room has 2 to 6 bots, and this one has {}", listed.len());
        report.refuse(&section.bots.place, message, "list them like [lead, scout]; a lone bot needs no room");
        return Vec::new();
    }
    let mut members = Vec::new();
    for (name, place) in section.bots.items() {
        let name = roster.bot(name, place, report);
        if members.contains(&name) {
            report.refuse(place, format!("`{name}` is listed twice"), "remove one");
        }
        members.push(name);
    }
    members
}

fn lead(section: &RoomSection, members: &[Name], report: &mut Report) -> Option<Name> {
    let first = members.first()?;
    let lead = section.lead.get().map_or_else(|| first.clone(), |lead| Name::new(lead.to_lowercase()));
    if !members.contains(&lead) {
        let message = format!("`{}` is not one of this room's bots", excerpt(lead.as_str()));
        report.refuse(&section.lead.place, message, suggest(lead.as_str(), members.iter().map(Name::as_str)));
    }
    Some(lead)
}

pub(crate) fn team_channels(field: &Field<List<String>>, report: &mut Report) -> Vec<Channel> {
    field.items().filter_map(|(text, place)| report.take(channel(text, place))).collect()
}

fn channel(text: &str, place: &Place) -> Result<Channel, Problem> {
    let (platform, id) = text.split_once(':').unwrap_or_default();
    let (platform, id) = (platform.trim().to_lowercase(), id.trim());
    let (valid, hint) = match platform.as_str() {
        "slack" => (is_slack_id(id), "give the channel's id, not its name: slack:C024BE91L"),
        "matrix" => {
            (id.len() > 1 && id.starts_with('!'), "give the room's id, not an alias: matrix:!abc:example.org")
        }
        "discord" => {
            (id.parse::<u64>().is_ok(), "give the channel's numeric id: discord:1234567890123456789")
        }
        _ => (false, "write PLATFORM:ID, where the platform is slack, matrix or discord"),
    };
    if !valid {
        return Err(place.problem(format!("`{}` is not a channel", excerpt(text)), hint));
    }
    Ok(Channel { platform: Platform::new(platform), id: id.to_owned() })
}
