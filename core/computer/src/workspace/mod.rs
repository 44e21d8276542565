//! A computer's files. Each is opened through one handle on the workspace, by cap-std, so that no
//! path and no link leads out of it, whatever a command does meanwhile.

mod census;
mod read;
mod search;
mod unpack;
mod walk;
mod write;

use baton_files::Reader;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cap_std::fs::Dir;
use sha2::{Digest as _, Sha256};

use crate::{FileAction, Response};

pub(crate) use self::census::Census;

/// Where a sandboxed command sees the workspace.
pub(crate) const MOUNT_POINT: &str = "/workspace";
/// The largest that is read, written or attached.
const MAX_FILE_BYTES: u64 = 10 * 1024 * 1024;
const MAX_PATH_BYTES: usize = 1024;

#[derive(Clone)]
pub(crate) struct Workspace {
    path: PathBuf,
    root: Arc<Dir>,
    writing: Arc<Mutex<()>>,
    /// The files and folders that the request at hand must not reach.
    hidden: Arc<[String]>,
}

impl Workspace {
    pub fn open(path: PathBuf, writing: Arc<Mutex<()>>) -> io::Result<Self> {
        let root = Arc::new(Dir::open_ambient_dir(&path, cap_std::ambient_authority())?);
        Ok(Self { path, root, writing, hidden: Arc::default() })
    }

    pub fn hiding(self, hidden: &[String]) -> Self {
        Self { hidden: hidden.into(), ..self }
    }

    pub fn hidden(&self) -> &[String] {
        &self.hidden
    }

    /// Some file systems ignore case.
    fn hides(&self, path: &str) -> bool {
        let path = path.trim_start_matches("./").trim_start_matches('/');
        self.hidden.iter().any(|hidden| {
            path.split_at_checked(hidden.len()).is_some_and(|(start, rest)| {
                start.eq_ignore_ascii_case(hidden) && (rest.is_empty() || rest.starts_with('/'))
            })
        })
    }

    /// The hidden paths that exist, each with whether it is a folder. A link holds nothing itself.
    pub fn hidden_now(&self) -> Vec<(&str, bool)> {
        let found = |path: &str| {
            let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
            self.folder(parent, false).ok()?.symlink_metadata(name).ok().filter(|found| !found.is_symlink())
        };
        self.hidden.iter().filter_map(|path| Some((path.as_str(), found(path)?.is_dir()))).collect()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Does blocking work on a thread of its own.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, String> {
        let workspace = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&workspace)).await;
        done.map_err(|error| format!("The computer failed: {error}."))
    }

    /// The one spelling of a path that the request at hand may reach.
    fn admit(&self, path: &str) -> Result<String, String> {
        let path = tidy(path)?;
        let real = self.root.canonicalize(&path).unwrap_or_default();
        if self.hides(&path) || self.hides(&real.to_string_lossy()) {
            return Err(format!("{path} is private to another conversation. Use another path."));
        }
        Ok(path)
    }

    pub async fn act(&self, reader: &Reader, path: String, action: FileAction) -> Result<Response, String> {
        match action {
            FileAction::Read { from_line, max_bytes } => self.read(reader, path, from_line, max_bytes).await,
            action => self.with(move |files| files.act_at_once(&path, action)).await?,
        }
    }

    fn act_at_once(&self, path: &str, action: FileAction) -> Result<Response, String> {
        let path = self.admit(path)?;
        let done = match action {
            FileAction::Read { .. } | FileAction::Fetch => self.fetch(&path),
            FileAction::List { glob } => self.list(&path, glob.as_deref()),
            FileAction::Search { query, limit } => self.search(&path, &query, limit),
            FileAction::Write { text, seen, owned } => self.write(&path, &text, seen.as_deref(), &owned),
            FileAction::Edit { old, new, seen, owned } => {
                self.edit(&path, &old, &new, seen.as_deref(), &owned)
            }
            FileAction::Delete { owned } => self.delete(&path, &owned),
        };
        done.map_err(|error| explain(&path, &error))
    }
}

/// The one spelling of a path: relative, and without `.` or `..`. The workspace itself is `.`.
pub(crate) fn tidy(path: &str) -> Result<String, String> {
    if path.len() > MAX_PATH_BYTES || path.contains(char::is_control) {
        return Err(format!("A path has at most {MAX_PATH_BYTES} bytes, and no control characters."));
    }
    let outside = || format!("{path} is outside the workspace. Give a path relative to it.");
    let relative = Path::new(path).strip_prefix(MOUNT_POINT).ok().and_then(Path::to_str).unwrap_or(path);
    if Path::new(relative).has_root() {
        return Err(outside());
    }
    let mut parts = Vec::new();
    for part in relative.split(std::path::is_separator) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or_else(outside)?),
            _ => parts.push(part),
        }
    }
    Ok(if parts.is_empty() { ".".to_owned() } else { parts.join("/") })
}

/// `reason` completes a sentence that begins with the path.
fn refusal(reason: impl Into<String>) -> io::Error {
    io::Error::other(reason.into())
}

pub(crate) fn explain(path: &str, error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::Other => format!("{path} {error}"),
        ErrorKind::NotFound => format!("{path} does not exist. `list` shows what does."),
        // This is cap-std's refusal, and not the system's.
        ErrorKind::PermissionDenied if error.raw_os_error().is_none() => {
            format!("{path} leads out of the workspace through a link.")
        }
        _ => format!("{path} cannot be used: {error}."),
    }
}

fn version(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
