//! Quotes, figures and excerpts, on generated pages.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const URL: &str = "https://example.org/a";
const ODD: &str =
    "([a-cİß1-3語한.,:%$'’\"“ ²½—…ﬁ\u{301}\u{ad}\u{a0}\n-]|\n\n|\\. |https?://|www\\.|\\PC){0,120}";

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(128) })]

    #[test]
    fn a_passage_that_is_copied_is_found_and_one_that_is_changed_is_not(
        around in vec(ODD, 3),
        space in prop::sample::select(vec![" ", "\n", "  "]),
    ) {
        let passage = format!("It is said that {} and so it ends", around[1]);
        let pages = [page(URL, "", &format!("{} | {passage} | {}", around[0], around[2]))];
        let check = |quote: String| check_quotes(&[Evidence { url: URL.into(), quote }], &pages);
        prop_assert_eq!(check(passage.replace(' ', space)), Ok(&pages[0]));
        prop_assert!(check(passage.replace("so it ends", "so it end")).is_err());
    }

    #[test]
    fn a_text_supports_its_own_figures(text in ODD) {
        prop_assert_eq!(unsupported_figures(&text, &[&text]), [""; 0]);
    }

    #[test]
    fn an_excerpt_fits_and_adds_nothing_but_its_gaps(text in ODD, question in ODD, max in 0..200usize) {
        let shown = excerpt(&text, &question, max);
        prop_assert!(shown.len() <= max);
        prop_assert!(shown.split("[…]").flat_map(str::lines).all(|line| text.contains(line.trim())), "{shown:?}");
        prop_assert!(shorten(&text, max).chars().count() <= max);
    }

    #[test]
    fn a_fragment_does_not_change_which_page_is_meant(path in "[a-b%2F/+&=?é語]{0,12}") {
        prop_assert_eq!(address_key(&format!("{URL}{path}#top")), address_key(&format!("{URL}{path}")));
    }
}
