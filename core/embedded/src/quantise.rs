//! Turns a model's original files into one GGUF file that holds all that is needed to run it.
//! Tensors keep their names and layout, so the file is not one for llama.cpp.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use baton_inference::{Architecture, Vocabulary, is_vocabulary_tensor};
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::progress::Progress;
use crate::safetensors::{self, Stored, read_text};
use crate::source::{CONFIG, TOKENIZER};

/// Each holds one tensor at full precision.
const MAX_THREADS: usize = 8;

pub fn quantise(originals: &Path, target: &Path, stop: &CancellationToken) -> Result<(), Error> {
    let config_json = read_text(&originals.join(CONFIG))?;
    let config = Architecture::parse(&config_json)?;
    let tokenizer_json = read_text(&originals.join(TOKENIZER))?;
    Vocabulary::parse(&tokenizer_json)?;
    let stored = safetensors::locate(originals, config.tensors())?;

    let tensors = quantise_all(&stored, config.hidden_size, stop)?;
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (*name, tensor)).collect();
    let metadata = [(CONFIG, &Value::String(config_json)), (TOKENIZER, &Value::String(tokenizer_json))];
    let failed = Error::disk("write", target);
    let mut file = BufWriter::new(File::create(target).map_err(&failed)?);
    gguf_file::write(&mut file, &metadata, &tensors).map_err(|cause| match cause {
        candle_core::Error::Io(cause) => failed(cause),
        other => other.into(),
    })?;
    file.flush().map_err(&failed)
}

fn quantise_all<'a>(
    stored: &'a [Stored],
    width: usize,
    stop: &CancellationToken,
) -> Result<Vec<(&'a str, QTensor)>, Error> {
    let total = stored.iter().map(|tensor| tensor.bytes).sum();
    let progress = Progress::start("Quantising the model".to_owned(), 0, Some(total));
    let next = AtomicUsize::new(0);
    let work = || {
        let mut done = Vec::new();
        while let Some(tensor) = stored.get(next.fetch_add(1, Ordering::Relaxed)) {
            if stop.is_cancelled() {
                return Err(Error::Stopped);
            }
            done.push((tensor.name.as_str(), QTensor::quantize(&tensor.load()?, format(tensor, width))?));
            progress.advance(tensor.bytes);
        }
        Ok(done)
    };
    let threads = thread::available_parallelism().map_or(1, |n| n.get().min(MAX_THREADS));
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let mut all = Vec::new();
        for worker in workers {
            all.extend(worker.join().map_err(|_| Error::unusable("its weights cannot be quantised"))??);
        }
        Ok(all)
    })
}

/// A row must be a whole number of blocks: 256 values for the K formats, 32 for Q8_0. A model whose
/// `width` rules out the former is a small one, and needs the precision throughout.
fn format(tensor: &Stored, width: usize) -> GgmlDType {
    let &[_, row] = tensor.shape.as_slice() else { return GgmlDType::F32 };
    if row.is_multiple_of(256) && width.is_multiple_of(256) {
        // These two choose the next token directly, so their errors cost the most.
        if is_vocabulary_tensor(&tensor.name) { GgmlDType::Q6K } else { GgmlDType::Q4K }
    } else if row.is_multiple_of(32) {
        GgmlDType::Q8_0
    } else {
        GgmlDType::F32
    }
}
