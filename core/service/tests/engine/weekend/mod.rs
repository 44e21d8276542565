//! A simulated weekend of GitHub's events, lived through twice: with filters, and waking on everything.

mod filters;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use baton_ports::model::Usage;
use baton_service::api::Spend;
use serde_json::{Value, json};

use crate::automation::*;
use crate::harness::*;

const BOTS: usize = 16;
const NIGHTLY: usize = 20;
const EVENTS: usize = 2 * 750;
/// Events come in bursts of this many, evenly spread.
const BURST: usize = 10;
/// A field added to each body. It makes the bodies differ, as real ones do, and shows what woke a model.
const NUMBER: &str = "weekend_event";

#[test]
#[ignore = "needs GitHub's example payloads; run tests/run"]
fn a_model_is_woken_only_for_the_events_that_matter() {
    let events = events();
    let live = |watchers: Vec<(&str, String)>| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(weekend(fleet(&watchers), &events))
    };
    let (filtered, everything) = std::thread::scope(|scope| {
        // One routine, not five: the cheapest way to wake on everything.
        let everything = scope.spawn(|| live(vec![("builds", String::new())]));
        let filtered = live(filters::filters().map(|(bot, when)| (bot, format!("when: '{when}'"))).into());
        (filtered, everything.join().unwrap())
    });

    let matter: Vec<Wake> = events
        .iter()
        .enumerate()
        .filter_map(|(number, event)| Some((number, event.bot?.to_owned())))
        .collect();
    let lacking = |wakes: &[Wake], others: &[Wake]| -> Vec<String> {
        let lacking = wakes.iter().filter(|wake| !others.contains(wake));
        lacking
            .map(|(number, bot)| format!("{bot} {} {}", events[*number].kind, events[*number].index))
            .collect()
    };
    let (missed, false_wakes) = (lacking(&matter, &filtered.wakes), lacking(&filtered.wakes, &matter));
    println!(
        "{EVENTS} events, of which {} matter. Missed: {missed:?}. False wakes: {false_wakes:?}.",
        matter.len()
    );
    for (name, Outcome { wakes, nightly, errors, spend }) in
        [("filters", &filtered), ("everything", &everything)]
    {
        println!(
            "{name}: {} event wakes, {nightly} nightly runs, {errors} filter errors, {} model calls, ${:.4}, {:.0}% on silence",
            wakes.len(),
            spend.model_calls,
            spend.month,
            spend.silence * 100.0
        );
    }
    assert_eq!((filtered.wakes, filtered.errors), (matter, 0));
    assert_eq!((filtered.nightly, everything.nightly), (2 * NIGHTLY, 2 * NIGHTLY));
    assert_eq!(everything.wakes.len(), EVENTS);
    assert!(filtered.spend.month < everything.spend.month / 10.0);
}

struct Event {
    kind: String,
    /// Among the examples of its kind.
    index: usize,
    body: String,
    /// Whom it should wake.
    bot: Option<&'static str>,
}

/// Each example that matters comes once, evenly spread. The others fill the rest, in turn.
fn events() -> Vec<Event> {
    let path = std::env::var("BATON_TEST_GITHUB_EXAMPLES").expect("BATON_TEST_GITHUB_EXAMPLES is set");
    let kinds: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let labels = include_str!("labels.txt").lines().filter(|line| !line.starts_with('#'));
    let labels: BTreeMap<&str, &str> =
        labels.map(|line| line.split_once(' ').unwrap()).map(|(bot, example)| (example, bot)).collect();
    let examples = kinds.iter().flat_map(|kind| {
        let (name, labels) = (kind["name"].as_str().unwrap(), &labels);
        let bodies = kind["examples"].as_array().unwrap().iter().enumerate();
        bodies.map(move |(index, body)| (name, index, body, labels.get(&*format!("{name} {index}")).copied()))
    });
    let (matter, noise): (Vec<_>, Vec<_>) = examples.partition(|(.., bot)| bot.is_some());
    assert_eq!(matter.len(), labels.len());
    assert!(matter.len() + noise.len() <= EVENTS, "every example is sent");

    let gap = EVENTS / matter.len();
    let (mut matter, mut noise) = (matter.into_iter(), noise.into_iter().cycle());
    let event = |number: usize| {
        let next = if number % gap == gap / 2 { matter.next() } else { None };
        let (kind, index, body, bot) = next.or_else(|| noise.next()).unwrap();
        let mut body = body.clone();
        body[NUMBER] = number.into();
        Event { kind: kind.to_owned(), index, body: body.to_string(), bot }
    };
    (0..EVENTS).map(event).collect()
}

/// `watchers` are the bots that listen to GitHub, each with the settings that narrow its routine.
fn fleet(watchers: &[(&str, String)]) -> Files {
    let mut files = Files::of(&[])
        .fleet(&format!("webhooks: {{ github: {{ verify: github, secret: '{SECRET}' }} }}"))
        .fleet("budget: { per_day: 1000 }");
    let named = filters::filters().map(|(bot, _)| bot.to_owned());
    let bots = named.into_iter().chain((1..).map(|number| format!("bot{number}"))).take(BOTS);
    for (position, bot) in bots.enumerate() {
        let nightly = (position..NIGHTLY).step_by(BOTS).map(|number| {
            format!("name: night{number}, cron: '{number} 2 * * *', missed: skip, prompt: Sum up the day")
        });
        let watching = watchers.iter().filter(|(name, _)| *name == bot).map(|(_, settings)| {
            format!("name: watch, webhook: github, prompt: Tell me if this needs a person, {settings}")
        });
        files = files.bot(&bot, &list(&nightly.chain(watching).collect::<Vec<_>>()));
    }
    files
}

/// An event's number, and the bot that it woke.
type Wake = (usize, String);

struct Outcome {
    wakes: Vec<Wake>,
    nightly: usize,
    errors: u64,
    spend: Spend,
}

async fn weekend(files: Files, events: &[Event]) -> Outcome {
    let world = World::start(files).await;
    let saturday = 4 * DAY + 15 * HOUR;
    world.advance(saturday).await;
    let woken = Arc::new(Mutex::new(Vec::new()));
    let (record, matters) =
        (woken.clone(), events.iter().map(|event| event.bot.is_some()).collect::<Vec<_>>());
    world.model.answer(move |seen| {
        let (number, first) = (number_in(seen), seen.results().is_empty());
        record.lock().unwrap().extend(first.then(|| (number, seen.bot().to_owned())));
        let step = match number {
            Some(number) if first && matters[number] => calls("send", json!({ "text": "This needs you." })),
            _ => says("Nothing more to report."),
        };
        step.with(|reply| reply.usage = Some(usage(seen)))
    });

    for burst in events.chunks(BURST) {
        for Event { kind, body, .. } in burst {
            let signature = format!("sha256={}", hex::encode(hmac(SECRET.as_bytes(), body)));
            let signed = headers(&[("x-github-event", kind), ("x-hub-signature-256", &signature)]);
            assert!(!world.engine.webhook("github", &signed, body.as_bytes()).await.unwrap().duplicate);
        }
        world.idle().await;
        world.live_through(2 * DAY / (EVENTS / BURST) as u32).await;
    }

    let routines = world.engine.routines().await.unwrap();
    let errors = routines.iter().filter_map(|routine| routine.events.get("error")).sum();
    let spend = world.engine.spend_this_month().await.unwrap();
    let woken = woken.lock().unwrap();
    let mut wakes: Vec<Wake> =
        woken.iter().filter_map(|(number, bot)| Some(((*number)?, bot.clone()))).collect();
    wakes.sort();
    Outcome { nightly: woken.len() - wakes.len(), wakes, errors, spend }
}

/// `None` for a nightly run.
fn number_in(seen: &Seen) -> Option<usize> {
    let text = seen.text();
    let (_, rest) = text.split_once(&format!("\"{NUMBER}\":"))?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// A token for every four bytes of the request, none of them cached, and a reply of 50.
fn usage(seen: &Seen) -> Usage {
    let tools =
        seen.request.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
    let bytes = seen.request.system.len() + seen.text().len() + tools.sum::<usize>();
    Usage { input: bytes as u64 / 4, output: 50, ..Usage::default() }
}
