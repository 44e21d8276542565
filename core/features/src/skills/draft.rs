//! Drafts. No bot is shown one, and only a person can make a skill of it.

use baton_config::{Role, Skill};
use baton_kernel::error::{Error, Result};
use baton_kernel::runtime::EngineTx;
use baton_ports::screen;
use baton_protocol::Name;
use baton_store::{Draft, DraftId, Reader, Requester, RunId, StoredSkill};

/// For one bot. More than anyone would read.
const MAX_WAITING: usize = 20;
const MAX_BYTES: usize = 64 * 1024;

/// It takes the place of an earlier draft of that name from the same bot and person.
pub async fn add(
    tx: &mut EngineTx,
    text: &str,
    bot: &Name,
    person: &str,
    run: Option<RunId>,
) -> Result<Draft> {
    let skill = checked(tx, text)?;
    let mut waiting = 0;
    for draft in tx.drafts().await?.into_iter().filter(|draft| draft.bot == *bot) {
        if draft.name == skill.name && draft.person == person {
            tx.delete_draft(draft.id).await?
        } else {
            waiting += 1
        }
    }
    if waiting >= MAX_WAITING {
        return Err(Error::Conflict(format!("{MAX_WAITING} drafts of {bot}'s already wait for a person")));
    }
    let draft = tx.add_draft(&skill, bot, person, run).await?;
    let by = if run.is_some() { bot.as_str() } else { person };
    tx.audit("skill.drafted", by, &draft.name, &format!("draft {} for {bot}", draft.id)).await?;
    Ok(draft)
}

/// The edited draft has a new id, so that nobody approves words that they have not read.
pub async fn edit(tx: &mut EngineTx, by: &Requester, id: DraftId, text: &str) -> Result<Draft> {
    let (old, skill) = (get(tx, by, id).await?, checked(tx, text)?);
    tx.delete_draft(id).await?;
    let draft = tx.add_draft(&skill, &old.bot, &old.person, old.run).await?;
    tx.audit("skill.edited", &by.person, &draft.name, &format!("draft {id} is now draft {}", draft.id))
        .await?;
    Ok(draft)
}

pub async fn approve(tx: &mut EngineTx, by: &Requester, id: DraftId, edited: Option<&str>) -> Result<Draft> {
    let draft = get(tx, by, id).await?;
    if by.role != Role::Admin {
        return Err(Error::Forbidden("only an admin may approve a skill".to_owned()));
    }
    let skill = checked(tx, edited.unwrap_or(&draft.text))?;
    check_steps(tx, &skill.text, draft.run.is_none())?;
    tx.delete_draft(id).await?;
    tx.save_skill(&skill).await?;
    tx.grant_skill(&skill.name, &draft.bot).await?;
    let how =
        if skill.text.split_whitespace().ne(draft.text.split_whitespace()) { ", with changes" } else { "" };
    tx.audit("skill.approved", &by.person, &skill.name, &format!("draft {id} for {}{how}", draft.bot))
        .await?;
    Ok(Draft { name: skill.name, description: skill.description, text: skill.text, ..draft })
}

/// Changes a skill that began as a draft. Its grants stay.
pub async fn revise(tx: &mut EngineTx, by: &Requester, name: &str, text: &str) -> Result<()> {
    let (old, skill) = (tx.skill(name).await?, checked(tx, text)?);
    if old.is_none() || skill.name != name {
        return Err(Error::invalid("text", "must keep the name of a skill that began as a draft"));
    }
    check_steps(tx, &skill.text, false)?;
    tx.save_skill(&skill).await?;
    Ok(tx.audit("skill.edited", &by.person, name, "").await?)
}

/// A step that cannot be read would otherwise show only when a bot replays it.
fn check_steps(tx: &EngineTx, text: &str, was_shown: bool) -> Result<()> {
    let is_for_replay = text.contains("`replay`") || (was_shown && text.contains("## Steps"));
    let screens =
        tx.snapshot.tools.get(screen::TOOL).and_then(|tool| tool.screens()).filter(|_| is_for_replay);
    let checked = screens.map_or(Ok(()), |screens| screens.check_steps(text));
    checked.map_err(|problem| Error::invalid("text", format!("cannot be replayed: {problem}")))
}

pub async fn reject(tx: &mut EngineTx, by: &Requester, id: DraftId) -> Result<Draft> {
    let draft = get(tx, by, id).await?;
    tx.delete_draft(id).await?;
    tx.audit("skill.rejected", &by.person, &draft.name, &format!("draft {id} for {}", draft.bot)).await?;
    Ok(draft)
}

pub async fn get(reader: &mut Reader, by: &Requester, id: DraftId) -> Result<Draft> {
    reader.draft(id).await?.filter(|draft| is_for(draft, by)).ok_or_else(|| Error::NotFound {
        field: "id",
        problem: format!(
            "There is no waiting draft {id}: it may have been decided, or edited into a new one"
        ),
    })
}

/// A draft may repeat what was said in a DM.
pub(super) fn is_for(draft: &Draft, person: &Requester) -> bool {
    person.role == Role::Admin || draft.person == person.person
}

fn checked(tx: &EngineTx, text: &str) -> Result<StoredSkill> {
    if text.len() > MAX_BYTES {
        return Err(Error::invalid("text", "is larger than 64 KiB"));
    }
    let skill = Skill::parse(&tx.snapshot.scrub(text)).map_err(|problem| Error::invalid("text", problem))?;
    if skill.body().is_empty() {
        return Err(Error::invalid("text", "has no instructions"));
    }
    let Skill { name, description, text, .. } = skill;
    if tx.snapshot.fleet.skills.contains_key(&name) {
        return Err(Error::Conflict(format!(
            "the fleet's files have a skill {name}; give the draft another name"
        )));
    }
    Ok(StoredSkill { name, description, text })
}
