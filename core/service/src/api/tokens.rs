//! Making, listing and revoking tokens.

use baton_config::parse_duration;
use baton_features::tokens::{self, Draft, MOST};
use baton_kernel::error::{Error, Result};
use baton_kernel::people;
use baton_ports::text;
use baton_protocol::Time;
use baton_store::{Requester, Scope, Token, TokenId, TokenKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::messages::check_id;
use crate::engine::Engine;

/// Beyond this a time cannot be written in RFC 3339.
const YEAR_10000: Time = Time::from_millis(253_402_300_800_000);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What it is for.
    pub name: String,
    pub scopes: Vec<Scope>,
    /// Whom it acts as: someone in `people`. By default, whoever asks.
    pub person: Option<String>,
    /// It lasts only as long as this bot does.
    pub bot: Option<String>,
    /// A duration such as `30d`, or an RFC 3339 time. By default, never.
    pub expires: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TokenView {
    pub id: TokenId,
    pub kind: TokenKind,
    pub name: String,
    pub person: String,
    pub scopes: Vec<Scope>,
    pub bot: Option<String>,
    /// RFC 3339, as are the other times.
    pub created: String,
    pub expires: Option<String>,
    /// Its latest use, to within five minutes.
    pub used: Option<String>,
    /// Why it does not work.
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Issued {
    /// It cannot be shown again.
    pub token: String,
    #[serde(flatten)]
    pub about: TokenView,
}

impl Engine {
    pub async fn create_token(&self, new: NewToken) -> Result<Issued> {
        let NewToken { name, scopes, person, bot, expires } = new;
        check_id("name", name.trim())?;
        let scopes: Vec<Scope> = Scope::EVERY.into_iter().filter(|scope| scopes.contains(scope)).collect();
        if scopes.is_empty() {
            let words = Scope::EVERY.map(Scope::word).join(", ");
            return Err(Error::invalid("scopes", format!("must hold at least one of: {words}")));
        }
        let (fleet, holder) = (self.fleet(), self.holder_named(person.as_deref())?);
        let bot = bot.map(|bot| {
            let missing = || Error::NotFound {
                field: "bot",
                problem: format!("There is no bot {:?}", text::line(&bot, 60)),
            };
            fleet.bots.get(bot.as_str()).map(|bot| bot.name.clone()).ok_or_else(missing)
        });
        let bot = bot.transpose()?;

        let mut tx = self.runtime.begin("token").await?;
        let expires_at = expires.map(|written| expiry(written.trim(), tx.now())).transpose()?;
        let held = tx.tokens(Some(&holder.person)).await?;
        if held.iter().filter(|held| held.kind == TokenKind::Api).count() >= MOST {
            return Err(Error::Conflict(format!("{} has {} tokens. Revoke one first", holder.name, MOST)));
        }
        let name = tx.snapshot.scrub(name.trim());
        let draft = Draft { kind: TokenKind::Api, name: &name, holder, scopes, bot, expires_at };
        let (secret, token) = tokens::issue(&mut tx, draft).await?;
        tx.audit("token.made", &self.caller.name, &token.id.to_string(), &detail(&token)).await?;
        tx.commit().await?;
        Ok(Issued { token: secret.expose().to_owned(), about: self.token_view(token) })
    }

    /// With the sign-ins and the links that are yet to be used, newest first.
    pub async fn tokens(&self) -> Result<Vec<TokenView>> {
        let tokens = self.runtime.store.read().await?.tokens(self.member()).await?;
        let views = tokens.into_iter().map(|token| self.token_view(token));
        Ok(views.filter(|view| view.kind == TokenKind::Api || view.problem.is_none()).collect())
    }

    pub async fn revoke_token(&self, id: TokenId) -> Result<TokenView> {
        let mut tx = self.runtime.begin("token").await?;
        let token = tx.tokens(self.member()).await?.into_iter().find(|token| token.id == id);
        let token = token
            .ok_or_else(|| Error::NotFound { field: "id", problem: format!("There is no token {id}") })?;
        tx.revoke_token(id).await?;
        let kind = if token.kind == TokenKind::Api { "token.revoked" } else { "session.ended" };
        tx.audit(kind, &self.caller.name, &id.to_string(), &detail(&token)).await?;
        tx.commit().await?;
        Ok(self.token_view(token))
    }

    /// Only someone in `people`, since the fleet cannot tell when anyone else has left the team.
    pub(super) fn holder_named(&self, person: Option<&str>) -> Result<Requester> {
        let own = self.as_holder().person;
        let person = person.unwrap_or(&own);
        if person != self.caller.person {
            self.require_admin()?;
        }
        let fleet = self.fleet();
        let holder = people::named(&fleet, person).ok_or_else(|| {
            let problem = format!("There is no admin or member {:?} in `people`", text::line(person, 60));
            Error::NotFound { field: "person", problem }
        })?;
        Ok(Requester { role: holder.role.min(self.caller.role), ..holder })
    }

    /// The caller, as a token keeps them. Who the operator is may change with `people`.
    pub(super) fn as_holder(&self) -> Requester {
        if people::is_operator(&self.caller) { people::admin() } else { self.caller().clone() }
    }

    fn token_view(&self, token: Token) -> TokenView {
        TokenView {
            problem: tokens::holder(&token, &self.fleet(), self.runtime.clock.now()).err().map(str::to_owned),
            id: token.id,
            kind: token.kind,
            name: token.name,
            person: token.holder.name,
            scopes: token.scopes,
            bot: token.bot.map(|bot| bot.to_string()),
            created: token.created_at.to_string(),
            expires: token.expires_at.map(|time| time.to_string()),
            used: token.used_at.map(|time| time.to_string()),
        }
    }
}

fn expiry(written: &str, now: Time) -> Result<Time> {
    let end = written.parse().ok().or_else(|| Some(now + parse_duration(written).ok()?));
    end.filter(|end| now < *end && *end < YEAR_10000).ok_or_else(|| {
        Error::invalid("expires", format!("must be a duration such as 30d, or a time after {now}"))
    })
}

fn detail(token: &Token) -> String {
    let scopes: Vec<&str> = token.scopes.iter().map(|scope| scope.word()).collect();
    format!("{}, for {}: {}", token.name, token.holder.name, scopes.join(", "))
}
