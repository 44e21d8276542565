//! Reads from the platform what a stored message still lacks: its thread's earlier posts, and files.

use std::time::Duration;

use baton_protocol::{Adapter, AdapterError, Attachment, File, Post};
use baton_store::{Fetch, FileKind, Thread};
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

pub(super) async fn fetch(held: &LeasedConnection, adapter: &dyn Adapter, message: MessageId) -> Result<()> {
    let mut reader = held.runtime.store.read().await?;
    let Some(wanted) = reader.fetch(message).await? else { return Ok(()) };
    let message = reader.message(message).await?;
    let thread = reader.thread(message.thread).await?;
    let done = reader.files_of(message.id).await?.iter().filter(|file| file.kind != FileKind::Extra).count();
    drop(reader);

    // Each is stored by itself, so that only a few are in memory however many people send.
    for (index, attachment) in wanted.attachments.iter().enumerate() {
        let _turn = held.runtime.whole_files.acquire().await;
        let downloaded = download(held, adapter, attachment, done + index).await;
        let mut tx = held.begin("downloaded").await?;
        if !tx.narrow_fetch(message.id, wanted.attachments.split_at(index + 1).1.to_vec()).await? {
            return Ok(());
        }
        store(&mut tx, message.id, attachment, downloaded).await?;
        tx.commit().await?;
    }
    let earlier = match message.post.as_ref() {
        Some(post) if wanted.context => {
            patiently(held, || adapter.read_thread(&thread.address, post, CONTEXT_POSTS)).await
        }
        _ => Ok(Vec::new()),
    };

    let mut tx = held.begin("fetched").await?;
    if tx.finish_fetch(message.id).await? {
        match earlier {
            Ok(posts) => log_context(&mut tx, &thread, &posts, &wanted).await?,
            Err(error) => {
                tracing::warn!(%error, "could not read a thread's earlier posts");
                let text = tx
                    .snapshot
                    .scrub(&format!("The earlier posts of this thread could not be read: {error}"));
                tx.add_message(&thread, NewMessage::new(Source::Report, "baton", &text)).await?;
            }
        }
    }
    for run in tx.open_runs_in(thread.id).await? {
        if run.waiting_for == Some(Wait::Platform) {
            tx.wake_run(run.id).await?;
        }
    }
    tx.commit().await
}

async fn log_context(tx: &mut EngineTx, thread: &Thread, posts: &[Post], asked: &Fetch) -> Result<()> {
    let with_files = posts.iter().rev().filter(|post| !post.attachments.is_empty());
    let with_files: Vec<&Post> = with_files.take(CONTEXT_POSTS_WITH_FILES).collect();
    for post in posts {
        let ours =
            tx.send_of_post(&thread.address, &post.id).await?.is_some_and(|send| send.thread == thread.id);
        if ours || tx.message_in(thread.id, &post.id).await?.is_some() {
            continue;
        }
        let from = people::identify(&tx.snapshot.fleet, &thread.address.platform, &post.author);
        let source = if post.author.is_bot { Source::Outsider } else { Source::Person };
        let message = inbox::log(tx, thread, source, post, &from).await?.id;
        if with_files.contains(&post) {
            tx.add_fetch(&Fetch {
                message,
                context: false,
                attachments: post.attachments.clone(),
                ..asked.clone()
            })
            .await?;
        }
    }
    Ok(())
}

/// `place` is its place among the files of its message.
async fn download(
    held: &LeasedConnection,
    adapter: &dyn Adapter,
    attachment: &Attachment,
    place: usize,
) -> Result<File, String> {
    if place >= MAX_FILES {
        Err(format!("only {MAX_FILES} files of a message are read"))
    } else if attachment.size.is_some_and(|size| size > MAX_FILE_BYTES) {
        Err(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20))
    } else {
        patiently(held, || adapter.download(attachment, MAX_FILE_BYTES))
            .await
            .map_err(|error| error.to_string())
    }
}

async fn store(
    tx: &mut EngineTx,
    message: MessageId,
    attachment: &Attachment,
    downloaded: Result<File, String>,
) -> Result<()> {
    let id = match downloaded {
        Ok(file) => tx.add_file(message, &file, None).await?,
        Err(problem) => {
            tracing::warn!(%problem, "a file was not fetched");
            let (empty, problem) = (
                File::new(&attachment.name, &attachment.media_type, Vec::new()),
                tx.snapshot.scrub(&problem),
            );
            tx.add_file(message, &empty, Some(&problem)).await?
        }
    };
    if attachment.is_voice { tx.mark_voice(id).await } else { Ok(()) }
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
