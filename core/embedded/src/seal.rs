//! A cached file ends with its own SHA-256 and length, since damaged weights would otherwise load
//! without complaint and talk nonsense.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

// In assembly, so that a gigabyte takes seconds even in an unoptimised build.
use aws_lc_rs::digest::{Context, Digest, SHA256};

const SEAL_BYTES: u64 = 32 + 8;

/// Seals the file and flushes it to the disk.
pub fn append(path: &Path) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).open(path)?;
    let length = file.metadata()?.len();
    let digest = digest(&file, length)?;
    file.write_all(digest.as_ref())?;
    file.write_all(&length.to_le_bytes())?;
    file.sync_all()
}

/// The file is as long as when it was sealed. Reads only its end.
pub fn is_whole(path: &Path) -> bool {
    open(path).is_some()
}

/// Every byte is as when it was sealed.
pub fn is_intact(path: &Path) -> bool {
    open(path).is_some_and(|(file, length, sealed)| digest(&file, length).is_ok_and(|d| d.as_ref() == sealed))
}

fn open(path: &Path) -> Option<(File, u64, [u8; 32])> {
    let mut file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len().checked_sub(SEAL_BYTES)?;
    let (mut digest, mut stated) = ([0; 32], [0; 8]);
    file.seek(SeekFrom::Start(length)).ok()?;
    file.read_exact(&mut digest).ok()?;
    file.read_exact(&mut stated).ok()?;
    (u64::from_le_bytes(stated) == length).then_some((file, length, digest))
}

fn digest(mut file: &File, length: u64) -> io::Result<Digest> {
    file.rewind()?;
    let mut reader = BufReader::with_capacity(1 << 20, file.take(length));
    let mut context = Context::new(&SHA256);
    loop {
        let block = reader.fill_buf()?;
        if block.is_empty() {
            return Ok(context.finish());
        }
        context.update(block);
        let read = block.len();
        reader.consume(read);
    }
}
