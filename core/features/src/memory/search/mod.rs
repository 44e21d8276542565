//! Search over memory, conversations and attachments. The store looks words up within what the asker may see, and
//! all ranking is done here, so both databases give the same order.
//!
//! `rank` scores one text, `conversations` scores a message with those around it, and `periods` reads the dates in
//! a question. `meaning` compares vectors where there is an encoder, and `index` keeps words and vectors up to date.

mod conversations;
pub mod index;
pub(super) mod meaning;
mod periods;
mod rank;

use baton_config::LocalTime;
use baton_kernel::runtime::FleetSnapshot;
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{FileId, Memory, MemoryId, Message, Query, Reader, Result, Search};

use self::conversations::Postings;
pub use self::meaning::Meaning;
use self::rank::{Ranker, best};
use super::visibility::Visibility;

/// How many of the newest that have any of the words are ranked.
const MEMORY_CANDIDATES: u32 = 500;
const FILE_CANDIDATES: u32 = 10;
const EXCERPT_CHARS: usize = 500;

/// Each kind best first. The scores of all kinds are on one scale.
pub struct Found {
    pub memories: Vec<(f32, Memory)>,
    pub messages: Vec<(f32, Passage)>,
    pub files: Vec<(f32, Quote)>,
}

/// A message that was found, and its neighbours in its thread.
pub struct Passage {
    pub before: Option<Quote>,
    pub found: Quote,
    pub after: Option<Quote>,
}

pub struct Quote {
    pub message: Message,
    /// Its attachment's id and name, if the excerpt is from that.
    pub file: Option<(FileId, String)>,
    pub excerpt: String,
}

pub struct Wanted<'a> {
    /// As it was asked.
    pub question: &'a str,
    pub query: &'a Query,
    pub meaning: Option<&'a Meaning>,
    pub bot: Option<&'a Name>,
    pub visibility: &'a Visibility,
    /// Of each kind.
    pub limit: u32,
    pub now: LocalTime,
}

pub async fn search(reader: &mut Reader, snapshot: &FleetSnapshot, wanted: &Wanted<'_>) -> Result<Found> {
    let (postings, entries) =
        (Postings::read(reader, wanted).await?, entries_with_words(reader, wanted).await?);
    let ranker = Ranker::new(wanted, postings.tally().and_entries(wanted.query, &entries));
    Ok(Found {
        memories: best_entries(reader, wanted, &ranker, entries).await?,
        messages: postings.best(reader, wanted, &ranker).await?,
        files: best_files(reader, snapshot, wanted, &ranker).await?,
    })
}

/// Searches memory alone.
pub(super) async fn memories(reader: &mut Reader, wanted: &Wanted<'_>) -> Result<Vec<Memory>> {
    let entries = entries_with_words(reader, wanted).await?;
    let ranker = Ranker::new(wanted, rank::Tally::default().and_entries(wanted.query, &entries));
    Ok(best_entries(reader, wanted, &ranker, entries).await?.into_iter().map(|(_, memory)| memory).collect())
}

async fn entries_with_words(reader: &mut Reader, wanted: &Wanted<'_>) -> Result<Vec<Memory>> {
    let search = Search { any_of: &wanted.query.each(), bot: wanted.bot, limit: MEMORY_CANDIDATES };
    reader.find_memories(search, wanted.visibility.readable(), wanted.now.time).await
}

async fn best_entries(
    reader: &mut Reader,
    wanted: &Wanted<'_>,
    ranker: &Ranker,
    mut entries: Vec<Memory>,
) -> Result<Vec<(f32, Memory)>> {
    let likeness = meaning::of_memories(reader, wanted).await?;
    for id in likeness.nearest(wanted.limit as usize).into_iter().map(MemoryId) {
        if entries.iter().all(|entry| entry.id != id) {
            entries.extend(reader.memory(id).await?);
        }
    }
    let score = |entry: &Memory| {
        (ranker.of_text(wanted.query, &entry.text) + likeness.score(entry.id.0))
            * ranker.for_time(entry.stated_at)
    };
    Ok(best(entries.into_iter().map(|entry| (score(&entry), entry)), wanted.limit as usize))
}

async fn best_files(
    reader: &mut Reader,
    snapshot: &FleetSnapshot,
    &Wanted { query, bot, visibility, limit, .. }: &Wanted<'_>,
    ranker: &Ranker,
) -> Result<Vec<(f32, Quote)>> {
    let (each, mut scored) = (query.each(), Vec::new());
    let mut files = Vec::new();
    // Files are long and few are read, so those with the most words must not be crowded out by newer ones.
    for any_of in [vec![query.clone()], ranker.rarest_pairs(&each, u32::MAX), each] {
        if files.len() < FILE_CANDIDATES as usize && !any_of.is_empty() {
            let search = Search { any_of: &any_of, bot, limit: FILE_CANDIDATES };
            files.extend(reader.find_files(search, visibility.reach()).await?);
            files.sort_by_key(|file| std::cmp::Reverse(file.id));
            files.dedup_by_key(|file| file.id);
        }
    }
    for file in files {
        // A secret may have been stored since, and a cut could leave half of a secret.
        let (whole, message) = (snapshot.scrub(&file.text()), reader.message(file.message).await?);
        let score = ranker.of_text(query, &whole) * ranker.for_time(message.sent_at);
        let file = Some((file.id, text::line(&file.name, 100)));
        scored.push((score, Quote { message, file, excerpt: excerpt(&whole, query) }));
    }
    Ok(best(scored, limit as usize))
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
