//! How much longer a research panel of 16 takes than one of 2, on the system's clock, with a model
//! of fixed latency. Run it with `cargo bench --profile dev -p baton-service --bench panel`.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use baton_config::{Connection, Environment, Fleet, ModelConfig, Source, load};
use baton_ports::model::{Model, ModelError, OnText, Reply, Request, ToolCall, Turn, Usage};
use baton_ports::tool::{Effect, Page, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Connector;
use baton_service::api::{Activity, Submission};
use baton_service::{Clock, Engine, Setup, Wiring};
use baton_store::{Options, Store};
use serde_json::{Value, json};

const LATENCY: Duration = Duration::from_secs(1);
const ROUNDS: usize = 3;
const TARGET: f64 = 1.25;
const URL: &str = "https://example.org/tower";
const QUOTE: &str = "The tower is 330 metres tall.";

const FLEET: &str = "models: { default: { name: scripted, url: 'http://127.0.0.1:9/v1', context: 128000, \
max_output: 1000, price: { input: 1, output: 10 } } }";
const BOT: &str = "{ name: sage, kind: research, effort: high, instructions: Research. }";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    // `cargo test --all-targets` runs benchmarks too, without this flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        times[0].push(research(2).await?);
        times[1].push(research(16).await?);
    }
    let [small, large] = times.map(|mut times| {
        times.sort();
        times[ROUNDS / 2].as_secs_f64()
    });
    println!("model latency {LATENCY:?}, median of {ROUNDS}");
    println!("panel of 2: {small:.2} s\npanel of 16: {large:.2} s\nratio: {:.2}", large / small);
    if large / small > TARGET { Err(format!("the ratio is over {TARGET}").into()) } else { Ok(()) }
}

/// From the question to the report.
async fn research(helpers: usize) -> Result<Duration, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let source = Source::from_files([("fleet.yaml", FLEET), ("sage.yaml", BOT)]);
    let fleet = load(&source, &Environment::default()).map_err(|problems| problems.to_string())?.fleet;
    let store = Store::open(&Options::sqlite(folder.path().join("data"))).await?;
    let engine =
        Engine::new(Setup { store, fleet, wiring: Arc::new(Script { helpers }), clock: Clock::system() });
    engine.start().await?;

    let (mut activity, start) = (engine.subscribe(), Instant::now());
    let (to, thread, text) = ("sage".to_owned(), "main".to_owned(), "How tall is the tower?".to_owned());
    engine.submit(Submission { to, thread, text, ..Submission::default() }).await?;
    let report = loop {
        if let Activity::Message { message, .. } = activity.recv().await?
            && message.from != "admin"
        {
            break message.text;
        }
    };
    let (time, calls) = (start.elapsed(), engine.spend().await?.model_calls);
    engine.shutdown().await;
    if !report.ends_with(URL) || calls != 2 + 2 * helpers as u64 {
        return Err(format!("the panel went wrong, with {calls} model calls: {report}").into());
    }
    Ok(time)
}

/// The leader convenes the panel and reports. Each helper opens a page and quotes it.
#[derive(Clone)]
struct Script {
    helpers: usize,
}

#[async_trait]
impl Model for Script {
    async fn call(&self, request: &Request, _: &mut OnText<'_>) -> Result<Reply, ModelError> {
        tokio::time::sleep(LATENCY).await;
        let leads = request.tools.iter().any(|tool| tool.name == "panel");
        let usage = Some(Usage { input: 500, output: 100, ..Usage::default() });
        let (name, arguments) = match (leads, matches!(request.turns.last(), Some(Turn::ToolResult { .. }))) {
            (true, false) => ("panel", json!({ "questions": vec!["How tall?"; self.helpers] })),
            (true, true) => {
                ("answer", json!({ "text": "Tall.", "evidence": [{ "url": URL, "quote": QUOTE }] }))
            }
            (false, false) => ("browse", json!({})),
            (false, true) => return Ok(Reply { text: QUOTE.to_owned(), usage, ..Reply::default() }),
        };
        let call = ToolCall { id: name.to_owned(), name: name.to_owned(), arguments: arguments.to_string() };
        Ok(Reply { calls: vec![call], usage, ..Reply::default() })
    }
}

#[async_trait]
impl Tool for Script {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "browse".into(),
            description: "Opens a page.".into(),
            parameters: json!({ "type": "object" }),
        }
    }

    fn effect(&self) -> Effect {
        Effect::ReadOnly
    }

    async fn call(&self, _: Value, _: &ToolContext) -> ToolOutput {
        let page = Page { requested: URL.into(), url: URL.into(), title: "Tower".into(), text: QUOTE.into() };
        ToolOutput { pages: vec![page], ..ToolOutput::text(QUOTE) }
    }
}

impl Wiring for Script {
    fn model(&self, _: &ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
        Ok(Arc::new(self.clone()))
    }

    fn tools(&self, _: &Fleet, _: &baton_ports::host::WeakHost) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(self.clone())]
    }

    fn connector(&self, _: &Connection) -> Result<Arc<dyn Connector>, String> {
        Err("the benchmark has no platform".to_owned())
    }
}
