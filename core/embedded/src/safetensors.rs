//! Reads safetensors files a tensor at a time. candle's readers either hold all of a file in memory
//! or map it, which is unsafe.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;
use serde_json::Value;

use crate::Error;

pub const WEIGHTS: &str = "model.safetensors";

/// Stands in for [`WEIGHTS`] where they are in several files.
pub const INDEX: &str = "model.safetensors.index.json";

const HEADER_LIMIT: u64 = 16 << 20;
const MAX_SHARDS: usize = 16;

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

#[derive(Deserialize)]
struct Index {
    weight_map: HashMap<String, String>,
}

/// The header of one file.
struct Shard {
    path: PathBuf,
    tensors: HashMap<String, Value>,
    /// Where its data lies.
    data: Range<u64>,
}

/// The names of the files in `folder` that hold its weights.
pub fn shards(folder: &Path) -> Result<Vec<String>, Error> {
    let path = folder.join(INDEX);
    if folder.join(WEIGHTS).exists() || !path.exists() {
        return Ok(vec![WEIGHTS.to_owned()]);
    }
    let broken = |why: &str| Error::Unusable(format!("{} {why}", path.display()));
    let index: Index = serde_json::from_str(&read_text(&path)?).map_err(|_| broken("has no weight_map"))?;
    let names = BTreeSet::from_iter(index.weight_map.into_values());
    if !(1..=MAX_SHARDS).contains(&names.len()) || !names.iter().all(|name| is_plain_name(name)) {
        return Err(broken(&format!("must name 1 to {MAX_SHARDS} files that lie beside it")));
    }
    Ok(names.into_iter().collect())
}

/// Finds each of the `wanted` tensors among the weights in `folder`, and checks its shape.
pub fn locate(folder: &Path, wanted: Vec<(String, Vec<usize>)>) -> Result<Vec<Stored>, Error> {
    let shards = shards(folder)?.into_iter().map(|name| Shard::open(folder.join(name)));
    let shards = shards.collect::<Result<Vec<_>, _>>()?;
    let find = |(name, shape): (String, Vec<usize>)| {
        let found = shards
            .iter()
            .find_map(|shard| Some((shard, Described::deserialize(shard.tensors.get(&name)?).ok()?)));
        let (shard, found) =
            found.ok_or_else(|| Error::Unusable(format!("{} lacks {name}", folder.display())))?;
        shard.check(name, shape, &found)
    };
    wanted.into_iter().map(find).collect()
}

impl Shard {
    fn open(path: PathBuf) -> Result<Self, Error> {
        let size = path.metadata().map_err(Error::disk("read", &path))?.len();
        let length = read(&path, 0, 8)?.try_into().map_or(u64::MAX, u64::from_le_bytes);
        let header = if length <= HEADER_LIMIT { read(&path, 8, length)? } else { Vec::new() };
        let tensors = serde_json::from_slice(&header)
            .map_err(|_| Error::Unusable(format!("{} is not a safetensors file", path.display())))?;
        Ok(Self { path, tensors, data: 8 + length..size })
    }

    fn check(&self, name: String, shape: Vec<usize>, found: &Described) -> Result<Stored, Error> {
        let broken = |why: &str| Error::Unusable(format!("{} {why}", self.path.display()));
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
        if end > self.data.end.saturating_sub(self.data.start) {
            return Err(broken("is cut short"));
        }
        Ok(Stored { name, shape, bytes, dtype, path: self.path.clone(), offset: self.data.start + start })
    }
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

/// Whether it can stand as one part of a path or a URL.
pub fn is_plain_name(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(|cause| match cause.kind() {
        ErrorKind::InvalidData => Error::Unusable(format!("{} is not text", path.display())),
        _ => Error::disk("read", path)(cause),
    })
}
