//! Triage by a sentence encoder. Questions take turns, and the work is done off the async threads.

mod recent;
mod sorter;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use baton_ports::classifier::{Advice, Candidate, Classifier, Question, Verdict};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use self::recent::Recent;
use self::sorter::{Group, Sorter, spread};
use crate::Error;
use crate::encoder::{self, Vector};

const EXAMPLES_PER_OPTION: usize = 200;
/// At 3 kB each.
const VECTORS_KEPT: usize = 8192;
const SORTERS_KEPT: usize = 128;

pub struct Embedded {
    state: Arc<Mutex<State>>,
}

struct State {
    encoder: Arc<encoder::Embedded>,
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
    pub fn new(encoder: Arc<encoder::Embedded>) -> Self {
        let state = State { encoder, vectors: Recent::new(VECTORS_KEPT), sorters: Recent::new(SORTERS_KEPT) };
        Self { state: Arc::new(Mutex::new(state)) }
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
        let everyday = self.encoder.models().await?.everyday.clone();
        let sorter = Arc::new(spawn_blocking(move || Sorter::new(options, nobody, everyday)).await?);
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
        let key = self.vectors.key(text);
        if let Some(vector) = self.vectors.get(key) {
            return Ok(vector);
        }
        let vector = self.encoder.vector(text).await?;
        self.vectors.put(key, vector.clone());
        Ok(vector)
    }
}
