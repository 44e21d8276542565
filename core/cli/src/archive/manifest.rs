//! `manifest.json`: what an archive is, and all that it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Read;
use std::path::{Component, Path};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

pub const MANIFEST: &str = "manifest.json";
/// The version of the archive's own layout, apart from that of its tables.
const LAYOUT: u32 = 1;
/// Room for some two million files.
const MAX_BYTES: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Export,
    Backup,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    layout: u32,
    /// The store's latest migration.
    pub format: i64,
    /// The version of Baton that wrote it.
    version: String,
    pub kind: Kind,
    pub created: String,
    pub enter_again: Vec<String>,
    pub tables: BTreeMap<String, TableEntry>,
    pub files: BTreeMap<String, FileEntry>,
    /// The empty ones, which a Git repository needs.
    pub folders: BTreeSet<String>,
    pub links: BTreeMap<String, String>,
    /// Of all the above.
    checksum: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableEntry {
    pub rows: u64,
    pub last_id: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileEntry {
    pub size: u64,
    pub sha256: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

/// What every version's manifest has.
#[derive(Deserialize)]
struct Header {
    layout: u32,
    format: i64,
    version: String,
}

impl Manifest {
    pub fn new(kind: Kind, format: i64, created: String) -> Self {
        Self {
            layout: LAYOUT,
            format,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            kind,
            created,
            enter_again: Vec::new(),
            tables: BTreeMap::new(),
            files: BTreeMap::new(),
            folders: BTreeSet::new(),
            links: BTreeMap::new(),
            checksum: String::new(),
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec_pretty(&Self { checksum: self.checksum()?, ..self.clone() })?;
        bytes.push(b'\n');
        Ok(bytes)
    }

    /// Refuses one that is newer or damaged, or that names a place outside the archive.
    pub fn read(from: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        from.take(MAX_BYTES).read_to_end(&mut bytes).context("it is damaged: cannot read its manifest")?;
        ensure!((bytes.len() as u64) < MAX_BYTES, "its manifest has {} MiB or more", MAX_BYTES >> 20);
        let unreadable = "it is damaged: its manifest cannot be understood";
        let Header { layout, format, version } = serde_json::from_slice(&bytes).context(unreadable)?;
        ensure!(
            layout <= LAYOUT && format <= baton_store::archive::FORMAT,
            "it was written by a newer Baton ({version}, format {format}; this one reads up to {}). Upgrade Baton",
            baton_store::archive::FORMAT
        );
        let manifest: Self = serde_json::from_slice(&bytes).context(unreadable)?;
        ensure!(
            manifest.checksum == manifest.checksum()? && format > 0,
            "it is damaged: its manifest fails its checksum"
        );
        for path in manifest.files.keys().chain(&manifest.folders).chain(manifest.links.keys()) {
            let is_plain = |part: &str| Path::new(part).components().eq([Component::Normal(part.as_ref())]);
            let mut above = path.match_indices('/').filter_map(|(end, _)| path.get(..end));
            let is_inside =
                path.split('/').all(is_plain) && !above.any(|folder| manifest.links.contains_key(folder));
            ensure!(is_inside, "it is damaged: {path:?} leads out of it");
        }
        // Only a workspace has links, and only below its top.
        let stray =
            manifest.links.keys().find(|path| !path.starts_with("computers/") || path.split('/').count() < 3);
        ensure!(stray.is_none(), "it is damaged: {stray:?} is a link outside a workspace");
        Ok(manifest)
    }

    fn checksum(&self) -> Result<String> {
        let without = serde_json::to_vec(&Self { checksum: String::new(), ..self.clone() })?;
        Ok(hex::encode(Sha256::digest(without)))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Export { "export" } else { "backup" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_out_of_an_archive() {
        let read = |folder: &str| {
            let mut manifest = Manifest::new(Kind::Export, 1, String::new());
            manifest.links.insert("computers/shared/link".to_owned(), "/".to_owned());
            manifest.folders.insert(folder.to_owned());
            Manifest::read(manifest.to_bytes().unwrap().as_slice())
                .map(drop)
                .map_err(|error| error.to_string())
        };
        assert_eq!(read("computers/shared/linked..notes"), Ok(()));
        for path in
            ["", "/tmp/a", "../a", "fleet/../../a", "fleet//a", "fleet/./a", "computers/shared/link/a"]
        {
            assert_eq!(read(path), Err(format!("it is damaged: {path:?} leads out of it")));
        }
    }
}
