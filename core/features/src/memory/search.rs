//! Full-text search over memory, conversations and attachments.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use baton_kernel::runtime::{EngineTx, FleetSnapshot, Runtime};
use baton_ports::text;
use baton_protocol::{Name, Time};
use baton_store::{Memory, Message, Query, Reader, Result, Search, Timer};

use super::visibility::Visibility;

/// How many of the newest are ranked, when they need not have all of the words.
const MEMORY_CANDIDATES: u32 = 500;
const MESSAGE_CANDIDATES: u32 = 100;
const FILE_CANDIDATES: u32 = 10;
const EXCERPT_CHARS: usize = 500;
/// Lets other writers have their turn while a long history is indexed.
const BETWEEN_BATCHES: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Found {
    pub memories: Vec<Memory>,
    pub messages: Vec<Quote>,
    pub files: Vec<Quote>,
}

pub struct Quote {
    pub message: Message,
    /// Its attachment's id and name, if the excerpt is from that.
    pub file: Option<(baton_store::FileId, String)>,
    pub excerpt: String,
}

pub struct Wanted<'a> {
    pub query: &'a Query,
    pub bot: Option<&'a Name>,
    pub visibility: &'a Visibility,
    /// Of each kind.
    pub limit: u32,
}

/// Of each kind, the newest with all of the words. Failing that, those with the most of them:
/// for memory at least one, and for the rest, of which there is far more, at least half.
pub async fn search(
    reader: &mut Reader,
    snapshot: &FleetSnapshot,
    wanted: Wanted<'_>,
    now: Time,
) -> Result<Found> {
    let Wanted { query, bot, visibility, limit } = wanted;
    let all = Search { query, any_word: false, bot, limit };
    let any = |limit| Search { any_word: true, limit, ..all };
    let (several, half) = (query.count() > 1, query.count().div_ceil(2));
    let memories = reader.find_memories(all, visibility.readable(), now).await?;
    let mut found = Found { memories, ..Found::default() };
    if found.memories.is_empty() && several {
        let some = reader.find_memories(any(MEMORY_CANDIDATES), visibility.readable(), now).await?;
        found.memories = best(some, limit, 1, |memory| query.find_in(&memory.text).len());
    }
    let mut messages = reader.find_messages(all, visibility.reach()).await?;
    if messages.is_empty() && several {
        let some = reader.find_messages(any(MESSAGE_CANDIDATES), visibility.reach()).await?;
        messages = best(some, limit, half, |message| query.find_in(&message.text).len());
    }
    for message in messages {
        found.messages.push(Quote { excerpt: excerpt(&message.text, query), message, file: None });
    }

    let mut files =
        reader.find_files(Search { limit: limit.min(FILE_CANDIDATES), ..all }, visibility.reach()).await?;
    if files.is_empty() && several {
        let some = reader.find_files(any(FILE_CANDIDATES), visibility.reach()).await?;
        files = best(some, limit, half, |file| query.find_in(&file.text()).len());
    }
    for file in files {
        // A secret may have been stored since, and a cut could leave half of a secret.
        let excerpt = excerpt(&snapshot.scrub(&file.text()), query);
        let name = text::line(&file.name, 100);
        found.files.push(Quote {
            message: reader.message(file.message).await?,
            file: Some((file.id, name)),
            excerpt,
        });
    }
    Ok(found)
}

fn best<T>(candidates: Vec<T>, limit: u32, least: usize, score: impl Fn(&T) -> usize) -> Vec<T> {
    let mut scored: Vec<(usize, T)> = candidates.into_iter().map(|item| (score(&item), item)).collect();
    scored.retain(|(score, _)| *score >= least);
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().take(limit as usize).map(|(_, item)| item).collect()
}

/// One line, from a little before the place where most of the words first occur.
pub(super) fn excerpt(text: &str, query: &Query) -> String {
    let places = query.find_in(text);
    let near = |start: &&usize| {
        places.iter().filter(|at| (**start..**start + EXCERPT_CHARS / 2).contains(at)).count()
    };
    let at = places.iter().rev().max_by_key(near).copied().unwrap_or_default();
    let start = if text.len() <= EXCERPT_CHARS {
        0
    } else {
        text.floor_char_boundary(at.saturating_sub(EXCERPT_CHARS / 3))
    };
    let line = text::line(text.get(start..).unwrap_or_default(), EXCERPT_CHARS);
    if start > 0 { format!("…{line}") } else { line }
}

/// Indexes a batch, and says whether that was the last. If not, a timer goes on with the rest.
pub(super) async fn index(tx: &mut EngineTx) -> Result<bool> {
    let (done, next) = (tx.index_batch().await?, tx.now() + BETWEEN_BATCHES);
    if !done {
        tx.set_timer(&Timer::Index, next).await?;
    }
    Ok(done)
}

/// For a search that can wait, also in an engine whose timers do not run.
pub async fn index_all(runtime: &Arc<Runtime>) -> Result<()> {
    while !runtime.store.read().await?.is_indexed().await? {
        let mut tx = runtime.begin("index").await?;
        tx.index_batch().await?;
        tx.commit().await?;
    }
    Ok(())
}
