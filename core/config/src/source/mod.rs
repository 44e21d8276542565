//! A fleet's files, held in memory.

mod dotenv;
mod skills;
mod text;

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use crate::Environment;
use crate::problem::{Place, Problem, Problems, Report};

pub use skills::SkillFile;
pub(crate) use skills::SkillFolders;
pub use text::read_text;

const DOTENV: &str = ".env";
const MAX_FILES: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 64 << 20;
const MAX_NAMED_FILES: usize = 10_000;
const MAX_NAMED_FILE_BYTES: usize = 64 << 10;

/// Everything on disk that a fleet depends on. Two sources are equal when nothing has changed, so
/// a watcher can poll for edits and for rotated secrets.
#[derive(Clone, PartialEq, Eq)]
pub struct Source {
    files: BTreeMap<String, Result<String, Problem>>,
    /// What each `${file:…}` names, or why it cannot be read.
    named_files: BTreeMap<String, Result<String, String>>,
    pub(crate) skills: SkillFolders,
}

impl Source {
    /// Reads the YAML files and the `.env` that lie directly in `dir`, and its `skills/`.
    /// Fails only if the folder
    /// cannot be listed; a bad file is left for [`load`](crate::load) to report with the rest.
    pub fn read(dir: impl AsRef<Path>) -> Result<Self, Problems> {
        let dir = dir.as_ref();
        let folder = Place::file(dir.display().to_string());
        let unlisted = |error| {
            let hint = "name the folder that holds the fleet's files, or write one with `baton init`";
            folder.problem(format!("cannot read this folder: {error}"), hint)
        };
        let (mut files, mut bytes) = (BTreeMap::new(), 0);
        for entry in fs::read_dir(dir).map_err(unlisted)? {
            let path = entry.map_err(unlisted)?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            // `is_dir` follows links, as a Kubernetes ConfigMap needs: each file links into `..data`.
            if !belongs(&name) || path.is_dir() {
                continue;
            }
            let text = text::read(&path, &Place::file(&name));
            bytes += text.as_ref().map_or(0, String::len);
            if files.len() == MAX_FILES || bytes > MAX_TOTAL_BYTES {
                let message = format!("holds more than {MAX_FILES} YAML files, or more than 64 MiB of them");
                return Err(folder.problem(message, "keep only the fleet's files here").into());
            }
            files.insert(name, text);
        }
        Ok(Self { skills: SkillFolders::read(dir), ..Self::new(files, dir) })
    }

    /// Names and contents, treated as if they were read from the working directory.
    pub fn from_files(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut skills = SkillFolders::default();
        let files = files.into_iter().inspect(|(name, text)| skills.add(name.as_ref(), text.as_ref()));
        let files = files.filter(|(name, _)| belongs(name.as_ref())).map(|(name, text)| {
            let name = name.as_ref();
            (name.to_owned(), text::held(text.as_ref().as_bytes(), &Place::file(name)))
        });
        let source = Self::new(files.collect(), Path::new(""));
        Self { skills, ..source }
    }

    fn new(files: BTreeMap<String, Result<String, Problem>>, dir: &Path) -> Self {
        let mut named_files = BTreeMap::new();
        let openings = files.values().flatten().flat_map(|text| text.split("${file:").skip(1));
        for (path, _) in openings.filter_map(|rest| rest.split_once('}')).take(MAX_NAMED_FILES) {
            let path = path.trim();
            named_files.entry(path.to_owned()).or_insert_with(|| read_named(&dir.join(path)));
        }
        Self { files, named_files, skills: SkillFolders::default() }
    }

    /// Each one's name, and its text or why that cannot be read.
    pub fn yaml_files(&self) -> impl Iterator<Item = (&str, Result<&str, Problem>)> {
        let files = self.files.iter().filter(|(name, _)| *name != DOTENV);
        files.map(|(name, text)| (name.as_str(), text.as_deref().map_err(Problem::clone)))
    }

    /// What `${file:…}` names, from the fleet's folder.
    pub fn named_paths(&self) -> impl Iterator<Item = &str> {
        self.named_files.keys().map(String::as_str)
    }

    pub(crate) fn named_file(&self, path: &str) -> Result<&str, &str> {
        let file = self
            .named_files
            .get(path)
            .ok_or("was not read: no file of the fleet names it plainly, or they name too many")?;
        file.as_deref().map_err(String::as_str)
    }

    /// `environment`, with the variables that it lacks taken from `.env`.
    pub(crate) fn complete(&self, environment: &Environment, report: &mut Report) -> Environment {
        let text = self.files.get(DOTENV).and_then(|text| report.take(text.clone())).unwrap_or_default();
        let mut complete = environment.clone();
        let variables = dotenv::parse(&text, &Place::file(DOTENV), report);
        complete.variables.extend(variables.into_iter().filter(|(name, _)| environment.get(name).is_none()));
        complete
    }
}

/// Lists only the names, since the files may hold secrets.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.files.keys()).finish()
    }
}

fn read_named(path: &Path) -> Result<String, String> {
    let text = text::read(path, &Place::default()).map_err(|problem| problem.message)?;
    if text.len() > MAX_NAMED_FILE_BYTES { Err("is larger than 64 KiB".to_owned()) } else { Ok(text) }
}

/// Editors' leftovers either start with one of these marks or end in something other than YAML.
fn belongs(name: &str) -> bool {
    let lower = name.to_lowercase();
    let is_yaml = lower.ends_with(".yaml") || lower.ends_with(".yml");
    name == DOTENV || (is_yaml && !name.starts_with(['.', '#', '~']))
}
