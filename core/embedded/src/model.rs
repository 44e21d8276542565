//! Runs the generator off the async threads, for one call at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, PoisonError, Weak};

use async_trait::async_trait;
use baton_config::ModelConfig;
use baton_inference::Generator;
use baton_ports::model::{Model, ModelError, OnText, Reply, Request};
use tokio::sync::{Mutex, mpsc, watch};

use crate::Error;
use crate::answer::{Listeners, answer};
use crate::cache::Entry;

/// The models that are in use. An edit to a fleet connects anew, and must not load gigabytes a second time.
static IN_USE: LazyLock<std::sync::Mutex<HashMap<String, Weak<Loaded>>>> = LazyLock::new(Default::default);

pub struct Embedded {
    cache: Result<PathBuf, Error>,
    config: ModelConfig,
    loaded: Arc<Loaded>,
}

#[derive(Default)]
struct Loaded {
    /// `None` until a call has loaded it.
    generator: Arc<Mutex<Option<Generator>>>,
    status: watch::Sender<String>,
}

impl Embedded {
    pub fn new(cache: Result<PathBuf, Error>, config: &ModelConfig) -> Self {
        Self { cache, config: config.clone(), loaded: Arc::default() }
    }

    /// Shares its memory and its turns with any other that has the same source.
    pub fn shared(mut self) -> Self {
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|_, loaded| loaded.strong_count() > 0);
        let known = in_use.entry(format!("{} {}", self.config.url, self.config.name)).or_default();
        self.loaded = known.upgrade().unwrap_or(self.loaded);
        *known = Arc::downgrade(&self.loaded);
        self
    }

    async fn answer(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, Error> {
        // The guard travels with the blocking work, which outlives a dropped call by a moment.
        let mut slot = self.loaded.generator.clone().lock_owned().await;
        let mut file = PathBuf::new();
        if slot.is_none() {
            self.loaded.status.send_replace("loading the model".to_owned());
            let entry = Entry::new(&self.cache.clone()?, &self.config)?;
            entry.prepare_and_verify().await?;
            file = entry.file();
        }

        let (request, context) = (request.clone(), self.config.context as usize);
        let (text, mut pieces) = mpsc::unbounded_channel();
        let listeners = Listeners { text, status: self.loaded.status.clone() };
        let work = tokio::task::spawn_blocking(move || {
            let generator = match &mut *slot {
                Some(generator) => generator,
                empty => empty.insert(load(&file)?),
            };
            answer(generator, &request, context, &listeners)
        });
        while let Some(piece) = pieces.recv().await {
            on_text(&piece);
        }
        work.await?
    }
}

pub fn load(path: &Path) -> Result<Generator, Error> {
    let mut file = BufReader::new(File::open(path).map_err(Error::disk("read", path))?);
    Generator::load(&mut file).map_err(|why| Error::Unusable(format!("{}: {why}", path.display())))
}

#[async_trait]
impl Model for Embedded {
    async fn call(&self, request: &Request, on_text: &mut OnText<'_>) -> Result<Reply, ModelError> {
        Ok(self.answer(request, on_text).await?)
    }

    fn status(&self) -> Option<watch::Receiver<String>> {
        Some(self.loaded.status.subscribe())
    }
}
