//! Finds where a bot's reply promises to come back later, so that code can keep the promise.
//!
//! A small built-in classifier and no model call. `docs/tasks.md` says what counts, and `docs/performance.md` how
//! often it is wrong.

mod classifier;
mod delay;
#[cfg(test)]
mod examples;
mod own_words;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod training;

use std::time::Duration;

use baton_ports::text;

/// The most characters of a promise that are kept.
const SENTENCE_CHARS: usize = 300;
/// So many promises are searched for a wait.
const MOST_PROMISES: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Promise {
    /// The sentence that promises, as one line of plain text.
    pub sentence: String,
    /// The wait that it names, such as "in 10 minutes". A time of day names none: it needs a zone.
    pub after: Option<Duration>,
}

/// The first promise in `reply` (Markdown) that names a wait, or else its first promise.
pub fn find(reply: &str) -> Option<Promise> {
    let sentences = own_words::sentences(reply);
    let promises = sentences.iter().enumerate().filter(|(_, it)| classifier::promises(&it.words, it.closes));
    let mut promises = promises.take(MOST_PROMISES).peekable();
    let &(at, first) = promises.peek()?;
    let timed = promises.find_map(|(_, it)| Some((it, Some(delay::named_in(&it.words)?))));
    let (sentence, after) = timed.unwrap_or_else(|| {
        let mut around = sentences.iter().skip(at.saturating_sub(1)).take(3);
        (first, around.find_map(|it| delay::estimated_in(&it.words)))
    });
    Some(Promise { sentence: text::line(&sentence.text, SENTENCE_CHARS), after })
}
