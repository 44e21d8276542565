//! Speech to text by Whisper. `spectrum` prepares half a minute of sound, `network` reads it, and this
//! chooses the words.

mod network;
mod spectrum;

use std::path::Path;

use async_trait::async_trait;
use baton_ports::files::{Sound, Transcriber};
use tokenizers::Tokenizer;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use self::network::{Config, Network};
use self::spectrum::{Spectrum, WINDOW};
use crate::Error;
use crate::cache::Entry;
use crate::safetensors::read_text;
use crate::source::{CONFIG, TOKENIZER};

/// Of one window. Nobody speaks faster, so a model that goes on is repeating itself.
const MAX_TOKENS: usize = 224;
/// Given silence, Whisper makes words up. These say that there is none: loudness, and its own estimate.
const SILENT: f32 = 0.003;
const NO_SPEECH: f32 = 0.6;
/// A window ends at the quietest tenth of a second in its last sixth, so that no word is split.
const PAUSE: usize = Sound::RATE as usize / 10;

pub struct Embedded(pub Result<Entry, Error>);

#[async_trait]
impl Transcriber for Embedded {
    async fn transcribe(&self, sound: &Sound) -> Result<String, String> {
        self.listen(sound.clone()).await.map_err(|error| error.to_string())
    }
}

impl Embedded {
    async fn listen(&self, sound: Sound) -> Result<String, Error> {
        // One recording takes every core, and hundreds of megabytes.
        static TURN: Mutex<()> = Mutex::const_new(());
        let turn = TURN.lock().await;
        let folder = self.0.clone()?.originals(|config| Config::parse(config).map(drop)).await?;
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let work = move || {
            let _turn = turn;
            Whisper::load(&folder)?.transcribe(&sound.samples(), &stop)
        };
        tokio::task::spawn_blocking(work).await?
    }
}

struct Whisper {
    network: Network,
    spectrum: Spectrum,
    tokenizer: Tokenizer,
}

impl Whisper {
    fn load(folder: &Path) -> Result<Self, Error> {
        let config = Config::parse(&read_text(&folder.join(CONFIG))?)?;
        let tokenizer =
            Tokenizer::from_bytes(read_text(&folder.join(TOKENIZER))?).map_err(Error::unusable)?;
        Ok(Self {
            spectrum: Spectrum::new(config.num_mel_bins)?,
            network: Network::load(folder, config)?,
            tokenizer,
        })
    }

    fn transcribe(&self, mut samples: &[f32], stop: &CancellationToken) -> Result<String, Error> {
        let mut pieces = Vec::new();
        while !samples.is_empty() {
            let window;
            (window, samples) = samples.split_at(window_length(samples));
            if window.iter().any(|sample| sample.abs() > SILENT) {
                let tokens = self.decode(window, stop)?;
                pieces.push(self.tokenizer.decode(&tokens, true).map_err(Error::unusable)?);
            }
        }
        Ok(pieces.concat().trim().to_owned())
    }

    /// Takes the likeliest token each time.
    fn decode(&self, window: &[f32], stop: &CancellationToken) -> Result<Vec<u32>, Error> {
        let mut decoder = self.network.hear(&self.spectrum.of(window)?)?;
        let (start, end) = (self.token("<|startoftranscript|>")?, self.token("<|endoftext|>")?);
        let scores = decoder.next(start)?;
        let no_speech = self.token("<|nospeech|>").or_else(|_| self.token("<|nocaptions|>"))?;
        if probability(&scores, no_speech) > NO_SPEECH {
            return Ok(Vec::new());
        }
        if self.network.config.is_multilingual() {
            // The tokens between these two are the languages.
            decoder.next(best(&scores, start + 1..self.token("<|translate|>")?))?;
            decoder.next(self.token("<|transcribe|>")?)?;
        }
        let (mut last, mut tokens) = (self.token("<|notimestamps|>")?, Vec::new());
        while tokens.len() < MAX_TOKENS {
            if stop.is_cancelled() {
                return Err(Error::Stopped);
            }
            let mut scores = decoder.next(last)?;
            // They begin notes on the sound, such as "[music]".
            for &token in &self.network.config.suppress_tokens {
                scores.get_mut(token).into_iter().for_each(|score| *score = f32::NEG_INFINITY);
            }
            last = best(&scores, 0..end + 1);
            if last == end {
                break;
            }
            tokens.push(last);
        }
        Ok(tokens)
    }

    fn token(&self, text: &str) -> Result<u32, Error> {
        self.tokenizer.token_to_id(text).ok_or_else(|| Error::unusable(format!("its tokenizer lacks {text}")))
    }
}

fn window_length(samples: &[f32]) -> usize {
    if samples.len() <= WINDOW {
        return samples.len();
    }
    let loudness =
        |start: &usize| samples.iter().skip(*start).take(PAUSE).map(|sample| sample.abs()).sum::<f32>();
    let starts = (WINDOW * 5 / 6..WINDOW - PAUSE).step_by(PAUSE);
    starts.min_by(|a, b| loudness(a).total_cmp(&loudness(b))).map_or(WINDOW, |start| start + PAUSE / 2)
}

fn best(scores: &[f32], among: std::ops::Range<u32>) -> u32 {
    let scored = (0..).zip(scores).filter(|(token, _)| among.contains(token));
    scored.max_by(|a, b| a.1.total_cmp(b.1)).map_or(among.start, |(token, _)| token)
}

fn probability(scores: &[f32], token: u32) -> f32 {
    let own = scores.get(token as usize).copied().unwrap_or(f32::NEG_INFINITY);
    1.0 / scores.iter().map(|score| (score - own).exp()).sum::<f32>()
}
