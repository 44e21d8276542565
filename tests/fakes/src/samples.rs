//! Files to send to a bot.

use std::io::Cursor;

use baton_protocol::File;
use image::{ImageFormat, Rgb, RgbImage};

/// One of those that `tests/python/make_samples.py` makes. Like many a client, it names no type.
pub fn sample(name: &str) -> File {
    let folder = std::env::var("BATON_TEST_SAMPLES").expect("BATON_TEST_SAMPLES is not set; run tests/run");
    File::new(
        name,
        "application/octet-stream",
        std::fs::read(format!("{folder}/{name}")).expect("such a sample"),
    )
}

/// Small enough to reach a model as it is. Each `shade` gives other bytes.
pub fn png(shade: u8) -> File {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_pixel(8, 8, Rgb([shade; 3]))
        .write_to(&mut bytes, ImageFormat::Png)
        .expect("room in memory");
    File::new(format!("shot-{shade}.png"), "image/png", bytes.into_inner())
}

/// A minute of silence: one channel, with 8,000 samples of one byte in a second.
pub fn wav() -> File {
    let samples = vec![128; 60 * 8000];
    let format = [16_u32, 0x0001_0001, 8000, 8000, 0x0008_0001].map(u32::to_le_bytes);
    let [whole, data] = [36, 0].map(|head| (head + samples.len() as u32).to_le_bytes());
    File::new(
        "note.wav",
        "audio/wav",
        [b"RIFF", &whole[..], b"WAVEfmt ", format.as_flattened(), b"data", &data, &samples].concat(),
    )
}
