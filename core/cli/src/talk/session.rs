//! One thread with a bot or a room, on the running fleet or on one started for the purpose.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use baton_config::Environment;
use baton_server::{Member, Roster};
use baton_service::api::{Page, TaskView};
use reqwest::Method;
use serde_json::{Value, json};

use super::first_try;
use crate::access::{self, Found};
use crate::client::{Client, Unavailable};
use crate::flags::Flags;
use crate::service::{Files, Service};
use crate::terminal;

/// Any free port, so that the usual one stays free for a `baton serve` on other data.
const DEFAULT_LISTEN: &str = "127.0.0.1:0";
/// A fleet that is being restarted gets this long to take its store back before we do.
const RESTART: Duration = Duration::from_secs(2);
/// How often one command outlasts the fleet that it talks to.
pub const MAX_RECOVERIES: u32 = 5;

pub struct Session {
    pub flags: Flags,
    pub client: Client,
    pub to: Member,
    pub thread: String,
    /// The fleet, if this process runs it.
    service: Option<Service>,
}

impl Session {
    pub async fn open(flags: Flags, name: Option<&str>, thread: String) -> Result<Self> {
        let mut attempts = 1;
        loop {
            let (client, service) = reach(&flags, name).await?;
            match client.get("/v1/fleet", &[]).await {
                // It was another command's, which has had its answer and stopped it.
                Err(error) if error.is::<Unavailable>() && service.is_none() && attempts < MAX_RECOVERIES => {
                    attempts += 1;
                }
                roster => return Ok(Self { to: choose(&roster?, name)?, flags, client, thread, service }),
            }
        }
    }

    /// After the fleet has stopped answering: finds it again, or takes over its work.
    pub async fn recover(&mut self) -> Result<()> {
        tokio::time::sleep(RESTART).await;
        if self.runs_the_fleet() || self.find_again().await {
            return Ok(());
        }
        let files = load(&self.flags).await?;
        ensure!(first_try::is_ready(&files.loaded, &self.to), "the fleet has stopped; start it again");
        (self.client, self.service) = start(&self.flags, files).await?;
        Ok(())
    }

    /// A fleet that has restarted may be on another port.
    pub async fn find_again(&mut self) -> bool {
        let found = Client::find(&self.flags).await.ok().flatten();
        found.map(|client| self.client = client).is_some()
    }

    pub fn runs_the_fleet(&self) -> bool {
        self.service.is_some()
    }

    /// A body for `POST /v1/messages`. Its id makes it safe to send again.
    pub fn message(&self, text: &str) -> Value {
        let id = format!("{:016x}", rand::random::<u64>());
        json!({ "to": self.to.name, "thread": self.thread, "id": id, "text": text })
    }

    pub async fn page(&self, after: Option<&str>) -> Result<Page> {
        let mut query = vec![("to", self.to.name.as_str()), ("thread", &self.thread)];
        query.extend(after.map(|after| ("after", after)));
        let page = self.client.get("/v1/messages", &query).await?;
        self.mark_read().await;
        Ok(page)
    }

    /// Otherwise what has been shown here would be sent to the person's DM as well. That is all that a failure costs.
    async fn mark_read(&self) {
        let here = json!({ "to": self.to.name, "thread": self.thread });
        self.client.submit::<Value>(Method::POST, "/v1/inbox/read", &here).await.ok();
    }

    pub async fn tasks(&self) -> Result<Vec<TaskView>> {
        let query = [("to", Some(self.to.name.to_string())), ("thread", Some(self.thread.clone()))];
        self.client.list(Method::GET, "/v1/tasks", &query, "tasks").await
    }

    pub async fn close(self) {
        self.mark_read().await;
        if let Some(service) = self.service {
            service.stop().await;
        }
    }
}

/// The running fleet, or else one of our own.
async fn reach(flags: &Flags, name: Option<&str>) -> Result<(Client, Option<Service>)> {
    if let Some(client) = Client::find(flags).await? {
        return Ok((client, None));
    }
    let files = load(flags).await?;
    for warning in &files.loaded.warnings {
        terminal::note(&format!("warning: {warning}"));
    }
    // Before the download, so that a mistyped name costs nothing.
    let to = choose(&Roster::of(&files.loaded.fleet), name)?;
    first_try::prepare(&files.loaded, &to).await?;
    start(flags, files).await
}

async fn load(flags: &Flags) -> Result<Files> {
    Files::load(flags, Environment::current().allowing_embedded()).await
}

/// Another command may have started the fleet meanwhile.
async fn start(flags: &Flags, files: Files) -> Result<(Client, Option<Service>)> {
    let store = match access::find(flags).await? {
        Found::Running(client) => return Ok((client, None)),
        Found::Store(store) => store,
    };
    let listen = flags.listen.as_deref().unwrap_or(DEFAULT_LISTEN);
    let service = Service::start(flags, listen, files, store).await?;
    Ok((Client::new(service.address, service.token.clone())?, Some(service)))
}

fn choose(roster: &Roster, name: Option<&str>) -> Result<Member> {
    let chosen = roster.members().find(|member| name.is_none_or(|name| member.name == name));
    chosen.cloned().with_context(|| {
        let names: Vec<&str> = roster.members().map(|member| member.name.as_str()).collect();
        match name {
            Some(name) if !names.is_empty() => {
                format!("no bot or room is named {name:?}. There are: {}", names.join(", "))
            }
            _ => "the fleet has no bots; `baton init` writes a starter fleet".to_owned(),
        }
    })
}
