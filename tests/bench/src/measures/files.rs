//! What long documents, a hostile one and many photos cost. They come through the tests' fake of Slack.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use baton_fakes::samples::sample;
use baton_fakes::slack::{FakeSlack, Mode};
use baton_fakes::stage::{Bot, Said, Say, Stage};
use serde_json::json;
use tokio::runtime::Runtime;

use super::connections::start;
use crate::Bench;
use crate::model::{Model, Reply};
use crate::report::{Row, Taken, Target};
use crate::server::Server;
use crate::talk::{AT_ONCE, median};
use crate::usage::{Cpu, Memory};

const PHOTOS: usize = 6;

pub fn take(bench: &Bench) -> Result<Taken> {
    let runtime = Runtime::new()?;
    let model = Model::start(|request| {
        let has = |words: &str| request.contains(words);
        let (images, text) =
            (request.matches("data:image/jpeg").count(), has("Clause 0.1") && !has("It was cut"));
        Reply::Text(format!(
            "images {images}, whole {text}, refused {}",
            has("too large once it is unpacked")
        ))
    })?;
    let slack = runtime.block_on(FakeSlack::start(Mode::Socket));
    let server = start(bench, &model, &slack, &[Bot::First])?;
    // The CPU and the time, in milliseconds, of a turn with this file.
    let cost = |name: &str, wanted: &str| -> Result<[f64; 2]> {
        let mut rounds = Vec::new();
        for _ in 0..bench.size(5, 1) {
            let (cpu, began) = (Cpu::of_trees(&[server.id()]), Instant::now());
            let asked = runtime.block_on(slack.say(mention().with_file(sample(name))));
            answered(&runtime, &slack, &asked, 1, wanted)?;
            rounds.push(
                [Cpu::of_trees(&[server.id()]).since(&cpu), began.elapsed()]
                    .map(|time| time.as_secs_f64() * 1e3),
            );
        }
        Ok([0, 1].map(|figure| median(rounds.iter().map(|round| round[figure]))))
    };
    let ([short, _], [long, _]) =
        (cost("pages-100.pdf", "whole true")?, cost("pages-1000.pdf", "whole true")?);
    let ([_, refusal], bomb) = at_most(&server, || cost("bomb.docx", "refused true"))?;

    let slack = runtime.block_on(FakeSlack::start(Mode::Socket));
    let server = start(bench, &model, &slack, &[Bot::First])?;
    let ((), photos) = at_most(&server, || send_photos(&runtime, &slack))?;
    let rows = vec![
        Row::new("CPU for a PDF of 100 pages", short, "ms")
            .against("limit", 2000.0)
            .target(Target::Within(1.0)),
        Row::new("CPU for a PDF of 1,000 pages", long, "ms")
            .against("100 pages", short)
            .target(Target::Within(12.0)),
        Row::new("Time to refuse a document that unpacks to 1 GiB", refusal, "ms"),
        Row::new("Most memory meanwhile", bomb, "MiB"),
        Row::new("Most memory, 16 conversations of 6 photos", photos, "MiB")
            .against("limit", 200.0)
            .target(Target::Within(1.0)),
    ];
    Ok(Taken {
        rows,
        raw: json!({ "pdf_cpu_ms": [short, long], "refusal_ms": refusal, "most_mib": [bomb, photos] }),
    })
}

fn mention() -> Say {
    Say::text("see this").mentioning(Bot::First)
}

/// Each conversation sends a photo a turn, side by side, and then all say thanks.
fn send_photos(runtime: &Runtime, slack: &FakeSlack) -> Result<()> {
    let (photo, mut threads) = (sample("photo.jpg"), Vec::new());
    for _ in 0..AT_ONCE {
        threads.push(runtime.block_on(slack.say(Say::text("my trip"))));
    }
    for turn in 1..=PHOTOS + 1 {
        let say = if turn <= PHOTOS { mention().with_file(photo.clone()) } else { mention() };
        for thread in &threads {
            runtime.block_on(slack.say(say.clone().in_thread(thread)));
        }
        for thread in &threads {
            answered(runtime, slack, thread, turn, &format!("images {}", turn.min(PHOTOS)))?;
        }
    }
    Ok(())
}

fn answered(runtime: &Runtime, slack: &FakeSlack, post: &Said, count: usize, wanted: &str) -> Result<()> {
    let replies = runtime.block_on(slack.replies(post, count));
    ensure!(
        replies.last().is_some_and(|reply| reply.text.contains(wanted)),
        "expected {wanted:?}: {replies:?}"
    );
    Ok(())
}

/// Also gives the most MiB that the server and its readers held together during `work`.
fn at_most<T>(server: &Server, work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let (is_done, id) = (AtomicBool::new(false), server.id());
    thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut most = 0.0_f64;
            while !is_done.load(Relaxed) {
                most = most.max(Memory::of_tree(id).rss_mib);
                thread::sleep(Duration::from_millis(10));
            }
            most
        });
        // The fake panics when it has waited too long, and the watcher must end even then.
        let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Relaxed);
        let most = watcher.join().map_err(|_| anyhow!("the watcher panicked"))?;
        Ok((done.map_err(|_| anyhow!("an answer never came"))??, most))
    })
}
