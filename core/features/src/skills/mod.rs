//! Skills: how to do a job. A bot's prompt lists those that it is granted, and it reads one when it needs it.
//!
//! A skill is a folder among the fleet's files, or a `draft` that a person has approved. Of two with one
//! name, the folder counts.

mod command;
pub mod draft;
mod feature;
mod tools;
mod views;

use std::collections::{BTreeMap, BTreeSet};

use baton_config::{Bot, Fleet, Skill};
use baton_kernel::runtime::{Permit, Step};
use baton_ports::content::Content;
use baton_ports::{screen, text};
use baton_store::{Reader, Result, StoredSkill};

pub use self::feature::SkillsFeature;
pub use self::views::{DraftOrigin, DraftView, SkillDetail, SkillSource, SkillView, Skills};

/// Whether a bot has skills or can come by them. It is settled by the files alone, as every grant is.
fn may_have(bot: &Bot) -> bool {
    let learns = |tool: &String| tool == "draft_skill" || tool == screen::TOOL;
    listed(bot).next().is_some() || bot.tools.iter().any(learns)
}

/// What a bot's prompt says of its skills.
async fn listing(step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<String>> {
    if !permit.grant.tools.contains("skill") {
        return Ok(None);
    }
    let mut lines = String::new();
    for name in granted(step.tx, permit.bot).await? {
        if let Some(skill) = find(step.tx, &step.snapshot.fleet, &name).await? {
            lines += &format!("\n- {name}: {}", step.snapshot.scrub(&skill.description));
        }
    }
    Ok((!lines.is_empty())
        .then(|| format!("Your skills. Before a job that one fits, read it with `skill`:{lines}")))
}

/// The names of a bot's skills. One that its file lists as stored may not exist.
async fn granted(reader: &mut Reader, bot: &Bot) -> Result<BTreeSet<String>> {
    Ok(listed(bot).map(str::to_owned).chain(reader.skills_of(&bot.name).await?).collect())
}

fn listed(bot: &Bot) -> impl Iterator<Item = &str> {
    let of_routines = bot.routines.iter().filter_map(|routine| routine.skill.as_ref());
    bot.skills.iter().chain(of_routines).map(|name| bare(name))
}

/// The error says which skills the bot does have.
pub async fn of_bot(
    reader: &mut Reader,
    fleet: &Fleet,
    bot: &Bot,
    name: &str,
) -> Result<Result<Skill, String>> {
    let (name, mut granted) = (bare(name.trim()), granted(reader, bot).await?);
    if granted.remove(name)
        && let Some(skill) = find(reader, fleet, name).await?
    {
        return Ok(Ok(skill));
    }
    let others = if granted.is_empty() { "none".to_owned() } else { Vec::from_iter(granted).join(", ") };
    Ok(Err(format!("{} has no skill {:?} (its skills: {others})", bot.name, text::line(name, 64))))
}

async fn find(reader: &mut Reader, fleet: &Fleet, name: &str) -> Result<Option<Skill>> {
    if let Some(skill) = fleet.skills.get(name) {
        return Ok(Some(skill.clone()));
    }
    let stored = reader.skill(name).await?;
    Ok(stored.map(|StoredSkill { name, description, text }| Skill {
        name,
        description,
        text,
        files: BTreeMap::new(),
    }))
}

/// What a routine's run is told of its skill.
pub(crate) async fn for_routine(
    reader: &mut Reader,
    fleet: &Fleet,
    permit: &Permit<'_>,
    name: &str,
) -> Result<Option<String>> {
    let found = find(reader, fleet, bare(name)).await?;
    Ok(found.map(|skill| format!("The skill {}:\n{}", skill.name, instructions(&skill, permit))))
}

/// A skill as a model is given it. It is not fenced, since the operator or an approver stands behind it.
fn instructions(skill: &Skill, permit: &Permit<'_>) -> String {
    if skill.files.is_empty() {
        return skill.body().to_owned();
    }
    let mut files =
        format!("The skill's files: {}", Vec::from_iter(skill.files.keys().map(String::as_str)).join(", "));
    if permit.grant.tools.contains("shell") {
        files += &format!("\nA `shell` command that names {}/ finds them there.", skill.folder_on_computer());
    }
    format!("{}\n\n{}", skill.body(), Content::note(files).render())
}

fn bare(name: &str) -> &str {
    name.strip_prefix(Skill::STORED).unwrap_or(name)
}
