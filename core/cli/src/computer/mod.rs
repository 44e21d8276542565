//! `baton computer`: the fleet's computers and their tokens, or this machine as one of them.

mod offer;

use std::process::ExitCode;

use anyhow::Result;
use baton_service::api::{ComputerState, ComputerToken, ComputerView};
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, anywhere, or_dash, table};
use crate::terminal;

#[derive(Args)]
#[command(mut_args = anywhere)]
pub struct Computer {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    offer: offer::Offer,
}

#[derive(Subcommand)]
enum Action {
    /// List the computers, and which are connected
    List,
    /// Make the token that a remote computer joins with, in place of any earlier one
    Token {
        #[arg(value_parser = name)]
        name: String,
    },
    /// Revoke a remote computer's token, which disconnects it
    Revoke {
        #[arg(value_parser = name)]
        name: String,
    },
}

impl Computer {
    pub fn joins(&self) -> bool {
        self.action.is_none() && self.offer.join.is_some()
    }

    pub async fn run(self) -> Result<ExitCode> {
        if let (None, Some(fleet)) = (&self.action, &self.offer.join) {
            return self.offer.run(fleet).await;
        }
        Access::with(&self.flags, async |access| match &self.action {
            None | Some(Action::List) => {
                let listing =
                    access.list(Method::GET, "/v1/computers", &[], "computers", async |engine| engine.computers().await);
                self.output.show(&listing.await?, |computers| show(computers))
            }
            Some(Action::Token { name }) => {
                let path = format!("/v1/computers/{name}/token");
                let made = access.send(Method::POST, &path, json!({}), async |engine| engine.new_computer_token(name).await);
                let shown = self.output.show(&made.await?, |made: &ComputerToken| made.token.clone());
                terminal::note(&format!(
                    "It is shown only now. On {name}, put it in BATON_COMPUTER_TOKEN and run `baton computer --join URL`."
                ));
                shown
            }
            Some(Action::Revoke { name }) => {
                let path = format!("/v1/computers/{name}/token");
                let revoked = access.send(Method::DELETE, &path, json!({}), async |engine| engine.revoke_computer(name).await);
                self.output.show(&revoked.await?, |_| format!("{name} cannot join until it has a new token."))
            }
        })
        .await
    }
}

/// It becomes part of a route.
fn name(text: &str) -> Result<String, &'static str> {
    let is_name = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_name.then(|| text.to_lowercase()).ok_or("expected a name from `computers` in fleet.yaml")
}

fn show(computers: &[ComputerView]) -> String {
    let row = |computer: &ComputerView| {
        let state = match computer.state {
            ComputerState::Local => "local",
            ComputerState::Connected => "connected",
            ComputerState::Away => "away",
            ComputerState::NoToken => "no token",
        };
        [
            computer.name.clone(),
            state.to_owned(),
            if computer.sandbox { "yes" } else { "no" }.to_owned(),
            or_dash(Some(computer.bots.join(", ")).filter(|bots| !bots.is_empty())),
            or_dash(computer.since.as_ref()),
            or_dash(computer.about.as_ref()),
        ]
    };
    table(["NAME", "STATE", "SANDBOX", "BOTS", "SINCE", "OFFERS"], computers.iter().map(row)).join("\n")
}
