//! One ranking from many, by reciprocal rank fusion.

use std::collections::HashSet;

use baton_language::evidence::address_key;
use url::Url;

use crate::arguments::line;

/// Fusion's customary constant: being in two rankings counts for more than leading one.
const K: f64 = 60.0;
const MAX_URL: usize = 2000;
/// SearXNG takes no count, and may send a hundred.
const MAX_PER_RANKING: usize = 20;

#[derive(Clone, Debug)]
pub(super) struct Hit {
    pub url: Url,
    pub title: String,
    pub snippet: String,
    /// Empty if unknown.
    pub date: String,
}

impl Hit {
    /// None unless `url` is a web address.
    pub(super) fn new(url: &str, title: &str, snippet: &str, date: &str) -> Option<Self> {
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL;
        let url = Url::parse(url).ok().filter(is_web)?;
        let day = date.split_once('T').map(|(day, _)| day).filter(|day| day.len() == "2000-01-01".len());
        Some(Self { url, title: title.into(), snippet: snippet.into(), date: line(day.unwrap_or(date), 30) })
    }
}

pub(super) fn merge(rankings: Vec<Vec<Hit>>, max: usize) -> Vec<Hit> {
    let mut merged: Vec<(String, f64, Hit)> = Vec::new();
    for ranking in rankings {
        let mut seen = HashSet::new();
        let keyed = ranking.into_iter().map(|hit| (address_key(hit.url.as_str()), hit));
        let distinct = keyed.filter(|(key, _)| seen.insert(key.clone())).take(MAX_PER_RANKING);
        for (rank, (key, hit)) in (1..).zip(distinct) {
            let vote = 1.0 / (K + f64::from(rank));
            let Some((_, score, known)) = merged.iter_mut().find(|(known, ..)| *known == key) else {
                merged.push((key, vote, hit));
                continue;
            };
            *score += vote;
            if hit.snippet.len() > known.snippet.len() {
                known.snippet = hit.snippet;
            }
            if known.date.is_empty() {
                known.date = hit.date;
            }
        }
    }
    merged.sort_by(|a, b| b.1.total_cmp(&a.1));
    merged.into_iter().take(max).map(|(.., hit)| hit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agreement_ranks_first_and_repetition_does_not() {
        let ranking = |urls: &[&str]| urls.iter().filter_map(|url| Hit::new(url, "", "", "")).collect();
        let first = ranking(&["https://a.example/", "https://a.example/#again", "https://b.example/x"]);
        let second =
            ranking(&["javascript:run()", "https://c.example/", "http://www.b.example/x/?utm_source=y"]);
        let merged: Vec<_> = merge(vec![first, second], 10).iter().map(|hit| hit.url.to_string()).collect();
        assert_eq!(merged, ["https://b.example/x", "https://a.example/", "https://c.example/"]);
    }
}
