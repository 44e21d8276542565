//! Finding lines in text files.

use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow;
use std::time::UNIX_EPOCH;

use baton_ports::computer::FileHit;
use baton_protocol::Time;
use cap_std::fs::Metadata;
use regex::{Regex, RegexBuilder};

use super::read::contents;
use super::{MAX_FILE_BYTES, Workspace, refusal};
use crate::{Query, Response};

/// In one search.
const MAX_SEARCHED_BYTES: u64 = 100 * 1024 * 1024;
const MAX_HITS: usize = 200;
const MAX_WORDS: usize = 32;
/// Of a long line, what is shown before the match, and in all.
const LEAD_BYTES: usize = 80;
const SHOWN_CHARS: usize = 240;

impl Workspace {
    pub(super) fn search(&self, path: &str, query: &Query, limit: usize) -> io::Result<Response> {
        let (pattern, limit, is_ranked) =
            (pattern(query)?, limit.min(MAX_HITS), matches!(query, Query::Words(_)));
        let (mut hits, mut left) = (Vec::<(usize, FileHit)>::new(), MAX_SEARCHED_BYTES);
        let whole = self.walk(path, |path, found| {
            if !found.is_file() || found.len() > MAX_FILE_BYTES {
                return ControlFlow::Continue(());
            }
            left = left.saturating_sub(found.len());
            let bytes = contents(&self.root, path)
                .ok()
                .filter(|bytes| !baton_files::is_document(bytes))
                .unwrap_or_default();
            for (line, text) in (1..).zip(baton_files::decode(&bytes).unwrap_or_default().lines()) {
                let Some(first) = pattern.find(text) else { continue };
                let score = if is_ranked { distinct_words(&pattern, text) } else { 1 };
                // One more than the limit is kept, to know that there are more.
                let place = hits.partition_point(|(better, _)| *better >= score);
                if place <= limit {
                    let (path, text) = (path.to_owned(), around(text, first.start()));
                    hits.insert(place, (score, FileHit { path, line, text, modified: modified(found) }));
                    hits.truncate(limit + 1);
                }
            }
            if left == 0 || (hits.len() > limit && !is_ranked) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        let more = !whole || hits.len() > limit;
        Ok(Response::Hits { hits: hits.into_iter().take(limit).map(|(_, hit)| hit).collect(), more })
    }
}

fn pattern(query: &Query) -> io::Result<Regex> {
    let pattern = match query {
        Query::Regex(pattern) => pattern.clone(),
        Query::Words(words) => {
            words.iter().take(MAX_WORDS).map(|word| word_start(word)).collect::<Vec<_>>().join("|")
        }
    };
    if pattern.is_empty() {
        return Err(refusal("was not searched: the query is empty."));
    }
    let built = RegexBuilder::new(&pattern).case_insensitive(true).build();
    built
        .map_err(|error| refusal(format!("was not searched: the query is not a regular expression. {error}")))
}

/// Scripts without spaces have no word boundaries to go by.
fn word_start(word: &str) -> String {
    let boundary = if word.starts_with(|c: char| c.is_ascii_alphanumeric()) { r"(?-u:\b)" } else { "" };
    format!("{boundary}{}", regex::escape(word))
}

fn distinct_words(pattern: &Regex, line: &str) -> usize {
    pattern.find_iter(line).map(|word| word.as_str().to_lowercase()).collect::<BTreeSet<_>>().len()
}

fn around(line: &str, at: usize) -> String {
    let start =
        if line.len() > SHOWN_CHARS { line.floor_char_boundary(at.saturating_sub(LEAD_BYTES)) } else { 0 };
    line.split_at(start).1.trim().chars().take(SHOWN_CHARS).collect()
}

fn modified(file: &Metadata) -> Time {
    let age = file.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
    Time::default() + age.unwrap_or_default()
}
