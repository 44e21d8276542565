use proptest::prelude::*;

use super::*;

/// How many promises and other replies there are, and which of each the rules get wrong.
fn score(cases: &str) -> [(usize, Vec<&str>); 2] {
    [("+ ", true), ("- ", false)].map(|(label, promises)| {
        let replies: Vec<&str> = cases.lines().filter_map(|line| line.strip_prefix(label)).collect();
        let wrong = |reply: &&str| find(&reply.replace("\\n", "\n")).is_some() != promises;
        (replies.len(), replies.into_iter().filter(wrong).collect())
    })
}

#[test]
fn every_development_case_is_right() {
    assert_eq!(score(include_str!("development.txt")), [(22, vec![]), (25, vec![])]);
}

#[test]
fn the_held_out_figures_are_those_in_the_docs() {
    let [(promises, missed), (others, false_alarms)] = score(include_str!("held_out.txt"));
    let figures = (missed.len(), promises, false_alarms.len(), others);
    assert_eq!(figures, (24, 65, 4, 65), "missed: {missed:#?}\nfalse alarms: {false_alarms:#?}");
}

#[test]
fn the_wait_is_read_from_the_promise() {
    let waits = [
        ("in 10 minutes", Some(600)),
        ("in ~5m", Some(300)),
        ("in 30 seconds", Some(30)),
        ("in about 10-15 min", Some(900)),
        ("in forty-five minutes", Some(2700)),
        ("in half an hour", Some(1800)),
        ("within the hour", Some(3600)),
        ("in an hour and a half", Some(5400)),
        ("in 1.5 hours", Some(5400)),
        ("in a couple of days", Some(172_800)),
        ("tomorrow", Some(86_400)),
        ("at 3pm", None),
        ("on errors in the last 3 days", None),
        ("in 99999999999999999999999 weeks", None),
        ("in nan minutes", None),
    ];
    for (wait, seconds) in waits {
        let sentence = format!("I'll report back {wait}.");
        let expected = Promise { after: seconds.map(Duration::from_secs), sentence: sentence.clone() };
        assert_eq!(find(&format!("It failed after 2 hours. {sentence} Sorry!")), Some(expected));
    }
}

#[test]
fn the_promise_that_names_a_wait_wins_and_keeps_its_code() {
    let found = find("I'll keep you posted. I'll **retry** `make é` in 2h.").unwrap();
    assert_eq!(found.sentence, "I'll retry make é in 2h.");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_in_a_code_block_or_before_a_promise_changes_it(noise in "[a-c語é“”\"'’`*>.?! \n]{0,60}") {
        prop_assert_eq!(find(&format!("~~~\n{noise} I'll report back.\n~~~")), None);
        let found = find(&format!("{}\n\nI'll report back.", noise.replace("```", "")));
        prop_assert_eq!(found.map(|promise| promise.sentence), Some("I'll report back.".to_owned()));
    }
}
