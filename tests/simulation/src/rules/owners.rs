//! Runs take turns, a thread has one owner, and a task has one run at work on it.

use std::collections::{BTreeMap, BTreeSet};

use baton_store::{Cause, Reader, Run, RunState};

use super::books::{Books, News};
use super::{Broken, ensure};
use crate::fleet::MAX_HANDOFFS;

pub async fn check(reader: &mut Reader, books: &Books, news: &News) -> Result<(), Broken> {
    let mut lanes: BTreeMap<String, Vec<&Run>> = BTreeMap::new();
    let mut conversations = BTreeSet::new();
    for run in books.open_runs() {
        let in_room = ["C", "team"].contains(&books.addresses[&run.thread].channel.as_str());
        let lane = match run.cause {
            Cause::Task { task } | Cause::Verify { task } => {
                let task = &books.tasks[&task];
                let is_its = task.ending.is_none() && task.run == Some(run.id);
                ensure!(
                    Owner,
                    is_its,
                    "run {} works on task {}, which is no longer its own",
                    run.id,
                    task.id
                );
                format!("task {}", task.id)
            }
            Cause::Routine { .. } => format!("routine {:?}", books.triggers[&run.trigger_id].routine),
            Cause::Compact | Cause::Warm => format!("upkeep of conversation {}", run.conversation),
            _ if in_room => format!("thread {}", run.thread),
            // A bot's guests and its members have a conversation each, and take turns all the same.
            _ => format!("{} of {} in thread {}", run.lane, run.bot, run.thread),
        };
        let is_alone = run.state == RunState::Behind
            || run.cause.is_maintenance()
            || conversations.insert(run.conversation);
        ensure!(Owner, is_alone, "two runs have their turn in conversation {}", run.conversation);
        lanes.entry(lane).or_default().push(run);

        let holds_baton = matches!(run.cause, Cause::Addressed | Cause::ToOwner | Cause::Handoff { .. });
        if in_room && holds_baton && run.progress.begun {
            let owner = reader.thread(run.thread).await?.owner;
            let owns = owner.as_ref() == Some(&run.bot);
            ensure!(Owner, owns, "run {} of {} goes on, and {owner:?} has the baton", run.id, run.bot);
        }
    }
    for (lane, runs) in lanes {
        let at_work = runs.iter().filter(|run| run.state != RunState::Behind).count();
        let ids: Vec<i64> = runs.iter().map(|run| run.id.0).collect();
        ensure!(Owner, at_work == 1, "in {lane}, {at_work} of the runs {ids:?} have their turn");
    }

    let is_handoff = |run: &&Run| matches!(run.cause, Cause::Handoff { .. });
    for trigger in news.begun_runs.iter().filter(is_handoff).map(|run| run.trigger_id) {
        let handoffs = books.runs.values().filter(is_handoff).filter(|run| run.trigger_id == trigger).count();
        ensure!(Owner, handoffs <= MAX_HANDOFFS as usize, "trigger {trigger} has had {handoffs} handoffs");
    }
    Ok(())
}
