//! Our network and kernel, held against candle's on the same weights.

use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use candle_transformers::models::smol::quantized_smollm3::QuantizedModelForCausalLM;
use candle_transformers::models::{quantized_llama, quantized_qwen2, quantized_qwen3};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::{Gguf, WIDTH, random, relative_error};
use crate::Sequence;
use crate::matrix::Matrix;

const CPU: &Device = &Device::Cpu;

fn candles_scores(family: &str, gguf: &Gguf, tokens: &[u32]) -> Vec<f32> {
    let (file, input) = (&mut gguf.bytes(), &Tensor::from_slice(tokens, (1, tokens.len()), CPU).unwrap());
    let content = Content::read(file).unwrap();
    let scores = match family {
        "llama" => quantized_llama::ModelWeights::from_gguf(content, file, CPU).unwrap().forward(input, 0),
        "qwen2" => quantized_qwen2::ModelWeights::from_gguf(content, file, CPU).unwrap().forward(input, 0),
        "qwen3" => quantized_qwen3::ModelWeights::from_gguf(content, file, CPU).unwrap().forward(input, 0),
        _ => {
            let saved = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&saved, file.get_ref()).unwrap();
            QuantizedModelForCausalLM::from_gguf(&saved, CPU, true).unwrap().forward(input, 0)
        }
    };
    scores.unwrap().flatten_all().unwrap().to_vec1().unwrap()
}

#[test]
fn each_family_scores_as_candles_own_model_does() {
    let tokens: Vec<u32> = (0..40).map(|at| at * 37 % 251).collect();
    // candle quantises SmolLM3's last matrix again.
    for (family, tolerance) in [("llama", 1e-3), ("qwen2", 1e-3), ("qwen3", 1e-3), ("smollm3", 0.02)] {
        let gguf = Gguf::of(family);
        let generator = gguf.load().unwrap();
        let state = generator.network().read(&mut Sequence::default(), &tokens).unwrap();
        let scores = generator.network().scores(&state).unwrap();
        let error = relative_error(&scores, &candles_scores(family, &gguf, &tokens));
        assert!(error < tolerance, "{error} in {family}");
    }
}

#[test]
fn a_q4k_product_is_right_for_any_number_of_tokens_and_at_the_extremes() {
    let mut dice = StdRng::seed_from_u64(2);
    let ramp = Tensor::arange(1_f32, 513.0, CPU).unwrap();
    let uneven = random(&mut dice, -1.0..1.0, &[48, 512]).broadcast_mul(&ramp).unwrap();
    // Nearly every product is the largest there is, which 16 bits must hold.
    let largest = random(&mut dice, 0.99..1.0, &[48, 512]);
    for (weights, range) in [(uneven, -3.0..3.0), (largest, 0.999..1.0)] {
        let quantised = QTensor::quantize(&weights, GgmlDType::Q4K).unwrap();
        let exact = quantised.dequantize(CPU).unwrap().t().unwrap();
        let matrix = Matrix::new(quantised).unwrap();
        for count in 1..=9 {
            let x = random(&mut dice, range.clone(), &[count, 512]);
            let flat = |product: Tensor| product.flatten_all().unwrap().to_vec1().unwrap();
            let error = relative_error(&flat(matrix.apply(&x).unwrap()), &flat(x.matmul(&exact).unwrap()));
            assert!(error < 0.01, "{error} for {count} tokens");
        }
    }
}

#[test]
fn a_file_that_cannot_run_is_refused_with_the_reason() {
    type Damage = fn(&mut Gguf);
    fn set(gguf: &mut Gguf, key: &str, value: Value) {
        gguf.metadata.retain(|(known, _)| known != key);
        gguf.metadata.push((key.into(), value));
    }
    fn add(gguf: &mut Gguf, name: &str) {
        let ones = Tensor::ones(WIDTH, candle_core::DType::F32, CPU).unwrap();
        gguf.tensors.push((name.into(), QTensor::quantize(&ones, GgmlDType::F32).unwrap()));
    }
    let cases: [(Damage, &str); 7] = [
        (
            |gguf| set(gguf, "general.architecture", Value::String("gemma3".into())),
            "\"gemma3\", and only llama",
        ),
        (|gguf| set(gguf, "llama.attention.head_count", Value::U32(0)), "sizes do not fit"),
        (|gguf| set(gguf, "llama.block_count", Value::U32(5)), "lacks blk.4.attn_norm.weight"),
        (|gguf| set(gguf, "tokenizer.ggml.model", Value::String("llama".into())), "unsupported tokenizer"),
        (|gguf| set(gguf, "tokenizer.ggml.token_type", Value::Array(Vec::new())), "no ChatML model"),
        (|gguf| add(gguf, "rope_freqs.weight"), "rope_scaling is not supported"),
        (|gguf| add(gguf, "blk.0.attn_q.bias"), "blk.0.attn_q.bias is not supported"),
    ];
    for (damage, reason) in cases {
        let mut gguf = Gguf::of("llama");
        damage(&mut gguf);
        let error = gguf.load().err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }

    let whole = Gguf::of("llama").bytes().into_inner();
    for length in [0, 3, 100, whole.len() / 2, whole.len() - 40] {
        assert!(crate::Generator::load(&mut std::io::Cursor::new(&whole[..length])).is_err(), "{length}");
    }
}
