//! Fetches one file from a hub, resuming where an earlier try stopped.
//!
//! hf-hub 1 would bring a whole storage client for what is three files.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::{CONTENT_RANGE, ETAG, HeaderName, RANGE};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode};

use crate::Error;
use crate::progress::Progress;
use crate::source::Repository;

/// Tries in a row that get no further than an earlier one.
const TRIES: u32 = 4;
const PAUSE: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A mirror may be silent while it fetches a large file for itself.
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// Leaves `file`, of at most `limit` bytes, in `folder`. It has its own name only once it is whole.
pub async fn fetch(repository: &Repository, file: &str, limit: u64, folder: &Path) -> Result<(), Error> {
    let target = folder.join(file);
    if target.exists() {
        return Ok(());
    }
    let download = Download {
        repository,
        file,
        limit,
        part: folder.join(format!("{file}.part")),
        version: folder.join(format!("{file}.etag")),
    };
    // Ranges count the bytes as stored, so nothing may be compressed on the way.
    let client = baton_http::client(|builder| {
        builder
            .no_gzip()
            .redirect(Policy::default())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
    });
    let client = client.map_err(|error| Error::Setup(download.explain(&error.to_string())))?;

    let (mut furthest, mut fruitless) = (download.have(), 0);
    while let Err(error) = download.attempt(&client).await {
        fruitless = if download.have() > furthest { 0 } else { fruitless + 1 };
        furthest = furthest.max(download.have());
        if fruitless == TRIES || !matches!(error, Error::Network(_)) {
            return Err(error);
        }
        tracing::debug!(%error, "retrying the download");
        tokio::time::sleep(baton_http::backoff(PAUSE, Duration::MAX, fruitless)).await;
    }
    fs::rename(&download.part, &target).map_err(Error::disk("rename", &download.part))
}

struct Download<'a> {
    repository: &'a Repository,
    file: &'a str,
    limit: u64,
    part: PathBuf,
    /// Holds the ETag of the file that `part` is the start of.
    version: PathBuf,
}

impl Download<'_> {
    fn have(&self) -> u64 {
        self.part.metadata().map_or(0, |facts| facts.len())
    }

    async fn attempt(&self, client: &Client) -> Result<(), Error> {
        let (mut response, mut have, size) = match self.resume(client).await? {
            Some((response, size)) => (response, self.have(), Some(size)),
            None => {
                let response = self.restart(client).await?;
                let size = response.content_length();
                (response, 0, size)
            }
        };
        let too_large = || Error::Unusable(format!("{} is over {} MiB", self.file, self.limit >> 20));
        if size.is_some_and(|size| size > self.limit) {
            return Err(too_large());
        }

        // Blocking writes, since one left in flight by a dropped future could land after the lock has
        // passed to another process. They only reach the page cache.
        let failed = Error::disk("write", &self.part);
        let mut part = File::options().append(true).open(&self.part).map_err(&failed)?;
        let progress = Progress::start(format!("Downloading {}", self.file), have, size);
        while let Some(chunk) = response.chunk().await.map_err(|cause| self.broke(cause))? {
            have += chunk.len() as u64;
            if have > self.limit {
                return Err(too_large());
            }
            part.write_all(&chunk).map_err(&failed)?;
            progress.advance(chunk.len() as u64);
        }
        if let Some(size) = size.filter(|&size| size != have) {
            return Err(Error::Network(self.explain(&format!("got {have} of {size} bytes"))));
        }
        tokio::fs::File::from_std(part).sync_all().await.map_err(&failed)
    }

    /// The rest of the file and its full size, if the hub still has the version that we began.
    async fn resume(&self, client: &Client) -> Result<Option<(Response, u64)>, Error> {
        let have = self.have();
        let version = fs::read_to_string(&self.version).unwrap_or_default();
        if have == 0 || version.is_empty() {
            return Ok(None);
        }
        let response = self.get(client, have).await?;
        let size = header(&response, CONTENT_RANGE)
            .strip_prefix(&format!("bytes {have}-"))
            .and_then(|rest| rest.split_once('/')?.1.parse().ok());
        let continues =
            response.status() == StatusCode::PARTIAL_CONTENT && header(&response, ETAG) == version;
        Ok(size.filter(|_| continues).map(|size| (response, size)))
    }

    async fn restart(&self, client: &Client) -> Result<Response, Error> {
        let response = self.get(client, 0).await?;
        // In this order, so that a crash cannot leave old bytes under the new version.
        File::create(&self.part).map_err(Error::disk("create", &self.part))?;
        fs::write(&self.version, header(&response, ETAG)).map_err(Error::disk("write", &self.version))?;
        Ok(response)
    }

    async fn get(&self, client: &Client, from: u64) -> Result<Response, Error> {
        let Repository { hub, name, token, .. } = self.repository;
        let mut request = client.get(format!("{hub}/{name}/resolve/main/{}", self.file));
        if let Some(token) = token {
            request = request.bearer_auth(token.expose());
        }
        if from > 0 {
            request = request.header(RANGE, format!("bytes={from}-"));
        }
        let response = request.send().await.map_err(|cause| self.broke(cause))?;
        let answered = |hint| self.explain(&format!("the hub answered {}{hint}", response.status()));
        match response.status().as_u16() {
            200 => Ok(response),
            206 | 416 if from > 0 => Ok(response),
            408 | 429 | 500.. => Err(Error::Network(answered(""))),
            // Hugging Face also answers so for a repository that does not exist.
            401 | 403 => Err(Error::Setup(answered("; check the name, and HF_TOKEN or the model's key"))),
            404 => Err(Error::Missing(answered("; check the name, and that the repository has this file"))),
            _ => Err(Error::Setup(answered(""))),
        }
    }

    fn broke(&self, error: reqwest::Error) -> Error {
        let kind = if error.is_builder() { Error::Setup } else { Error::Network };
        kind(self.explain(&baton_http::cause(error)))
    }

    fn explain(&self, cause: &str) -> String {
        format!("cannot download {} of {}: {cause}", self.file, self.repository.name)
    }
}

fn header(response: &Response, name: HeaderName) -> &str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
