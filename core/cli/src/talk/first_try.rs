//! Getting the embedded model ready, with the user's consent.

use std::io::{self, IsTerminal as _};

use anyhow::{Result, ensure};
use baton_config::{DefaultModel, Loaded, ModelApi, ModelConfig};
use baton_embedded::Status;
use baton_server::Member;

use crate::terminal::note;

const FIRST_TRY: &str = "\
No model is set up, so Baton uses a small one on this machine's CPU. It is for a first try: it can search,
hand work on and remember, but it is slow and makes mistakes. For a better one, set a key such as
ANTHROPIC_API_KEY or OPENAI_API_KEY, install Ollama, or name a model in fleet.yaml (`baton init` writes one).";

pub async fn prepare(loaded: &Loaded, to: &Member) -> Result<()> {
    for (name, model) in embedded(loaded, to) {
        if name == "default" && loaded.default_model == DefaultModel::Embedded {
            note(FIRST_TRY);
        }
        download(model).await?;
    }
    Ok(())
}

/// Asks first, unless the model is here already.
pub async fn download(model: &ModelConfig) -> Result<()> {
    if let Status::Download { bytes } = baton_embedded::status(model)? {
        let size = bytes.map(|bytes| format!(" ({:.1} GB)", bytes as f64 / 1e9)).unwrap_or_default();
        let host = model.url.host_str().unwrap_or_default();
        note(&format!("{} is downloaded once{size}, from {host}.", model.name));
        ensure!(consent()?, "nothing was downloaded");
    }
    Ok(baton_embedded::prepare(model).await?)
}

pub fn is_ready(loaded: &Loaded, to: &Member) -> bool {
    embedded(loaded, to).all(|(_, model)| matches!(baton_embedded::status(model), Ok(Status::Ready)))
}

/// The embedded models that this bot, or this room's bots, answer with.
fn embedded<'a>(loaded: &'a Loaded, to: &'a Member) -> impl Iterator<Item = (&'a String, &'a ModelConfig)> {
    let bots = to.bots.iter().chain([&to.name]).filter_map(|name| loaded.fleet.bots.get(name));
    let used: Vec<&String> = bots.map(|bot| &bot.model).collect();
    loaded
        .fleet
        .models
        .iter()
        .filter(move |(name, model)| model.api == ModelApi::Embedded && used.contains(name))
}

/// With no terminal there is nobody to ask.
fn consent() -> Result<bool> {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Ok(true);
    }
    eprint!("Download it now? [Y/n] ");
    let mut answer = String::new();
    let answered = io::stdin().read_line(&mut answer)? > 0;
    Ok(answered && matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes"))
}
