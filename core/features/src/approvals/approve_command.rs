//! `!approve` and `!deny`.

use super::approval::Decision;
use baton_kernel::error::Result;
use baton_kernel::outbox;
use baton_kernel::runtime::command::first_word;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};
use baton_store::Span;
use baton_store::{Action, Approval, ApprovalId};

use super::approval;

pub(super) const APPROVE: Command =
    Command::new(&["approve"], 30, "!approve, !deny: answer a request for approval", |tx, given, rest| {
        Box::pin(run(tx, given, true, rest))
    });
pub(super) const DENY: Command = Command {
    names: &["deny"],
    help: None,
    run: |tx, given, rest| Box::pin(run(tx, given, false, rest)),
    ..APPROVE
};

/// `rest` is an optional id, and then how long a yes lasts, or a note for the bot.
async fn run(tx: &mut EngineTx, given: &CommandContext<'_>, yes: bool, rest: &str) -> Result<String> {
    let (first, after) = first_word(rest);
    let (id, note) = match first.trim_start_matches('#').trim_end_matches(['.', ',', ':']).parse() {
        Ok(id) => (ApprovalId(id), after),
        // "!approve if the tests pass" is no yes, and neither is a mistyped id.
        Err(_) if yes && !rest.is_empty() && span(rest).is_none() => {
            return Ok("Write !approve alone, or with the approval's number.".to_owned());
        }
        Err(_) => match pending_here(tx, given).await?.as_slice() {
            [one] => (one.id, rest),
            [] => return Ok("No approval is pending here. For one elsewhere, give its number.".to_owned()),
            several => {
                let list: Vec<String> =
                    several.iter().map(|one| format!("{} ({})", one.id, one.question.tool)).collect();
                return Ok(format!(
                    "Several approvals are pending here. Give the number: {}.",
                    list.join(", ")
                ));
            }
        },
    };
    let (word, edited) = first_word(note);
    let is_edit = yes && word.trim_end_matches(':').eq_ignore_ascii_case("edit");
    if is_edit {
        approval::edit(tx, given.by, id, edited).await?;
    } else if yes && !note.is_empty() && tx.approval(id).await?.is_some_and(|it| it.question.is_draft) {
        // It may well be a wish for a change, and a mail cannot be taken back.
        return Ok(format!(
            "Nothing was sent. Write !approve {id} alone, or !approve {id} edit and then the new text."
        ));
    }
    let decision = if yes { Decision::Yes(span(note)) } else { Decision::No };
    let note = if is_edit || (yes && span(note).is_some()) { "" } else { note };
    let decided = approval::decide(tx, given.by, id, decision, note).await?;
    let told = approval::decision(&decided);
    if !is_here(tx, given, &decided).await? {
        approval::notify(tx, &decided, &told).await?;
    }
    Ok(told)
}

fn span(words: &str) -> Option<Span> {
    let words = words.trim_end_matches('.').to_lowercase();
    serde_json::from_value(words.trim_start_matches("for ").trim_start_matches("this ").into()).ok()
}

async fn pending_here(tx: &mut EngineTx, given: &CommandContext<'_>) -> Result<Vec<Approval>> {
    let mut here = Vec::new();
    for pending in tx.pending_approvals().await? {
        if is_here(tx, given, &pending).await? {
            here.push(pending);
        }
    }
    Ok(here)
}

/// Background work asks at the top of a channel, and is answered there or in the thread under its post.
async fn is_here(tx: &mut EngineTx, given: &CommandContext<'_>, approval: &Approval) -> Result<bool> {
    if approval.thread == given.thread.id {
        return Ok(true);
    }
    let (asked, here) = (tx.thread(approval.thread).await?.address, &given.thread.address);
    // It was sent to a DM that had yet to be opened.
    if let (Some(user), Some((platform, author))) = (outbox::awaited_direct(&asked), &given.by.account) {
        return Ok(here.is_direct() && *platform == asked.platform && author.id == user);
    }
    let Some(root) = here.thread.as_deref().filter(|_| asked.thread.is_none()) else { return Ok(false) };
    let send = tx.send_of_post(here, &root.into()).await?;
    Ok(send.is_some_and(
        |send| matches!(send.action, Action::Say { message, .. } if Some(message) == approval.message),
    ))
}
