//! Tests credentials that no store has seen yet.

use std::sync::Arc;
use std::time::Duration;

use crate::flags::Flags;
use async_trait::async_trait;
use baton_protocol::{Author, Connector, Event, Fee, Finding, Host, HostError, Money, StateChange, Time};
use baton_service::Clock;
use baton_store::ConnectionId;

/// A backstop. Adapters have shorter limits of their own.
const TIME: Duration = Duration::from_secs(180);

pub async fn diagnose(connector: &dyn Connector, flags: &Flags, id: ConnectionId) -> Vec<Finding> {
    let findings =
        tokio::time::timeout(TIME, connector.diagnose(Arc::new(Blank { flags: flags.clone(), id }))).await;
    findings.unwrap_or_else(|_| vec![Finding::problem("the platform did not answer in time")])
}

/// A host with no state, so that an earlier login cannot vouch for a wrong password.
struct Blank {
    flags: Flags,
    id: ConnectionId,
}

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

    /// Homeservers allow few logins. A fleet that is running has the store, and signs in for itself.
    async fn keep_login(&self, changes: Vec<StateChange>) -> Result<bool, HostError> {
        let Ok(store) = self.flags.open_store().await else { return Ok(false) };
        let kept = async {
            let mut tx = store.begin("login", || self.now()).await?;
            let is_kept = tx.begin_private_state(&self.id, changes).await?;
            tx.commit().await.map(|()| is_kept)
        };
        let is_kept = kept.await.unwrap_or(false);
        store.close().await;
        Ok(is_kept)
    }
}
