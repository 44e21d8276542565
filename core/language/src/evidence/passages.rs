//! Picks the parts of a page that bear on a question, by BM25.

use std::collections::BTreeSet;
use std::ops::Range;

use super::cut::{sentences, whole_words};
use super::quotes::{MIN_QUOTE, length};
use super::terms::{search_terms, terms};
use baton_ports::tool::Page;

/// The most characters in a passage that is quoted as a reply.
const QUOTE: usize = 350;
/// The most bytes in a passage of an excerpt: a paragraph or so.
const PASSAGE: usize = 500;
const GAP: &str = "\n[…]\n";
/// The most bytes of blank lines and indentation that are kept between two passages.
const MAX_SPACE: usize = 40;
/// BM25's customary constants.
const K1: f64 = 1.2;
const B: f64 = 0.75;

/// At most `max` bytes of `text`: the passages that bear most on `question`, verbatim and in their order, with
/// gaps marked. Room that they leave goes to the top of the page.
pub fn excerpt(text: &str, question: &str, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    let passages = passages(text, max.saturating_sub(2 * GAP.len()));
    let matches = score(&wanted(question), passages.iter().map(|passage| slice(text, passage)));
    // What follows a heading or a signature explains it, often without repeating its words.
    let own = |at: Option<usize>| at.and_then(|at| matches.get(at)).map_or(0.0, |found| found.score);
    let worth = |at: usize| own(Some(at)) + 0.5 * own(at.checked_sub(1)) + 0.1 * own(Some(at + 1));
    let mut order: Vec<_> = passages.iter().enumerate().collect();
    order.sort_by(|(a, _), (b, _)| worth(*b).total_cmp(&worth(*a)));

    let space_before = |at: usize, passage: &Range<usize>| {
        let previous = at.checked_sub(1).and_then(|at| passages.get(at));
        let space = previous.map_or("", |previous| slice(text, &(previous.end..passage.start)));
        if space.len() <= MAX_SPACE { space } else { "\n" }
    };
    let mut room = max.saturating_sub(GAP.len());
    let mut kept = Vec::new();
    for (at, passage) in order {
        let size = passage.len() + space_before(at, passage).len().max(GAP.len());
        let Some(left) = room.checked_sub(size) else { break };
        room = left;
        kept.push((at, passage));
    }
    kept.sort_by_key(|(at, _)| *at);
    let (mut shown, mut next) = (String::new(), 0);
    for (at, passage) in kept {
        shown.push_str(if at == next { space_before(at, passage) } else { GAP });
        shown.push_str(slice(text, passage));
        next = at + 1;
    }
    if next < passages.len() && max >= GAP.len() {
        shown.push_str(GAP);
    }
    shown.trim().to_owned()
}

/// How much each of `texts` bears on `question`. It is 0 for one that has none of its words.
pub fn relevance<'a>(question: &str, texts: impl Iterator<Item = &'a str>) -> Vec<f64> {
    score(&wanted(question), texts).into_iter().map(|found| found.score).collect()
}

/// One to three sentences, verbatim, that come nearest to answering `question`.
pub fn best_passage<'a>(question: &str, pages: &'a [Page]) -> Option<(&'a Page, String)> {
    let wanted = wanted(&search_terms(question));
    let candidates: Vec<_> =
        pages.iter().enumerate().flat_map(|(number, page)| quotable(number, &page.text)).collect();
    let matches = score(&wanted, candidates.iter().map(|candidate| candidate.with_heading));
    // A page's title names the subject that its sentences call "it".
    let titles = score(&wanted, pages.iter().map(|page| page.title.as_str()));
    let ranked = candidates.into_iter().zip(matches).filter_map(|(candidate, found)| {
        let covered = found.terms.union(&titles.get(candidate.page)?.terms).count();
        let bears = found.score > 0.0 && (covered * 2 > wanted.len() || covered >= 3);
        bears.then_some((found.score * covered as f64 * candidate.promise, candidate))
    });
    let (_, best) = ranked.min_by(|a, b| b.0.total_cmp(&a.0))?;
    Some((pages.get(best.page)?, best.text.to_owned()))
}

struct Quotable<'a> {
    page: usize,
    text: &'a str,
    with_heading: &'a str,
    /// How much it looks like an answer, whatever the question.
    promise: f64,
}

/// From each sentence, as many as fit of it and the next two in its paragraph.
fn quotable(page: usize, text: &str) -> Vec<Quotable<'_>> {
    let pieces = pieces(text, QUOTE);
    let from = |(at, first): (usize, &Range<usize>)| {
        let spans = pieces.iter().skip(at).take(3).map(|last| slice(text, &(first.start..last.end)));
        let quote = spans.take_while(|span| span.chars().count() <= QUOTE && !span.contains('\n')).last()?;
        let heading = at.checked_sub(1).and_then(|at| pieces.get(at)).filter(|piece| is_heading(text, piece));
        let with_heading = slice(text, &(heading.unwrap_or(first).start..first.start + quote.len()));
        // BM25 favours the short, but a heading, a signature or "See below." answers nothing.
        let prose = if is_sentence(quote) { 1.0 } else { 0.2 };
        let substance = (quote.len() as f64 / 120.0).min(1.0);
        let near_the_top = 1.0 + 1.0 / (1.0 + at as f64 / 3.0);
        let promise = prose * substance * near_the_top;
        (length(quote) >= MIN_QUOTE).then_some(Quotable { page, text: quote, with_heading, promise })
    };
    pieces.iter().enumerate().filter_map(from).collect()
}

/// Runs of sentences, each small enough for an excerpt of `room` bytes. A heading stays with what it heads.
fn passages(text: &str, room: usize) -> Vec<Range<usize>> {
    let size = PASSAGE.min(room / 3);
    let mut passages: Vec<Range<usize>> = Vec::new();
    // A character may take four bytes.
    let mut pieces = pieces(text, PASSAGE.min(room / 4)).into_iter().peekable();
    while let Some(mut piece) = pieces.next() {
        if let Some(headed) =
            pieces.next_if(|next| is_heading(text, &piece) && next.end - piece.start <= size)
        {
            piece.end = headed.end;
        }
        match passages.last_mut() {
            Some(last) if piece.end - last.start <= size => last.end = piece.end,
            _ => passages.push(piece),
        }
    }
    passages
}

/// A short line of its own that states nothing.
fn is_heading(text: &str, piece: &Range<usize>) -> bool {
    let before = slice(text, &(0..piece.start)).trim_end_matches(' ');
    let is_line = (before.is_empty() || before.ends_with('\n'))
        && slice(text, &(piece.end..text.len())).starts_with('\n');
    is_line && piece.len() <= 100 && !is_sentence(slice(text, piece))
}

fn is_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '”', ')', '」']).ends_with(['.', '。', '!', '।'])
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
    fn an_excerpt_keeps_the_indentation_of_code() {
        let text = format!("if ready:\n{}", "                go()\n".repeat(200));
        assert!(text.starts_with(excerpt(&text, "", 1500).trim_end_matches("[…]")));
    }

    #[test]
    fn a_heading_leads_to_the_text_under_it() {
        let meaning =
            "The mechanism that lets only one thread run at a time, which keeps the object model simple.";
        let pages = [page(
            "a",
            "",
            &format!("GIL\n  See global interpreter lock.\nglobal interpreter lock\n  {meaning}"),
        )];
        assert_eq!(
            best_passage("What is the global interpreter lock?", &pages),
            Some((&pages[0], meaning.into()))
        );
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
        let tower = format!("Paris has many sights.\n\n{built}\n\nEiffel Tower built (photo)");
        let pages = [page("a", "Rome", "Rome was not built in a day."), page("b", "Eiffel Tower", &tower)];
        assert_eq!(best_passage("When was the Eiffel Tower built?", &pages), Some((&pages[1], built.into())));
        assert_eq!(best_passage("Who built the Suez canal?", &pages), None);
        assert_eq!(best_passage("", &pages), None);
    }
}
