//! Reads an archive. All of it is checked before anything is written, and the store is filled in one
//! transaction.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use baton_store::archive::{Loader, Table};
use tempfile::TempDir;

use super::export::workspace;
use super::manifest::{FileEntry, Kind, MANIFEST, Manifest};
use super::writer::{Summing, beside};
use super::{COMPUTERS, FLEET, STREAM, pack, rows, scratch};
use crate::flags::{DEFAULT_FLEET, Flags};

/// One that has been found whole.
pub struct Archive {
    pub manifest: Manifest,
    folder: PathBuf,
    _unpacked: Option<TempDir>,
}

/// A folder of the archive, copied next to its place or into it.
struct Staged {
    draft: TempDir,
    place: PathBuf,
}

impl Archive {
    pub fn open(path: &Path, kind: Kind) -> Result<Self> {
        let archive = Self::read(path).and_then(|archive| archive.verify(kind).map(|()| archive));
        archive.with_context(|| format!("{} is refused, and nothing was changed", path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        if path.is_dir() {
            let manifest =
                File::open(path.join(MANIFEST)).with_context(|| format!("cannot read its {MANIFEST}"))?;
            return Ok(Self {
                manifest: Manifest::read(manifest)?,
                folder: path.to_owned(),
                _unpacked: None,
            });
        }
        let unpacked = scratch::folder(&std::env::temp_dir())?;
        let manifest = if path.as_os_str() == STREAM {
            pack::unpack(io::stdin().lock(), unpacked.path())?
        } else {
            pack::unpack(File::open(path).context("cannot read it")?, unpacked.path())?
        };
        Ok(Self { manifest, folder: unpacked.path().to_owned(), _unpacked: Some(unpacked) })
    }

    fn verify(&self, kind: Kind) -> Result<()> {
        match (self.manifest.kind, kind) {
            (Kind::Export, Kind::Backup) => {
                bail!("it is an export, which has no sealed values; use `baton import`")
            }
            (Kind::Backup, Kind::Export) => bail!("it is a backup; use `baton restore`"),
            _ => {}
        }
        for (path, listed) in &self.manifest.files {
            let (file, mut sum) = (self.folder.join(path), Summing::new(io::sink()));
            ensure!(
                file.symlink_metadata().is_ok_and(|it| it.is_file()),
                "it is damaged: {path:?} is missing"
            );
            io::copy(&mut File::open(file)?, &mut sum).with_context(|| format!("cannot read {path:?}"))?;
            let found = FileEntry { executable: listed.executable, ..sum.entry() };
            ensure!(found == *listed, "it is damaged: {path:?} fails its checksum");
        }
        Ok(())
    }

    /// Gives notes on where the files went.
    pub async fn load(&self, flags: &Flags) -> Result<Vec<String>> {
        let prepared = async {
            let mut loader = Loader::begin(&flags.store_options(), self.manifest.format).await?;
            self.fill(&mut loader).await?;
            let (staged, notes) = self.stage(flags)?;
            scratch::see_through();
            loader.commit().await?;
            anyhow::Ok((staged, notes))
        };
        let (staged, notes) = prepared.await.context("nothing was loaded")?;
        let finished = async {
            staged.into_iter().try_for_each(Staged::put_in_place)?;
            let store = flags.open_store().await?;
            let mut tx = store.begin("import", || baton_service::Clock::system().now()).await?;
            tx.rebuild_index().await?;
            tx.give_up_leases().await?;
            tx.commit().await?;
            store.close().await;
            anyhow::Ok(notes)
        };
        finished.await.context(
            "the store is loaded, but not its files or its search index; load it again into a new store",
        )
    }

    async fn fill(&self, loader: &mut Loader) -> Result<()> {
        let mut tables = loader.tables().await?;
        tables.retain(|table| table.is_archived(self.manifest.kind == Kind::Backup));
        let (wanted, listed): (BTreeSet<_>, BTreeSet<_>) =
            (tables.iter().map(|table| &table.name).collect(), self.manifest.tables.keys().collect());
        let odd: Vec<_> = wanted.symmetric_difference(&listed).collect();
        ensure!(odd.is_empty(), "the archive is damaged: its tables are not those of its version: {odd:?}");
        for table in &tables {
            self.fill_table(loader, table)
                .await
                .with_context(|| format!("cannot load {}", rows::path(&table.name)))?;
        }
        Ok(())
    }

    async fn fill_table(&self, loader: &mut Loader, table: &Table) -> Result<()> {
        let last_id = self.manifest.tables.get(&table.name).map_or(0, |entry| entry.last_id);
        let lines = BufReader::new(File::open(self.listed(&rows::path(&table.name))?)?).lines();
        let rows = (1_u64..).zip(lines).map(|(number, line)| {
            rows::read(&line?, table, |path| Ok(fs::read(self.listed(path)?)?))
                .with_context(|| format!("line {number}"))
        });
        loader.fill(table, rows, last_id).await
    }

    fn listed(&self, path: &str) -> Result<PathBuf> {
        ensure!(
            self.manifest.files.contains_key(path),
            "the archive is damaged: its manifest lacks {path:?}"
        );
        Ok(self.folder.join(path))
    }

    fn stage(&self, flags: &Flags) -> Result<(Vec<Staged>, Vec<String>)> {
        let (mut staged, mut notes) = (Vec::new(), Vec::new());
        let fleet = flags.fleet.given.clone().unwrap_or_else(|| DEFAULT_FLEET.into());
        // Its `.env` may well have been put there first.
        if is_vacant(&fleet, &[".env"]) {
            notes.push(format!("The fleet's files are in {}.", fleet.display()));
            staged.push(self.copy(FLEET, fleet)?);
        } else {
            notes.push(format!(
                "{} has files already, so it is left as it is, without the archive's.",
                fleet.display()
            ));
        }
        let Manifest { files, folders, links, .. } = &self.manifest;
        let paths = files.keys().chain(folders).chain(links.keys());
        let computers =
            paths.filter_map(|path| path.strip_prefix(COMPUTERS)?.strip_prefix('/')?.split('/').next());
        for computer in computers.collect::<BTreeSet<_>>() {
            let place = workspace(&flags.data, computer);
            ensure!(
                is_vacant(&place, &[]),
                "{} is not empty; name a new data folder with --data",
                place.display()
            );
            baton_store::make_private_folder(&flags.data)?;
            staged.push(self.copy(&format!("{COMPUTERS}/{computer}"), place)?);
        }
        Ok((staged, notes))
    }

    /// Copies what lies below `from` in the archive.
    fn copy(&self, from: &str, place: PathBuf) -> Result<Staged> {
        // A folder that is there may be a mount of its own, to which nothing can be moved.
        let near = if place.is_dir() { &place } else { beside(&place) };
        fs::create_dir_all(near).with_context(|| format!("cannot make {}", near.display()))?;
        let draft = scratch::folder(near)?;
        let target = |path: &str| Some(draft.path().join(path.strip_prefix(from)?.strip_prefix('/')?));
        let copied = || -> io::Result<()> {
            for (path, listed) in &self.manifest.files {
                let Some(target) = target(path) else { continue };
                let mut file = scratch::create(&target)?;
                io::copy(&mut File::open(self.folder.join(path))?, &mut file)?;
                #[cfg(unix)]
                if listed.executable {
                    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
                }
            }
            for folder in self.manifest.folders.iter().filter_map(|path| target(path)) {
                scratch::add(&folder, |folder| fs::create_dir_all(folder))?;
            }
            // Last, so that nothing is written through one.
            #[cfg(unix)]
            for (link, points_to) in
                self.manifest.links.iter().filter_map(|(path, to)| Some((target(path)?, to)))
            {
                scratch::add(&link, |link| std::os::unix::fs::symlink(points_to, link))?;
            }
            Ok(())
        };
        copied().with_context(|| format!("cannot write {}", place.display()))?;
        Ok(Staged { draft, place })
    }
}

impl Staged {
    fn put_in_place(self) -> io::Result<()> {
        if !self.place.is_dir() {
            return fs::rename(self.draft.path(), &self.place);
        }
        for entry in fs::read_dir(self.draft.path())? {
            let entry = entry?;
            fs::rename(entry.path(), self.place.join(entry.file_name()))?;
        }
        Ok(())
    }
}

fn is_vacant(folder: &Path, but_for: &[&str]) -> bool {
    match fs::read_dir(folder) {
        Ok(mut entries) => entries
            .all(|entry| entry.is_ok_and(|entry| but_for.iter().any(|name| entry.file_name() == *name))),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}
