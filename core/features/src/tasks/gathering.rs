//! Endings that come together wake their bot once.

use std::time::Duration;

use baton_kernel::runtime::EngineTx;
use baton_protocol::Time;
use baton_store::{Result, RunState, Task, TaskKind, Wait};

/// How long an ending waits for the next.
const QUIET: Duration = Duration::from_secs(3);
/// However many follow.
const LONGEST: Duration = Duration::from_secs(60);

/// Until when the `untold` endings wait, given all the tasks that the same run gave out. `None`: no longer.
pub(super) async fn until(tx: &mut EngineTx, untold: &[Time], given_out: &[Task]) -> Result<Option<Time>> {
    let (Some(first), Some(last)) = (untold.iter().min(), untold.iter().max()) else { return Ok(None) };
    let due = (*last + QUIET).min(*first + LONGEST);
    for task in given_out.iter().filter(|task| task.ending.is_none()) {
        if due > tx.now() && may_end_soon(tx, task).await? {
            return Ok(Some(due));
        }
    }
    Ok(None)
}

async fn may_end_soon(tx: &mut EngineTx, task: &Task) -> Result<bool> {
    let run = tx.open_run(task.run).await?;
    let is_at_work =
        run.is_some_and(|run| run.state != RunState::Waiting || run.waiting_for.is_some_and(Wait::is_brief));
    Ok(is_at_work || matches!(task.kind, TaskKind::Job | TaskKind::Agent))
}
