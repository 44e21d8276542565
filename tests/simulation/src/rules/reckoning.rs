//! What must be so once the faults have stopped and the clock has run on.

use std::collections::BTreeMap;

use baton_protocol::{Money, Time};
use baton_store::{Action, ChargeState, Reader, Source, Store};

use super::books::Books;
use super::{Broken, ensure, posts};
use crate::fleet::{QUIET_ROUTINE, brief};
use crate::outside::parts;
use crate::tally::Group;
use crate::world::{MINUTE, World};

/// Fails with what is still open.
pub async fn is_all_done(world: &World, store: &Store, books: &Books) -> Result<(), Broken> {
    let run = books.open_runs().next().map(|run| (run.id, run.state, run.waiting_for));
    ensure!(Ending, run.is_none(), "a run never ends: {run:?}");
    let task = books.tasks.values().find(|task| task.ended_at.is_none()).map(|task| task.id);
    ensure!(Ending, task.is_none(), "a task never ends: {task:?}");
    let approval = books.approvals.values().find(|it| it.ended_at.is_none()).map(|it| it.id);
    ensure!(Ending, approval.is_none(), "an approval never ends: {approval:?}");
    let is_heard = world.state().chat.accounts.values().all(|link| link.unacknowledged.is_empty());
    ensure!(Stored, is_heard, "an event is never acknowledged");
    let mut reader = store.read().await?;
    ensure!(Ending, reader.count_open_sends().await? == 0, "a message is never sent");
    for routine in ["lead/relay", QUIET_ROUTINE] {
        let is_paused = reader.routine(routine).await?.paused.is_some();
        let is_idle = is_paused || reader.waiting_decisions(routine, 1).await?.is_empty();
        ensure!(Stored, is_idle, "{routine} never takes up an event");
    }
    Ok(())
}

pub async fn reckon(world: &World, store: &Store, books: &Books) -> Result<(), Broken> {
    let mut reader = store.read().await?;
    for run in books.runs.values() {
        ensure!(
            Owner,
            reader.run(run.id).await?.as_ref() == Some(run),
            "run {} changed after its end",
            run.id
        );
    }
    for task in books.tasks.values() {
        let is_same = reader.task(task.id).await?.as_ref() == Some(task);
        ensure!(Ending, is_same, "task {} changed after its end", task.id);
    }
    let builds = world.state().witness.builds.clone();
    for build in builds {
        let relayed = books.said().filter(|it| it.source == Source::Bot).flat_map(|it| it.text.lines());
        let count = relayed.filter(|line| *line == build).count();
        ensure!(Stored, count == 1, "the webhook's {build} was relayed {count} times");
    }
    money(world, &mut reader, books).await?;
    replies(world, &mut reader, books).await
}

async fn money(world: &World, reader: &mut Reader, books: &Books) -> Result<(), Broken> {
    let mut accounts: BTreeMap<String, Money> = BTreeMap::new();
    for run in books.runs.keys() {
        for charge in reader.charges_of(*run).await? {
            let billed = world.state().witness.bills.get(&charge.id).copied();
            let is_right = match charge.state {
                ChargeState::Reserved => false,
                ChargeState::Settled => billed.is_none_or(|billed| billed == charge.amount),
                ChargeState::Estimated => charge.amount > Money::ZERO,
            };
            ensure!(Money, is_right, "run {run} was billed {billed:?}, and is left with {charge:?}");
            for account in charge.accounts {
                *accounts.entry(account).or_default() += charge.amount;
            }
        }
    }
    for (account, total) in accounts {
        let balance = reader.balance(&account).await?;
        let adds_up = (balance.spent, balance.reserved) == (total, Money::ZERO);
        ensure!(Money, adds_up, "the charges come to {total}, and the balance is {balance:?}");
    }
    Ok(())
}

/// Each message is on the platform, unless that refused it or took nothing for a day.
async fn replies(world: &World, reader: &mut Reader, books: &Books) -> Result<(), Broken> {
    let (mut given_up, failed) = (Vec::new(), reader.failed_sends(Time::default(), u32::MAX).await?);
    let state = &mut *world.state();
    for send in &failed {
        let Action::Say { message, .. } = send.action else { continue };
        let message = books.message(message);
        let unsent: Vec<&str> = parts(&message.text).skip(send.part).collect();
        let is_refused = unsent.first().is_some_and(|part| state.chat.refused.contains(*part));
        let is_stale = send.ended_at.is_some_and(|ended| ended.since(message.sent_at) >= 24 * 60 * MINUTE);
        ensure!(OneCopy, is_refused || is_stale, "{:?} is given up for {:?}", message.text, send.problem);
        given_up.extend(unsent);
    }
    for (address, part) in posts::unposted(state, books)? {
        let place = given_up.iter().position(|unsent| *unsent == part);
        ensure!(OneCopy, place.is_some(), "{part:?} never arrived in {}", brief(address));
        place.map(|place| given_up.swap_remove(place));
    }
    for draft in posts::shown(state).filter(|post| post.is_draft()) {
        let address = &draft.delivery.address;
        let is_stranded = failed.iter().any(|send| {
            // Only if what was to find it, take it over or take it down has been given up.
            !matches!(send.action, Action::Say { draft: None, .. })
                && books.addresses.get(&send.thread) == Some(address)
        });
        ensure!(OneCopy, is_stranded, "the draft {} is left standing in {}", draft.id, brief(address));
    }
    for post in &state.chat.posts {
        let was_draft = post.edited || post.deleted;
        state.tally.count(Group::Reached, if was_draft { "draft" } else { "post" });
    }
    Ok(())
}
