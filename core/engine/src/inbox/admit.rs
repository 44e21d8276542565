//! Whether someone may wake the bots that they addressed.

use std::time::Duration;

use baton_config::Role;
use baton_protocol::Name;
use baton_store::{Cause, Result};

use super::Arrival;
use crate::runtime::Work;
use crate::{people, text};

pub(super) enum Admission {
    Admitted(Vec<(Name, Cause)>),
    /// There is no notice for someone who has been told before.
    Refused {
        outcome: &'static str,
        notice: Option<String>,
    },
}

pub(super) async fn admit(
    work: &mut Work,
    arrival: &Arrival,
    mut bots: Vec<(Name, Cause)>,
) -> Result<Admission> {
    let Arrival { from, post, .. } = arrival;
    let fleet = work.crew.fleet.clone();
    bots.retain(|(bot, _)| fleet.bots.get(bot).is_some_and(|bot| people::may_talk_to(bot, from.role)));
    if bots.is_empty() {
        let first = work.mark(&format!("told-closed/{}", from.person), Duration::MAX).await?;
        let notice = format!(
            "This bot works for members only. To be added, ask an admin to list you under `people` in \
             fleet.yaml, with {}: \"{}\".",
            post.address.platform, post.author.id
        );
        return Ok(Admission::Refused { outcome: "refused: a guest", notice: first.then_some(notice) });
    }
    let rate = fleet.limits.guest_rate;
    let since = work.now() - rate.per;
    if from.role == Role::Guest && work.triggers_since(&from.person, since).await? >= rate.count {
        let first = work.mark(&format!("told-rate/{}", from.person), rate.per).await?;
        let notice =
            format!("Guests get {} answers in {}. Please ask again later.", rate.count, text::span(rate.per));
        return Ok(Admission::Refused {
            outcome: "refused: a guest's rate limit",
            notice: first.then_some(notice),
        });
    }
    Ok(Admission::Admitted(bots))
}
