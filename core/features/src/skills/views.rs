//! Skills and drafts as people are shown them.

use std::collections::BTreeMap;
use std::fmt;

use baton_config::Fleet;
use baton_kernel::error::{Error, Result};
use baton_ports::text;
use baton_store::{Draft, DraftId, Reader, Requester, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draft;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skills {
    pub skills: Vec<SkillView>,
    /// Those that wait for a person, oldest first.
    pub drafts: Vec<DraftView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SkillView {
    pub name: String,
    pub description: String,
    pub source: SkillSource,
    /// Those that are granted it.
    pub bots: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SkillSource {
    /// A folder in the fleet's `skills/`.
    Files,
    /// An approved draft.
    Store,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SkillDetail {
    #[serde(flatten)]
    pub skill: SkillView,
    /// Its `SKILL.md`.
    pub text: String,
    /// The paths of its other files.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DraftView {
    pub id: DraftId,
    pub name: String,
    pub description: String,
    /// Who gets the skill.
    pub bot: String,
    /// For whom the bot worked, or who showed the task.
    pub person: String,
    pub origin: DraftOrigin,
    pub run: Option<RunId>,
    /// Whether it takes the place of a stored skill, for every bot that has that one.
    pub replaces: bool,
    pub text: String,
    pub created: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DraftOrigin {
    Task,
    Demonstration,
}

impl Skills {
    pub async fn read(reader: &mut Reader, fleet: &Fleet, by: &Requester) -> Result<Self> {
        let mut drafts = Vec::new();
        for draft in reader.drafts().await?.into_iter().filter(|draft| draft::is_for(draft, by)) {
            drafts.push(DraftView::of(reader, draft).await?);
        }
        Ok(Self { skills: views(reader, fleet).await?.into_values().collect(), drafts })
    }
}

impl SkillDetail {
    pub async fn read(reader: &mut Reader, fleet: &Fleet, name: &str) -> Result<Self> {
        match (views(reader, fleet).await?.remove(name), super::find(reader, fleet, name).await?) {
            (Some(skill), Some(found)) => {
                Ok(Self { skill, text: found.text, files: found.files.into_keys().collect() })
            }
            _ => Err(Error::NotFound {
                field: "name",
                problem: format!("There is no skill {:?}", text::line(name, 64)),
            }),
        }
    }
}

async fn views(reader: &mut Reader, fleet: &Fleet) -> Result<BTreeMap<String, SkillView>> {
    let stored = reader.skills().await?;
    let stored = stored.iter().map(|skill| (&skill.name, &skill.description, SkillSource::Store));
    let written = fleet.skills.values().map(|skill| (&skill.name, &skill.description, SkillSource::Files));
    let mut views = BTreeMap::new();
    for (name, description, source) in stored.chain(written) {
        let view =
            SkillView { name: name.clone(), description: description.clone(), source, bots: Vec::new() };
        views.insert(name.clone(), view);
    }
    for bot in fleet.bots.values().filter(|bot| super::may_have(bot)) {
        for name in super::granted(reader, bot).await? {
            views.entry(name).and_modify(|view| view.bots.push(bot.name.to_string()));
        }
    }
    Ok(views)
}

impl DraftView {
    pub async fn of(reader: &mut Reader, draft: Draft) -> Result<Self> {
        let Draft { id, name, description, text, bot, person, run, created_at } = draft;
        let origin = if run.is_some() { DraftOrigin::Task } else { DraftOrigin::Demonstration };
        let (replaces, bot, created) =
            (reader.skill(&name).await?.is_some(), bot.to_string(), created_at.to_string());
        Ok(Self { id, name, description, bot, person, origin, run, replaces, text, created })
    }
}

impl fmt::Display for DraftView {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let replacing = if self.replaces { ", replacing the skill of that name" } else { "" };
        write!(out, "Draft {}: {}, for {}{replacing}", self.id, self.name, self.bot)
    }
}

impl fmt::Display for Skills {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.skills.is_empty() && self.drafts.is_empty() {
            return out
                .write_str("There are no skills. Each is a folder in the fleet's: skills/NAME/SKILL.md");
        }
        for SkillView { name, description, source, bots } in &self.skills {
            let prefix = if *source == SkillSource::Store { baton_config::Skill::STORED } else { "" };
            let bots = if bots.is_empty() { "no bot".to_owned() } else { bots.join(", ") };
            writeln!(out, "{prefix}{name} ({bots}): {}", text::line(description, 100))?;
        }
        self.drafts.iter().try_for_each(|draft| writeln!(out, "{draft}"))
    }
}
