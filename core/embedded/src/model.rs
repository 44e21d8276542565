//! Runs the generator off the async threads, for one call at a time.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_engine::model::{Model, ModelError, OnText, Reply, Request};
use tokio::sync::{Mutex, mpsc};

use crate::Error;
use crate::cache::Entry;
use crate::generate::Generator;

pub struct Embedded {
    cache: Result<PathBuf, Error>,
    config: ModelConfig,
    /// `None` until a call has loaded it.
    generator: Arc<Mutex<Option<Generator>>>,
}

impl Embedded {
    pub fn new(cache: Result<PathBuf, Error>, config: &ModelConfig) -> Self {
        Self { cache, config: config.clone(), generator: Arc::default() }
    }

    async fn answer(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, Error> {
        // The guard travels with the blocking work, which outlives a dropped call by a moment.
        let mut slot = self.generator.clone().lock_owned().await;
        let mut file = PathBuf::new();
        if slot.is_none() {
            let entry = Entry::new(&self.cache.clone()?, &self.config)?;
            entry.prepare_and_verify().await?;
            file = entry.file();
        }

        let (request, context) = (request.clone(), self.config.context as usize);
        let (sender, mut pieces) = mpsc::unbounded_channel();
        let work = tokio::task::spawn_blocking(move || {
            let generator = match &mut *slot {
                Some(generator) => generator,
                empty => empty.insert(Generator::load(&file)?),
            };
            generator.answer(&request, context, &sender)
        });
        while let Some(piece) = pieces.recv().await {
            on_text(&piece);
        }
        work.await?
    }
}

#[async_trait]
impl Model for Embedded {
    async fn call(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, ModelError> {
        Ok(self.answer(request, on_text).await?)
    }
}
