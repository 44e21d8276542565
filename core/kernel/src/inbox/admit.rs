//! Whether someone may wake the bots that they addressed.

use std::time::Duration;

use baton_config::Role;
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{Cause, Result};

use super::post::Arrival;
use crate::people;
use crate::runtime::EngineTx;

pub enum Admission {
    Admitted(Vec<(Name, Cause)>),
    /// There is no notice for someone who has been told before.
    Refused {
        outcome: &'static str,
        notice: Option<String>,
    },
}

pub(super) async fn admit(
    tx: &mut EngineTx,
    arrival: &Arrival,
    mut bots: Vec<(Name, Cause)>,
) -> Result<Admission> {
    let Arrival { from, post, .. } = arrival;
    let fleet = tx.snapshot.fleet.clone();
    bots.retain(|(bot, _)| fleet.bots.get(bot).is_some_and(|bot| people::may_talk_to(bot, from.role)));
    if bots.is_empty() {
        let first = tx.mark(&format!("told-closed/{}", from.person), Duration::MAX).await?;
        let notice = format!(
            "This bot works for members only. To be added, ask an admin to list you under `people` in \
             fleet.yaml, with {}: \"{}\".",
            post.address.platform, post.author.id
        );
        return Ok(Admission::Refused { outcome: "refused: a guest", notice: first.then_some(notice) });
    }
    let rate = fleet.limits.guest_rate;
    let since = tx.now() - rate.per;
    if from.role > Role::Guest {
        return Ok(Admission::Admitted(bots));
    }
    // They may be writing in several threads at once.
    tx.lock(&format!("guest/{}", from.person)).await?;
    if tx.triggers_since(&from.person, since).await? >= rate.count {
        let first = tx.mark(&format!("told-rate/{}", from.person), rate.per).await?;
        let notice =
            format!("Guests get {} answers in {}. Please ask again later.", rate.count, text::span(rate.per));
        return Ok(Admission::Refused {
            outcome: "refused: a guest's rate limit",
            notice: first.then_some(notice),
        });
    }
    Ok(Admission::Admitted(bots))
}
