//! Making and recognising tokens, sign-in links and sessions.

use std::time::Duration;

use baton_config::{Fleet, Role};
use baton_protocol::{Name, Secret, Time};
use baton_store::{Requester, Result, Scope, Token, TokenId, TokenKind};
use rand::distr::{Alphanumeric, SampleString as _};
use sha2::{Digest as _, Sha256};

use crate::people;
use crate::runtime::Work;

pub const SESSION_LASTS: Duration = Duration::from_secs(14 * 24 * 60 * 60);
pub(crate) const LINK_LASTS: Duration = Duration::from_secs(15 * 60);
/// Of each kind, for one person.
pub(crate) const MOST: usize = 100;
/// 256 bits, so a plain digest is as good as a slow one.
const RANDOM_CHARS: usize = 43;
/// A browser sends a fragment to nobody, so the code reaches no proxy's log, and no preview spends it.
const LINK_PATH: &str = "/#sign-in=";

pub(crate) struct Draft<'a> {
    pub kind: TokenKind,
    pub name: &'a str,
    pub holder: Requester,
    pub scopes: Vec<Scope>,
    pub bot: Option<Name>,
    pub expires_at: Option<Time>,
}

/// The secret is given this once. Over [`MOST`], the oldest of its kind makes room.
pub(crate) async fn issue(work: &mut Work, draft: Draft<'_>) -> Result<(Secret, Token)> {
    let Draft { kind, name, holder, scopes, bot, expires_at } = draft;
    work.drop_expired_sign_ins().await?;
    let held = work.tokens(Some(&holder.person)).await?;
    for old in held.into_iter().filter(|held| held.kind == kind).skip(MOST - 1) {
        work.revoke_token(old.id).await?;
    }
    // The prefix lets a scanner find one that has leaked.
    let secret =
        format!("baton_{}_{}", kind.word(), Alphanumeric.sample_string(&mut rand::rng(), RANDOM_CHARS));
    let (id, digest, name, created_at) = (TokenId::default(), digest(&secret), name.to_owned(), work.now());
    let token = Token { id, kind, digest, name, holder, scopes, bot, created_at, expires_at, used_at: None };
    Ok((Secret::new(secret), work.add_token(&token).await?))
}

pub(crate) async fn session(work: &mut Work, holder: Requester) -> Result<(Secret, Token)> {
    work.audit("session.begun", &holder.name, &holder.person, "").await?;
    for_console(work, TokenKind::Session, holder, SESSION_LASTS).await
}

/// The address that signs `holder` in, once.
pub(crate) async fn link(work: &mut Work, holder: Requester) -> Result<String> {
    let (code, _) = for_console(work, TokenKind::Link, holder, LINK_LASTS).await?;
    Ok(work.runtime.link(&format!("{LINK_PATH}{}", code.expose())))
}

async fn for_console(
    work: &mut Work,
    kind: TokenKind,
    holder: Requester,
    lasts: Duration,
) -> Result<(Secret, Token)> {
    let expires_at = Some(work.now() + lasts);
    issue(work, Draft { kind, name: "console", holder, scopes: vec![Scope::All], bot: None, expires_at })
        .await
}

pub(crate) fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// Whom it acts as now, or else why it does not work.
pub(crate) fn holder(token: &Token, fleet: &Fleet, now: Time) -> Result<Requester, &'static str> {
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

/// A link that was sent to someone's DM must not reach whoever else may watch the fleet.
pub(crate) fn hide_link(text: String) -> String {
    match text.split_once(LINK_PATH) {
        Some((before, _)) => format!("{before}{LINK_PATH}…"),
        None => text,
    }
}
