//! A matrix of weights, and its product with a row for each token. Nearly all of the time goes here.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod tiles;

use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Module, Result, Tensor};

pub enum Matrix {
    /// On x86, candle keeps a second and larger copy of Q4K weights for its kernel, which takes a model of
    /// 3 billion parameters past 4 GB. These tiles replace the original.
    #[cfg(target_arch = "x86_64")]
    Tiled(tiles::Tiled),
    Candle(QMatMul),
}

impl Matrix {
    pub fn new(weights: QTensor) -> Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(tiled) = tiles::Tiled::new(&weights)? {
            return Ok(Self::Tiled(tiled));
        }
        QMatMul::from_qtensor(weights).map(Self::Candle)
    }

    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Tiled(tiled) => tiled.apply(x),
            Self::Candle(matrix) => matrix.forward(x),
        }
    }
}
