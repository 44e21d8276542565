//! Tests credentials that no store has seen yet.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::{Author, Connector, Event, Fee, Finding, Host, HostError, Money, StateChange, Time};
use baton_service::Clock;

/// A backstop. Adapters have shorter limits of their own.
const TIME: Duration = Duration::from_secs(180);

pub async fn diagnose(connector: &dyn Connector) -> Vec<Finding> {
    let findings = tokio::time::timeout(TIME, connector.diagnose(Arc::new(Blank))).await;
    findings.unwrap_or_else(|_| vec![Finding::problem("the platform did not answer in time")])
}

/// A host with no state, so that an earlier login cannot vouch for a wrong password.
struct Blank;

fn read_only<T>() -> Result<T, HostError> {
    Err(HostError::Store("nothing is stored during a trial".to_owned()))
}

#[async_trait]
impl Host for Blank {
    async fn commit(&self, _: Vec<Event>, _: Vec<StateChange>) -> Result<(), HostError> {
        read_only()
    }

    async fn get(&self, _: &str) -> Result<Option<Vec<u8>>, HostError> {
        Ok(None)
    }

    async fn scan(&self, _: &str) -> Result<Vec<(String, Vec<u8>)>, HostError> {
        Ok(Vec::new())
    }

    async fn reserve_fee(&self, _: Money) -> Result<Option<Fee>, HostError> {
        read_only()
    }

    async fn settle_fee(&self, _: Fee, _: Money) -> Result<(), HostError> {
        read_only()
    }

    fn welcomes(&self, _: &Author) -> bool {
        false
    }

    fn ready(&self) {}

    fn skipped(&self, _: &str) {}

    fn now(&self) -> Time {
        Clock::system().now()
    }
}
