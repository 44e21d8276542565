//! Reads a GGUF file of either kind: one that llama.cpp's tools wrote, or one that Baton quantised.
//! Ours keeps the original tensors' names, and the two JSON files whole in its metadata.

use std::collections::HashMap;
use std::io::{Read, Seek};

use candle_core::Device;
use candle_core::quantized::gguf_file::Content;

use crate::architecture::{EMBEDDING, OUTPUT};
use crate::{Architecture, Error, Network, Vocabulary};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";

/// The parts of a tensor's original name, and what llama.cpp puts for each.
const RENAMED: [(&str, &str); 15] = [
    ("model.embed_tokens", "token_embd"),
    ("lm_head", "output"),
    ("model.norm", "output_norm"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// Whether the tensor of this name has a row for each token.
pub fn is_vocabulary_tensor(name: &str) -> bool {
    [EMBEDDING, OUTPUT].contains(&name)
}

pub fn load(file: &mut (impl Read + Seek)) -> Result<(Network, Vocabulary), Error> {
    let mut content = Content::read(file)
        .map_err(|cause| Error::unusable(format!("it is not a GGUF file that can be read: {cause}")))?;
    let is_ours = content.metadata.contains_key(CONFIG);
    let (architecture, vocabulary) = if is_ours {
        (Architecture::parse(text(&content, CONFIG)?)?, Vocabulary::parse(text(&content, TOKENIZER)?)?)
    } else {
        (Architecture::of_gguf(&content)?, Vocabulary::of_gguf(&mut content)?)
    };

    let stored_as = |name: &str| if is_ours { name.to_owned() } else { llama_cpp_name(name) };
    let mut tensors = HashMap::new();
    for (name, shape) in architecture.tensors() {
        let stored = stored_as(&name);
        let Some(info) = content.tensor_infos.remove(&stored).filter(|info| info.shape.dims() == shape)
        else {
            return Err(Error::Unusable(format!("it lacks {stored} in the shape {shape:?}")));
        };
        tensors.insert(name, info);
    }
    // Such as a bias, without which the network would talk nonsense.
    if let Some(unknown) = content.tensor_infos.keys().min() {
        return Err(Error::unusable(format!("its tensor {unknown} is not supported")));
    }
    let network = Network::load(architecture, &mut |name| match tensors.get(name) {
        Some(info) => info.read(file, content.tensor_data_offset, &Device::Cpu),
        None => candle_core::bail!("it lacks {name}"),
    })?;
    Ok((network, vocabulary))
}

pub fn llama_cpp_name(name: &str) -> String {
    RENAMED.iter().fold(name.to_owned(), |name, (original, theirs)| name.replace(original, theirs))
}

fn text<'a>(content: &'a Content, key: &str) -> Result<&'a str, Error> {
    let value = content.metadata.get(key).ok_or_else(|| Error::Unusable(format!("it lacks {key}")))?;
    Ok(value.to_string()?)
}
