//! Likeness by meaning, for a fleet that has an encoder. A vector is stored with one byte for each value.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use baton_kernel::runtime::{FleetSnapshot, Runtime};
use baton_store::{Encoded, Reader, Result};

use super::Wanted;
use super::rank::best;

/// The newest of each kind, within reach, that a question is compared with.
const COMPARED: u32 = 20_000;
/// A value of a vector of length 1 is seldom over a quarter.
const SCALE: f32 = 500.0;
/// Unrelated texts are this alike by chance.
const CHANCE: f32 = 0.1;
/// A text with none of the question's words must be this like it to be found.
const RELATED: f32 = 0.22;
/// Against the score of its words.
const WEIGHT: f32 = 1.25;

#[derive(Clone)]
pub struct Meaning {
    /// Vectors of different encoders cannot be compared.
    pub(super) encoder: String,
    pub(super) vector: Vec<u8>,
}

impl Meaning {
    /// `None` if the fleet has no encoder, or that fails or is not ready within `patience`.
    pub async fn of(runtime: &Arc<Runtime>, text: &str, patience: Duration) -> Option<Self> {
        let snapshot = runtime.snapshot();
        let (encoder, name) = (snapshot.encoder.as_ref()?, encoder_name(&snapshot)?);
        let vector = tokio::select! {
            vector = encoder.encode(text) => vector.ok()?,
            () = runtime.clock.sleep_until(runtime.clock.now() + patience) => return None,
        };
        let vector =
            vector.into_iter().map(|value| ((value * SCALE).round() as i8).cast_unsigned()).collect();
        Some(Self { encoder: name, vector })
    }

    fn likeness_to(&self, others: Vec<Encoded>) -> Likeness {
        let dot = |a: &[u8], b: &[u8]| {
            a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum::<i32>()
        };
        Likeness(
            others
                .into_iter()
                .map(|it| (it.id, dot(&self.vector, &it.vector) as f32 / SCALE / SCALE))
                .collect(),
        )
    }
}

pub(super) fn encoder_name(snapshot: &FleetSnapshot) -> Option<String> {
    let config = snapshot.fleet.encoder.as_ref()?;
    Some(format!("{}{}", config.name, if config.for_english.is_some() { "+" } else { "" }))
}

/// The cosine between a question and each text, by the text's id.
#[derive(Default)]
pub struct Likeness(BTreeMap<i64, f32>);

impl Likeness {
    pub fn cosine(&self, id: i64) -> f32 {
        self.0.get(&id).copied().unwrap_or_default()
    }

    pub(super) fn score(&self, id: i64) -> f32 {
        WEIGHT * (self.cosine(id) - CHANCE).max(0.0)
    }

    pub(super) fn nearest(&self, limit: usize) -> Vec<i64> {
        let related = self.0.iter().rev().map(|(id, cosine)| (cosine - RELATED, *id));
        best(related, limit).into_iter().map(|(_, id)| id).collect()
    }
}

pub(super) async fn of_messages(reader: &mut Reader, wanted: &Wanted<'_>) -> Result<Likeness> {
    let Some(meaning) = wanted.meaning else { return Ok(Likeness::default()) };
    let reach = wanted.visibility.reach();
    Ok(meaning.likeness_to(reader.message_vectors(&meaning.encoder, wanted.bot, reach, COMPARED).await?))
}

pub async fn of_memories(reader: &mut Reader, wanted: &Wanted<'_>) -> Result<Likeness> {
    let Some(meaning) = wanted.meaning else { return Ok(Likeness::default()) };
    let readable = (wanted.visibility.readable(), wanted.now.time);
    Ok(meaning.likeness_to(reader.memory_vectors(&meaning.encoder, wanted.bot, readable, COMPARED).await?))
}
