//! BM25, in which a word counts once in a text. A text that has all the words of a question scores about 1.
//!
//! The constants here and in `conversations` were chosen on the tuning sets in `tests/data/recall`.

use baton_protocol::Time;
use baton_store::{Memory, Query};

use super::Wanted;
use super::periods::Periods;

/// BM25's `k1`.
const SATURATION: f32 = 0.8;
/// BM25's `b`. It is small, since the longer messages are those that say something.
const LENGTH_WEIGHT: f32 = 0.3;
const USUAL_CHARS: f32 = 120.0;
/// What is left of the weight of a word that names a speaker. Others say that name, and not they.
const NAME_WEIGHT: f32 = 0.25;
const PERIOD_WEIGHT: f32 = 2.0;

/// How common a question's words are.
#[derive(Default)]
pub(super) struct Tally {
    /// For each word, about how many texts have it.
    pub with_word: [f32; u32::BITS as usize],
    pub texts: f32,
    /// The marks of the words that name a speaker.
    pub names: u32,
}

impl Tally {
    pub fn and_entries(mut self, query: &Query, entries: &[Memory]) -> Self {
        for place in entries.iter().flat_map(|entry| places(query.marks_in(&entry.text))) {
            self.with_word[place] += 1.0;
        }
        Self { texts: self.texts + entries.len() as f32, ..self }
    }
}

pub(super) struct Ranker {
    weights: Vec<f32>,
    periods: Periods,
}

impl Ranker {
    pub fn new(wanted: &Wanted<'_>, Tally { with_word, texts, names }: Tally) -> Self {
        // In a short history, a word is not common just because it is in most of it.
        let texts = texts.max(100.0);
        let weight = |(place, count): (usize, &f32)| {
            let rarity = (1.0 + ((texts - count).max(0.0) + 0.5) / (count + 0.5)).ln();
            if names & 1 << place == 0 { rarity } else { rarity * NAME_WEIGHT }
        };
        let weights: Vec<f32> = with_word.iter().take(wanted.query.count()).enumerate().map(weight).collect();
        let attainable: f32 =
            weights.iter().zip(with_word).filter(|(_, count)| *count > 0.0).map(|(it, _)| it).sum();
        let whole = if attainable > 0.0 { attainable } else { weights.iter().sum() };
        let weights = weights.into_iter().map(|weight| weight / whole).collect();
        Self { weights, periods: Periods::named_in(wanted.question, wanted.now) }
    }

    /// Of words that come from several texts: each text's marks, and how much its words count.
    pub fn of_marks(&self, texts: &[(u32, f32)]) -> f32 {
        let of_word = |(place, weight): (usize, &f32)| {
            let count: f32 =
                texts.iter().filter(|(marks, _)| marks & 1 << place != 0).map(|(_, share)| share).sum();
            weight * count * (SATURATION + 1.0) / (count + SATURATION)
        };
        self.weights.iter().enumerate().map(of_word).sum()
    }

    pub fn of_text(&self, query: &Query, text: &str) -> f32 {
        self.of_marks(&[(query.marks_in(text), for_length(text.chars().count() as u64))])
    }

    /// The factor for a text of that time.
    pub fn for_time(&self, time: Time) -> f32 {
        1.0 + PERIOD_WEIGHT * self.periods.nearness(time)
    }

    /// Any two of the three weightiest words `among` these marks.
    pub fn rarest_pairs(&self, each: &[Query], among: u32) -> Vec<Query> {
        let weighed = places(among).filter_map(|place| Some((*self.weights.get(place)?, each.get(place)?)));
        match best(weighed, 3)[..] {
            [(_, a), (_, b)] => vec![a.and(b)],
            [(_, a), (_, b), (_, c)] => vec![a.and(b), a.and(c), b.and(c)],
            _ => Vec::new(),
        }
    }
}

/// How much a word counts in a text of this length.
pub(super) fn for_length(characters: u64) -> f32 {
    1.0 / (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * (characters as f32 / USUAL_CHARS).sqrt().min(10.0))
}

/// Those with a score, best first. Equal ones keep their order.
pub(super) fn best<T>(scored: impl IntoIterator<Item = (f32, T)>, limit: usize) -> Vec<(f32, T)> {
    let mut scored: Vec<_> = scored.into_iter().filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.truncate(limit);
    scored
}

fn places(marks: u32) -> impl Iterator<Item = usize> {
    (0..u32::BITS as usize).filter(move |place| marks & 1 << place != 0)
}
