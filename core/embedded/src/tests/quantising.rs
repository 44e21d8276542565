//! Our forward pass, checked against candle's unquantised Llama on the same original files.

use std::path::Path;

use baton_inference::{Generator, Sequence};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::llama::{Cache, Llama as Reference, LlamaConfig};
use tempfile::TempDir;

use super::{folder_config, tiny};
use crate::cache::Entry;
use crate::model::load;
use crate::safetensors::WEIGHTS;
use crate::source::CONFIG;

async fn ours(folder: &Path) -> Generator {
    let cache = TempDir::new().unwrap();
    let entry = Entry::new(cache.path(), &folder_config(folder)).unwrap();
    entry.prepare().await.unwrap();
    load(&entry.file()).unwrap()
}

fn read(generator: &Generator, sequence: &mut Sequence, tokens: &[u32]) -> Vec<f32> {
    let network = generator.network();
    network.scores(&network.read(sequence, tokens).unwrap()).unwrap()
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
    let (generator, sequence) = (ours(folder.path()).await, &mut Sequence::default());
    // Long enough for the KV cache to grow.
    let tokens = tokens(300);
    let expected = reference(folder.path(), &tokens);

    for (kept, batch) in [(0, 300), (0, 32), (250, 1), (7, 50)] {
        sequence.truncate(kept);
        read(&generator, sequence, &[255; 40]);
        assert_eq!(sequence.shares(&tokens), kept);
        sequence.truncate(kept);
        let mut scores = Vec::new();
        for batch in tokens[kept..].chunks(batch) {
            scores = read(&generator, sequence, batch);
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
        let scores = read(&ours(folder.path()).await, &mut Sequence::default(), &tokens(20));
        let error = relative_error(&scores, &reference(folder.path(), &tokens(20)));
        assert!(error < tolerance, "{error} at width {width}");
    }
}
