//! Rations new gateway sessions. Discord resets the token of a bot that starts over 1,000 in a day,
//! which a crash loop would, so the count is kept in the store.

use std::time::Duration;

use baton_protocol::{AdapterError, StateChange, Time};
use serenity::model::gateway::BotGateway;

use crate::adapter::Discord;

const KEY: &str = "identify";
/// This many may follow each other without a pause.
const BURST: u32 = 20;
/// Then one more is earned this often: at most 740 a day.
const EVERY: Duration = Duration::from_secs(120);
/// Left for whatever else uses the token, by Discord's own count.
const RESERVE: u64 = 20;

/// The gateway's URL, once a new session may be started.
pub(crate) async fn gateway_url(discord: &Discord) -> Result<String, AdapterError> {
    next_debt(discord).await?;
    let gateway: BotGateway = discord.rest.get("gateway/bot", &[]).await?;
    let limit = gateway.session_start_limit;
    if limit.remaining <= RESERVE {
        return Err(AdapterError::RateLimited(Duration::from_millis(limit.reset_after)));
    }
    Ok(gateway.url)
}

/// Counts an Identify. Call it before sending one, so that a crash cannot leave it uncounted.
pub(crate) async fn spend(discord: &Discord) -> Result<(), AdapterError> {
    let paid_off = next_debt(discord).await?;
    Ok(discord.host.commit(Vec::new(), vec![StateChange::put(KEY, paid_off.millis().to_string())]).await?)
}

async fn next_debt(discord: &Discord) -> Result<Time, AdapterError> {
    let stored = discord.host.get(KEY).await?;
    let paid_off = stored.and_then(|value| serde_json::from_slice(&value).ok()).unwrap_or_default();
    borrow(paid_off, discord.host.now()).map_err(AdapterError::RateLimited)
}

/// Given when the earlier sessions will be paid off: that time with one more, or the wait for it.
fn borrow(paid_off: Time, now: Time) -> Result<Time, Duration> {
    let debt = paid_off.since(now) + EVERY;
    match debt.saturating_sub(EVERY * BURST) {
        Duration::ZERO => Ok(now + debt),
        wait => Err(wait),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_of_crashing_every_second_keeps_the_token() {
        let mut paid_off = Time::default();
        let seconds = (0..86_400).filter(|second| {
            borrow(paid_off, Time::from_millis(second * 1000)).map(|later| paid_off = later).is_ok()
        });
        let seconds: Vec<i64> = seconds.collect();
        assert_eq!(seconds[19..21], [19, 120]);
        assert_eq!(seconds.len(), 739);
    }
}
