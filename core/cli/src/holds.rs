//! `baton holds`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use baton_service::api::{Halted, HoldView, NewHold};
use clap::{Args, Subcommand};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::json;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, anywhere, line, table_or};
use crate::terminal;

/// Not 1, so that a hook can tell "held" from "could not ask". Both stop it.
const COULD_NOT_CHECK: u8 = 2;

#[derive(Args)]
#[command(mut_args = anywhere)]
pub struct Holds {
    #[command(subcommand)]
    action: Option<Action>,
    /// Exit 1 if a hold names NAME or is in plain words, or without NAME if there is any; 2 if the fleet cannot be asked
    #[arg(long, env = "BATON_CHECK", value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    check: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// Show the holds in force, which is the default
    List,
    /// Place a hold. With no rule or tool, every call with outside effects needs approval
    Add {
        /// Why, in words
        reason: Vec<String>,
        /// Calls that match this rule wait
        #[arg(long, env = "BATON_RULE", value_name = "NAME")]
        rule: Option<String>,
        /// Calls to this tool wait
        #[arg(long, env = "BATON_TOOL", value_name = "NAME")]
        tool: Option<String>,
        /// Only for this bot, and whoever works for it
        #[arg(long, env = "BATON_BOT", value_name = "NAME")]
        bot: Option<String>,
        /// Only in this room
        #[arg(long, env = "BATON_ROOM", value_name = "NAME")]
        room: Option<String>,
        /// What to call it [default: its rule or tool, else a number]
        #[arg(long, env = "BATON_NAME")]
        name: Option<String>,
    },
    /// Release a hold. The calls that waited for it go on
    Release { name: String },
    /// Stop every run and task, and start nothing until the hold `all` is released
    StopAll,
}

impl Holds {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { action, check, output, flags } = self;
        let Some(name) = check else {
            let action = action.unwrap_or(Action::List);
            return Access::with_existing(&flags, async |access| action.carry_out(access, output).await)
                .await;
        };
        ensure!(action.is_none(), "--check goes with no subcommand");
        let mut holds = match Access::with_existing(&flags, in_force).await {
            Ok(holds) => holds,
            Err(error) => {
                terminal::note(&format!("error: the holds could not be checked: {error:#}"));
                return Ok(COULD_NOT_CHECK.into());
            }
        };
        holds.retain(|hold| name.is_empty() || hold.concerns(&name));
        output.show(&holds, |holds| listing(holds))?;
        Ok(if holds.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl Action {
    async fn carry_out(self, access: &Access, output: Output) -> Result<ExitCode> {
        match self {
            Self::List => output.show(&in_force(access).await?, |holds| listing(holds)),
            Self::Add { reason, rule, tool, bot, room, name } => {
                let new = NewHold { name, room, bot, rule, tool, reason: reason.join(" ") };
                let placed = access.send(Method::POST, "/v1/holds", json!(new), async |engine| {
                    engine.place_hold(new.clone()).await
                });
                output.show(&placed.await?, |hold| format!("Hold {}: {}.", hold.name, hold.description))
            }
            Self::Release { name } => {
                let path = format!("/v1/holds/{}/release", utf8_percent_encode(&name, NON_ALPHANUMERIC));
                let released = access
                    .send(Method::POST, &path, json!({}), async |engine| engine.release_hold(&name).await);
                output.show(&released.await?, |hold| format!("Hold {} is released.", hold.name))
            }
            Self::StopAll => {
                let halted =
                    access.send(Method::POST, "/v1/stop", json!({}), async |engine| engine.halt().await);
                output.show(&halted.await?, Halted::to_string)
            }
        }
    }
}

async fn in_force(access: &Access) -> Result<Vec<HoldView>> {
    access.list(Method::GET, "/v1/holds", &[], "holds", async |engine| engine.holds().await).await
}

fn listing(holds: &[HoldView]) -> String {
    let rows =
        holds.iter().map(|hold| [hold.name.clone(), hold.placed.clone(), line(&hold.description, 600)]);
    table_or(["NAME", "SINCE", "HOLD"], rows, "Nothing is on hold.")
}
