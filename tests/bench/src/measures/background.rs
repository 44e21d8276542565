//! A person's turn while webhook events wait, and routines work through them one event to a run.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Map, json};

use crate::http::TOKEN;
use crate::model::{Model, Reply};
use crate::report::{Row, Taken, Target, count};
use crate::server::Server;
use crate::talk::{self, Conversation, LONG, Round};
use crate::{Bench, baton};

/// More than may run at once, so that every worker that background work can have is busy.
const ROUTINES: usize = 32;
const PROMPT: &str = "Look into this build.";

#[derive(Serialize)]
struct Loaded {
    background_call_ms: u128,
    background_calls: usize,
    waiting_after: u64,
    person: Round,
}

pub fn take(bench: &Bench) -> Result<Taken> {
    let (events, spare, time) = bench.size((10_000, 2000, 4), (500, 600, 2));
    let pace = Arc::new(Pace::default());
    let script = pace.clone();
    let model = Model::start(move |request| script.reply(request))?;
    let server = start(bench, &model)?;

    talk::one_by_one(&server, 1)?;
    let unloaded = talk::one_by_one(&server, bench.size(40, 5))?;
    let name = format!("A person's turn while {} events wait", count(events));
    let (mut rows, mut loads) = (Vec::new(), Vec::new());
    for (delay, how) in [(Duration::from_secs(1), "take 1 s"), (Duration::ZERO, "are instant")] {
        deliver(&server, (events + spare).saturating_sub(usize::try_from(waiting(&server)?)?))?;
        let before = pace.calls.load(Relaxed);
        let calls = || pace.calls.load(Relaxed) - before;
        let deadline = Instant::now() + Duration::from_secs(time);
        pace.set(Some(delay));
        let person = converse_while(&server, || Instant::now() < deadline && calls() < spare / 2)?;
        pace.set(None);

        let waiting_after = waiting(&server)?;
        ensure!(waiting_after >= events as u64, "only {waiting_after} events were left waiting");
        ensure!(calls() > 0, "no background run was at work");
        let row = Row::new(format!("{name}, whose model calls {how}"), person.median_ms, "ms");
        rows.push(row.against("unloaded", unloaded.median_ms).target(Target::Within(2.0)));
        loads.push(Loaded {
            background_call_ms: delay.as_millis(),
            background_calls: calls(),
            waiting_after,
            person,
        });
    }
    Ok(Taken { rows, raw: json!({ "unloaded": unloaded, "loaded": loads }) })
}

fn start(bench: &Bench, model: &Model) -> Result<Server> {
    let webhook = |number| (format!("builds-{number}"), json!({ "verify": "bearer", "secret": TOKEN }));
    let webhooks = json!(Map::from_iter((0..ROUTINES).map(webhook)));
    let program = baton::starter_with(bench, "background", model, [("webhooks", webhooks)])?;
    for number in 0..ROUTINES {
        let routine = json!({ "name": "watch", "webhook": format!("builds-{number}"), "when": "event.failed", "prompt": PROMPT });
        baton::copy_lead(&program, &format!("watcher-{number}"), &format!("routines: [{routine}]"))?;
    }
    program.start()
}

fn deliver(server: &Server, events: usize) -> Result<()> {
    let delivered = talk::side_by_side(&[server], events, |_, client, number| {
        let event =
            json!({ "build": number, "failed": true, "log": "A step ended with status 1. ".repeat(20) });
        client.post(&format!("/hooks/builds-{}", number % ROUTINES), "", &event.to_string()).map(drop)
    });
    delivered.map(drop)
}

fn waiting(server: &Server) -> Result<u64> {
    let listed = server.client()?.get_json("/v1/routines")?;
    let routines = listed["routines"].as_array().into_iter().flatten();
    Ok(routines.filter_map(|routine| routine["events"]["waiting"].as_u64()).sum())
}

fn converse_while(server: &Server, go_on: impl Fn() -> bool) -> Result<Round> {
    let mut client = server.client()?;
    Round::of(&[server], || {
        let mut latencies = Vec::new();
        loop {
            let mut conversation = Conversation::new(server, server.program.bot);
            for _ in 0..LONG {
                latencies.push(conversation.turn(&mut client)?);
                if !go_on() {
                    return Ok(latencies);
                }
            }
        }
    })
}

/// How long the model takes over a background call. At first it holds them, so that events pile up.
#[derive(Default)]
struct Pace {
    delay: Mutex<Option<Duration>>,
    changed: Condvar,
    calls: AtomicUsize,
}

impl Pace {
    fn set(&self, delay: Option<Duration>) {
        *self.delay.lock().unwrap_or_else(PoisonError::into_inner) = delay;
        self.changed.notify_all();
    }

    fn reply(&self, request: &str) -> Reply {
        if !request.contains(PROMPT) {
            return Reply::Text(talk::answer_to(request));
        }
        let delay =
            self.delay.lock().and_then(|delay| self.changed.wait_while(delay, |delay| delay.is_none()));
        let delay = delay.map_or(None, |delay| *delay);
        sleep(delay.unwrap_or_default());
        self.calls.fetch_add(1, Relaxed);
        Reply::Text("A flaky test, which is known.".to_owned())
    }
}
