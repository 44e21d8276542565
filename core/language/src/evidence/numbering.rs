//! Numbers the passages that a model is shown, so that it can cite one without copying it.

use std::ops::Range;

use super::cut::sentences;
use baton_ports::tool::Page;

/// In bytes. A passage takes in the next sentence of its paragraph until it is this long.
const PASSAGE: usize = 200;
/// One that is shorter than this, such as a table's row, also takes in the next line.
const LINE: usize = 60;
/// In one result. Each costs a search of the pages, and is stored with the run.
const MAX_SENTENCES: usize = 600;

/// A part of `pages[page].text`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub page: usize,
    pub range: Range<usize>,
}

/// `shown` with `[first]`, `[first + 1]` and so on before each stretch that stands in one of `pages`.
pub fn number(shown: &str, pages: &[Page], first: u32) -> (String, Vec<Located>) {
    let (mut numbered, mut passages) = (String::new(), Vec::<Located>::new());
    // How far `shown` has been copied, and whether a passage ends there.
    let (mut copied, mut in_passage) = (0, false);
    for sentence in sentences(shown).take(MAX_SENTENCES) {
        let (space, text) = (slice(shown, copied..sentence.start), slice(shown, sentence.clone()));
        copied = sentence.end;
        let found = locate(text, pages, passages.last());
        match (passages.last_mut().filter(|_| in_passage), &found) {
            (Some(last), Some(next)) if continues(last, next, space, pages) => {
                last.range.end = next.range.end;
                numbered += space;
            }
            (_, Some(next)) => {
                numbered += if space.contains('\n') || numbered.is_empty() { space } else { "\n" };
                numbered += &format!("[{}] ", first.saturating_add(passages.len() as u32));
                passages.push(next.clone());
            }
            (_, None) => numbered += space,
        }
        numbered += text;
        in_passage = found.is_some();
    }
    numbered += slice(shown, copied..shown.len());
    (numbered, passages)
}

/// Pages are shown in order, so the search begins where the last passage ended.
fn locate(sentence: &str, pages: &[Page], last: Option<&Located>) -> Option<Located> {
    if !sentence.contains(char::is_alphanumeric) {
        return None;
    }
    let (first, from) = last.map_or((0, 0), |last| (last.page, last.range.end));
    pages.iter().enumerate().skip(first).find_map(|(at, page)| {
        let from = if at == first { from } else { 0 };
        let start = from + page.text.get(from..)?.find(sentence)?;
        Some(Located { page: at, range: start..start + sentence.len() })
    })
}

fn continues(last: &Located, next: &Located, space: &str, pages: &[Page]) -> bool {
    let between = pages.get(last.page).and_then(|page| page.text.get(last.range.end..next.range.start));
    let is_next = last.page == next.page && between.is_some_and(|between| between.trim().is_empty());
    is_next && last.range.len() < if space.contains('\n') { LINE } else { PASSAGE }
}

fn slice(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::super::page;
    use super::*;

    #[test]
    fn only_the_pages_own_words_get_a_number() {
        let long = "The tower was built for a fair, and was meant to stand for twenty years. It is tall.";
        let pages = [
            page("a", "", &format!("{long}\nSkipped.\nAdult\n4 euros")),
            page("b", "", "塔很高。它是铁的。"),
        ];
        let shown = format!("# Title\nhttps://a\n{long}\n[…]\nAdult\n4 euros\n\n# Other\n塔很高。它是铁的。");

        let (numbered, passages) = number(&shown, &pages, 7);
        let expected = format!(
            "# Title\nhttps://a\n[7] {long}\n[…]\n[8] Adult\n4 euros\n\n# Other\n[9] 塔很高。它是铁的。"
        );
        assert_eq!(numbered, expected);
        let texts: Vec<_> =
            passages.iter().map(|found| &pages[found.page].text[found.range.clone()]).collect();
        assert_eq!(texts, [long, "Adult\n4 euros", "塔很高。它是铁的。"]);
    }
}
