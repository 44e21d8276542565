//! Hermes Agent and OpenClaw, each with its default prompt and tools, and with what it would fetch
//! from the internet switched off.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::http::TOKEN;
use crate::measures::start::Start;
use crate::measures::turns::Turns;
use crate::model::{self, Model};
use crate::server::Program;
use crate::talk::{self, AT_ONCE, Session};
use crate::{Bench, Options};

#[derive(Serialize)]
pub struct Figures {
    pub name: &'static str,
    pub start: Start,
    pub turns: Turns,
}

pub struct Peer<'a> {
    name: &'static str,
    executable: &'a Path,
    set_up: fn(&mut Program, &Model) -> Result<()>,
    /// As many as fit in about a minute.
    rounds: usize,
}

/// Those of the peers that ran to the end.
pub fn figures(bench: &Bench) -> &[Figures] {
    let run = |peer: Peer<'_>| {
        eprintln!("  running {}", peer.name);
        peer.run(bench).inspect_err(|error| eprintln!("  {} FAILED: {error:#}", peer.name)).ok()
    };
    bench.peers.get_or_init(|| named(&bench.options).filter_map(run).collect())
}

pub fn named(options: &Options) -> impl Iterator<Item = Peer<'_>> {
    let hermes = |executable| Peer { name: "Hermes", executable, set_up: hermes, rounds: 3 };
    let openclaw = |executable| Peer { name: "OpenClaw", executable, set_up: openclaw, rounds: 1 };
    options.hermes.as_deref().map(hermes).into_iter().chain(options.openclaw.as_deref().map(openclaw))
}

impl Peer<'_> {
    fn run(&self, bench: &Bench) -> Result<Figures> {
        let model = Model::instant()?;
        let mut program = Program::new(bench, &self.name.to_lowercase(), self.executable)?;
        (self.set_up)(&mut program, &model)?;
        let (server, start) = Start::of(bench, program, bench.size(2, 1))?;
        let mut turns = Turns::begin(&server, &model)?;
        for _ in 0..bench.size(self.rounds, 1) {
            turns.alone.push(talk::one_by_one(&server, 1)?);
            turns.together.push(talk::at_once(&[&server], AT_ONCE)?);
        }
        Ok(Figures { name: self.name, start, turns: turns.end(&model) })
    }
}

fn hermes(program: &mut Program, model: &Model) -> Result<()> {
    let config = json!({
        "model": {
            "provider": "custom",
            "default": model::NAME,
            "base_url": model.url(),
            "api_key": TOKEN,
            "context_length": model::CONTEXT,
            // In its favour: it would probe a model on loopback five times a turn.
            "ollama_num_ctx": 0,
        },
        // By default it refuses the eleventh.
        "gateway": { "api_server": { "max_concurrent_runs": AT_ONCE } },
        "model_catalog": { "enabled": false },
        "security": { "allow_lazy_installs": false, "tirith_enabled": false },
    });
    program.write(".hermes/config.yaml", &config)?;
    // While these are fresh and not empty, it does not try to download them.
    program.write(".hermes/models_dev_cache.json", &json!({ "none": { "models": {} } }))?;
    program.write(".hermes/cache/openrouter_model_metadata.json", &json!({ "none": {} }))?;

    program.command.args(["gateway", "run"]).env("API_SERVER_ENABLED", "true").env("API_SERVER_KEY", TOKEN);
    program.command.env("API_SERVER_HOST", "127.0.0.1").env("API_SERVER_PORT", program.port.to_string());
    (program.ready, program.bot) = ("/health", "hermes-agent");
    program.session = Session::Header("X-Hermes-Session-Id");
    Ok(())
}

fn openclaw(program: &mut Program, model: &Model) -> Result<()> {
    let provider = json!({
        "api": "openai-completions",
        "baseUrl": model.url(),
        "apiKey": TOKEN,
        "models": [{ "id": model::NAME, "name": model::NAME, "contextWindow": model::CONTEXT, "maxTokens": 4096 }],
    });
    let config = json!({
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": program.port,
            "auth": { "mode": "token", "token": TOKEN },
            "http": { "endpoints": { "chatCompletions": { "enabled": true } } },
        },
        "models": { "providers": { "bench": provider }, "catalogRefresh": { "enabled": false } },
        "agents": { "defaults": { "model": { "primary": format!("bench/{}", model::NAME) } } },
        "update": { "checkOnStart": false },
        "telemetry": { "enabled": false },
        "discovery": { "mdns": { "mode": "off" } },
        "memory": { "search": { "provider": "none" } },
    });
    program.write(".openclaw/openclaw.json", &config)?;
    program.command.args(["gateway", "run"]).env("OPENCLAW_OFFLINE", "1");
    program.bot = "openclaw";
    Ok(())
}
