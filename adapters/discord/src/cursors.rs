//! How far each channel has been read, kept in the connection's private state.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use baton_protocol::{Host, HostError, StateChange, Time};
use serenity::model::id::{ChannelId, MessageId};

use crate::directory::Channel;
use crate::snowflake;

const FLOOR: &str = "floor";
const CURSOR: &str = "cursor/";
const DIRECT: &str = "direct/";

/// Events of different channels overtake each other, by far less than this.
const SLACK: Duration = Duration::from_secs(60);

/// Each method that moves something returns the changes to commit with the events that it covers.
pub(crate) struct Cursors {
    /// Every channel has been read up to this id. It is where a channel without a cursor starts,
    /// so a channel that the bot is let into later does not have its history answered, and the
    /// cursors of quiet threads can be dropped.
    floor: Option<u64>,
    channels: HashMap<ChannelId, u64>,
    /// Discord does not list a bot's DMs.
    direct: BTreeSet<ChannelId>,
}

impl Cursors {
    pub async fn load(host: &dyn Host) -> Result<Self, HostError> {
        let number = |value: &[u8]| str::from_utf8(value).ok()?.parse().ok();
        let channel = |key: &str, prefix| key.strip_prefix(prefix)?.parse().ok();
        let (cursors, direct) = (host.scan(CURSOR).await?, host.scan(DIRECT).await?);
        Ok(Self {
            floor: host.get(FLOOR).await?.as_deref().and_then(number),
            channels: cursors
                .iter()
                .filter_map(|(key, value)| channel(key, CURSOR).zip(number(value)))
                .collect(),
            direct: direct.iter().filter_map(|(key, _)| channel(key, DIRECT)).collect(),
        })
    }

    /// `None` before the very first start.
    pub fn floor(&self) -> Option<u64> {
        self.floor
    }

    pub fn of(&self, channel: ChannelId) -> u64 {
        self.channels.get(&channel).copied().max(self.floor).unwrap_or(0)
    }

    pub fn direct(&self) -> impl Iterator<Item = ChannelId> {
        self.direct.iter().copied()
    }

    pub fn knows_direct(&self, channel: ChannelId) -> bool {
        self.direct.contains(&channel)
    }

    pub fn advance(&mut self, channel: &Channel, to: MessageId) -> Vec<StateChange> {
        let mut changes = Vec::new();
        if channel.is_direct() && self.direct.insert(channel.id) {
            changes.push(keep_direct(channel.id));
        }
        if to.get() > self.of(channel.id) {
            self.channels.insert(channel.id, to.get());
            changes.push(StateChange::put(format!("{CURSOR}{}", channel.id), to.to_string()));
        }
        changes
    }

    /// Notes that nothing is missing, in any channel, up to about `time` by Discord's clock.
    pub fn complete_until(&mut self, time: Time) -> Vec<StateChange> {
        self.raise_floor(snowflake::before(time - SLACK))
    }

    pub fn raise_floor(&mut self, floor: u64) -> Vec<StateChange> {
        if self.floor >= Some(floor) {
            return Vec::new();
        }
        self.floor = Some(floor);
        let passed = self.channels.extract_if(|_, cursor| *cursor <= floor);
        let dropped = passed.map(|(channel, _)| StateChange::delete(format!("{CURSOR}{channel}")));
        dropped.chain([StateChange::put(FLOOR, floor.to_string())]).collect()
    }
}

pub(crate) fn keep_direct(channel: ChannelId) -> StateChange {
    StateChange::put(format!("{DIRECT}{channel}"), "1")
}
