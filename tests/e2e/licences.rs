//! Every crate that the binary links may be shipped in it, as `docs/deploying.md` says.

use std::collections::BTreeSet;

use crate::layout::cargo;

const MANUAL: &str = include_str!("../../docs/deploying.md");
/// None asks for more than its notice, which `deploy/notices` gathers.
const PERMISSIVE: [&str; 12] = [
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
];
/// It binds the crate's own files and not the program, and the manual names each such crate.
const MPL: &str = "MPL-2.0";

#[test]
fn each_linked_crate_has_a_permissive_licence_or_is_named_in_the_manual_as_mpl() {
    let tree = cargo(&[
        "tree",
        "--package=baton",
        "--edges=normal,no-proc-macro",
        "--prefix=none",
        "--format={p}|{l}",
    ]);
    let crates: BTreeSet<_> =
        tree.lines().filter_map(|line| line.trim_end_matches(" (*)").split_once('|')).collect();
    assert!(crates.iter().any(|(package, _)| package.starts_with("tokio ")), "{tree}");

    for (package, licence) in crates.into_iter().filter(|(_, licence)| !allows(licence, &PERMISSIVE)) {
        assert!(allows(licence, &[&PERMISSIVE[..], &[MPL]].concat()), "{package} is under {licence:?}");
        let name = package.split(' ').next().unwrap();
        let name = if name.starts_with("symphonia-") { "symphonia" } else { name };
        assert!(MANUAL.contains(&format!("`{name}`")), "docs/deploying.md must name {name} as under {MPL}");
    }
}

#[test]
fn a_choice_needs_one_allowed_licence_and_a_conjunction_needs_all() {
    for (expression, allowed) in [
        ("GPL-3.0-only OR MIT", true),
        ("MIT/GPL-2.0", true),
        ("(GPL-2.0 OR MIT) AND ISC", true),
        ("Apache-2.0 WITH LLVM-exception", true),
        ("GPL-2.0 AND Zlib OR MIT", true),
        ("GPL-2.0 AND (Zlib OR MIT)", false),
        ("(MIT OR ISC) AND AGPL-3.0", false),
        ("GPL-2.0 WITH Classpath-exception-2.0", false),
        ("", false),
    ] {
        assert_eq!(allows(expression, &PERMISSIVE), allowed, "{expression}");
    }
}

/// Whether an SPDX expression can be met with these licences. Older crates write `/` for `OR`.
fn allows(expression: &str, licences: &[&str]) -> bool {
    let spaced = expression.replace('/', " OR ").replace('(', " ( ").replace(')', " ) ");
    group(&mut spaced.split_whitespace(), licences)
}

/// Reads up to the closing bracket or the end.
fn group(words: &mut std::str::SplitWhitespace<'_>, licences: &[&str]) -> bool {
    let (mut earlier_choice, mut this_choice) = (false, None);
    while let Some(word) = words.next() {
        let met = match word {
            ")" => break,
            "AND" => continue,
            // An exception only adds permissions.
            "WITH" => words.next().is_some(),
            "OR" => {
                earlier_choice |= this_choice.take() == Some(true);
                continue;
            }
            "(" => group(words, licences),
            licence => licences.contains(&licence.trim_end_matches('+')),
        };
        this_choice = Some(met && this_choice != Some(false));
    }
    earlier_choice || this_choice == Some(true)
}
