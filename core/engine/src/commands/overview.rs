//! `!status` and `!spend`.

use baton_protocol::Address;
use baton_store::Result;

use super::{Given, tasks};
use crate::api::{self, PLATFORM, Spend, Status};
use crate::budget::Period;
use crate::route;
use crate::runtime::Work;

pub(super) async fn status(work: &mut Work, given: &Given<'_>) -> Result<String> {
    let (crew, runtime, thread) = (work.crew.clone(), work.runtime.clone(), given.thread);
    let mut lines = Vec::new();
    match crew.room_at(&thread.address) {
        Some(room) => lines.push(format!("{} holds the baton.", route::holder(room, thread.owner.as_ref()))),
        None if given.member().is_none() && !crew.fleet.rooms.is_empty() => {
            lines.extend(how_to_bind(&thread.address));
        }
        None => {}
    }
    for run in work.open_runs_in(thread.id).await?.iter().filter(|run| run.parent.is_none()) {
        lines.push(format!("{} is {}.", run.bot, api::doing(run)));
    }
    lines.extend(tasks::counts(work, thread).await?);
    let mut status = Status::read(&runtime, work).await?;
    if given.member().is_some() {
        status.keep_from_members();
    }
    lines.push(status.to_string());
    Ok(lines.join("\n"))
}

/// Inviting a room's bots to a channel does not make it that room's, which is easy to miss.
fn how_to_bind(address: &Address) -> Option<String> {
    let Address { platform, channel, .. } = address;
    (!address.is_direct() && ![PLATFORM, "x"].contains(&platform.as_str())).then(|| {
        format!(
            "This channel has no room, so there is no baton, and a bot answers only when it is mentioned. \
             To change that, add \"{platform}:{channel}\" to a room's `channels`."
        )
    })
}

pub(super) async fn spend(work: &mut Work, given: &Given<'_>, period: Period) -> Result<String> {
    let (fleet, now) = (work.crew.fleet.clone(), work.now());
    Ok(match given.member() {
        Some(person) => {
            format!("Your own spending. {}", Spend::of_person(&fleet, work, person, period, now).await?)
        }
        None => Spend::read(&fleet, work, period, now).await?.to_string(),
    })
}
