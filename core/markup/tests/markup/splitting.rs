use std::cell::Cell;

use baton_markup::{Dialect, Document, Html, Plain};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Fenced;

impl Dialect for Fenced {
    fn text(&self, text: &str) -> String {
        text.to_owned()
    }

    fn code_block(&self, language: &str, code: &str) -> String {
        format!("```{language}\n{code}\n```")
    }
}

fn split(source: &str, limit: usize) -> Vec<String> {
    Document::markdown(source).render_split(&Fenced, |text| text.chars().count() <= limit)
}

#[test]
fn the_widest_boundary_is_preferred() {
    assert_eq!(split("one two\n\nthree\nfour five", 18), ["one two", "three\nfour five"]);
    assert_eq!(split("one two three\nfour. Five six", 22), ["one two three", "four. Five six"]);
    assert_eq!(split("One two three. Four five six", 22), ["One two three.", "Four five six"]);
    assert_eq!(split("one two three four", 15), ["one two three", "four"]);
    assert_eq!(split("🇩🇪🇫🇷🇯🇵", 5), ["🇩🇪🇫🇷", "🇯🇵"]);
}

#[test]
fn nothing_to_say_makes_no_pieces() {
    assert_eq!(split(" \n\n", 10), [""; 0]);
}

#[test]
fn a_long_code_block_is_closed_and_reopened_and_loses_no_line() {
    let lines: Vec<_> = (0..300).map(|n| format!("    total += step({n})")).collect();
    let parts = split(&format!("```py\n{}\n```", lines.join("\n")), 2000);
    let mut kept = Vec::new();
    for part in &parts {
        assert!(part.chars().count() <= 2000);
        kept.extend(part.strip_prefix("```py\n").unwrap().strip_suffix("\n```").unwrap().split('\n'));
    }
    assert_eq!(parts.len(), 4);
    assert_eq!(kept, lines);
}

#[test]
fn a_list_keeps_counting_across_pieces() {
    assert_eq!(split("1. one\n1. two\n1. three", 14), ["1. one\n2. two", "3. three"]);
}

#[test]
fn a_url_that_fits_a_piece_is_not_cut() {
    let url = "https://example.com/a?B=1";
    assert_eq!(split(&format!("see {url}"), 27), ["see", url]);
}

#[test]
fn two_renderings_can_share_one_limit() {
    let document = Document::markdown(&"**a < b** and more. ".repeat(3000));
    let size = |piece: &baton_markup::Piece<'_>| piece.render(&Plain).len() + piece.render(&Html).len();
    let pieces = document.split(|piece| size(piece) <= 20_000);
    assert!(pieces.iter().all(|piece| size(piece) <= 20_000));
    assert_eq!(pieces.iter().map(|piece| piece.render(&Plain).matches("a < b").count()).sum::<usize>(), 3000);
}

/// Counts the bytes rendered, which unlike a clock does not depend on the machine's load.
#[test]
fn the_work_grows_in_line_with_the_input() {
    let work = |source: String| {
        let rendered = Cell::new(0);
        Document::markdown(&source).render_split(&Fenced, |text| {
            rendered.set(rendered.get() + text.len());
            text.len() <= 500
        });
        rendered.get()
    };
    let odd = [
        "a",
        "a ",
        "a\n\n",
        "> ",
        "- ",
        "- a\n",
        "*a ",
        "**a** ",
        "[",
        "\u{301}",
        "🇩",
        "http://a[",
        "|a|\n|-|\n",
    ];
    for unit in odd {
        let repeats = 4000 / unit.len();
        let (small, large) = (work(unit.repeat(repeats) + "z"), work(unit.repeat(repeats * 8) + "z"));
        assert!(large <= small * 12, "{unit:?}: {small} bytes, then {large}");
    }
}

#[test]
fn deep_nesting_is_flattened_and_keeps_its_text() {
    for source in ["> ".repeat(50_000) + "deep", "*_".repeat(20_000) + "deep" + &"_*".repeat(20_000)] {
        assert!(split(&source, 2000).concat().contains("deep"));
    }
}

fn markdown() -> impl Strategy<Value = String> {
    let marks = vec![
        " ",
        " ",
        "\n",
        "\n\n",
        "\r\n",
        "**",
        "*",
        "_",
        "~~",
        "`",
        "\n```py\n",
        "\n```\n",
        "\n> ",
        "\n- ",
        "\n  - ",
        "\n# ",
        "|",
        "\n|-|-|\n",
        "[",
        "](https://e.x/p)",
        "![",
        "https://e.x/",
        "<b>",
        "&amp;",
        "\\",
        ". ",
        "\t",
        "\n---\n",
        "👩‍👩‍👧",
        "\u{301}",
    ];
    prop::collection::vec(
        prop_oneof![prop::sample::select(marks).prop_map(String::from), "[α-ω語]{1,12}"],
        0..80,
    )
    .prop_map(|parts| parts.concat())
}

/// The generator's words, which no markup shares a letter with.
fn words(text: &str) -> String {
    text.chars().filter(|c| matches!(c, 'α'..='ω' | '語')).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn splitting_loses_no_text_and_exceeds_no_limit(source in markdown(), limit in 8_usize..200) {
        let document = Document::markdown(&source);
        for dialect in [&Plain as &dyn Dialect, &Html, &Fenced] {
            let parts = document.render_split(dialect, |text| text.len() <= limit);
            prop_assert!(parts.iter().all(|part| part.len() <= limit && !part.trim().is_empty()), "{parts:?}");
            // A bare URL shows twice in HTML, but not once it is cut.
            let shown = |text: &str| words(&text.split("href=\"").enumerate().map(|(index, rest)| {
                if index == 0 { rest } else { rest.split_once('"').unwrap().1 }
            }).collect::<String>());
            prop_assert_eq!(shown(&parts.concat()), shown(&document.render(dialect)));
        }
    }

    #[test]
    fn parsing_loses_no_words(source in markdown()) {
        // Markdown itself drops a fence's info string and a row's surplus cells.
        let source = source.replace(['`', '~', '|'], "");
        prop_assert_eq!(words(&Document::markdown(&source).render(&Plain)), words(&source));
    }

    #[test]
    fn literal_text_loses_only_white_space(text in "(\\PC|[ \n]){0,200}", limit in 4_usize..60) {
        let parts = Document::plain(&text).render_split(&Plain, |part| part.len() <= limit);
        prop_assert!(parts.iter().all(|part| part.len() <= limit));
        let solid = |text: &str| text.split_whitespace().collect::<String>();
        prop_assert_eq!(solid(&parts.concat()), solid(&text));
    }
}
