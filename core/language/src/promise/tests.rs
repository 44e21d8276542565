use proptest::prelude::*;

use super::*;

/// Prints what is wrong in each `# language` section, and gives the shares of misses and of false alarms.
fn score(cases: &str) -> [f64; 2] {
    let mut totals = [(0, 0); 2];
    for section in cases.split("\n#") {
        let counts = [("+ ", true), ("- ", false)].map(|(mark, promises)| {
            let replies: Vec<&str> = section.lines().filter_map(|line| line.strip_prefix(mark)).collect();
            let wrong = replies.iter().filter(|it| find(&it.replace("\\n", "\n")).is_some() != promises);
            (wrong.inspect(|reply| println!("    wrong: {mark}{reply}")).count(), replies.len())
        });
        let [(missed, promises), (alarms, others)] = counts;
        if promises + others > 0 {
            let language = section.lines().next().unwrap().trim_matches(['#', ' ']);
            println!("{language}: missed {missed} of {promises}, false alarms {alarms} of {others}");
        }
        totals = [0, 1].map(|at| (totals[at].0 + counts[at].0, totals[at].1 + counts[at].1));
    }
    println!("all: missed and false alarms {totals:?}");
    totals.map(|(wrong, all)| wrong as f64 / all as f64)
}

#[test]
fn held_out_replies_are_within_the_bounds() {
    let [missed, false_alarms] = score(include_str!("held_out.txt"));
    assert!(missed <= 0.10 && false_alarms <= 0.05, "missed {missed:.3}, false alarms {false_alarms:.3}");
}

#[test]
fn words_that_are_not_the_bots_own_promise_nothing() {
    let replies = [
        "> I'll report back in 10 minutes\n\nThat was two days ago.",
        "The fallback string is `I'll get back to you soon`.",
        "Their bot only says 'I'll get back to you' and stops.",
        "“I'll get back to you.”",
        "„Ich melde mich morgen bei dir.“",
        "«Te aviso en cuanto termine.»",
        "「確認しました。後ほどご連絡します。」",
        "Here's a draft email:\n\nHi,\n\nThanks for the report. I'll get back to you by Friday.",
        "Hier ist ein Entwurf:\n\nIch melde mich morgen bei Ihnen.",
        "Aquí tienes un borrador:\n\nTe aviso en cuanto termine.",
        "可以这样回复：\n\n我查一下，稍后回复你。",
        "返信の下書きです。\n\n確認して後ほどご連絡します。",
    ];
    for reply in replies {
        assert_eq!(find(reply), None, "{reply}");
    }
    assert!(find("Here's a draft reply:\n\n> Thanks.\n\nI'll check back in an hour.").is_some());
}

#[test]
fn setting_to_work_promises_only_at_the_end() {
    assert!(find("Good question. Let me check.").is_some());
    assert_eq!(find("Let me check. Yes, the flag is on in production."), None);
    assert_eq!(find("Let me check the config:\n\n```\nretries: 3\n```"), None);
}

#[test]
fn asking_for_a_nod_does_not_make_a_promise_a_question() {
    let replies = [
        "I'll get back to you, okay?",
        "Ich melde mich morgen, ja?",
        "Te aviso cuando termine, ¿vale?",
        "我晚点回复你，好吗？",
        "後ほど連絡しますね、いいですか？",
    ];
    for reply in replies {
        assert_eq!(find(reply).map(|it| it.sentence).as_deref(), Some(reply));
    }
    assert_eq!(find("Shall I get back to you tomorrow, or is this okay?"), None);
}

#[test]
fn a_long_reply_is_read_at_both_ends() {
    let promise = "I'll report back.";
    for filler in ["“語 ", "'é ", "`語` Fine. ", "Fine.\n"] {
        let filler = filler.repeat(20_000);
        assert!(find(&format!("{promise}\n\n{filler}")).is_some());
        assert!(find(&format!("{filler}\n\n{promise}")).is_some());
        assert!(find(&format!("```\n{filler}\n```\n{promise}")).is_some());
        assert_eq!(find(&format!("{filler}\n\n{promise}\n\n{filler}")), None);
    }
}

#[test]
fn a_sentence_ends_without_a_space_in_chinese() {
    assert_eq!(find("还在跑。好的，我回头再跟你说。谢谢！").unwrap().sentence, "好的，我回头再跟你说。");
}

#[test]
fn waits_are_read_in_other_languages() {
    let minutes = [
        ("我１０分钟后回复你", Some(10)),
        ("给我二十五分钟", Some(25)),
        ("五到十分钟后告诉你", Some(10)),
        ("一个半小时后", Some(90)),
        ("半個小時內回覆", Some(30)),
        ("下周告诉你", Some(10_080)),
        ("过去3天内的日志", None),
        ("十分抱歉", None),
        ("1時間半後に連絡します", Some(90)),
        ("10〜15分ほどください", Some(15)),
        ("明日の朝ご連絡します", Some(1440)),
        ("15時30分に連絡します", None),
        ("In einer halben Stunde", Some(30)),
        ("in 1,5 Stunden", Some(90)),
        ("in zehn bis fünfzehn Minuten", Some(15)),
        ("Morgen früh", Some(1440)),
        ("noch heute Morgen", None),
        ("en una hora y media", Some(90)),
        ("dame unos veinte minutos", Some(20)),
        ("en 1 h 15 min", Some(75)),
        ("mañana por la mañana", Some(1440)),
        ("esta mañana", None),
        ("la semana que viene", Some(10_080)),
    ];
    for (text, minutes) in minutes {
        assert_eq!(delay::named_in(&own_words::words(text)), minutes.map(Duration::from_mins), "{text}");
    }
}

#[test]
fn an_estimate_next_to_the_promise_is_its_wait() {
    let found = find("The export takes about 20 minutes. I'll let you know when it's done.").unwrap();
    assert_eq!(found.after, Some(Duration::from_mins(20)));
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

    #[test]
    fn no_text_panics(text in "(\\PC|[0-9.,十半分後İ„“「」'\n]| in | hours ){0,80}") {
        find(&format!("{text} I'll report back {text}"));
        delay::named_in(&own_words::words(&text));
    }
}
