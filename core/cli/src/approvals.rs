//! `baton approvals`.

use std::process::ExitCode;

use anyhow::Result;
use baton_service::api::{ApprovalId, ApprovalView};
use clap::builder::FalseyValueParser;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, anywhere, line, table_or};

#[derive(Args)]
#[command(mut_args = anywhere)]
pub struct Approvals {
    #[command(subcommand)]
    action: Option<Action>,
    /// The latest 1,000, and not only the pending ones
    #[arg(long, env = "BATON_ALL", value_parser = FalseyValueParser::new())]
    all: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// Show the pending approvals, which is the default
    List,
    /// Show one, with its exact arguments
    Show { id: i64 },
    /// Let the call be made
    Approve { id: i64 },
    /// Refuse the call
    Deny {
        id: i64,
        /// What the bot is told
        note: Vec<String>,
    },
}

impl Approvals {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { action, all, output, flags } = self;
        Access::with_existing(&flags, async |access| {
            let approval = match action.unwrap_or(Action::List) {
                Action::List => {
                    let query = [("all", Some(all.to_string()))];
                    let listed =
                        access.list(Method::GET, "/v1/approvals", &query, "approvals", async |engine| {
                            engine.approvals(all).await
                        });
                    return output.show(&listed.await?, |approvals| listing(approvals));
                }
                Action::Show { id } => {
                    access
                        .get(&format!("/v1/approvals/{id}"), async |engine| {
                            engine.approval(ApprovalId(id)).await
                        })
                        .await?
                }
                Action::Approve { id } => decide(access, id, true, "").await?,
                Action::Deny { id, note } => decide(access, id, false, &note.join(" ")).await?,
            };
            output.show(&approval, whole)
        })
        .await
    }
}

async fn decide(access: &Access, id: i64, yes: bool, note: &str) -> Result<ApprovalView> {
    let path = format!("/v1/approvals/{id}/{}", if yes { "approve" } else { "deny" });
    let body = json!({ "note": note });
    let decided = access
        .send(Method::POST, &path, body, async |engine| engine.decide(ApprovalId(id), yes, note).await)
        .await?;
    access.note_if_idle();
    Ok(decided)
}

fn listing(approvals: &[ApprovalView]) -> String {
    let rows = approvals.iter().map(|approval| {
        let ApprovalView { id, state, bot, tool, deadline, text, .. } = approval;
        [
            id.to_string(),
            state.word().to_owned(),
            bot.clone(),
            line(tool, 40),
            deadline.clone(),
            line(text, 60),
        ]
    });
    table_or(["ID", "STATE", "BOT", "TOOL", "DEADLINE", "ARGUMENTS"], rows, "Nothing waits for approval.")
}

fn whole(approval: &ApprovalView) -> String {
    let ApprovalView { id, state, bot, run, tool, computer, requester, text, reason, .. } = approval;
    let on = computer.as_ref().map(|computer| format!(" on the computer {computer}")).unwrap_or_default();
    format!(
        "Approval {id} is {}: {bot} (run {run}) wants to use {}{on}, for {requester}.\n{text}\nAsked because {reason}.",
        state.word(),
        line(tool, 120)
    )
}
