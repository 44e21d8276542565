//! Our forward pass, checked against candle's unquantised Llama on the same original files.

use std::path::Path;

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::llama::{Cache, Llama as Reference, LlamaConfig};
use tempfile::TempDir;

use super::{folder_config, tiny};
use crate::cache::Entry;
use crate::generate::Generator;
use crate::llama::Llama;
use crate::source::{CONFIG, WEIGHTS};

async fn ours(folder: &Path) -> Llama {
    let cache = TempDir::new().unwrap();
    let entry = Entry::new(cache.path(), &folder_config(folder)).unwrap();
    entry.prepare().await.unwrap();
    Generator::load(&entry.file()).unwrap().llama
}

fn reference(folder: &Path, tokens: &[u32]) -> Vec<f32> {
    let read = |file| std::fs::read(folder.join(file)).unwrap();
    let config = serde_json::from_slice::<LlamaConfig>(&read(CONFIG)).unwrap().into_config(false);
    let weights = VarBuilder::from_buffered_safetensors(read(WEIGHTS), DType::F32, &Device::Cpu).unwrap();
    let mut cache = Cache::new(false, DType::F32, &config, &Device::Cpu).unwrap();
    let input = Tensor::from_slice(tokens, (1, tokens.len()), &Device::Cpu).unwrap();
    let scores = Reference::load(weights, &config).unwrap().forward(&input, 0, &mut cache).unwrap();
    scores.squeeze(0).unwrap().to_vec1().unwrap()
}

fn relative_error(scores: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(scores.len(), expected.len());
    let error: f32 = scores.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.iter().map(|b| b * b).sum::<f32>()).sqrt()
}

fn tokens(count: u32) -> Vec<u32> {
    (0..count).map(|at| at * 37 % 251).collect()
}

#[tokio::test]
async fn scores_match_the_reference_however_the_tokens_were_read() {
    let folder = tiny::folder();
    let mut llama = ours(folder.path()).await;
    // Long enough for the KV cache to grow.
    let tokens = tokens(300);
    let expected = reference(folder.path(), &tokens);

    for (kept, batch) in [(0, 300), (0, 32), (250, 1), (7, 50)] {
        llama.rewind(&tokens[..kept]);
        llama.read(&[255; 40]).unwrap();
        assert_eq!(llama.rewind(&tokens), kept);
        let mut scores = Vec::new();
        for batch in tokens[kept..].chunks(batch) {
            scores = llama.read(batch).unwrap();
        }
        let error = relative_error(&scores, &expected);
        assert!(error < 1e-3, "{error} after keeping {kept}, in batches of {batch}");
    }
}

#[tokio::test]
async fn each_quantised_format_stays_close_to_the_reference() {
    // Q8_0, then Q4K with Q6K. Unrelated scores would be off by about 1.4.
    for (width, tolerance) in [(64, 0.05), (256, 0.35)] {
        let folder = tiny::folder_of_width(width);
        let scores = ours(folder.path()).await.read(&tokens(20)).unwrap();
        let error = relative_error(&scores, &reference(folder.path(), &tokens(20)));
        assert!(error < tolerance, "{error} at width {width}");
    }
}
