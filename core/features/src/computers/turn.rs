//! A file is labelled private when the call that wrote it ends. So calls of places that may not read each other
//! take turns in a workspace: neither sees the other's files before then, nor has its own taken for the other's.

use std::time::Duration;

use baton_kernel::ledger;
use baton_kernel::runtime::Step;
use baton_protocol::Time;
use baton_store::{CutOffCall, InWorkspace, Result, Run, ToolCall, Venue, Wait};

use super::private;

/// The end of the other's call wakes the run. This is only a backstop.
const LOOK_AGAIN: Duration = Duration::from_secs(30);

/// Enters the workspace for this call, or gives the time at which to try again.
pub(crate) async fn take(step: &mut Step<'_>, call: &ToolCall) -> Result<Option<Time>> {
    let Some(computer) = private::computer(step) else { return Ok(None) };
    let (computer, venue) = (computer.name, step.venue());
    step.tx.lock(&lock_name(&computer)).await?;
    let is_in_the_way = |other: &Run| {
        other.id != step.run.id
            && other.progress.in_workspace.as_ref().is_some_and(|theirs| {
                theirs.computer == computer
                    && (is_kept_from(&theirs.venue, &venue) || is_kept_from(&venue, &theirs.venue))
            })
    };
    if step.tx.runs_in_workspaces().await?.iter().any(is_in_the_way) {
        return Ok(Some(step.tx.now() + LOOK_AGAIN));
    }
    step.run.progress.in_workspace =
        Some(InWorkspace { computer, call: call.id.clone(), venue, writes_key: None });
    Ok(None)
}

/// A call that leaves while it has a key was cut off.
pub(super) fn set_writes_key(step: &mut Step<'_>, call: &ToolCall, key: Option<String>) {
    if let Some(inside) = step.run.progress.in_workspace.as_mut().filter(|inside| inside.call == call.id) {
        inside.writes_key = key;
    }
}

pub(super) async fn leave(step: &mut Step<'_>) -> Result<()> {
    let Some(InWorkspace { computer, venue, writes_key, .. }) = step.run.progress.in_workspace.take() else {
        return Ok(());
    };
    step.tx.lock(&lock_name(&computer)).await?;
    if let Some(writes_key) = writes_key {
        step.tx.add_cut_off_call(&CutOffCall { writes_key, computer, venue }).await?;
    }
    ledger::wake(step.tx, Wait::Workspace).await
}

fn is_kept_from(writer: &Venue, reader: &Venue) -> bool {
    writer.audience.is_private() && !reader.shows(&writer.audience)
}

fn lock_name(computer: &str) -> String {
    format!("workspace/{computer}")
}
