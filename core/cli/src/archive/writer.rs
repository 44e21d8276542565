//! Writes an archive's files, and enters each in the manifest.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use cap_std::fs::Dir;
use sha2::{Digest as _, Sha256};

use super::manifest::{FileEntry, Manifest};
use super::scratch;

const MAX_DEPTH: usize = 128;

pub struct Writer {
    root: PathBuf,
    pub manifest: Manifest,
    pub notes: Vec<String>,
}

/// Passes bytes on, and keeps their size and digest.
pub struct Summing<W> {
    to: W,
    size: u64,
    digest: Sha256,
}

/// What a copy makes of a symbolic link. Neither way reads anything outside the folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Keep,
    Follow,
}

impl Writer {
    pub fn new(root: &Path, manifest: Manifest) -> Self {
        Self { root: root.to_owned(), manifest, notes: Vec::new() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn create(&self, path: &str) -> Result<Summing<BufWriter<File>>> {
        let file = scratch::create(&self.root.join(path)).with_context(|| format!("cannot write {path}"))?;
        Ok(Summing::new(BufWriter::new(file)))
    }

    pub fn finish(&mut self, path: &str, mut file: Summing<BufWriter<File>>, executable: bool) -> Result<()> {
        file.flush().with_context(|| format!("cannot write {path}"))?;
        self.manifest.files.insert(path.to_owned(), FileEntry { executable, ..file.entry() });
        Ok(())
    }

    pub fn add(&mut self, path: &str, mut content: impl Read, executable: bool) -> Result<()> {
        let mut file = self.create(path)?;
        io::copy(&mut content, &mut file).with_context(|| format!("cannot copy {path}"))?;
        self.finish(path, file, executable)
    }

    /// Copies the folder `from` to `to`, without the paths in the archive that it `skips`.
    pub fn add_folder(
        &mut self,
        from: &Path,
        to: &str,
        links: Links,
        skips: impl Fn(&str) -> bool,
    ) -> Result<()> {
        // A bot may be at work in it, and could swap a file for a link to one of the server's.
        let root = Dir::open_ambient_dir(from, cap_std::ambient_authority());
        let root = root.with_context(|| format!("cannot read {}", from.display()))?;
        let mut left = vec![(PathBuf::from("."), to.to_owned())];
        while let Some((inner, path)) = left.pop() {
            match look(&root, &inner, links) {
                Ok(Found::File(file, executable)) => self.add(&path, file, executable)?,
                Ok(Found::Link(target)) => drop(self.manifest.links.insert(path, target)),
                Ok(Found::Folder(names)) if names.is_empty() => drop(self.manifest.folders.insert(path)),
                Ok(Found::Folder(names)) => {
                    for name in names {
                        match name.to_str().map(|name| format!("{path}/{name}")) {
                            Some(child) if skips(&child) => {}
                            Some(child) => left.push((inner.join(name), child)),
                            None => {
                                self.notes.push(format!("Left out a file in {path}: its name is not UTF-8."))
                            }
                        }
                    }
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => self.notes.push(format!("Left out {path}: {error}.")),
            }
        }
        Ok(())
    }
}

enum Found {
    /// And whether it is executable.
    File(cap_std::fs::File, bool),
    Link(String),
    Folder(Vec<std::ffi::OsString>),
}

fn look(root: &Dir, path: &Path, links: Links) -> io::Result<Found> {
    let metadata = if links == Links::Keep { root.symlink_metadata(path)? } else { root.metadata(path)? };
    if metadata.is_symlink() {
        let target = root.read_link_contents(path)?.into_os_string().into_string();
        target.map(Found::Link).map_err(|_| io::Error::other("its target is not UTF-8"))
    } else if metadata.is_file() {
        #[cfg(unix)]
        let executable = cap_std::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
        #[cfg(not(unix))]
        let executable = false;
        Ok(Found::File(root.open(path)?, executable))
    } else if !metadata.is_dir() {
        Err(io::Error::other("it is not a regular file"))
    } else if path.components().count() > MAX_DEPTH {
        Err(io::Error::other(format!("it lies more than {MAX_DEPTH} folders deep")))
    } else {
        root.read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>().map(Found::Folder)
    }
}

/// The folder that `path` is in.
pub fn beside(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl<W> Summing<W> {
    pub fn new(to: W) -> Self {
        Self { to, size: 0, digest: Sha256::new() }
    }

    pub fn entry(self) -> FileEntry {
        FileEntry { size: self.size, sha256: hex::encode(self.digest.finalize()), executable: false }
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.to.write_all(bytes)?;
        self.digest.update(bytes);
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}
