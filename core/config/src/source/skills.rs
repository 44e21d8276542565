//! The folders in `skills/`. The fleet's folder is polled, so only each `SKILL.md` is read at once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::text;
use crate::problem::{Place, Problem};

const MAX_SKILLS: usize = 1000;
/// In one skill, folders included.
const MAX_ENTRIES: usize = 500;
const MAX_DEPTH: usize = 8;
const MAX_FILE_BYTES: u64 = 8 << 20;
const CLUTTER: [&str; 4] = ["__MACOSX", "__pycache__", "node_modules", "Thumbs.db"];

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct SkillFolders {
    pub folders: BTreeMap<String, SkillFolder>,
    /// What was left out, and why.
    pub warnings: Vec<Problem>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct SkillFolder {
    /// Of its `SKILL.md`.
    pub place: Place,
    pub text: Result<String, Problem>,
    pub files: BTreeMap<String, SkillFile>,
}

/// One of a skill's other files. Two are equal until it is edited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkillFile {
    folder: PathBuf,
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl SkillFile {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let path = inside(&self.folder, &self.path)?;
        let metadata = path.metadata()?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(io::Error::other("it is not a regular file of at most 8 MiB"));
        }
        fs::read(path)
    }

    /// In whichever encoding an editor saved it. The error completes "the file …".
    pub fn text(&self) -> Result<String, String> {
        let bytes = self.read().map_err(|error| format!("cannot be read: {error}"))?;
        text::held(&bytes, &Place::default()).map_err(|problem| problem.message)
    }
}

impl SkillFolders {
    pub fn read(fleet: &Path) -> Self {
        let (mut found, dir) = (Self::default(), fleet.join("skills"));
        if !dir.is_dir() {
            return found;
        }
        for (name, path) in found.list(&dir, "skills") {
            let shown = format!("skills/{name}");
            if found.folders.len() == MAX_SKILLS {
                found.warn(
                    &shown,
                    format!("is left out: a fleet has at most {MAX_SKILLS} skills"),
                    "keep fewer",
                );
                break;
            } else if path.is_dir() {
                found.folder(name, &path, &shown);
            } else if !["readme", "license"].iter().any(|known| name.to_lowercase().starts_with(known)) {
                found.warn(&shown, "is not a skill", "a skill is a folder: skills/NAME/SKILL.md");
            }
        }
        found
    }

    /// Takes a file that is held in memory, if it is a `skills/NAME/SKILL.md`.
    pub fn add(&mut self, path: &str, contents: &str) {
        if let Some(name) = path.strip_prefix("skills/").and_then(|rest| rest.strip_suffix("/SKILL.md")) {
            let place = Place::file(path);
            let text = text::held(contents.as_bytes(), &place);
            self.folders.insert(name.to_owned(), SkillFolder { place, text, files: BTreeMap::new() });
        }
    }

    fn folder(&mut self, name: String, folder: &Path, shown: &str) {
        let mut entries = self.list(folder, shown);
        let Some(main) = entries.iter().position(|(name, _)| name.eq_ignore_ascii_case("SKILL.md")) else {
            return self.warn(shown, "has no SKILL.md, so it is not a skill", "add one directly in it");
        };
        let (main, path) = entries.remove(main);
        let place = Place::file(format!("{shown}/{main}"));
        let (mut files, mut seen) = (BTreeMap::new(), 0);
        while let Some((name, path)) = entries.pop() {
            let shown = format!("{shown}/{name}");
            seen += 1;
            if seen > MAX_ENTRIES {
                let message = format!("and others are left out: a skill has at most {MAX_ENTRIES} files");
                self.warn(&shown, message, "keep fewer");
                break;
            }
            match inside(folder, &path).and_then(|real| real.metadata()) {
                Ok(found) if found.is_file() => {
                    let (size, modified) = (found.len(), found.modified().ok());
                    files.insert(name, SkillFile { folder: folder.to_owned(), path, size, modified });
                }
                Ok(found) if found.is_dir() && name.matches('/').count() < MAX_DEPTH => {
                    let inner = self.list(&path, &shown).into_iter();
                    entries.extend(inner.map(|(inner, path)| (format!("{name}/{inner}"), path)));
                }
                Ok(_) => self.warn(&shown, "is left out: it is no file, or lies too deep", "remove it"),
                Err(error) => self.warn(&shown, format!("is left out: {error}"), "put a copy in its place"),
            }
        }
        self.folders.insert(name, SkillFolder { text: text::read(&path, &place), place, files });
    }

    /// Sorted. Hidden names are left out, among them a ConfigMap's `..data`.
    fn list(&mut self, dir: &Path, shown: &str) -> Vec<(String, PathBuf)> {
        let listed =
            fs::read_dir(dir).and_then(Iterator::collect::<io::Result<Vec<_>>>).unwrap_or_else(|error| {
                self.warn(shown, format!("cannot be read: {error}"), "check that Baton may read it");
                Vec::new()
            });
        let named =
            listed.iter().map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
        let is_kept =
            |name: &str| !name.starts_with(['.', '#']) && !name.ends_with('~') && !CLUTTER.contains(&name);
        let mut kept: Vec<_> = named.filter(|(name, _)| is_kept(name)).collect();
        kept.sort();
        kept
    }

    fn warn(&mut self, file: &str, message: impl Into<String>, hint: &str) {
        self.warnings.push(Place::file(file).problem(message, hint));
    }
}

/// Skills are passed around, and a link in one must not show a bot the fleet's `.env`.
fn inside(folder: &Path, path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    if real.starts_with(folder.canonicalize()?) {
        Ok(real)
    } else {
        Err(io::Error::other("it links to a place outside the skill's folder"))
    }
}
