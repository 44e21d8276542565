//! The store and the platform connections, whose logins are in it.

use anyhow::Result;
use baton_config::{Connection, Fleet, Role};
use baton_protocol::Finding;
use baton_service::api::{ConnectionStatus, Diagnosis, Status, TroubleKind};
use baton_store::Store;

use super::diagnosis;
use crate::access::{self, Found};
use crate::client::Client;
use crate::flags::Flags;
use crate::wiring;

/// `fleet` is `None` if its files do not load. One that is running is tested all the same.
pub async fn test(flags: &Flags, fleet: Option<&Fleet>) -> Vec<Diagnosis> {
    let tested = match access::find(flags).await {
        Ok(Found::Running(client)) => running(&client).await,
        Ok(Found::Store(store)) => Ok(stopped(flags, store, fleet).await),
        Err(error) => Err(error),
    };
    let mut checks = tested.unwrap_or_else(|error| {
        let untested = Finding::warning("the connections were not tested, since their logins are kept here");
        vec![diagnosis("store", vec![Finding::problem(format!("{error:#}")), untested])]
    });
    for (name, finding) in fleet.into_iter().flat_map(unanswerable) {
        if let Some(check) = checks.iter_mut().find(|check| check.name == name) {
            check.findings.push(finding);
        }
    }
    checks
}

async fn running(client: &Client) -> Result<Vec<Diagnosis>> {
    let mut connections: Vec<Diagnosis> = client.get("/v1/doctor", &[]).await?;
    let status: Status = client.get("/v1/status", &[]).await?;
    for connection in &status.connections {
        if let Some(check) = connections.iter_mut().find(|check| check.name == connection.name) {
            check.findings.extend(health(connection));
        }
    }
    let mut findings = vec![Finding::ok(format!("the fleet is running at {}", client.address()))];
    findings.extend(troubles(&status));
    let store = vec![Finding::ok("the running fleet can read it")];
    Ok([diagnosis("server", findings), diagnosis("store", store)].into_iter().chain(connections).collect())
}

/// Connections and MCP servers are tested afresh. The others may have been mended since they were met.
fn troubles(status: &Status) -> impl Iterator<Item = Finding> {
    status.troubles.iter().filter_map(|trouble| match trouble.kind {
        TroubleKind::Connection | TroubleKind::Mcp => None,
        TroubleKind::Files => Some(Finding::problem(trouble.to_string())),
        _ => Some(Finding::warning(trouble.to_string())),
    })
}

fn health(connection: &ConnectionStatus) -> Vec<Finding> {
    let mut findings = vec![match &connection.problem {
        _ if connection.live => Finding::ok("connected"),
        Some(problem) => Finding::problem(format!("down: {problem}")),
        None => Finding::warning("still connecting"),
    }];
    let skipped: Vec<_> =
        connection.skipped.iter().map(|(kind, count)| format!("{kind} ({count})")).collect();
    if !skipped.is_empty() {
        findings.push(Finding::ok(format!("events passed over: {}", skipped.join(", "))));
    }
    findings
}

async fn stopped(flags: &Flags, store: Store, fleet: Option<&Fleet>) -> Vec<Diagnosis> {
    let place = if store.is_shared() {
        "PostgreSQL".to_owned()
    } else {
        format!("SQLite in {}", flags.data.display())
    };
    // Opening it commits a transaction.
    let mut checks = vec![diagnosis("store", vec![Finding::ok(format!("{place} can be read and written"))])];
    match fleet {
        Some(fleet) => {
            let engine = wiring::engine(flags, store, fleet.clone());
            let (connections, tools) = tokio::join!(engine.diagnose_connections(), engine.diagnose_tools());
            let stopped = Vec::from_iter(engine.status().await.iter().flat_map(troubles));
            checks.extend((!stopped.is_empty()).then(|| diagnosis("work", stopped)));
            checks.extend(connections.into_iter().chain(tools));
            engine.shutdown().await;
        }
        None => store.close().await,
    }
    checks
}

/// Connections that work, but on which everyone is a guest. Only Slack vouches for its members.
fn unanswerable(fleet: &Fleet) -> impl Iterator<Item = (String, Finding)> {
    let connections = fleet.bots.values().flat_map(|bot| bot.connections.iter().map(move |it| (bot, it)));
    connections.filter_map(|(bot, connection)| {
        let platform = connection.platform();
        let needs_members = match connection {
            Connection::Slack(_) => false,
            // Only a member's invitation is accepted.
            Connection::Matrix(_) => true,
            _ => bot.open_to == baton_config::OpenTo::Members,
        };
        let has_members = fleet
            .people
            .values()
            .any(|person| person.role > Role::Guest && person.accounts.contains_key(&platform));
        let advice = format!("no member under `people` has a `{platform}` id, so everyone there is a guest");
        (needs_members && !has_members)
            .then(|| (format!("{platform}/{}", bot.name), Finding::warning(advice)))
    })
}
