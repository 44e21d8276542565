//! `baton tokens` and `baton console`.

use std::process::ExitCode;

use anyhow::{Context as _, Result};
use baton_service::api::{Issued, NewToken, Scope, SignInLink, TokenId, TokenView};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use crate::access::Access;
use crate::client::Client;
use crate::flags::Flags;
use crate::output::{self, Output, or_dash};
use crate::terminal;

#[derive(Args)]
#[command(mut_args = output::anywhere)]
pub struct Tokens {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// Make a token, and print it this once
    Create {
        /// What it is for
        name: String,
        /// What it reaches. Repeat the flag, or join them with commas
        #[arg(long = "scope", env = "BATON_SCOPE", required = true, value_delimiter = ',', value_parser = scope())]
        scopes: Vec<Scope>,
        /// Whom it acts as: someone in `people` [default: the admin]
        #[arg(long, env = "BATON_PERSON")]
        person: Option<String>,
        /// It lasts only as long as this bot does
        #[arg(long, env = "BATON_BOT")]
        bot: Option<String>,
        /// A duration such as 30d, or a time [default: never]
        #[arg(long, env = "BATON_EXPIRES", value_name = "WHEN")]
        expires: Option<String>,
    },
    /// Revoke a token, or end a sign-in
    Revoke { id: i64 },
}

#[derive(Args)]
pub struct Console {
    /// Whom it signs in: someone in `people` [default: the admin]
    person: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

impl Tokens {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { action, output, flags } = self;
        Access::with(&flags, async |access| match action {
            None => {
                let listed = access
                    .list(Method::GET, "/v1/tokens", &[], "tokens", async |engine| engine.tokens().await);
                output.show(&listed.await?, |tokens| table(tokens))
            }
            Some(Action::Create { name, scopes, person, bot, expires }) => {
                let new = NewToken { name, scopes, person, bot, expires };
                let body = json!(new);
                let issued: Issued = access
                    .send(Method::POST, "/v1/tokens", body, async |engine| engine.create_token(new).await)
                    .await?;
                let TokenView { id, person, .. } = &issued.about;
                terminal::note(&format!(
                    "Token {id} acts as {person}. Keep it now: it cannot be shown again."
                ));
                output.show(&issued, |issued| issued.token.clone())
            }
            Some(Action::Revoke { id }) => {
                let path = format!("/v1/tokens/{id}");
                let revoked = access.send(Method::DELETE, &path, json!({}), async |engine| {
                    engine.revoke_token(TokenId(id)).await
                });
                output.show(&revoked.await?, |token| format!("Revoked {} of {}.", token.name, token.person))
            }
        })
        .await
    }
}

impl Console {
    pub async fn run(self) -> Result<ExitCode> {
        let client = Client::find(&self.flags).await?;
        let client =
            client.context("the fleet is not running. `baton serve` starts it, and prints a link")?;
        let link: SignInLink = client.post("/v1/sign-in-links", &json!({ "person": self.person })).await?;
        terminal::note(&format!("This signs {} in once, until {}.", link.person, link.expires));
        self.output.show(&link, |link| link.link.clone())
    }
}

fn scope() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(Scope::EVERY.map(Scope::word))
        .try_map(|word| serde_json::from_value(word.into()))
}

fn table(tokens: &[TokenView]) -> String {
    if tokens.is_empty() {
        return "There are no tokens. Make one with `baton tokens create NAME --scope SCOPE`.".to_owned();
    }
    let rows = tokens.iter().map(|token| {
        [
            token.id.to_string(),
            token.kind.word().to_owned(),
            output::line(&token.name, 40),
            token.person.clone(),
            token.scopes.iter().map(|scope| scope.word()).collect::<Vec<_>>().join(","),
            or_dash(token.bot.as_ref()),
            or_dash(token.used.as_ref()),
            or_dash(token.problem.as_ref().or(token.expires.as_ref())),
        ]
    });
    output::table(["ID", "KIND", "NAME", "PERSON", "SCOPES", "BOT", "USED", "ENDS"], rows).join("\n")
}
