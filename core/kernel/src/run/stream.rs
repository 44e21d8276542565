//! Showing a run's work as it happens: that it is at work, and its answer so far.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::gate::{Cleared, WayOut};
use async_trait::async_trait;
use baton_language::addresses::UntilAddress;
use baton_store::{Extent, Opening, Result};
use std::sync::{Mutex, PoisonError};
use tokio::sync::watch;

use crate::activity::{Activity, Speaker};
use crate::runtime::{CallContext, Runtime, Step, remote, within};

/// A shorter answer arrives whole. This also spares the few words that precede a tool call.
const MIN_DRAFT_CHARS: usize = 400;
/// An answer that comes sooner is not worth announcing.
const WORKING_AFTER: Duration = Duration::from_millis(300);

/// A stream as a way out: the most characters that the run would show.
pub(super) struct Streaming(pub usize);

pub struct Showing {
    limit: usize,
    /// Its clients would see an address before it could be defused.
    stops_at_address: bool,
}

#[async_trait]
impl<'w> WayOut<Step<'w>> for Streaming {
    type Passed = Showing;
    type Stop = baton_store::Error;

    async fn check(self, step: &mut Step<'w>) -> Result<Showing> {
        Ok(Showing { limit: self.0, stops_at_address: self.0 > 0 && step.label().await?.threat().is_some() })
    }
}

/// The text of one model call. Unless it is [`delivered`](Self::delivered), listeners are told to
/// drop what they were shown.
pub struct Stream {
    runtime: Arc<Runtime>,
    speaker: Speaker,
    /// How many characters may be shown.
    limit: usize,
    guard: Option<Mutex<UntilAddress>>,
    shown: watch::Sender<(String, usize)>,
    stands: AtomicBool,
}

impl Stream {
    /// Without `showing`, it shows nothing.
    pub fn new(
        runtime: &Arc<Runtime>,
        call_context: &CallContext,
        showing: Option<&Cleared<Showing>>,
    ) -> Self {
        Self {
            runtime: runtime.clone(),
            speaker: call_context.speaker.clone(),
            limit: showing.map_or(0, |showing| showing.limit),
            guard: showing.filter(|showing| showing.stops_at_address).map(|_| Mutex::default()),
            shown: watch::Sender::default(),
            stands: AtomicBool::new(false),
        }
    }

    pub fn is_full(&self) -> bool {
        self.shown.borrow().1 >= self.limit
    }

    pub fn push(&self, piece: &str) {
        self.show(self.guarded(|guard| guard.push(piece)).as_deref().unwrap_or(piece));
    }

    fn guarded(&self, ask: impl FnOnce(&mut UntilAddress) -> String) -> Option<String> {
        self.guard.as_ref().map(|guard| ask(&mut guard.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn show(&self, piece: &str) {
        self.shown.send_modify(|(text, chars)| {
            let piece = if text.is_empty() { piece.trim_start() } else { piece };
            let piece: String = piece.chars().take(self.limit - *chars).collect();
            if !piece.is_empty() {
                let at = *chars;
                *chars += piece.chars().count();
                text.push_str(&piece);
                self.runtime.announce(Activity::Text { by: self.speaker.clone(), text: piece, at });
            }
        });
    }

    /// Awaits the call. Meanwhile it passes the model's `status` on, and keeps a draft up to date where the
    /// platform has edits.
    pub async fn during<T>(
        &self,
        call_context: &CallContext,
        status: Option<watch::Receiver<String>>,
        call: impl Future<Output = T>,
    ) -> T {
        let reporting = async {
            let Some(mut status) = status else { return pending().await };
            while status.changed().await.is_ok() {
                let text = status.borrow_and_update().clone();
                self.runtime.announce(Activity::Status { by: self.speaker.clone(), text });
            }
            pending().await
        };
        let drafting = async {
            let Some(pause) = call_context.capabilities.edit_every else { return pending().await };
            let (mut shown, mut drafted) = (self.shown.subscribe(), MIN_DRAFT_CHARS);
            loop {
                shown.wait_for(|(_, chars)| *chars > drafted).await.ok();
                self.runtime.clock.sleep_until(self.runtime.clock.now() + pause).await;
                let (text, chars) = self.shown.borrow().clone();
                drafted = chars;
                let thread = Extent::ThreadAt(call_context.address.clone());
                if let Err(error) = within(thread, |extent| self.draft(extent, call_context, &text)).await {
                    tracing::debug!(%error, "a draft was not shown");
                }
            }
        };
        let result = tokio::select! {
            result = call => result,
            never = drafting => never,
            never = reporting => never,
        };
        self.guarded(UntilAddress::finish).inspect(|rest| self.show(rest));
        result
    }

    async fn draft(&self, extent: Extent, call_context: &CallContext, text: &str) -> Result<()> {
        let mut tx = self.runtime.begin_with(Opening::within(extent, "draft")).await?;
        let run = tx.held_run(call_context.run, call_context.fence).await?;
        // A platform that is behind gets the next draft instead, which has all of this one.
        if tx.has_open_sends(run.thread).await? {
            return Ok(());
        }
        let mut step = Step::of(&mut tx, run).await?;
        step.draft(text).await?;
        step.tx.save_run(&step.run).await?;
        tx.commit().await
    }

    /// What was shown stands, if it is how `answer` begins.
    pub fn delivered(&self, answer: &str) {
        self.stands.store(answer.starts_with(self.shown.borrow().0.trim_end()), Ordering::Relaxed);
    }

    /// Awaits the work that may deliver it, and then takes back what does not stand, ahead of that work's commit.
    pub async fn settling<T>(&self, work: impl Future<Output = T>) -> T {
        self.stands.store(false, Ordering::Relaxed);
        let done = work.await;
        self.retract();
        done
    }

    fn retract(&self) {
        if !self.stands.load(Ordering::Relaxed) && self.shown.send_replace(Default::default()).1 > 0 {
            self.runtime.announce(Activity::Retract { by: self.speaker.clone() });
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.retract();
    }
}

/// Awaits `call`, showing on the platform meanwhile that the bot is at work.
pub(super) async fn while_working<T>(
    runtime: &Arc<Runtime>,
    call_context: &CallContext,
    call: impl Future<Output = T>,
) -> T {
    let (Some(connection), Some(every)) =
        (call_context.connection.clone(), call_context.capabilities.working_every)
    else {
        return call.await;
    };
    let over = tokio_util::sync::CancellationToken::new();
    // A task of its own, so that the sign also comes down when the run is stopped.
    let (_guard, runtime, address) =
        (over.clone().drop_guard(), runtime.clone(), call_context.address.clone());
    tokio::spawn(async move {
        let (mut pause, mut shown) = (WORKING_AFTER, false);
        while over.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
            (pause, shown) = (every, true);
            remote::show_working(&runtime, &connection, &address, true).await;
        }
        if shown {
            remote::show_working(&runtime, &connection, &address, false).await;
        }
    });
    call.await
}
