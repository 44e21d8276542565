//! The models that run in the process.
//!
//! A chat model is downloaded and quantised once ([`prepare`]), then answers on the CPU ([`connect`]).
//! A sentence encoder ([`encoder()`]) sorts messages by their likeness to examples ([`triage()`]), and Whisper
//! listens to voice notes ([`transcriber`]).

mod answer;
mod cache;
mod calls;
mod download;
mod encoder;
mod error;
mod model;
mod progress;
mod prompt;
mod quantise;
mod safetensors;
mod seal;
mod source;
#[cfg(test)]
mod tests;
mod triage;
mod whisper;

use std::sync::Arc;

use baton_config::{EncoderConfig, ModelConfig};
use baton_ports::classifier::Classifier;
use baton_ports::encoder::Encoder;
use baton_ports::files::Transcriber;
use baton_ports::model::Model;

pub use crate::cache::Status;
pub use crate::error::Error;

/// What [`prepare`] has left to do. Uses no network.
pub fn status(config: &ModelConfig) -> Result<Status, Error> {
    Ok(cache::Entry::new(&cache::root()?, config)?.status())
}

/// Downloads and quantises the model unless it is ready, showing progress on standard error.
/// Dropping the future stops the work, and the next try resumes the download.
pub async fn prepare(config: &ModelConfig) -> Result<(), Error> {
    cache::Entry::new(&cache::root()?, config)?.prepare().await
}

/// Costs nothing until the first call, which prepares the model if need be and loads it.
pub fn connect(config: &ModelConfig) -> Arc<dyn Model> {
    Arc::new(model::Embedded::new(cache::root(), config).shared())
}

/// Costs nothing until its first use, which downloads it if need be and loads it.
pub fn encoder(config: &EncoderConfig) -> Arc<dyn Encoder> {
    encoder::Embedded::shared(config)
}

pub fn triage(config: &EncoderConfig) -> Arc<dyn Classifier> {
    Arc::new(triage::Embedded::new(encoder::Embedded::shared(config)))
}

/// A Whisper model such as `openai/whisper-base`. It is downloaded at its first use, and is in memory only
/// while it listens.
pub fn transcriber(config: &ModelConfig) -> Arc<dyn Transcriber> {
    Arc::new(whisper::Embedded(cache::root().and_then(|root| cache::Entry::new(&root, config))))
}
