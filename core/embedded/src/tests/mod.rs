//! Most tests run the real code on a tiny model with random weights. Those in `smollm` and `minilm` need a trained one.

mod answering;
mod encoders;
mod hub;
mod preparing;
mod quantising;
mod smollm;
mod tiny;
mod triage;

use std::path::Path;
use std::time::Duration;

use baton_config::{ModelApi, ModelConfig, Price};
use baton_ports::model::{Model, ModelError, Reply, Request, Turn};

use crate::model::Embedded;

const DEADLINE: Duration = Duration::from_secs(600);

fn config(hub: &str, name: &str) -> ModelConfig {
    ModelConfig {
        api: ModelApi::Embedded,
        url: hub.parse().unwrap(),
        name: name.to_owned(),
        vendor: baton_config::Vendor::Other,
        key: None,
        headers: Vec::new(),
        context: 4096,
        max_output: 512,
        tools: true,
        small: false,
        effort: None,
        price: Price::default(),
        fallback: None,
    }
}

fn folder_config(folder: &Path) -> ModelConfig {
    config("http://127.0.0.1:1", folder.to_str().unwrap())
}

fn connect(cache: &Path, config: &ModelConfig) -> Embedded {
    Embedded::new(Ok(cache.to_owned()), config)
}

fn user(text: &str) -> Turn {
    Turn::User { text: text.to_owned(), images: Vec::new() }
}

fn assistant(text: &str) -> Turn {
    Turn::Assistant { text: text.to_owned(), calls: Vec::new(), opaque: None }
}

fn request(turns: &[Turn]) -> Request {
    Request {
        system: "You are a helpful assistant.".to_owned(),
        tools: Vec::new().into(),
        turns: turns.to_vec(),
        max_output: 12,
        cache_key: String::new(),
        ..Request::default()
    }
}

/// Also checks that what was streamed is the reply.
async fn call(model: &dyn Model, request: &Request) -> Result<Reply, ModelError> {
    let mut streamed = String::new();
    let mut on_text = |piece: &str| streamed.push_str(piece);
    let reply = tokio::time::timeout(DEADLINE, model.call(request, &mut on_text)).await.unwrap()?;
    assert_eq!(streamed, reply.text);
    Ok(reply)
}
