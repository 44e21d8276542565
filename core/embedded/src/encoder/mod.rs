//! The sentence encoder that triage and search share. It loads at its first use, and works off the async threads.
//!
//! Any two texts look somewhat alike to a model, by an amount that differs from model to model. So each vector is
//! taken relative to the mean of `everyday.txt`: model-written remarks and questions on no one subject.

pub mod bert;

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use baton_config::EncoderConfig;
use baton_inference::dot;
use baton_ports::encoder::Encoder;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use self::bert::{Bert, Config};
use crate::Error;
use crate::cache::{self, Entry};
use crate::source::Source;

const EVERYDAY: &str = include_str!("everyday.txt");
/// After a failure to load, so that a hub is not asked again for every message.
const RETRY_AFTER: Duration = Duration::from_secs(300);

pub type Vector = Arc<[f32]>;

pub struct Embedded {
    cache: Result<PathBuf, Error>,
    config: EncoderConfig,
    state: Arc<Mutex<State>>,
}

enum State {
    Untried,
    Loaded(Arc<Models>),
    /// With the time until which the failure stands.
    Failed(Error, Instant),
}

pub struct Models {
    for_any: Centred,
    for_english: Option<Centred>,
    pub everyday: Vec<Vector>,
}

struct Centred {
    bert: Bert,
    mean: Vec<f32>,
}

#[async_trait]
impl Encoder for Embedded {
    async fn encode(&self, text: &str) -> Result<Vec<f32>, String> {
        self.vector(text).await.map(|vector| vector.to_vec()).map_err(|error| error.to_string())
    }
}

impl Embedded {
    pub fn new(cache: Result<PathBuf, Error>, config: &EncoderConfig) -> Self {
        Self { cache, config: config.clone(), state: Arc::new(Mutex::new(State::Untried)) }
    }

    /// The one that is in use already, so that neither a second user nor an edit of the fleet loads it again.
    pub fn shared(config: &EncoderConfig) -> Arc<Self> {
        static IN_USE: std::sync::Mutex<Vec<Weak<Embedded>>> = std::sync::Mutex::new(Vec::new());
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|encoder| encoder.strong_count() > 0);
        in_use.iter().filter_map(Weak::upgrade).find(|it| it.config == *config).unwrap_or_else(|| {
            let new = Arc::new(Self::new(cache::root(), config));
            in_use.push(Arc::downgrade(&new));
            new
        })
    }

    pub async fn vector(&self, text: &str) -> Result<Vector, Error> {
        let (models, text) = (self.models().await?, bert::head(text).to_owned());
        spawn_blocking(move || models.encode(&text)).await?
    }

    pub async fn models(&self) -> Result<Arc<Models>, Error> {
        let mut state = self.state.clone().lock_owned().await;
        match &*state {
            State::Loaded(models) => return Ok(models.clone()),
            State::Failed(error, until) if Instant::now() < *until => return Err(error.clone()),
            _ => {}
        }
        let (cache, config) = (self.cache.clone()?, self.config.clone());
        // A task of its own, so that it goes on when its caller gives up.
        let loading = tokio::spawn(async move {
            let loaded = Models::load(cache, config).await.map(Arc::new);
            *state = match loaded.clone() {
                Ok(models) => State::Loaded(models),
                Err(error) => {
                    tracing::warn!(%error, "the encoder did not load");
                    State::Failed(error, Instant::now() + RETRY_AFTER)
                }
            };
            loaded
        });
        loading.await?
    }

    #[cfg(test)]
    pub async fn end_the_wait(&self) {
        *self.state.lock().await = State::Untried;
    }
}

impl Models {
    async fn load(
        cache: PathBuf,
        EncoderConfig { name, for_english, hub }: EncoderConfig,
    ) -> Result<Self, Error> {
        let entry = |name: &str| Entry::of(&cache, Source::named(name, &hub, None)?);
        let (for_any, first) = Centred::load(entry(&name)?).await?;
        let (for_english, second) = match for_english {
            Some(name) => Some(Centred::load(entry(&name)?).await?).unzip(),
            None => (None, None),
        };
        let mut everyday = Vec::new();
        for (index, (text, first)) in EVERYDAY.lines().zip(first).enumerate() {
            let is_english = for_english.as_ref().map_or(Ok(false), |it| it.bert.knows_words_of(text))?;
            let second = second.as_ref().and_then(|all| all.get(index)).filter(|_| is_english);
            everyday.push(joined(first, second.cloned()));
        }
        Ok(Self { for_any, for_english, everyday })
    }

    fn encode(&self, text: &str) -> Result<Vector, Error> {
        match &self.for_english {
            Some(english) if english.bert.knows_words_of(text)? => {
                let (first, second) = rayon::join(|| self.for_any.encode(text), || english.encode(text));
                Ok(joined(first?, Some(second?)))
            }
            _ => Ok(joined(self.for_any.encode(text)?, None)),
        }
    }
}

impl Centred {
    /// With its vectors of the everyday texts.
    async fn load(entry: Entry) -> Result<(Self, Vec<Vec<f32>>), Error> {
        let loading = async {
            let folder = entry.originals(|config| Config::parse(config).map(drop)).await?;
            spawn_blocking(move || Self::of(Bert::load(&folder)?)).await?
        };
        let loaded = loading.await;
        if matches!(loaded, Err(Error::Unusable(_))) {
            entry.discard().await;
        }
        loaded
    }

    fn of(bert: Bert) -> Result<(Self, Vec<Vec<f32>>), Error> {
        let vectors = EVERYDAY.lines().map(|text| bert.encode(text)).collect::<Result<Vec<_>, _>>()?;
        let mut mean = vec![0.0; vectors.first().map_or(0, Vec::len)];
        for vector in &vectors {
            mean.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value / vectors.len() as f32);
        }
        let centred = Self { bert, mean };
        let vectors = vectors.into_iter().map(|vector| centred.centre(vector)).collect();
        Ok((centred, vectors))
    }

    fn encode(&self, text: &str) -> Result<Vec<f32>, Error> {
        Ok(self.centre(self.bert.encode(text)?))
    }

    fn centre(&self, vector: Vec<f32>) -> Vec<f32> {
        normalised(vector.into_iter().zip(&self.mean).map(|(value, mean)| value - mean).collect())
    }
}

/// A text that is not English has only the first part, and so the shorter vector.
fn joined(first: Vec<f32>, second: Option<Vec<f32>>) -> Vector {
    normalised([first, second.unwrap_or_default()].concat()).into()
}

fn normalised(vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    vector.into_iter().map(|value| value / length).collect()
}
