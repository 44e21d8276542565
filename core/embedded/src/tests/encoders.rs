//! Triage on the trained encoders, which are downloaded once into `BATON_CACHE`.

use baton_config::EncoderConfig;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use baton_ports::classifier::{Candidate, Classifier, Question, Verdict};
use serde::Deserialize;

use crate::cache::{Entry, root};
use crate::encoder::bert::Bert;
use crate::source::Source;

const NAME: &str = "sentence-transformers/all-MiniLM-L6-v2";

fn hub() -> reqwest::Url {
    std::env::var_os("BATON_CACHE").expect("BATON_CACHE is not set; run tests/run");
    "https://huggingface.co".parse().unwrap()
}

fn default_triage() -> Arc<dyn Classifier> {
    let name = "ibm-granite/granite-embedding-107m-multilingual".to_owned();
    crate::triage(&EncoderConfig { name, for_english: Some(NAME.to_owned()), hub: hub() })
}

#[tokio::test]
#[ignore = "needs the encoders from Hugging Face; run tests/run"]
async fn it_encodes_as_onnx_runtime_does() {
    let entry = Entry::of(&root().unwrap(), Source::named(NAME, &hub(), None).unwrap()).unwrap();
    let encoder = Bert::load(&entry.originals(|_| Ok(())).await.unwrap()).unwrap();
    let ours = encoder.encode("The build is broken again.").unwrap();
    // From ONNX Runtime 1.32 on Xenova/all-MiniLM-L6-v2.
    let theirs = [-0.066_523, -0.036_026, 0.044_475, 0.004_869];
    assert_eq!(ours.len(), 384);
    assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-4), "{ours:?}");
}

fn option(name: &str, description: &str, examples: &[&str]) -> Candidate {
    let examples = examples.iter().map(|&example| example.to_owned()).collect();
    Candidate { name: name.to_owned(), description: description.to_owned(), examples }
}

#[tokio::test]
#[ignore = "needs the encoders from Hugging Face; run tests/run"]
async fn it_makes_all_three_decisions_from_a_few_words() {
    let bots = vec![
        option("ops", "Deploys, servers, outages and failing builds", &[]),
        option("writer", "Writes and edits blog posts and release notes", &[]),
    ];
    let topic =
        vec![option("same", "", &["The Postgres migration failed on staging", "It timed out on an index"])];
    let wake = vec![option("wake", "", &["The nightly build failed with 3 errors"])];
    let cases = [
        (&bots, None, "The production server is down after the deploy", Some("ops")),
        (&bots, None, "Can you draft a blog post about the launch?", Some("writer")),
        (&bots, None, "部署之后服务器挂了", Some("ops")),
        (&bots, None, "Kannst du einen Blogbeitrag zum Start schreiben?", Some("writer")),
        (&bots, None, "My cat loves tuna", None),
        (&topic, None, "Can we rerun the database migration?", Some("same")),
        (&topic, None, "Who wants pizza for lunch?", None),
        (&wake, Some("The nightly build passed"), "Build failed: 2 errors", Some("wake")),
        (&wake, Some("The nightly build passed"), "Nightly build passed, all green", None),
    ];
    let triage = default_triage();
    for (options, nobody, text, expected) in cases {
        let nobody = nobody.into_iter().map(str::to_owned).collect();
        let advice =
            triage.choose(&Question { text: text.into(), options: options.clone(), nobody }).await.unwrap();
        let expected = expected.map_or(Verdict::Nobody, |name| Verdict::Chosen(name.to_owned()));
        assert_eq!(advice.verdict, expected, "{text}: {}", advice.score);
    }
}

#[derive(Deserialize)]
struct Line {
    text: String,
    label: String,
}

fn clinc150(file: &str) -> Vec<Line> {
    let data = std::env::var_os("BATON_TEST_DATA").expect("BATON_TEST_DATA is not set; run tests/run");
    let lines = std::fs::read_to_string(Path::new(&data).join("clinc150").join(file)).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The lines of one of our own sets that are marked `example` or `check`.
fn own(set: &str, kind: &str) -> Vec<Line> {
    let file = format!("{}/../../tests/data/triage/{set}.tsv", env!("CARGO_MANIFEST_DIR"));
    let line = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
        [marked, _, label, text] if marked == kind => Some(Line { text: text.into(), label: label.into() }),
        _ => None,
    };
    std::fs::read_to_string(file).unwrap().lines().filter_map(line).collect()
}

/// Prints what became of each message. Gives the percentages that reached the right bot, and that were left alone.
async fn measure(triage: &dyn Classifier, examples: Vec<Line>, checks: Vec<Line>) -> (u32, u32) {
    let mut bots = BTreeMap::<String, Vec<String>>::new();
    for Line { text, label } in examples {
        bots.entry(label).or_default().push(text);
    }
    let options =
        bots.into_iter().map(|(name, examples)| Candidate { name, examples, ..Candidate::default() });
    let mut question = Question { text: "hello".into(), options: options.collect(), nobody: Vec::new() };
    let start = Instant::now();
    triage.choose(&question).await.unwrap();
    println!("first question: {:?}", start.elapsed());

    let (mut counts, mut times) = (BTreeMap::<(bool, &str), u32>::new(), Vec::new());
    for Line { text, label } in checks {
        question.text = text;
        let start = Instant::now();
        let outcome = match triage.choose(&question).await.unwrap().verdict {
            Verdict::Chosen(name) if name == label => "right bot",
            Verdict::Chosen(_) => "wrong bot",
            Verdict::Nobody => "nobody",
            Verdict::Unsure => "unsure",
        };
        times.push(start.elapsed());
        *counts.entry((label != "nobody", outcome)).or_default() += 1;
    }
    times.sort();
    let (median, slow) = (times[times.len() / 2], times[times.len() * 95 / 100]);
    println!("by relevance: {counts:?}\na message: median {median:?}, 95th percentile {slow:?}");
    let total = |is_relevant| {
        counts.iter().filter(|(key, _)| key.0 == is_relevant).map(|(_, count)| count).sum::<u32>()
    };
    (100 * counts[&(true, "right bot")] / total(true), 100 * counts[&(false, "nobody")] / total(false))
}

/// The bounds are the figures in docs/performance.md, less a little for another CPU's rounding.
#[tokio::test]
#[ignore = "needs the encoders from Hugging Face and BATON_TEST_DATA; run tests/run"]
async fn public_data_reaches_the_right_bot_and_the_irrelevant_wakes_nobody() {
    let (right, left) =
        measure(&*default_triage(), clinc150("examples.jsonl"), clinc150("check.jsonl")).await;
    assert!(right >= 90 && left >= 89, "{right}% and {left}%");
}

#[tokio::test]
#[ignore = "needs the encoders from Hugging Face; run tests/run"]
async fn indirect_messages_in_five_languages_mostly_reach_the_right_bot() {
    let triage = default_triage();
    for set in ["tuning-home", "tuning-office", "held-out-software", "held-out-services"] {
        println!("{set}");
        let (right, left) = measure(&*triage, own(set, "example"), own(set, "check")).await;
        assert!(right >= 67 && left >= 89, "{set}: {right}% and {left}%");
    }
}
