//! Events that wait for a routine which has been renamed or removed.

use baton_config::RoutineId;
use baton_kernel::outbox;
use baton_kernel::runtime::EngineTx;
use baton_store::{Decided, Result};

use super::{events, written};

/// Each goes to the routines that listen to its source and have not seen it. The admin is told of the rest.
pub(super) async fn settle(tx: &mut EngineTx, gone: &str) -> Result<()> {
    let (fleet, mut dropped) = (tx.snapshot.fleet.clone(), 0);
    for mut event in tx.waiting_decisions(gone, u32::MAX).await? {
        let (payload, mut heirs) = (tx.payload(event.payload).await?, Vec::new());
        for (id, routine) in
            written(&fleet).filter(|(_, routine)| events::listens_to(&routine.on, &payload.source))
        {
            if !tx.has_decided(&id, payload.id).await? {
                events::offer(tx, id.clone(), routine, &payload).await?;
                heirs.push(id);
            }
        }
        dropped += usize::from(heirs.is_empty());
        event.outcome = Decided::Filtered;
        event.why = if heirs.is_empty() {
            "its routine was removed".to_owned()
        } else {
            format!("it went to {}", heirs.join(", "))
        };
        tx.save_decision(&event).await?;
    }
    let (Ok(RoutineId { bot, .. }), 1..) = (gone.parse(), dropped) else { return Ok(()) };
    let notice = format!(
        "The routine {gone} is no longer in the fleet. Events that waited for it and were dropped: {dropped}."
    );
    let teller =
        Some(&bot).filter(|bot| fleet.bots.contains_key(*bot)).or(fleet.bots.keys().next()).unwrap_or(&bot);
    outbox::to_admin(tx, teller).await?.notice(tx, &notice).await
}
