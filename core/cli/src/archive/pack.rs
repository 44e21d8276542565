//! An archive as one `.tar.gz`. The manifest comes first, so that unpacking writes only what it lists.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{Builder, Header};

use super::manifest::{MANIFEST, Manifest};
use super::scratch::create;

const DAMAGED: &str = "it is damaged, or is no .tar.gz";

pub fn pack(folder: &Path, manifest: &Manifest, to: impl Write) -> Result<()> {
    let mut builder = Builder::new(GzEncoder::new(to, Compression::default()));
    for path in std::iter::once(MANIFEST).chain(manifest.files.keys().map(String::as_str)) {
        let (file, mut header) = (File::open(folder.join(path))?, Header::new_gnu());
        header.set_metadata(&file.metadata()?);
        header.set_mode(0o600);
        builder.append_data(&mut header, path, file).with_context(|| format!("cannot pack {path}"))?;
    }
    Ok(builder.into_inner()?.finish()?.flush()?)
}

pub fn unpack(from: impl Read, folder: &Path) -> Result<Manifest> {
    let mut archive = tar::Archive::new(GzDecoder::new(from));
    let mut entries = archive.entries().context(DAMAGED)?;
    let first = entries.next().context(DAMAGED)?.context(DAMAGED)?;
    ensure!(
        *first.path_bytes() == *MANIFEST.as_bytes(),
        "it does not start with {MANIFEST}; unpack it, and name the folder"
    );
    let manifest = Manifest::read(first)?;
    for entry in entries {
        let mut entry = entry.context(DAMAGED)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let is_listed = manifest.files.get(&path).is_some_and(|listed| listed.size == entry.size());
        ensure!(is_listed, "it is damaged: {path:?} is not as its manifest lists it");
        let copied = create(&folder.join(&path)).and_then(|mut file| io::copy(&mut entry, &mut file));
        copied.with_context(|| format!("cannot unpack {path:?}; it may be damaged"))?;
    }
    // The compression's own checksum is at the very end, after some padding.
    io::copy(&mut archive.into_inner().take(1 << 20), &mut io::sink()).context(DAMAGED)?;
    Ok(manifest)
}
