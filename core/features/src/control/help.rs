//! `!help`, put together from every feature's commands.

use baton_config::Role;
use baton_kernel::error;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};

const FOR_GUESTS: &str = "!stop: stop what you asked for\n!help: this list";
pub(super) const HELP: Command = Command {
    for_guests: true,
    is_talk: |_| true,
    ..Command::new(&["help"], u8::MAX, "!help: this list", |tx, given, _| Box::pin(help(tx, given)))
};

async fn help(tx: &mut EngineTx, given: &CommandContext<'_>) -> error::Result<String> {
    if given.by.role == Role::Guest {
        return Ok(FOR_GUESTS.to_owned());
    }
    let mut lines: Vec<_> = tx.snapshot.commands().filter_map(|command| command.help).collect();
    lines.sort_unstable();
    let list = Vec::from_iter(lines.into_iter().map(|(_, line)| line)).join("\n");
    let Some(room) = tx.snapshot.room_at(&given.thread.address) else { return Ok(list) };
    let bots: Vec<&str> = room.bots.iter().map(|bot| bot.as_str()).collect();
    Ok(format!("In this room: {}. Start with `name:` or say @name to pick one.\n{list}", bots.join(", ")))
}
