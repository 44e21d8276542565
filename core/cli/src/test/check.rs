//! Holds what came of a step against what it expects.

use serde_saphyr::Spanned;

use super::report::Failure;
use super::scenario::{Expect, Many, Step, pattern};
use super::stage::Seen;
use crate::output::line;

/// As the owner, it says that no bot woke.
pub const NOBODY: &str = "nobody";
const SHOWN_CHARS: usize = 300;

pub fn step(step: &Spanned<Step>, seen: &Seen) -> Vec<Failure> {
    let expect = step.value.expect.clone().unwrap_or_default();
    let mut failures: Vec<Failure> = seen.asked.gaps.iter().map(|gap| Failure::at(step, gap)).collect();
    // A gap makes its run fail, which need not be told twice.
    if failures.is_empty() {
        let foreseen = |failure: &&String| each(&expect.fails).any(|(part, _)| has(failure, part));
        failures.extend(
            seen.failures
                .iter()
                .filter(|failure| !foreseen(failure))
                .map(|failure| Failure::at(step, failure)),
        );
    }
    failures.extend(seen.asked.left.first().map(|reply| Failure::at(reply, "no bot asked for this reply")));
    failures.extend(tools(&expect, seen));
    failures.extend(words(&expect, seen));
    let owner = seen.owner.as_deref().unwrap_or(NOBODY);
    if let Some(expected) = expect.owner.filter(|expected| expected.value != owner) {
        failures.push(Failure::at(
            &expected,
            format!("expected the owner to be {}, but it is {owner}", expected.value),
        ));
    }
    failures.sort_by_key(|failure| failure.line);
    failures.dedup();
    failures
}

fn tools(expect: &Expect, seen: &Seen) -> Vec<Failure> {
    let mut failures = Vec::new();
    let used: Vec<&str> =
        seen.calls.iter().filter(|call| call.error.is_none()).map(|call| call.tool.as_str()).collect();
    let told = seen.calls.iter().map(|call| match &call.error {
        Some(error) => format!("{} (refused: {})", call.tool, line(error, SHOWN_CHARS)),
        None => call.tool.clone(),
    });
    let calls = format!("the calls were [{}]", told.collect::<Vec<_>>().join(", "));
    if let Some(expected) = &expect.tools {
        let (wanted, mut rest) = (&expected.value.0, used.iter());
        let in_order = wanted.iter().all(|tool| rest.any(|used| used == tool));
        if !in_order || (wanted.is_empty() && !used.is_empty()) {
            failures.push(Failure::at(
                expected,
                format!("expected the tools [{}], but {calls}", wanted.join(", ")),
            ));
        }
    }
    for (tool, at) in each(&expect.never).filter(|(tool, _)| used.contains(tool)) {
        failures.push(Failure::at(at, format!("expected no use of {tool}, but {calls}")));
    }
    let was_refused = |tool: &str| seen.calls.iter().any(|call| call.tool == tool && call.error.is_some());
    for (tool, at) in each(&expect.refused).filter(|(tool, _)| !was_refused(tool)) {
        failures.push(Failure::at(at, format!("expected {tool} to be refused, but {calls}")));
    }
    failures
}

fn words(expect: &Expect, seen: &Seen) -> Vec<Failure> {
    let mut failures = Vec::new();
    let posts: Vec<String> =
        seen.posts.iter().map(|post| format!("{:?}", line(&post.text, SHOWN_CHARS))).collect();
    let posts = if posts.is_empty() {
        "nothing was posted".to_owned()
    } else {
        format!("the fleet posted {}", posts.join(", "))
    };
    let posted = |part: &str| seen.posts.iter().any(|post| has(&post.text, part));
    for (part, at) in each(&expect.text).filter(|(part, _)| !posted(part)) {
        failures.push(Failure::at(at, format!("expected a post with {part:?}, but {posts}")));
    }
    for (part, at) in each(&expect.not_text).filter(|(part, _)| posted(part)) {
        failures.push(Failure::at(at, format!("expected no post with {part:?}, but {posts}")));
    }
    let is_matched = |written: &str| {
        let posts = || seen.posts.iter().map(|post| line(&post.text, usize::MAX));
        pattern(written).is_ok_and(|pattern| posts().any(|post| pattern.is_match(&post)))
    };
    for (written, at) in each(&expect.matches).filter(|(written, _)| !is_matched(written)) {
        failures.push(Failure::at(at, format!("expected a post that matches `{written}`, but {posts}")));
    }
    for (part, at) in each(&expect.files).filter(|(part, _)| !seen.files.iter().any(|text| has(text, part))) {
        let count = seen.files.len();
        failures
            .push(Failure::at(at, format!("expected a file with {part:?}, but none of the {count} had it")));
    }
    if let Some(silent) = expect.silent.as_ref().filter(|silent| silent.value != seen.posts.is_empty()) {
        failures.push(Failure::at(
            silent,
            format!("expected {}, but {posts}", if silent.value { "silence" } else { "a post" }),
        ));
    }
    let prompts = &seen.asked.prompts;
    for (part, at) in each(&expect.prompt).filter(|(part, _)| !prompts.iter().any(|prompt| has(prompt, part)))
    {
        failures.push(Failure::at(
            at,
            format!("expected a prompt with {part:?}, but none of the {} had it", prompts.len()),
        ));
    }
    for (part, at) in
        each(&expect.fails).filter(|(part, _)| !seen.failures.iter().any(|failure| has(failure, part)))
    {
        failures.push(Failure::at(at, format!("expected a run to fail with {part:?}, but none did")));
    }
    failures
}

fn each(list: &Option<Spanned<Many<String>>>) -> impl Iterator<Item = (&str, &Spanned<Many<String>>)> {
    list.iter().flat_map(|list| list.value.0.iter().map(move |item| (item.as_str(), list)))
}

/// Whatever the case and the spacing, which a real model varies.
fn has(text: &str, part: &str) -> bool {
    let plain = |text: &str| line(text, usize::MAX).to_lowercase();
    plain(text).contains(&plain(part))
}
