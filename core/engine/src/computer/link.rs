//! One connection of a remote computer, as its callers in this process see it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use baton_store::LinkId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// A computer that takes longer than this to answer a ping is taken for gone.
pub const SILENCE: Duration = Duration::from_secs(20);
/// Holds the longest output even when JSON escapes every byte of it.
pub const MAX_MESSAGE_BYTES: usize = 64 * 1024 * 1024;

/// From the fleet to the computer. It has no `Debug`, since a request may hold a secret.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Call {
        id: u64,
        request: Value,
    },
    Cancel {
        id: u64,
    },
    Ping {
        id: u64,
    },
    /// It is not to dial again.
    Dismiss {
        reason: String,
    },
}

/// To a call or a ping.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub id: u64,
    pub body: Value,
}

pub(crate) struct Link {
    pub id: LinkId,
    pub(super) ended: CancellationToken,
    orders: mpsc::UnboundedSender<Order>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    next: AtomicU64,
}

impl Link {
    /// Also gives the orders that are to be sent.
    pub(super) fn new(id: LinkId) -> (Self, mpsc::UnboundedReceiver<Order>) {
        let (orders, to_send) = mpsc::unbounded_channel();
        let (waiting, next) = Default::default();
        (Self { id, ended: CancellationToken::new(), orders, waiting, next }, to_send)
    }

    pub fn is_open(&self) -> bool {
        !self.ended.is_cancelled()
    }

    /// A laptop that falls asleep leaves its socket open. Asking first means that a call to it is
    /// known not to have run. Silence ends the link.
    pub(super) async fn is_awake(&self) -> bool {
        let answered = tokio::time::timeout(SILENCE, self.ask(|id| Order::Ping { id })).await;
        if !matches!(answered, Ok(Some(_))) {
            self.ended.cancel();
        }
        self.is_open()
    }

    /// `None` if the link ends first.
    pub(super) async fn call(&self, request: Value) -> Option<Value> {
        self.ask(|id| Order::Call { id, request }).await
    }

    pub(super) fn deliver(&self, answer: Answer) {
        if let Some(caller) = self.waiting().remove(&answer.id) {
            caller.send(answer.body).ok();
        }
    }

    async fn ask(&self, order: impl FnOnce(u64) -> Order) -> Option<Value> {
        let (id, (caller, answer)) = (self.next.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.waiting().insert(id, caller);
        let _asked = Asked { link: self, id };
        self.orders.send(order(id)).ok()?;
        self.ended.run_until_cancelled(answer).await?.ok()
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<u64, oneshot::Sender<Value>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Cancels a call whose caller has stopped waiting.
struct Asked<'a> {
    link: &'a Link,
    id: u64,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        if self.link.waiting().remove(&self.id).is_some() {
            self.link.orders.send(Order::Cancel { id: self.id }).ok();
        }
    }
}
