//! The platform connections, from outside.

use std::sync::Arc;

use baton_features::webhooks::{self, Accepted, Rejected};
use baton_kernel::connections::{self, ConnectionHost};
use baton_kernel::runtime::{LeasedConnection, lease, remote};
use baton_ports::tool::Diagnosis;
use baton_protocol::{Finding, Host};
use baton_store::{ConnectionId, ConnectionLease};
use bytes::Bytes;
use http::HeaderMap;

use crate::engine::Engine;

impl Engine {
    /// Tests each connection's credentials and permissions. Works whether or not the engine is started.
    pub async fn diagnose_connections(&self) -> Vec<Diagnosis> {
        let snapshot = self.runtime.snapshot();
        let tests = connections::configured(&snapshot.fleet).into_iter().map(|(id, settings)| {
            let (name, snapshot, host) =
                (id.to_string(), &snapshot, self.connection_state(id.platform.as_str(), id.bot.as_str()));
            async move {
                let tested = match self.runtime.wiring.connector(settings) {
                    Ok(connector) => lease::timely(async { Ok(connector.diagnose(host).await) })
                        .await
                        .map_err(|error| error.to_string()),
                    Err(problem) => Err(problem),
                };
                let mut findings = tested.unwrap_or_else(|problem| vec![Finding::problem(problem)]);
                findings.iter_mut().for_each(|finding| finding.text = snapshot.scrub(&finding.text));
                Diagnosis { name, findings }
            }
        });
        futures::future::join_all(tests).await
    }

    /// Tests what the tools depend on, such as MCP servers. Works whether or not the engine is started.
    pub async fn diagnose_tools(&self) -> Vec<Diagnosis> {
        let snapshot = self.runtime.snapshot();
        let tested = futures::future::join_all(snapshot.tools.values().map(|tool| tool.diagnose())).await;
        let mut diagnoses: Vec<Diagnosis> = tested.into_iter().flatten().collect();
        for finding in diagnoses.iter_mut().flat_map(|diagnosis| &mut diagnosis.findings) {
            finding.text = snapshot.scrub(&finding.text);
        }
        diagnoses
    }

    /// Takes `body` for a mail that has come to this person's mailbox, as a scenario does.
    pub async fn play_mail(&self, person: &str, body: &serde_json::Value) -> baton_kernel::error::Result<()> {
        let (via, mut tx) = (
            ConnectionId { platform: "mailbox".into(), bot: person.into() },
            self.runtime.begin("mail").await?,
        );
        baton_kernel::inbox::observe(&mut tx, &via, &rand::random::<u64>().to_string(), body).await?;
        Ok(tx.commit().await?)
    }

    /// A connection's private state, to read. Only a first login can be written to it.
    pub fn connection_state(&self, platform: &str, bot: &str) -> Arc<dyn Host> {
        // No lease ever has this fence.
        let lease =
            ConnectionLease { id: ConnectionId { platform: platform.into(), bot: bot.into() }, fence: -1 };
        Arc::new(ConnectionHost::new(LeasedConnection { runtime: self.runtime.clone(), lease }))
    }

    /// Passes on a request to `/hooks/PLATFORM/BOT`. `None`: there is no such route.
    pub async fn platform_request(
        &self,
        platform: &str,
        bot: &str,
        request: http::Request<Bytes>,
    ) -> Option<http::Response<Bytes>> {
        let id = ConnectionId { platform: platform.into(), bot: bot.into() };
        connections::configured(&self.fleet()).get(&id)?;
        remote::request(&self.runtime, id, request).await
    }
}

impl Engine {
    pub async fn webhook(&self, name: &str, headers: &HeaderMap, body: &[u8]) -> Result<Accepted, Rejected> {
        webhooks::accept(&self.runtime, name, headers, body).await
    }
}
