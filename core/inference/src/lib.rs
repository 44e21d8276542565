//! Runs a quantised language model on the CPU. It knows tokens and grammars, and nothing of bots.
//!
//! A [`Generator`] is loaded from a GGUF file, and continues a prompt with the likeliest tokens that a
//! grammar allows. Everything here blocks. This is a crate of its own so that it can be optimised in
//! a debug build too, without being built again whenever the engine changes.
//!
//! The tensors and most kernels are candle's. The network is ours, because candle's quantised SmolLM3
//! needs twice the memory and cannot go back to the start that two prompts share.

mod architecture;
mod error;
mod file;
mod generator;
mod grammar;
mod matrix;
mod network;
mod recent;
mod sample;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use crate::architecture::Architecture;
pub use crate::error::Error;
pub use crate::file::{CONFIG, TOKENIZER, is_vocabulary_tensor};
pub use crate::generator::{Event, Generator, Prompt, Written};
pub use crate::network::{Network, Sequence};
pub use crate::vocabulary::{END_OF_TURN, START_OF_TURN, Vocabulary};

/// Over as many values as the shorter has. Eight sums at once, so that the compiler can use vector instructions.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.chunks(8).zip(b.chunks(8)) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
    }
    sums.iter().sum()
}
