//! The loader reads a Windows editor's files as it reads clean ones, and no problem shows a variable.

#![no_main]

use baton_config::{Environment, Source, load};

const FILES: [&str; 4] = ["scout.yaml", "fleet.yaml", ".env", "skills/notes/SKILL.md"];
const SECRET: &str = "q7 Zk!v9/xW";

libfuzzer_sys::fuzz_target!(
    // libFuzzer's hook aborts even on the panics of the CEL library, which the loader catches.
    init: drop(std::panic::take_hook()),
    |input: &str| {
        // The first would read this machine's files.
        if input.contains("${file:") || input.contains(['\r', '\0', '\u{feff}']) || input.contains(SECRET) {
            return;
        }
        let environment = Environment::default().allowing_embedded().with("KEY", SECRET);
        let load = |save: fn(&str) -> String| {
            let texts = input.split('\u{c}').map(save);
            // The first text is the bot's file or the fleet's, so that either kind makes a seed.
            let mut names = FILES;
            names.swap(0, usize::from(!input.contains("instructions")));
            load(&Source::from_files(names.into_iter().zip(texts)), &environment)
        };
        let clean = load(str::to_owned);
        assert_eq!(load(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);
        let problems = match &clean {
            Ok(loaded) => {
                assert!(loaded.fleet.to_json().is_object());
                &loaded.warnings[..]
            }
            Err(problems) => problems,
        };
        for problem in problems {
            assert!(!problem.message.is_empty() && !problem.hint.is_empty(), "{problem:?}");
            assert!(!problem.to_string().contains(SECRET), "{problem}");
        }
    }
);
