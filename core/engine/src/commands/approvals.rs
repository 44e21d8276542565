//! `!approve` and `!deny`.

use baton_store::{Action, Approval, ApprovalId};

use super::{Given, first_word};
use crate::api::Result;
use crate::gate::approval;
use crate::outbox;
use crate::runtime::Work;

/// `rest` is an optional id, and then a note for the bot.
pub(super) async fn run(work: &mut Work, given: &Given<'_>, yes: bool, rest: &str) -> Result<String> {
    let (first, after) = first_word(rest);
    let (id, note) = match first.trim_start_matches('#').trim_end_matches(['.', ',', ':']).parse() {
        Ok(id) => (ApprovalId(id), after),
        // "!approve if the tests pass" is no yes, and neither is a mistyped id.
        Err(_) if yes && !rest.is_empty() => {
            return Ok("Write !approve alone, or with the approval's number.".to_owned());
        }
        Err(_) => match pending_here(work, given).await?.as_slice() {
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
    let decided = approval::decide(work, given.by, id, yes, note).await?;
    let told = approval::decision(&decided);
    if !is_here(work, given, &decided).await? {
        approval::tell(work, &decided, &told).await?;
    }
    Ok(told)
}

async fn pending_here(work: &mut Work, given: &Given<'_>) -> Result<Vec<Approval>> {
    let mut here = Vec::new();
    for pending in work.pending_approvals().await? {
        if is_here(work, given, &pending).await? {
            here.push(pending);
        }
    }
    Ok(here)
}

/// Background work asks at the top of a channel, and is answered there or in the thread under its post.
async fn is_here(work: &mut Work, given: &Given<'_>, approval: &Approval) -> Result<bool> {
    if approval.thread == given.thread.id {
        return Ok(true);
    }
    let (asked, here) = (work.thread(approval.thread).await?.address, &given.thread.address);
    // It was sent to a DM that had yet to be opened.
    if let (Some(user), Some((platform, author))) = (outbox::awaited_direct(&asked), &given.by.account) {
        return Ok(here.is_direct() && *platform == asked.platform && author.id == user);
    }
    let Some(root) = here.thread.as_deref().filter(|_| asked.thread.is_none()) else { return Ok(false) };
    let send = work.send_of_post(here, &root.into()).await?;
    Ok(send.is_some_and(
        |send| matches!(send.action, Action::Say { message, .. } if Some(message) == approval.message),
    ))
}
