//! While an edit rolls out, replicas hold different fleets. One that lacks a new bot would fail its
//! runs, and one that lacks a new routine would drop its timer. So only the replicas with the newest
//! roster take runs, timers and connections. The others still accept messages and finish what they hold.

use std::fmt::Write as _;

use baton_config::{Fleet, On};
use baton_protocol::Time;
use baton_store::Result;
use sha2::{Digest as _, Sha256};

use super::Runtime;
use super::tx::EngineTx;
use crate::clock::Clock;

#[derive(Default)]
pub struct RosterState {
    /// The roster served here, and since when.
    roster: Option<(String, Time)>,
    /// Another replica has a newer one.
    pub behind: bool,
}

/// Whether this process is to take new work.
pub(crate) async fn leads(tx: &mut EngineTx) -> Result<bool> {
    if tx.runtime.draining.is_cancelled() {
        return Ok(false);
    }
    if !tx.runtime.store.is_shared() {
        return Ok(true);
    }
    Ok(tx.newest_roster().await?.is_none_or(|newest| newest == roster(&tx.snapshot.fleet)))
}

/// Tells the others which roster is served here, and says whether it [`leads`].
pub(crate) async fn declare(tx: &mut EngineTx) -> Result<bool> {
    let roster = roster(&tx.snapshot.fleet);
    let since = {
        let known = &mut tx.runtime.local().roster.roster;
        known.take_if(|(known, _)| *known != roster);
        // Like a lease, it is compared between processes, and so is none of the fleet's own times.
        known.get_or_insert_with(|| (roster.clone(), Clock::system().now())).1
    };
    let serves = !tx.runtime.draining.is_cancelled();
    tx.serve_roster(serves.then_some(roster.as_str()), since).await?;
    leads(tx).await
}

pub(crate) fn note(runtime: &Runtime, leads: bool) {
    let behind = !leads && !runtime.draining.is_cancelled();
    let was_behind = std::mem::replace(&mut runtime.local().roster.behind, behind);
    if behind && !was_behind {
        tracing::info!(
            "another replica has newer bots, rooms or routines; this one takes no work until it has too"
        );
    }
}

/// A digest of what the fleet is made of. Instructions, models and limits may differ without harm.
fn roster(fleet: &Fleet) -> String {
    let mut text = String::new();
    for bot in fleet.bots.values() {
        let platforms: Vec<_> = bot.connections.iter().map(|connection| connection.platform()).collect();
        writeln!(text, "bot {} {}", bot.name, serde_json::json!(platforms)).ok();
        for routine in &bot.routines {
            let schedule = match &routine.on {
                On::Schedule(schedule) => Some(schedule),
                _ => None,
            };
            // Sorted, so that replicas of different releases agree.
            let mut schedule = serde_json::json!(schedule);
            schedule.sort_all_objects();
            writeln!(text, "routine {} {schedule}", routine.name).ok();
        }
    }
    for room in fleet.rooms.values() {
        writeln!(text, "room {} {} {}", room.name, room.lead, serde_json::json!(room.bots)).ok();
    }
    hex::encode(Sha256::digest(text))
}
