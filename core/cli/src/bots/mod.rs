//! `baton bots`.

mod change;
mod text;

use std::process::ExitCode;

use anyhow::Result;
use baton_service::api::{BotDetail, BotRevisionId, BotRevisionView, BotView, Reversal};
use clap::builder::FalseyValueParser;
use clap::{Args, Subcommand};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::json;

use self::change::{Create, Delete, Edit};
use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, Paging, anywhere};

#[derive(Args)]
#[command(mut_args = anywhere)]
pub struct Bots {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// Print the definition that is in force, with its credentials masked
    Show { name: String },
    /// Make a bot, from flags or from YAML
    Create(Create),
    /// Change a bot, by flags, from YAML or in your editor
    Edit(Edit),
    /// Hold back a bot's work, and keep all that comes for it
    Pause { name: String },
    /// Let a paused bot go on
    Resume { name: String },
    /// Copy a bot's settings, skills and routines, without its history or memory
    Duplicate { name: String, to: String },
    /// Show what deleting a bot would do, and then do it
    Delete(Delete),
    /// List a bot's changes, each with its diff
    History {
        name: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Take back a bot's latest change, or go back to a revision
    Undo {
        name: String,
        revision: Option<i64>,
        #[command(flatten)]
        trial: Trial,
    },
    /// Put a bot's file in force again
    Reset {
        name: String,
        #[command(flatten)]
        trial: Trial,
    },
}

#[derive(Args, Clone, Copy)]
struct Trial {
    /// Only check it, and show what would change
    #[arg(long, env = "BATON_DRY_RUN", value_parser = FalseyValueParser::new())]
    dry_run: bool,
}

impl Bots {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { action, output, flags } = self;
        let change = match action {
            None => return output.show(&with(&flags, list).await?, |bots| text::listing(bots)),
            Some(Action::Show { name }) => {
                return output.show(
                    &with(&flags, async |access| detail(access, &name).await).await?,
                    text::definition,
                );
            }
            Some(Action::History { name, paging }) => {
                let revisions = with(&flags, async |access| history(access, &name, paging).await).await?;
                let hint = paging.hint(revisions.iter().map(|revision| revision.id.0));
                return output.show(&revisions, |revisions| text::history(revisions) + hint.as_str());
            }
            Some(Action::Pause { name }) => return pause(&flags, output, &name, true).await,
            Some(Action::Resume { name }) => return pause(&flags, output, &name, false).await,
            Some(Action::Delete(delete)) => return delete.run(&flags, output).await,
            Some(Action::Create(create)) => create.run(&flags).await?,
            Some(Action::Edit(edit)) => edit.run(&flags).await?,
            Some(Action::Duplicate { name, to }) => {
                let (path, body) = (path(&name, "/duplicate"), json!({ "to": to }));
                let call = async |engine: &baton_service::Engine| engine.duplicate_bot(&name, &to).await;
                with(&flags, async |access| access.send(Method::POST, &path, body, call).await).await?
            }
            Some(Action::Undo { name, revision, trial }) => {
                let undo =
                    Reversal { to: revision.map(BotRevisionId), version: None, dry_run: trial.dry_run };
                let (path, call) = (path(&name, "/undo"), async |engine: &baton_service::Engine| {
                    engine.undo_bot(&name, &undo).await
                });
                with(&flags, async |access| access.send(Method::POST, &path, json!(undo), call).await).await?
            }
            Some(Action::Reset { name, trial }) => {
                let reset = Reversal { dry_run: trial.dry_run, ..Reversal::default() };
                let (path, call) = (path(&name, "/reset"), async |engine: &baton_service::Engine| {
                    engine.reset_bot(&name, &reset).await
                });
                with(&flags, async |access| access.send(Method::POST, &path, json!(reset), call).await)
                    .await?
            }
        };
        output.show(&change, text::change)
    }
}

/// It opens a fleet that is invalid too, since these commands are how that is mended.
pub(crate) async fn with<T>(flags: &Flags, work: impl AsyncFnOnce(&Access) -> Result<T>) -> Result<T> {
    let access = Access::open_to_mend(flags).await?;
    let outcome = work(&access).await;
    access.close().await;
    outcome
}

pub(crate) fn path(name: &str, rest: &str) -> String {
    format!("/v1/bots/{}{rest}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

async fn list(access: &Access) -> Result<Vec<BotView>> {
    access.list(Method::GET, "/v1/bots", &[], "bots", async |engine| engine.bots().await).await
}

pub(crate) async fn detail(access: &Access, name: &str) -> Result<BotDetail> {
    access.get(&path(name, ""), async |engine| engine.bot(name).await).await
}

async fn history(access: &Access, name: &str, paging: Paging) -> Result<Vec<BotRevisionView>> {
    let (before, limit) = (paging.before.map(BotRevisionId), Some(paging.limit));
    let (path, query) = (path(name, "/history"), paging.query());
    access
        .list(Method::GET, &path, &query, "revisions", async |engine| {
            engine.bot_history(name, before, limit).await
        })
        .await
}

async fn pause(flags: &Flags, output: Output, name: &str, paused: bool) -> Result<ExitCode> {
    let path = path(name, if paused { "/pause" } else { "/resume" });
    let bot: BotView = with(flags, async |access| {
        access.send(Method::POST, &path, json!({}), async |engine| engine.pause_bot(name, paused).await).await
    })
    .await?;
    output.show(&bot, |bot| {
        if paused {
            format!("{0} is paused. All that comes for it is kept until `baton bots resume {0}`.", bot.name)
        } else {
            format!("{} is at work again.", bot.name)
        }
    })
}
