//! Whisper's encoder and decoder. candle's own works out every earlier token again for each new one.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{DType, Module, Tensor};
use candle_nn::LayerNorm;
use candle_nn::ops::softmax_last_dim;
use serde::Deserialize;

use crate::source::CONFIG;
use crate::{Error, safetensors};

/// The models that know only English have one token fewer.
const MULTILINGUAL_TOKENS: usize = 51_865;
const SOUND_POSITIONS: usize = 1500;
const TEXT_POSITIONS: usize = 448;
/// Every size of Whisper has heads of this width, and an inner layer four times its own.
const HEAD_WIDTH: usize = 64;

#[derive(Deserialize)]
pub struct Config {
    pub num_mel_bins: usize,
    #[serde(default)]
    pub suppress_tokens: Vec<usize>,
    vocab_size: usize,
    d_model: usize,
    encoder_layers: usize,
    decoder_layers: usize,
}

pub struct Network {
    pub config: Config,
    weights: HashMap<String, Tensor>,
}

/// The keys and values of one attention, by head.
type Memory = (Tensor, Tensor);

/// Writes about one window of sound.
pub struct Decoder<'a> {
    network: &'a Network,
    /// For each layer: of the sound, and of the tokens so far.
    layers: Vec<(Memory, Option<Memory>)>,
    position: usize,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let config: Self = serde_json::from_str(text)
            .map_err(|cause| Error::unusable(format!("{CONFIG} is not that of a Whisper model: {cause}")))?;
        let sizes = [config.num_mel_bins, config.vocab_size, config.d_model];
        let is_usual = sizes.iter().all(|size| (1..1 << 17).contains(size))
            && config.encoder_layers.max(config.decoder_layers) <= 32
            && config.d_model.is_multiple_of(HEAD_WIDTH);
        is_usual.then_some(config).ok_or_else(|| Error::unusable("it has none of Whisper's sizes"))
    }

    pub fn is_multilingual(&self) -> bool {
        self.vocab_size >= MULTILINGUAL_TOKENS
    }

    /// The name and shape of every weight.
    fn tensors(&self) -> Vec<(String, Vec<usize>)> {
        let (width, mut all) = (self.d_model, Vec::new());
        let mut add = |name: &str, shape: &[usize]| {
            all.push((format!("model.{name}.weight"), shape.to_vec()));
            if !name.contains("embed") && !name.ends_with("k_proj") {
                all.push((format!("model.{name}.bias"), shape.iter().copied().take(1).collect()));
            }
        };
        add("encoder.conv1", &[width, self.num_mel_bins, 3]);
        add("encoder.conv2", &[width, width, 3]);
        add("encoder.embed_positions", &[SOUND_POSITIONS, width]);
        add("decoder.embed_positions", &[TEXT_POSITIONS, width]);
        add("decoder.embed_tokens", &[self.vocab_size, width]);
        for (half, layers, attentions) in [
            ("encoder", self.encoder_layers, &["self_attn"][..]),
            ("decoder", self.decoder_layers, &["self_attn", "encoder_attn"]),
        ] {
            add(&format!("{half}.layer_norm"), &[width]);
            for layer in (0..layers).map(|layer| format!("{half}.layers.{layer}")) {
                for attention in attentions {
                    for part in ["q", "k", "v", "out"] {
                        add(&format!("{layer}.{attention}.{part}_proj"), &[width, width]);
                    }
                    add(&format!("{layer}.{attention}_layer_norm"), &[width]);
                }
                add(&format!("{layer}.fc1"), &[4 * width, width]);
                add(&format!("{layer}.fc2"), &[width, 4 * width]);
                add(&format!("{layer}.final_layer_norm"), &[width]);
            }
        }
        all
    }
}

impl Network {
    pub fn load(folder: &Path, config: Config) -> Result<Self, Error> {
        let mut weights = HashMap::new();
        for stored in safetensors::locate(folder, config.tensors())? {
            let tensor = stored.load()?.to_dtype(DType::F32)?;
            weights.insert(stored.name.trim_start_matches("model.").to_owned(), tensor);
        }
        Ok(Self { config, weights })
    }

    pub fn hear(&self, spectrum: &Tensor) -> Result<Decoder<'_>, Error> {
        let mut state = spectrum.unsqueeze(0)?;
        for (name, stride) in [("encoder.conv1", 1), ("encoder.conv2", 2)] {
            let bias = self.weight(name, "bias")?.unsqueeze(1)?;
            state = state
                .conv1d(self.weight(name, "weight")?, 1, stride, 1, 1)?
                .broadcast_add(&bias)?
                .gelu_erf()?;
        }
        state = state.squeeze(0)?.t()?.add(self.weight("encoder.embed_positions", "weight")?)?;
        for layer in (0..self.config.encoder_layers).map(|layer| format!("encoder.layers.{layer}")) {
            let attention = format!("{layer}.self_attn");
            let normed = self.norm(&format!("{attention}_layer_norm"), &state)?;
            state = (self.attend(&attention, &normed, &self.remember(&attention, &normed)?)? + state)?;
            state = self.feed_forward(&layer, &state)?;
        }
        let heard = self.norm("encoder.layer_norm", &state)?;
        let of_sound =
            |layer| Ok((self.remember(&format!("decoder.layers.{layer}.encoder_attn"), &heard)?, None));
        let layers = (0..self.config.decoder_layers).map(of_sound).collect::<Result<_, Error>>()?;
        Ok(Decoder { network: self, layers, position: 0 })
    }

    fn remember(&self, attention: &str, state: &Tensor) -> Result<Memory, Error> {
        Ok((
            self.heads(&format!("{attention}.k_proj"), state)?,
            self.heads(&format!("{attention}.v_proj"), state)?,
        ))
    }

    fn attend(&self, attention: &str, state: &Tensor, (keys, values): &Memory) -> Result<Tensor, Error> {
        let queries = (self.heads(&format!("{attention}.q_proj"), state)? / (HEAD_WIDTH as f64).sqrt())?;
        let mixed = softmax_last_dim(&queries.matmul(&keys.t()?)?)?.matmul(values)?;
        self.linear(&format!("{attention}.out_proj"), &mixed.transpose(0, 1)?.reshape(state.shape())?)
    }

    fn heads(&self, name: &str, state: &Tensor) -> Result<Tensor, Error> {
        Ok(self
            .linear(name, state)?
            .reshape((state.dim(0)?, (), HEAD_WIDTH))?
            .transpose(0, 1)?
            .contiguous()?)
    }

    fn feed_forward(&self, layer: &str, state: &Tensor) -> Result<Tensor, Error> {
        let inner =
            self.linear(&format!("{layer}.fc1"), &self.norm(&format!("{layer}.final_layer_norm"), state)?)?;
        Ok(self.linear(&format!("{layer}.fc2"), &inner.gelu_erf()?)?.add(state)?)
    }

    fn linear(&self, name: &str, input: &Tensor) -> Result<Tensor, Error> {
        let product = input.matmul(&self.weight(name, "weight")?.t()?)?;
        Ok(match self.weights.get(&format!("{name}.bias")) {
            Some(bias) => product.broadcast_add(bias)?,
            None => product,
        })
    }

    fn norm(&self, name: &str, input: &Tensor) -> Result<Tensor, Error> {
        let (weight, bias) = (self.weight(name, "weight")?.clone(), self.weight(name, "bias")?.clone());
        Ok(LayerNorm::new(weight, bias, 1e-5).forward(&input.contiguous()?)?)
    }

    fn weight(&self, name: &str, part: &str) -> Result<&Tensor, Error> {
        self.weights.get(&format!("{name}.{part}")).ok_or_else(|| Error::unusable(format!("it lacks {name}")))
    }
}

impl Decoder<'_> {
    /// Adds a token, and gives each token's score as the one after it.
    pub fn next(&mut self, token: u32) -> Result<Vec<f32>, Error> {
        let network = self.network;
        let words = network.weight("decoder.embed_tokens", "weight")?;
        let place = network.weight("decoder.embed_positions", "weight")?.narrow(0, self.position, 1)?;
        let mut state = (words.narrow(0, token as usize, 1)? + place)?;
        self.position += 1;
        for (index, (sound, earlier)) in self.layers.iter_mut().enumerate() {
            let layer = format!("decoder.layers.{index}");
            let (own, heard) = (format!("{layer}.self_attn"), format!("{layer}.encoder_attn"));
            let normed = network.norm(&format!("{own}_layer_norm"), &state)?;
            let (mut keys, mut values) = network.remember(&own, &normed)?;
            if let Some(earlier) = earlier.take() {
                (keys, values) = (Tensor::cat(&[earlier.0, keys], 1)?, Tensor::cat(&[earlier.1, values], 1)?);
            }
            state = (network.attend(&own, &normed, earlier.insert((keys, values)))? + state)?;
            state =
                (network.attend(&heard, &network.norm(&format!("{heard}_layer_norm"), &state)?, sound)?
                    + state)?;
            state = network.feed_forward(&layer, &state)?;
        }
        Ok(network.norm("decoder.layer_norm", &state)?.matmul(&words.t()?)?.squeeze(0)?.to_vec1()?)
    }
}
