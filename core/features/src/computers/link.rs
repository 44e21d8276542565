//! One connection of a remote computer, as its callers in this process see it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use baton_ports::computer::{Answer, Order, SILENCE};
use baton_store::LinkId;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub struct Link {
    pub id: LinkId,
    pub ended: CancellationToken,
    orders: mpsc::UnboundedSender<Order>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    next: AtomicU64,
}

impl Link {
    /// Also gives the orders that are to be sent.
    pub fn new(id: LinkId) -> (Self, mpsc::UnboundedReceiver<Order>) {
        let (orders, to_send) = mpsc::unbounded_channel();
        let (waiting, next) = Default::default();
        (Self { id, ended: CancellationToken::new(), orders, waiting, next }, to_send)
    }

    pub fn is_open(&self) -> bool {
        !self.ended.is_cancelled()
    }

    /// A laptop that falls asleep leaves its socket open. Asking first means that a call to it is
    /// known not to have run. Silence ends the link.
    pub async fn is_awake(&self) -> bool {
        let answered = tokio::time::timeout(SILENCE, self.ask(|id| Order::Ping { id })).await;
        if !matches!(answered, Ok(Some(_))) {
            self.ended.cancel();
        }
        self.is_open()
    }

    /// `None` if the link ends first.
    pub async fn call(&self, request: Value) -> Option<Value> {
        self.ask(|id| Order::Call { id, request }).await
    }

    pub fn deliver(&self, answer: Answer) {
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
