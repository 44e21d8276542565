//! `baton approvals`.

use std::process::ExitCode;

use anyhow::Result;
use baton_service::api::{AllowanceId, AllowanceView, Decision, Span};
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
    Approve {
        id: i64,
        /// How long the yes lasts: once, task or always. Default: what the approval proposes
        #[arg(value_parser = span)]
        span: Option<Span>,
    },
    /// Refuse the call
    Deny {
        id: i64,
        /// What the bot is told
        note: Vec<String>,
    },
    /// List what is always approved
    Allowances,
    /// Have a person asked again for what an allowance covers
    Revoke { id: i64 },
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
                Action::Approve { id, span } => decide(access, id, Decision::Yes(span), "").await?,
                Action::Deny { id, note } => decide(access, id, Decision::No, &note.join(" ")).await?,
                Action::Allowances => {
                    let listed =
                        access.list(Method::GET, "/v1/allowances", &[], "allowances", async |engine| {
                            engine.allowances().await
                        });
                    return output.show(&listed.await?, |all| allowances(all));
                }
                Action::Revoke { id } => {
                    let path = format!("/v1/allowances/{id}");
                    let revoked = access.send(Method::DELETE, &path, json!({}), async |engine| {
                        engine.revoke_allowance(AllowanceId(id)).await
                    });
                    return output.show(&revoked.await?, |it| {
                        format!("{} has to ask again to use {}.", it.bot, it.allows)
                    });
                }
            };
            output.show(&approval, whole)
        })
        .await
    }
}

fn span(word: &str) -> Result<Span, &'static str> {
    serde_json::from_value(word.into()).map_err(|_| "write once, task or always")
}

fn allowances(all: &[AllowanceView]) -> String {
    let rows = all.iter().map(|it| [it.id.to_string(), it.bot.clone(), line(&it.allows, 100), it.by.clone()]);
    table_or(["ID", "BOT", "MAY USE", "FROM"], rows, "Nothing is always approved.")
}

async fn decide(access: &Access, id: i64, decision: Decision, note: &str) -> Result<ApprovalView> {
    let (verb, body) = match decision {
        Decision::Yes(span) => ("approve", json!({ "span": span })),
        Decision::No => ("deny", json!({ "note": note })),
    };
    let path = format!("/v1/approvals/{id}/{verb}");
    let decided = access
        .send(Method::POST, &path, body, async |engine| engine.decide(ApprovalId(id), decision, note).await)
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
    let text = [approval.circumstances.as_slice(), std::slice::from_ref(text)].concat().join("\n");
    let lasting = approval.lasting.as_ref().map(|lasting| {
        format!(
            "\nA yes for `task` or `always` lets it use {lasting}. The default is `{}`.",
            approval.span.word()
        )
    });
    let lasting = lasting.unwrap_or_default();
    format!(
        "Approval {id} is {}: {bot} (run {run}) wants to use {}{on}, for {requester}.\n{text}\nAsked because {reason}.{lasting}",
        state.word(),
        line(tool, 120)
    )
}
