//! A filter or a template ends, gives the same result twice, and fails in one short line.

#![no_main]

use baton_config::{Filter, Template};
use serde_json::json;

libfuzzer_sys::fuzz_target!(
    // libFuzzer's hook aborts even on the panics of the CEL library, which `Filter` catches.
    init: drop(std::panic::take_hook()),
    |source: &str| {
        let event = json!({ "a": "語 x", "n": [1, -2.5, null, u64::MAX], "m": { "ok": true } });
        let headers = json!({ "x-kind": "push" });
        let value = || Filter::parse(source)?.value(&event, &headers);
        match value() {
            Ok(first) => assert_eq!(value(), Ok(first)),
            Err(fault) => assert!((1..=201).contains(&fault.chars().count()) && !fault.contains('\n')),
        }
        if let Ok(template) = Template::parse(source)
            && let Ok(text) = template.render(&event, &headers)
        {
            assert!(source.contains("{{") || text == source);
        }
    }
);
