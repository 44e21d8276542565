//! A recording as the one channel at 16 kHz that speech models take.

use std::io::Cursor;

use baton_ports::files::{Cut, Sound};
use opus_decoder::OpusDecoder;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

const OPUS_RATE: u32 = 48_000;
/// The longest packet has 120 ms.
const OPUS_FRAMES: usize = 5760;
const MAX_BYTES: usize = Sound::LONGEST.as_secs() as usize * Sound::RATE as usize * 2;

/// `None` if it is no recording at all.
pub(crate) fn read(body: &[u8]) -> Option<Result<Sound, String>> {
    let stream = MediaSourceStream::new(Box::new(Cursor::new(body.to_vec())), Default::default());
    let probe = symphonia::default::get_probe();
    let mut container = probe.probe(&Hint::new(), stream, Default::default(), Default::default()).ok()?;
    // Its sound alone would be taken for all of it.
    if container.default_track(TrackType::Video).is_some() {
        return Some(Err("it is a video, which cannot be watched".to_owned()));
    }
    let track = container.default_track(TrackType::Audio)?;
    let (id, decoder) = (track.id, Decoder::new(track.codec_params.as_ref()?.audio()?));
    let decoder = decoder.ok_or("it is sound in a form other than Opus, Vorbis, MP3, AAC, FLAC and WAV");
    Some(decoder.and_then(|decoder| listen(&mut *container, id, decoder)).map_err(str::to_owned))
}

fn listen(container: &mut dyn FormatReader, track: u32, mut decoder: Decoder) -> Result<Sound, &'static str> {
    let (mut mixed, mut samples, mut cut) = (Mixdown::default(), Vec::new(), None);
    while let Some(packet) = container.next_packet().transpose() {
        let Ok(packet) = packet else {
            cut = Some(Cut::Damage);
            break;
        };
        if packet.track_id != track {
            continue;
        }
        // One bad packet is a few milliseconds.
        if let Some((rate, channels)) = decoder.decode(&packet, &mut samples) {
            mixed.add(&samples, rate, channels);
        }
        if mixed.pcm.len() > MAX_BYTES {
            cut = Some(Cut::Size);
            break;
        }
    }
    mixed.pcm.truncate(MAX_BYTES);
    if mixed.pcm.is_empty() {
        Err("the recording is damaged")
    } else {
        Ok(Sound { pcm: mixed.pcm.into(), cut })
    }
}

enum Decoder {
    /// With its channels. Nearly every voice note is Opus, which symphonia lacks.
    Opus(Box<OpusDecoder>, usize),
    Other(Box<dyn AudioDecoder>),
}

impl Decoder {
    fn new(codec: &AudioCodecParameters) -> Option<Self> {
        if codec.codec != CODEC_ID_OPUS {
            return symphonia::default::get_codecs()
                .make_audio_decoder(codec, &Default::default())
                .ok()
                .map(Self::Other);
        }
        let channels = codec.channels.as_ref().map_or(1, |channels| channels.count());
        Some(Self::Opus(Box::new(OpusDecoder::new(OPUS_RATE, channels).ok()?), channels))
    }

    /// Puts the channels' samples in `samples` by turns, and gives their rate and the number of channels.
    fn decode(&mut self, packet: &Packet, samples: &mut Vec<f32>) -> Option<(u32, usize)> {
        match self {
            Self::Opus(decoder, channels) => {
                samples.resize(OPUS_FRAMES * *channels, 0.0);
                let frames = decoder.decode_float(&packet.data, samples, false).ok()?;
                samples.truncate(frames * *channels);
                Some((OPUS_RATE, *channels))
            }
            Self::Other(decoder) => {
                let decoded = decoder.decode(packet).ok()?;
                decoded.copy_to_vec_interleaved(samples);
                Some((decoded.spec().rate(), decoded.spec().channels().count()))
            }
        }
    }
}

/// Each sample that it makes is the mean of those that fall into its time, which is good enough for speech.
#[derive(Default)]
struct Mixdown {
    pcm: Vec<u8>,
    sum: f32,
    count: usize,
    /// Grows by the new rate with each frame. Each time that it passes the old one, a sample is due.
    phase: u32,
}

impl Mixdown {
    fn add(&mut self, samples: &[f32], rate: u32, channels: usize) {
        let rate = rate.clamp(1000, 1_000_000);
        for frame in samples.chunks(channels.max(1)) {
            (self.sum, self.count) = (self.sum + frame.iter().sum::<f32>(), self.count + frame.len());
            self.phase += Sound::RATE;
            let mean = (self.sum / self.count as f32 * 32767.0) as i16;
            while self.phase >= rate {
                self.pcm.extend(mean.to_le_bytes());
                (self.phase, self.sum, self.count) = (self.phase - rate, 0.0, 0);
            }
        }
    }
}
