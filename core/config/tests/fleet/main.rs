//! Loads fleets through the crate's public API.

mod computers;
mod files;
mod filters;
mod mcp;
mod models;
mod problems;
mod published;
mod routines;
mod schedules;
mod settings;
mod skills;
mod stored;

use baton_config::{Environment, Fleet, Problems, Source, load};

const SCOUT: &str = "name: scout\ninstructions: Find facts.\n";
const WRITER: &str = "name: writer\ninstructions: Write.\n";

fn environment() -> Environment {
    Environment::default().allowing_embedded()
}

/// `files`, beside the bots `scout` and `writer` unless it replaces them.
fn source(files: &[(&str, &str)]) -> Source {
    Source::from_files([("scout.yaml", SCOUT), ("writer.yaml", WRITER)].iter().chain(files).copied())
}

#[track_caller]
fn fleet(files: &[(&str, &str)], environment: &Environment) -> Fleet {
    load(&source(files), environment).expect("the fleet should load").fleet
}

#[track_caller]
fn refused(files: &[(&str, &str)], environment: &Environment) -> Problems {
    load(&source(files), environment).expect_err("the fleet should be refused")
}

/// Each case has exactly one problem, which starts with `place` and mentions `words`.
#[track_caller]
fn assert_one_problem(file: &str, start: &str, cases: &[(&str, &str, &str)]) {
    for (text, place, words) in cases {
        let problems = refused(&[(file, &format!("{start}{text}"))], &environment());
        let shown = problems.to_string();
        let as_expected = shown.starts_with(&format!("{file}:{place}:")) && shown.contains(words);
        assert!(problems.len() == 1 && as_expected, "{text}\ngave\n{shown}");
    }
}
