//! The platform connections, from outside.

use std::sync::Arc;

use baton_protocol::{Finding, Host};
use baton_store::{ConnectionId, ConnectionLease};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::connection::{self, ConnectionHost, Held};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    /// What was tested.
    pub name: String,
    #[schemars(with = "Vec<FindingShape>")]
    pub findings: Vec<Finding>,
}

// `Finding` is the protocol's, which knows nothing of schemas.
#[derive(JsonSchema)]
#[schemars(rename = "Finding")]
#[expect(dead_code)]
struct FindingShape {
    #[schemars(extend("enum" = ["ok", "warning", "problem"]))]
    severity: String,
    text: String,
}

impl Engine {
    /// Tests each connection's credentials and permissions. Works whether or not the engine is started.
    pub async fn diagnose_connections(&self) -> Vec<Diagnosis> {
        let crew = self.runtime.crew();
        let tests = connection::configured(&crew.fleet).into_iter().map(|(id, settings)| {
            let (name, crew, host) =
                (id.to_string(), &crew, self.connection_state(id.platform.as_str(), id.bot.as_str()));
            async move {
                let tested = match self.runtime.wiring.connector(settings) {
                    Ok(connector) => connection::timely(async { Ok(connector.diagnose(host).await) })
                        .await
                        .map_err(|error| error.to_string()),
                    Err(problem) => Err(problem),
                };
                let mut findings = tested.unwrap_or_else(|problem| vec![Finding::problem(problem)]);
                findings.iter_mut().for_each(|finding| finding.text = crew.scrub(&finding.text));
                Diagnosis { name, findings }
            }
        });
        futures::future::join_all(tests).await
    }

    /// Tests what the tools depend on, such as MCP servers. Works whether or not the engine is started.
    pub async fn diagnose_tools(&self) -> Vec<Diagnosis> {
        let crew = self.runtime.crew();
        let tested = futures::future::join_all(crew.tools.values().map(|tool| tool.diagnose())).await;
        let mut diagnoses: Vec<Diagnosis> = tested.into_iter().flatten().collect();
        for finding in diagnoses.iter_mut().flat_map(|diagnosis| &mut diagnosis.findings) {
            finding.text = crew.scrub(&finding.text);
        }
        diagnoses
    }

    /// A connection's private state, to read and not to write.
    pub fn connection_state(&self, platform: &str, bot: &str) -> Arc<dyn Host> {
        // No lease ever has this fence.
        let lease =
            ConnectionLease { id: ConnectionId { platform: platform.into(), bot: bot.into() }, fence: -1 };
        Arc::new(ConnectionHost::new(Held { runtime: self.runtime.clone(), lease }))
    }

    /// Passes on a request to `/hooks/PLATFORM/BOT`. `None`: there is no such route.
    pub async fn platform_request(
        &self,
        platform: &str,
        bot: &str,
        request: http::Request<Bytes>,
    ) -> Option<http::Response<Bytes>> {
        let id = ConnectionId { platform: platform.into(), bot: bot.into() };
        connection::configured(&self.fleet()).get(&id)?;
        connection::remote::request(&self.runtime, id, request).await
    }
}
