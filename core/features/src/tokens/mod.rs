//! Making and recognising tokens, sign-in links and sessions.

mod command;

use std::time::Duration;

use baton_config::{Fleet, Role};
use baton_kernel::activity::SIGN_IN_PATH;
use baton_kernel::people;
use baton_kernel::runtime::{Command, EngineTx, Feature};
use baton_protocol::{Name, Secret, Time};
use baton_store::{Requester, Result, Scope, Token, TokenId, TokenKind};
use rand::distr::{Alphanumeric, SampleString as _};
use sha2::{Digest as _, Sha256};

use self::command::CONSOLE;

pub const SESSION_LASTS: Duration = Duration::from_secs(14 * 24 * 60 * 60);
pub const LINK_LASTS: Duration = Duration::from_secs(15 * 60);
/// Of each kind, for one person.
pub const MOST: usize = 100;
/// 256 bits, so a plain digest is as good as a slow one.
const RANDOM_CHARS: usize = 43;

pub struct TokensFeature;

impl Feature for TokensFeature {
    fn commands(&self) -> &'static [Command] {
        &[CONSOLE]
    }
}

pub struct Draft<'a> {
    pub kind: TokenKind,
    pub name: &'a str,
    pub holder: Requester,
    pub scopes: Vec<Scope>,
    pub bot: Option<Name>,
    pub expires_at: Option<Time>,
}

/// The secret is given this once. Over [`MOST`], the oldest of its kind makes room.
pub async fn issue(tx: &mut EngineTx, draft: Draft<'_>) -> Result<(Secret, Token)> {
    let Draft { kind, name, holder, scopes, bot, expires_at } = draft;
    tx.drop_expired_sign_ins().await?;
    let held = tx.tokens(Some(&holder.person)).await?;
    for old in held.into_iter().filter(|held| held.kind == kind).skip(MOST - 1) {
        tx.revoke_token(old.id).await?;
    }
    // The prefix lets a scanner find one that has leaked.
    let secret =
        format!("baton_{}_{}", kind.word(), Alphanumeric.sample_string(&mut rand::rng(), RANDOM_CHARS));
    let (id, digest, name, created_at) = (TokenId::default(), digest(&secret), name.to_owned(), tx.now());
    let token = Token { id, kind, digest, name, holder, scopes, bot, created_at, expires_at, used_at: None };
    Ok((Secret::new(secret), tx.add_token(&token).await?))
}

pub async fn session(tx: &mut EngineTx, holder: Requester) -> Result<(Secret, Token)> {
    tx.audit("session.begun", &holder.name, &holder.person, "").await?;
    for_console(tx, TokenKind::Session, holder, SESSION_LASTS).await
}

/// The address that signs `holder` in, once.
pub async fn link(tx: &mut EngineTx, holder: Requester) -> Result<String> {
    let (code, _) = for_console(tx, TokenKind::Link, holder, LINK_LASTS).await?;
    Ok(tx.runtime.link(&format!("{SIGN_IN_PATH}{}", code.expose())))
}

async fn for_console(
    tx: &mut EngineTx,
    kind: TokenKind,
    holder: Requester,
    lasts: Duration,
) -> Result<(Secret, Token)> {
    let expires_at = Some(tx.now() + lasts);
    issue(tx, Draft { kind, name: "console", holder, scopes: vec![Scope::All], bot: None, expires_at }).await
}

pub fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// Whom it acts as now, or else why it does not work.
pub fn holder(token: &Token, fleet: &Fleet, now: Time) -> Result<Requester, &'static str> {
    let role = people::role_now(fleet, &token.holder);
    if token.expires_at.is_some_and(|end| end <= now) {
        Err("it has expired")
    } else if token.bot.as_ref().is_some_and(|bot| !fleet.bots.contains_key(bot)) {
        Err("its bot is gone")
    } else if role < Role::Member {
        Err("its person is no longer a member")
    } else {
        Ok(Requester { role, ..token.holder.clone() })
    }
}
