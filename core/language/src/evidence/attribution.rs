//! Finds where an answer starts to put one page's figure in another page's mouth.

use std::collections::HashSet;

use super::cut::sentences;
use super::figures::unsupported_figures;
use super::terms::terms;

/// `text`, up to the first sentence that credits a figure to a page that lacks it. Its first sentence always stays.
///
/// Two words in a row that only other pages have, and the `question` has not, count as naming another page.
pub fn before_misattribution<'a>(text: &'a str, question: &str, pages: &[&str]) -> &'a str {
    let is_misattributed = |sentence: &str| {
        let figures = unsupported_figures(sentence, &[]).len();
        let (giving, others): (Vec<&str>, Vec<&str>) =
            pages.iter().partition(|page| unsupported_figures(sentence, &[**page]).len() < figures);
        let own: HashSet<String> = giving.iter().chain([&question]).flat_map(|text| terms(text)).collect();
        let foreign: HashSet<String> = others.iter().flat_map(|page| terms(page)).collect();
        let is_foreign = |term: &String| foreign.contains(term) && !own.contains(term);
        !giving.is_empty() && terms(sentence).windows(2).any(|pair| pair.iter().all(is_foreign))
    };
    let wrong = sentences(text).skip(1).find(|range| text.get(range.clone()).is_some_and(is_misattributed));
    wrong.and_then(|range| text.get(..range.start)).map_or(text, str::trim_end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_ends_before_a_figure_that_is_credited_to_the_wrong_page() {
        let pages = [
            "The bridge is 1,340 m long.",
            "The Maritime Museum opens at 10.",
            "The Cycling Club found 1,352 m.",
        ];
        let kept = |text| before_misattribution(text, "How long is the bridge?", &pages);
        assert_eq!(kept("It is 1,340 m long. The Maritime Museum says 1,340 m. So."), "It is 1,340 m long.");
        for text in [
            "It is 1,340 m long. The Cycling Club found 1,352 m.",
            "It is 1,340 m long. The Maritime Museum does not say.",
            "It is long. Its length is 1,340 m, or 1,352 m by the Cycling Club.",
        ] {
            assert_eq!(kept(text), text);
        }
    }
}
