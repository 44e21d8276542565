//! The servers that the bot is in, and what it may do in each of their channels.

use serde::Deserialize;
use serenity::model::Permissions;
use serenity::model::channel::{ChannelType, PermissionOverwriteType};
use serenity::model::id::{GuildId, RoleId, UserId};

use crate::directory::{Channel, Role};
use crate::rest::{Failure, Rest, unless_refused};

const PAGE: usize = 200;

pub(crate) struct Guild {
    pub id: GuildId,
    pub name: String,
    /// Also those that the bot cannot see. Without threads and categories.
    pub channels: Vec<Channel>,
    /// Before any channel's overwrites.
    pub permissions: Permissions,
    me: UserId,
    my_roles: Vec<RoleId>,
}

#[derive(Deserialize)]
struct Listed {
    id: GuildId,
    name: String,
}

#[derive(Deserialize)]
struct Member {
    roles: Vec<RoleId>,
}

impl Guild {
    pub async fn all(rest: &Rest, me: UserId) -> Result<Vec<Self>, Failure> {
        let mut guilds = Vec::new();
        let mut after = 0;
        loop {
            let query = [("after", &*after.to_string()), ("limit", &*PAGE.to_string())];
            let page: Vec<Listed> = rest.get("users/@me/guilds", &query).await?;
            let next = page.iter().map(|guild| guild.id.get()).max().filter(|_| page.len() >= PAGE);
            for listed in page {
                guilds.extend(unless_refused(Self::load(rest, me, listed).await)?);
            }
            match next {
                Some(next) if next > after => after = next,
                _ => return Ok(guilds),
            }
        }
    }

    async fn load(rest: &Rest, me: UserId, Listed { id, name }: Listed) -> Result<Self, Failure> {
        let member: Member = rest.get(&format!("guilds/{id}/members/{me}"), &[]).await?;
        let roles: Vec<Role> = rest.get(&format!("guilds/{id}/roles"), &[]).await?;
        let mut channels: Vec<Channel> = rest.get(&format!("guilds/{id}/channels"), &[]).await?;
        channels.retain(|channel| channel.kind != ChannelType::Category);

        let mine = roles.iter().filter(|role| role.id == everyone(id) || member.roles.contains(&role.id));
        let granted = mine.fold(Permissions::empty(), |granted, role| granted | role.permissions);
        let permissions =
            if granted.contains(Permissions::ADMINISTRATOR) { Permissions::all() } else { granted };
        Ok(Self { id, name, channels, permissions, me, my_roles: member.roles })
    }

    /// Overwrites apply in three rounds: everyone's, the roles' taken together, the member's own.
    pub fn permissions_in(&self, channel: &Channel) -> Permissions {
        if self.permissions.administrator() {
            return self.permissions;
        }
        let round_of = |kind| match kind {
            PermissionOverwriteType::Role(role) if role == everyone(self.id) => Some(0),
            PermissionOverwriteType::Role(role) if self.my_roles.contains(&role) => Some(1),
            PermissionOverwriteType::Member(user) if user == self.me => Some(2),
            _ => None,
        };
        (0..3).fold(self.permissions, |held, round| {
            let overwrites = channel.permission_overwrites.iter().filter(|o| round_of(o.kind) == Some(round));
            let left = overwrites.clone().fold(held, |held, overwrite| held - overwrite.deny);
            overwrites.fold(left, |held, overwrite| held | overwrite.allow)
        })
    }
}

/// The role that all members have takes the server's id.
fn everyone(guild: GuildId) -> RoleId {
    RoleId::new(guild.get())
}
