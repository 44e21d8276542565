//! An approval's life: asked once, ended once, and good only for what it showed.

use super::allowance;
use baton_config::{Fleet, Role};
use baton_kernel::api_chat::PLATFORM;
use baton_kernel::error::{self, Error};
use baton_kernel::outbox::{self, ReplyTo};
use baton_kernel::people;
use baton_kernel::runtime::{EngineTx, Step, StepExit};
use baton_ports::text;
use baton_protocol::Time;
use baton_store::{
    Approval, ApprovalId, ApprovalState, NewApproval, Question, Requester, Result, ToolCall, Wait,
};
use baton_store::{Span, Subject};
use serde_json::Value;

use super::question;
use crate::tasks;

const NOTE_CHARS: usize = 500;

pub enum Answer {
    /// By this person.
    Yes(String),
    /// The call's result.
    No(String),
    NotYet(Time),
}

/// What a built-in tool wants a yes to, whatever the rules say.
pub struct Ask {
    /// Completes "because".
    pub reason: String,
    /// Shown in place of the arguments. If it changes, the person is asked again.
    pub shown: String,
    /// Else approvers give it.
    pub admins_only: bool,
    /// Whoever approves it may rewrite `shown`.
    pub is_draft: bool,
}

pub struct Consent {
    pub by: String,
    /// What they made of a draft.
    pub edited: Option<String>,
}

/// Gives who approved, or the refusal that is to be the call's result. Until then the run waits,
/// and the tool is run again from its start when it wakes: so it must change nothing before this.
pub(crate) async fn consent(
    step: &mut Step<'_>,
    call: &ToolCall,
    wanted: Ask,
) -> Result<Result<Consent, String>, StepExit> {
    let Ask { reason, shown, admins_only, is_draft } = wanted;
    let question = Question {
        tool: call.name.clone(),
        arguments: serde_json::from_str(&call.arguments).unwrap_or(Value::Null),
        reasons: vec![reason],
        shown: Some(step.snapshot.scrub(&shown)),
        admins_only,
        is_draft,
        ..Question::default()
    };
    match ask(step, &consent_key(&call.id), question).await? {
        Answer::Yes(by) => {
            let edited =
                asked(step, &consent_key(&call.id)).await?.and_then(|approval| approval.question.edited);
            Ok(Ok(Consent { by, edited }))
        }
        Answer::No(refusal) => Ok(Err(refusal)),
        Answer::NotYet(deadline) => Err(StepExit::Wait(Wait::Approval, deadline)),
    }
}

fn consent_key(call: &str) -> String {
    format!("{call} consent")
}

pub(super) async fn ask(step: &mut Step<'_>, key: &str, mut question: Question) -> Result<Answer> {
    // The model does not get to choose what an approver reads first, or what the audit log cuts off.
    question.arguments.sort_all_objects();
    if let Some(refusal) = refusal(step, key).await? {
        return Ok(Answer::No(refusal));
    }
    match asked(step, key).await?.filter(|asked| covers(&asked.question, &question)) {
        Some(Approval { state: ApprovalState::Approved, decided_by, .. }) => {
            return Ok(Answer::Yes(decided_by.unwrap_or_default()));
        }
        Some(Approval { state: ApprovalState::Pending, deadline, .. }) => {
            return Ok(Answer::NotYet(deadline));
        }
        _ => withdraw(step, key, "it has to be asked again").await?,
    }
    question.outside = step.label().await?.outside.or(question.outside);
    let latest = step.tx.now() + step.snapshot.fleet.limits.approval_deadline;
    let deadline = tasks::own_task(step).map_or(latest, |task| task.deadline.min(latest));
    let (here, requester) = (step.reply_to().await?, step.trigger.requester.clone());
    let address = &step.thread.address;
    let private = address.is_direct() || address.platform == PLATFORM || step.capabilities.one_reply;
    let (fleet, admins_only) = (step.snapshot.fleet.clone(), question.admins_only);
    let approvers = people::approvers(&fleet, admins_only);
    let is_decided_here = if step.trigger.routine.is_some() && requester == people::admin() {
        here.people().iter().any(|person| approvers.contains(person))
    } else {
        is_entitled(&fleet, &requester, admins_only)
    };
    let (here, elsewhere) = match (is_decided_here, private) {
        (true, _) => (here, None),
        (false, true) => (here, Some(outbox::to_approver(step.tx, &step.run.bot, admins_only).await?)),
        (false, false) => (here.for_people(approvers), None),
    };
    let there = elsewhere.as_ref().unwrap_or(&here);
    let (run, bot, thread) = (step.run.id, &step.run.bot, there.place().0.id);
    let new = NewApproval { run, bot, requester: &requester, thread, question: &question, deadline };
    let approval = step.tx.add_approval(new).await?;
    let speech = question::speech(&asker(step), &approval, deadline.since(step.tx.now()));
    let message = there.ask(step.tx, speech).await?;
    step.tx.ask_approval_in(approval.id, message).await?;
    if elsewhere.is_some() {
        let notice =
            format!("{} needs approval to use {}, and has asked for it.", asker(step), question.tool);
        here.notice(step.tx, &notice).await?;
    }
    audit(step.tx, &approval, "asked", step.run.bot.as_str()).await?;
    step.run.progress.gate.approvals.insert(key.to_owned(), approval.id);
    Ok(Answer::NotYet(deadline))
}

async fn asked(step: &mut Step<'_>, key: &str) -> Result<Option<Approval>> {
    match step.run.progress.gate.approvals.get(key) {
        Some(id) => step.tx.approval(*id).await,
        None => Ok(None),
    }
}

/// What a person has said yes to for this one call.
pub(super) async fn approved(step: &mut Step<'_>, call: &str) -> Result<Vec<Subject>> {
    let approved = asked(step, call).await?.filter(|asked| asked.state == ApprovalState::Approved);
    Ok(approved.map(|approval| approval.question.subjects).unwrap_or_default())
}

/// Whether a yes to `asked` is a yes to `now`. It is not if a hold has come since.
fn covers(asked: &Question, now: &Question) -> bool {
    (&asked.tool, &asked.arguments, &asked.computer, &asked.shown)
        == (&now.tool, &now.arguments, &now.computer, &now.shown)
        && now.holds.iter().all(|hold| asked.holds.contains(hold))
}

pub(super) async fn refusal(step: &mut Step<'_>, key: &str) -> Result<Option<String>> {
    let Some(Approval { state, decided_by, note, .. }) = asked(step, key).await? else { return Ok(None) };
    let note = note.map(|note| format!(" They said: {note}")).unwrap_or_default();
    Ok(match state {
        ApprovalState::Denied => Some(format!(
            "Not run: {} denied it. Do not try to get round that.{note}",
            decided_by.unwrap_or_default()
        )),
        ApprovalState::Expired => Some("Not run: nobody approved it before its deadline.".to_owned()),
        _ => None,
    })
}

pub(super) fn asker(step: &Step<'_>) -> String {
    match tasks::own_task(step) {
        Some(task) if task.kind == baton_store::TaskKind::Agent => {
            format!("{} (task {})", task.owner, task.id)
        }
        Some(task) => format!("{} (task {})", step.run.bot, task.id),
        None => step.run.bot.to_string(),
    }
}

pub(super) async fn withdraw(step: &mut Step<'_>, key: &str, why: &str) -> Result<()> {
    let Some(id) = step.run.progress.gate.approvals.remove(key) else { return Ok(()) };
    end_unanswered(step.tx, id, ApprovalState::Withdrawn, &format!("is withdrawn: {why}")).await
}

/// A call that has its result needs nothing more, and its id may be used again.
pub(super) async fn forget(step: &mut Step<'_>, call: &str) -> Result<()> {
    let gate = &mut step.run.progress.gate;
    gate.reviews.remove(call);
    gate.previews.remove(call);
    gate.hopped.retain(|id| id != call);
    for key in [call.to_owned(), consent_key(call)] {
        withdraw(step, &key, "its call will not be made").await?;
    }
    Ok(())
}

pub(super) async fn withdraw_all(step: &mut Step<'_>) -> Result<()> {
    for key in step.run.progress.gate.approvals.clone().keys() {
        withdraw(step, key, "its run has ended").await?;
    }
    Ok(())
}

pub(super) async fn expire(tx: &mut EngineTx, id: ApprovalId) -> Result<()> {
    end_unanswered(tx, id, ApprovalState::Expired, "was not given in time, so the call is refused").await
}

async fn end_unanswered(tx: &mut EngineTx, id: ApprovalId, state: ApprovalState, told: &str) -> Result<()> {
    let Some(approval) = tx.end_approval(id, state, None, None).await? else { return Ok(()) };
    audit(tx, &approval, state.word(), "baton").await?;
    tx.wake_run(approval.run).await?;
    notify(tx, &approval, &format!("Approval {id} {told}.")).await
}

/// Says something where the approval was asked.
pub async fn notify(tx: &mut EngineTx, approval: &Approval, notice: &str) -> Result<()> {
    let Some(run) = tx.run(approval.run).await? else { return Ok(()) };
    let (trigger, thread) = (tx.trigger(run.trigger_id).await?, tx.thread(approval.thread).await?);
    let there = if thread.id == run.thread {
        ReplyTo::trigger(tx, &trigger, thread).await?
    } else {
        outbox::to_approver(tx, &run.bot, approval.question.admins_only).await?
    };
    let there = if approval.state == ApprovalState::Expired { there.as_news() } else { there.quietly() };
    there.notice(tx, notice).await
}

/// Whether `who` may approve, or release a hold. The admin's token always may.
pub fn is_entitled(fleet: &Fleet, who: &Requester, admins_only: bool) -> bool {
    let role = people::role_now(fleet, who);
    if admins_only || fleet.approvers.is_empty() || people::is_operator(who) {
        return role == Role::Admin;
    }
    role > Role::Guest && fleet.approvers.contains(&who.person)
}

/// Completes "only".
pub(super) fn entitled(fleet: &Fleet, admins_only: bool) -> String {
    if admins_only || fleet.approvers.is_empty() {
        "an admin".to_owned()
    } else {
        fleet.approvers.join(" or ")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    /// For as long as the question proposed, unless this says otherwise.
    Yes(Option<Span>),
    No,
}

/// Puts `text` in the place of a pending draft. It leaves a refusal to the yes that must follow.
pub async fn edit(tx: &mut EngineTx, who: &Requester, id: ApprovalId, text: &str) -> error::Result<()> {
    let found = tx.approval(id).await?;
    let may_edit = |it: &Approval| {
        it.ended_at.is_none()
            && is_entitled(&tx.snapshot.fleet, who, it.question.admins_only)
            && tx.now() < it.deadline
    };
    let Some(Approval { question, .. }) = found.filter(may_edit) else { return Ok(()) };
    if !question.is_draft || text.trim().is_empty() {
        return Err(Error::invalid("text", "can only replace a draft, and must not be empty"));
    }
    let edited = Some(tx.snapshot.scrub(text.trim())).filter(|text| Some(text) != question.shown.as_ref());
    Ok(tx.save_question(id, &Question { edited, ..question }).await?)
}

/// Whoever asked for the work may also say no.
pub async fn decide(
    tx: &mut EngineTx,
    who: &Requester,
    id: ApprovalId,
    decision: Decision,
    note: &str,
) -> error::Result<Approval> {
    let yes = decision != Decision::No;
    let approval = tx.approval(id).await?;
    let approval = approval
        .ok_or_else(|| Error::NotFound { field: "id", problem: format!("There is no approval {id}") })?;
    let (fleet, admins_only) = (tx.snapshot.fleet.clone(), approval.question.admins_only);
    if !is_entitled(&fleet, who, admins_only) && (yes || approval.requester.person != who.person) {
        return Err(Error::Forbidden(format!(
            "Only {} may decide approval {id}",
            entitled(&fleet, admins_only)
        )));
    }
    if approval.state == ApprovalState::Pending && tx.now() >= approval.deadline {
        return Err(Error::Conflict(format!("Approval {id} is past its deadline")));
    }
    let span = match decision {
        Decision::Yes(span) => span.unwrap_or(approval.question.span),
        Decision::No => Span::Once,
    };
    allowance::check(tx, who, &approval, span)?;
    let state = if yes { ApprovalState::Approved } else { ApprovalState::Denied };
    let note = Some(text::line(&tx.snapshot.scrub(note), NOTE_CHARS)).filter(|note| !note.is_empty());
    let Some(decided) = tx.end_approval(id, state, Some(&who.name), note.as_deref()).await? else {
        let by = approval.decided_by.map(|by| format!(" by {by}")).unwrap_or_default();
        return Err(Error::Conflict(format!(
            "Approval {id} has ended already: {}{by}",
            approval.state.word()
        )));
    };
    audit(tx, &decided, state.word(), &who.person).await?;
    allowance::give(tx, who, &decided, span).await?;
    tx.wake_run(decided.run).await?;
    Ok(Approval { question: Question { span, ..decided.question }, ..decided })
}

/// What a thread is told of a decision.
pub fn decision(approval: &Approval) -> String {
    let Approval { id, state, decided_by, bot, question, .. } = approval;
    let span = match question.span {
        Span::Once if question.edited.is_some() => " It goes out as they have edited it.",
        Span::Once => "",
        Span::Task => " It holds for the rest of this task.",
        Span::Always => " It holds until it is revoked: see !allowances.",
    };
    format!(
        "{} {} {bot}'s call to {} (approval {id}).{span}",
        decided_by.as_deref().unwrap_or_default(),
        state.word(),
        question.tool
    )
}

async fn audit(tx: &mut EngineTx, approval: &Approval, what: &str, by: &str) -> Result<()> {
    let Approval { id, bot, run, question, .. } = approval;
    let arguments = text::line(&question.arguments.to_string(), 2000);
    let detail = format!("{bot}, run {run}: {} {arguments}", question.tool);
    tx.audit(&format!("approval.{what}"), by, &id.to_string(), &detail).await
}
