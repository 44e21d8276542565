//! One side of `tests/bench/embedded`: reads a text and writes on from it, and prints the rates as JSON.
//!
//! `speed ours|candle FILE.gguf TEXT TOKENS`

use std::error::Error;
use std::fs::File;
use std::io::BufReader;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use baton_inference::{Event, Generator, Prompt};
use candle_core::quantized::gguf_file::Content;
use candle_core::quantized::tokenizer::TokenizerFromGguf as _;
use candle_core::{Device, Tensor};
use candle_transformers::models::smol::quantized_smollm3::QuantizedModelForCausalLM;
use serde_json::json;
use tokenizers::Tokenizer;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The first token that is written counts as reading.
struct Timed {
    read: usize,
    reading: Duration,
    written: usize,
    whole: Duration,
}

fn main() -> Result<()> {
    let [_, side, file, text, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: speed ours|candle FILE.gguf TEXT TOKENS".into());
    };
    let Timed { read, reading, written, whole } =
        if side == "candle" { candle } else { ours }(file, text, count.parse()?)?;
    let write_rate = written.saturating_sub(1) as f64 / (whole - reading).as_secs_f64();
    println!(
        "{}",
        json!({ "tokens": read, "read": read as f64 / reading.as_secs_f64(), "write": write_rate })
    );
    Ok(())
}

fn ours(file: &str, text: &str, count: usize) -> Result<Timed> {
    let mut generator = Generator::load(&mut BufReader::new(File::open(file)?))?;
    let tokens = generator.vocabulary().encode(text)?;
    let prompt = Prompt { tokens, grammar: None, max_output: count, avoids_repeats: true, context: 8192 };
    let (began, mut reading, mut whole) = (Instant::now(), None, Duration::ZERO);
    let written = generator.write(&prompt, &mut |event| {
        if matches!(event, Event::Text(_)) {
            whole = began.elapsed();
            reading.get_or_insert(whole);
        }
        ControlFlow::Continue(())
    })?;
    Ok(Timed {
        read: prompt.tokens.len(),
        reading: reading.unwrap_or_default(),
        written: written.tokens,
        whole,
    })
}

fn candle(file: &str, text: &str, count: usize) -> Result<Timed> {
    let tokenizer = Tokenizer::from_gguf(&Content::read(&mut BufReader::new(File::open(file)?))?)?;
    let tokens = tokenizer.encode(text, false)?.get_ids().to_vec();
    let mut model = QuantizedModelForCausalLM::from_gguf(file, &Device::Cpu, true)?;
    let mut next = |tokens: &[u32], at: usize| -> Result<u32> {
        let scores = model.forward(&Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?, at)?;
        Ok(scores.flatten_all()?.argmax(0)?.to_scalar()?)
    };
    // It lays its weights out anew at their first use, which belongs to loading.
    next(&tokens[..2], 0)?;
    let began = Instant::now();
    let mut token = next(&tokens[2..], 2)?;
    let reading = began.elapsed();
    for at in 1..count {
        token = next(&[token], tokens.len() + at - 1)?;
    }
    Ok(Timed { read: tokens.len() - 2, reading, written: count, whole: began.elapsed() })
}
