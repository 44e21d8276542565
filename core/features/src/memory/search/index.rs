//! Keeps the words and the vectors up to date, apart from any turn.

use std::sync::Arc;
use std::time::Duration;

use baton_kernel::runtime::{EngineTx, Runtime};
use baton_store::{Change, MessageId, Rank, Result, Timer, Topic};
use tokio::sync::{Mutex, Notify};

use super::meaning::{Meaning, encoder_name};

/// Lets other writers have their turn while a long history is indexed.
const BETWEEN_BATCHES: Duration = Duration::from_millis(10);
/// An older history is found by its words alone. This many take about half an hour to encode.
const ENCODED_MESSAGES: i64 = 100_000;
/// A message that is edited loses its vector. It gets a new one if it is among this many of the newest.
const LOOKED_AT_AGAIN: i64 = 500;
const BATCH: u32 = 16;
/// Leaves the message's own text most of what an encoder reads.
const PREVIOUS_CHARS: usize = 200;
/// The first text may have to wait for a download.
const PATIENCE: Duration = Duration::from_secs(60 * 60);
/// For a search that can wait.
const CATCHING_UP: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
struct Encoding {
    is_due: Arc<Notify>,
    /// The encoder, and the message up to which it has done all. Whoever encodes holds it.
    done: Arc<Mutex<(String, MessageId)>>,
}

/// Indexes a batch of words, and says whether that was the last. If not, a timer goes on with the rest.
pub(in crate::memory) async fn words(tx: &mut EngineTx) -> Result<bool> {
    let (done, next) = (tx.index_batch().await?, tx.now() + BETWEEN_BATCHES);
    if !done {
        tx.set_timer(&Timer::Index, next).await?;
    }
    Ok(done)
}

/// For a search that can wait, also in an engine whose timers do not run. A long backlog of vectors is left.
pub async fn catch_up(runtime: &Arc<Runtime>) -> Result<()> {
    while !runtime.store.read().await?.is_indexed().await? {
        let mut tx = runtime.begin("index").await?;
        tx.index_batch().await?;
        tx.commit().await?;
    }
    tokio::select! {
        encoded = encode_all(runtime) => encoded,
        () = runtime.clock.sleep_until(runtime.clock.now() + CATCHING_UP) => Ok(()),
    }
}

pub(in crate::memory) fn on_commit(runtime: &Runtime, changes: &[Change]) {
    if changes.iter().any(|change| matches!(change, Change::Message(..) | Change::Topic(Topic::Memory)))
        && runtime.snapshot().encoder.is_some()
    {
        runtime.local().of::<Encoding>().is_due.notify_one();
    }
}

pub(in crate::memory) async fn keep_encoding(runtime: Arc<Runtime>) {
    let (is_due, mut fleets) =
        (runtime.local().of::<Encoding>().is_due.clone(), runtime.snapshot.subscribe());
    let encoding = async {
        loop {
            if let Err(error) = encode_all(&runtime).await {
                tracing::warn!(%error, "messages wait to be encoded");
            }
            tokio::select! {
                () = is_due.notified() => {}
                _ = fleets.changed() => {}
            }
        }
    };
    runtime.stopping.run_until_cancelled(encoding).await;
}

/// Memory first, and then messages from the newest. If the encoder fails, it has said why, and this stops.
async fn encode_all(runtime: &Arc<Runtime>) -> Result<()> {
    let Some(encoder) = encoder_name(&runtime.snapshot()) else { return Ok(()) };
    let done = runtime.local().of::<Encoding>().done.clone();
    let mut done = done.lock().await;
    loop {
        let memories = runtime.store.read().await?.unencoded_memories(&encoder, BATCH).await?;
        let Some(meanings) =
            encode(runtime, &encoder, memories.iter().map(|it| it.text.clone()).collect()).await
        else {
            return Ok(());
        };
        if memories.is_empty() {
            break;
        }
        let mut tx = runtime.begin_as(Rank::Background, "encode").await?;
        for (memory, vector) in memories.iter().zip(meanings) {
            tx.save_memory_vector(memory, &encoder, &vector).await?;
        }
        tx.commit().await?;
    }
    let newest = runtime.store.read().await?.last_message().await?;
    let known = if done.0 == encoder { done.1.0 - LOOKED_AT_AGAIN } else { 0 };
    let mut span = (MessageId(known.max(newest.0 - ENCODED_MESSAGES)), newest);
    loop {
        let messages = runtime.store.read().await?.unencoded_messages(&encoder, span, BATCH).await?;
        let Some(oldest) = messages.last() else { break };
        span.1 = MessageId(oldest.id.0 - 1);
        // An answer means little without its question.
        let texts = messages.iter().map(|it| {
            let previous =
                baton_ports::text::line(it.previous_text.as_deref().unwrap_or_default(), PREVIOUS_CHARS);
            format!("{previous} {}: {}", it.author, it.text)
        });
        let Some(meanings) = encode(runtime, &encoder, texts.collect()).await else { return Ok(()) };
        let mut tx = runtime.begin_as(Rank::Background, "encode").await?;
        for (message, vector) in messages.iter().zip(meanings) {
            tx.save_message_vector(message, &encoder, &vector).await?;
        }
        tx.commit().await?;
    }
    *done = (encoder, newest);
    Ok(())
}

/// `None` also if the fleet has taken another encoder meanwhile.
async fn encode(runtime: &Arc<Runtime>, encoder: &str, texts: Vec<String>) -> Option<Vec<Vec<u8>>> {
    let mut vectors = Vec::new();
    for text in texts {
        vectors.push(Meaning::of(runtime, &text, PATIENCE).await.filter(|it| it.encoder == encoder)?.vector);
    }
    Some(vectors)
}
