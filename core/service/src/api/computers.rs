//! The fleet's computers, their tokens, and what bots have left on them.

use std::collections::BTreeMap;

use baton_config::{Computer, Fleet, Remote};
use baton_features::computers::{self, Admission, digest};
use baton_kernel::error::{Error, Result};
use baton_ports::computer::{Touch, Unreached};
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{Reader, TouchKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::Engine;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ComputerView {
    pub name: String,
    pub state: ComputerState,
    /// Without one, its shell needs approval, and so does all else on a remote computer.
    pub sandbox: bool,
    pub bots: Vec<String>,
    /// What a remote computer last said that it offers.
    pub about: Option<String>,
    /// When it joined or left, in RFC 3339.
    pub since: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ComputerState {
    /// On the fleet's own machine.
    Local,
    Connected,
    Away,
    /// It cannot join until it is given one.
    NoToken,
}

/// Shown once: only its digest is kept.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ComputerToken {
    pub computer: String,
    pub token: String,
}

/// A file that a bot wrote, or a site that it signed in to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TouchView {
    pub computer: String,
    pub kind: TouchKind,
    /// A path in the workspace, or a host.
    pub name: String,
    /// The other bots that touched it too.
    pub also_by: Vec<String>,
    /// The bot's last touch, in RFC 3339.
    pub touched: String,
}

impl Engine {
    pub async fn computers(&self) -> Result<Vec<ComputerView>> {
        self.require_admin()?;
        let (fleet, mut reader) = (self.fleet(), self.runtime.store.read().await?);
        let mut views = Vec::new();
        for computer in fleet.computers.values() {
            views.push(self.view_computer(&mut reader, &fleet, computer).await?);
        }
        Ok(views)
    }

    /// Makes the token that a remote computer joins with, and revokes the one before it.
    pub async fn new_computer_token(&self, name: &str) -> Result<ComputerToken> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("computer").await?;
        if remote(&tx.snapshot.fleet, name)?.token.is_some() {
            return Err(Error::Conflict(format!("{name} has its `token` in fleet.yaml; change it there")));
        }
        let token = format!("baton-computer-{}", hex::encode(rand::random::<[u8; 24]>()));
        tx.revoke_computer_tokens(name).await?;
        tx.add_computer_token(name, &digest(&token)).await?;
        tx.audit("computer.token_made", &self.caller.name, name, "").await?;
        tx.commit().await?;
        Ok(ComputerToken { computer: name.to_owned(), token })
    }

    /// Revokes its token for good, also one in `fleet.yaml`, and so ends its connection.
    pub async fn revoke_computer(&self, name: &str) -> Result<ComputerView> {
        self.require_admin()?;
        let mut tx = self.runtime.begin("computer").await?;
        let fleet = tx.snapshot.fleet.clone();
        if let Some(written) = &remote(&fleet, name)?.token {
            tx.add_computer_token(name, &digest(written.expose())).await?;
        }
        if tx.revoke_computer_tokens(name).await? {
            tx.audit("computer.revoked", &self.caller.name, name, "").await?;
        }
        let view = self.view_computer(&mut tx, &fleet, named(&fleet, name)?).await?;
        tx.commit().await?;
        Ok(view)
    }

    /// Also for a bot that is no longer in the fleet.
    pub async fn touched_by(&self, bot: &Name) -> Result<Vec<TouchView>> {
        self.require_admin()?;
        let mut things: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for touch in self.runtime.store.read().await?.touched_with(bot).await? {
            things
                .entry((touch.computer.clone(), touch.kind.word(), touch.name.clone()))
                .or_default()
                .push(touch);
        }
        let views = things.into_values().filter_map(|mut touches| {
            touches.sort_by(|one, other| one.bot.cmp(&other.bot));
            let own = touches.remove(touches.iter().position(|touch| touch.bot == *bot)?);
            Some(TouchView {
                also_by: touches.iter().map(|touch| touch.bot.to_string()).collect(),
                touched: own.touched_at.to_string(),
                computer: own.computer,
                kind: own.kind,
                name: own.name,
            })
        });
        Ok(views.collect())
    }

    /// Removes those of `chosen` that the bot touched. Gives the ones that stay, each with the reason.
    pub async fn remove_touched(&self, bot: &Name, chosen: &[TouchView]) -> Result<Vec<(TouchView, String)>> {
        let (computers, mut stay) = (self.runtime.snapshot().computers.clone(), Vec::new());
        for view in self.touched_by(bot).await? {
            let TouchView { computer, kind, name, .. } = &view;
            if !chosen.iter().any(|one| one.computer == *computer && one.kind == *kind && one.name == *name) {
                continue;
            }
            let removed = match &computers {
                Some(computers) => {
                    computers.remove(computer, &Touch { kind: *kind, name: name.clone() }).await
                }
                None => Err("This build has no computers.".to_owned()),
            };
            if let Err(why) = removed {
                stay.push((view, why));
                continue;
            }
            let mut tx = self.runtime.begin("computer").await?;
            tx.remove_touched(computer, *kind, name).await?;
            let detail = format!("the {} {name}, touched by {bot}", kind.word());
            tx.audit("computer.removed", &self.caller.name, computer, &detail).await?;
            tx.commit().await?;
        }
        Ok(stay)
    }

    async fn view_computer(
        &self,
        reader: &mut Reader,
        fleet: &Fleet,
        computer: &Computer,
    ) -> Result<ComputerView> {
        let name = &computer.name;
        let state = match &computer.remote {
            None => ComputerState::Local,
            Some(remote) if !has_token(reader, name, remote).await? => ComputerState::NoToken,
            Some(_) if computers::is_present(&self.runtime, reader, name).await? => ComputerState::Connected,
            Some(_) => ComputerState::Away,
        };
        let link = reader.computer_link(name).await?.filter(|_| computer.remote.is_some());
        Ok(ComputerView {
            name: name.clone(),
            state,
            sandbox: computer.sandbox,
            bots: fleet
                .bots
                .values()
                .filter(|bot| bot.computer == *name)
                .map(|bot| bot.name.to_string())
                .collect(),
            since: link.as_ref().map(|link| link.changed_at.to_string()),
            about: link.map(|link| link.about),
        })
    }
}

async fn has_token(reader: &mut Reader, name: &str, remote: &Remote) -> baton_store::Result<bool> {
    let Some(written) = &remote.token else { return reader.has_computer_token(name).await };
    Ok(reader
        .computer_token(&digest(written.expose()))
        .await?
        .is_none_or(|stored| stored.revoked_at.is_none()))
}

fn named<'a>(fleet: &'a Fleet, name: &str) -> Result<&'a Computer> {
    fleet.computers.get(name).ok_or_else(|| Error::NotFound {
        field: "name",
        problem: format!(
            "There is no computer {:?}. Add it under `computers` in fleet.yaml, with `remote: true`",
            text::line(name, 60)
        ),
    })
}

fn remote<'a>(fleet: &'a Fleet, name: &str) -> Result<&'a Remote> {
    let problem = "names a local computer, which needs no token. Give it `remote: true` in fleet.yaml";
    named(fleet, name)?.remote.as_ref().ok_or_else(|| Error::invalid("name", problem))
}

impl Engine {
    /// `None` unless the token is that of a remote computer in the fleet.
    pub async fn admit_computer(&self, token: &str) -> baton_store::Result<Option<Admission>> {
        computers::admit_computer(&self.runtime, token).await
    }
}

impl Engine {
    /// Makes a request of a remote computer, on whichever replica holds its link. Dropping the future
    /// cancels it there. The caller sets the time limit.
    pub async fn call_computer(&self, computer: &str, request: Value) -> Result<Value, Unreached> {
        computers::call_computer(&self.runtime, computer, request).await
    }
}
