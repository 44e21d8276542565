//! From Discord's messages to Baton's posts. Every account must read a message alike, since only
//! the first copy is stored.

use crate::extras;
use crate::message::{self, Message, User};
use baton_protocol::Extra;
use baton_protocol::{Attachment, Author, Mention, Post, Time};
use serenity::model::Timestamp;

use crate::adapter::Discord;
use crate::directory::{Channel, Role};
use crate::rest::{Failure, unless_refused};
use crate::snowflake;

/// `None` for what Discord itself writes into a channel, such as "a thread was started".
pub(crate) async fn translate(
    discord: &Discord,
    channel: &Channel,
    message: &Message,
) -> Result<Option<Post>, Failure> {
    let Some(mut post) = by_itself(discord, channel, message).await? else { return Ok(None) };
    if let Some(target) = message.replied_to() {
        post.extras.extend(by_itself(discord, channel, &target).await?.as_ref().and_then(Extra::replied_to));
    }
    Ok(Some(post))
}

async fn by_itself(discord: &Discord, channel: &Channel, message: &Message) -> Result<Option<Post>, Failure> {
    if !message.is_written() {
        return Ok(None);
    }
    let roles = match channel.guild_id {
        Some(guild) if message.body.content.contains("<@&") => {
            unless_refused(discord.directory.roles(guild).await)?
        }
        _ => None,
    };
    let channel_name = |id: u64| discord.directory.remembered(id.into())?.name;
    let names = Names {
        users: &message.mentions,
        roles: roles.as_deref().unwrap_or_default(),
        channel: &channel_name,
    };
    let (text, mentions) = names.resolve(&message.body.content);

    let mut author = author(&message.author);
    author.is_bot |= message.webhook_id.is_some();
    let address = discord.directory.address(channel, Some(message.id));
    let sent_at = snowflake::time(message.id.get());
    let mut post = Post::new(message.id.to_string(), address, author, text.trim(), sent_at);
    post.mentions = mentions;
    post.attachments = message.files().map(|file| attachment(message, file)).collect();
    post.extras = extras::of(message);
    post.edited_at = message.edited_timestamp.as_ref().and_then(|time| time.parse().ok());
    post.replies_to = message.replied_to().filter(|_| message.is_reply()).map(|it| it.id.to_string().into());
    post.continues = message.is_reply() || channel.is_thread() && channel.id.get() != message.id.get();
    Ok(Some(post))
}

pub(crate) fn author(user: &User) -> Author {
    let make = if user.bot { Author::bot } else { Author::person };
    make(user.id.to_string(), display_name(user))
}

fn display_name(user: &User) -> &str {
    user.global_name.as_deref().unwrap_or(&user.name)
}

pub(crate) fn time(timestamp: Timestamp) -> Time {
    timestamp.to_string().parse().unwrap_or_default()
}

/// Its URL expires, so the handle names the message, from which a fresh one can be had.
fn attachment(message: &Message, file: &message::Attachment) -> Attachment {
    let media_type = file.content_type.as_deref().and_then(|full| full.split(';').next());
    let handle = format!("{}/{}/{}", message.channel_id, message.id, file.id);
    let mut attachment =
        Attachment::new(&file.filename, media_type.unwrap_or("application/octet-stream"), handle);
    attachment.size = Some(file.size);
    attachment.is_voice = message.is_voice() && message.message_snapshots.is_empty();
    attachment
}

struct Names<'a> {
    /// Those whom Discord says that the message mentions.
    users: &'a [User],
    roles: &'a [Role],
    channel: &'a (dyn Fn(u64) -> Option<String> + Sync),
}

impl Names<'_> {
    /// Writes `<@id>` and its like as they show, and lists who was addressed.
    fn resolve(&self, content: &str) -> (String, Vec<Mention>) {
        let mut mentions = Vec::new();
        let mut pieces = content.split('<');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once('>').and_then(|(tag, rest)| Some((self.tag(tag, &mut mentions)?, rest))) {
                Some((shown, rest)) => text.extend([&shown, rest]),
                None => text.extend(["<", piece]),
            }
        }
        // A reply that pings its target mentions them without a word in the text.
        mentions.extend(self.users.iter().map(|user| Mention::new(user.id.to_string(), display_name(user))));
        let mut seen = std::collections::HashSet::new();
        mentions.retain(|mention| seen.insert(mention.user.clone()));
        (text, mentions)
    }

    fn tag(&self, tag: &str, mentions: &mut Vec<Mention>) -> Option<String> {
        let (sigil, id) = tag.split_at(tag.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let id = id.parse::<u64>().ok().filter(|id| *id != 0)?;
        let (user, label) = match sigil {
            "@" | "@!" => {
                let user = self.users.iter().find(|user| user.id == id)?;
                (Some(user.id), display_name(user))
            }
            // The picker offers a bot and its role under one name, and people take either.
            "@&" => {
                let role = self.roles.iter().find(|role| role.id == id)?;
                (role.tags.as_ref().and_then(|tags| tags.bot_id), role.name.as_str())
            }
            "#" => return Some(format!("#{}", (self.channel)(id)?)),
            emoji => {
                let emoji = emoji.strip_prefix('a').unwrap_or(emoji);
                return (emoji.starts_with(':') && emoji.ends_with(':')).then(|| emoji.to_owned());
            }
        };
        mentions.extend(user.map(|user| Mention::new(user.to_string(), label)));
        Some(format!("@{label}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn tags_read_as_they_show_and_only_real_mentions_count() {
        let users: Vec<User> =
            from_value(json!([{"id": "3", "username": "replied"}, {"id": "1", "username": "ada"}])).unwrap();
        let roles: Vec<Role> = from_value(json!([
            {"id": "7", "name": "scout", "permissions": "0", "tags": {"bot_id": "2"}},
            {"id": "8", "name": "staff", "permissions": "0"},
        ]))
        .unwrap();
        let names = Names { users: &users, roles: &roles, channel: &|_| Some("ops".to_owned()) };
        let (text, mentions) = names.resolve("<@&7> <@!1> <@&8> in <#5> <a:wave:6> <@1> 1 < 2 <@9> <#0>");
        assert_eq!(text, "@scout @ada @staff in #ops :wave: @ada 1 < 2 <@9> <#0>");
        assert_eq!(
            mentions,
            [Mention::new("2", "scout"), Mention::new("1", "ada"), Mention::new("3", "replied")]
        );
    }
}
