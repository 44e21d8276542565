//! The log-mel spectrogram that Whisper was trained on.

use std::f32::consts::TAU;

use baton_ports::files::Sound;
use candle_core::{Device, Result, Tensor};

/// In samples: half a minute, a frame of 25 ms, and the 10 ms from one frame to the next.
pub const WINDOW: usize = 30 * Sound::RATE as usize;
const FRAME: usize = 400;
const HOP: usize = 160;
const BINS: usize = FRAME / 2 + 1;

pub struct Spectrum {
    /// The Fourier transform under a Hann window, as matrices. At this size that is quick enough.
    cosines: Tensor,
    sines: Tensor,
    filters: Tensor,
}

impl Spectrum {
    pub fn new(bands: usize) -> Result<Self> {
        let basis = |wave: fn(f32) -> f32| {
            let weight = |at: usize| {
                let angle = |turns: usize| TAU * (turns % FRAME) as f32 / FRAME as f32;
                let (bin, sample) = (at / FRAME, at % FRAME);
                (0.5 - 0.5 * angle(sample).cos()) * wave(angle(bin * sample))
            };
            Tensor::from_iter((0..BINS * FRAME).map(weight), &Device::Cpu)?.reshape((BINS, FRAME))
        };
        Ok(Self { cosines: basis(f32::cos)?, sines: basis(f32::sin)?, filters: filters(bands)? })
    }

    /// A row for each band and a column for each frame. A short window is filled up with silence.
    pub fn of(&self, window: &[f32]) -> Result<Tensor> {
        let mut padded = [&[0.0; FRAME / 2], window].concat();
        padded.resize(WINDOW + FRAME, 0.0);
        let frames: Vec<&[f32]> = padded.windows(FRAME).step_by(HOP).take(WINDOW / HOP).collect();
        let frames = Tensor::from_vec(frames.concat(), (WINDOW / HOP, FRAME), &Device::Cpu)?.t()?;
        let power = (self.cosines.matmul(&frames)?.sqr()? + self.sines.matmul(&frames)?.sqr()?)?;
        let bels = (self.filters.matmul(&power)?.maximum(1e-10_f32)?.log()? / std::f64::consts::LN_10)?;
        let floor = bels.max_all()?.to_scalar::<f32>()? - 8.0;
        bels.maximum(floor)?.affine(0.25, 1.0)
    }
}

/// Triangles of equal area, evenly spaced on Slaney's mel scale: linear up to 1 kHz, and logarithmic above.
fn filters(bands: usize) -> Result<Tensor> {
    let (step, highest) = (6.4_f32.ln() / 27.0, Sound::RATE as f32 / 2.0);
    let top = 15.0 + (highest / 1000.0).ln() / step;
    let edge = |index: usize| match top * index as f32 / (bands + 1) as f32 {
        mel @ ..15.0 => mel * 200.0 / 3.0,
        mel => 1000.0 * ((mel - 15.0) * step).exp(),
    };
    let weight = |at: usize| {
        let [low, peak, high] = [0, 1, 2].map(|next| edge(at / BINS + next));
        let hertz = (at % BINS) as f32 * highest / (BINS - 1) as f32;
        ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak)).max(0.0) * 2.0 / (high - low)
    };
    Tensor::from_iter((0..bands * BINS).map(weight), &Device::Cpu)?.reshape((bands, BINS))
}
