//! `!skills`.

use baton_store::DraftId;

use super::{Given, first_word};
use crate::api::{DraftView, Result, SkillDetail, Skills};
use crate::runtime::Work;
use crate::skill::draft;

const HELP: &str = "\
!skills: list them, and the drafts that wait
!skills show NAME|DRAFT
!skills approve|reject DRAFT
!skills edit DRAFT, with the whole new text on the lines below";

pub(super) async fn run(work: &mut Work, given: &Given<'_>, text: &str) -> Result<String> {
    let (verb, rest) = first_word(text);
    let (subject, rest) = first_word(rest);
    let (fleet, by) = (work.crew.fleet.clone(), given.by);
    Ok(match (verb.to_lowercase().as_str(), subject.trim_end_matches(['.', ',']).parse().map(DraftId)) {
        ("" | "list", _) => Skills::read(work, &fleet, by).await?.to_string().trim_end().to_owned(),
        ("show", Ok(id)) => {
            let found = draft::get(work, by, id).await?;
            let draft = DraftView::of(work, found).await?;
            format!("{draft}\n\n{}", draft.text)
        }
        ("show", _) if !subject.is_empty() => {
            SkillDetail::read(work, &fleet, subject.trim_start_matches(baton_config::Skill::STORED))
                .await?
                .text
        }
        ("approve", Ok(id)) => {
            let approved = draft::approve(work, by, id, None).await?;
            format!("{} now has the skill {}.", approved.bot, approved.name)
        }
        ("reject", Ok(id)) => format!("Rejected {}.", draft::reject(work, by, id).await?.name),
        ("edit", Ok(id)) if !rest.is_empty() => {
            format!("It is now draft {}.", draft::edit(work, by, id, unfenced(rest)).await?.id)
        }
        _ => HELP.to_owned(),
    })
}

/// People put a file in a code block, so that the chat leaves it alone.
fn unfenced(text: &str) -> &str {
    let inner = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    inner.map_or(text, |inner| inner.trim_start_matches(char::is_alphabetic))
}
