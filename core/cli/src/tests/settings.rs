//! `tests/settings.txt` names, for every key and flag, a test that shows it taking effect.

use std::collections::BTreeSet;
use std::fs;

use baton_config::{bot_schema, fleet_schema};
use clap::{Arg, ArgAction, Command, CommandFactory as _};
use serde_json::Value;

use super::in_repository;
use crate::Cli;

/// Each is declared once and acts alike in every command that has it, so it has one row.
const SHARED_FLAGS: [&str; 9] =
    ["fleet", "data", "database", "listen", "public-url", "log-format", "json", "limit", "before"];

#[test]
fn every_key_and_flag_is_in_the_table_and_nothing_else_is() {
    let mut settings = BTreeSet::new();
    for (file, schema) in [("fleet", fleet_schema()), ("bot", bot_schema())] {
        keys(&serde_json::from_str(&schema).unwrap(), file, &mut settings);
    }
    settings.extend(flags().into_iter().map(|(name, _)| name));
    let listed: BTreeSet<_> = table().into_iter().map(|row| row.setting).collect();

    let untested: Vec<_> = settings.difference(&listed).collect();
    assert!(
        untested.is_empty(),
        "show these taking effect, and name the test in tests/settings.txt: {untested:?}"
    );
    let gone: Vec<_> = listed.difference(&settings).collect();
    assert!(gone.is_empty(), "tests/settings.txt lists what is no setting: {gone:?}");
}

#[test]
fn every_test_in_the_table_exists() {
    for Row { setting, file, test } in table() {
        let source = fs::read_to_string(in_repository(&file)).unwrap_or_default();
        assert!(source.contains(&format!("fn {test}(")), "{file} lacks {test}, the test of {setting}");
    }
}

#[test]
fn every_flag_has_a_variable() {
    for (name, flag) in flags() {
        assert!(
            flag.get_env().is_some_and(|variable| variable.to_string_lossy().starts_with("BATON_")),
            "{name}"
        );
        if matches!(flag.get_action(), ArgAction::SetTrue) {
            // Left to itself, clap takes only `true` and `false` from a variable.
            let alone =
                Command::new("baton").arg(Arg::new("value").value_parser(flag.get_value_parser().clone()));
            for (text, meaning) in [("1", true), ("0", false)] {
                let read = alone.clone().try_get_matches_from(["baton", text]);
                assert_eq!(read.ok().map(|read| read.get_flag("value")), Some(meaning), "{name}");
            }
        }
    }
}

/// Adds the keys that have none beneath them. Those of a connection are told apart by its platform.
fn keys(schema: &Value, path: &str, found: &mut BTreeSet<String>) {
    let platform = schema.pointer("/properties/platform").map(|it| it.get("const").unwrap_or(&it["enum"][0]));
    let path =
        platform.and_then(Value::as_str).map_or(path.to_owned(), |platform| format!("{path}.{platform}"));
    for (key, inner) in
        schema["properties"].as_object().into_iter().flatten().filter(|(key, _)| *key != "platform")
    {
        let (path, mut beneath) = (format!("{path}.{key}"), BTreeSet::new());
        keys(inner, &path, &mut beneath);
        if beneath.is_empty() {
            found.insert(path);
        }
        found.extend(beneath);
    }
    match schema {
        Value::Object(parts) => {
            parts
                .iter()
                .filter(|(name, _)| *name != "properties")
                .for_each(|(_, part)| keys(part, &path, found));
        }
        Value::Array(parts) => parts.iter().for_each(|part| keys(part, &path, found)),
        _ => {}
    }
}

/// Each is named with the first word of its command, as `tasks --owner`.
fn flags() -> Vec<(String, Arg)> {
    fn within(command: &Command) -> Vec<&Arg> {
        command.get_arguments().chain(command.get_subcommands().flat_map(within)).collect()
    }
    let cli = Cli::command();
    let own = cli.get_arguments().map(|flag| ("baton", flag));
    let inner = cli.get_subcommands().flat_map(|it| within(it).into_iter().map(|flag| (it.get_name(), flag)));
    let named = own.chain(inner).filter_map(|(command, flag)| {
        let long = flag.get_long()?;
        let command = if SHARED_FLAGS.contains(&long) { "baton" } else { command };
        Some((format!("{command} --{long}"), flag.clone()))
    });
    named.collect()
}

struct Row {
    setting: String,
    file: String,
    test: String,
}

fn table() -> Vec<Row> {
    let text = fs::read_to_string(in_repository("tests/settings.txt")).unwrap();
    let (mut rows, mut file, mut test) = (Vec::new(), "", "");
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match (line.strip_prefix("    "), line.strip_prefix("  ")) {
            (Some(settings), _) => rows.extend(settings.split(", ").map(|setting| Row {
                setting: setting.to_owned(),
                file: file.to_owned(),
                test: test.to_owned(),
            })),
            (None, Some(name)) => test = name,
            (None, None) => file = line,
        }
    }
    rows
}
