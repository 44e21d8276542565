//! `!status` and `!spend`.

use baton_kernel::api_chat::PLATFORM;
use baton_kernel::ledger::Period;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};
use baton_kernel::{baton, error};
use baton_protocol::Address;

use super::spend::Spend;
use super::status::Status;
use crate::tasks::command;

pub(super) const STATUS: Command = Command::new(
    &["status"],
    10,
    "!status: who is at work here, and how the fleet is doing",
    |tx, given, _| Box::pin(status(tx, given)),
);
pub(super) const SPEND: Command = Command::new(
    &["spend"],
    100,
    "!spend: where the money went today, or this `month`",
    |tx, given, rest| Box::pin(spend(tx, given, rest)),
);

async fn status(tx: &mut EngineTx, given: &CommandContext<'_>) -> error::Result<String> {
    let (snapshot, runtime, thread) = (tx.snapshot.clone(), tx.runtime.clone(), given.thread);
    let mut lines = Vec::new();
    match snapshot.room_at(&thread.address) {
        Some(room) => lines.push(format!("{} holds the baton.", baton::holder(room, thread.owner.as_ref()))),
        None if given.member().is_none() && !snapshot.fleet.rooms.is_empty() => {
            lines.extend(how_to_bind(&thread.address));
        }
        None => {}
    }
    for run in tx.open_runs_in(thread.id).await?.iter().filter(|run| run.parent.is_none()) {
        lines.push(format!("{} is {}.", run.bot, run.doing()));
    }
    lines.extend(command::counts(tx, thread).await?);
    let mut status = Status::read(&runtime, tx).await?;
    if let Some(person) = given.member() {
        status.keep_from_member(person);
    }
    lines.push(status.to_string());
    Ok(lines.join("\n"))
}

/// Inviting a room's bots to a channel does not make it that room's, which is easy to miss.
fn how_to_bind(address: &Address) -> Option<String> {
    let Address { platform, channel, .. } = address;
    (!address.is_direct() && ![PLATFORM, "x"].contains(&platform.as_str())).then(|| {
        format!(
            "This channel has no room, so there is no baton, and a bot joins in only when it is mentioned. \
             To change that, add \"{platform}:{channel}\" to a room's `channels`."
        )
    })
}

async fn spend(tx: &mut EngineTx, given: &CommandContext<'_>, rest: &str) -> error::Result<String> {
    let period = if rest.eq_ignore_ascii_case("month") { Period::Month } else { Period::Day };
    let (fleet, now) = (tx.snapshot.fleet.clone(), tx.now());
    Ok(match given.member() {
        Some(person) => {
            format!("Your own spending. {}", Spend::of_person(&fleet, tx, person, period, now).await?)
        }
        None => Spend::read(&fleet, tx, period, now).await?.to_string(),
    })
}
