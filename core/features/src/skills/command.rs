//! `!skills`.

use baton_kernel::error::Result;
use baton_kernel::runtime::command::first_word;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};
use baton_store::DraftId;

use super::draft;
use super::views::{DraftView, SkillDetail, Skills};

const HELP: &str = "\
!skills: list them, and the drafts that wait
!skills show NAME|DRAFT
!skills approve|reject DRAFT
!skills edit DRAFT, with the whole new text on the lines below";
pub(super) const SKILLS: Command = Command::new(
    &["skills", "skill"],
    80,
    "!skills: list them, and approve drafts (!skills help)",
    |tx, given, rest| Box::pin(run(tx, given, rest)),
);

async fn run(tx: &mut EngineTx, given: &CommandContext<'_>, text: &str) -> Result<String> {
    let (verb, rest) = first_word(text);
    let (subject, rest) = first_word(rest);
    let (fleet, by) = (tx.snapshot.fleet.clone(), given.by);
    Ok(match (verb.to_lowercase().as_str(), subject.trim_end_matches(['.', ',']).parse().map(DraftId)) {
        ("" | "list", _) => Skills::read(tx, &fleet, by).await?.to_string().trim_end().to_owned(),
        ("show", Ok(id)) => {
            let found = draft::get(tx, by, id).await?;
            let draft = DraftView::of(tx, found).await?;
            format!("{draft}\n\n{}", draft.text)
        }
        ("show", _) if !subject.is_empty() => {
            SkillDetail::read(tx, &fleet, subject.trim_start_matches(baton_config::Skill::STORED)).await?.text
        }
        ("approve", Ok(id)) => {
            let approved = draft::approve(tx, by, id, None).await?;
            format!("{} now has the skill {}.", approved.bot, approved.name)
        }
        ("reject", Ok(id)) => format!("Rejected {}.", draft::reject(tx, by, id).await?.name),
        ("edit", Ok(id)) if !rest.is_empty() => {
            format!("It is now draft {}.", draft::edit(tx, by, id, unfenced(rest)).await?.id)
        }
        _ => HELP.to_owned(),
    })
}

/// People put a file in a code block, so that the chat leaves it alone.
fn unfenced(text: &str) -> &str {
    let inner = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    inner.map_or(text, |inner| inner.trim_start_matches(char::is_alphabetic))
}
