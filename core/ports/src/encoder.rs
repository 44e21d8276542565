//! What the engine asks of a sentence encoder.

use async_trait::async_trait;

#[async_trait]
pub trait Encoder: Send + Sync {
    /// A vector of length 1. Texts that mean alike point the same way, and unrelated ones are at right angles.
    /// The caller sets the time limit, by dropping the future.
    async fn encode(&self, text: &str) -> Result<Vec<f32>, String>;
}
