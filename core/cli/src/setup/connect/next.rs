//! What is left to do once an account is connected.

use std::path::Path;

use baton_config::{Connection, Fleet, Role, SlackDelivery};
use baton_protocol::Platform;

use super::Folder;
use crate::setup::report::command;

/// An example of an id, and where to find one.
struct Id(&'static str, &'static str);

pub fn explain(connection: &Connection, folder: &Folder, dir: &Path) {
    let bot = &folder.bot;
    let (person, channel, last) = match connection {
        Connection::Slack(slack) => (
            Id("U012AB3CD", "your profile, Copy member ID"),
            Some(Id("C024BE91L", "the foot of the channel's details")),
            match slack.delivery {
                SlackDelivery::SocketMode { .. } => format!("type /invite @{bot} in a channel"),
                SlackDelivery::EventsApi { .. } => {
                    format!(
                        "have Slack verify the request URL, /hooks/slack/{bot}, and type /invite @{bot} in a channel"
                    )
                }
            },
        ),
        Connection::Matrix(matrix) => (
            Id("@you:example.org", "only listed people can invite the bot"),
            Some(Id("!abc:example.org", "the room's settings, Advanced")),
            format!("invite {} to a room or a DM", matrix.user),
        ),
        Connection::Discord(_) => (
            Id("80351110224678912", "with Developer Mode on, Copy User ID"),
            Some(Id("41771983423143937", "Copy Channel ID")),
            "mention the bot".to_owned(),
        ),
        Connection::Email(_) | Connection::Mailbox(_) => {
            (Id("you@example.org", "the address that you write from"), None, format!("write to {bot}"))
        }
        Connection::X(_) => (
            Id("2244994945", "your numeric id, not your handle"),
            None,
            format!("mention the account. For others to be answered, give {bot} `open_to: anyone`"),
        ),
    };
    let platform = connection.platform();
    let fleet = folder.fleet();
    say!("");
    if !fleet.as_ref().is_some_and(|fleet| has_admin(fleet, &platform)) {
        say!("In {}, list yourself as an admin:\n", dir.join("fleet.yaml").display());
        say!("  people:\n    owner: {{ role: admin, {platform}: \"{}\" }}  # {}\n", person.0, person.1);
    }
    if let Some(Id(id, source)) = channel
        && !fleet.is_some_and(|fleet| has_channel(&fleet, &platform))
    {
        say!("To have a room of bots work in a channel, add this to the room under `rooms`:\n");
        say!("  channels: [\"{platform}:{id}\"]  # {source}\n");
    }
    say!("Then run `{}` and {last}.", command("serve", dir));
    say!("A fleet that is running takes up these edits by itself.");
}

fn has_admin(fleet: &Fleet, platform: &Platform) -> bool {
    fleet.people.values().any(|person| person.role == Role::Admin && person.accounts.contains_key(platform))
}

fn has_channel(fleet: &Fleet, platform: &Platform) -> bool {
    fleet.rooms.values().flat_map(|room| &room.channels).any(|channel| channel.platform == *platform)
}
