//! What a token or a session proves, and how a session begins.

use std::time::Duration;

use baton_config::Role;
use baton_features::tokens::{self, LINK_LASTS};
use baton_kernel::error::Result;
use baton_kernel::people;
use baton_protocol::Secret;
use baton_store::{Requester, Scope, Token, TokenKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;

/// So that a busy token costs few writes.
const NOTE_USE_EVERY: Duration = Duration::from_secs(5 * 60);
/// An expiry or an edit of `people` raises no activity.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Credential {
    /// With their role as it is now.
    pub holder: Requester,
    scopes: Vec<Scope>,
    /// `None` for one that the operator set.
    pub token: Option<Token>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Me {
    /// Their key in `people`, `admin`, or `PLATFORM:ID`.
    pub person: String,
    pub name: String,
    pub role: Role,
    /// Whether they may release a hold, and halt the fleet.
    pub is_approver: bool,
    /// Those in `people` to whom a task can be given. Empty without the scope to give one.
    pub colleagues: Vec<String>,
    pub scopes: Vec<Scope>,
    /// The bot that the token is tied to.
    pub bot: Option<String>,
    /// RFC 3339.
    pub expires: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SignInLink {
    pub link: String,
    pub person: String,
    /// RFC 3339.
    pub expires: String,
}

impl Engine {
    /// `None` unless `secret` is a token of this kind, and works.
    pub async fn authenticate(&self, kind: TokenKind, secret: &str) -> Result<Option<Credential>> {
        let Some(token) =
            self.stored_token(&tokens::digest(secret)).await?.filter(|token| token.kind == kind)
        else {
            return Ok(None);
        };
        let Some(credential) = self.credential(&token) else { return Ok(None) };
        if token.used_at.is_none_or(|used| self.runtime.clock.now().since(used) >= NOTE_USE_EVERY) {
            let runtime = self.runtime.clone();
            // Reading must go on while the store takes no writes, so nobody waits for this.
            tokio::spawn(async move {
                let mut tx = runtime.begin("token use").await?;
                tx.note_token_use(token.id).await?;
                tx.commit().await
            });
        }
        Ok(Some(credential))
    }

    /// Waits until the credential has stopped working, or its holder's role has changed.
    pub async fn lapsed(&self, credential: &Credential) {
        let Some(token) = &credential.token else { return std::future::pending().await };
        let mut tokens = self.runtime.signals.tokens.subscribe();
        loop {
            // A store that is out of reach has revoked nothing.
            if let Ok(stored) = self.stored_token(&token.digest).await
                && stored
                    .and_then(|token| self.credential(&token))
                    .is_none_or(|now| now.holder != credential.holder)
            {
                return;
            }
            tokio::time::timeout(LOOK_AGAIN, tokens.changed()).await.ok();
        }
    }

    /// For the caller, or by an admin for someone in `people`.
    pub async fn sign_in_link(&self, person: Option<&str>) -> Result<SignInLink> {
        let (holder, person) = (self.holder_named(person)?, person.unwrap_or(&self.caller.person).to_owned());
        let mut tx = self.runtime.begin("sign-in link").await?;
        if person != self.caller.person {
            tx.audit("session.invited", &self.caller.name, &person, "").await?;
        }
        let (link, expires) = (tokens::link(&mut tx, holder).await?, tx.now() + LINK_LASTS);
        tx.commit().await?;
        Ok(SignInLink { link, person, expires: expires.to_string() })
    }

    /// Begins a session for the caller.
    pub async fn sign_in(&self) -> Result<(Secret, Credential)> {
        let mut tx = self.runtime.begin("sign-in").await?;
        let (secret, token) = tokens::session(&mut tx, self.as_holder()).await?;
        tx.commit().await?;
        Ok((secret, Credential::new(self.caller().clone(), token)))
    }

    /// Trades a link's code for a session. `None` if it is wrong, too old or used.
    pub async fn sign_in_with(&self, code: &str) -> Result<Option<(Secret, Credential)>> {
        // Read first, so that a stranger's guesses take no turns at writing.
        let link =
            self.stored_token(&tokens::digest(code)).await?.filter(|token| token.kind == TokenKind::Link);
        let Some((Credential { holder, .. }, link)) =
            link.and_then(|link| Some((self.credential(&link)?, link)))
        else {
            return Ok(None);
        };
        let mut tx = self.runtime.begin("sign-in").await?;
        if tx.revoke_token(link.id).await?.is_none() {
            return Ok(None);
        }
        let (secret, token) = tokens::session(&mut tx, link.holder).await?;
        tx.commit().await?;
        Ok(Some((secret, Credential::new(holder, token))))
    }

    async fn stored_token(&self, digest: &str) -> Result<Option<Token>> {
        Ok(self.runtime.store.read().await?.token(digest).await?)
    }

    fn credential(&self, token: &Token) -> Option<Credential> {
        let holder = tokens::holder(token, &self.fleet(), self.runtime.clock.now()).ok()?;
        // A program's token stays nameless, so that nothing of the person's own reaches that program.
        let is_operators = token.kind != TokenKind::Api || token.name == super::admin_token::NAME;
        let holder =
            if is_operators && holder == people::admin() { people::operator(&self.fleet()) } else { holder };
        Some(Credential::new(holder, token.clone()))
    }
}

impl Credential {
    fn new(holder: Requester, token: Token) -> Self {
        Self { holder, scopes: token.scopes.clone(), token: Some(token) }
    }

    pub fn of_operator(engine: &Engine, scope: Scope) -> Self {
        Self { holder: people::operator(&engine.fleet()), scopes: vec![scope], token: None }
    }

    pub fn allows(&self, wanted: Scope) -> bool {
        self.scopes.iter().any(|scope| scope.covers(wanted))
    }
}

impl Me {
    pub fn of(credential: &Credential, fleet: &baton_config::Fleet) -> Self {
        let Credential { holder, scopes, token } = credential;
        let members = fleet.people.iter().filter(|(_, person)| person.role > Role::Guest);
        Self {
            is_approver: baton_features::approvals::approval::is_entitled(fleet, holder, false),
            colleagues: members
                .map(|(name, _)| name.clone())
                .filter(|_| credential.allows(Scope::BoardWrite))
                .collect(),
            person: holder.person.clone(),
            name: holder.name.clone(),
            role: holder.role,
            scopes: scopes.clone(),
            bot: token.as_ref().and_then(|token| token.bot.as_ref()).map(ToString::to_string),
            expires: token.as_ref().and_then(|token| token.expires_at).map(|time| time.to_string()),
        }
    }
}
