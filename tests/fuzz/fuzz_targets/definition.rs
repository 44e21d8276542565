//! An edit of a stored bot sets one key and changes no other. A composed skill reads back.

#![no_main]

use baton_config::{Definition, Skill};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (yaml, text) = input.split_once('\u{c}').unwrap_or((input, "Finds facts."));
    if let Ok(before) = Definition::parse(yaml) {
        // A value is read without the white space at its end, and `1` or `true` not as text.
        for value in [Value::from(format!("{text} a")), Value::Null] {
            // It may have grown past a limit.
            let Ok(after) = before.with("description", &value) else { continue };
            assert_eq!(after.get("description").unwrap_or_default(), value, "{}", after.text());
            for key in ["name", "instructions", "tools", "routines"] {
                assert_eq!(after.get(key), before.get(key), "{}", after.text());
            }
        }
    }

    if let Ok(skill) = Skill::parse(input) {
        let again = Skill::parse(&Skill::compose(&skill.name, &skill.description, skill.body())).unwrap();
        assert_eq!((&again.name, &again.description), (&skill.name, &skill.description));
    }
});
