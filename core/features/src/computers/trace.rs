//! What a call did on its bot's computer. It is stored in the same transaction as the call's result.

use baton_config::Computer;
use baton_kernel::runtime::Step;
use baton_ports::computer::{Touch, Trace};
use baton_ports::text;
use baton_store::{Result, ToolCall};

use super::away;
use crate::tasks;

/// Of one call. A build may write thousands of files.
const MAX_TOUCHES: usize = 200;
/// PostgreSQL indexes no longer text.
const NAME_BYTES: usize = 2000;

/// True if the call now waits for its computer, and so has no result yet.
pub(super) async fn record(step: &mut Step<'_>, call: &ToolCall, trace: &Trace) -> Result<bool> {
    let (snapshot, bot) = (step.snapshot.clone(), step.run.bot.clone());
    let Some(computer) = snapshot.fleet.computer_of(bot.as_str()) else { return Ok(false) };
    if trace.away {
        return away::begin_waiting(step, call, computer).await.map(|()| true);
    }
    keep(step, computer, trace).await.map(|()| false)
}

pub(super) async fn keep(step: &mut Step<'_>, computer: &Computer, trace: &Trace) -> Result<()> {
    let (snapshot, bot) = (step.snapshot.clone(), step.run.bot.clone());
    for Touch { kind, name } in trace.touched.iter().take(MAX_TOUCHES) {
        // A command can put a secret in a file's name.
        let name = snapshot.scrub(name);
        step.tx.add_touched(&bot, &computer.name, *kind, &text::clip(&name, NAME_BYTES)).await?;
    }
    for Touch { kind, name } in trace.removed.iter().take(MAX_TOUCHES) {
        step.tx.remove_touched(&computer.name, *kind, name).await?;
    }
    if let Some((path, version)) = &trace.seen {
        step.tx.set_seen_version(step.run.conversation, &computer.name, path, version).await?;
    }
    if let Some(mut file) = trace.fetched.clone() {
        if let Ok(text) = str::from_utf8(&file.bytes) {
            file.bytes = snapshot.scrub(text).into();
        }
        let message = tasks::attach(step, &[file]).await?;
        step.run.progress.fetched.extend(message);
    }
    Ok(())
}
