//! Reads from the platform what a stored message still lacks: its thread's earlier posts, and files.

use std::time::Duration;

use baton_protocol::{Adapter, AdapterError, Attachment, File, Post};
use baton_store::{MessageId, NewMessage, Result, Source, Wait};

use crate::runtime::lease::timely;
use crate::runtime::{EngineTx, LeasedConnection};
use crate::{inbox, people};

const CONTEXT_POSTS: usize = 50;
/// Of the earlier posts, only the latest ones with files have them fetched.
const CONTEXT_POSTS_WITH_FILES: usize = 3;
const MAX_FILES: usize = 10;
const MAX_FILE_BYTES: u64 = 20 * 1024 * 1024;
/// A person is waiting, so there are few.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];

/// A file, or its name and why it is missing.
type Download = (File, Option<String>);

pub(super) async fn fetch(held: &LeasedConnection, adapter: &dyn Adapter, message: MessageId) -> Result<()> {
    let mut reader = held.runtime.store.read().await?;
    let Some(wanted) = reader.fetch(message).await? else { return Ok(()) };
    let message = reader.message(message).await?;
    let thread = reader.thread(message.thread).await?;
    drop(reader);

    let earlier = match message.post.as_ref() {
        Some(post) if wanted.context => {
            patiently(held, || adapter.read_thread(&thread.address, post, CONTEXT_POSTS)).await
        }
        _ => Ok(Vec::new()),
    };
    let files = download(held, adapter, &wanted.attachments).await;
    let mut context: Vec<(&Post, Vec<Download>)> =
        earlier.iter().flatten().map(|post| (post, Vec::new())).collect();
    let with_files = context.iter_mut().rev().filter(|(post, _)| !post.attachments.is_empty());
    for (post, files) in with_files.take(CONTEXT_POSTS_WITH_FILES).collect::<Vec<_>>() {
        *files = download(held, adapter, &post.attachments).await;
    }

    let mut tx = held.begin("fetched").await?;
    if tx.finish_fetch(message.id).await? {
        store_files(&mut tx, message.id, files).await?;
        for (post, files) in context {
            let ours = tx
                .send_of_post(&thread.address, &post.id)
                .await?
                .is_some_and(|send| send.thread == thread.id);
            if !ours && tx.message_in(thread.id, &post.id).await?.is_none() {
                let from = people::identify(&tx.snapshot.fleet, &thread.address.platform, &post.author);
                let source = if post.author.is_bot { Source::Outsider } else { Source::Person };
                let logged = inbox::log(&mut tx, &thread, source, post, &from).await?;
                store_files(&mut tx, logged.id, files).await?;
            }
        }
        if let Err(error) = &earlier {
            tracing::warn!(%error, "could not read a thread's earlier posts");
            let text =
                tx.snapshot.scrub(&format!("The earlier posts of this thread could not be read: {error}"));
            tx.add_message(&thread, NewMessage::new(Source::Report, "baton", &text)).await?;
        }
    }
    for run in tx.open_runs_in(thread.id).await? {
        if run.waiting_for == Some(Wait::Platform) {
            tx.wake_run(run.id).await?;
        }
    }
    tx.commit().await
}

async fn download(
    held: &LeasedConnection,
    adapter: &dyn Adapter,
    attachments: &[Attachment],
) -> Vec<Download> {
    let mut files = Vec::new();
    for (index, attachment) in attachments.iter().enumerate() {
        let file = if index >= MAX_FILES {
            Err(format!("only {MAX_FILES} files of a message are read"))
        } else if attachment.size.is_some_and(|size| size > MAX_FILE_BYTES) {
            Err(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20))
        } else {
            patiently(held, || adapter.download(attachment, MAX_FILE_BYTES))
                .await
                .map_err(|error| error.to_string())
        };
        files.push(match file {
            Ok(file) => (file, None),
            Err(problem) => {
                tracing::warn!(%problem, "a file was not fetched");
                (File::new(&attachment.name, &attachment.media_type, Vec::new()), Some(problem))
            }
        });
    }
    files
}

async fn store_files(tx: &mut EngineTx, message: MessageId, files: Vec<Download>) -> Result<()> {
    for (file, problem) in files {
        let problem = problem.map(|problem| tx.snapshot.scrub(&problem));
        tx.add_file(message, &file, problem.as_deref()).await?;
    }
    Ok(())
}

pub(super) async fn patiently<T, Call>(
    held: &LeasedConnection,
    call: impl Fn() -> Call,
) -> Result<T, AdapterError>
where
    Call: Future<Output = Result<T, AdapterError>>,
{
    let clock = &held.runtime.clock;
    for pause in PAUSES {
        match timely(call()).await {
            Err(AdapterError::Transient(_)) => clock.sleep_until(clock.now() + pause).await,
            Err(AdapterError::RateLimited(wait)) if wait <= 10 * pause => {
                clock.sleep_until(clock.now() + wait).await
            }
            result => return result,
        }
    }
    timely(call()).await
}
