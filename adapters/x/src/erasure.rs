//! X's terms: a copy of a post must be gone within 24 hours of the post's removal.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use baton_protocol::{Address, Event, Time};
use serde::{Deserialize, Serialize};

use crate::adapter::X;
use crate::fees::{READ_POST, Resource};
use crate::held::Held;
use crate::http::Failure;
use crate::{PLATFORM, compliance, state};

const KEY: &str = "sweep";
const HOUR: Duration = Duration::from_secs(3600);
/// Half an hour with the default `poll`. X bills a post once a day, however often it is read.
const POLLS_PER_SWEEP: u32 = 60;
const LONGEST_PAUSE: Duration = HOUR.saturating_mul(3);
/// A copy that X has not vouched for in this long is erased. With the pause, that stays under a day.
const TRUSTED_FOR: Duration = HOUR.saturating_mul(20);
/// Where checking is billed, a copy is erased after this long instead of being paid for forever.
const PAID_FOR: Duration = HOUR.saturating_mul(3 * 24);
/// Of the 100 that X allows, so that little money is set aside at a time.
const IDS_PER_LOOKUP: usize = 25;

#[derive(Default, Serialize, Deserialize)]
struct Sweep {
    tried: Time,
    /// Every post that was held at this time was then still on X.
    verified: Time,
}

pub(crate) async fn keep_sweeping(x: &X) -> Result<Infallible, Failure> {
    let poll = x.api.settings.poll;
    loop {
        tokio::time::sleep(poll.min(HOUR / 2)).await;
        sweep_after(x, poll.saturating_mul(POLLS_PER_SWEEP).min(LONGEST_PAUSE)).await?;
    }
}

/// For a connection that keeps failing before [`keep_sweeping`] gets its turn.
pub(crate) async fn sweep_if_overdue(x: &X) -> Result<(), Failure> {
    sweep_after(x, LONGEST_PAUSE).await
}

/// Sweeps, unless the last sweep was less than `pause` ago.
async fn sweep_after(x: &X, pause: Duration) -> Result<(), Failure> {
    let (host, settings) = (&*x.api.host, &x.api.settings);
    let now = host.now();
    let last: Sweep = state::get(host, KEY).await?.unwrap_or_default();
    if now.since(last.tried) < pause {
        return Ok(());
    }
    let is_expired = |post: &Held| settings.bearer_token.is_none() && now.since(post.since) >= PAID_FOR;
    let (mut erased, held): (Vec<Held>, Vec<Held>) = Held::all(host).await?.into_iter().partition(is_expired);
    let mut removed = HashSet::new();
    let verified = match check(x, &held, &mut removed).await {
        Ok(()) => now,
        Err(failure @ Failure::Host(_)) => return Err(failure),
        Err(failure) => {
            tracing::warn!(account = x.me.username, %failure, "could not check X for deleted posts");
            last.verified
        }
    };
    let is_doubtful = |post: &Held| now.since(post.since.max(verified)) >= TRUSTED_FOR;
    erased.extend(held.into_iter().filter(|post| removed.contains(post.latest()) || is_doubtful(post)));

    let anywhere = Address::channel(PLATFORM, "", "");
    let events =
        erased.iter().map(|post| Event::Deleted { address: anywhere.clone(), post: post.id.as_str().into() });
    let changes = erased.iter().map(Held::forget).chain([state::put(KEY, &Sweep { tried: now, verified })]);
    Ok(host.commit(events.collect(), changes.collect()).await?)
}

/// Adds to `removed` as it goes, so that a check that fails halfway still counts for something.
async fn check(x: &X, held: &[Held], removed: &mut HashSet<String>) -> Result<(), Failure> {
    let ids: Vec<&str> = held.iter().map(Held::latest).collect();
    if let (Some(token), [_, ..]) = (&x.api.settings.bearer_token, ids.as_slice()) {
        removed.extend(compliance::removed(&x.api, token, &ids).await?);
        return Ok(());
    }
    for ids in ids.chunks(IDS_PER_LOOKUP) {
        let most = READ_POST * ids.len() as u64;
        let page = x.api.read(&["tweets"], &[("ids", &ids.join(","))], Resource::Post, most).await?;
        removed.extend(page.errors.into_iter().filter(|it| it.is_removal()).map(|it| it.resource_id));
    }
    Ok(())
}
