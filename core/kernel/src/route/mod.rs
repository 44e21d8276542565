//! Decides whom a person's message wakes. Does no I/O.

mod addressing;
mod command_line;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use baton_config::{Fleet, Room};
use baton_protocol::{Mention, Name, UserId};
use baton_store::Cause;

use self::addressing::Addressing;
use crate::baton::holder;

pub use self::command_line::CommandLine;

/// A person's message, and what is known of where it was written.
pub struct Incoming<'a> {
    pub text: &'a str,
    pub mentions: &'a [Mention],
    /// The fleet's accounts on this platform, and whose they are.
    pub accounts: &'a HashMap<UserId, Name>,
    pub place: Place<'a>,
    /// Whether a bot has been involved in this thread.
    pub known: bool,
    pub owner: Option<&'a Name>,
    /// The bot that wrote the post which this one answers.
    pub answers: Option<&'a Name>,
    pub is_command: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// A DM, or a bot's own chat.
    Direct(&'a Name),
    /// With `listens`, a post that names no bot may start a thread.
    Room { room: &'a Room, listens: bool },
    /// A channel that no room is bound to.
    Channel,
}

#[derive(Debug, PartialEq)]
pub enum Route {
    /// In the order in which they answer.
    Wake(Vec<(Name, Cause)>),
    Command(CommandLine),
    Skip(Why),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    Unaddressed,
    OnlyPeople,
}

impl Why {
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Unaddressed => "skipped: it addresses no bot",
            Self::OnlyPeople => "skipped: it mentions only people",
        }
    }
}

pub(crate) fn route(fleet: &Fleet, heard: &Incoming<'_>) -> Route {
    let Addressing { bots, people, rest } = Addressing::of(fleet, heard);
    // In any other channel, `!help` may well be meant for somebody else's bot.
    let meant_for_us = !matches!(heard.place, Place::Channel) || heard.known || !bots.is_empty();
    if let Some(command) = CommandLine::parse(rest, heard.is_command)
        && meant_for_us
    {
        return Route::Command(command);
    }
    match heard.place {
        Place::Direct(bot) => Route::Wake(vec![(heard.answers.unwrap_or(bot).clone(), Cause::Addressed)]),
        Place::Room { room, .. } if !bots.is_empty() => {
            let owner = bots.iter().find(|bot| room.bots.contains(bot)).cloned();
            let cause =
                |bot: &Name| if Some(bot) == owner.as_ref() { Cause::Addressed } else { Cause::AlsoNamed };
            Route::Wake(bots.iter().map(|bot| (bot.clone(), cause(bot))).collect())
        }
        Place::Channel if !bots.is_empty() => {
            Route::Wake(bots.into_iter().map(|bot| (bot, Cause::Addressed)).collect())
        }
        _ if people => Route::Skip(Why::OnlyPeople),
        Place::Room { room, listens } if listens || heard.owner.is_some() => {
            Route::Wake(vec![(holder(room, heard.owner).clone(), Cause::ToOwner)])
        }
        _ => Route::Skip(Why::Unaddressed),
    }
}
