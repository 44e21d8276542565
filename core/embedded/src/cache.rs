//! One folder per model. The quantised file appears in it by a rename, so it is whole or absent,
//! and only the holder of the folder's lock writes there.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use baton_config::ModelConfig;
use baton_inference::Architecture;
use tokio_util::sync::CancellationToken;

use crate::safetensors::{INDEX, WEIGHTS};
use crate::source::{CONFIG, Repository, Source, TOKENIZER};
use crate::{Error, download, progress, quantise, safetensors, seal};

/// The number changes whenever the file's contents would.
const QUANTISED: &str = "quantised-1.gguf";
const JSON_LIMIT: u64 = 64 << 20;
const WEIGHTS_LIMIT: u64 = 32 << 30;

/// Refuses the text of a `config.json` whose model cannot run here.
type ConfigCheck = fn(&str) -> Result<(), Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ready,
    /// The files are in a local folder, and have yet to be quantised.
    Local,
    /// Roughly this much is left to download, if the model is one whose size we know.
    Download {
        bytes: Option<u64>,
    },
}

pub fn root() -> Result<PathBuf, Error> {
    let chosen = std::env::var_os("BATON_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(dirs::cache_dir()?.join("baton"))).ok_or_else(|| {
        Error::Setup("there is no cache folder for the embedded model: set BATON_CACHE".to_owned())
    })
}

#[derive(Clone)]
pub struct Entry {
    source: Source,
    folder: PathBuf,
}

impl Entry {
    pub fn new(root: &Path, config: &ModelConfig) -> Result<Self, Error> {
        Self::of(root, Source::new(config)?)
    }

    pub fn of(root: &Path, source: Source) -> Result<Self, Error> {
        Ok(Self { folder: root.join("models").join(source.cache_name()?), source })
    }

    pub fn file(&self) -> PathBuf {
        match &self.source {
            Source::File(path) => path.clone(),
            Source::Hub(_) | Source::Folder(_) => self.folder.join(QUANTISED),
        }
    }

    fn downloads(&self) -> PathBuf {
        self.folder.join("download")
    }

    pub fn status(&self) -> Status {
        match &self.source {
            _ if seal::is_whole(&self.file()) => Status::Ready,
            Source::File(_) => Status::Ready,
            Source::Folder(_) => Status::Local,
            Source::Hub(repository) => {
                let files = fs::read_dir(self.downloads()).into_iter().flatten().flatten();
                let have = files.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
                Status::Download { bytes: repository.size().map(|size| size.saturating_sub(have)) }
            }
        }
    }

    pub async fn prepare(&self) -> Result<(), Error> {
        self.build_unless(seal::is_whole).await
    }

    /// Like [`Self::prepare`], but reads the whole file to be sure of it.
    pub async fn prepare_and_verify(&self) -> Result<(), Error> {
        self.build_unless(seal::is_intact).await
    }

    async fn build_unless(&self, is_good: fn(&Path) -> bool) -> Result<(), Error> {
        let check = || {
            let file = self.file();
            tokio::task::spawn_blocking(move || is_good(&file))
        };
        // A good cache needs no lock, so it may be read-only. A person's own file is never touched.
        if matches!(self.source, Source::File(_)) || check().await? {
            return Ok(());
        }
        let lock = self.lock().await?;
        if check().await? {
            return Ok(());
        }
        if fs::remove_file(self.file()).is_ok() {
            progress::say(&format!("{} was damaged and will be made again.", self.file().display()));
        }
        let originals = self.fetch(|config| Ok(Architecture::parse(config).map(drop)?)).await;

        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let entry = self.clone();
        tokio::task::spawn_blocking(move || {
            // This thread can outlive a dropped future, so the lock must go with it.
            let _lock = lock;
            let result = originals.and_then(|originals| entry.build(&originals, &stop));
            // Unusable downloads go too, or every later try would trip over them.
            if matches!(result, Ok(()) | Err(Error::Unusable(_))) {
                let _ = fs::remove_dir_all(entry.downloads());
            }
            result
        })
        .await?
    }

    /// The folder of original files, for a model that is small enough to run as it was published.
    pub async fn originals(&self, can_run: ConfigCheck) -> Result<PathBuf, Error> {
        if let Source::Folder(folder) = &self.source {
            return Ok(folder.clone());
        }
        let weights = self.downloads().join(WEIGHTS);
        let check = || {
            let weights = weights.clone();
            tokio::task::spawn_blocking(move || seal::is_intact(&weights))
        };
        if check().await? {
            return Ok(self.downloads());
        }
        let lock = self.lock().await?;
        if check().await? {
            return Ok(self.downloads());
        }
        let _ = fs::remove_file(&weights);
        let folder = self.fetch(can_run).await?;
        tokio::task::spawn_blocking(move || {
            let _lock = lock;
            seal::append(&weights).map_err(Error::disk("write", &weights))
        })
        .await??;
        Ok(folder)
    }

    /// Deletes what was downloaded, so that the next try does not trip over it.
    pub async fn discard(&self) {
        if self.downloads().exists()
            && let Ok(_lock) = self.lock().await
        {
            let _ = fs::remove_dir_all(self.downloads());
        }
    }

    /// The system releases the lock when its process dies.
    async fn lock(&self) -> Result<File, Error> {
        fs::create_dir_all(&self.folder).map_err(|cause| {
            let folder = self.folder.display();
            Error::Disk(format!("cannot create {folder}: {cause}; BATON_CACHE chooses another folder"))
        })?;
        let path = self.folder.join("lock");
        let file = File::create(&path).map_err(Error::disk("create", &path))?;
        let mut notice = Some("Waiting for another process that is preparing the model.");
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(cause)) => return Err(Error::disk("lock", &path)(cause)),
                Err(TryLockError::WouldBlock) => notice.take().into_iter().for_each(progress::say),
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// The folder that holds the original files.
    async fn fetch(&self, can_run: ConfigCheck) -> Result<PathBuf, Error> {
        let repository = match &self.source {
            Source::Folder(folder) => return Ok(folder.clone()),
            Source::File(path) => return Err(Error::Setup(format!("{} is not a folder", path.display()))),
            Source::Hub(repository) => repository,
        };
        let folder = self.downloads();
        fs::create_dir_all(&folder).map_err(Error::disk("create", &folder))?;
        if let Some(gguf) = &repository.gguf {
            return download::fetch(repository, gguf, WEIGHTS_LIMIT, &folder).await.map(|()| folder);
        }
        download::fetch(repository, CONFIG, JSON_LIMIT, &folder).await?;
        // A model that cannot run is refused before its gigabytes are fetched.
        can_run(&safetensors::read_text(&folder.join(CONFIG))?)?;
        download::fetch(repository, TOKENIZER, JSON_LIMIT, &folder).await?;
        fetch_weights(repository, &folder).await?;
        Ok(folder)
    }

    fn build(&self, originals: &Path, stop: &CancellationToken) -> Result<(), Error> {
        let draft = self.folder.join("draft");
        let drafted = match &self.source {
            Source::Hub(Repository { gguf: Some(gguf), .. }) => {
                fs::rename(originals.join(gguf), &draft).map_err(Error::disk("create", &draft))
            }
            _ => quantise::quantise(originals, &draft, stop),
        };
        let result = drafted
            .and_then(|()| seal::append(&draft).map_err(Error::disk("write", &draft)))
            .and_then(|()| fs::rename(&draft, self.file()).map_err(Error::disk("rename", &draft)));
        if result.is_err() {
            let _ = fs::remove_file(&draft);
        }
        result
    }
}

/// A repository has one file of weights, or else an index of several.
async fn fetch_weights(repository: &Repository, folder: &Path) -> Result<(), Error> {
    let missing = match download::fetch(repository, WEIGHTS, WEIGHTS_LIMIT, folder).await {
        Err(missing @ Error::Missing(_)) => missing,
        fetched => return fetched,
    };
    match download::fetch(repository, INDEX, JSON_LIMIT, folder).await {
        Err(Error::Missing(_)) => return Err(missing),
        fetched => fetched?,
    }
    for shard in safetensors::shards(folder)? {
        download::fetch(repository, &shard, WEIGHTS_LIMIT, folder).await?;
    }
    Ok(())
}
