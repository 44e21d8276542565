//! Triage on the trained encoder, which is downloaded once into `BATON_CACHE`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_ports::classifier::{Candidate, Classifier, Question, Verdict};
use serde::Deserialize;

use crate::cache::{Entry, root};
use crate::source::Source;
use crate::triage::encoder::Encoder;

const NAME: &str = "sentence-transformers/all-MiniLM-L6-v2";

fn hub() -> reqwest::Url {
    std::env::var_os("BATON_CACHE").expect("BATON_CACHE is not set; run tests/run");
    "https://huggingface.co".parse().unwrap()
}

fn minilm() -> Arc<dyn Classifier> {
    crate::triage(NAME, &hub())
}

#[tokio::test]
#[ignore = "needs all-MiniLM-L6-v2 from Hugging Face; run tests/run"]
async fn it_encodes_as_onnx_runtime_does() {
    let entry = Entry::of(&root().unwrap(), Source::named(NAME, &hub(), None).unwrap()).unwrap();
    let encoder = Encoder::load(&entry.originals(|_| Ok(())).await.unwrap()).unwrap();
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
#[ignore = "needs all-MiniLM-L6-v2 from Hugging Face; run tests/run"]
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
        (&bots, None, "My cat loves tuna", None),
        (&topic, None, "Can we rerun the database migration?", Some("same")),
        (&topic, None, "Who wants pizza for lunch?", None),
        (&wake, Some("The nightly build passed"), "Build failed: 2 errors", Some("wake")),
        (&wake, Some("The nightly build passed"), "Nightly build passed, all green", None),
    ];
    let triage = minilm();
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

/// Of all this process's threads, where Linux says: user and system time, in hundredths of a second.
fn cpu_time() -> Option<Duration> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let ticks = stat.rsplit(')').next()?.split_whitespace().skip(11).take(2);
    Some(Duration::from_millis(10 * ticks.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>()))
}

#[tokio::test]
#[ignore = "needs all-MiniLM-L6-v2 from Hugging Face and BATON_TEST_DATA; run tests/run"]
async fn public_data_reaches_the_right_bot_and_the_irrelevant_wakes_nobody() {
    let mut examples = BTreeMap::<String, Vec<String>>::new();
    for Line { text, label } in clinc150("examples.jsonl") {
        examples.entry(label).or_default().push(text);
    }
    let options =
        examples.into_iter().map(|(name, examples)| Candidate { name, examples, ..Candidate::default() });
    let mut question = Question { text: "hello".into(), options: options.collect(), nobody: Vec::new() };
    let triage = minilm();
    let (start, cpu) = (Instant::now(), cpu_time());
    triage.choose(&question).await.unwrap();
    println!(
        "first question: {:?}, CPU {:?}",
        start.elapsed(),
        cpu.zip(cpu_time()).map(|(from, to)| to - from)
    );

    let mut counts = BTreeMap::<&str, u32>::new();
    let (mut times, cpu) = (Vec::new(), cpu_time());
    for Line { text, label } in clinc150("check.jsonl") {
        question.text = text;
        let start = Instant::now();
        let verdict = triage.choose(&question).await.unwrap().verdict;
        times.push(start.elapsed());
        let outcome = match (label == "nobody", verdict) {
            (false, Verdict::Chosen(name)) if name == label => "relevant, right bot",
            (false, Verdict::Chosen(_)) => "relevant, wrong bot",
            (false, Verdict::Nobody) => "relevant, nobody",
            (false, Verdict::Unsure) => "relevant, unsure",
            (true, Verdict::Chosen(_)) => "irrelevant, a bot",
            (true, Verdict::Nobody) => "irrelevant, nobody",
            (true, Verdict::Unsure) => "irrelevant, unsure",
        };
        *counts.entry(outcome).or_default() += 1;
    }
    let cpu = cpu.zip(cpu_time()).map(|(from, to)| (to - from) / times.len() as u32);
    times.sort();
    let (median, slow) = (times[times.len() / 2], times[times.len() * 95 / 100]);
    println!("{counts:#?}\na message: median {median:?}, 95th percentile {slow:?}, mean CPU {cpu:?}");

    assert_eq!(times.len(), 640);
    // The figures in docs/triage.md, less a little for another CPU's rounding. Never tune to this file.
    assert!(counts["relevant, right bot"] >= 407 && counts["irrelevant, nobody"] >= 98, "{counts:?}");
}
