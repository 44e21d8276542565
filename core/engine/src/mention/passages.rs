//! Picks the parts of a page that bear on a question, by BM25.

use std::collections::BTreeSet;
use std::ops::Range;

use super::cut::{sentences, whole_words};
use super::terms::{search_terms, terms};
use crate::tool::Page;

/// The most characters in a passage that is quoted as a reply.
const QUOTE: usize = 350;
/// The most bytes in a passage of an excerpt: a paragraph or so.
const PASSAGE: usize = 500;
const GAP: &str = "\n[…]\n";
/// BM25's customary constants.
const K1: f64 = 1.2;
const B: f64 = 0.75;

/// At most `max` bytes of `text`: the passages that bear most on `question`, verbatim and in their order, with
/// gaps marked. Room that they leave goes to the top of the page.
pub fn excerpt(text: &str, question: &str, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    let size = PASSAGE.min(max / 3);
    let mut passages: Vec<Range<usize>> = Vec::new();
    // A quarter of the bytes, so that even four-byte characters fit a small excerpt.
    for piece in pieces(text, PASSAGE.min(max.saturating_sub(2 * GAP.len()) / 4)) {
        match passages.last_mut() {
            Some(last) if piece.end - last.start <= size => last.end = piece.end,
            _ => passages.push(piece),
        }
    }
    let matches = score(&wanted(question), passages.iter().map(|passage| slice(text, passage)));
    // What follows a heading or a signature explains it, often without repeating its words.
    let own = |at: Option<usize>| at.and_then(|at| matches.get(at)).map_or(0.0, |found| found.score);
    let worth = |at: usize| own(Some(at)) + 0.5 * own(at.checked_sub(1)) + 0.1 * own(Some(at + 1));
    let mut order: Vec<_> = passages.iter().enumerate().collect();
    order.sort_by(|(a, _), (b, _)| worth(*b).total_cmp(&worth(*a)));

    let mut room = max.saturating_sub(GAP.len());
    let mut kept = Vec::new();
    for (at, passage) in order {
        let Some(left) = room.checked_sub(passage.len() + GAP.len()) else { break };
        room = left;
        kept.push((at, passage));
    }
    kept.sort_by_key(|(at, _)| *at);
    let mut shown = String::new();
    let (mut next, mut end) = (0, 0);
    for (at, passage) in kept {
        let space = slice(text, &(end..passage.start));
        shown.push_str(if at != next { GAP } else { space.get(..GAP.len()).unwrap_or(space) });
        shown.push_str(slice(text, passage));
        (next, end) = (at + 1, passage.end);
    }
    if next < passages.len() && max >= GAP.len() {
        shown.push_str(GAP);
    }
    shown.trim().to_owned()
}

/// One to three sentences, verbatim, that come nearest to answering `question`.
pub fn best_passage<'a>(question: &str, pages: &'a [Page]) -> Option<(&'a Page, String)> {
    let wanted = wanted(&search_terms(question));
    let mut candidates = Vec::new();
    for page in pages {
        let titled = self::wanted(&page.title);
        let titled: BTreeSet<_> =
            (0..).zip(&wanted).filter(|(_, term)| titled.contains(term)).map(|(at, _)| at).collect();
        let pieces = pieces(&page.text, QUOTE);
        for (at, first) in pieces.iter().enumerate() {
            let spans =
                pieces.iter().skip(at).take(3).map(|last| slice(&page.text, &(first.start..last.end)));
            let fits = |text: &&str| text.chars().count() <= QUOTE && !text.contains('\n');
            let longest = spans.take_while(fits).last().filter(|text| text.chars().count() >= 20);
            candidates.extend(longest.map(|text| (page, at, text, titled.clone())));
        }
    }
    let matches = score(&wanted, candidates.iter().map(|(_, _, text, _)| *text));
    let ranked = candidates.into_iter().zip(matches).filter_map(|((page, at, text, titled), found)| {
        // A page's title names the subject that its sentences call "it".
        let covered = found.terms.union(&titled).count();
        let bears = found.score > 0.0 && (covered * 2 > wanted.len() || covered >= 3);
        let prose = if text.ends_with(['.', '。', '!', '"', '”', ')', ']']) { 1.0 } else { 0.4 };
        let near_the_top = 1.0 + 1.0 / (1.0 + at as f64 / 3.0);
        bears.then_some((found.score * covered as f64 * prose * near_the_top, page, text))
    });
    ranked.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, page, text)| (page, text.to_owned()))
}

struct Match {
    score: f64,
    /// Which of the wanted terms the passage holds.
    terms: BTreeSet<usize>,
}

/// The distinct terms of a question, sorted.
fn wanted(question: &str) -> Vec<String> {
    terms(question).into_iter().collect::<BTreeSet<_>>().into_iter().collect()
}

fn score<'a>(wanted: &[String], passages: impl Iterator<Item = &'a str>) -> Vec<Match> {
    let mut holders = vec![0.0_f64; wanted.len()];
    let mut counted = Vec::new();
    for passage in passages {
        let terms = terms(passage);
        let mut hits: Vec<_> = terms.iter().filter_map(|term| wanted.binary_search(term).ok()).collect();
        hits.sort_unstable();
        let counts: Vec<_> =
            hits.chunk_by(usize::eq).filter_map(|run| Some((*run.first()?, run.len() as f64))).collect();
        for (term, _) in &counts {
            holders.get_mut(*term).into_iter().for_each(|count| *count += 1.0);
        }
        counted.push((terms.len() as f64, counts));
    }
    let total = counted.len() as f64;
    let usual_length = (counted.iter().map(|(length, _)| length).sum::<f64>() / total).max(1.0);
    let rarity =
        |term: usize| holders.get(term).map_or(0.0, |held| (1.0 + (total - held + 0.5) / (held + 0.5)).ln());
    let matched = |(length, counts): &(f64, Vec<(usize, f64)>)| {
        let damping = K1 * (1.0 - B + B * length / usual_length);
        let score =
            counts.iter().fold(0.0, |sum, (term, count)| sum + rarity(*term) * count / (count + damping));
        Match { score, terms: counts.iter().map(|(term, _)| *term).collect() }
    };
    counted.iter().map(matched).collect()
}

/// Sentences, those of more than `max` characters in several parts.
fn pieces(text: &str, max: usize) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    for sentence in sentences(text) {
        let mut rest = slice(text, &sentence);
        while let Some(first) = rest.chars().next() {
            let start = sentence.end - rest.len();
            let end = start + whole_words(rest, max).len().max(first.len_utf8());
            pieces.push(start..end);
            rest = slice(text, &(end..sentence.end)).trim_start();
        }
    }
    pieces
}

fn slice<'a>(text: &'a str, range: &Range<usize>) -> &'a str {
    text.get(range.clone()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::super::page;
    use super::*;

    #[test]
    fn an_excerpt_reaches_past_the_top_of_the_page() {
        for (filler, fact, question) in [
            ("The town has a market.\n", "Its bridges were painted green in 1931.", "Who paints the bridge?"),
            ("町には市場がある。", "橋は一九三一年に緑色に塗られた。", "橋が緑色になったのはいつ"),
        ] {
            let text = format!("{0}{fact}\n{0}", filler.repeat(300));
            let shown = excerpt(&text, question, 700);
            assert!(shown.contains(fact) && shown.contains("[…]"), "{shown}");
            assert!(excerpt(&text, "", 700).starts_with(filler));
        }
    }

    #[test]
    fn an_excerpt_never_exceeds_its_room() {
        let text = format!("{}\n\n\n  Two words. {}", "語".repeat(50), "🙂".repeat(50));
        for max in 0..400 {
            assert!(excerpt(&text, "words", max).len() <= max, "{max}");
        }
        assert!(excerpt(&"語".repeat(50), "", 100).starts_with("語語語"));
    }

    #[test]
    fn the_best_passage_is_prose_that_bears_on_the_question() {
        let built = "It was built in 1889 for a fair. People hated it at first.";
        let tower = format!("Eiffel Tower built\n\nParis has many sights.\n\n{built}");
        let pages = [page("a", "Rome", "Rome was not built in a day."), page("b", "Eiffel Tower", &tower)];
        assert_eq!(best_passage("When was the Eiffel Tower built?", &pages), Some((&pages[1], built.into())));
        assert_eq!(best_passage("Who built the Suez canal?", &pages), None);
        assert_eq!(best_passage("", &pages), None);
    }
}
