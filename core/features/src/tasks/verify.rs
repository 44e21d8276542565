//! A finished task's check by its verifier. Whatever keeps the check from being made leaves the
//! result unverified, never passed.

use baton_kernel::runtime::EngineTx;
use baton_ports::content::{Content, Origin};
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{Cause, Grant, Result, Task, TaskEnding, Verdict};

use super::ending::{Telling, end};
use super::owner::{give_files, queue};
use super::{RESULT_BYTES, accepts};

/// The owner has finished with this result.
pub(super) async fn finish(tx: &mut EngineTx, mut task: Task, result: &str) -> Result<()> {
    let Some(verifier) = task.brief.verifier.clone() else {
        return end(tx, task, TaskEnding::Done, result, Telling::Waiter).await;
    };
    task.result = Some(tx.snapshot.scrub(result));
    let fleet = tx.snapshot.fleet.clone();
    if !accepts(&fleet, verifier.as_str(), task.waiter.as_ref()) {
        return judge(tx, task, Verdict::Unverified(format!("{verifier} is not available"))).await;
    }
    if task.owner == baton_store::Owner::Bot(verifier.clone()) {
        return judge(tx, task, Verdict::Unverified(format!("{verifier} did the work itself"))).await;
    }
    let (cause, scope) =
        (Cause::Verify { task: task.id }, format!("verify/{}/{}", task.id, task.earlier_owners.len()));
    let run = queue(tx, &mut task, &verifier, cause, &scope).await?;
    if let Some(unverified) = unfit(&task, &verifier, &run.granted) {
        return judge(tx, task, unverified).await;
    }
    let result = text::clip(task.result.as_deref().unwrap_or_default(), 4 * RESULT_BYTES);
    let brief = Content::from("Check this work. The goal was:")
        .and(super::goal(&task))
        .and("The result:")
        .and(Content::data(Origin::Other(task.owner.to_string()), result));
    tx.add_input(&run, None, Some(brief)).await?;
    give_files(tx, &task, &run).await
}

/// A verifier must hold every outside tool that the work used.
pub(super) fn unfit(task: &Task, verifier: &Name, grant: &Grant) -> Option<Verdict> {
    let lacking: Vec<&str> = task.brief.used.difference(&grant.tools).map(String::as_str).collect();
    let why = format!("the work used {}, which {verifier} does not have", lacking.join(" and "));
    (!lacking.is_empty()).then_some(Verdict::Unverified(why))
}

pub(super) async fn judge(tx: &mut EngineTx, mut task: Task, verdict: Verdict) -> Result<()> {
    let ending = if matches!(verdict, Verdict::Rejected(_)) { TaskEnding::Failed } else { TaskEnding::Done };
    let result = task.result.clone().unwrap_or_default();
    task.verdict = Some(verdict);
    end(tx, task, ending, &result, Telling::Waiter).await
}
