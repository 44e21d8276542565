//! Loading and encoding, on a tiny BERT with seeded random weights.

use baton_config::EncoderConfig;
use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use baton_ports::classifier::{Candidate, Classifier, Question, Verdict};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use futures::FutureExt;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;
use tempfile::TempDir;
use tokio::time::timeout;

use super::hub::{Fault, Hub};
use super::{DEADLINE, tiny};
use crate::encoder::{
    self,
    bert::{Bert, Config},
};
use crate::safetensors::WEIGHTS;
use crate::source::{CONFIG, TOKENIZER};
use crate::triage::Embedded;

fn config() -> serde_json::Value {
    json!({
        "model_type": "bert", "hidden_act": "gelu", "hidden_size": 24, "intermediate_size": 32,
        "vocab_size": 258, "type_vocab_size": 2, "num_hidden_layers": 2, "num_attention_heads": 4,
        "max_position_embeddings": 130, "layer_norm_eps": 1e-12,
        "hidden_dropout_prob": 0, "initializer_range": 0, "pad_token_id": 0,
    })
}

fn bert() -> TempDir {
    let mut random = StdRng::seed_from_u64(1);
    let mut tensors = HashMap::new();
    for (name, shape) in Config::parse(&config().to_string()).unwrap().tensors() {
        let range = if name.ends_with("LayerNorm.weight") { 0.5..1.5 } else { -0.3..0.3 };
        let values: Vec<f32> =
            (0..shape.iter().product()).map(|_| random.random_range(range.clone())).collect();
        tensors.insert(name, Tensor::from_vec(values, shape, &Device::Cpu).unwrap());
    }
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(CONFIG), config().to_string()).unwrap();
    fs::write(folder.path().join(TOKENIZER), tiny::tokenizer()).unwrap();
    candle_core::safetensors::save(&tensors, folder.path().join(WEIGHTS)).unwrap();
    folder
}

fn connect(cache: &Path, hub: &Hub) -> Embedded {
    Embedded::new(tiny_encoder(cache, hub))
}

fn tiny_encoder(cache: &Path, hub: &Hub) -> Arc<encoder::Embedded> {
    let config = EncoderConfig { name: "test/tiny".to_owned(), for_english: None, hub: hub.config().url };
    Arc::new(encoder::Embedded::new(Ok(cache.to_owned()), &config))
}

fn question(text: &str) -> Question {
    let option = Candidate { name: "echo".into(), description: text.into(), examples: Vec::new() };
    Question { text: text.into(), options: vec![option], nobody: Vec::new() }
}

async fn ask(triage: &Embedded, text: &str) -> Result<Verdict, String> {
    timeout(DEADLINE, triage.choose(&question(text))).await.unwrap().map(|advice| advice.verdict)
}

fn echo() -> Result<Verdict, String> {
    Ok(Verdict::Chosen("echo".into()))
}

#[test]
fn it_encodes_as_candles_own_bert_does() {
    let (folder, text) = (bert(), "Hello, world");
    let weights = candle_core::safetensors::load(folder.path().join(WEIGHTS), &Device::Cpu).unwrap();
    let weights = VarBuilder::from_tensors(weights, DType::F32, &Device::Cpu);
    let reference = BertModel::load(weights, &serde_json::from_value(config()).unwrap()).unwrap();
    let tokens = tokenizers::Tokenizer::from_bytes(tiny::tokenizer()).unwrap().encode(text, true).unwrap();
    let ids = Tensor::new(tokens.get_ids(), &Device::Cpu).unwrap().unsqueeze(0).unwrap();
    let states = reference.forward(&ids, &ids.zeros_like().unwrap(), None).unwrap();
    let mean: Vec<f32> = states.mean(1).unwrap().squeeze(0).unwrap().to_vec1().unwrap();
    let length = mean.iter().map(|value| value * value).sum::<f32>().sqrt();

    let ours = Bert::load(folder.path()).unwrap().encode(text).unwrap();
    assert_eq!(ours.len(), mean.len());
    assert!(ours.iter().zip(&mean).all(|(ours, theirs)| (ours - theirs / length).abs() < 1e-4), "{ours:?}");
}

#[tokio::test]
async fn nothing_is_fetched_until_a_question_needs_it_and_then_only_once() {
    let (cache, hub) = (TempDir::new().unwrap(), Hub::serving(bert(), []).await);
    let triage = connect(cache.path(), &hub);
    assert_eq!(ask(&triage, " \n").await, Ok(Verdict::Unsure));
    assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 0);

    let (other, long) = (connect(cache.path(), &hub), "語".repeat(100_000));
    assert_eq!(tokio::join!(ask(&triage, "hi"), ask(&other, &long)), (echo(), echo()));
    assert_eq!(hub.offsets(), [0]);
}

#[tokio::test]
async fn loading_goes_on_when_its_caller_gives_up() {
    let (cache, hub) = (TempDir::new().unwrap(), Hub::serving(bert(), []).await);
    let triage = connect(cache.path(), &hub);
    for _ in 0..3 {
        assert_eq!(triage.choose(&question("hi")).now_or_never(), None);
    }
    let fetched = async {
        while hub.offsets().is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(DEADLINE, fetched).await.unwrap();
    assert_eq!(ask(&triage, "hi").await, echo());
    assert_eq!(hub.offsets(), [0]);
}

#[tokio::test]
async fn a_failure_to_load_is_named_and_tried_again_only_after_a_while() {
    let (cache, hub) = (TempDir::new().unwrap(), Hub::serving(bert(), [Fault::Status(404)]).await);
    let encoder = tiny_encoder(cache.path(), &hub);
    let triage = Embedded::new(encoder.clone());
    for _ in 0..2 {
        let error = ask(&triage, "hi").await.unwrap_err();
        assert!(error.contains("model.safetensors") && error.contains("404"), "{error}");
    }
    encoder.end_the_wait().await;
    assert_eq!(ask(&triage, "hi").await, echo());
}

#[tokio::test]
async fn damaged_files_are_fetched_again() {
    let (cache, hub) = (TempDir::new().unwrap(), Hub::serving(bert(), []).await);
    let restart = async || ask(&connect(cache.path(), &hub), "hi").await;
    assert_eq!(restart().await, echo());
    let model = fs::read_dir(cache.path().join("models")).unwrap().next().unwrap().unwrap();
    let file = |name| model.path().join("download").join(name);

    let mut bytes = fs::read(file(WEIGHTS)).unwrap();
    bytes[20_000] ^= 1;
    fs::write(file(WEIGHTS), bytes).unwrap();
    assert_eq!((restart().await, hub.offsets().len()), (echo(), 2));

    fs::write(file(TOKENIZER), "{").unwrap();
    assert!(restart().await.unwrap_err().contains("cannot be used"));
    assert_eq!(restart().await, echo());
}

#[tokio::test]
async fn a_model_of_another_kind_is_refused_before_its_weights_are_fetched() {
    let (cache, hub) = (TempDir::new().unwrap(), Hub::start([]).await);
    let error = ask(&connect(cache.path(), &hub), "hi").await.unwrap_err();
    assert!(error.ends_with("\"bert\" or \"xlm-roberta\", and this is \"llama\""), "{error}");
    assert!(hub.offsets().is_empty());

    for (key, value) in
        [("num_attention_heads", 0), ("hidden_size", u64::MAX), ("num_hidden_layers", 1 << 40)]
    {
        let mut config = config();
        config[key] = value.into();
        assert!(Config::parse(&config.to_string()).is_err(), "{key}");
    }
}
