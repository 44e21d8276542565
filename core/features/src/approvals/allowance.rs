//! A yes that lasts: for the rest of one request, or until an admin revokes it.

use baton_config::Role;
use baton_kernel::error::{Error, Result};
use baton_kernel::people;
use baton_kernel::runtime::command::first_word;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};
use baton_ports::outflow::ANY_SITE;
use baton_store::{Allowance, AllowanceId, Approval, Requester, Span, Subject};

pub(super) const ALLOWANCES: Command = Command::new(
    &["allowances"],
    31,
    "!allowances: what is always approved (!allowances revoke ID)",
    |tx, given, rest| Box::pin(run(tx, given, rest)),
);

/// Refuses a span that the approval, or whoever gives it, cannot have.
pub(super) fn check(tx: &EngineTx, who: &Requester, approval: &Approval, span: Span) -> Result<()> {
    if span > Span::Once && approval.question.subjects.is_empty() {
        return Err(Error::Conflict(format!("Approval {} can only be given once", approval.id)));
    }
    if span == Span::Always { require_admin(tx, who, "approve something always") } else { Ok(()) }
}

pub(super) async fn give(tx: &mut EngineTx, who: &Requester, approval: &Approval, span: Span) -> Result<()> {
    let Approval { bot, run, question, .. } = approval;
    let trigger = match (span, tx.run(*run).await?) {
        (Span::Always, _) => None,
        (Span::Task, Some(run)) => Some(run.trigger_id),
        _ => return Ok(()),
    };
    for subject in &question.subjects {
        tx.add_allowance(bot, &question.tool, subject, trigger, &who.name).await?;
        if trigger.is_none() {
            tx.audit("allowance.given", &who.person, bot.as_str(), &scope(&question.tool, subject)).await?;
        }
    }
    // Other calls may wait for the same.
    Ok(super::hold::reconsider(tx).await?)
}

pub async fn revoke(tx: &mut EngineTx, who: &Requester, id: AllowanceId) -> Result<Allowance> {
    require_admin(tx, who, "revoke an allowance")?;
    let missing = || Error::NotFound { field: "id", problem: format!("There is no allowance {id}") };
    let revoked = tx.revoke_allowance(id).await?.ok_or_else(missing)?;
    let what = scope(&revoked.tool, &revoked.subject);
    tx.audit("allowance.revoked", &who.person, revoked.bot.as_str(), &what).await?;
    Ok(revoked)
}

fn require_admin(tx: &EngineTx, who: &Requester, deed: &str) -> Result<()> {
    let is_admin = people::role_now(&tx.snapshot.fleet, who) == Role::Admin;
    if is_admin { Ok(()) } else { Err(Error::Forbidden(format!("Only an admin may {deed}"))) }
}

/// Completes "may use".
pub fn scope(tool: &str, subject: &Subject) -> String {
    match subject {
        Subject::Caution(target) if target.is_empty() => tool.to_owned(),
        Subject::Caution(target) => format!("{tool} for {target}"),
        Subject::Rule(rule) => format!("{tool} in spite of the rule {rule}"),
        Subject::Site(site) if site == ANY_SITE => format!("{tool} with every site"),
        Subject::Site(site) => format!("{tool} with {site}"),
        Subject::Channel(channel) => format!("{tool} in {channel}"),
    }
}

async fn run(tx: &mut EngineTx, given: &CommandContext<'_>, text: &str) -> Result<String> {
    let line = |Allowance { id, bot, tool, subject, given_by, .. }: Allowance| {
        format!("Allowance {id}, from {given_by}: {bot} may use {}", scope(&tool, &subject))
    };
    let (verb, id) = first_word(text);
    match (verb.to_lowercase().as_str(), id.trim_start_matches('#').parse()) {
        ("revoke", Ok(id)) => {
            Ok(format!("{}. It is revoked.", line(revoke(tx, given.by, AllowanceId(id)).await?)))
        }
        ("" | "list", _) => {
            let lines: Vec<String> = tx.allowances().await?.into_iter().map(|it| line(it) + ".").collect();
            Ok(if lines.is_empty() { "Nothing is always approved.".to_owned() } else { lines.join("\n") })
        }
        _ => Ok("Write !allowances, or !allowances revoke ID.".to_owned()),
    }
}
