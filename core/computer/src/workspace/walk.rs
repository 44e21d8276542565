//! Going through a folder, nearest files first, within a limit and without following links.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::ControlFlow;

use cap_std::fs::Metadata;
use cap_std::time::SystemTime;
use globset::GlobBuilder;

use super::{Workspace, refusal};
use crate::{Entry, Response};

const MAX_VISITED: usize = 20_000;
const MAX_LISTED: usize = 200;
/// These and folders whose names begin with a dot are entered only when a walk starts in them.
const BULKY: [&str; 3] = ["__pycache__", "node_modules", "target"];

impl Workspace {
    pub(super) fn list(&self, path: &str, glob: Option<&str>) -> io::Result<Response> {
        let glob = glob.map(|glob| GlobBuilder::new(glob).case_insensitive(true).build()).transpose();
        let glob = glob.map_err(|error| refusal(format!("was not listed: {error}.")))?;
        let glob = glob.map(|glob| globset::GlobSet::new([glob])).transpose();
        let glob = glob.map_err(|_| refusal("was not listed: the glob is too complex."))?;
        let mut entries = Vec::new();
        let whole = self.walk(path, |path, found| {
            let name = path.rsplit('/').next().unwrap_or_default();
            if glob.as_ref().is_none_or(|glob| glob.is_match(path) || glob.is_match(name)) {
                if entries.len() == MAX_LISTED {
                    return ControlFlow::Break(());
                }
                let path = if found.is_dir() { format!("{path}/") } else { path.to_owned() };
                entries.push(Entry { path, bytes: found.is_file().then(|| found.len()) });
            }
            ControlFlow::Continue(())
        })?;
        entries.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Response::Entries { entries, more: !whole })
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut files = BTreeMap::new();
        let whole = self.walk(".", |path, found| {
            if !found.is_dir() {
                files.insert(path.to_owned(), (found.modified().ok(), found.len()));
            }
            ControlFlow::Continue(())
        });
        Snapshot { files, whole: whole.unwrap_or(false) }
    }

    /// False if it stopped before the end.
    pub(super) fn walk(
        &self,
        start: &str,
        mut visit: impl FnMut(&str, &Metadata) -> ControlFlow<()>,
    ) -> io::Result<bool> {
        let found = self.root.metadata(start)?;
        if !found.is_dir() {
            return Ok(visit(start, &found).is_continue());
        }
        let real = self.root.canonicalize(start)?.to_string_lossy().into_owned();
        let (mut folders, mut left) = (VecDeque::from([start.to_owned()]), MAX_VISITED);
        while let Some(folder) = folders.pop_front() {
            let entries = self.root.read_dir(&folder).into_iter().flatten().flatten().take(left + 1);
            let named = |entry: cap_std::fs::DirEntry| {
                Some((entry.file_name().into_string().ok()?, entry.metadata().ok()?))
            };
            for (name, found) in entries.filter_map(named).collect::<BTreeMap<_, _>>() {
                let path = if folder == "." { name.clone() } else { format!("{folder}/{name}") };
                // The walk may have started at a link.
                if self.hides(&if start == "." { path.clone() } else { path.replacen(start, &real, 1) }) {
                    continue;
                }
                if left == 0 || visit(&path, &found).is_break() {
                    return Ok(false);
                }
                left -= 1;
                if found.is_dir() && !name.starts_with('.') && !BULKY.contains(&name.as_str()) {
                    folders.push_back(path);
                }
            }
        }
        Ok(true)
    }
}

/// Each file's time and size.
pub(crate) struct Snapshot {
    files: BTreeMap<String, (Option<SystemTime>, u64)>,
    whole: bool,
}

impl Snapshot {
    /// The files that changed, and those that went. Where a walk was cut short, what it lacks says nothing.
    pub fn since(&self, before: &Self) -> (Vec<String>, Vec<String>) {
        let changed = self
            .files
            .iter()
            .filter(|(path, now)| before.files.get(*path).map_or(before.whole, |then| then != *now));
        let removed = before.files.keys().filter(|path| self.whole && !self.files.contains_key(*path));
        (
            changed.map(|(path, _)| path.clone()).take(MAX_LISTED).collect(),
            removed.take(MAX_LISTED).cloned().collect(),
        )
    }
}
