//! Who can read each channel, as its platform last said.

use baton_ports::tool::RunId;
use baton_protocol::{Address, Time};

use super::audiences::{lines, listed};
use crate::sql::{args, record, row_id, word_column};
use crate::{Audience, Change, ConnectionId, Reader, Result, Topic, Tx};

row_id!(ChannelId);

word_column! {
    Readership {
        /// Every member can read it, and no guest.
        Team = "team",
        /// The operator has said that it is the team's.
        Marked = "marked",
        /// Some of the members, and nobody else.
        Members = "members",
        /// Guests too, or nobody knows.
        Mixed = "mixed",
    }
}

record! {
    pub Channel {
        id: ChannelId,
        /// As in [`Audience::Channel`].
        name: String,
        address: Address,
        readership: Readership,
        /// The latest run to want to know who reads it, and the latest for which that was found out.
        wanted: RunId,
        checked: RunId,
        /// When its platform last answered.
        checked_at: Time,
    }
}

pub fn channel_name(address: &Address) -> String {
    format!("{}:{}", address.platform, address.channel)
}

impl Reader {
    pub async fn channel(&mut self, id: ChannelId) -> Result<Option<Channel>> {
        self.first("SELECT * FROM channels WHERE id = $1", args![id]).await
    }

    pub async fn channel_at(&mut self, address: &Address) -> Result<Option<Channel>> {
        self.first("SELECT * FROM channels WHERE name = $1", args![channel_name(address)]).await
    }

    /// Those that a run waits to hear about.
    pub async fn unchecked_channels(
        &mut self,
        connection: &ConnectionId,
        limit: usize,
    ) -> Result<Vec<ChannelId>> {
        let sql = "SELECT id AS value FROM channels WHERE wanted > checked AND connection = $1 LIMIT $2";
        self.all(sql, args![connection, limit]).await
    }

    /// The audiences of the channels that `person` is known to be in.
    pub async fn channels_of(&mut self, person: &str) -> Result<Vec<Audience>> {
        let sql = concat!("SELECT '#' || name AS value FROM channels WHERE ", listed!("$1" in "members"));
        self.all(sql, args![person]).await
    }
}

impl Tx {
    pub async fn open_channel(&mut self, address: &Address) -> Result<Channel> {
        if let Some(channel) = self.channel_at(address).await? {
            return Ok(channel);
        }
        let sql = "INSERT INTO channels (name, address, checked_at) VALUES ($1, $2, 0) RETURNING *";
        self.one(sql, args![channel_name(address), address]).await
    }

    /// Has `connection` ask its platform who reads the channel.
    pub async fn want_readers(&mut self, id: ChannelId, connection: &ConnectionId, run: RunId) -> Result<()> {
        self.changes.push(Change::Fetch);
        let sql = "UPDATE channels SET connection = $2, wanted = $3 WHERE id = $1 AND wanted <= $3";
        self.execute(sql, args![id, connection, run]).await
    }

    /// `members` are those of its readers who are the fleet's members. `None` keeps the ones last found.
    pub async fn save_channel(&mut self, channel: &Channel, members: Option<Vec<String>>) -> Result<()> {
        let Channel { id, name, readership, checked, checked_at, .. } = channel;
        let members = members.map(|members| lines(members.into_iter()));
        self.execute(
            "UPDATE channels SET readership = $2, checked = $3, checked_at = $4, members = COALESCE($5, members)
             WHERE id = $1",
            args![id, readership, checked, checked_at, members],
        )
        .await?;
        if matches!(readership, Readership::Team | Readership::Marked) {
            self.give_to_members(&Audience::Channel(name.clone())).await?;
        }
        Ok(())
    }

    async fn give_to_members(&mut self, channel: &Audience) -> Result<()> {
        let sql = "UPDATE memories SET audience = 'members' WHERE audience = $1 RETURNING id AS value";
        if !self.all::<i64>(sql, args![channel]).await?.is_empty() {
            self.execute("UPDATE revisions SET audience = 'members' WHERE audience = $1", args![channel])
                .await?;
            self.touch(Topic::Memory);
        }
        self.execute("DELETE FROM private_files WHERE audience = $1", args![channel]).await
    }
}
