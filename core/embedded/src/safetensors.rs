//! Reads a safetensors file a tensor at a time. candle's readers either hold all of it in memory
//! or map it, which is unsafe.

use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;
use serde_json::Value;

use crate::Error;

const HEADER_LIMIT: u64 = 16 << 20;

/// A tensor that is known to lie within its file.
pub struct Stored {
    pub name: String,
    pub shape: Vec<usize>,
    pub bytes: u64,
    dtype: DType,
    path: PathBuf,
    offset: u64,
}

#[derive(Deserialize)]
struct Described {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

/// Finds each of the `wanted` tensors, and checks its shape.
pub fn locate(path: &Path, wanted: Vec<(String, Vec<usize>)>) -> Result<Vec<Stored>, Error> {
    let broken = |why: &str| Error::Unusable(format!("{} {why}", path.display()));
    let size = path.metadata().map_err(Error::disk("read", path))?.len();
    let length = read(path, 0, 8)?.try_into().map_or(u64::MAX, u64::from_le_bytes);
    let header = if length <= HEADER_LIMIT { read(path, 8, length)? } else { Vec::new() };
    let header: HashMap<String, Value> =
        serde_json::from_slice(&header).map_err(|_| broken("is not a safetensors file"))?;

    let find = |(name, shape): (String, Vec<usize>)| {
        let found = header.get(&name).and_then(|found| Described::deserialize(found).ok());
        let found = found.ok_or_else(|| broken(&format!("lacks {name}")))?;
        let dtype = match found.dtype.as_str() {
            "BF16" => DType::BF16,
            "F16" => DType::F16,
            "F32" => DType::F32,
            other => return Err(broken(&format!("holds {name} as {other:?}, not BF16, F16 or F32"))),
        };
        let (start, end) = found.data_offsets;
        let bytes = shape.iter().map(|&n| n as u64).product::<u64>() * dtype.size_in_bytes() as u64;
        if found.shape != shape || end.checked_sub(start) != Some(bytes) {
            return Err(broken(&format!("does not hold {name} in the shape {shape:?} of config.json")));
        }
        if end > size.saturating_sub(8 + length) {
            return Err(broken("is cut short"));
        }
        Ok(Stored { name, shape, bytes, dtype, path: path.to_owned(), offset: 8 + length + start })
    };
    wanted.into_iter().map(find).collect()
}

impl Stored {
    pub fn load(&self) -> Result<Tensor, Error> {
        let data = read(&self.path, self.offset, self.bytes)?;
        Ok(Tensor::from_raw_buffer(&data, self.dtype, &self.shape, &Device::Cpu)?)
    }
}

fn read(path: &Path, offset: u64, bytes: u64) -> Result<Vec<u8>, Error> {
    let mut data = vec![0; bytes as usize];
    let result = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut data)
    });
    match result {
        Ok(()) => Ok(data),
        Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
            Err(Error::Unusable(format!("{} is cut short", path.display())))
        }
        Err(cause) => Err(Error::disk("read", path)(cause)),
    }
}
