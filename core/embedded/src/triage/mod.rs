//! Triage by a sentence encoder. Questions take turns, and the work is done off the async threads.

pub mod encoder;
mod recent;
mod sorter;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use baton_ports::classifier::{Advice, Candidate, Classifier, Question, Verdict};
use reqwest::Url;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use self::encoder::{Config, Encoder, Vector};
use self::recent::Recent;
use self::sorter::{Group, Sorter, spread};
use crate::Error;
use crate::cache::Entry;
use crate::source::Source;

const EXAMPLES_PER_OPTION: usize = 200;
/// At 1.5 kB each.
const VECTORS_KEPT: usize = 8192;
const SORTERS_KEPT: usize = 128;
/// After a failure to load, so that a hub is not asked again for every message.
const RETRY_AFTER: Duration = Duration::from_secs(300);

pub struct Embedded {
    state: Arc<Mutex<State>>,
}

struct State {
    cache: Result<PathBuf, Error>,
    name: String,
    hub: Url,
    encoder: Option<Arc<Encoder>>,
    /// With the time until which it stands.
    failure: Option<(Error, Instant)>,
    vectors: Recent<Vector>,
    sorters: Recent<Arc<Sorter>>,
}

#[async_trait]
impl Classifier for Embedded {
    async fn choose(&self, question: &Question) -> Result<Advice, String> {
        if question.options.is_empty() {
            return Ok(Advice { verdict: Verdict::Nobody, score: 0.0 });
        }
        if question.text.trim().is_empty() {
            return Ok(Advice { verdict: Verdict::Unsure, score: 0.0 });
        }
        // A caller that gives up while it waits here leaves no work behind. Past here, the work is a
        // task of its own, so that what it loads and learns is there for the next caller.
        let mut state = self.state.clone().lock_owned().await;
        let question = question.clone();
        let work = tokio::spawn(async move { state.answer(&question).await });
        work.await.unwrap_or_else(|cause| Err(cause.into())).map_err(|error| error.to_string())
    }
}

impl Embedded {
    pub fn new(cache: Result<PathBuf, Error>, name: &str, hub: &Url) -> Self {
        let state = State {
            cache,
            name: name.to_owned(),
            hub: hub.clone(),
            encoder: None,
            failure: None,
            vectors: Recent::new(VECTORS_KEPT),
            sorters: Recent::new(SORTERS_KEPT),
        };
        Self { state: Arc::new(Mutex::new(state)) }
    }

    #[cfg(test)]
    pub async fn end_the_wait(&self) {
        self.state.lock().await.failure.iter_mut().for_each(|(_, until)| *until -= RETRY_AFTER);
    }
}

impl State {
    async fn answer(&mut self, question: &Question) -> Result<Advice, Error> {
        let sorter = self.sorter(question).await?;
        let text = self.vector(&question.text).await?;
        Ok(spawn_blocking(move || sorter.sort(&text)).await?)
    }

    async fn sorter(&mut self, question: &Question) -> Result<Arc<Sorter>, Error> {
        let key = self.sorters.key((&question.options, &question.nobody));
        if let Some(sorter) = self.sorters.get(key) {
            return Ok(sorter);
        }
        let mut options = Vec::new();
        for Candidate { name, description, examples } in &question.options {
            let mut vectors = self.vectors(examples).await?;
            let examples = vectors.len();
            if !description.trim().is_empty() {
                vectors.push(self.vector(description).await?);
            } else if examples == 0 {
                vectors.push(self.vector(name).await?);
            }
            options.push((name.clone(), Group { vectors, examples }));
        }
        let vectors = self.vectors(&question.nobody).await?;
        let nobody = Group { examples: vectors.len(), vectors };
        let sorter = Arc::new(spawn_blocking(move || Sorter::new(options, nobody)).await?);
        self.sorters.put(key, sorter.clone());
        Ok(sorter)
    }

    async fn vectors(&mut self, examples: &[String]) -> Result<Vec<Vector>, Error> {
        // An example that is held out must not find its own copy.
        let mut seen = HashSet::from([""]);
        let distinct: Vec<&str> =
            examples.iter().map(|text| text.trim()).filter(|text| seen.insert(text)).collect();
        let mut vectors = Vec::new();
        for index in spread(distinct.len(), EXAMPLES_PER_OPTION) {
            vectors.push(self.vector(distinct[index]).await?);
        }
        Ok(vectors)
    }

    /// One text to a blocking call, so that a long list of examples cannot hold up a shutdown.
    async fn vector(&mut self, text: &str) -> Result<Vector, Error> {
        let text = encoder::head(text).to_owned();
        let key = self.vectors.key(&text);
        if let Some(vector) = self.vectors.get(key) {
            return Ok(vector);
        }
        let encoder = self.encoder().await?;
        let vector = spawn_blocking(move || encoder.encode(&text)).await??;
        self.vectors.put(key, vector.clone());
        Ok(vector)
    }

    async fn encoder(&mut self) -> Result<Arc<Encoder>, Error> {
        match (&self.encoder, &self.failure) {
            (Some(encoder), _) => return Ok(encoder.clone()),
            (_, Some((error, until))) if Instant::now() < *until => return Err(error.clone()),
            _ => {}
        }
        let entry = Entry::of(&self.cache.clone()?, Source::named(&self.name, &self.hub, None)?)?;
        match load(&entry).await {
            Ok(encoder) => Ok(self.encoder.insert(Arc::new(encoder)).clone()),
            Err(error) => {
                if matches!(error, Error::Unusable(_)) {
                    entry.discard().await;
                }
                // The caller may have given up long ago.
                tracing::warn!(%error, "the triage model did not load");
                self.failure = Some((error.clone(), Instant::now() + RETRY_AFTER));
                Err(error)
            }
        }
    }
}

async fn load(entry: &Entry) -> Result<Encoder, Error> {
    let folder = entry.originals(|config| Config::parse(config).map(drop)).await?;
    spawn_blocking(move || Encoder::load(&folder)).await?
}
