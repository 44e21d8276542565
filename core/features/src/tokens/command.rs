//! `!console`: a link that signs the asker in.

use baton_kernel::error::Result;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};
use baton_ports::text;

use super::LINK_LASTS;

pub(super) const CONSOLE: Command = Command::new(
    &["console"],
    110,
    "!console: in a DM, a link that signs you in to the console",
    |tx, given, _| Box::pin(run(tx, given)),
);

async fn run(tx: &mut EngineTx, given: &CommandContext<'_>) -> Result<String> {
    // In the API, a token could otherwise make a session that outlives it.
    if given.via.is_none() || !given.thread.address.is_direct() {
        return Ok("Send !console in a DM with a bot, or run `baton console`.".to_owned());
    }
    let (link, lasts) = (super::link(tx, given.by.clone()).await?, text::span(LINK_LASTS));
    Ok(format!("This signs you in to the console once, within {lasts}: {link}"))
}
