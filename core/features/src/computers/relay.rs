//! A run may be on one replica and its computer's socket on another. The call then goes through a
//! row in the store, which lasts as long as its caller waits.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use baton_kernel::backoff::pause_after;
use baton_kernel::runtime::Runtime;
use baton_ports::computer::Unreached;
use baton_store::{Error, LinkId, Relay, Relayed, Result};
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::link::Link;

/// A replica's death raises no signal.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// The caller's half.
pub(super) async fn call(
    runtime: &Arc<Runtime>,
    computer: &str,
    request: &Value,
) -> Result<Value, Unreached> {
    let link =
        async { runtime.store.read().await?.computer_link(computer).await }.await.map_err(unrelayed)?;
    let link = link.filter(|link| runtime.store.is_held_elsewhere(link)).ok_or(Unreached::Away)?.id;
    let mut changed = runtime.signals.computers.subscribe();
    let mut posted =
        Posted { runtime: runtime.clone(), id: hex::encode(rand::random::<[u8; 16]>()), ended: false };
    let posting = async {
        let mut tx = runtime.begin("relay").await?;
        tx.add_relayed(&posted.id, link, request.to_string().as_bytes()).await?;
        tx.commit().await
    };
    posting.await.map_err(unrelayed)?;
    // The call goes on while the store is out of reach, so its answer is worth waiting for.
    let got = loop {
        match collect(runtime, computer, link, &posted.id).await {
            Ok(Some(got)) => break got,
            Ok(None) => news(runtime, &mut changed).await,
            Err(error @ (Error::Closed | Error::Key(_))) => return Err(unrelayed(error)),
            Err(error) => pause_after("a relayed call", &error).await,
        }
    };
    posted.ended = true;
    match got {
        Relay::Untaken => Err(Unreached::Away),
        Relay::Unanswered => Err(Unreached::Lost),
        Relay::Answered(answer) => serde_json::from_slice(&answer).map_err(|_| Unreached::Lost),
    }
}

fn unrelayed(error: Error) -> Unreached {
    Unreached::Store(error.to_string())
}

/// `None` while an answer may still come.
async fn collect(runtime: &Arc<Runtime>, computer: &str, link: LinkId, id: &str) -> Result<Option<Relay>> {
    let mut reader = runtime.store.read().await?;
    let is_open =
        reader.computer_link(computer).await?.is_some_and(|now| now.id == link && now.holder.is_some());
    if is_open && reader.relayed_to(link).await?.iter().any(|call| call.id == id && !call.answered) {
        return Ok(None);
    }
    drop(reader);
    end(runtime, id).await.map(Some)
}

async fn end(runtime: &Arc<Runtime>, id: &str) -> Result<Relay> {
    let mut tx = runtime.begin("relay").await?;
    let got = tx.end_relayed(id).await?;
    tx.commit().await.map(|()| got)
}

/// Withdraws a call whose caller has stopped waiting.
struct Posted {
    runtime: Arc<Runtime>,
    id: String,
    ended: bool,
}

impl Drop for Posted {
    fn drop(&mut self) {
        if let (false, Ok(tokio)) = (self.ended, tokio::runtime::Handle::try_current()) {
            let (runtime, id) = (self.runtime.clone(), std::mem::take(&mut self.id));
            tokio.spawn(async move { end(&runtime, &id).await.ok() });
        }
    }
}

/// Waits until the links or the calls are worth reading again.
pub(super) async fn news(runtime: &Runtime, changed: &mut watch::Receiver<()>) {
    tokio::select! {
        _ = changed.changed() => {}
        () = tokio::time::sleep(LOOK_AGAIN), if runtime.store.is_shared() => {}
    }
}

/// The half of the replica that holds the link.
pub struct Relaying {
    runtime: Arc<Runtime>,
    link: Arc<Link>,
    calls: HashMap<String, AbortOnDropHandle<()>>,
}

impl Relaying {
    pub fn new(runtime: &Arc<Runtime>, link: &Arc<Link>) -> Self {
        Self { runtime: runtime.clone(), link: link.clone(), calls: HashMap::new() }
    }

    /// Begins the calls that are new, and cancels those that are gone.
    pub fn follow(&mut self, stored: &[Relayed]) {
        self.calls.retain(|id, making| !making.is_finished() && stored.iter().any(|call| call.id == *id));
        for Relayed { id, .. } in stored.iter().filter(|call| !call.taken) {
            let making = || tokio::spawn(make(self.runtime.clone(), self.link.clone(), id.clone()));
            self.calls.entry(id.clone()).or_insert_with(|| AbortOnDropHandle::new(making()));
        }
    }
}

async fn make(runtime: Arc<Runtime>, link: Arc<Link>, id: String) {
    if !link.is_awake().await {
        return;
    }
    let taking = async {
        let mut tx = runtime.begin("relay").await?;
        let request = tx.take_relayed(&id).await?;
        tx.commit().await.map(|()| request)
    };
    let request = match taking.await {
        Ok(request) => request.and_then(|request| serde_json::from_slice(&request).ok()),
        Err(error) => return pause_after("a relayed call", &error).await,
    };
    let Some(request) = request else { return };
    let Some(answer) = link.call(request).await.map(|answer| answer.to_string()) else { return };
    while let Err(error) = store_answer(&runtime, &id, &answer).await {
        pause_after("a relayed call", &error).await;
    }
}

async fn store_answer(runtime: &Arc<Runtime>, id: &str, answer: &str) -> Result<()> {
    let mut tx = runtime.begin("relay").await?;
    tx.answer_relayed(id, answer.as_bytes()).await?;
    tx.commit().await
}
