//! A job's turn on its bot's screen. Waiting for it, or for a person, holds no worker.

use std::time::Duration;

use baton_kernel::outbox;
use baton_kernel::runtime::{Clearance, EngineTx, Permit, Recipient, Step};
use baton_ports::text;
use baton_protocol::{Name, Time};
use baton_store::{HandOver, Reader, Result, RunId, Screen, ToolCall, Wait};
use rand::distr::{Alphanumeric, SampleString as _};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::LINK_PATH;
use crate::secrets::ask;

const TURN_WAIT: Duration = Duration::from_secs(15 * 60);
const HAND_OVER_WAIT: Duration = Duration::from_secs(30 * 60);
/// 190 bits.
const TOKEN_CHARS: usize = 32;

/// The last word on a call to the browser, once the gate has let it through.
pub(super) async fn clear(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    call: &ToolCall,
    arguments: &Value,
) -> Result<Clearance> {
    if permit.kind.recipient != Recipient::Parent && needs_eyes(arguments) {
        let instead =
            if permit.grant.tools.contains("delegate") { ", or delegate this step to one" } else { "" };
        let refusal =
            format!("Not run: only a helper can use screenshots and coordinates. Use refs{instead}.");
        return Ok(Clearance::Refused(refusal));
    }
    // `current` reads from the stored run which of its calls are open.
    step.tx.save_run(&step.run).await?;
    let now = step.tx.now();
    let mut screen = current(step.tx, &step.run.bot, now).await?;
    if let Some(hand_over) = screen.hand_over.as_ref()
        && screen.run == Some(step.run.id)
    {
        return Ok(match hand_over.done {
            // The tool answers with the page as the person left it.
            true => Clearance::Go,
            false if now < screen.expires_at => Clearance::Wait(Wait::HandOver, screen.expires_at),
            false => Clearance::Refused(
                "Nobody finished in time, and the link has expired. Say what is left undone.".to_owned(),
            ),
        });
    }
    if let Some(holder) = holder(step, &screen).await? {
        let progress = &mut step.run.progress;
        let waiting = progress.screen_wait.filter(|(reply, _)| *reply == progress.steps);
        let (_, deadline) =
            *progress.screen_wait.insert(waiting.unwrap_or((progress.steps, now + TURN_WAIT)));
        if now < deadline {
            let look_again = if screen.driver.is_some() { deadline.min(screen.expires_at) } else { deadline };
            return Ok(Clearance::Wait(Wait::Screen, look_again));
        }
        return Ok(Clearance::Refused(format!(
            "Not run: {holder} has kept your screen for {}.",
            text::span(TURN_WAIT)
        )));
    }
    step.run.progress.screen_wait = None;
    let is_new = screen.run.replace(step.run.id) != Some(step.run.id);
    if arguments["action"] == "hand_over" {
        return hand_over(step, screen, call, arguments["text"].as_str().unwrap_or_default()).await;
    }
    if is_new {
        step.tx.save_screen(&screen).await?;
    }
    Ok(Clearance::Go)
}

fn needs_eyes(arguments: &Value) -> bool {
    let has_ref = !arguments["ref"].is_null() && arguments["ref"] != "";
    arguments["action"] == "screenshot"
        || (["click", "drag"].iter().any(|action| arguments["action"] == *action)
            && !has_ref
            && !arguments["x"].is_null())
}

/// Who is in the run's way. A run gives way to the work that it gave out, or each would wait for the other.
async fn holder(step: &mut Step<'_>, screen: &Screen) -> Result<Option<&'static str>> {
    if screen.driver.is_some() || screen.hand_over.is_some() {
        return Ok(Some("a person"));
    }
    let Some(held_by) = screen.run.filter(|run| *run != step.run.id) else { return Ok(None) };
    let mut above = step.run.parent;
    while let Some(run) = above.filter(|run| *run != held_by) {
        above = step.tx.run(run).await?.and_then(|run| run.parent);
    }
    Ok(above.is_none().then_some("another job"))
}

async fn hand_over(
    step: &mut Step<'_>,
    mut screen: Screen,
    call: &ToolCall,
    reason: &str,
) -> Result<Clearance> {
    let (bot, reason) = (step.run.bot.clone(), text::line(&step.snapshot.scrub(reason), 300));
    if reason.is_empty() {
        return Ok(Clearance::Refused("Not run: say in `text` what the person is to do.".to_owned()));
    }
    // Whoever has the link has the computer's logins, so it is never posted where others read.
    let (recipient, there) = match ask::with_requester(step).await? {
        Some(there) => (step.trigger.requester.name.clone(), there),
        None => ("An admin".to_owned(), outbox::to_admin(step.tx, &bot).await?),
    };
    let token = Alphanumeric.sample_string(&mut rand::rng(), TOKEN_CHARS);
    let link = step.tx.runtime.link(&format!("{LINK_PATH}#{token}"));
    let notice = format!(
        "{bot} needs you in its {}: {reason}\nOpen this within {}, and press Done when you have finished.\n{link}",
        call.name,
        text::span(HAND_OVER_WAIT)
    );
    let is_elsewhere = there.place().0.id != step.thread.id;
    there.answering(step.trigger.id).notice(step.tx, &notice).await?;
    if is_elsewhere && step.trigger.routine.is_none() {
        step.notice(&format!(
            "{bot} waits for help in its {}. {recipient} was sent a link in private.",
            call.name
        ))
        .await?;
    }
    step.tx.audit("screen.handed_over", bot.as_str(), bot.as_str(), &reason).await?;
    let call = (call.id.clone(), step.run.progress.steps);
    screen.hand_over = Some(HandOver { call, reason, digest: digest(&token), claim: None, done: false });
    screen.expires_at = step.tx.now() + HAND_OVER_WAIT;
    step.tx.save_screen(&screen).await?;
    Ok(Clearance::Wait(Wait::HandOver, screen.expires_at))
}

/// A run that ends lets go of its screen.
pub(super) async fn release(tx: &mut EngineTx, bot: &Name, run: RunId) -> Result<()> {
    let screen = tx.screen(bot).await?;
    if screen.run != Some(run) {
        return Ok(());
    }
    // Someone who came because the run asked has no more business there.
    let driver = if screen.hand_over.is_none() { screen.driver.clone() } else { None };
    pass_on(tx, &Screen { run: None, hand_over: None, driver, ..screen }).await
}

/// Saves a screen that someone has let go of, and has those who wait on it look again.
pub async fn pass_on(tx: &mut EngineTx, screen: &Screen) -> Result<()> {
    tx.save_screen(screen).await?;
    for wait in [Wait::HandOver, Wait::Screen] {
        for run in tx.runs_waiting_for(wait).await?.iter().filter(|run| run.bot == screen.bot) {
            tx.wake_run(run.id).await?;
        }
    }
    Ok(())
}

/// A screen without what has lapsed: a driver who has gone quiet, and a hand-over whose call has its result.
pub async fn current(reader: &mut Reader, bot: &Name, now: Time) -> Result<Screen> {
    let mut screen = reader.screen(bot).await?;
    let run = reader.open_run(screen.run).await?;
    screen.run = run.as_ref().map(|run| run.id);
    screen.hand_over = screen.hand_over.filter(|HandOver { call: (id, steps), .. }| {
        run.is_some_and(|run| {
            run.progress.steps == *steps && run.progress.calls.iter().any(|call| call.id == *id)
        })
    });
    if now >= screen.expires_at {
        (screen.driver, screen.recording) = (None, false);
    }
    Ok(screen)
}

pub fn digest(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
