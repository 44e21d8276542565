//! A reply on X is within both limits, links only if it may, and pings nobody.

#![no_main]

// The files are private to their adapter, whose other dependencies take minutes to build.
#[allow(unused_imports)]
#[path = "../../../adapters/x/src/text/mod.rs"]
mod text;

use text::{Limits, links, weighted_length};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let found = links(source);
    assert!(found.iter().all(|link| source.get(link.clone()).is_some_and(|link| link.contains('.'))));
    assert!(found.windows(2).all(|pair| pair[0].end <= pair[1].start));

    // Limits far below X's own, so that short inputs are cut too.
    let limits =
        Limits { characters: 90, weighted: 30 + source.len() % 70, links: source.len().is_multiple_of(2) };
    let reply = limits.fit(source);
    assert!(weighted_length(&reply) <= limits.weighted, "{reply:?}");
    assert!(limits.links || links(&reply).is_empty(), "{reply:?}");
    let is_handle = |word: &str| {
        word.strip_prefix(['@', '＠'])
            .is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphanumeric()))
    };
    assert!(!reply.split_whitespace().any(is_handle), "{reply:?}");
});
