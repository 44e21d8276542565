//! Ranks messages. An answer seldom repeats its question's words, so a message has those of its neighbours too.
//!
//! The work has a bound whatever the size of the store: the newest messages with each word are the candidates, and
//! the best of those are the anchors, whose surroundings are read and scored.

use std::collections::{BTreeMap, HashMap};

use baton_protocol::Time;
use baton_store::{MessageId, Nearby, Posting, Query, Reader, Result, Search};

use super::rank::{Ranker, Tally, best, for_length};
use super::{Passage, Quote, Wanted, excerpt, meaning};

const POSTINGS_PER_WORD: usize = 1000;
const POSTINGS: usize = 6000;
const ANCHORS: usize = 100;
const ANCHORS_BY_MEANING: usize = 30;
/// How much the words count of the messages that come before, the nearest first, and of those that come after.
const BEFORE: [f32; 3] = [0.6, 0.35, 0.2];
const AFTER: [f32; 3] = [0.35, 0.2, 0.1];
/// The next message's vector holds this message too.
const NEXT_VECTOR: f32 = 0.3;
/// The factor for a message by someone whom the question names.
const NAMED_SPEAKER: f32 = 1.75;
const LABEL_BYTES: usize = 80;

#[derive(Default)]
pub(super) struct Postings {
    candidates: BTreeMap<MessageId, Candidate>,
    /// The marks of each author's name.
    authors: HashMap<String, u32>,
    /// For each word, how many messages were found, and the oldest of them if there are more.
    lists: Vec<(usize, Option<MessageId>)>,
}

struct Candidate {
    marks: u32,
    sent_at: Time,
    is_by_named: bool,
}

impl Postings {
    pub async fn read(reader: &mut Reader, wanted: &Wanted<'_>) -> Result<Self> {
        let (mut postings, limit) = (Self::default(), POSTINGS_PER_WORD.min(POSTINGS / wanted.query.count()));
        for (place, word) in wanted.query.each().into_iter().enumerate() {
            let found = look_up(reader, wanted, &[word], limit).await?;
            postings
                .lists
                .push((found.len(), found.last().map(|last| last.id).filter(|_| found.len() == limit)));
            postings.add(wanted.query, found, 1 << place);
        }
        Ok(postings)
    }

    fn add(&mut self, query: &Query, found: Vec<Posting>, marks: u32) {
        for Posting { id, author, sent_at } in found {
            let is_by_named =
                *self.authors.entry(author).or_insert_with_key(|name| query.marks_in(name)) != 0;
            self.candidates.entry(id).or_insert(Candidate { marks, sent_at, is_by_named }).marks |= marks;
        }
    }

    /// Counting what is within reach would take too long, so the ids that were seen stand in for it.
    pub fn tally(&self) -> Tally {
        let mut ids = self.candidates.keys().map(|id| id.0 as f32);
        let (oldest, newest) = (ids.clone().next().unwrap_or_default(), ids.next_back().unwrap_or_default());
        let mut tally =
            Tally { names: self.authors.values().fold(0, |all, marks| all | marks), ..Tally::default() };
        let span = if self.cut() == 0 { newest - oldest } else { newest };
        for (count, (found, cut_at)) in tally.with_word.iter_mut().zip(&self.lists) {
            // A word that is much used of late need not have been so always.
            let in_all =
                |last: MessageId| span * (*found as f32 / (newest - last.0 as f32).max(1.0)).min(0.25);
            *count = cut_at.map_or(*found as f32, in_all);
        }
        let commonest = tally.with_word.into_iter().fold(0.0, f32::max);
        Tally { texts: span.min(10.0 * commonest + 500.0), ..tally }
    }

    /// The marks of the words that more messages have than were read.
    fn cut(&self) -> u32 {
        let cut = self.lists.iter().enumerate().filter(|(_, (_, cut_at))| cut_at.is_some());
        cut.map(|(place, _)| 1 << place).sum()
    }

    pub async fn best(
        mut self,
        reader: &mut Reader,
        wanted: &Wanted<'_>,
        ranker: &Ranker,
    ) -> Result<Vec<(f32, Passage)>> {
        let (query, each) = (wanted.query, wanted.query.each());
        // An older message is still found by two of the words that are too common to be followed to their end.
        for pair in ranker.rarest_pairs(&each, self.cut()) {
            let marks = each.iter().enumerate().filter(|(_, word)| pair.and(word) == pair);
            let marks = marks.map(|(place, _)| 1 << place).sum();
            self.add(query, look_up(reader, wanted, &[pair], POSTINGS_PER_WORD / 4).await?, marks);
        }
        let factor =
            |is_by_named, sent_at| ranker.for_time(sent_at) * if is_by_named { NAMED_SPEAKER } else { 1.0 };
        let roughly =
            self.candidates.iter().rev().map(|(id, it)| {
                (ranker.of_marks(&[(it.marks, 1.0)]) * factor(it.is_by_named, it.sent_at), *id)
            });
        let likeness = meaning::of_messages(reader, wanted).await?;
        let mut anchors: Vec<_> =
            best(roughly, ANCHORS.max(wanted.limit as usize)).into_iter().map(|it| it.1).collect();
        anchors.extend(likeness.nearest(ANCHORS_BY_MEANING).into_iter().map(MessageId));
        anchors.sort();
        anchors.dedup();

        let nearby = reader.messages_around(&anchors, wanted.bot, wanted.visibility.reach()).await?;
        let (mut marks, mut before, mut after) = (BTreeMap::new(), HashMap::new(), HashMap::new());
        for message in &nearby {
            let indexed = self.candidates.get(&message.id).map_or(0, |it| it.marks);
            marks.entry(message.id).or_insert_with(|| (indexed | query.marks_in(&message.start), message));
        }
        for [earlier, later] in nearby.array_windows().filter(|[a, b]| a.anchor == b.anchor) {
            before.insert(later.id, earlier.id);
            after.insert(earlier.id, later.id);
        }
        let scored = marks.iter().rev().map(|(&id, (_, message))| {
            let chain = |links: &HashMap<MessageId, MessageId>, shares: [f32; 3]| {
                Vec::from_iter(
                    std::iter::successors(Some(id), |id| links.get(id).copied()).skip(1).zip(shares),
                )
            };
            let texts = [vec![(id, 1.0)], chain(&before, BEFORE), chain(&after, AFTER)].concat();
            let texts = texts.into_iter().filter_map(|(id, share)| {
                marks.get(&id).map(|(marks, message)| (*marks, share * for_length(message.characters)))
            });
            let by_meaning = likeness.score(id.0)
                + after.get(&id).map_or(0.0, |next| NEXT_VECTOR * likeness.score(next.0));
            let score = ranker.of_marks(&Vec::from_iter(texts)) + by_meaning;
            (score * factor(is_by_named(query, message), message.sent_at), id)
        });
        let mut passages = Vec::new();
        for (score, id) in best(scored, wanted.limit as usize) {
            let mut passage = Passage { before: None, found: quote(reader, query, id).await?, after: None };
            if let Some(id) = before.get(&id) {
                passage.before = Some(quote(reader, query, *id).await?);
            }
            if let Some(id) = after.get(&id) {
                passage.after = Some(quote(reader, query, *id).await?);
            }
            passages.push((score, passage));
        }
        Ok(passages)
    }
}

async fn look_up(
    reader: &mut Reader,
    wanted: &Wanted<'_>,
    any_of: &[Query],
    limit: usize,
) -> Result<Vec<Posting>> {
    let search = Search { any_of, bot: wanted.bot, limit: limit as u32 };
    reader.find_messages(search, wanted.visibility.reach()).await
}

async fn quote(reader: &mut Reader, query: &Query, id: MessageId) -> Result<Quote> {
    let message = reader.message(id).await?;
    Ok(Quote { excerpt: excerpt(&message.text, query), message, file: None })
}

/// A bridge or a pasted log names the speaker in the text, as in `Ann: hello`.
fn is_by_named(query: &Query, message: &Nearby) -> bool {
    let label =
        message.start.split_once(": ").map(|(label, _)| label).filter(|label| label.len() <= LABEL_BYTES);
    let speaker = label.and_then(|label| label.split_whitespace().next_back());
    query.marks_in(&message.author) | speaker.map_or(0, |name| query.marks_in(name)) != 0
}
