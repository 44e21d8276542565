//! A bot's request for a secret: who gets the link, and how the wait ends.

use std::time::Duration;

use baton_config::Role;
use baton_kernel::api_chat::PLATFORM;
use baton_kernel::masks::MASK;
use baton_kernel::outbox::{self, ReplyTo};
use baton_kernel::people;
use baton_kernel::runtime::{EngineTx, Step};
use baton_ports::text;
use baton_protocol::Secret;
use baton_store::{NewSecretAsk, Requester, Result, SecretAsk, SecretAskState, StoredSecret, Wait};
use rand::distr::{Alphanumeric, SampleString as _};

use super::{hosts, reach};

pub(super) const TOOL: &str = "ask_secret";
const LINK_LIFE: Duration = Duration::from_secs(60 * 60);
/// 190 bits.
const TOKEN_CHARS: usize = 32;
/// Followed by a slash and a link's token.
pub const SECRET_FORM_PATH: &str = "/secret";

pub struct Wanted {
    pub name: String,
    pub hosts: Vec<String>,
    pub shell: bool,
    pub why: String,
}

/// Stores the request, and sends its link to one person alone.
pub(super) async fn open(step: &mut Step<'_>, call: &str, wanted: Wanted) -> Result<SecretAsk> {
    let Wanted { name, hosts, shell, why } = wanted;
    let (bot, requester) = (step.run.bot.clone(), step.trigger.requester.clone());
    let private =
        if may_give(step.tx, &requester, &name).await? { with_requester(step).await? } else { None };
    let (recipient, there) = match private {
        Some(there) => (requester, there),
        None => (people::admin(), outbox::to_admin(step.tx, &bot).await?),
    };
    let token = Secret::new(Alphanumeric.sample_string(&mut rand::rng(), TOKEN_CHARS));
    let (run, deadline) = (&step.run, step.tx.now() + LINK_LIFE);
    let new = NewSecretAsk {
        run,
        call,
        name: &name,
        hosts,
        shell,
        why: &why,
        recipient: &recipient,
        token: &token,
        deadline,
    };
    let ask = step.tx.add_secret_ask(new).await?;
    let reach = reach(&ask.hosts, shell);
    step.tx
        .audit("secret.asked", bot.as_str(), &name, &format!("of {}, for {reach}", recipient.name))
        .await?;

    // No model is shown a notice. From the next transaction on the token is scrubbed like a secret,
    // in case a person or a platform quotes it.
    let link = step.tx.runtime.link(&format!("{}/{}", SECRET_FORM_PATH, token.expose()));
    let life = text::span(LINK_LIFE);
    let notice = format!(
        "{bot} asks for the secret {name}, for {reach}. Never write it in a chat: enter it at this link, \
         which works once, within {life}.\n{link}"
    );
    let is_elsewhere = there.place().0.id != step.thread.id;
    there.notice(step.tx, &notice).await?;
    if is_elsewhere && step.trigger.routine.is_none() {
        let notice =
            format!("{bot} waits for the secret {name}. {} was sent a link in private.", recipient.name);
        step.notice(&notice).await?;
    }
    Ok(ask)
}

/// Masks links by their shape, for text that is read outside a transaction: a token is scrubbed by
/// its value only once the next one has begun.
pub fn without_links(text: &str) -> String {
    let path = format!("{}/", SECRET_FORM_PATH);
    let mut parts = text.split(&path);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |masked, part| match part.split_at_checked(TOKEN_CHARS) {
        Some((token, rest)) if token.chars().all(|c| c.is_ascii_alphanumeric()) => {
            masked + path.as_str() + MASK + rest
        }
        _ => masked + path.as_str() + part,
    })
}

/// Whether `person` may choose this secret's value: a member only that of a new one, or of their own.
pub async fn may_give(tx: &mut EngineTx, person: &Requester, name: &str) -> Result<bool> {
    let fleet = tx.snapshot.fleet.clone();
    let is_a_servers = fleet.mcp.values().flat_map(|server| server.secret_names()).any(|given| given == name);
    Ok(match people::role_now(&fleet, person) {
        Role::Admin => true,
        Role::Member => !is_a_servers && tx.secret(name).await?.is_none_or(|it| it.set_by == person.person),
        Role::Guest => false,
    })
}

/// Where only the requester reads, if there is such a place.
pub(crate) async fn with_requester(step: &mut Step<'_>) -> Result<Option<ReplyTo>> {
    let address = &step.thread.address;
    // A routine reports where it was told to, which need not be its creator's chat.
    if step.trigger.routine.is_none() && (address.is_direct() || address.platform == PLATFORM) {
        return step.reply_to().await.map(Some);
    }
    match step.run.connection.as_ref().or(step.trigger.connection.as_ref()) {
        Some(connection) => outbox::direct(step.tx, connection, &step.trigger.requester).await,
        None => Ok(None),
    }
}

pub(super) fn reaches(secret: &StoredSecret, hosts: &[String], shell: bool) -> bool {
    (secret.shell || !shell) && hosts.iter().all(|host| hosts::include(&secret.hosts, host))
}

/// Ends the requests that a change to the secret `name` has met.
pub async fn settle(tx: &mut EngineTx, name: &str) -> Result<()> {
    let (now, bots) = (tx.now(), tx.bots_granted(name).await?);
    let Some(secret) = tx.secret(name).await? else { return Ok(()) };
    for ask in tx.open_secret_asks(now).await? {
        if ask.name == name && bots.contains(&ask.bot) && reaches(&secret, &ask.hosts, ask.shell) {
            end(tx, &ask, SecretAskState::Given).await?;
        }
    }
    Ok(())
}

pub async fn end(tx: &mut EngineTx, ask: &SecretAsk, state: SecretAskState) -> Result<()> {
    tx.end_secret_ask(ask.id, state).await?;
    match tx.run(ask.run).await?.filter(|run| run.waiting_for == Some(Wait::Secret)) {
        Some(run) => tx.wake_run(run.id).await,
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_known_by_its_shape() {
        let text = format!(
            "/secret/plans, https://a.example/secret/{}. /secret/{}",
            "a1".repeat(16),
            "語".repeat(20)
        );
        assert_eq!(without_links(&text), text.replace(&"a1".repeat(16), MASK));
    }
}
