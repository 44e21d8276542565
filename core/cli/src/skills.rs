//! `baton skills`: the fleet's skills, and the drafts that wait for a person.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use baton_config::Skill;
use baton_service::api::{DraftId, DraftView, SkillDetail};
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, anywhere};
use crate::{input, terminal};

#[derive(Args)]
#[command(mut_args = anywhere)]
pub struct Skills {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// Print the SKILL.md of a skill, by its name, or of a draft, by its number
    Show { skill: String },
    /// Make a skill of a draft, and grant it to the draft's bot
    Approve { draft: i64 },
    /// Replace a draft's text with a file's, or with standard input for `-`
    Edit { draft: i64, file: PathBuf },
    /// Drop a draft
    Reject { draft: i64 },
    /// Delete a skill that began as a draft
    Delete { name: String },
}

impl Skills {
    pub async fn run(self) -> Result<ExitCode> {
        Access::with(&self.flags, async |access| match &self.action {
            Some(action) => action.run(access, self.output).await,
            None => {
                let skills = access.get("/v1/skills", async |engine| engine.skills().await).await?;
                self.output.show(&skills, ToString::to_string)
            }
        })
        .await
    }
}

impl Action {
    async fn run(&self, access: &Access, output: Output) -> Result<ExitCode> {
        match self {
            Self::Show { skill } => show(access, output, skill).await,
            &Self::Approve { draft } => {
                let path = format!("/v1/skill-drafts/{draft}/approve");
                let approved = access.send(Method::POST, &path, json!({}), async |engine| {
                    engine.approve_draft(DraftId(draft), None).await
                });
                output.show(&approved.await?, |SkillDetail { skill, .. }| {
                    format!("Approved {}, for {}.", skill.name, skill.bots.join(", "))
                })
            }
            Self::Edit { draft, file } => {
                let (path, text) = (format!("/v1/skill-drafts/{draft}"), input::text(file)?);
                let edited = access.send(Method::PUT, &path, json!({ "text": text }), async |engine| {
                    engine.edit_draft(DraftId(*draft), &text).await
                });
                output.show(&edited.await?, |edited| format!("It is now draft {}.", edited.id))
            }
            &Self::Reject { draft } => {
                let path = format!("/v1/skill-drafts/{draft}/reject");
                let rejected = access.send(Method::POST, &path, json!({}), async |engine| {
                    engine.reject_draft(DraftId(draft)).await
                });
                output.show(&rejected.await?, |rejected| format!("Rejected {}.", rejected.name))
            }
            Self::Delete { name } => {
                let (name, path) = named(name)?;
                let deleted = access
                    .send(Method::DELETE, &path, json!({}), async |engine| engine.delete_skill(name).await);
                output.show(&deleted.await?, |_| format!("Deleted {name}."))
            }
        }
    }
}

/// Only the file goes to standard output, so that it can be saved and edited.
async fn show(access: &Access, output: Output, skill: &str) -> Result<ExitCode> {
    let Ok(id) = skill.parse().map(DraftId) else {
        let (name, path) = named(skill)?;
        let skill = access.get(&path, async |engine| engine.skill(name).await).await?;
        return output.show(&skill, |skill| skill.text.clone());
    };
    let draft: DraftView =
        access.get(&format!("/v1/skill-drafts/{id}"), async |engine| engine.draft(id).await).await?;
    terminal::note(&draft.to_string());
    output.show(&draft, |draft| draft.text.clone())
}

/// A skill's bare name, and its route.
fn named(skill: &str) -> Result<(&str, String)> {
    let name = skill.trim_start_matches(Skill::STORED);
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\', '?', '#']) {
        bail!("{skill:?} is not a skill's name; `baton skills` lists them");
    }
    Ok((name, format!("/v1/skills/{name}")))
}
