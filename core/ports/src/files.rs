//! What the engine asks of those that read files and listen to voice notes.

use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::File;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::tool::Image;

#[async_trait]
pub trait FileReader: Send + Sync {
    /// The error names the cause, as in "it needs a password".
    async fn read(&self, file: &File) -> Result<Reading, String>;
}

#[async_trait]
pub trait Transcriber: Send + Sync {
    /// Makes one attempt. The text is empty if nobody spoke.
    async fn transcribe(&self, sound: &Sound) -> Result<String, String>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    Text(Document),
    /// Upright, and no larger than models make use of.
    Picture(Image),
    Sound(Sound),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub title: String,
    /// Without markup. A table's row is one line, with ` | ` between its cells.
    pub text: String,
    pub cut: Option<Cut>,
    /// Of a page: each with its label, and its target as the page wrote it.
    pub links: Vec<(String, String)>,
}

/// Why less than the whole of something was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Cut {
    #[error("cut at the size limit")]
    Size,
    #[error("cut at the time limit")]
    Time,
    #[error("cut where the connection broke")]
    Connection,
    #[error("cut where it is damaged")]
    Damage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sound {
    /// One channel at [`Self::RATE`], in little-endian samples of 16 bits.
    pub pcm: Bytes,
    pub cut: Option<Cut>,
}

impl Sound {
    /// Samples in a second.
    pub const RATE: u32 = 16_000;
    /// As a WAV file, this much is within the 25 MB that providers take.
    pub const LONGEST: Duration = Duration::from_secs(10 * 60);

    /// Each from -1 to 1.
    pub fn samples(&self) -> Vec<f32> {
        let (pairs, _) = self.pcm.as_chunks();
        pairs.iter().map(|pair| f32::from(i16::from_le_bytes(*pair)) / 32768.0).collect()
    }

    pub fn duration(&self) -> Duration {
        Duration::from_secs_f64((self.pcm.len() / 2) as f64 / f64::from(Self::RATE))
    }
}
